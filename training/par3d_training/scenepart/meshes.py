"""Part-labelled triangle meshes, and the few surfaces that every shape is built from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

Points = Sequence[Sequence[float]] | np.ndarray


@dataclass(frozen=True)
class Piece:
    """A surface with one part name and one paint. Lengths are metres, and z is up."""

    vertices: np.ndarray
    faces: np.ndarray
    part: str = "body"
    paint: str = "main"
    """`main`, `accent`, `dark`, `metal` or `inside`."""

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
