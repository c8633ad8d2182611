"""Group points into the cells of a regular grid."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numba import njit

AXIS_BITS = 21
HALF_SPAN = 1 << (AXIS_BITS - 1)
GROWTH = 2**0.5
_BLOCK = 1024  # points whose keys are worked out together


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
    limit, flat = min(len(xyz), budget or len(xyz)), np.ravel(xyz)
    while True:
        keys, of_point = _hash_cells(flat, size, limit)
        if len(keys) <= limit:
            break
        size *= GROWTH
    order = np.argsort(keys)
    _renumber(of_point, order)
    cells = unpack_cells(keys[order])
    for column in cells.T:
        column -= column.min(initial=1 << AXIS_BITS)
    return Voxels(size, cells, group_mean(xyz, of_point, len(keys)), of_point)


def pack_cells(cells: np.ndarray) -> np.ndarray:
    """One int64 for each non-negative cell, ordered as the cells are."""
    x, y, z = cells.astype(np.int64).T
    return (x << 2 * AXIS_BITS) | (y << AXIS_BITS) | z


@njit(cache=True, nogil=True)
def unpack_cells(keys: np.ndarray) -> np.ndarray:
    cells = np.empty((len(keys), 3), np.int32)
    for row in range(len(keys)):
        for axis in range(3):
            cells[row, axis] = keys[row] >> (2 - axis) * AXIS_BITS & (1 << AXIS_BITS) - 1
    return cells


@njit(cache=True, nogil=True, error_model="numpy")
def group_mean(values: np.ndarray, group: np.ndarray, count: int) -> np.ndarray:
    """Average the rows of `values` by group, leaving out group -1."""
    width = values.shape[1]
    totals, sizes = np.zeros((count + 1, width)), np.zeros(count + 1, np.int64)
    if width == 3:  # the usual width, whose loop the compiler then unrolls
        _add_rows(values, group, 3, totals, sizes)
    else:
        _add_rows(values, group, width, totals, sizes)
    means = np.empty((count, width), np.float32)
    for row in range(count):
        for column in range(width):
            means[row, column] = totals[row + 1, column] / max(sizes[row + 1], 1)
    return means


@njit(inline="always")
def _add_rows(
    values: np.ndarray, group: np.ndarray, width: int, totals: np.ndarray, sizes: np.ndarray
) -> None:
    for row in range(len(group)):
        place = np.uint64(group[row] + 1)
        sizes[place] += 1
        for column in range(width):
            totals[place, column] += values[row, column]


@njit(cache=True, nogil=True)
def _renumber(of_point: np.ndarray, order: np.ndarray) -> None:
    """Give each index its place in `order`. -1 stays."""
    rank = np.full(len(order) + 1, -1, np.int32)
    for place in range(len(order)):
        rank[order[place] + 1] = place
    for point in range(len(of_point)):
        of_point[point] = rank[np.uint64(of_point[point] + 1)]


@njit(cache=True, nogil=True)
def _hash_cells(flat: np.ndarray, size: float, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """Distinct cell keys and each point's index among them; gives up past `limit` keys."""
    keys, of_point = np.empty(limit + _BLOCK, np.int64), np.empty(len(flat) // 3, np.int32)
    slots, block, count = np.empty(0, np.int32), np.empty(_BLOCK, np.int64), 0
    for start in range(0, len(of_point), _BLOCK):
        if count > limit:
            break
        if 4 * (count + _BLOCK) > len(slots):  # a table that grows with the cells stays in cache
            slots = np.full(max(4 * len(slots), 32 * _BLOCK), -1, np.int32)
            _enter(keys[:count], slots, keys, 0, np.empty(count, np.int32))
        some = of_point[start : start + _BLOCK]
        _cell_keys(flat[3 * start : 3 * (start + _BLOCK)], size, block)
        count = _enter(block, slots, keys, count, some)
    return keys[:count], of_point


@njit(cache=True, nogil=True, error_model="numpy")
def _cell_keys(flat: np.ndarray, size: float, keys: np.ndarray) -> None:
    """-1 for a point that has no cell. With no branches, this compiles to vector instructions."""
    for point in range(len(flat) // 3):
        key, is_inside = 0, True
        for axis in range(3):
            cell = np.floor(flat[3 * point + axis] / size)
            is_inside &= abs(cell) < HALF_SPAN - 1  # not so of NaN
            key = (key << AXIS_BITS) | (int(np.int32(cell if is_inside else 0.0)) + HALF_SPAN)
        keys[point] = key if is_inside else -1


@njit(cache=True, nogil=True)
def _enter(
    wanted: np.ndarray, slots: np.ndarray, keys: np.ndarray, count: int, found: np.ndarray
) -> int:
    """Fill `found` with indices among the first `count` keys, which it adds to. Counts those."""
    last = len(slots) - 1
    for point in range(len(found)):
        key, index = wanted[point], -1
        slot = (key * 0x2545F4914F6CDD1D) >> 32
        while key >= 0:
            index = slots[slot & last]
            if index < 0:
                slots[slot & last], keys[count] = count, key
                index, count = count, count + 1
                break
            if keys[np.uint64(index)] == key:
                break
            slot += 1
        found[point] = index
    return count
