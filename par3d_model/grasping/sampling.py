"""Where to try the hand, and which way round."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from par3d_model.geometry.boxes import squared_distances
from par3d_model.geometry.gravity import upright_rotation
from par3d_model.grasping.cone import Cone

_APPROACHES = 32  # over a hemisphere
_ROLLS = 10
_SEEDS, _SEED_SPACING = 36, 0.006
_VARIANTS, _SHIFT, _TURN = 48, 0.004, 0.13
_GRAIN_RADIUS = 0.03


class Tries(NamedTuple):
    rotations: np.ndarray
    """(T, 3, 3) of the hand."""
    seeds: np.ndarray
    """(T, 3) the places on the surface that it is aimed at."""
    grains: np.ndarray
    """(T, 3) the way that the surface runs there: of length 1 on a thin bar, and 0 on a disc."""


def spread_tries(surface: np.ndarray, cone: Cone) -> Tries:
    """Every orientation, at places spread evenly over the surface."""
    rotations, seeds = _orientations(cone), _spread(surface)
    places = (np.tile(each, (len(rotations), 1)) for each in (seeds, _grains(surface, seeds)))
    return Tries(rotations.repeat(len(seeds), axis=0), *places)


def tries_near(good: Tries, cone: Cone) -> Tries:
    """Some good tries, and small changes to them."""
    turns, shifts = _small_changes()
    varied = (good.rotations[:, None] @ turns).reshape(-1, 3, 3)
    inside = varied[:, :, 2] @ cone.axis >= np.cos(cone.half_angle) - 1e-12
    seeds = (good.seeds[:, None] + shifts).reshape(-1, 3)
    return Tries(varied[inside], seeds[inside], good.grains.repeat(_VARIANTS, axis=0)[inside])


@lru_cache
def _small_changes() -> tuple[np.ndarray, np.ndarray]:
    """Turns and shifts, of which the first is none."""
    noise = np.random.default_rng(0).normal(size=(2, _VARIANTS, 3))
    noise[:, 0] = noise[0, ::3, :2] = 0  # even the narrowest cone allows a roll
    return Rotation.from_rotvec(noise[0] * _TURN).as_matrix(), noise[1] * _SHIFT


@lru_cache(8)
def _orientations(cone: Cone) -> np.ndarray:
    """Approaches spread over a cone and along its rim, each with every roll."""
    cap = 1 - np.cos(cone.half_angle)
    step = np.arange(max(round(_APPROACHES * cap**0.5), 1))
    along = 1 - cap * np.minimum(1.15 * step / max(len(step) - 1, 1), 1)
    bearing, aside = step * np.pi * (3 - 5**0.5), np.sqrt(1 - along**2)
    around_z = np.stack([aside * np.cos(bearing), aside * np.sin(bearing), along], 1)
    z = around_z @ upright_rotation(cone.axis)
    level = np.cross(z, (1e-9, 0, 1))
    level = (level / np.linalg.norm(level, axis=1, keepdims=True))[:, None]
    z, roll = z[:, None], (np.arange(_ROLLS) * np.pi / _ROLLS)[:, None]
    y = np.cos(roll) * level + np.sin(roll) * np.cross(z, level)
    return np.stack([np.cross(y, z), y, np.broadcast_to(z, y.shape)], -1).reshape(-1, 3, 3)


def _grains(surface: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    offsets = np.ascontiguousarray(surface.T) - seeds[:, :, None]
    near = np.square(offsets).sum(axis=1, keepdims=True) < _GRAIN_RADIUS**2
    offsets *= near
    sums = offsets.sum(axis=2, keepdims=True, dtype=float)
    drift = sums * sums.transpose(0, 2, 1) / near.sum(axis=2, keepdims=True)
    spreads, axes = np.linalg.eigh(offsets @ offsets.transpose(0, 2, 1) - drift)
    return axes[:, :, 2] * (1 - spreads[:, 1:2] / (spreads[:, 2:] + 1e-12))


def _spread(points: np.ndarray) -> np.ndarray:
    """Farthest-point sampling from the middle."""
    chosen = [int(squared_distances(points, points.mean(axis=0)).argmin())]
    squares = np.full(len(points), np.inf, points.dtype)
    while len(chosen) < _SEEDS:
        squares = np.minimum(squares, squared_distances(points, points[chosen[-1]]))
        if squares[farthest := int(squares.argmax())] < _SEED_SPACING**2:
            break
        chosen.append(farthest)
    return points[chosen]
