"""Tell like parts apart by where their voxels vote that their centre is."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist

_SEED_VOTES = 200
_LEAST_SHARE = 0.12  # of the strongest mode's density
_NEAR, _APART = 0.36, 1.44  # squared radii
_VALLEY = 0.5  # of a peak's density
_WAYPOINTS = np.array([[0.35], [0.5], [0.65]])


def vote_modes(positions: np.ndarray, votes: np.ndarray, voxel: float) -> np.ndarray:
    """Each of (N, 3) voxels' mode, from 0. A long part's votes may scatter along its length."""
    offsets = np.abs(votes - positions)
    across, up = np.hypot(offsets[:, 0], offsets[:, 1]).mean(), offsets[:, 2].mean()
    scaled = votes / np.maximum(np.array([across, across, up]) * 1.15, 2.5 * voxel)
    seeds = scaled[:: len(votes) // _SEED_VOTES + 1]
    squares = cdist(seeds, seeds, "sqeuclidean")
    density = (squares < _NEAR).sum(axis=1)
    peaks: list[int] = []
    groups: list[int] = []
    taken = np.zeros(len(seeds), bool)
    while not taken.all():
        peak = int(np.where(taken, 0, density).argmax())
        if peaks and density[peak] < _LEAST_SHARE * density[peaks[0]]:
            break
        group = len(set(groups))
        if peaks:  # with no valley on the way to its nearest peak, it is a shoulder of that one
            nearest = int(squares[peak, peaks].argmin())
            path = seeds[peak] + _WAYPOINTS * (seeds[peaks[nearest]] - seeds[peak])
            valley = (cdist(path, seeds, "sqeuclidean") < _NEAR).sum(axis=1).min()
            group = groups[nearest] if valley >= _VALLEY * density[peak] else group
        peaks.append(peak)
        groups.append(group)
        taken |= squares[peak] < _APART
    return np.array(groups)[cdist(scaled, seeds[peaks], "sqeuclidean").argmin(axis=1)]
