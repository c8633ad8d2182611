"""The points that a hand must miss, laid out so that a check can pass over most of them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import njit

from par3d_model.geometry.neighbours import neighbour_table
from par3d_model.geometry.voxels import voxelize
from par3d_model.grasping.lanes import FAR_AWAY, LANES, WORD, in_rows

OTHER, HELD, AVOIDED, GROUND = range(4)
"""Kinds of point. GROUND is the support's own noise, which a finger may be sent through."""
_COMPANY = 0.009  # a flying pixel is alone in its cell of this size, and in those around
_CELL = 0.02
_BLOCKERS = 512


class Obstacles(NamedTuple):
    """Everything above the support, in clumps of at most `LANES` points."""

    points: np.ndarray
    """(4, P) float32 x, y, z and kind, clump by clump. The last `LANES` are far away."""
    balls: np.ndarray
    """(4, B) each clump's centre and radius. Empty ones make up whole `WORD`s."""
    starts: np.ndarray
    """(B + 1,) each clump's first point."""
    blockers: np.ndarray
    """(4, K) an even sample of the points that are not GROUND, to refuse most poses at once."""


def thinned(xyz: np.ndarray, kinds: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray]:
    """A point and a kind for each voxel, less flying pixels, which have no company."""
    voxels = voxelize(xyz, size)
    majority, counts = _vote(voxels.of_point, kinds, len(voxels))
    cells = voxelize(voxels.centroids, max(_COMPANY, size))
    has_company = np.bincount(cells.of_point, counts, len(cells)) > 1
    lone = np.flatnonzero(~has_company)
    has_company[lone] = (neighbour_table(cells.cells)[lone] < len(cells)).sum(axis=1) > 1
    kept = has_company.take(cells.of_point)
    return voxels.centroids.compress(kept, axis=0), majority[kept]


def clumped(points: np.ndarray, kinds: np.ndarray) -> Obstacles:
    cell = voxelize(points, _CELL).of_point
    firsts = np.append(0, np.bincount(cell).cumsum())
    rows = _by_cell(points, kinds, cell, firsts)
    solid = np.flatnonzero(rows[3] < GROUND)
    blockers = rows.take(solid[:: len(solid) // _BLOCKERS + 1], axis=1)
    return Obstacles(rows, *_balls(rows, firsts), in_rows(blockers.T))


@njit(cache=True, nogil=True)
def _vote(voxel: np.ndarray, kinds: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each voxel's commonest kind, or AVOIDED if it has any such point; and how many it has."""
    votes = np.zeros((count, GROUND + 1), np.int32)
    for point in range(len(voxel)):
        votes[voxel[point], kinds[point]] += 1
    winners, totals = np.zeros(count, np.uint8), np.zeros(count)
    for row in range(count):
        best = OTHER
        for kind in range(GROUND + 1):
            best = kind if votes[row, kind] > votes[row, best] else best
            totals[row] += votes[row, kind]
        winners[row] = AVOIDED if votes[row, AVOIDED] else best
    return winners, totals


@njit(cache=True, nogil=True)
def _by_cell(
    points: np.ndarray, kinds: np.ndarray, cell: np.ndarray, firsts: np.ndarray
) -> np.ndarray:
    """`Obstacles.points`, given where each cell's are to begin."""
    rows, free = np.full((4, len(points) + LANES), FAR_AWAY, np.float32), firsts.copy()
    for point in range(len(points)):
        place = free[cell[point]]
        for axis in range(3):
            rows[axis, place] = points[point, axis]
        rows[3, place], free[cell[point]] = kinds[point], place + 1
    return rows


@njit(cache=True, nogil=True)
def _balls(rows: np.ndarray, firsts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cut each cell into clumps: their balls, and their starts."""
    starts = np.full(len(firsts) + rows.shape[1] // LANES + WORD, firsts[-1])
    count = 0
    for cell in range(len(firsts) - 1):
        for start in range(firsts[cell], firsts[cell + 1], LANES):
            starts[count], count = start, count + 1
    balls = np.zeros((4, -(-count // WORD) * WORD), np.float32)
    for ball in range(count):
        clump = range(starts[ball], starts[ball + 1])
        for point in clump:
            for axis in range(3):
                balls[axis, ball] += rows[axis, point] / len(clump)
        for point in clump:
            square = 0.0
            for axis in range(3):
                square += (rows[axis, point] - balls[axis, ball]) ** 2
            balls[3, ball] = max(balls[3, ball], np.sqrt(square))
    return balls, starts[: balls.shape[1] + 1]
