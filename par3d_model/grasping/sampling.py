"""Where to try the hand, and which way round."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from par3d_model.geometry.boxes import centroid
from par3d_model.geometry.gravity import upright_rotation
from par3d_model.grasping.cone import Cone
from par3d_model.grasping.lanes import kernel, three

_APPROACHES = 32  # over a hemisphere
_ROLLS = 10
_SEEDS, _SEED_SPACING = 36, 0.006
_VARIANTS, _SHIFT, _TURN = 48, 0.004, 0.13
_GRAIN_RADIUS = 0.03


class Tries(NamedTuple):
    """R orientations of the hand, each at S places."""

    rotations: np.ndarray
    """(R, 3, 3)."""
    seeds: np.ndarray
    """(R, S, 3) the places on the surface that it is aimed at."""
    grains: np.ndarray
    """(R, S, 3) the way that the surface runs there: of length 1 on a thin bar, 0 on a disc."""


def spread_tries(surface: np.ndarray, cone: Cone) -> Tries:
    """Every orientation, at places spread evenly over the surface."""
    columns = np.ascontiguousarray(surface.T)
    rotations, seeds = _orientations(cone), surface[_spread(columns, centroid(surface))]
    spreads, axes = np.linalg.eigh(_scatters(columns, seeds))
    grains = axes[:, :, 2] * (1 - spreads[:, 1:2] / (spreads[:, 2:] + 1e-12))
    places = (each[None].astype(float).repeat(len(rotations), axis=0) for each in (seeds, grains))
    return Tries(rotations, *places)


def tries_near(rotations: np.ndarray, seeds: np.ndarray, grains: np.ndarray, cone: Cone) -> Tries:
    """Some good tries, with a place for each rotation, and small changes to them."""
    turns, shifts = _small_changes()
    varied = (rotations[:, None] @ turns).reshape(-1, 3, 3)
    inside = varied[:, :, 2] @ cone.axis >= np.cos(cone.half_angle) - 1e-12
    seeds, grains = (seeds[:, None] + shifts).reshape(-1, 3), grains.repeat(_VARIANTS, axis=0)
    return Tries(varied[inside], seeds[inside, None], grains[inside, None])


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


@kernel
def _scatters(columns: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """(S, 3, 3) the scatter matrix of the (3, H) points that lie near each seed."""
    scatters, offsets = np.empty((len(seeds), 3, 3)), np.empty_like(columns)
    for index, seed in enumerate(seeds):
        near = _squares(columns, three(seed)) < _GRAIN_RADIUS**2
        for axis in range(3):
            for point in range(len(near)):
                offsets[axis, point] = (columns[axis, point] - seed[axis]) * near[point]
        count = near.sum()
        for row in range(3):
            for column in range(row + 1):
                both = first = second = 0.0
                for point in range(len(near)):
                    a, b = offsets[row, point], offsets[column, point]
                    both, first, second = both + a * b, first + a, second + b
                scatter = both - first * second / count
                scatters[index, row, column] = scatters[index, column, row] = scatter
    return scatters


@kernel
def _spread(columns: np.ndarray, middle: np.ndarray) -> np.ndarray:
    """Indices of (3, H) points, by farthest-point sampling from the middle."""
    chosen, count = np.full(_SEEDS, _squares(columns, three(middle)).argmin()), 1
    nearest = np.full(columns.shape[1], 1e9, np.float32)
    while count < _SEEDS:
        squares = _squares(columns, three(columns[:, chosen[count - 1]]))
        for point in range(len(nearest)):
            nearest[point] = min(nearest[point], squares[point])
        chosen[count] = nearest.argmax()
        if nearest[chosen[count]] < _SEED_SPACING**2:
            break
        count += 1
    return chosen[:count]


@kernel
def _squares(columns: np.ndarray, at: tuple) -> np.ndarray:
    squares = np.empty(columns.shape[1], np.float32)
    for point in range(len(squares)):
        x, y, z = columns[0, point] - at[0], columns[1, point] - at[1], columns[2, point] - at[2]
        squares[point] = x * x + y * y + z * z
    return squares
