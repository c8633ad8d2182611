"""Shapes and room plans from files, as `par3d-train collect` stores them.

A folder holds `library.json`, `shapes/*.npz` and `plans.json`.
"""

from __future__ import annotations

import hashlib
import os
import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Literal, TypeVar
from zipfile import BadZipFile

import numpy as np
from numpy.random import Generator
from pydantic import FiniteFloat, ValidationError

from par3d_model.config import Settings
from par3d_model.errors import ConfigError
from par3d_training.checkpoints import whole_or_absent
from par3d_training.scenepart.category import Category
from par3d_training.scenepart.meshes import Piece, moved, pick

CONTENTS, PLANS = "library.json", "plans.json"
_LABELS = ("part", "detail", "unit", "item", "bears")
_AGAIN = "Run `par3d-train collect` again."
_ACCENT_SHARE = 0.3
Triple = tuple[FiniteFloat, FiniteFloat, FiniteFloat]
Kind = TypeVar("Kind", bound=Settings)


class StoredShape(Settings):
    digest: str
    extent: Triple
    description: str = ""


class Entry(Settings):
    """A category. Fields that `Category` has too mean the same."""

    names: tuple[str, ...]
    parts: tuple[str, ...]
    details: tuple[str, ...]
    large: bool
    held_by: str | None = None
    uses: tuple[str, ...] = ()
    frequency: float = 1.0
    lying: float = 0.0
    joins: bool = False
    """A built-in category of this name keeps its shapes and parts. Otherwise it gives way."""
    shapes: tuple[StoredShape, ...]


class Contents(Settings):
    format_version: Literal[1] = 1
    entries: tuple[Entry, ...]
    plans: str | None = None
    """Their digest, if there are any."""


class Placement(Settings):
    category: str
    centre: Triple
    extent: Triple
    yaw: FiniteFloat
    """At 0 its front is towards -y."""


class Plan(Settings):
    """A furnished room. Lengths are metres, and z is up."""

    house: str
    """Plans of one house, or of one floor plan, stay in one split."""
    floor: tuple[tuple[Triple, Triple, Triple], ...]
    placements: tuple[Placement, ...]


class Plans(Settings):
    train: tuple[Plan, ...]
    validation: tuple[Plan, ...]
    test: tuple[Plan, ...]


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@dataclass(frozen=True)
class Library:
    folder: Path

    @cached_property
    def contents(self) -> Contents:
        return self._read(Contents, CONTENTS)

    @cached_property
    def plans(self) -> Plans:
        return self._read(Plans, PLANS)

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return {each.names[0]: each for each in self.contents.entries}

    @property
    def digest(self) -> str:
        return digest(self.contents.model_dump_json().encode())

    def _read(self, kind: type[Kind], name: str) -> Kind:
        try:
            return kind.model_validate_json((self.folder / name).read_bytes())
        except (OSError, ValidationError) as error:
            raise ConfigError(f"{self.folder / name} is missing or damaged. {_AGAIN}") from error

    def store(self, pieces: list[Piece], description: str = "") -> StoredShape:
        arrays = {name: np.array([getattr(each, name) for each in pieces]) for name in _LABELS}
        arrays["vertices"] = np.concatenate([each.vertices for each in pieces]).astype(np.float32)
        arrays["faces"] = np.concatenate([each.faces for each in pieces]).astype(np.int32)
        arrays["ends"] = np.cumsum([(len(each.vertices), len(each.faces)) for each in pieces], 0)
        name = digest(b"".join(map(np.ndarray.tobytes, arrays.values())))
        with whole_or_absent(self.folder / "shapes" / f"{name}.npz") as file:
            np.savez_compressed(file, **arrays)  # type: ignore[arg-type]
        extent = np.ptp(arrays["vertices"], axis=0).tolist()
        return StoredShape(digest=name, extent=extent, description=description)

    def pieces(self, shape: StoredShape) -> list[Piece]:
        return _load(self.folder / "shapes" / f"{shape.digest}.npz")

    def painted(self, rng: Generator, shape: StoredShape) -> list[Piece]:
        """Some of its coarse parts get a second colour."""
        pieces = self.pieces(shape)
        names = sorted({each.part for each in pieces} - {"body"})
        accented = [name for name in names if rng.random() < _ACCENT_SHARE]
        return [replace(each, paint="accent") if each.part in accented else each for each in pieces]

    def extend(self, built_in: dict[str, Category]) -> dict[str, Category]:
        """New categories come last, so that the built-in ones keep their numbers."""
        own = {
            name: self._category(each, built_in.get(name)) for name, each in self.entries.items()
        }
        return built_in | own

    def _category(self, entry: Entry, known: Category | None) -> Category:
        build = partial(self._build, entry, known)
        if known is None:
            traits = entry.model_dump(exclude={"joins", "shapes"})
            # Or a prop of this name would be taught as nameless clutter.
            return Category(
                build=build,
                props=f"^{re.escape(entry.names[0].replace(' ', '_'))}(_\\d+)?$",
                **traits,
            )
        kept = known if entry.joins else replace(known, parts=(), details=())
        parts, details = _both(kept.parts, entry.parts), _both(kept.details, entry.details)
        held_by = entry.held_by or known.held_by
        return replace(
            known,
            names=_both(known.names, entry.names),
            build=build,
            parts=parts,
            details=details,
            held_by=held_by if held_by in parts + details else None,
            uses=_both(known.uses, entry.uses),
            frequency=max(known.frequency, entry.frequency),
        )

    def _build(self, entry: Entry, known: Category | None, rng: Generator) -> list[Piece]:
        if known and known.build and entry.joins and rng.random() < 0.5:
            return known.build(rng)
        shape, axes = pick(rng, *entry.shapes), np.eye(3)
        if (known or entry).lying == 1:  # what always lies is turned onto the side that faces y
            axes = axes[np.argsort(shape.extent)[[2, 0, 1]]]
            axes *= np.linalg.det(axes)
        return moved(self.painted(rng, shape), axes * rng.uniform(0.9, 1.1))


def _both(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(first + second))


@lru_cache(maxsize=256)
def _load(path: Path) -> list[Piece]:
    try:
        with np.load(path) as arrays:
            vertices = np.split(arrays["vertices"].astype(float), arrays["ends"][:-1, 0])
            faces = np.split(arrays["faces"], arrays["ends"][:-1, 1])
            labels = zip(*(arrays[name].tolist() for name in _LABELS), strict=True)
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise ConfigError(f"{path} is missing or damaged. {_AGAIN}") from error
    return [
        Piece(points, corners, **dict(zip(_LABELS, own, strict=True)))
        for points, corners, own in zip(vertices, faces, labels, strict=True)
    ]


def chosen_library() -> Library | None:
    """The one that `--library` names. It travels in the environment because the catalogue is
    fixed on import, in worker processes too."""
    folder = os.environ.get("PAR3D_LIBRARY")
    return Library(Path(folder)) if folder else None
