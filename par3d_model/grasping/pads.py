"""Close two pads on a surface, at many poses.

The loops over points are float32, read rows of x, y and z, and have no branches, so that they
compile to vector instructions.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy import int32, uint32

from par3d_model.grasping.lanes import frame_of, in_frame, kernel, larger, list_flagged, whole_lanes

float32: Any = np.float32  # to a type checker it is no float, though to Numba it is

_MIN_BITE = 0.003
_BIN = 0.002
_MIN_POINTS = 4
_BEYOND = 0.006  # how far past a pad's edges the surface is followed
_MAX_SLOPE = 0.65  # of a contact against its pad: within the friction of rubber on ceramic
_NOTHING = float32(-1)

Pad = tuple[float, float, float]
"""Half a finger's width, and its length behind the origin and ahead of it."""
Sides = tuple[float32, float32]
"""How far some points reach towards -y and towards +y, or `_NOTHING`."""


@kernel
def close_on(
    surface: np.ndarray,
    rotations: np.ndarray,
    seeds: np.ndarray,
    depths: np.ndarray,
    pad: Pad,
    max_span: float,
    gap: float,
) -> np.ndarray:
    """Rows of: rotation, seed, the origin's y and z from it, span, skew, taper, bite and area.

    `surface` is from `in_rows`. `depths` is (D, R, S), and ascends as far as it is to be
    tried. A finger needs `gap` to fit in.
    """
    half_width, behind, ahead = pad
    rows, count = np.empty((depths.size, 9)), 0
    flags, near = np.empty(surface.shape[1], np.bool_), np.empty(surface.shape[1], uint32)
    slab = np.zeros_like(surface)
    for turn, place in np.ndindex(depths.shape[1:]):
        deepest = -ahead
        for step in range(len(depths)):
            deepest = max(deepest, depths[step, turn, place])
        if deepest < _MIN_BITE - ahead:
            continue
        reach = half_width + _BEYOND, max_span + gap, deepest + ahead + _BEYOND
        frame = frame_of(rotations[turn], seeds[turn, place])
        size = _cut_slab(surface, frame, reach, flags, near, slab)
        bins = float32(0), float32(0)
        for step in range(len(depths)):
            depth = depths[step, turn, place]
            if depth < _MIN_BITE - ahead:
                continue
            bins = _wall(slab, size, depth, pad, gap, max_span + 2 * _BIN, bins)
            low, high = -(bins[0] + 0.5) * _BIN, (bins[1] + 0.5) * _BIN
            if high - low > max_span + 2 * _BIN:
                break
            low, high, skew, taper, bite, area = _meet(slab, size, depth, pad, low, high)
            if bite > ahead + behind - _BIN:  # the palm is at the surface
                break
            span, is_square = high - low, skew**2 + taper**2 <= _MAX_SLOPE**2
            if span <= max_span and is_square and bite > _MIN_BITE:
                values = (float(place), (low + high) / 2, depth, span, skew, taper, bite, area)
                rows[count, 0] = turn
                for column in range(8):
                    rows[count, 1 + column] = values[column]
                count += 1
    return rows[:count]


@kernel
def _cut_slab(
    surface: np.ndarray,
    frame: tuple,
    reach: tuple[float, float, float],
    flags: np.ndarray,
    near: np.ndarray,
    slab: np.ndarray,
) -> int:
    """Fill `slab` with the points within reach, in the hand's frame. Gives their padded count."""
    across, aside, ahead = float32(reach[0]), float32(reach[1]), float32(reach[2])
    for point in range(len(flags)):
        x, y, z = in_frame(surface[0, point], surface[1, point], surface[2, point], frame)
        flags[point] = (abs(x) < across) & (abs(y) < aside) & (z < ahead)
    size = list_flagged(flags, near)
    for point in range(size):
        for axis in range(3):
            slab[axis, point] = surface[axis, near[point]]
    padded = whole_lanes(size)
    for point in range(padded):
        x, y, z = in_frame(slab[0, point], slab[1, point], slab[2, point], frame)
        slab[0, point] = x if point < size else float32(1)  # a metre away
        slab[1, point], slab[2, point] = y, z
    return padded


@kernel
def _wall(
    slab: np.ndarray, size: int, depth: float, pad: Pad, gap: float, too_wide: float, known: Sides
) -> Sides:
    """In bins from the seed, out to the first gap on each side that a finger fits into.

    A wall only widens with depth, so it is followed from what is `known` of it.
    """
    half_width, near, far = float32(pad[0]), float32(depth - pad[1]), float32(depth + pad[2])
    stride, (low, high) = float32(int(gap / _BIN + 1e-6)), known
    while (low + high + 1) * _BIN <= too_wide:
        lowest, highest, before = -low - stride, high + stride, low + high
        left_out = float32(0)
        for point in range(size):
            x, y, z = slab[0, point], slab[1, point], slab[2, point]
            is_between = (z > near) & (z < far) & (abs(x) < half_width)
            place = np.floor(y * float32(1 / _BIN) + float32(0.5)) if is_between else float32(0)
            is_joined = (place >= lowest) & (place <= highest)
            joined = place if is_joined else float32(0)
            low, high = larger(low, -joined), larger(high, joined)
            left_out = larger(left_out, abs(place - joined))
        if low + high == before or left_out == 0:
            break
    return low, high


@kernel
def _meet(
    slab: np.ndarray, size: int, depth: float, pad: Pad, low: float, high: float
) -> tuple[float, float, float, float, float, float]:
    """The y range, skew, taper, bite and area of a wall between the pads.

    One view shows a contact mostly edge-on, where normals are noise. So slopes come from the
    wall's outline: across three strips of the pad's width, and from within the tips to past them.
    """
    half_width, behind, ahead = float32(pad[0]), float32(pad[1]), float32(pad[2])
    first, last, beyond = float32(low), float32(high), float32(_BEYOND)
    across, along = half_width / float32(3), ahead / float32(3)
    left = middle = right = at_tip = at_origin = past_tip = beside = (_NOTHING, _NOTHING)
    inside, cells, deepest = int32(0), int32(0), -ahead
    for point in range(size):
        x, y, z = slab[0, point], slab[1, point], slab[2, point] - float32(depth)
        is_near = (y >= first - beyond - beyond) & (y <= last + beyond + beyond)
        is_near &= (z >= -behind) & (z <= ahead + beyond)
        is_in_line = abs(x) < half_width
        is_held = is_near & is_in_line & (z < ahead) & (y >= first) & (y <= last)
        left = _widened(left, y, is_held & (x < -across))
        middle = _widened(middle, y, is_held & (x >= -across) & (x < across))
        right = _widened(right, y, is_held & (x >= across))
        at_tip = _widened(
            at_tip, y, is_held & (z > float32(0)) & (z < ahead - beyond * float32(0.5))
        )
        at_origin = _widened(at_origin, y, is_held & (z <= float32(0)))
        past_tip = _widened(past_tip, y, is_near & is_in_line & (not is_held))
        beside = _widened(beside, y, is_near & (not is_in_line) & (z < ahead))
        inside = int32(inside + is_held)
        deepest = larger(deepest, -z if is_held else -ahead)
        # A bit for each ninth of the pad: an octal digit for a strip, and within it one for a band.
        strip = 0o007 if x < -across else 0o070 if x < across else 0o700
        band = 0o111 + 0o111 * (z >= -along) + 0o222 * (z >= along)
        cells = int32(cells | (strip & band if is_held & (z > -ahead) else 0))
    if inside < _MIN_POINTS:
        return low, high, 9.0, 9.0, 0.0, 0.0
    skew = taper = area = 0.0
    for side in range(2):
        skew = max(skew, _skew(left[side], middle[side], right[side], beside[side], pad[0]))
        taper = max(taper, _taper(at_origin[side], at_tip[side], past_tip[side], pad[2]))
    for cell in range(9):
        area += ((cells >> cell) & 1) / 9
    low, high = -max(left[0], middle[0], right[0]), max(left[1], middle[1], right[1])
    return low, high, skew, taper, pad[2] + deepest, area


@kernel
def _skew(left: float, middle: float, right: float, beside: float, half_width: float) -> float:
    """The slope of one side of a wall, across its pad."""
    steps, step = int(left > _NOTHING) + int(right > _NOTHING), half_width / 1.5
    rise = (left if left > _NOTHING else middle) - (right if right > _NOTHING else middle)
    skew = abs(rise) / (max(steps, 1) * step)
    if steps < 2:  # the pad overhangs an end, which may be only a corner
        return max(skew, (beside - middle) / (steps * step + _BEYOND))
    return skew


@kernel
def _taper(at_origin: float, at_tip: float, past_tip: float, ahead: float) -> float:
    """How fast one side of a wall goes on widening past the fingertips."""
    flare = (past_tip - max(at_tip, at_origin)) / (1.5 * _BEYOND)
    if flare > _MAX_SLOPE / 2 and at_origin > _NOTHING:
        return max(flare, (past_tip - at_origin) / (ahead + _BEYOND))
    return flare


@kernel
def _widened(sides: Sides, y: float32, counts: bool) -> Sides:
    low, high = -y if counts else _NOTHING, y if counts else _NOTHING
    return larger(sides[0], low), larger(sides[1], high)
