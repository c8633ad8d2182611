"""How the pads would meet the surface, before any check for collisions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from par3d_model.geometry.planes import Plane
from par3d_model.grasping.gripper import Gripper
from par3d_model.grasping.pads import close_on
from par3d_model.grasping.sampling import Tries

MIN_CLEARANCE = 0.003  # between an open finger and what it will hold
MIN_HEIGHT = 0.0012  # of the hand over the support
_DEPTHS = (0.002, 0.009, 0.016, 0.024)  # of the origin behind the place aimed at
_HEIGHTS = (0.008, 0.005, 0.003, 0.0015)  # of the hand, where the support is in the way of those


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


def close_pads(surface: np.ndarray, support: Plane, gripper: Gripper, tries: Tries) -> Contacts:
    """Centre the hand on the wall at each try, at a few depths. Keep what it closes on squarely."""
    rotations, seeds, grains = tries
    slant = support.normal_in(rotations)
    drops = gripper.lowest(slant, np.array(4 * MIN_CLEARANCE))[:, 0]
    room = (support.heights(seeds) + drops)[:, None] - _HEIGHTS
    depths = np.minimum(_DEPTHS, room / np.maximum(-slant[:, 2:], 1e-6))
    pad = (gripper.finger_width / 2, gripper.finger_length, gripper.tip_length)
    limits = gripper.max_opening - 2 * MIN_CLEARANCE, gripper.finger_thickness + 2 * MIN_CLEARANCE
    middle = surface.mean(axis=0)
    columns = np.ascontiguousarray((surface - middle).T, np.float32)
    rows = close_on(columns, rotations, (seeds - middle).astype(float), depths, pad, *limits)
    index = rows[:, 0].astype(int)
    rotations, seeds, grains, slant = (each.take(index, axis=0) for each in (*tries, slant))
    origins = seeds + rotations[:, :, 1] * rows[:, 1:2] + rotations[:, :, 2] * rows[:, 2:3]
    opened = rows[:, 3:4] + 4 * MIN_CLEARANCE
    heights = support.heights(origins) + gripper.lowest(slant, opened)[:, 0]
    spans, skews, tapers, bites, areas = np.ascontiguousarray(rows[:, 3:].T)
    return Contacts(rotations, seeds, grains, origins, spans, skews, tapers, bites, areas, heights)
