"""Arrange things on a table, in a room. The table top is z = 0."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from par3d_training.scenepart import clutter, containers, tools
from par3d_training.scenepart.labels import COLOURS
from par3d_training.scenepart.meshes import Piece, block, bounds, turn
from par3d_training.scenepart.paint import object_materials, surrounding_materials


@dataclass(frozen=True)
class Category:
    build: Callable[[Generator], list[Piece]]
    frequency: float
    lying: float
    """The chance that it lies on its side."""
    printed: float
    """The chance that it carries a pattern."""
    upturned: float = 0.0


CATEGORIES = {
    "mug": Category(containers.mug, 2.8, lying=0.06, printed=0.4, upturned=0.04),
    "bottle": Category(containers.bottle, 1.3, lying=0.22, printed=0.7),
    "bowl": Category(containers.bowl, 0.7, lying=0, printed=0.2, upturned=0.05),
    "can": Category(containers.can, 1.1, lying=0.18, printed=0.9),
    "box": Category(containers.box, 1.2, lying=0.05, printed=0.85),
    "pan": Category(containers.pan, 0.45, lying=0, printed=0.05),
    "knife": Category(tools.knife, 0.9, lying=1, printed=0.1),
    "hammer": Category(tools.hammer, 0.7, lying=1, printed=0.2),
    "drill": Category(tools.drill, 0.7, lying=0.5, printed=0.5),
}
_UNNAMED_SHARE = 0.22
_CELL = 0.01


@dataclass(frozen=True)
class Thing:
    category: str
    colour: str
    pieces: list[Piece]
    materials: dict[str, np.ndarray]


def _posed(rng: Generator, name: str, pieces: list[Piece]) -> list[Piece]:
    """Lay the shape down or turn it over, and stand it on the middle of its footprint."""
    rotation = np.eye(3)
    if name in CATEGORIES and rng.random() < CATEGORIES[name].lying:
        rotation = turn("x", rng.choice([-1, 1]) * np.pi / 2)
        if name == "knife":  # the tip drops towards the table
            rotation = turn("y", rng.uniform(0, 0.04)) @ rotation
    elif name in CATEGORIES and rng.random() < CATEGORIES[name].upturned:
        rotation = turn("x", np.pi)
    elif name in ("box", "other") and rng.random() < 0.2:  # leaning
        rotation = turn("x" if rng.random() < 0.5 else "y", rng.uniform(0.15, 1.0))
    low, high = bounds([piece.moved(rotation) for piece in pieces])
    return [piece.moved(rotation, -np.append((low + high)[:2] / 2, low[2])) for piece in pieces]


class _Table:
    """A height map of what has been put down, to keep things out of one another."""

    def __init__(self, radius: float) -> None:
        self.radius = radius
        self.middle = int((radius + 0.6) / _CELL)
        self.heights = np.zeros((2 * self.middle, 2 * self.middle))
        self.platforms: list[np.ndarray] = []

    def put(self, rng: Generator, pieces: list[Piece], gap: float) -> list[Piece] | None:
        """Find room on the table or on something flat; None if there is none."""
        footprint = np.concatenate([self._footprint(piece, gap) for piece in pieces])
        tall = bounds(pieces)[1][2]
        for attempt in range(14):
            if self.platforms and attempt < 2 and rng.random() < 0.25:
                spot = self.platforms[rng.integers(len(self.platforms))].copy()
                spot[:2] += rng.normal(0, 0.012, 2)
            else:
                spot = np.append(
                    rng.uniform(-self.radius, self.radius, 2) * min(1, 0.5 + attempt / 10), 0
                )
            yaw = turn("z", rng.uniform(0, 2 * np.pi))
            cells = tuple(
                ((footprint @ yaw[:2, :2].T + spot[:2]) / _CELL + self.middle).astype(int).T
            )
            if self.heights[cells].max() <= spot[2] + 1e-6:
                self.heights[cells] = spot[2] + tall
                if _is_flat_topped(pieces, tall) and spot[2] + tall < 0.2:
                    self.platforms.append(np.append(spot[:2], spot[2] + tall))
                return [piece.moved(yaw, spot) for piece in pieces]
        return None

    @staticmethod
    def _footprint(piece: Piece, gap: float) -> np.ndarray:
        low, high = bounds([piece])
        x, y = (
            np.arange(low[axis] - gap, high[axis] + gap + 0.003, _CELL * 0.7) for axis in (0, 1)
        )
        return np.stack([np.repeat(x, len(y)), np.tile(y, len(x))], 1)


def _is_flat_topped(pieces: list[Piece], tall: float) -> bool:
    top = pieces[-1].vertices[pieces[-1].vertices[:, 2] > tall - 0.006, :2]
    return len(top) > 3 and np.ptp(top, axis=0).min() > 0.06 and np.abs(top).sum(1).min() < 0.005


def arrange(rng: Generator, count: int, radius: float, props: Path | None) -> list[Thing]:
    """Up to `count` things within about `radius` of the origin."""
    names = list(CATEGORIES)
    weights = np.array([category.frequency for category in CATEGORIES.values()])
    table, gap = _Table(radius), rng.choice([0, 0, 0.008, 0.02])
    things: list[Thing] = []
    for _ in range(count):
        if things and rng.random() < 0.12:  # twins make commands ambiguous
            name = things[rng.integers(len(things))].category
        elif rng.random() < _UNNAMED_SHARE:
            name = "other"
        else:
            name = str(rng.choice(names, p=weights / weights.sum()))
        if name == "other":
            shape, printed = clutter.unnamed(rng, clutter.load_props(props)[0]), 0.4
        else:
            shape, printed = CATEGORIES[name].build(rng), CATEGORIES[name].printed
        if pieces := table.put(rng, _posed(rng, name, shape), gap):
            colour = str(rng.choice([*COLOURS, "white", "white", "black"]))
            things.append(Thing(name, colour, pieces, object_materials(rng, colour, printed)))
    return things


def surroundings(rng: Generator, radius: float, furniture: int, props: Path | None) -> list[Thing]:
    """The table (or the floor in its place), perhaps a mat, a wall, and furniture around."""
    drop = rng.uniform(0.4, 0.9) if rng.random() < 0.8 else 0.0
    groups = [[block(14, 14, 0.02).moved(offset=(0, 0, -drop - 0.02))]]
    half = radius + 0.1 + rng.exponential(0.2, 2)
    if drop:
        top = block(2 * half[0], 2 * half[1], 0.03).moved(offset=(0, 0, -0.03))
        corners = [
            (a * (half[0] - 0.06), b * (half[1] - 0.06), -drop) for a in (-1, 1) for b in (-1, 1)
        ]
        groups.append([top, *(block(0.05, 0.05, drop - 0.03).moved(offset=at) for at in corners)])
    if rng.random() < 0.25:
        mat = block(rng.uniform(0.15, 0.45), rng.uniform(0.15, 0.45), 0.0006)
        groups.append([mat.moved(turn("z", rng.uniform(0, 3)), (*rng.normal(0, radius / 2, 2), 0))])
    if rng.random() < 0.6:  # cameras stand on the -y side
        groups.append(
            [block(10, 0.05, 3).moved(offset=(0, half[1] + 0.03 + rng.exponential(0.8), -drop))]
        )
    for _ in range(furniture):
        bearing, distance = rng.uniform(0.1, 3.0), half.max() + rng.uniform(0.7, 2.0)
        spot = (distance * np.cos(bearing), distance * np.sin(bearing), -drop)
        yaw = turn("z", rng.uniform(0, 2 * np.pi))
        groups.append(
            [
                piece.moved(yaw, spot)
                for piece in clutter.furniture(rng, clutter.load_props(props)[1])
            ]
        )
    return [Thing("background", "grey", pieces, surrounding_materials(rng)) for pieces in groups]
