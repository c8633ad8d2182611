"""Superpoints from a bare cloud: ScanNet's graph segmentation, over voxel neighbours."""

from __future__ import annotations

import numpy as np
from numba import njit

_MIN_VOXELS = 12
_MERGE_SCALE = 0.05
_MERGE_SCALE_WITH_CUES = 2.0
_NORMAL_SHARE_WITH_CUES = 0.1


def superpoints(
    centroids: np.ndarray,
    normals: np.ndarray,
    neighbours: np.ndarray,
    limit: int,
    cues: np.ndarray | None = None,
) -> np.ndarray:
    """Each voxel's superpoint, largest first; -1 for specks and for those beyond `limit`.

    Surfaces part at concave creases. With (V, C) `cues` they part mainly where those change,
    which separates what a smoothing camera has melted together.
    """
    first, column = np.nonzero(neighbours[:, 14:] < len(neighbours))  # each edge once
    second = neighbours[first, column + 14]
    if cues is None:
        cues, share, scale = np.empty((len(centroids), 0), np.float32), 1.0, _MERGE_SCALE
    else:
        share, scale = _NORMAL_SHARE_WITH_CUES, _MERGE_SCALE_WITH_CUES
    weights = _weigh(centroids, normals, cues, first, second, share)
    # Sixteen-bit keys get NumPy's linear-time sort.
    order = np.argsort(np.minimum(np.sqrt(weights) * 2e4, 65535).astype(np.uint16), kind="stable")
    roots = _merge(first[order], second[order], weights[order], len(centroids), scale)
    sizes = np.bincount(roots, minlength=len(roots))
    largest = np.argsort(-sizes, kind="stable")[:limit]
    largest = largest[sizes[largest] >= _MIN_VOXELS // 2]
    number = np.full(len(roots), -1, np.int32)
    number[largest] = np.arange(len(largest))
    return number[roots]


@njit(cache=True, nogil=True)
def _weigh(
    centroids: np.ndarray,
    normals: np.ndarray,
    cues: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    normal_share: float,
) -> np.ndarray:
    weights = np.empty(len(first), np.float32)
    for edge in range(len(first)):
        a, b = first[edge], second[edge]
        bend, outward, change = 1.0, 0.0, 0.0
        for axis in range(3):
            bend -= normals[a, axis] * normals[b, axis]
            outward += normals[b, axis] * (centroids[b, axis] - centroids[a, axis])
        for channel in range(cues.shape[1]):
            change += (cues[a, channel] - cues[b, channel]) ** 2
        bend = bend * bend if outward > 0 else max(bend, 0.0)
        weights[edge] = normal_share * bend + np.sqrt(change)
    return weights


@njit(cache=True, nogil=True)
def _root(parents: np.ndarray, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@njit(cache=True, nogil=True)
def _merge(
    first: np.ndarray, second: np.ndarray, weights: np.ndarray, count: int, scale: float
) -> np.ndarray:
    """Felzenszwalb and Huttenlocher's merging of sorted edges; a second pass absorbs fragments."""
    parents, sizes = np.arange(count), np.ones(count, np.int64)
    thresholds = np.full(count, scale)
    for absorbing in (False, True):
        for edge in range(len(first)):
            a, b = _root(parents, first[edge]), _root(parents, second[edge])
            if absorbing:
                joins = min(sizes[a], sizes[b]) < _MIN_VOXELS
            else:
                joins = weights[edge] <= min(thresholds[a], thresholds[b])
            if joins and a != b:
                if sizes[a] < sizes[b]:
                    a, b = b, a
                parents[b] = a
                sizes[a] += sizes[b]
                thresholds[a] = weights[edge] + scale / sizes[a]
    for node in range(count):
        parents[node] = _root(parents, node)
    return parents
