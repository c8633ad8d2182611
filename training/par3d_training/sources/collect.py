"""Turn the files that a YAML file lists into a library for the generator."""

from __future__ import annotations

import glob
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from random import Random
from typing import Any
from zipfile import BadZipFile

import numpy as np
from tqdm import tqdm

from par3d_model.errors import ConfigError
from par3d_model.settings_files import read_settings
from par3d_training.checkpoints import whole_or_absent
from par3d_training.evaluation.sheets import write_sheet
from par3d_training.scenepart.catalogue import BUILT_IN
from par3d_training.scenepart.library import (
    CONTENTS,
    PLANS,
    Contents,
    Entry,
    Library,
    Plan,
    StoredShape,
    digest,
)
from par3d_training.scenepart.meshes import Piece, bounds, moved, turn
from par3d_training.scenepart.props import FURNITURE_SIZE, UNLABELLED
from par3d_training.sources import plans, preview, shapes
from par3d_training.sources.describer import Describer
from par3d_training.sources.names import MEANINGS, thing_name
from par3d_training.sources.settings import OwnObject, Source, Sources
from par3d_training.sources.shapes import Found

PREVIEW, LEFT_OUT = "preview.png", "left-out.txt"
_SHORTEST, _LONGEST = 0.015, 3.2  # metres
_MOST_TILES = 120
_FLAT_TOPPED = ("table", "desk", "cabinet", "chest of drawers", "nightstand", "tv stand")


def collect(path: Path, out: Path) -> Library:
    """A fault in a user's own mesh is an error. A dataset's bad shapes are left out and listed."""
    sources, beside = read_settings(Sources, path), path.parent
    if sources.front and not sources.future:
        raise ConfigError(f"{path} gives `front` without `future`, whose models it places.")
    describer = Describer(sources.describer, out / "replies") if sources.describer else None
    work = _Collection(sources, beside, Library(out), describer)
    for each in sources.objects:
        work.add_own(each)
    for compat in sources.compat:
        work.add_parted(
            shapes.compat_shapes(work.path(compat.models), work.path(compat.metadata)), compat
        )
    if sources.partnet:
        work.add_parted(shapes.partnet_shapes(work.path(sources.partnet.folder)), sources.partnet)
    models = shapes.future_shapes(work.path(sources.future)) if sources.future else {}
    work.add_fillers(models.values())
    found = [plan for folder in sources.layouts for plan in plans.array_plans(work.path(folder))]
    if sources.front:
        found += plans.front_plans(work.path(sources.front), models, work.left_out.append)
    return work.finish(found if sources.front or sources.layouts else None)


def summary(library: Library) -> str:
    lines = [
        f"{name:20}{len(each.shapes):4} shapes  {'large' if each.large else 'small'}  "
        f"{'built in' if name in BUILT_IN else 'new     '}  {', '.join(each.parts + each.details)}"
        for name, each in library.entries.items()
    ]
    if library.contents.plans:
        lines.append(", ".join(f"{len(own)} {split} plans" for split, own in library.plans))
    if count := len((library.folder / LEFT_OUT).read_bytes().splitlines()):
        lines.append(f"{library.folder / LEFT_OUT} lists {count} things that were left out.")
    return "\n".join([*lines, f"Check the sizes, poses and parts in {library.folder / PREVIEW}"])


@dataclass(frozen=True)
class _Collection:
    sources: Sources
    beside: Path
    library: Library
    describer: Describer | None
    stored: dict[str, list[StoredShape]] = field(default_factory=lambda: defaultdict(list))
    labels: dict[str, set[tuple[str, str]]] = field(default_factory=lambda: defaultdict(set))
    """Each category's coarse and fine part names."""
    traits: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Of users' own objects."""
    left_out: list[str] = field(default_factory=list)

    def path(self, given: Path) -> Path:
        if not (path := self.beside / given.expanduser()).exists():
            raise ConfigError(f"{path} does not exist. Paths are relative to the YAML file.")
        return path

    def add_own(self, own: OwnObject) -> None:
        taken = {name: each["names"][0] for each in self.traits.values() for name in each["names"]}
        taken |= MEANINGS | {name: name for name in BUILT_IN}
        if own.name in (*self.traits, "background", "other"):
            raise ConfigError(f"The name '{own.name}' is reserved, or listed twice.")
        for name in (own.name, *own.synonyms):
            if taken.get(name, own.name) != own.name:
                raise ConfigError(
                    f"'{name}' already means '{taken[name]}'. Use that name, or another."
                )
        pattern = str(Path(own.meshes).expanduser())
        if not (files := sorted(glob.glob(pattern, root_dir=self.beside, recursive=True))):  # noqa: PTH207
            raise ConfigError(f"No file in {self.beside.resolve()} matches '{own.meshes}'.")
        upright = _turn(own) @ (shapes.Y_UP if own.up == "y" else np.eye(3)) * own.unit
        for file in (self.beside / each for each in files):
            pieces = moved(shapes.own_shape(file, own.label_field, own.parts), upright)
            if fault := _misfit(pieces):
                raise ConfigError(f"{file} {fault}. Set `unit`: 0.001 for millimetres.")
            self._store(own.name, pieces)
        if own.held_by and not any(own.held_by in each for each in self.labels[own.name]):
            raise ConfigError(
                f"The meshes of '{own.name}' have no part '{own.held_by}' for held_by."
            )
        traits = own.model_dump(
            include={"large", "held_by", "uses", "frequency", "lying"}, exclude_none=True
        )
        self.traits[own.name] = traits | {"names": (own.name, *own.synonyms), "joins": True}

    def add_parted(self, found: Iterable[Found], source: Source) -> None:
        if not (listed := list(found)):
            raise ConfigError(f"There are no shapes in {source}. Check the path.")
        wanted = self.sources.categories and set(map(thing_name, self.sources.categories))
        chosen = self._sampled(each for each in listed if not wanted or each.category in wanted)
        unsized = sorted({each.category for each in chosen if not self._usual_size(each.category)})
        if unsized and not self.describer:
            raise ConfigError(
                f"These have no size: {', '.join(unsized)}. Give them under `sizes`, name a "
                "`describer`, or leave them out of `categories`."
            )
        self._add(chosen, _turn(source), is_metric=False)

    def add_fillers(self, found: Iterable[Found]) -> None:
        """Only of categories that have no shapes with parts."""
        parted = {*BUILT_IN, *self.stored}
        self._add(
            self._sampled(each for each in found if each.category not in parted), np.eye(3), True
        )

    def _sampled(self, found: Iterable[Found]) -> list[Found]:
        groups = defaultdict(list)
        for each in found:
            groups[each.category].append(each)
        most = self.sources.most_shapes
        return [
            each for own in groups.values() for each in Random(0).sample(own, min(most, len(own)))
        ]

    def _add(self, found: list[Found], rotation: np.ndarray, is_metric: bool) -> None:
        for each in tqdm(found, "shapes", mininterval=5, disable=not found):
            try:
                pieces = moved(each.read(), rotation)
                pieces = pieces if is_metric else self._sized(each.category, pieces)
                if fault := _misfit(pieces):
                    raise ConfigError(f"It {fault}.")
            except (ConfigError, OSError, ValueError, LookupError, BadZipFile) as error:
                self.left_out.append(f"{each.place}: {error}")
            else:
                self._store(each.category, pieces)

    def _usual_size(self, name: str) -> float | None:
        given = {thing_name(key): size for key, size in self.sources.sizes.items()}
        return given.get(name) or _built_in_size(name)

    def _sized(self, name: str, pieces: list[Piece]) -> list[Piece]:
        """The describer may differ from the usual size by a factor of two."""
        usual, guess = self._usual_size(name), self.describer and self.describer.size(name, pieces)
        size = guess if guess and (not usual or 0.5 <= guess / usual <= 2) else usual
        if not size:
            raise ConfigError("The describer gave no size.")
        return moved(pieces, np.eye(3) * size / _extent(pieces).max())

    def _store(self, name: str, pieces: list[Piece]) -> None:
        description = self.describer.description(name, pieces) if self.describer else ""
        pieces = _with_top(pieces) if name in _FLAT_TOPPED else pieces
        self.stored[name].append(self.library.store(pieces, description))
        self.labels[name] |= {(each.part, each.detail) for each in pieces}

    def _entry(self, name: str) -> Entry:
        parts, details = (
            sorted(set(own) - {"", UNLABELLED}) for own in zip(*self.labels[name], strict=True)
        )
        size = np.median([max(each.extent) for each in self.stored[name]])
        values = {
            "names": (name,),
            "parts": parts,
            "details": details,
            "large": bool(size > FURNITURE_SIZE),
        }
        values |= self.traits.get(name, {}) | {"shapes": self.stored[name]}
        return Entry.model_validate(
            values | ({"large": BUILT_IN[name].large} if name in BUILT_IN else {})
        )

    def finish(self, found: list[Plan] | None) -> Library:
        folder, entries = self.library.folder, tuple(map(self._entry, sorted(self.stored)))
        if not entries and found is None:
            raise ConfigError(f"There is nothing to collect. {''.join(self.left_out[:1])}")
        contents = Contents(
            entries=entries, plans=None if found is None else self._write_plans(found)
        )
        with whole_or_absent(folder / LEFT_OUT) as file:
            file.writelines(f"{' '.join(each.split())}\n".encode() for each in self.left_out)
        # The first shape of every category, then the second, and so on.
        ranked = [(rank, name) for name, own in self.stored.items() for rank in range(len(own))]
        shown = sorted(sorted(ranked)[:_MOST_TILES], key=lambda each: each[::-1])
        write_sheet(
            folder / PREVIEW,
            [
                preview.tile(name, self.library.pieces(self.stored[name][rank]))
                for rank, name in shown
            ],
        )
        with whole_or_absent(folder / CONTENTS) as file:
            file.write(contents.model_dump_json(indent=1).encode())
        return self.library

    def _write_plans(self, found: list[Plan]) -> str:
        known = {*self.stored, *(name for name, kind in BUILT_IN.items() if kind.build)}
        lacking = Counter(
            each.category
            for plan in found
            for each in plan.placements
            if each.category not in known
        )
        self.left_out.extend(
            f"{count} placements of '{name}', which has no shape" for name, count in lacking.items()
        )
        kept = [each for plan in found if (each := plans.usable(plan, known))]
        if len(kept) < len(found):
            self.left_out.append(f"{len(found) - len(kept)} plans that are too bare or too wide")
        content = plans.divided(kept).model_dump_json().encode()
        with whole_or_absent(self.library.folder / PLANS) as file:
            file.write(content)
        return digest(content)


def _turn(source: Source) -> np.ndarray:
    return turn("z", np.radians(source.turn))


def _extent(pieces: list[Piece]) -> np.ndarray:
    low, high = bounds(pieces)
    return high - low


def _misfit(pieces: list[Piece]) -> str:
    extent = _extent(pieces)
    if extent.min() > 1e-5 and _SHORTEST <= extent.max() <= _LONGEST:
        return ""
    sides = " x ".join(f"{each:.3g}" for each in extent)
    return f"measures {sides} m, and must be solid, and from {_SHORTEST} to {_LONGEST} m long"


@cache
def _built_in_size(name: str) -> float | None:
    build, rng = BUILT_IN[name].build if name in BUILT_IN else None, np.random.default_rng(0)
    return float(np.median([_extent(build(rng)).max() for _ in range(9)])) if build else None


def _with_top(pieces: list[Piece]) -> list[Piece]:
    """Things can stand on the widest of the pieces that reach its top."""
    level = bounds(pieces)[1][2] - 0.03
    tops = [each for each in pieces if each.vertices[:, 2].max() > level]
    widest = max(tops, key=lambda each: _extent([each])[:2].prod())
    return [replace(each, bears=each is widest) for each in pieces]
