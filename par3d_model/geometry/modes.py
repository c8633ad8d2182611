"""Tell like parts apart by where their voxels vote that their centre is."""

from __future__ import annotations

import numpy as np
from numba import njit

_SEED_VOTES = 200
_LEAST_SHARE = 0.12  # of the strongest mode's votes


def vote_modes(positions: np.ndarray, votes: np.ndarray, voxel: float) -> np.ndarray:
    """Each of (N, 3) voxels' mode, from 0. A long part's votes may scatter along its length."""
    offsets = np.abs(votes - positions)
    across, up = np.hypot(offsets[:, 0], offsets[:, 1]).mean(), offsets[:, 2].mean()
    radii = np.maximum(np.array([across, across, up]) * 1.15, 2.5 * voxel)
    return _modes((votes / radii).astype(np.float32), len(votes) // _SEED_VOTES + 1)


@njit(cache=True, nogil=True)
def _modes(votes: np.ndarray, stride: int) -> np.ndarray:
    """Take the densest votes as modes, each at least a unit from the others."""
    seeds = votes[::stride]
    squares = np.zeros((len(seeds), len(seeds)), np.float32)
    for a in range(len(seeds)):
        for b in range(len(seeds)):
            for axis in range(3):
                squares[a, b] += (seeds[a, axis] - seeds[b, axis]) ** 2
    density = (squares < 0.36).sum(axis=1)
    taken, modes = np.zeros(len(seeds), np.bool_), np.empty(len(seeds), np.int64)
    count = strongest = 0
    for seed in np.argsort(-density, kind="mergesort"):
        if not taken[seed]:
            support = ((squares[seed] < 0.36) & ~taken).sum()
            strongest = max(strongest, support)
            if not count or support >= max(3 / stride, _LEAST_SHARE * strongest):
                modes[count] = seed
                count += 1
                taken |= squares[seed] < 1.44
    nearest = np.zeros(len(votes), np.int64)
    for vote in range(len(votes)):
        best = np.inf
        for mode in range(count):
            square = 0.0
            for axis in range(3):
                square += (votes[vote, axis] - seeds[modes[mode], axis]) ** 2
            if square < best:
                best, nearest[vote] = square, mode
    return nearest
