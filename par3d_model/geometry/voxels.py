"""Group points into the cells of a regular grid."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numba import njit

AXIS_BITS = 21
_HALF_SPAN = 1 << (AXIS_BITS - 1)
_GROWTH = 2**0.5


@dataclass(frozen=True)
class Voxels:
    """V occupied cells of a grid, sorted by x, then y, then z."""

    size: float
    """Edge length, metres."""
    cells: np.ndarray
    """(V, 3) int32, with a minimum of zero on each axis."""
    centroids: np.ndarray
    """(V, 3) float32, the mean of each voxel's points, metres."""
    of_point: np.ndarray
    """(N,) int32, each point's voxel, or -1 for a point that is not finite."""

    def __len__(self) -> int:
        return len(self.cells)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Average (N, C) per-point values over each voxel."""
        return group_mean(values, self.of_point, len(self))

    def any_point(self, values: np.ndarray) -> np.ndarray:
        """For each voxel, the (N,) value of the last of its points."""
        chosen = np.empty(len(self) + 1, values.dtype)
        chosen[self.of_point] = values
        return chosen[:-1]

    def to_points(self, mask: np.ndarray) -> np.ndarray:
        """Spread a (V,) mask over the points."""
        return np.append(mask, False).take(self.of_point)


def voxelize(xyz: np.ndarray, size: float, budget: int | None = None) -> Voxels:
    """Voxelize (N, 3) points, growing `size` until there are at most `budget` voxels."""
    limit = min(len(xyz), budget or len(xyz))
    while True:
        keys, of_point = _hash_cells(xyz, size, limit)
        if len(keys) <= limit:
            break
        size *= _GROWTH
    order = np.argsort(keys)
    rank = np.full(len(keys) + 1, -1, np.int32)
    rank[order] = np.arange(len(keys))
    of_point = rank.take(of_point)
    cells = unpack_cells(keys[order])
    for column in cells.T:
        column -= column.min(initial=1 << AXIS_BITS)
    return Voxels(size, cells, group_mean(xyz, of_point, len(keys)), of_point)


def pack_cells(cells: np.ndarray) -> np.ndarray:
    """One int64 for each non-negative cell, ordered as the cells are."""
    x, y, z = cells.astype(np.int64).T
    return (x << 2 * AXIS_BITS) | (y << AXIS_BITS) | z


def unpack_cells(keys: np.ndarray) -> np.ndarray:
    cells = np.empty((len(keys), 3), np.int32)
    for axis in range(3):
        cells[:, axis] = keys >> (2 - axis) * AXIS_BITS & (1 << AXIS_BITS) - 1
    return cells


@njit(cache=True, nogil=True)
def group_mean(values: np.ndarray, group: np.ndarray, count: int) -> np.ndarray:
    """Average the rows of `values` by group, leaving out group -1."""
    totals = np.zeros((count, values.shape[1]))
    sizes = np.zeros((count, 1))
    for row in range(len(group)):
        if group[row] >= 0:
            sizes[group[row], 0] += 1
            for column in range(values.shape[1]):
                totals[group[row], column] += values[row, column]
    return (totals / np.maximum(sizes, 1)).astype(np.float32)


@njit(cache=True, nogil=True)
def _hash_cells(xyz: np.ndarray, size: float, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """Distinct cell keys and each point's index among them; gives up at `limit` + 1 keys."""
    bits = int(np.log2(limit + 1)) + 2
    slots = np.full(1 << bits, -1, np.int32)
    keys = np.empty(limit + 1, np.int64)
    of_point = np.full(len(xyz), -1, np.int32)
    count = 0
    for point in range(len(xyz)):
        key = 0
        for axis in range(3):
            cell = np.floor(xyz[point, axis] / size)
            if not abs(cell) < _HALF_SPAN - 1:  # also true of NaN
                key = -1
                break
            key = (key << AXIS_BITS) | (int(cell) + _HALF_SPAN)
        if key < 0:
            continue
        slot = ((key * 0x2545F4914F6CDD1D) >> (64 - bits)) & (len(slots) - 1)
        while slots[slot] >= 0 and keys[slots[slot]] != key:
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot] = count
            keys[count] = key
            count += 1
            if count > limit:
                break
        of_point[point] = slots[slot]
    return keys[:count], of_point
