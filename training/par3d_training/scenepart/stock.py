"""Draw things: a shape, its resting pose and its finish."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from par3d_training.scenepart import clutter
from par3d_training.scenepart.catalogue import CATEGORIES, LIBRARY
from par3d_training.scenepart.category import Category
from par3d_training.scenepart.meshes import Piece, moved, pick, turn
from par3d_training.scenepart.paint import draw_finish
from par3d_training.scenepart.placement import Shape, Thing
from par3d_training.scenepart.props import LARGE, SMALL, laid_flat, load_props

_UNNAMED_SHARE = 0.17
_PROP_SHARE = 0.1
_SLENDER = 0.25  # a prop that is thinner than this share of its length cannot stand


@dataclass(frozen=True)
class Stock:
    props: Path | None = None
    unlabelled: bool = False
    """Whether props stand in for categories that have parts, though theirs are not labelled."""

    @property
    def cache_key(self) -> str:
        """Differs with and without props, and from one library's shapes to another's."""
        return f"{self.props is None} {LIBRARY.digest}" if LIBRARY else f"{self.props is None}"

    def small_kind(self, rng: Generator) -> str:
        if rng.random() < _UNNAMED_SHARE:
            return "other"
        kinds = [kind for kind in CATEGORIES.values() if not kind.large and self.has(kind.name)]
        weights = np.cumsum([kind.frequency for kind in kinds])
        return kinds[int(np.searchsorted(weights, rng.uniform(0, weights[-1])))].name

    def has(self, name: str) -> bool:
        return name == "other" or bool(CATEGORIES[name].build or load_props(self.props)[name])

    def draw(self, rng: Generator, name: str, large: bool = False, lean: float = 0.0) -> Shape:
        """`large` says which clutter `other` means. A `lean`, in radians, tips it towards -y."""
        if name == "other":
            build = clutter.large_clutter if large else clutter.small_clutter
            pieces = build(rng, load_props(self.props)[LARGE if large else SMALL])
            finish = draw_finish(rng, "any", 0.3)
        else:
            kind = CATEGORIES[name]
            pieces, large = self._resting(rng, kind), kind.large
            finish = draw_finish(rng, kind.finish, kind.printed)
        return Shape(Thing(name, moved(pieces, turn("x", lean)) if lean else pieces, finish, large))

    def _resting(self, rng: Generator, kind: Category) -> list[Piece]:
        props = load_props(self.props)[kind.name]
        allowed = props and (self.unlabelled or not kind.parts + kind.details)
        if kind.build is None or (allowed and rng.random() < _PROP_SHARE):
            prop = pick(rng, *props)
            extent = np.ptp(prop.vertices, axis=0)
            if not kind.large and (kind.lying == 1 or extent.min() < _SLENDER * extent.max()):
                prop = laid_flat(prop)
            return [prop.moved(np.diag(rng.uniform(0.85, 1.15, 3) * rng.uniform(0.85, 1.1)))]
        pieces, pose = kind.build(rng), np.eye(3)
        if rng.random() < kind.lying:
            pose = turn("x", pick(rng, -1, 1) * np.pi / 2)
            if kind.lying == 1:  # a tool's thin end drops towards the table
                pose = turn("y", rng.uniform(0, 0.05)) @ pose
        elif rng.random() < kind.upturned:
            pose = turn("x", np.pi)
        return moved(pieces, pose * rng.uniform(0.95, 1.05, 3))
