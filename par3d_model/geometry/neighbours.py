"""The 3 x 3 x 3 neighbourhood of each voxel, and the surface that it shows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numba import njit

from par3d_model.geometry.voxels import AXIS_BITS, Voxels, pack_cells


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
    return _sweep(pack_cells(cells + 1))


def local_shape(voxels: Voxels, neighbours: np.ndarray, viewpoint: np.ndarray) -> LocalShape:
    rows = _moments(voxels.centroids, neighbours, viewpoint.astype(np.float64), voxels.size)
    return LocalShape(rows[:, :3], rows[:, 3:9], rows[:, 9:12], rows[:, 12])


@njit(cache=True, nogil=True)
def _sweep(keys: np.ndarray) -> np.ndarray:
    """Keys are sorted, so one advancing cursor finds each of the nine columns of neighbours."""
    count = len(keys)
    table = np.full((count, 27), count, np.int32)
    cursors = np.zeros(9, np.int64)
    for voxel in range(count):
        for column in range(9):
            step = ((column // 3 - 1) << 2 * AXIS_BITS) + ((column % 3 - 1) << AXIS_BITS)
            lowest = keys[voxel] + step - 1
            other = cursors[column]
            while other < count and keys[other] < lowest:
                other += 1
            cursors[column] = other
            while other < count and keys[other] <= lowest + 2:
                table[voxel, 3 * column + keys[other] - lowest] = other
                other += 1
    return table


@njit(cache=True, nogil=True, fastmath=True)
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
