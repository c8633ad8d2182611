"""Put things down so that none passes through another. The floor is z = 0."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numba import njit
from numpy.random import Generator

from par3d_training.scenepart.meshes import Piece, moved, turn
from par3d_training.scenepart.paint import Finish

_STACKED_ON = ("box", "book", "can")
_BEARING_PARTS = ("top", "shelf", "seat", "mattress")
_TOUCH = 1e-4  # metres of overlap that count as contact


@dataclass(frozen=True)
class Thing:
    category: str
    """A category's name, `other` or `background`."""
    pieces: list[Piece]
    finish: Finish
    large: bool = False
    support: int = -1
    """The thing that it stands on, by its place in the layout."""


@dataclass(frozen=True)
class Surface:
    """A level rectangle to stand things on."""

    centre: np.ndarray
    half: np.ndarray
    yaw: float
    host: int = -1

    def spot(self, shares: np.ndarray) -> np.ndarray:
        """The point at (2,) shares, from -1 to 1, of the way to its edges."""
        return self.centre + turn("z", self.yaw)[:, :2] @ (shares * self.half)

    def holds(self, spot: np.ndarray, margin: float) -> bool:
        local = (spot - self.centre) @ turn("z", self.yaw)[:, :2]
        return bool((np.abs(local) <= np.maximum(self.half - margin, 0.02)).all())


class Shape:
    """A thing that is not yet placed, with a box around each piece."""

    def __init__(self, thing: Thing) -> None:
        limits = np.array([(each.vertices.min(0), each.vertices.max(0)) for each in thing.pieces])
        low, high = limits[:, 0].min(0), limits[:, 1].max(0)
        self.thing, self.half = thing, (high - low) / 2
        self.origin = np.append((low + high)[:2] / 2, low[2])
        self.centres = limits.mean(1) - self.origin
        self.halves = (limits[:, 1] - limits[:, 0]) / 2

    def boxes(self, spot: np.ndarray, yaw: float) -> np.ndarray:
        """(pieces, 7): centre, half sizes and yaw."""
        centres = self.centres @ turn("z", yaw).T + spot
        return np.column_stack([centres, self.halves, np.full(len(centres), yaw)])


@dataclass
class Layout:
    half: np.ndarray
    """(2,) half the room's size. Its middle is the origin."""
    things: list[Thing] = field(default_factory=list)
    backdrop: list[Thing] = field(default_factory=list)
    surfaces: list[Surface] = field(default_factory=list)
    boxes: np.ndarray = field(default_factory=lambda: np.zeros((0, 7)))

    def is_free(self, spot: np.ndarray, radius: float) -> bool:
        inside = (np.abs(spot[:2]) < self.half - radius).all()
        return bool(inside) and not collide(np.array([[*spot, *[radius] * 3, 0]]), self.boxes)

    def put(self, shape: Shape, spot: np.ndarray, yaw: float, support: int = -1) -> bool:
        """Stand the middle of the shape's footprint on `spot`, if there is room."""
        boxes, rotation = shape.boxes(spot, yaw), turn("z", yaw)
        reach = np.abs(spot[:2]) + np.abs(rotation[:2, :2]) @ shape.half[:2]
        if (reach > self.half + _TOUCH).any() or collide(boxes, self.boxes):
            return False
        thing, self.boxes = shape.thing, np.concatenate([self.boxes, boxes])
        for piece, box in zip(thing.pieces, boxes, strict=True):
            bears = thing.large and piece.part in _BEARING_PARTS and not piece.detail
            if (bears or piece.bears) and box[3:5].min() > 0.1:
                rounded = 0.72 if len(piece.vertices) > 8 else 1
                top = box[:3] + np.array([0, 0, box[5]])
                self.surfaces.append(Surface(top, box[3:5] * rounded, yaw, len(self.things)))
        is_level = np.isclose(
            thing.pieces[-1].vertices[:, 2], shape.origin[2] + 2 * shape.half[2], atol=0.006
        )
        if thing.category in _STACKED_ON and is_level.mean() > 0.45 and shape.half[:2].min() > 0.03:
            top = spot + np.array([0, 0, 2 * shape.half[2]])
            self.surfaces.append(Surface(top, shape.half[:2], yaw, len(self.things)))
        pieces = moved(thing.pieces, rotation, spot - rotation @ shape.origin)
        self.things.append(Thing(thing.category, pieces, thing.finish, thing.large, support))
        return True

    def put_on(
        self, rng: Generator, shape: Shape, surface: Surface, yaw: float | None = None
    ) -> bool:
        """Anywhere on the surface, trying near its middle first, so that things crowd together."""
        margin = 0.6 * shape.half[:2].min()
        for attempt in range(12):
            spot = surface.spot(rng.uniform(-1, 1, 2) * min(1, 0.45 + attempt / 10))
            heading = rng.uniform(0, 2 * np.pi) if yaw is None else yaw
            if surface.holds(spot, margin) and self.put(shape, spot, heading, surface.host):
                return True
        return False

    def put_against(
        self, shape: Shape, start: np.ndarray, yaw: float, steps: np.ndarray, support: int = -1
    ) -> bool:
        """Back away from `start`, along the shape's own +y, to the first place with room."""
        away = turn("z", yaw)[:, 1]
        return any(self.put(shape, start + away * step, yaw, support) for step in steps)


@njit(cache=True)
def collide(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether any of the first (N, 7) upright boxes cuts into any of the second."""
    for a in first:
        for b in second:
            if abs(a[2] - b[2]) < a[5] + b[5] - _TOUCH and not (_parted(a, b) or _parted(b, a)):
                return True
    return False


@njit(cache=True)
def _parted(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether one of a's sides separates the two."""
    x, y = b[0] - a[0], b[1] - a[1]
    cos, sin = abs(np.cos(b[6] - a[6])), abs(np.sin(b[6] - a[6]))
    along, across = x * np.cos(a[6]) + y * np.sin(a[6]), y * np.cos(a[6]) - x * np.sin(a[6])
    return (
        abs(along) > a[3] + b[3] * cos + b[4] * sin - _TOUCH
        or abs(across) > a[4] + b[3] * sin + b[4] * cos - _TOUCH
    )
