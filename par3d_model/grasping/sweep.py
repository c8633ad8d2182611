"""Sweep an open hand through measured points, at many poses.

As in `pads`, the loops over points are written to compile to vector instructions.
"""

from __future__ import annotations

import numpy as np
from numpy import float32, int32

from par3d_model.grasping.lanes import (
    LANES,
    copy_lanes,
    frame_of,
    in_frame,
    kernel,
    list_flagged,
    smaller,
    three,
    whole_lanes,
)
from par3d_model.grasping.obstacles import AVOIDED, GROUND, HELD

AMPLE = 0.012
"""Clearance beyond this is not measured."""
MASK_TOLERANCE = 0.004
_MARGIN = 0.0015
_MIN_HELD_SHARE = 0.7
_MAX_INTRUDERS = 4
_HELD, _AVOIDED, _GROUND, _ZERO, _ONE = map(float32, (HELD, AVOIDED, GROUND, 0, 1))


@kernel
def palm_depths(
    blockers: np.ndarray,
    rotations: np.ndarray,
    seeds: np.ndarray,
    depths: np.ndarray,
    shut: np.ndarray,
    shift: float,
) -> np.ndarray:
    """(R, S) how far past each seed the origin may go before the palm meets a blocker.

    That holds wherever the hand is moved along y, by up to `shift`, and at up to (R, S) `depths`.
    """
    (half_x, half_y, front), back = _palm(shut)
    half_x, half_y = float32(half_x + _MARGIN), float32(half_y + _MARGIN - shift)
    limits, local = np.empty(depths.shape), np.empty_like(blockers)
    for turn in range(len(rotations)):
        frame = frame_of(rotations[turn], seeds[turn, 0])
        for point in range(blockers.shape[1]):
            x, y, z = in_frame(blockers[0, point], blockers[1, point], blockers[2, point], frame)
            local[0, point], local[1, point], local[2, point] = x, y, z
        for place in range(seeds.shape[1]):
            a, b, c = three(seeds[turn, place])
            u, v, w = in_frame(a, b, c, frame)
            rear, nearest = float32(w + back + depths[turn, place]), w + _ONE
            is_reached = depths[turn, place] > -shut[0, 1, 2]  # or the tips stop short of the seed
            for point in range(blockers.shape[1] if is_reached else 0):
                x, y, z = local[0, point], local[1, point], local[2, point]
                is_ahead = (abs(x - u) < half_x) & (abs(y - v) < half_y) & (z > rear)
                nearest = smaller(nearest, z if is_ahead else w + _ONE)
            limits[turn, place] = nearest - w - front - _MARGIN
    return limits


@kernel
def miss_points(
    points: np.ndarray,
    balls: np.ndarray,
    starts: np.ndarray,
    blockers: np.ndarray,
    rotations: np.ndarray,
    origins: np.ndarray,
    spans: np.ndarray,
    openings: np.ndarray,
    shut: np.ndarray,
) -> np.ndarray:
    """Rows of a contact and the last six fields of `Paths`. An opening of zero is not tried."""
    rows, count = np.empty((openings.size, 7)), 0
    near, chosen = np.empty_like(points), np.empty(balls.shape[1], np.uint32)
    by_palm, by_fingers = np.empty((2, balls.shape[1]), np.bool_)
    palm, slot = _palm(shut), _slot(shut)
    for grasp in range(len(origins)):
        widest, contact = openings[grasp].max(), spans[grasp] / 2 + MASK_TOLERANCE
        frame = frame_of(rotations[grasp], origins[grasp])
        if widest == 0 or _palm_room(blockers, blockers.shape[1], frame, palm) < _MARGIN:
            continue
        outermost = float32(widest / 2 + max(shut[0, 1, 1], shut[1, 1, 1]))
        _flag_balls(balls, frame, palm, slot, outermost, by_palm, by_fingers)
        size = _gather(points, starts, by_fingers, chosen, near)
        _place_by_slot(near, size, frame, slot)
        held, others, close = _close_fingers(near, size, contact)
        if held <= _MIN_HELD_SHARE * (held + others):
            continue
        first = count
        for option in range(openings.shape[1]):
            opening = openings[grasp, option]
            if opening == 0 or (option and opening == openings[grasp, option - 1]):
                continue
            room, intruders, scuffs = _open_fingers(near, size, opening / 2, contact, shut)
            if intruders > _MAX_INTRUDERS:  # a wider opening has them too
                break
            if room >= _MARGIN:
                foreign = close / (held + close)
                values = (float(grasp), opening, room, 0.0, foreign, intruders, scuffs)
                for column in range(7):
                    rows[count, column] = values[column]
                count += 1
        if count > first:
            size = _gather(points, starts, by_palm, chosen, near)
            rows[first:count, 3] = palm_room = _palm_room(near, size, frame, palm)
            count = count if palm_room >= _MARGIN else first
    return rows[:count]


@kernel
def _flag_balls(
    balls: np.ndarray,
    frame: tuple,
    palm: tuple,
    slot: tuple,
    outermost: float32,
    by_palm: np.ndarray,
    by_fingers: np.ndarray,
) -> None:
    """Those that come within `AMPLE` of the palm, and of the open fingers."""
    for ball in range(balls.shape[1]):
        x, y, z = _folded(balls[0, ball], balls[1, ball], balls[2, ball], frame)
        reach = balls[3, ball] + float32(AMPLE)
        by_palm[ball] = _from_palm(x, y, z, palm) < reach
        by_fingers[ball] = max(_from_slot(x, z, slot), y - outermost) < reach


@kernel
def _gather(
    points: np.ndarray, starts: np.ndarray, flags: np.ndarray, chosen: np.ndarray, near: np.ndarray
) -> int:
    """Fill `near` with the points of the flagged balls. Gives their padded count."""
    size, width = 0, points.shape[1]
    for index in range(list_flagged(flags, chosen)):
        first, end = starts[chosen[index]], starts[chosen[index] + np.uint32(1)]
        for row in range(4):
            copy_lanes(points, row * width + first, near, row * width + size)
        size += end - first
    for row in range(4):
        copy_lanes(points, (row + 1) * width - LANES, near, row * width + size)
    return whole_lanes(size)


@kernel
def _palm_room(points: np.ndarray, size: int, frame: tuple, palm: tuple) -> float:
    room = float32(AMPLE)
    for point in range(size):
        x, y, z = _folded(points[0, point], points[1, point], points[2, point], frame)
        room = smaller(room, _ONE if points[3, point] == _GROUND else _from_palm(x, y, z, palm))
    return np.float64(room)


@kernel
def _place_by_slot(near: np.ndarray, size: int, frame: tuple, slot: tuple) -> None:
    """Turn x, y and z into: how far outside the slot that the fingers slide in, and its y and z."""
    for point in range(size):
        x, y, z = _folded(near[0, point], near[1, point], near[2, point], frame)
        near[0, point], near[1, point], near[2, point] = _from_slot(x, z, slot), y, z


@kernel
def _close_fingers(near: np.ndarray, size: int, contact: float) -> tuple[int32, int32, int32]:
    """The points between shut pads that are to be held, the others, and the others at or near."""
    held = others = close = int32(0)
    for point in range(size):
        outside, y, kind = near[0, point], near[1, point], near[3, point]
        is_met = (y < float32(contact)) & (kind != _GROUND)
        is_foreign = is_met & (kind != _HELD)
        held = int32(held + (is_met & (outside < _ZERO) & (kind == _HELD)))
        others = int32(others + (is_foreign & (outside < _ZERO)))
        close = int32(close + (is_foreign & (outside < float32(MASK_TOLERANCE))))
    return held, others, close


@kernel
def _open_fingers(
    near: np.ndarray, size: int, half_open: float, half_shut: float, shut: np.ndarray
) -> tuple[float, float, float]:
    """Room, intruders and scuffs, as the pads close from one half-opening to the other."""
    inner, contact, knee = float32(half_open), float32(half_shut), float32(shut[1, 1, 2])
    tip, knuckle = inner + float32(shut[0, 1, 1]), inner + float32(shut[1, 1, 1])
    room, intruders, scuffs = float32(AMPLE), int32(0), int32(0)
    for point in range(size):
        outside, y, z, kind = near[0, point], near[1, point], near[2, point], near[3, point]
        gap = max(outside, inner - y, min(y - tip, max(y - knuckle, z - knee)))
        is_between, is_ground = (outside < _ZERO) & (y < inner), kind == _GROUND
        scuffs = int32(scuffs + (is_ground & (gap < _ZERO)))
        intruders = int32(intruders + ((kind != _GROUND) & is_between & (y > contact)))
        gap = -_ONE if is_between & (kind == _AVOIDED) else gap
        room = smaller(room, _ONE if is_ground else gap)
    return np.float64(room), np.float64(intruders), np.float64(scuffs)


@kernel
def _folded(x: float32, y: float32, z: float32, frame: tuple) -> tuple:
    """A point in the grasp's frame, without the signs of x and y: the hand is symmetric."""
    x, y, z = in_frame(x, y, z, frame)
    return abs(x), abs(y), z


@kernel
def _palm(shut: np.ndarray) -> tuple:
    return three(shut[4, 1]), float32(shut[4, 0, 2])


@kernel
def _from_palm(x: float32, y: float32, z: float32, palm: tuple) -> float32:
    front, back = palm
    return max(x - front[0], y - front[1], z - front[2], back - z)


@kernel
def _slot(shut: np.ndarray) -> tuple:
    return float32(shut[0, 1, 0]), float32(shut[0, 1, 2]), float32(shut[4, 1, 2])


@kernel
def _from_slot(x: float32, z: float32, slot: tuple) -> float32:
    half_width, ahead, behind = slot
    return max(x - half_width, z - ahead, behind - z)
