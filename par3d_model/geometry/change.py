"""Whether two clouds from one camera show the same scene, but for noise.

Points are binned by their direction and range from the camera, in cells that grow with distance
as depth noise does. Noise leaves scattered points that the other cloud does not account for; a
thing that moves leaves them bunched. When in doubt, the answer is that the scene has changed.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from par3d_model.geometry.boxes import bounds, in_box
from par3d_model.geometry.voxels import group_mean

_ANGLE = 0.004  # radians across a cell: two pixels of a 640 x 480 camera
_NOISE, _NOISE_GROWTH = 0.002, 0.003  # a cell is this deep, and more for each square metre of range
_RANGE_BITS, _ROW_BITS = 10, 10
_MARGIN = 8  # cells, so that a neighbour's key never wraps
_PATCH = 8  # cells across
_PATCHES = (2 << 2 * _ROW_BITS) // _PATCH**2
_MIN_SHARE, _MIN_POINTS = 0.08, 6  # of a patch, for a change
_HOLE = 5, 8  # cells across, and deep
_COLOUR_POINTS, _COLOUR_STEP = 16, 20
_REACH = 0.01  # metres from a point to the one that takes its place


@dataclass(frozen=True)
class Glance:
    cells: np.ndarray
    """(C,) ascending keys of the occupied cells."""
    counts: np.ndarray
    """(C,) their points."""
    patches: np.ndarray
    """(P,) the points in each patch of directions."""
    colours: np.ndarray | None
    """(P, 3) their mean colour."""


def glance(xyz: np.ndarray, rgb: np.ndarray | None) -> Glance:
    """Of (N, 3) points in the camera's frame, optical or x-forward, with NaN for those unseen."""
    x, y, z = np.ascontiguousarray(xyz.T)
    with np.errstate(invalid="ignore", over="ignore"):
        level = np.sqrt(x * x + z * z)
        distance = np.sqrt(level * level + y * y)
        scale = (_NOISE * _NOISE_GROWTH) ** -0.5
        depth = np.arctan(distance * (_NOISE_GROWTH * scale)) * scale
        column = ((np.arctan2(x, z) + np.pi) / _ANGLE + _MARGIN).astype(np.int32)
        row = ((np.arctan2(y, level) + np.pi / 2) / _ANGLE + _MARGIN).astype(np.int32)
        keys = _key(column, row, (depth + _MARGIN).astype(np.int32))
    seen = np.isfinite(distance)
    cells, counts = np.unique(keys[seen], return_counts=True)
    colours = None
    if rgb is not None:
        colours = group_mean(rgb, np.where(seen, _patch(keys), np.int32(-1)), _PATCHES)
    return Glance(cells, counts, np.bincount(_patch(cells), counts, _PATCHES), colours)


def has_changed(before: Glance, after: Glance) -> bool:
    if (before.colours is None) != (after.colours is None):
        return True
    if before.colours is not None and after.colours is not None:  # a flat thing shows only so
        fewer, more = np.sort([before.patches, after.patches], axis=0)
        shared = fewer >= np.maximum(0.9 * more, _COLOUR_POINTS)
        if (np.abs(before.colours[shared] - after.colours[shared]) > _COLOUR_STEP).any():
            return True
    return _has_more(before, after) or _has_more(after, before)


def successors(
    before: np.ndarray, after: np.ndarray, mask: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Indices of the `after` points around a mask of `before`, and of the nearest to each there."""
    low, high = bounds(before[mask])
    old = np.flatnonzero(in_box(before, low - 2 * _REACH, high + 2 * _REACH))
    new = np.flatnonzero(in_box(after, low - _REACH, high + _REACH))
    tree = KDTree(before[old], balanced_tree=False, compact_nodes=False)
    nearest = tree.query(after[new], distance_upper_bound=_REACH)[1]
    return new[nearest < len(old)], old[nearest[nearest < len(old)]]


def _has_more(ours: Glance, theirs: Glance) -> bool:
    """Whether some patch has many points that their cloud does not account for."""
    alone = _alone(ours.cells, np.arange(len(ours.cells)), theirs.cells, 1, 1)
    # Holes flicker. Where they measured nothing, it is enough that a surface of theirs is close.
    in_hole = ~np.isin(ours.cells[alone] >> _RANGE_BITS, theirs.cells >> _RANGE_BITS)
    alone = np.append(alone[~in_hole], _alone(ours.cells, alone[in_hole], theirs.cells, *_HOLE))
    points = np.bincount(_patch(ours.cells[alone]), ours.counts[alone], _PATCHES)
    return bool((points >= np.maximum(_MIN_SHARE * ours.patches, _MIN_POINTS)).any())


def _alone(
    cells: np.ndarray, index: np.ndarray, others: np.ndarray, across: int, deep: int
) -> np.ndarray:
    """Those of the indexed cells that have none of the others within so many cells."""
    padded = np.append(others, np.int32(2**31 - 1))
    for column, row in product(sorted(range(-across, across + 1), key=abs), repeat=2):
        beside = cells[index] + _key(column, row, 0)
        index = index[padded[np.searchsorted(padded, beside - deep)] > beside + deep]
    return index


def _key(column: Any, row: Any, depth: Any) -> Any:
    return (((column << _ROW_BITS) + row) << _RANGE_BITS) + depth


def _patch(keys: np.ndarray) -> np.ndarray:
    column, row = keys >> _ROW_BITS + _RANGE_BITS, keys >> _RANGE_BITS & (1 << _ROW_BITS) - 1
    return column // _PATCH * ((1 << _ROW_BITS) // _PATCH) + row // _PATCH
