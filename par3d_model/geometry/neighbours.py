"""The 3 x 3 x 3 neighbourhood of each voxel, and the surface that it shows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numba import njit

from par3d_model.geometry.voxels import AXIS_BITS, Voxels, pack_cells

_OWN = 13  # a voxel's own column
_STRIDE = 3
_END = np.full(_STRIDE, np.iinfo(np.int64).max)  # stops every cursor


@dataclass(frozen=True)
class LocalShape:
    """Statistics of the centroids around each of V voxels, in voxel lengths."""

    offset: np.ndarray
    """(V, 3) from the voxel's centroid to its neighbourhood's."""
    covariance: np.ndarray
    """(V, 6): xx, yy, zz, xy, xz, yz."""
    normal: np.ndarray
    """(V, 3) unit normals that face the viewpoint."""
    count: np.ndarray
    """(V,) occupied cells, the voxel's own included."""


def neighbour_table(cells: np.ndarray) -> np.ndarray:
    """(V, 27) int32 for sorted cells: column 9i + 3j + k holds cell + (i, j, k) - 1, or V."""
    table = _sweep(np.append(pack_cells(cells + 1), _END))[: len(cells)]
    table[:, _OWN] = np.arange(len(cells))
    return table


def local_shape(voxels: Voxels, neighbours: np.ndarray, viewpoint: np.ndarray) -> LocalShape:
    rows = _moments(voxels.centroids, neighbours, viewpoint.astype(np.float64), voxels.size)
    return LocalShape(rows[:, :3], rows[:, 3:9], rows[:, 9:12], rows[:, 12])


@njit(cache=True, nogil=True)
def _sweep(keys: np.ndarray) -> np.ndarray:
    """Keys are sorted, so an advancing cursor finds each pillar of three neighbours.

    Only the later half is sought: if b is a's in column k, then a is b's in column 26 - k. A miss
    is written to the voxel's own column, which is cheaper than a branch that cannot be predicted.
    """
    count = len(keys) - _STRIDE
    table, cursors = np.full((len(keys), 27), count, np.int32), np.zeros(9, np.uint32)
    for voxel in range(count):
        for pillar in range(4, 9):
            step = ((pillar // 3 - 1) << 2 * AXIS_BITS) + ((pillar % 3 - 1) << AXIS_BITS)
            lowest = keys[voxel] + step - 1
            cursors[pillar] = first = _advanced(keys, cursors[pillar], lowest)
            for ahead in range(3):
                other = np.uint32(first + ahead)
                rise = keys[other] - lowest
                column = _OWN + (rise < 3) * (3 * pillar + rise - _OWN)
                table[voxel, np.uint32(column)], table[other, np.uint32(26 - column)] = other, voxel
    return table


@njit(inline="always")
def _advanced(keys: np.ndarray, cursor: np.uint32, lowest: int) -> np.uint32:
    """The first place from `cursor` on whose key is at least `lowest`."""
    while True:
        passed = 0
        for ahead in range(_STRIDE):
            passed += keys[np.uint32(cursor + ahead)] < lowest
        cursor = np.uint32(cursor + passed)
        if passed < _STRIDE:
            return cursor


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _moments(
    centroids: np.ndarray, neighbours: np.ndarray, viewpoint: np.ndarray, size: float
) -> np.ndarray:
    rows = np.empty((len(centroids), 13), np.float32)
    for voxel in range(len(centroids)):
        px, py, pz = centroids[voxel, 0], centroids[voxel, 1], centroids[voxel, 2]
        n = x = y = z = xx = yy = zz = xy = xz = yz = 0.0
        for column in range(27):
            other = neighbours[voxel, column]
            if other < len(centroids):
                dx = (centroids[other, 0] - px) / size
                dy = (centroids[other, 1] - py) / size
                dz = (centroids[other, 2] - pz) / size
                n, x, y, z = n + 1, x + dx, y + dy, z + dz
                xx, yy, zz = xx + dx * dx, yy + dy * dy, zz + dz * dz
                xy, xz, yz = xy + dx * dy, xz + dx * dz, yz + dy * dz
        x, y, z = x / n, y / n, z / n
        xx, yy, zz = xx / n - x * x, yy / n - y * y, zz / n - z * z
        xy, xz, yz = xy / n - x * y, xz / n - x * z, yz / n - y * z
        # Inverse iteration from the line of sight gives the flattest direction, facing the viewer.
        a, b, c = xx + 1e-3, yy + 1e-3, zz + 1e-3
        u, v, w = viewpoint[0] - px, viewpoint[1] - py, viewpoint[2] - pz + 1e-6
        for _ in range(4):
            u, v, w = (
                (b * c - yz * yz) * u + (xz * yz - xy * c) * v + (xy * yz - xz * b) * w,
                (xz * yz - xy * c) * u + (a * c - xz * xz) * v + (xy * xz - a * yz) * w,
                (xy * yz - xz * b) * u + (xy * xz - a * yz) * v + (a * b - xy * xy) * w,
            )
        length = np.sqrt(u * u + v * v + w * w) + 1e-300
        values = (x, y, z, xx, yy, zz, xy, xz, yz, u / length, v / length, w / length, n)
        for column in range(13):
            rows[voxel, column] = values[column]
    return rows
