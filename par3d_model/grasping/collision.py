"""Whether an open gripper can reach a pose, and closes there on nothing but its target."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np
from numba import njit

from par3d_model.grasping.contacts import MIN_CLEARANCE, MIN_HEIGHT, Contacts
from par3d_model.grasping.gripper import Gripper
from par3d_model.grasping.shadows import COVERED, LIKELY_SOLID, UNSEEN
from par3d_model.grasping.surroundings import AVOIDED, GROUND, HELD, Surroundings

AMPLE = 0.012
"""Clearance beyond this is not measured."""
_CLEARANCES = (MIN_CLEARANCE, 0.007, 0.013, 0.022)  # tried on each side of what is held
_MARGIN = 0.0015
_MIN_HELD_SHARE = 0.7
_MASK_TOLERANCE = 0.004
_MAX_INTRUDERS = 4
_PAST_TIPS = 0.008


@dataclass(frozen=True)
class Paths:
    """P ways in that touch no measured point. A contact may have several, or none."""

    contact: np.ndarray
    """(P,) indices."""
    solid: np.ndarray
    """(P, 3) the share of the open fingers, the shut pads and the palm in what is likely solid."""
    unseen: np.ndarray
    """(P, 3) likewise, that is otherwise unseen."""
    openings: np.ndarray
    """(P,)"""
    finger_room: np.ndarray
    """(P,) from the open fingers to the nearest point."""
    palm_room: np.ndarray
    """(P,) likewise, all along the approach."""
    foreign: np.ndarray
    """(P,) the share of the points at and just around the pads that are not to be held."""
    intruders: np.ndarray
    """(P,) points that a closing finger would meet before its target."""
    scuffs: np.ndarray
    """(P,) points of the support's noise inside the fingers."""


def find_paths(around: Surroundings, gripper: Gripper, contacts: Contacts) -> Paths:
    shut, fingers, pads, palm = _hand(gripper)
    openings = np.minimum(contacts.spans[:, None] + 2 * np.array(_CLEARANCES), gripper.max_opening)
    slant = around.support.normal @ contacts.rotations
    floor = around.support.heights(contacts.origins)[:, None]
    openings[floor + gripper.lowest(slant, openings) < MIN_HEIGHT] = 0
    poses = contacts.rotations, contacts.origins
    rows = _miss_points(*around.obstacles, *poses, contacts.spans, openings, shut)
    index, opening = rows[:, 0].astype(int), rows[:, 1].copy()
    some, (distinct, repeat) = contacts[index], np.unique(index, return_inverse=True)
    once, shares = contacts[distinct], around.shadows.shares
    states = np.stack(
        [
            shares(some.rotations, some.origins, opening, fingers),
            shares(once.rotations, once.origins, once.spans + 2 * _MASK_TOLERANCE, pads)[repeat],
            shares(once.rotations, once.origins, 0 * once.spans, palm)[repeat],
        ]
    ).T
    safe = ~states[COVERED].any(axis=1)
    solid, unseen = states[LIKELY_SOLID, safe], states[UNSEEN, safe]
    return Paths(index[safe], solid, unseen, *rows[safe, 1:].T)


@cache
def _hand(gripper: Gripper) -> tuple[np.ndarray, ...]:
    """The shut hand's swept boxes, and places to probe in its fingers, pads and palm."""
    shut = gripper.swept(0.0)
    fingers = np.concatenate([_lattice(box, (2, 2, 3)) for box in shut[:4]])
    # Past the tips too: a hidden side that flares out there is only the edge of something large.
    longer = shut[[0, 2]] + [(0, 0, 0), (0, 0, _PAST_TIPS)]
    pads = np.concatenate([_lattice(box, (2, 1, 3)) for box in longer])
    return shut, fingers, pads, _lattice(shut[4], (2, 9, 5))


def _lattice(box: np.ndarray, counts: tuple[int, int, int]) -> np.ndarray:
    """Points through a box, out to just inside its faces."""
    steps = [np.linspace(0.08, 0.92, count) if count > 1 else [0.2] for count in counts]
    return box[0] + np.stack(np.meshgrid(*steps), -1).reshape(-1, 3) * (box[1] - box[0])


@njit(cache=True, nogil=True, fastmath=True)
def _miss_points(
    points: np.ndarray,
    kinds: np.ndarray,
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
    beside = np.empty((len(points), 4))
    for grasp in range(len(origins)):
        widest, contact = openings[grasp].max(), spans[grasp] / 2 + _MASK_TOLERANCE
        if widest == 0:
            continue
        pose = rotations[grasp], origins[grasp]
        palm_room, size = _sweep_palm(points, kinds, balls, starts, *pose, widest, shut, beside)
        if palm_room < _MARGIN:
            continue
        held, others, close = 0, 0, 0
        for point in range(size):
            outside, y, kind = beside[point, 0], beside[point, 1], beside[point, 3]
            is_met = (y < contact) & (kind != GROUND)
            held += is_met & (outside < 0) & (kind == HELD)
            others += is_met & (outside < 0) & (kind != HELD)
            close += is_met & (outside < _MASK_TOLERANCE) & (kind != HELD)
        if held <= _MIN_HELD_SHARE * (held + others):
            continue
        for option, opening in enumerate(openings[grasp]):
            if opening == 0 or (option and opening == openings[grasp, option - 1]):
                continue
            room, intruders, scuffs = _open_fingers(beside[:size], opening / 2, contact, shut)
            if room >= _MARGIN and intruders <= _MAX_INTRUDERS:
                foreign = close / (held + close)
                values = (float(grasp), opening, room, palm_room, foreign, intruders, scuffs)
                for column in range(7):
                    rows[count, column] = values[column]
                count += 1
    return rows[:count]


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _folded(
    points: np.ndarray, point: int, r: np.ndarray, origin: np.ndarray
) -> tuple[float, float, float]:
    """A point in the grasp's frame, without the signs of x and y: the hand is symmetric."""
    a, b, c = (
        points[point, 0] - origin[0],
        points[point, 1] - origin[1],
        points[point, 2] - origin[2],
    )
    return (
        abs(a * r[0, 0] + b * r[1, 0] + c * r[2, 0]),
        abs(a * r[0, 1] + b * r[1, 1] + c * r[2, 1]),
        a * r[0, 2] + b * r[1, 2] + c * r[2, 2],
    )


@njit(cache=True, nogil=True, fastmath=True)
def _sweep_palm(
    points: np.ndarray,
    kinds: np.ndarray,
    balls: np.ndarray,
    starts: np.ndarray,
    rotation: np.ndarray,
    origin: np.ndarray,
    opening: float,
    shut: np.ndarray,
    beside: np.ndarray,
) -> tuple[float, int]:
    """The palm's room, and how many rows of `beside` now hold the points near the fingers.

    A row is how far a point lies outside the slot that the fingers slide in, its y, z and kind.
    """
    half_width, ahead, outermost = shut[0, 1, 0], shut[0, 1, 2], opening / 2 + shut[1, 1, 1]
    palm_x, palm_y, behind, start = shut[4, 1, 0], shut[4, 1, 1], shut[4, 1, 2], shut[4, 0, 2]
    room, size = AMPLE, 0
    for ball in range(len(balls)):
        x, y, z = _folded(balls, ball, rotation, origin)
        from_palm = max(x - palm_x, y - palm_y, z - behind, start - z)
        from_fingers = max(x - half_width, y - outermost, z - ahead, behind - z)
        if min(from_palm - room, from_fingers - AMPLE) > balls[ball, 3]:
            continue
        for point in range(starts[ball], starts[ball + 1]):
            x, y, z = _folded(points, point, rotation, origin)
            is_ground = kinds[point] == GROUND
            room = min(room, max(x - palm_x, y - palm_y, z - behind, start - z) + is_ground)
            outside = max(x - half_width, z - ahead, behind - z)
            beside[size, 0], beside[size, 1], beside[size, 2] = outside, y, z
            beside[size, 3] = kinds[point]
            size += max(outside, y - outermost) < AMPLE * (not is_ground)
        if room < _MARGIN:
            break
    return room, size


@njit(cache=True, nogil=True, fastmath=True)
def _open_fingers(
    beside: np.ndarray, inner: float, contact: float, shut: np.ndarray
) -> tuple[float, float, float]:
    """Room, intruders and scuffs, for pads `inner` from the middle that will close to `contact`."""
    thickness, knuckle, knee = shut[0, 1, 1], shut[1, 1, 1], shut[1, 1, 2]
    room, intruders, scuffs = AMPLE, 0.0, 0.0
    for point in range(len(beside)):
        outside, y, z, kind = beside[point, 0], beside[point, 1], beside[point, 2], beside[point, 3]
        aside = min(y - inner - thickness, max(y - inner - knuckle, z - knee))
        gap, is_between = max(outside, inner - y, aside), (outside < 0) & (y < inner)
        scuffs += (kind == GROUND) & (gap < 0)
        intruders += (kind != GROUND) & is_between & (y > contact)
        room = min(room, gap + (kind == GROUND) - ((kind == AVOIDED) & is_between))
        if room < _MARGIN:
            break
    return room, intruders, scuffs
