"""Whether an open gripper can reach a pose, and closes there on nothing but its target."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from par3d_model.grasping.contacts import MIN_CLEARANCE, MIN_HEIGHT, Contacts
from par3d_model.grasping.gripper import Gripper, shut_boxes
from par3d_model.grasping.shadows import COVERED, LIKELY_SOLID, NO_RETURN, UNSEEN
from par3d_model.grasping.surroundings import Surroundings
from par3d_model.grasping.sweep import MASK_TOLERANCE, miss_points

_CLEARANCES = np.array([MIN_CLEARANCE, 0.007, 0.013, 0.022])  # tried on each side of what is held
_PAST_TIPS = 0.008


@dataclass(frozen=True)
class Paths:
    """P ways in that touch no measured point. A contact may have several, or none."""

    contact: np.ndarray
    """(P,) indices."""
    solid: np.ndarray
    """(P, 3) the share of the open fingers, the shut pads and the palm in what is likely solid."""
    unseen: np.ndarray
    """(P, 3) likewise, that is otherwise hidden."""
    holes: np.ndarray
    """(P, 3) likewise, where no depth was measured."""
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
    openings = np.minimum(contacts.spans[:, None] + 2 * _CLEARANCES, gripper.max_opening)
    slant = around.support.normal_in(contacts.rotations)
    floor = around.support.heights(contacts.origins)[:, None]
    openings[floor + gripper.lowest(slant, openings) < MIN_HEIGHT] = 0
    poses = contacts.rotations, contacts.origins
    rows = miss_points(*around.obstacles, *poses, contacts.spans, openings, shut)
    index, opening = rows[:, 0].astype(int), rows[:, 1].copy()
    is_first = index.searchsorted(index) == np.arange(len(index))  # of its contact's openings
    once, repeat = index[is_first], is_first.cumsum() - 1

    def shares(chosen: np.ndarray, widths: np.ndarray, probes: np.ndarray) -> np.ndarray:
        rotations, origins = (each.take(chosen, axis=0) for each in poses)
        return around.shadows.shares(rotations, origins, widths, probes)

    states = np.stack(
        [
            shares(index, opening, fingers),
            shares(once, contacts.spans[once] + 2 * MASK_TOLERANCE, pads)[repeat],
            shares(once, np.zeros(len(once)), palm)[repeat],
        ]
    ).T
    safe = ~states[COVERED].any(axis=1)
    solid, unseen, holes = states[LIKELY_SOLID, safe], states[UNSEEN, safe], states[NO_RETURN, safe]
    return Paths(index[safe], solid, unseen, holes, *rows[safe, 1:].T)


@lru_cache
def _hand(gripper: Gripper) -> tuple[np.ndarray, ...]:
    """The shut hand's swept boxes, and places to probe in its fingers, pads and palm."""
    shut = shut_boxes(gripper)
    fingers = np.concatenate([_lattice(box, (2, 2, 3)) for box in shut[:4]])
    # Past the tips too: a hidden side that flares out there is only the edge of something large.
    longer = shut[[0, 2]] + [(0, 0, 0), (0, 0, _PAST_TIPS)]
    pads = np.concatenate([_lattice(box, (2, 1, 3)) for box in longer])
    return shut, fingers, pads, _lattice(shut[4], (2, 9, 5))


def _lattice(box: np.ndarray, counts: tuple[int, int, int]) -> np.ndarray:
    """Points through a box, out to just inside its faces."""
    steps = [np.linspace(0.08, 0.92, count) if count > 1 else [0.2] for count in counts]
    return box[0] + np.stack(np.meshgrid(*steps), -1).reshape(-1, 3) * (box[1] - box[0])
