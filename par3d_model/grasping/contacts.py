"""How the pads would meet the surface, before any check for collisions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numba import njit

from par3d_model.geometry.planes import Plane
from par3d_model.grasping.gripper import Gripper
from par3d_model.grasping.sampling import Tries

MIN_CLEARANCE = 0.003  # between an open finger and what it will hold
MIN_HEIGHT = 0.0012  # of the hand over the support
_DEPTHS = (0.002, 0.009, 0.016, 0.024)  # of the origin behind the place aimed at
_HEIGHTS = (
    0.008,
    0.005,
    0.003,
    0.0015,
)  # of the hand, where the support stops it from going that deep
_BIN = 0.002
_MIN_POINTS = 4
_MIN_BITE = 0.003
_BEYOND = 0.006  # how far past a pad's edges the surface is followed
_MAX_SLOPE = 0.65  # of a contact against its pad: within the friction of rubber on ceramic
# Columns of a wall's outline: three strips across a pad, and then these.
_AT_TIP, _PAST_TIP, _AT_ORIGIN, _BESIDE = 3, 4, 5, 6

Pad = tuple[float, float, float]
"""Half a finger's width, and its length behind the origin and ahead of it."""


@dataclass(frozen=True)
class Contacts:
    """C grasps."""

    rotations: np.ndarray
    """(C, 3, 3)."""
    seeds: np.ndarray
    grains: np.ndarray
    """(C, 3) each, as in `Tries`."""
    origins: np.ndarray
    """(C, 3)."""
    spans: np.ndarray
    """(C,) the breadth of what lies between the pads."""
    skews: np.ndarray
    """(C,) the tangent of the worse contact's angle across its pad."""
    tapers: np.ndarray
    """(C,) likewise along it, where the thing goes on widening past the fingertips."""
    bites: np.ndarray
    """(C,) how far the surface reaches from the fingertips towards the palm."""
    areas: np.ndarray
    """(C,) the share of the pads that has surface in front of it."""
    heights: np.ndarray
    """(C,) of the hand's lowest point over the support."""

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, index: np.ndarray) -> Contacts:
        return Contacts(*(each[index] for each in vars(self).values()))


def close_pads(surface: np.ndarray, support: Plane, gripper: Gripper, tries: Tries) -> Contacts:
    """Centre the hand on the wall at each try, at a few depths. Keep what it closes on squarely."""
    rotations, seeds, grains = tries
    slant = support.normal @ rotations
    drops = gripper.lowest(slant, np.array(4 * MIN_CLEARANCE))[:, 0]
    room = (support.heights(seeds) + drops)[:, None] - _HEIGHTS
    depths = np.minimum(_DEPTHS, room / np.maximum(-slant[:, 2:], 1e-6))
    pad = (gripper.finger_width / 2, gripper.finger_length, gripper.tip_length)
    limits = gripper.max_opening - 2 * MIN_CLEARANCE, gripper.finger_thickness + 2 * MIN_CLEARANCE
    middle = surface.mean(axis=0)
    columns = np.ascontiguousarray((surface - middle).T, np.float32)
    rows = _close(columns, rotations, (seeds - middle).astype(float), depths, pad, *limits)
    index = rows[:, 0].astype(int)
    origins = seeds[index] + np.einsum("cij,cj->ci", rotations[index, :, 1:], rows[:, 1:3])
    opened = rows[:, 3:4] + 4 * MIN_CLEARANCE
    heights = support.heights(origins) + gripper.lowest(slant[index], opened)[:, 0]
    spans, skews, tapers, bites, areas = rows[:, 3:].T
    tried = rotations[index], seeds[index], grains[index]
    return Contacts(*tried, origins, spans, skews, tapers, bites, areas, heights)


@njit(cache=True, nogil=True, fastmath=True)
def _close(
    surface: np.ndarray,
    rotations: np.ndarray,
    seeds: np.ndarray,
    depths: np.ndarray,
    pad: Pad,
    max_span: float,
    gap: float,
) -> np.ndarray:
    """Rows of: the try, the origin's y and z from its seed, span, skew, taper, bite and area."""
    half_width, behind, ahead = pad
    rows, count = np.empty((depths.size, 8)), 0
    local, slab = np.empty_like(surface), np.empty((surface.shape[1] + 1, 3), np.float32)
    occupied = np.empty(2 * int((max_span + gap) / _BIN) + 3, np.bool_)
    extremes, seed = np.empty((2, 7)), np.empty(3)
    for index in range(len(rotations)):
        if depths[index, -1] < _MIN_BITE - ahead:
            continue
        for axis in range(3):
            a, b, c = (
                rotations[index, 0, axis],
                rotations[index, 1, axis],
                rotations[index, 2, axis],
            )
            seed[axis] = a * seeds[index, 0] + b * seeds[index, 1] + c * seeds[index, 2]
            u, v, w, at = np.float32(a), np.float32(b), np.float32(c), np.float32(seed[axis])
            for point in range(surface.shape[1]):
                along = u * surface[0, point] + v * surface[1, point] + w * surface[2, point]
                local[axis, point] = along - at
        size, furthest = 0, depths[index, -1] + ahead + _BEYOND
        for point in range(surface.shape[1]):
            x, y, z = local[0, point], local[1, point], local[2, point]
            slab[size, 0], slab[size, 1], slab[size, 2] = x, y, z
            size += (abs(x) < half_width + _BEYOND) & (abs(y) < max_span + gap) & (z < furthest)
        for depth in depths[index]:
            if depth < _MIN_BITE - ahead:
                continue
            low, high = _wall(slab, size, depth, pad, gap, occupied)
            if high - low > max_span + 2 * _BIN:
                break
            low, high, skew, taper, bite, area = _meet(slab, size, depth, pad, low, high, extremes)
            if bite > ahead + behind - _BIN:  # the palm is at the surface
                break
            if high - low <= max_span and np.hypot(skew, taper) <= _MAX_SLOPE and bite > _MIN_BITE:
                values = (
                    float(index),
                    (low + high) / 2,
                    depth,
                    high - low,
                    skew,
                    taper,
                    bite,
                    area,
                )
                for column in range(8):
                    rows[count, column] = values[column]
                count += 1
    return rows[:count]


@njit(cache=True, nogil=True, inline="always")
def _wall(
    slab: np.ndarray, size: int, depth: float, pad: Pad, gap: float, occupied: np.ndarray
) -> tuple[float, float]:
    """The y range around the seed, out to the first gap on each side that a finger fits into."""
    middle, near, far = len(occupied) // 2, depth - pad[1], depth + pad[2]
    occupied[:] = False
    for point in range(size):
        is_between = (near < slab[point, 2] < far) & (abs(slab[point, 0]) < pad[0])
        occupied[int(slab[point, 1] * (1 / _BIN) + middle + 0.5)] |= is_between
    low = high = 0
    for step in range(1, middle + 1):
        if (step - max(low, high)) * _BIN > gap:
            break
        if occupied[middle - step] and (step - low) * _BIN <= gap:
            low = step
        if occupied[middle + step] and (step - high) * _BIN <= gap:
            high = step
    return -(low + 0.5) * _BIN, (high + 0.5) * _BIN


@njit(cache=True, nogil=True, inline="always")
def _meet(
    slab: np.ndarray,
    size: int,
    depth: float,
    pad: Pad,
    low: float,
    high: float,
    extremes: np.ndarray,
) -> tuple[float, float, float, float, float, float]:
    """The y range, skew, taper, bite and area of a wall between the pads.

    One view shows a contact mostly edge-on, where normals are noise. So slopes come from the
    wall's outline: across three strips of the pad's width, and from within the tips to past them.
    """
    half_width, behind, ahead = pad
    extremes[:] = -1.0
    inside, cells, nearest = 0, 0, ahead
    for point in range(size):
        x, y, z = slab[point, 0], slab[point, 1], slab[point, 2] - depth
        if z < -behind or z > ahead + _BEYOND or y < low - 2 * _BEYOND or y > high + 2 * _BEYOND:
            continue
        strip = _PAST_TIP
        if abs(x) >= half_width:
            if z >= ahead:
                continue
            strip = _BESIDE
        elif z < ahead and low <= y <= high:
            strip = min(int((x / half_width + 1) * 1.5), 2)
            inside, nearest = inside + 1, min(nearest, z)
            if z > -ahead:
                cells |= 1 << (3 * strip + int((z / ahead + 1) * 1.5))
            if z < ahead - _BEYOND / 2:
                row = _AT_TIP if z > 0 else _AT_ORIGIN
                extremes[0, row] = max(extremes[0, row], -y)
                extremes[1, row] = max(extremes[1, row], y)
        extremes[0, strip] = max(extremes[0, strip], -y)
        extremes[1, strip] = max(extremes[1, strip], y)
    if inside < _MIN_POINTS:
        return low, high, 9.0, 9.0, 0.0, 0.0
    skew, taper, strips = 0.0, 0.0, 1 + (extremes[0, 0] > -1) + (extremes[0, 2] > -1)
    for side in range(2):
        left, middle, right = extremes[side, 0], extremes[side, 1], extremes[side, 2]
        across = abs((left if left > -1 else middle) - (right if right > -1 else middle))
        skew = max(skew, across / (max(strips - 1, 1) * half_width / 1.5))
        if strips < 3:  # the pad overhangs an end, which may be only a corner
            flare = extremes[side, _BESIDE] - middle
            skew = max(skew, flare / ((strips - 1) * half_width / 1.5 + _BEYOND))
        at_tip, past_tip = extremes[side, _AT_TIP], extremes[side, _PAST_TIP]
        at_origin = extremes[side, _AT_ORIGIN]
        flare = (past_tip - max(at_tip, at_origin)) / (1.5 * _BEYOND)
        if flare > _MAX_SLOPE / 2 and at_origin > -1:
            flare = max(flare, (past_tip - at_origin) / (ahead + _BEYOND))
        taper = max(taper, flare)
    area = 0
    for cell in range(9):
        area += (cells >> cell) & 1
    low = -max(extremes[0, 0], extremes[0, 1], extremes[0, 2])
    high = max(extremes[1, 0], extremes[1, 1], extremes[1, 2])
    return low, high, skew, taper, ahead - nearest, area / 9
