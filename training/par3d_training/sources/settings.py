"""The YAML file that lists what a library is collected from. Paths are relative to it."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field, PositiveFloat, PositiveInt

from par3d_model.config import Settings
from par3d_training.sources.names import words

Name = Annotated[str, Field(pattern=r"^[\w' -]*\w[\w' -]*$"), AfterValidator(words)]


class Source(Settings):
    turn: float = Field(0.0, allow_inf_nan=False)
    """Degrees about the vertical that bring the front towards -y."""


class OwnObject(Source):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: Name
    meshes: str
    """A file, or a pattern such as `cans/*.obj`."""
    synonyms: tuple[Name, ...] = ()
    up: Literal["y", "z"] = "z"
    unit: PositiveFloat = 1.0
    """Metres in one of the file's units."""
    label_field: str = "label"
    parts: dict[str, str] = Field(default_factory=dict)
    """The part that a PLY label, or a group with another name, stands for."""
    large: bool | None = None
    """Furniture, which stands on the floor. By default, whatever is longer than 45 cm."""
    held_by: Name | None = None
    uses: tuple[str, ...] = ()
    frequency: PositiveFloat = 5.0
    """Of a small thing, where a built-in one has about 1."""
    lying: float = Field(0.0, ge=0, le=1)


class Compat(Source):
    models: Path
    metadata: Path


class PartNet(Source):
    folder: Path


class Sources(Settings):
    format_version: Literal[1] = 1
    objects: tuple[OwnObject, ...] = ()
    compat: tuple[Compat, ...] = ()
    partnet: PartNet | None = None
    future: Path | None = None
    front: Path | None = None
    layouts: tuple[Path, ...] = ()
    categories: tuple[Name, ...] | None = None
    """Those to take from 3DCoMPaT and PartNet. None takes all."""
    most_shapes: PositiveInt = 200
    """Of a category, from each dataset."""
    sizes: dict[Name, PositiveFloat] = Field(default_factory=dict)
    """A category's longest side in metres, for datasets that are not to scale."""
    describer: str | None = None
    """A vision-language model's folder or hub id."""
