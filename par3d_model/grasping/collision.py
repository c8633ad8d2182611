"""Whether an open gripper can reach a pose, and closes there on nothing but its target."""

from __future__ import annotations

from dataclasses import dataclass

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


@dataclass(frozen=True)
class Paths:
    """P ways in that touch no measured point. A contact may have several, or none."""

    contact: np.ndarray
    """(P,) indices."""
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
    solid: np.ndarray
    """(P, 3) the share of the open fingers, their way shut, and the palm that is likely solid."""
    unseen: np.ndarray
    """(P, 3) likewise, that no sensor saw."""


def find_paths(around: Surroundings, gripper: Gripper, contacts: Contacts) -> Paths:
    shut = gripper.swept(0.0)
    openings = np.minimum(contacts.spans[:, None] + 2 * np.array(_CLEARANCES), gripper.max_opening)
    poses = contacts.rotations, contacts.origins
    rows = _miss_points(around.points, around.kinds, *poses, contacts.spans, openings, shut)
    index, opening = rows[:, 0].astype(int), rows[:, 1]
    some = contacts[index]
    fingers = np.concatenate([_lattice(box, (2, 2, 3)) for box in shut[:4]])
    pads = np.concatenate([_lattice(box, (2, 1, 3)) for box in shut[[0, 2]]])
    palm = _lattice(shut[4], (2, 9, 5))
    closing = np.minimum(some.spans + 2 * _MASK_TOLERANCE, opening)
    places = [
        _placed(some, fingers, opening),
        _placed(some, pads, closing),
        _placed(some, palm, 0 * opening),
    ]
    states = [around.shadows.at(each) for each in places]
    solid, unseen = (
        np.stack([(each >= state).mean(axis=1) for each in states], axis=1)
        for state in (LIKELY_SOLID, UNSEEN)
    )
    slant = around.support.normal @ some.rotations
    boxes = shut + opening[:, None, None, None] * _OPENS
    lowest = (boxes * slant[:, None, None]).min(axis=2).sum(axis=2).min(axis=1)
    safe = around.support.heights(some.origins) + lowest > MIN_HEIGHT
    safe &= ~np.concatenate([each == COVERED for each in states], axis=1).any(axis=1)
    return Paths(index[safe], *rows[safe, 1:].T, solid[safe], unseen[safe])


_OPENS = np.array([0.5, 0.5, -0.5, -0.5, 0])[:, None, None] * (0, 1, 0)


def _lattice(box: np.ndarray, counts: tuple[int, int, int]) -> np.ndarray:
    """Points through a box, out to just inside its faces."""
    steps = [np.linspace(0.08, 0.92, count) if count > 1 else [0.2] for count in counts]
    return box[0] + np.stack(np.meshgrid(*steps), -1).reshape(-1, 3) * (box[1] - box[0])


def _placed(contacts: Contacts, shut: np.ndarray, openings: np.ndarray) -> np.ndarray:
    """(C, K, 3): K points on a shut gripper, at each pose and opening."""
    local = shut + openings[:, None, None] * np.sign(shut) * (0, 0.5, 0)
    return local @ contacts.rotations.transpose(0, 2, 1) + contacts.origins[:, None]


@njit(cache=True, nogil=True, fastmath=True)
def _miss_points(
    points: np.ndarray,
    kinds: np.ndarray,
    rotations: np.ndarray,
    origins: np.ndarray,
    spans: np.ndarray,
    openings: np.ndarray,
    shut: np.ndarray,
) -> np.ndarray:
    """Rows of the first seven fields of `Paths`."""
    rows, count = np.empty((openings.size, 7)), 0
    half_width, thickness, ahead = shut[0, 1]
    knuckle, knee = shut[1, 1, 1], shut[1, 1, 2]
    palm_x, palm_y, behind = shut[4, 1]
    beside = np.empty((len(points), 4))
    for grasp in range(len(origins)):
        r, contact = rotations[grasp], spans[grasp] / 2
        outermost = openings[grasp, -1] / 2 + knuckle + AMPLE
        size, palm_room, held, others, close, intruders = 0, AMPLE, 0, 0, 0, 0
        for point in range(len(points)):
            a = points[point, 0] - origins[grasp, 0]
            b = points[point, 1] - origins[grasp, 1]
            c = points[point, 2] - origins[grasp, 2]
            x = abs(a * r[0, 0] + b * r[1, 0] + c * r[2, 0])
            if x > max(palm_x, half_width) + AMPLE:
                continue
            y = abs(a * r[0, 1] + b * r[1, 1] + c * r[2, 1])
            z, kind = a * r[0, 2] + b * r[1, 2] + c * r[2, 2], kinds[point]
            if kind != GROUND:
                gap = max(x - palm_x, y - palm_y, z - behind, shut[4, 0, 2] - z)
                palm_room = min(palm_room, gap)
                if palm_room < _MARGIN:
                    break
            outside = max(x - half_width, z - ahead, behind - z)
            if outside > AMPLE or y > outermost:
                continue
            beside[size, 0], beside[size, 1], beside[size, 2], beside[size, 3] = outside, y, z, kind
            size += 1
            if y < contact + _MASK_TOLERANCE and kind != GROUND:
                held += outside < 0 and kind == HELD
                others += outside < 0 and kind != HELD
                close += outside < _MASK_TOLERANCE and kind != HELD
        if palm_room < _MARGIN or held <= _MIN_HELD_SHARE * (held + others):
            continue
        for option in range(openings.shape[1]):
            inner = openings[grasp, option] / 2
            if option and inner == openings[grasp, option - 1] / 2:
                break
            room, intruders, scuffs = AMPLE, 0, 0
            for point in range(size):
                outside, y, z = beside[point, 0], beside[point, 1], beside[point, 2]
                aside = min(y - inner - thickness, max(y - inner - knuckle, z - knee))
                gap = max(outside, inner - y, aside)
                if beside[point, 3] == GROUND:
                    scuffs += gap < 0
                    continue
                room = min(room, gap)
                if outside < 0 and y < inner:
                    intruders += y > contact + _MASK_TOLERANCE
                    room = 0.0 if beside[point, 3] == AVOIDED else room
            if room >= _MARGIN and intruders <= _MAX_INTRUDERS:
                foreign = close / (held + close)
                values = (grasp * 1.0, 2 * inner, room, palm_room, foreign, intruders * 1.0, scuffs * 1.0)
                for column in range(7):
                    rows[count, column] = values[column]
                count += 1
    return rows[:count]
