"""Survey, try everywhere, try again near the best, and thin out."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.special import expit

from par3d_model.geometry.boxes import centroid, squared_distances
from par3d_model.geometry.voxels import voxelize
from par3d_model.grasping.collision import find_paths
from par3d_model.grasping.cone import Cone
from par3d_model.grasping.contacts import Contacts, close_pads
from par3d_model.grasping.gripper import Gripper
from par3d_model.grasping.lanes import kernel, three
from par3d_model.grasping.pull import find_pull
from par3d_model.grasping.ranking import WEIGHTS, hold_faults, path_faults
from par3d_model.grasping.sampling import Tries, spread_tries, tries_near
from par3d_model.grasping.surroundings import VOXEL, survey
from par3d_model.results import Grasp
from par3d_model.upright_cloud import UprightCloud

MAX_GRASPS = 10
MAX_SPACING = 0.009
_FROM_ABOVE = Cone((0, 0, -1), np.pi / 2)
_FROM_THE_FRONT = np.radians(50)
_SPACING_POINTS = 3000
_SURFACE_POINTS = (900, 5000)  # coarse and fine
_EVEN_ODDS, _USUAL_PATH_COST = 3.0, 0.3
_BATCH = 256
_MAX_COST = 3.75  # dearer grasps fail more often than they hold
_SAME_POSE = 0.004
_MIXERS = np.random.default_rng(0).integers(1 << 32, size=12).astype(float)  # sums are exact
_WORTH_OFFERING = 1.0  # more cost than the best grasp's
_SAME_PLACE, _SAME_DIRECTION = 0.015, np.cos(np.radians(30))


@dataclass(frozen=True)
class Found:
    """G distinct grasps that touch no measured point, best first."""

    contacts: Contacts
    openings: np.ndarray
    faults: np.ndarray
    """(G, len(WEIGHTS))."""
    costs: np.ndarray


def is_too_sparse(xyz: np.ndarray, whole: np.ndarray, held: np.ndarray) -> bool:
    """Whether a finger could pass between an object's points, around where it is to be held."""
    points = xyz.compress(whole, axis=0)
    if len(points) > _SPACING_POINTS and held.any():
        distances = squared_distances(points, centroid(xyz.compress(held, axis=0)))
        points = points.take(np.argpartition(distances, _SPACING_POINTS)[:_SPACING_POINTS], axis=0)
    points = voxelize(points, 0.002).centroids
    company = _company(np.ascontiguousarray(points.T), len(points) // 300 + 1)
    return bool(np.mean(company < 2) >= 0.5)


def plan_grasps(
    cloud: UprightCloud,
    gripper: Gripper,
    whole: np.ndarray,
    held: np.ndarray,
    avoided: np.ndarray,
    approach: Cone | None = None,
) -> list[Grasp]:
    """Distinct grasps in the cloud's own frame, best first.

    The (N,) masks are the object, the points of it to close on, and those never to touch.
    """
    if not held.any():
        return []
    search = Search(cloud, gripper, whole, held, avoided, approach)
    found = search.best(WEIGHTS)
    limit = _limit(found.costs)
    return [search.grasp(found, index) for index in np.flatnonzero(found.costs < limit).tolist()]


class Search:
    """One target's surroundings, and the grasps that they allow."""

    def __init__(
        self,
        cloud: UprightCloud,
        gripper: Gripper,
        whole: np.ndarray,
        held: np.ndarray,
        avoided: np.ndarray,
        approach: Cone | None = None,
    ) -> None:
        self.cloud, self.gripper = cloud, gripper
        self.around = survey(cloud, gripper, whole, held, avoided)
        self.pull = find_pull(cloud, whole, held)
        if approach:
            self.cone = Cone(cloud.rotation @ approach.axis, approach.half_angle)
        else:
            self.cone = _FROM_ABOVE if self.pull is None else Cone(-self.pull, _FROM_THE_FRONT)

    def best(self, weights: np.ndarray) -> Found:
        """Try everywhere on a thinned surface, and then near the best on a fine one."""
        coarse, fine = (
            voxelize(self.around.surface, VOXEL, most).centroids for most in _SURFACE_POINTS
        )
        rough = self._try(coarse, spread_tries(coarse, self.cone), weights).contacts
        near = tries_near(rough.rotations, rough.seeds, rough.grains, self.cone)
        return self._try(fine, near, weights)

    def grasp(self, found: Found, index: int) -> Grasp:
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = found.contacts.rotations[index], found.contacts.origins[index]
        pose = self.cloud.to_cloud_frame(pose)
        return Grasp(
            pose,
            float(found.openings[index]),
            float(expit(_EVEN_ODDS - found.costs[index])),
            pose @ self.gripper.wrist(found.contacts.spans[index]),
            None if self.pull is None else self.pull @ self.cloud.rotation,
        )

    def _try(self, surface: np.ndarray, tries: Tries, weights: np.ndarray) -> Found:
        """Check the firmest contacts first, until the rest could not be worth offering."""
        contacts = close_pads(surface, self.around, self.gripper, tries)
        faults = hold_faults(contacts, self.around, self.pull)
        costs = faults @ weights[: faults.shape[1]]
        order = np.argsort(costs, kind="stable")
        waiting = order[np.sort(np.unique(_pose_keys(contacts)[order], return_index=True)[1])]
        poses, floors = (contacts.rotations, contacts.origins), costs + _USUAL_PATH_COST
        batches = []
        while True:
            batch, waiting = waiting[:_BATCH], waiting[_BATCH:]
            some = contacts[batch]
            paths = find_paths(self.around, self.gripper, some)
            every = np.hstack([faults[batch[paths.contact]], path_faults(paths, some)])
            batches.append((batch[paths.contact], paths.openings, every))
            index, openings, every = map(np.concatenate, zip(*batches, strict=True))
            totals = every @ weights
            kept, limit = _distinct(*poses, index, totals.argsort(kind="stable")), _limit(totals)
            waiting = waiting[~_is_outdone(*poses, waiting, floors, index[kept], totals[kept])]
            is_enough = np.count_nonzero(totals[kept] < limit) == MAX_GRASPS
            if is_enough or not len(waiting) or floors[waiting[0]] > limit:
                break
            batches = [(index[kept], openings[kept], every[kept])]
        return Found(contacts[index[kept]], openings[kept], every[kept], totals[kept])


def _limit(costs: np.ndarray) -> float:
    """The most that a grasp among these may cost, and still be offered."""
    return min(costs.min(initial=np.inf) + _WORTH_OFFERING, _MAX_COST)


def _pose_keys(contacts: Contacts) -> np.ndarray:
    """Neighbouring seeds end in much the same pose, which need be checked only once."""
    places, turns = contacts.origins / _SAME_POSE, contacts.rotations.reshape(-1, 9) * 50
    return np.floor(places) @ _MIXERS[:3] + np.floor(turns) @ _MIXERS[3:]


@njit(cache=True, nogil=True)
def _distinct(
    rotations: np.ndarray, origins: np.ndarray, contact: np.ndarray, ranked: np.ndarray
) -> np.ndarray:
    """The best of the ranked paths, less any that is nearly the same as a better one."""
    kept, count = np.empty(MAX_GRASPS, np.int64), 0
    for path in ranked:
        for better in kept[:count]:
            if _is_same(rotations, origins, contact[path], contact[better]):
                break
        else:
            kept[count], count = path, count + 1
            if count == MAX_GRASPS:
                break
    return kept[:count]


@njit(cache=True, nogil=True)
def _is_outdone(
    rotations: np.ndarray,
    origins: np.ndarray,
    waiting: np.ndarray,
    floors: np.ndarray,
    found: np.ndarray,
    costs: np.ndarray,
) -> np.ndarray:
    """Which waiting contacts are nearly the same as a grasp that costs less than they would."""
    outdone = np.zeros(len(waiting), np.bool_)
    for index, contact in enumerate(waiting):
        for rank in range(len(found)):
            if costs[rank] < floors[contact] and _is_same(rotations, origins, contact, found[rank]):
                outdone[index] = True
                break
    return outdone


@njit(cache=True, nogil=True)
def _is_same(rotations: np.ndarray, origins: np.ndarray, first: int, second: int) -> bool:
    square = closing = approach = 0.0
    for axis in range(3):
        square += (origins[first, axis] - origins[second, axis]) ** 2
        closing += rotations[first, axis, 1] * rotations[second, axis, 1]
        approach += rotations[first, axis, 2] * rotations[second, axis, 2]
    return (square < _SAME_PLACE**2) & (min(abs(closing), abs(approach)) > _SAME_DIRECTION)


@kernel
def _company(columns: np.ndarray, step: int) -> np.ndarray:
    """For every `step`th of (3, P) points, how many others lie within `MAX_SPACING`."""
    limit, chosen = np.float32(MAX_SPACING**2), range(0, columns.shape[1], step)
    counts = np.empty(len(chosen), np.int32)
    for index, point in enumerate(chosen):
        (x, y, z), count = three(columns[:, point]), np.int32(-1)
        for other in range(columns.shape[1]):
            a, b, c = columns[0, other] - x, columns[1, other] - y, columns[2, other] - z
            count = np.int32(count + (a * a + b * b + c * c <= limit))
        counts[index] = count
    return counts
