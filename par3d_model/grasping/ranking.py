"""How well a grasp should hold, and how easy it should be to reach."""

from __future__ import annotations

import numpy as np

from par3d_model.grasping.sampling import Candidates

_FULL_DEPTH = 0.012
_LEVER = 0.12  # metres from the object's centre at which its weight halves the score


def rate(candidates: Candidates, centre: np.ndarray, viewpoint: np.ndarray) -> np.ndarray:
    """(C,) scores from 0 to 1, for an object whose points have the mean `centre`."""
    approach = candidates.rotations[:, :, 2]
    sight = (centre - viewpoint) / max(float(np.linalg.norm(centre - viewpoint)), 1e-6)
    lever = np.linalg.norm((candidates.origins - centre) * (1, 1, 0.5), axis=1)
    factors = [
        1 / (1 + 2 * candidates.slopes**2),
        np.minimum(candidates.depths / _FULL_DEPTH, 1) ** 0.5,
        candidates.areas,
        1 - 2 * np.minimum(candidates.spans, 0.25),  # the narrow way across is the antipodal one
        1 / (1 + (lever / _LEVER) ** 2),
        0.8 - 0.2 * approach[:, 2],
        0.8 + 0.2 * approach @ sight,  # through space that the camera has seen to be free
    ]
    return np.prod(factors, axis=0)
