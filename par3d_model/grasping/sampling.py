"""Poses at which the pads close squarely on a surface, before any check for collisions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numba import njit

from par3d_model.geometry.gravity import upright_rotation
from par3d_model.geometry.voxels import voxelize
from par3d_model.grasping.cone import Cone
from par3d_model.grasping.gripper import Gripper

_APPROACHES = 48
_ROLLS = 12
_SEEDS = 48
_SURFACE_POINTS = 1200
_DEPTHS = (0.002, 0.007, 0.015)  # of the origin behind its seed
_BIN = 0.002
_MIN_POINTS = 4
_MAX_SLOPE = 0.8  # of a contact against its pad: about the friction of rubber on ceramic
MIN_CLEARANCE = 0.003  # between an open finger and what it will hold


@dataclass(frozen=True)
class Candidates:
    """C grasps."""

    rotations: np.ndarray
    """(C, 3, 3)."""
    origins: np.ndarray
    """(C, 3)."""
    spans: np.ndarray
    """(C,) the breadth of what lies between the pads."""
    slopes: np.ndarray
    """(C,) the tangent of the worse contact's angle to its pad."""
    depths: np.ndarray
    """(C,) how far the surface reaches past the origin, towards the palm."""
    areas: np.ndarray
    """(C,) the share of a pad's width that has surface in front of it."""

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, index: np.ndarray) -> Candidates:
        return Candidates(*(each[index] for each in vars(self).values()))


def sample_grasps(xyz: np.ndarray, gripper: Gripper, cone: Cone) -> Candidates:
    """Try each orientation at points spread evenly over the surface."""
    centre = xyz.mean(axis=0)
    surface = voxelize(xyz - centre, 0.003, _SURFACE_POINTS).centroids
    seeds, rotations = _spread(surface, _SEEDS), _orientations(cone)
    pad = (gripper.finger_width / 2, gripper.finger_length, gripper.tip_length)
    gap = gripper.finger_thickness + 2 * MIN_CLEARANCE
    rows = _close_pads(surface, seeds, rotations, pad, gripper.max_opening - 2 * MIN_CLEARANCE, gap)
    chosen = rotations[rows[:, 0].astype(int)]
    origins = np.einsum("cij,cj->ci", chosen, rows[:, 1:4]) + centre
    return Candidates(chosen, origins, *rows[:, 4:].T)


def _orientations(cone: Cone) -> np.ndarray:
    """Approaches spread over a cone and along its rim, each with every roll."""
    count = max(round(_APPROACHES * (1 - np.cos(cone.half_angle)) ** 0.5), 1)
    step = np.arange(count)
    down = 1 - (1 - np.cos(cone.half_angle)) * np.minimum(1.15 * step / max(count - 1, 1), 1)
    bearing = -step * np.pi * (3 - 5**0.5)
    level = np.sqrt(1 - down**2)
    z = np.stack([level * np.cos(bearing), level * np.sin(bearing), down], 1)[:, None]
    sideways = np.stack([-np.sin(bearing), np.cos(bearing), 0 * bearing], 1)[:, None]
    roll = (np.arange(_ROLLS) * np.pi / _ROLLS)[:, None]
    y = np.cos(roll) * sideways + np.sin(roll) * np.cross(z, sideways)
    turns = np.stack([np.cross(y, z), y, np.broadcast_to(z, y.shape)], -1).reshape(-1, 3, 3)
    return upright_rotation(cone.axis).T @ turns


def _spread(points: np.ndarray, count: int) -> np.ndarray:
    """Farthest-point sampling from the middle, down to a spacing of 5 mm."""
    chosen = [int(np.linalg.norm(points, axis=1).argmin())]
    distance = np.full(len(points), np.inf)
    while len(chosen) < count:
        distance = np.minimum(distance, np.linalg.norm(points - points[chosen[-1]], axis=1))
        if distance.max() < 0.005:
            break
        chosen.append(int(distance.argmax()))
    return np.array(chosen)


@njit(cache=True, nogil=True)
def _close_pads(
    surface: np.ndarray,
    seeds: np.ndarray,
    rotations: np.ndarray,
    pad: tuple[float, float, float],
    max_span: float,
    gap: float,
) -> np.ndarray:
    """Rows of: rotation, origin in its axes, span, slope, depth and area."""
    half_width, behind, ahead = pad
    rows = np.empty((len(rotations) * len(seeds) * len(_DEPTHS), 8))
    local, slab, count = np.empty((3, len(surface))), np.empty((len(surface), 3)), 0
    occupied = np.empty(2 * int((max_span + gap) / _BIN) + 3, np.bool_)
    extremes = np.empty((2, 5))
    for turn in range(len(rotations)):
        for axis in range(3):
            a, b, c = rotations[turn, :, axis]
            for point in range(len(surface)):
                local[axis, point] = (
                    a * surface[point, 0] + b * surface[point, 1] + c * surface[point, 2]
                )
        for seed in seeds:
            size = 0
            for point in range(len(surface)):
                if abs(local[0, point] - local[0, seed]) < half_width:
                    for axis in range(3):
                        slab[size, axis] = local[axis, point] - local[axis, seed]
                    size += abs(slab[size, 1]) < max_span + gap
            for depth in _DEPTHS:
                low, high = _wall(slab[:size], depth - behind, depth + ahead, gap, occupied)
                if high - low > max_span + 2 * _BIN:
                    break
                low, high, slope, reach, area = _contact(
                    slab[:size], depth, pad, low, high, extremes
                )
                if high - low <= max_span and slope <= _MAX_SLOPE:
                    y, z = local[1, seed] + (low + high) / 2, local[2, seed] + depth
                    values = (float(turn), local[0, seed], y, z, high - low, slope, reach, area)
                    for column in range(8):
                        rows[count, column] = values[column]
                    count += 1
    return rows[:count]


@njit(cache=True, nogil=True)
def _wall(
    slab: np.ndarray, near: float, far: float, gap: float, occupied: np.ndarray
) -> tuple[float, float]:
    """The y range around the seed, out to the first gap on each side that a finger fits into."""
    middle = len(occupied) // 2
    occupied[:] = False
    for point in range(len(slab)):
        if near < slab[point, 2] < far:
            occupied[int(slab[point, 1] / _BIN + middle + 0.5)] = True
    low = high = 0
    for step in range(1, middle + 1):
        if occupied[middle - step] and (step - low) * _BIN <= gap:
            low = step
        if occupied[middle + step] and (step - high) * _BIN <= gap:
            high = step
    return -(low + 0.5) * _BIN, (high + 0.5) * _BIN


@njit(cache=True, nogil=True)
def _contact(
    slab: np.ndarray,
    depth: float,
    pad: tuple[float, float, float],
    low: float,
    high: float,
    extremes: np.ndarray,
) -> tuple[float, float, float, float, float]:
    """The y range, slope, depth and area of a wall between the pads.

    One view shows a contact mostly edge-on, where normals are noise. So the slope comes from the
    wall's outline: across three strips of the pad's width, and from before the origin to past it.
    """
    half_width, behind, ahead = pad
    extremes[:] = -np.inf
    inside, reach = 0, 0.0
    for point in range(len(slab)):
        x, y, z = slab[point, 0], slab[point, 1], slab[point, 2] - depth
        if -behind < z < ahead and low <= y <= high:
            inside, reach = inside + (z < 0), max(reach, -z)
            for strip in (int((x / half_width + 1) * 1.5), 3 + (z > 0)):
                extremes[0, strip] = max(extremes[0, strip], -y)
                extremes[1, strip] = max(extremes[1, strip], y)
    if inside < _MIN_POINTS:
        return low, high, np.inf, 0.0, 0.0
    slope, strips = 0.0, 1 + (extremes[0, 0] > -np.inf) + (extremes[0, 2] > -np.inf)
    for side in range(2):
        left, middle, right, before, past = extremes[side]
        across = abs((left if left > -np.inf else middle) - (right if right > -np.inf else middle))
        across /= max(strips - 1, 1) * half_width / 1.5
        slope = max(slope, np.hypot(across, max(past - before, 0.0) / ahead))
    low, high = -max(extremes[0, 3], extremes[0, 4]), max(extremes[1, 3], extremes[1, 4])
    return low, high, slope, reach, strips / 3
