"""Sweep an open hand through measured points, at many poses.

As in `pads`, the loops over points are written to compile to vector instructions.
"""

from __future__ import annotations

import numpy as np
from numpy import float32, int32

from par3d_model.grasping.lanes import kernel, smaller
from par3d_model.grasping.surroundings import AVOIDED, GROUND, HELD

AMPLE = 0.012
"""Clearance beyond this is not measured."""
MASK_TOLERANCE = 0.004
_MARGIN = 0.0015
_MIN_HELD_SHARE = 0.7
_MAX_INTRUDERS = 4
_HELD, _AVOIDED, _GROUND, _ZERO, _ONE = map(float32, (HELD, AVOIDED, GROUND, 0, 1))


@kernel
def miss_points(
    points: np.ndarray,
    balls: np.ndarray,
    starts: np.ndarray,
    rotations: np.ndarray,
    origins: np.ndarray,
    spans: np.ndarray,
    openings: np.ndarray,
    shut: np.ndarray,
) -> np.ndarray:
    """Rows of a contact and the last six fields of `Paths`. An opening of zero is not tried."""
    rows, count = np.empty((openings.size, 7)), 0
    near, gaps = np.empty_like(points), np.empty((2, balls.shape[1]), float32)
    for grasp in range(len(origins)):
        widest, contact = openings[grasp].max(), spans[grasp] / 2 + MASK_TOLERANCE
        if widest == 0:
            continue
        pose = rotations[grasp], origins[grasp]
        _measure_balls(balls, *pose, widest, shut, gaps)
        palm_room, size = _sweep_palm(points, starts, gaps, *pose, shut, near)
        if palm_room < _MARGIN:
            continue
        held, others, close = _close_fingers(near, size, contact)
        if held <= _MIN_HELD_SHARE * (held + others):
            continue
        for option, opening in enumerate(openings[grasp]):
            if opening == 0 or (option and opening == openings[grasp, option - 1]):
                continue
            room, intruders, scuffs = _open_fingers(near, size, opening / 2, contact, shut)
            if room >= _MARGIN and intruders <= _MAX_INTRUDERS:
                foreign = close / (held + close)
                values = (float(grasp), opening, room, palm_room, foreign, intruders, scuffs)
                for column in range(7):
                    rows[count, column] = values[column]
                count += 1
    return rows[:count]


@kernel
def _measure_balls(
    balls: np.ndarray,
    rotation: np.ndarray,
    origin: np.ndarray,
    opening: float,
    shut: np.ndarray,
    gaps: np.ndarray,
) -> None:
    """Fill `gaps` with each ball's distance from the palm, and from the open fingers."""
    frame, palm, slot = _frame(rotation, origin), _palm(shut), _slot(shut)
    outermost = float32(opening / 2 + max(shut[0, 1, 1], shut[1, 1, 1]))
    for ball in range(balls.shape[1]):
        x, y, z = _folded(balls[0, ball], balls[1, ball], balls[2, ball], frame)
        gaps[0, ball] = _from_palm(x, y, z, palm) - balls[3, ball]
        gaps[1, ball] = max(_from_slot(x, z, slot), y - outermost) - balls[3, ball]


@kernel
def _sweep_palm(
    points: np.ndarray,
    starts: np.ndarray,
    gaps: np.ndarray,
    rotation: np.ndarray,
    origin: np.ndarray,
    shut: np.ndarray,
    near: np.ndarray,
) -> tuple[float, int]:
    """The palm's room, and how many columns of `near` now hold the points near the hand.

    A column is how far a point lies outside the slot that the fingers slide in, its y, z and kind.
    """
    frame, palm, slot = _frame(rotation, origin), _palm(shut), _slot(shut)
    room, size = float32(AMPLE), 0
    for ball in range(gaps.shape[1]):
        is_by_fingers = gaps[1, ball] < AMPLE
        if gaps[0, ball] > room and not is_by_fingers:
            continue
        first, count = np.uint64(starts[ball]), np.uint64(starts[ball + 1] - starts[ball])
        for step in range(count):
            point, place = first + np.uint64(step), np.uint64(size) + np.uint64(step)
            x, y, z = _folded(points[0, point], points[1, point], points[2, point], frame)
            kind = points[3, point]
            room = smaller(room, _ONE if kind == _GROUND else _from_palm(x, y, z, palm))
            near[0, place], near[1, place] = _from_slot(x, z, slot), y
            near[2, place], near[3, place] = z, kind
        if room < _MARGIN:
            break
        size += int(count) * is_by_fingers
    return np.float64(room), size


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
def _frame(rotation: np.ndarray, origin: np.ndarray) -> tuple:
    """The origin and the three axes, as plain numbers that stay in registers."""
    return _three(origin), _three(rotation[:, 0]), _three(rotation[:, 1]), _three(rotation[:, 2])


@kernel
def _three(values: np.ndarray) -> tuple:
    return float32(values[0]), float32(values[1]), float32(values[2])


@kernel
def _folded(x: float32, y: float32, z: float32, frame: tuple) -> tuple:
    """A point in the grasp's frame, without the signs of x and y: the hand is symmetric."""
    origin, u, v, w = frame
    a, b, c = x - origin[0], y - origin[1], z - origin[2]
    return (
        abs(a * u[0] + b * u[1] + c * u[2]),
        abs(a * v[0] + b * v[1] + c * v[2]),
        a * w[0] + b * w[1] + c * w[2],
    )


@kernel
def _palm(shut: np.ndarray) -> tuple:
    return _three(shut[4, 1]), float32(shut[4, 0, 2])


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
