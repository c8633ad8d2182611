"""How well a grasp should hold, and how safe the way in should be. Costs add up."""

from __future__ import annotations

import numpy as np

from par3d_model.grasping.collision import AMPLE, Paths
from par3d_model.grasping.contacts import Contacts
from par3d_model.grasping.surroundings import Surroundings

W = dict(skew=1.0, taper=1.0, shallow=1.0, small=0.7, wide=0.2, low=0.2, twist=0.8, lever=0.3, blind=0.3, level=0.2, away=0.2,
   tight=0.6, narrow=0.2, palm=0.4, foreign=1.5, intruders=0.1, scuffs=0.03, solid_f=8, solid_c=1, solid_p=10, unseen_f=0.5, unseen_c=0.2, unseen_p=1.5)


def hold_terms(contacts: Contacts, around: Surroundings, pull: np.ndarray | None) -> dict[str, np.ndarray]:
    _, closing, approach = contacts.rotations.transpose(2, 0, 1)
    sight = contacts.origins - around.sensor
    sight /= np.linalg.norm(sight, axis=1, keepdims=True) + 1e-9
    torque = np.cross(around.centre - contacts.origins, (0, 0, 1)) * (pull is None)
    return {
        "skew": contacts.skews**2,
        "taper": contacts.tapers**2,
        "shallow": np.maximum(1 - contacts.bites / 0.018, 0) ** 2,
        "small": 1 - contacts.areas,
        "wide": contacts.spans / 0.08,
        "low": np.maximum(1 - contacts.heights / 0.006, 0) ** 2,
        "twist": np.abs((torque * closing).sum(axis=1)) / 0.1,
        "lever": np.linalg.norm(torque, axis=1) / 0.1,
        "blind": (closing * sight).sum(axis=1) ** 2,
        "level": 1 + approach[:, 2] if pull is None else 5 * (1 + approach @ pull),
        "away": (1 - (approach * sight).sum(axis=1)) / 2,
    }


def path_terms(paths: Paths, contacts: Contacts) -> dict[str, np.ndarray]:
    return {
        "tight": (1 - paths.finger_room / AMPLE) ** 2,
        "narrow": np.exp(-(paths.openings - contacts.spans[paths.contact]) / 0.02),
        "palm": (1 - paths.palm_room / AMPLE) ** 2,
        "foreign": paths.foreign,
        "intruders": paths.intruders,
        "scuffs": paths.scuffs,
        **dict(zip(("solid_f", "solid_c", "solid_p"), paths.solid.T)),
        **dict(zip(("unseen_f", "unseen_c", "unseen_p"), paths.unseen.T)),
    }


def cost(terms: dict[str, np.ndarray]) -> np.ndarray:
    return np.sum([W[name] * values for name, values in terms.items()], axis=0)
