"""Boxes and distances for (N, 3) points, which NumPy's own reductions walk slowly, by row."""

from __future__ import annotations

import numpy as np
from numba import njit


def bounds(xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The low and the high corner around some finite points."""
    low, high = turned_bounds(xyz, 1.0, 0.0).astype(xyz.dtype)
    return low, high


@njit(cache=True, nogil=True)
def turned_bounds(xyz: np.ndarray, cos: float, sin: float) -> np.ndarray:
    """(2, 3) the same in float64, along axes that are turned about z."""
    x0 = y0 = z0 = np.inf
    x1 = y1 = z1 = -np.inf
    for point in range(len(xyz)):
        a, b, z = xyz[point, 0], xyz[point, 1], xyz[point, 2]
        x, y = a * cos + b * sin, b * cos - a * sin
        x0, y0, z0 = min(x0, x), min(y0, y), min(z0, z)
        x1, y1, z1 = max(x1, x), max(y1, y), max(z1, z)
    return np.array(((x0, y0, z0), (x1, y1, z1)))


@njit(cache=True, nogil=True, error_model="numpy")
def centroid(xyz: np.ndarray) -> np.ndarray:
    x = y = z = 0.0
    for point in range(len(xyz)):
        x, y, z = x + xyz[point, 0], y + xyz[point, 1], z + xyz[point, 2]
    return (np.array([x, y, z]) / len(xyz)).astype(xyz.dtype)


def squared_distances(xyz: np.ndarray, other: np.ndarray) -> np.ndarray:
    """(N,) to one point, or to one for each."""
    x, y, z = (xyz[:, axis] - other[..., axis] for axis in range(3))
    return x * x + y * y + z * z


def in_box(xyz: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """(N,) bool, which is False for NaN."""
    return _in_box(np.ravel(xyz), np.array([low, high], xyz.dtype))


@njit(cache=True, nogil=True)
def corners_of(box: np.ndarray) -> tuple:
    """A (2, 3) box as plain numbers, which a loop keeps in registers."""
    return box[0, 0], box[0, 1], box[0, 2], box[1, 0], box[1, 1], box[1, 2]


@njit(cache=True, nogil=True)
def is_in_box(x: float, y: float, z: float, corners: tuple) -> bool:
    x0, y0, z0, x1, y1, z1 = corners
    return (x >= x0) & (x <= x1) & (y >= y0) & (y <= y1) & (z >= z0) & (z <= z1)


@njit(cache=True, nogil=True)
def _in_box(flat: np.ndarray, box: np.ndarray) -> np.ndarray:
    inside, corners = np.empty(len(flat) // 3, np.bool_), corners_of(box)
    for point in range(len(inside)):
        inside[point] = is_in_box(
            flat[3 * point], flat[3 * point + 1], flat[3 * point + 2], corners
        )
    return inside
