"""Precomputed features of scans and of their true objects, in the files of 3DMIT's release."""

from __future__ import annotations

import hashlib
import pickle
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import torch
from pydantic import Field, FiniteFloat
from torch import Tensor

from par3d_model.config import ModelConfig
from par3d_model.errors import ConfigError
from par3d_model.network.percept import Percept
from par3d_training.datasets.records import Record, read_json, record
from par3d_training.three_dmit.seen import Seen

OBJECTS, ATTRIBUTES, SCENES, VIEWS = "objects.pt", "attributes.json", "scenes", "views"
_Share = Annotated[float, Field(ge=0, le=1)]
_Box = Annotated[list[FiniteFloat], Field(min_length=6, max_length=6)]


class _Attributes(Record):
    """A row for each of ScanNet's `objectId`s."""

    locs: list[_Box] = Field(min_length=1)
    colors: list[tuple[_Share, _Share, _Share]]


@dataclass(frozen=True)
class FeatureFiles:
    folder: Path
    config: ModelConfig

    @cached_property
    def attributes(self) -> dict[str, _Attributes]:
        path = self.folder / ATTRIBUTES
        if not isinstance(scans := read_json(path), dict):
            raise ConfigError(f"{path} does not map scenes to locs and colors. Check the file.")
        return {name: record(_Attributes, each, f"{path}, {name}") for name, each in scans.items()}

    @cached_property
    def objects(self) -> dict[str, dict[int, object]]:
        """By scan and `objectId`, whatever the order of the keys and their number of digits."""
        path = self.folder / OBJECTS
        content, scans = _load(path), dict[str, dict[int, object]]()
        for key, features in content.items() if isinstance(content, dict) else [("", None)]:
            scan, _, number = str(key).rpartition("_")
            if not number.isdecimal():
                raise ConfigError(f"{path} is not a dictionary with keys like scene0000_00_07.")
            scans.setdefault(scan, {})[int(number)] = features
        return scans

    def digest(self) -> str:
        """Tells one object encoder's features from another's."""
        return hashlib.sha256((self.folder / OBJECTS).read_bytes()).hexdigest()[:16]

    def check(self, names: Collection[str]) -> None:
        """Read everything once, so that no fault waits for hours."""
        if missing := set(names) - self.attributes.keys():
            raise ConfigError(
                f"{self.folder / ATTRIBUTES} lacks {len(missing)} of the {len(names)} scenes, such "
                f"as {min(missing)}. Add their features, or leave their records out."
            )
        for name in names:
            self.seen(name)

    def true_boxes(self, name: str) -> dict[int, list[float]]:
        """Each one's centre and size, by object number."""
        return dict(enumerate(self.attributes[name].locs, 1))

    def seen(self, name: str) -> Seen:
        """With the first objects only, if there are more than the LLM reads."""
        own, given, found = (
            self.config.three_dmit,
            self.attributes[name],
            self.objects.get(name, {}),
        )
        assert own and own.precomputed
        count, path = len(given.locs), self.folder / OBJECTS
        if len(given.colors) != count or found.keys() != set(range(count)):
            raise ConfigError(
                f"{name} has {count} locs and {len(given.colors)} colors in {ATTRIBUTES}, and "
                f"{len(found)} objects in {path}. Each object, numbered from 0, needs all three."
            )
        width, setting = own.precomputed.objects, "precomputed.objects"
        rows = [_rows(found[row], f"{path}, {name}", width, setting) for row in range(count)]
        if any(len(each) > 1 for each in rows):
            raise ConfigError(f"{path} has several vectors for an object of {name}. Pool them.")
        percept = Percept(
            scene=self._tokens(SCENES, name, own.precomputed.scene, "precomputed.scene"),
            objects=torch.cat(rows),
            boxes=torch.tensor(given.locs),
            colours=torch.tensor(given.colors),
            viewpoint=torch.zeros(3),
            images=self._tokens(VIEWS, name, own.image_width, "image_width"),
        )
        shown = range(min(count, self.config.language.scene_tokens))
        return Seen(percept, tuple(range(1, count + 1))).of(list(shown))

    def _tokens(self, kind: str, name: str, width: int | None, setting: str) -> Tensor:
        path = self.folder / kind / f"{name}.pt"
        return _rows(_load(path), str(path), width, setting) if width else torch.zeros(0, 0)


def _load(path: Path) -> Any:
    if not path.is_file():
        raise ConfigError(f"{path} is missing. docs/3dmit-scannet.md shows the folder's layout.")
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except (OSError, RuntimeError, EOFError, LookupError, pickle.UnpicklingError) as error:
        raise ConfigError(f"{path} is damaged, or holds more than plain tensors.") from error


def _rows(features: object, place: str, width: int, setting: str) -> Tensor:
    """(tokens, width) float32."""
    if not (isinstance(features, Tensor) and features.ndim and features.numel()):
        raise ConfigError(f"{place}: the features are empty, or not a tensor.")
    if not features.isfinite().all():
        raise ConfigError(f"{place}: some features are NaN or infinite.")
    if features.shape[-1] != width:
        raise ConfigError(
            f"{place}: the features are {features.shape[-1]} wide, and model.three_dmit.{setting} "
            f"is {width}. Give other features, or train with that width."
        )
    return features.detach().float().reshape(-1, width)
