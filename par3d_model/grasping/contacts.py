"""How the pads would meet the surface, before any check for collisions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from par3d_model.grasping.gripper import Gripper, shut_boxes
from par3d_model.grasping.halves import in_halves
from par3d_model.grasping.lanes import in_rows
from par3d_model.grasping.pads import close_on
from par3d_model.grasping.sampling import Tries
from par3d_model.grasping.surroundings import Surroundings
from par3d_model.grasping.sweep import palm_depths

MIN_CLEARANCE = 0.003  # between an open finger and what it will hold
MIN_HEIGHT = 0.0012  # of the hand over the support
_DEPTHS = np.reshape((0.002, 0.009, 0.016, 0.024), (-1, 1, 1))  # of the origin, behind the seed
# Of the hand, where the support is in the way of those.
_HEIGHTS = np.reshape((0.008, 0.005, 0.003, 0.0015), (-1, 1, 1))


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
        return Contacts(*(each.take(index, axis=0) for each in vars(self).values()))


def close_pads(
    surface: np.ndarray, around: Surroundings, gripper: Gripper, tries: Tries
) -> Contacts:
    """Centre the hand on the wall at each try, at a few depths. Keep what it closes on squarely."""
    support, slant = around.support, around.support.normal_in(tries.rotations)
    pad = (gripper.finger_width / 2, gripper.finger_length, gripper.tip_length)
    limits = gripper.max_opening - 2 * MIN_CLEARANCE, gripper.finger_thickness + 2 * MIN_CLEARANCE
    depths, points = _depths(around, gripper, tries, slant, limits[0] / 2), in_rows(surface)

    def close(some: slice) -> np.ndarray:
        own = tries.rotations[some], tries.seeds[some], depths[:, some]
        turns, places, steps = map(np.ascontiguousarray, own)
        return close_on(points, turns, places, steps, pad, *limits)

    rows = in_halves(close, len(tries.rotations))
    (turn, place), rows = rows[:, :2].T.astype(int), rows[:, 2:]
    index = turn * tries.seeds.shape[1] + place
    seeds, grains = (
        each.reshape(-1, 3).take(index, axis=0) for each in (tries.seeds, tries.grains)
    )
    rotations, slant = tries.rotations.take(turn, axis=0), slant.take(turn, axis=0)
    origins = seeds + rotations[:, :, 1] * rows[:, :1] + rotations[:, :, 2] * rows[:, 1:2]
    opened = rows[:, 2:3] + 4 * MIN_CLEARANCE
    heights = support.heights(origins) + gripper.lowest(slant, opened)[:, 0]
    spans, skews, tapers, bites, areas = np.ascontiguousarray(rows[:, 2:].T)
    return Contacts(rotations, seeds, grains, origins, spans, skews, tapers, bites, areas, heights)


def _depths(
    around: Surroundings, gripper: Gripper, tries: Tries, slant: np.ndarray, shift: float
) -> np.ndarray:
    """(D, R, S) for each try, or -1 where the palm must hit something however it is centred.

    Most tries end so, and a sample of the obstacles shows that before any pads are closed.
    """
    drops = gripper.lowest(slant, np.array(4 * MIN_CLEARANCE))
    room = around.support.heights(tries.seeds) + drops - _HEIGHTS
    depths = np.minimum(_DEPTHS, room / np.maximum(-slant[:, 2:], 1e-6))
    poses, shut = (tries.rotations, tries.seeds), shut_boxes(gripper)
    limits = palm_depths(around.obstacles.blockers, *poses, depths[-1], shut, shift)
    return np.where(depths < limits, depths, -1)
