"""Where to try the hand, and which way round."""

from __future__ import annotations

import numpy as np
from scipy.spatial.transform import Rotation

from par3d_model.geometry.gravity import upright_rotation
from par3d_model.grasping.cone import Cone

_APPROACHES = 32  # over a hemisphere
_ROLLS = 10
_SEEDS, _SEED_SPACING = 36, 0.006
_VARIANTS, _SHIFT, _TURN = 48, 0.004, 0.13

Tries = tuple[np.ndarray, np.ndarray]
"""(T, 3, 3) rotations of the hand, and the (T, 3) places on the surface that it is aimed at."""


def spread_tries(surface: np.ndarray, cone: Cone) -> Tries:
    """Every orientation, at places spread evenly over the surface."""
    rotations, seeds = _orientations(cone), _spread(surface)
    return np.repeat(rotations, len(seeds), axis=0), np.tile(seeds, (len(rotations), 1))


def tries_near(rotations: np.ndarray, seeds: np.ndarray, cone: Cone) -> Tries:
    """Small changes to some good tries."""
    noise = np.random.default_rng(0).normal(size=(2, _VARIANTS, 3))
    turns = Rotation.from_rotvec(noise[0] * _TURN).as_matrix()
    turns[::3] = Rotation.from_rotvec(noise[0, ::3] * (0, 0, _TURN)).as_matrix()
    varied = (rotations[:, None] @ turns).reshape(-1, 3, 3)
    inside = varied[:, :, 2] @ cone.axis >= np.cos(cone.half_angle) - 1e-12
    return varied[inside], (seeds[:, None] + noise[1] * _SHIFT).reshape(-1, 3)[inside]


def _orientations(cone: Cone) -> np.ndarray:
    """Approaches spread over a cone and along its rim, each with every roll."""
    cap = 1 - np.cos(cone.half_angle)
    step = np.arange(max(round(_APPROACHES * cap**0.5), 1))
    along = 1 - cap * np.minimum(1.15 * step / max(len(step) - 1, 1), 1)
    bearing, aside = step * np.pi * (3 - 5**0.5), np.sqrt(1 - along**2)
    z = np.stack([aside * np.cos(bearing), aside * np.sin(bearing), along], 1) @ upright_rotation(
        cone.axis
    )
    level = np.cross(z, (1e-9, 0, 1))
    level = (level / np.linalg.norm(level, axis=1, keepdims=True))[:, None]
    z, roll = z[:, None], (np.arange(_ROLLS) * np.pi / _ROLLS)[:, None]
    y = np.cos(roll) * level + np.sin(roll) * np.cross(z, level)
    return np.stack([np.cross(y, z), y, np.broadcast_to(z, y.shape)], -1).reshape(-1, 3, 3)


def _spread(points: np.ndarray) -> np.ndarray:
    """Farthest-point sampling from the middle."""
    chosen = [int(np.linalg.norm(points - points.mean(axis=0), axis=1).argmin())]
    distance = np.full(len(points), np.inf)
    while len(chosen) < _SEEDS:
        distance = np.minimum(distance, np.linalg.norm(points - points[chosen[-1]], axis=1))
        if distance.max() < _SEED_SPACING:
            break
        chosen.append(int(distance.argmax()))
    return points[chosen]
