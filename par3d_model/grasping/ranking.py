"""What counts against a grasp. Each fault has a weight, and their costs add up."""

from __future__ import annotations

import numpy as np

from par3d_model.grasping.collision import Paths
from par3d_model.grasping.contacts import Contacts
from par3d_model.grasping.surroundings import Surroundings
from par3d_model.grasping.sweep import AMPLE

# Log odds, from benchmarks/grasp_sim/fit.py. Those for `shallow`, `slanted_near_support`,
# `barely_open`, `intruders`, `scuffs` and `fingers_in_hole` are chosen, not fitted.
HOLD_WEIGHTS = {
    "skew": 1.57,
    "taper": 1.42,
    "shallow": 1.0,
    "short_of_widest": 1.0,
    "small_contact": 0.28,
    "wide": 0.08,
    "near_support": 0.1,
    "slanted_near_support": 0.7,
    "closes_along_grain": 2.1,
    "comes_along_grain": 0.2,
    "twist": 0.72,
    "twist_on_small_contact": 0.12,
    "lever": 1.23,
    "closes_along_sight": 0.66,
    "comes_across_sight": 0.08,
    "not_from_above": 0.29,
    "not_along_pull": 0.6,
    "off_centre_on_fixture": 2.36,
}
PATH_WEIGHTS = {
    "fingers_tight": 0.59,
    "barely_open": 0.2,
    "palm_tight": 0.36,
    "foreign": 1.29,
    "intruders": 0.1,
    "scuffs": 0.03,
    "fingers_in_solid": 8.53,
    "pads_in_solid": 0.97,
    "palm_in_solid": 10.36,
    "fingers_in_hole": 0.7,
    "fingers_unseen": 0.99,
    "pads_unseen": 0.41,
    "palm_unseen": 2.83,
}
WEIGHTS = np.array([*HOLD_WEIGHTS.values(), *PATH_WEIGHTS.values()])
_FULL_BITE, _AMPLE_HEIGHT, _LEVER = 0.018, 0.006, 0.1
_LYING = 0.05
_CROSS_UP = np.cross(np.eye(3), (0, 0, 1))


def hold_faults(contacts: Contacts, around: Surroundings, pull: np.ndarray | None) -> np.ndarray:
    """(C, len(HOLD_WEIGHTS)): why the pads might lose their hold."""
    _, closing, approach = contacts.rotations.transpose(2, 0, 1)
    sight = contacts.origins - around.sensor
    sight /= np.sqrt(_dot(sight, sight))[:, None] + 1e-9
    is_lifted = pull is None
    torque = (around.centre - contacts.origins) @ _CROSS_UP * (is_lifted / _LEVER)
    twist = np.abs(_dot(torque, closing))  # which only friction resists
    blind, is_low = _dot(closing, sight) ** 2, _lack(contacts.heights, _AMPLE_HEIGHT)
    # A round thing is widest half its breadth behind its top, and is squeezed out short of there.
    widest = contacts.spans / 2 + _FULL_BITE / 2
    is_lying = _lack(around.support.heights(contacts.origins), _LYING) * is_lifted
    faults = {
        "skew": contacts.skews**2,
        "taper": contacts.tapers**2,
        "shallow": _lack(contacts.bites, _FULL_BITE) ** 2,
        "short_of_widest": _lack(contacts.bites, widest) * (1 - is_low),
        "small_contact": 1 - contacts.areas,
        "wide": contacts.spans / 0.08,
        "near_support": is_low**2,
        "slanted_near_support": np.sqrt(_dot(approach[:, :2], approach[:, :2])) * is_lying,
        "closes_along_grain": _dot(closing, contacts.grains) ** 2,
        "comes_along_grain": _dot(approach, contacts.grains) ** 2,
        "twist": twist,
        "twist_on_small_contact": twist * (1 - contacts.areas),
        "lever": np.sqrt(_dot(torque, torque)),
        "closes_along_sight": blind,
        "comes_across_sight": (1 - _dot(approach, sight)) / 2,
        "not_from_above": (1 + approach[:, 2]) * is_lifted,
        "not_along_pull": 0 * blind if pull is None else 1 + approach @ pull,
        # A handle on furniture cannot slide to the middle of the fingers as a loose thing does.
        "off_centre_on_fixture": blind * (not is_lifted),
    }
    return np.array([faults[name] for name in HOLD_WEIGHTS]).T


def path_faults(paths: Paths, contacts: Contacts) -> np.ndarray:
    """(P, len(PATH_WEIGHTS)): why the hand might meet something first."""
    faults = {
        "fingers_tight": _lack(paths.finger_room, AMPLE) ** 2,
        "barely_open": np.exp((contacts.spans[paths.contact] - paths.openings) / 0.02),
        "palm_tight": _lack(paths.palm_room, AMPLE) ** 2,
        "foreign": paths.foreign,
        "intruders": paths.intruders,
        "scuffs": paths.scuffs,
        "fingers_in_hole": paths.holes[:, 0],
    }
    for index, name in enumerate(("fingers", "pads", "palm")):
        faults[f"{name}_in_solid"] = paths.solid[:, index]
        faults[f"{name}_unseen"] = paths.unseen[:, index]
    return np.array([faults[name] for name in PATH_WEIGHTS]).T


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", first, second)


def _lack(values: np.ndarray, enough: float | np.ndarray) -> np.ndarray:
    return np.maximum(1 - values / enough, 0)
