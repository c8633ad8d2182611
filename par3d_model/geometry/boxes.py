"""Boxes and distances for (N, 3) points, which NumPy's own reductions walk slowly, by row."""

from __future__ import annotations

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def bounds(xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The low and the high corner around some finite points."""
    low, high = np.full(3, np.inf, xyz.dtype), np.full(3, -np.inf, xyz.dtype)
    for point in range(len(xyz)):
        for axis in range(3):
            low[axis] = min(low[axis], xyz[point, axis])
            high[axis] = max(high[axis], xyz[point, axis])
    return low, high


def squared_distances(xyz: np.ndarray, other: np.ndarray) -> np.ndarray:
    """(N,) to one point, or to one for each."""
    x, y, z = (xyz[:, axis] - other[..., axis] for axis in range(3))
    return x * x + y * y + z * z


def in_box(xyz: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """(N,) bool, which is False for NaN."""
    return _in_box(np.ravel(xyz), *np.array([low, high], xyz.dtype))


@njit(cache=True, nogil=True)
def _in_box(flat: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    (x0, y0, z0), (x1, y1, z1) = low, high
    inside = np.empty(len(flat) // 3, np.bool_)
    for point in range(len(inside)):
        x, y, z = flat[3 * point], flat[3 * point + 1], flat[3 * point + 2]
        inside[point] = (x >= x0) & (x <= x1) & (y >= y0) & (y <= y1) & (z >= z0) & (z <= z1)
    return inside
