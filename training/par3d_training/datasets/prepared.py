"""The prepared format: labelled scenes, and one type of example for every task.

A folder holds `prepared.json`, `scenes/NAME.npz` and `examples/DATASET.SPLIT.jsonl`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, get_args
from zipfile import BadZipFile

import numpy as np
from pydantic import Field, ValidationError

from par3d_model.config import Settings
from par3d_model.errors import ConfigError
from par3d_model.replies import Reply, parse_reply
from par3d_training.checkpoints import whole_or_absent

INDEX = "prepared.json"
Split = Literal["train", "validation", "test"]
Source = Literal["scannet200", "scenepart"]
Dataset = Literal["scanrefer", "nr3d", "multi3drefer", "scanqa", "sqa3d", "scan2cap", "scenepart"]
DATASETS: tuple[Dataset, ...] = get_args(Dataset)
Task = Literal["segment", "answer", "caption", "robot"]
"""`robot` is whatever the paper's tasks lack: grasps, refusals and ambiguous commands."""
_AGAIN = "Delete it, and run `par3d-train prepare` again."


class Example(Settings):
    dataset: Dataset
    id: str
    """Unique within its dataset and split."""
    scene: str
    task: Task
    kind: str = ""
    """The dataset's own subdivision, such as `fine part` or `zt_w_d`."""
    command: str
    """The whole text that the LLM reads. A caption's mask prompt goes before it."""
    reply: str
    """What the LLM should say, in the grammar of `par3d_model.replies`."""
    objects: tuple[int, ...] = ()
    """The objects of [OBJ], or the one to caption."""
    parts: tuple[int, ...] = ()
    """The parts of [PART]."""
    references: tuple[str, ...] = ()
    """Every right answer or caption."""
    proposal: int | None = None
    """The detector's mask that prompts a caption. None prompts with `objects`."""
    proposal_iou: float = 1.0
    """Between the boxes of that mask and of the object. 0 where the detector missed it."""

    @property
    def parsed_reply(self) -> Reply:
        return parse_reply(self.reply)


@dataclass(frozen=True)
class LabelledScene:
    """N points in metres, with z up. Objects and parts are numbered from 1, and 0 is none."""

    xyz: np.ndarray
    """(N, 3) float32. ScanNet's are aligned with the walls."""
    viewpoint: np.ndarray
    """(3,) where "left" and "nearest" are seen from."""
    instance: np.ndarray
    """(N,) int16: each point's object. ScanNet's `objectId` plus 1."""
    categories: np.ndarray
    """(objects + 1,) str, by object number. Empty where the object has no class."""
    rgb: np.ndarray | None = None
    """(N, 3) uint8."""
    normals: np.ndarray | None = None
    """(N, 3) float32, from the mesh. A bare cloud has none."""
    superpoint: np.ndarray | None = None
    """(N,) int32 from 0, without gaps: ScanNet's own segments. A bare cloud has none."""
    part: np.ndarray | None = None
    """(N, 2) int16: each point's coarse and fine part. No number is used for both."""
    part_names: np.ndarray | None = None
    """(parts + 1,) str, by part number."""
    proposals: np.ndarray | None = None
    """(proposals, ceil(N / 8)) uint8: a detector's masks, as packed bits."""

    def object_mask(self, example: Example) -> np.ndarray:
        """(N,) bool: all of the example's objects together."""
        return np.isin(self.instance, example.objects)

    def part_mask(self, example: Example) -> np.ndarray:
        """(N,) bool."""
        if self.part is None:
            return np.zeros(len(self.xyz), bool)
        return np.isin(self.part, example.parts).any(axis=1) & self.object_mask(example)

    def prompt_mask(self, example: Example) -> np.ndarray:
        """(N,) bool: what a caption should describe."""
        if example.proposal is None or self.proposals is None:
            return self.object_mask(example)
        return np.unpackbits(self.proposals[example.proposal], count=len(self.xyz)).view(bool)


class Index(Settings):
    format_version: Literal[1] = 1
    scenes: dict[Source, dict[Split, tuple[str, ...]]] = Field(default_factory=dict)
    examples: dict[Dataset, dict[Split, int]] = Field(default_factory=dict)
    """How many there are."""


@dataclass(frozen=True)
class Prepared:
    """A folder that `par3d-train prepare` has finished."""

    folder: Path

    @cached_property
    def index(self) -> Index:
        path = self.folder / INDEX
        try:
            return Index.model_validate_json(path.read_bytes())
        except FileNotFoundError as error:
            raise ConfigError(
                f"{path} is missing. Run `par3d-train prepare --out {self.folder}` to its end."
            ) from error
        except ValidationError as error:
            raise ConfigError(f"{path} is damaged, or from a newer version. {_AGAIN}") from error

    def scene_names(self, source: Source, split: Split) -> tuple[str, ...]:
        """Empty where the source or the split was not prepared."""
        return self.index.scenes.get(source, {}).get(split, ())

    def scene_path(self, name: str) -> Path:
        return self.folder / "scenes" / f"{name}.npz"

    def scene(self, name: str) -> LabelledScene:
        with self._arrays(name) as arrays:
            return LabelledScene(**arrays)

    def categories(self, name: str) -> list[str]:
        """A scene's, without reading its points."""
        with self._arrays(name) as arrays:
            return arrays["categories"].tolist()

    @contextmanager
    def _arrays(self, name: str) -> Iterator[Mapping[str, np.ndarray]]:
        try:
            with np.load(self.scene_path(name)) as arrays:
                yield arrays
        except (OSError, ValueError, TypeError, KeyError, EOFError, BadZipFile) as error:
            raise ConfigError(f"Cannot read {self.scene_path(name)} ({error}). {_AGAIN}") from error

    def write_scene(self, name: str, scene: LabelledScene) -> None:
        arrays = {key: array for key, array in vars(scene).items() if array is not None}
        with whole_or_absent(self.scene_path(name)) as file:
            np.savez(file, **arrays)

    def examples(self, dataset: Dataset, split: Split) -> list[Example]:
        """Empty where the dataset or the split was not prepared."""
        count, path = self.index.examples.get(dataset, {}).get(split), self._path(dataset, split)
        if not count:
            return []
        try:
            found = [Example.model_validate_json(line) for line in path.read_bytes().splitlines()]
        except (OSError, ValidationError) as error:
            raise ConfigError(f"{path} is missing or damaged. {_AGAIN}") from error
        if len(found) != count:
            raise ConfigError(f"{path} holds {len(found)} examples, not {count}. {_AGAIN}")
        return found

    def training_examples(self, dataset: Dataset) -> list[Example]:
        """Without grasps and refusals, which the papers do not have."""
        if not (
            found := [each for each in self.examples(dataset, "train") if each.task != "robot"]
        ):
            raise ConfigError(
                f"{self.folder} has no training examples of {dataset}. Add them with "
                f"`par3d-train prepare`, or set stage2.mix.{dataset} to 0."
            )
        return found

    def write_examples(self, dataset: Dataset, split: Split, examples: Iterable[Example]) -> None:
        with whole_or_absent(self._path(dataset, split)) as file:
            file.writelines(
                f"{each.model_dump_json(exclude_defaults=True)}\n".encode() for each in examples
            )

    def _path(self, dataset: Dataset, split: Split) -> Path:
        return self.folder / "examples" / f"{dataset}.{split}.jsonl"
