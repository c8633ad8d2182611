"""Part-labelled triangle meshes, and the few surfaces that every shape is built from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import TypeVar

import numpy as np
from numpy.random import Generator

Points = Sequence[Sequence[float]] | np.ndarray
Span = tuple[float, float]
Option = TypeVar("Option")

_BOX_SIDES = ((0, 1, 3, 2), (4, 5, 7, 6), (0, 1, 5, 4), (2, 3, 7, 6), (0, 2, 6, 4), (1, 3, 7, 5))
_BOX_FACES = np.array(_BOX_SIDES)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
_EIGHTH_TURN = (
    np.array([[1, 1], [-1, 1]]) / 2**0.5
)  # so that a four-sided rod is square to the axes


@dataclass(frozen=True)
class Piece:
    """A surface with one label and one paint. Lengths are metres, and z is up."""

    vertices: np.ndarray
    faces: np.ndarray
    part: str = "body"
    """The coarse part, such as a door."""
    paint: str = "main"
    """`main`, `accent`, `dark`, `metal`, `wood`, `paper`, `label` or `inside`."""
    detail: str = ""
    """The fine part within it, such as that door's handle, if any."""
    unit: int = 0
    """Tells like coarse parts apart: the first drawer from the second."""
    item: int = 0
    """Tells like fine parts of one coarse part apart."""
    bears: bool = False
    """Things can stand on it, whatever its part is called."""

    def fine(self, detail: str, item: int = 0) -> Piece:
        return replace(self, detail=detail, item=item)

    def moved(
        self, rotation: np.ndarray | None = None, offset: Points | Sequence[float] = (0, 0, 0)
    ) -> Piece:
        vertices = self.vertices if rotation is None else self.vertices @ rotation.T
        return replace(self, vertices=vertices + np.asarray(offset))


def turn(axis: str, angle: float) -> np.ndarray:
    """The rotation by `angle` radians about x, y or z."""
    first, second = {"x": (1, 2), "y": (2, 0), "z": (0, 1)}[axis]
    rotation = np.eye(3)
    rotation[first, first] = rotation[second, second] = np.cos(angle)
    rotation[second, first], rotation[first, second] = np.sin(angle), -np.sin(angle)
    return rotation


def moved(
    pieces: Sequence[Piece],
    rotation: np.ndarray | None = None,
    offset: Points | Sequence[float] = (0, 0, 0),
) -> list[Piece]:
    return [piece.moved(rotation, offset) for piece in pieces]


def within(part: str, pieces: Sequence[Piece], unit: int = 0) -> list[Piece]:
    """Make the pieces one coarse part."""
    return [replace(piece, part=part, unit=unit) for piece in pieces]


def pick(rng: Generator, *options: Option) -> Option:
    """Repeat an option to favour it."""
    return options[rng.integers(len(options))]


def bounds(pieces: Sequence[Piece]) -> tuple[np.ndarray, np.ndarray]:
    vertices = np.concatenate([piece.vertices for piece in pieces])
    return vertices.min(axis=0), vertices.max(axis=0)


@cache
def _skin(rings: int, sides: int) -> np.ndarray:
    here = np.arange((rings - 1) * sides).reshape(-1, sides)
    beside = np.roll(here, -1, axis=1)
    corners = [here, beside, beside + sides, here, beside + sides, here + sides]
    return np.stack(corners, axis=-1).reshape(-1, 3)


def loft(rings: np.ndarray, part: str = "body", paint: str = "main") -> Piece:
    """Skin (rings, sides, 3) closed outlines."""
    return Piece(rings.reshape(-1, 3), _skin(*rings.shape[:2]), part, paint)


@lru_cache(maxsize=64)
def _outline(sides: int, squareness: float) -> np.ndarray:
    """A superellipse: a circle at squareness 2, and nearly a square at 10."""
    angles = np.arange(sides) * 2 * np.pi / sides
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    return circle / (np.abs(circle) ** squareness).sum(axis=1, keepdims=True) ** (1 / squareness)


def lathe(
    profile: Points,
    part: str = "body",
    paint: str = "main",
    *,
    depth: float | np.ndarray = 1.0,
    squareness: float = 2.0,
) -> Piece:
    """Revolve (radius, z) pairs about z; `depth` scales y, for all rings or for each."""
    radius, height = np.asarray(profile, float).T
    rings = np.empty((len(radius), 24, 3))
    rings[..., :2] = radius[:, None, None] * _outline(24, squareness)
    rings[..., 1] *= np.reshape(depth, (-1, 1))
    rings[..., 2] = height[:, None]
    return loft(rings, part, paint)


def cylinder(
    radius: float, low: float, high: float, part: str = "body", paint: str = "main"
) -> Piece:
    return lathe([(0, low), (radius, low), (radius, high), (0, high)], part, paint)


def sweep(
    path: Points,
    thickness: float | np.ndarray,
    width: float | np.ndarray,
    part: str = "body",
    paint: str = "main",
    *,
    squareness: float = 2.0,
) -> Piece:
    """A closed bar along (x, z) points, `thickness` across in that plane and `width` along y."""
    line = np.asarray(path, float)
    tangent = np.gradient(line, axis=0)
    across = tangent[:, ::-1] * (-1, 1) / (np.linalg.norm(tangent, axis=1, keepdims=True) + 1e-9)
    section = _outline(8 if squareness > 2.5 else 12, squareness) / 2
    rings = np.zeros((len(line) + 2, len(section), 3))
    spread = np.reshape(thickness, (-1, 1, 1)) * across[:, None] * section[:, :1]
    rings[1:-1, :, ::2] = line[:, None] + spread
    rings[1:-1, :, 1] = np.reshape(width, (-1, 1)) * section[:, 1]
    rings[0, :, ::2], rings[-1, :, ::2] = line[0], line[-1]
    return loft(rings, part, paint)


def prism(sections: Points, part: str = "body", paint: str = "main") -> Piece:
    """Skin rectangles given as (x size, y size, z), closed at both ends."""
    rows = np.asarray(sections, float)
    rows = np.concatenate([rows[:1] * (0, 0, 1), rows, rows[-1:] * (0, 0, 1)])
    corners = np.array([(-0.5, -0.5, 1), (0.5, -0.5, 1), (0.5, 0.5, 1), (-0.5, 0.5, 1)])
    return loft(rows[:, None] * corners, part, paint)


def block(x: float, y: float, z: float, part: str = "body", paint: str = "main") -> Piece:
    """A box that stands on the origin."""
    return prism([(x, y, 0), (x, y, z)], part, paint)


def slab(x: Span, y: Span, z: Span, part: str = "body", paint: str = "main") -> Piece:
    """A box between the given limits."""
    corners = np.array([(x[i & 1], y[i >> 1 & 1], z[i >> 2]) for i in range(8)], float)
    return Piece(corners, _BOX_FACES, part, paint)


def rod(
    start: Sequence[float] | np.ndarray,
    end: Sequence[float] | np.ndarray,
    radius: float,
    part: str = "body",
    paint: str = "main",
    *,
    taper: float = 1.0,
    sides: int = 8,
) -> Piece:
    """A straight bar, whose end is `taper` times as thick as its start."""
    ends = np.array([start, start, end, end], float)
    x, y, z = (ends[2] - ends[0]) / (np.linalg.norm(ends[2] - ends[0]) + 1e-9)
    across = np.array([z, 0, -x] if abs(y) < 0.7 else [y, -x, 0])
    across /= np.linalg.norm(across)
    a, b, c = across
    axes = np.array([across, (y * c - z * b, z * a - x * c, x * b - y * a)])
    ring = _outline(sides, 2.0) @ _EIGHTH_TURN @ axes * radius
    return loft(ends[:, None] + np.array([0, 1, taper, 0])[:, None, None] * ring, part, paint)


def pad(
    x: Span,
    y: Span,
    z: Span,
    part: str = "body",
    paint: str = "main",
    *,
    squareness: float = 6.0,
    plumpness: float = 0.4,
) -> Piece:
    """A cushion between the given limits; with a squareness of 2 and a plumpness of 1, an egg."""
    angle = np.linspace(0, np.pi, 9)
    profile = np.stack([np.abs(np.sin(angle)) ** plumpness, -np.cos(angle)], 1)
    profile[[0, -1], 0] = 0
    piece, limits = lathe(profile, part, paint, squareness=squareness), np.array([x, y, z], float)
    return replace(piece, vertices=piece.vertices * np.diff(limits).T / 2 + limits.mean(axis=1))
