"""What counts against a grasp. Each fault has a weight, and their costs add up."""

from __future__ import annotations

import numpy as np

from par3d_model.grasping.collision import AMPLE, Paths
from par3d_model.grasping.contacts import Contacts
from par3d_model.grasping.surroundings import Surroundings

# Log odds, from benchmarks/grasp_sim/fit.py. A real arm is less exact than a simulated one, so
# `shallow`, `barely_open`, `intruders` and `scuffs` are set higher than the fit has them.
HOLD_WEIGHTS = {
    "skew": 1.57,
    "taper": 1.42,
    "shallow": 1.0,
    "short_of_widest": 1.0,
    "small_contact": 0.28,
    "wide": 0.08,
    "near_support": 0.1,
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
    "fingers_unseen": 0.99,
    "pads_unseen": 0.41,
    "palm_unseen": 2.83,
}
WEIGHTS = np.array([*HOLD_WEIGHTS.values(), *PATH_WEIGHTS.values()])
_FULL_BITE, _AMPLE_HEIGHT, _LEVER = 0.018, 0.006, 0.1


def hold_faults(contacts: Contacts, around: Surroundings, pull: np.ndarray | None) -> np.ndarray:
    """(C, len(HOLD_WEIGHTS)): why the pads might lose their hold."""
    _, closing, approach = contacts.rotations.transpose(2, 0, 1)
    sight = contacts.origins - around.sensor
    sight /= np.linalg.norm(sight, axis=1, keepdims=True) + 1e-9
    is_lifted = pull is None
    torque = np.cross(around.centre - contacts.origins, (0, 0, 1)) / _LEVER * is_lifted
    twist = np.abs(_dot(torque, closing))  # which only friction resists
    blind, is_low = _dot(closing, sight) ** 2, _lack(contacts.heights, _AMPLE_HEIGHT)
    # A round thing is widest half its breadth behind its top, and is squeezed out short of there.
    widest = contacts.spans / 2 + _FULL_BITE / 2
    faults = {
        "skew": contacts.skews**2,
        "taper": contacts.tapers**2,
        "shallow": _lack(contacts.bites, _FULL_BITE) ** 2,
        "short_of_widest": _lack(contacts.bites, widest) * (1 - is_low),
        "small_contact": 1 - contacts.areas,
        "wide": contacts.spans / 0.08,
        "near_support": is_low**2,
        "closes_along_grain": _dot(closing, contacts.grains) ** 2,
        "comes_along_grain": _dot(approach, contacts.grains) ** 2,
        "twist": twist,
        "twist_on_small_contact": twist * (1 - contacts.areas),
        "lever": np.linalg.norm(torque, axis=1),
        "closes_along_sight": blind,
        "comes_across_sight": (1 - _dot(approach, sight)) / 2,
        "not_from_above": (1 + approach[:, 2]) * is_lifted,
        "not_along_pull": 0 * blind if pull is None else 1 + approach @ pull,
        # A handle on furniture cannot slide to the middle of the fingers as a loose thing does.
        "off_centre_on_fixture": blind * (not is_lifted),
    }
    return np.stack([faults[name] for name in HOLD_WEIGHTS], axis=1)


def path_faults(paths: Paths, contacts: Contacts) -> np.ndarray:
    """(P, len(PATH_WEIGHTS)): why the hand might meet something first."""
    faults = {
        "fingers_tight": _lack(paths.finger_room, AMPLE) ** 2,
        "barely_open": np.exp((contacts.spans[paths.contact] - paths.openings) / 0.02),
        "palm_tight": _lack(paths.palm_room, AMPLE) ** 2,
        "foreign": paths.foreign,
        "intruders": paths.intruders,
        "scuffs": paths.scuffs,
    }
    for index, name in enumerate(("fingers", "pads", "palm")):
        faults[f"{name}_in_solid"] = paths.solid[:, index]
        faults[f"{name}_unseen"] = paths.unseen[:, index]
    return np.stack([faults[name] for name in PATH_WEIGHTS], axis=1)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", first, second)


def _lack(values: np.ndarray, enough: float | np.ndarray) -> np.ndarray:
    return np.maximum(1 - values / enough, 0)
