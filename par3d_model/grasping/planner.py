"""Survey, try everywhere, try again near the best, and thin out."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from par3d_model.geometry.voxels import voxelize
from par3d_model.grasping.collision import find_paths
from par3d_model.grasping.cone import Cone
from par3d_model.grasping.contacts import Contacts, close_pads
from par3d_model.grasping.gripper import Gripper
from par3d_model.grasping.pull import find_pull
from par3d_model.grasping.ranking import cost, hold_terms, path_terms
from par3d_model.grasping.sampling import Tries, spread_tries, tries_near
from par3d_model.grasping.surroundings import VOXEL, Surroundings, survey
from par3d_model.results import Grasp
from par3d_model.upright_cloud import UprightCloud

MAX_GRASPS = 10
MAX_SPACING = 0.009
_FROM_ABOVE = Cone((0, 0, -1), np.pi / 2)
_FROM_THE_FRONT = np.radians(50)
_SURFACE_POINTS = 1200
_BATCH, _ENOUGH_PATHS = 256, 300
_MAX_COST = 5.0
_SAME_POSE = 0.004
_WORTH_OFFERING = 0.7  # more cost than the best grasp's
_SAME_PLACE, _SAME_DIRECTION = 0.015, np.cos(np.radians(30))


@dataclass(frozen=True)
class _Found:
    contacts: Contacts
    openings: np.ndarray
    costs: np.ndarray


def is_too_sparse(xyz: np.ndarray) -> bool:
    """Whether a finger could pass between an object's points."""
    points = voxelize(xyz, 0.002).centroids
    probes = points[:: len(points) // 300 + 1]
    if len(points) > 20_000:  # of furniture, a few patches tell as much
        probes = probes[::10]
        points = points[KDTree(probes).query(points, distance_upper_bound=0.02)[0] < np.inf]
    return bool(np.median(KDTree(points).query(probes, k=[3])[0]) > MAX_SPACING)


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
    around, pull = survey(cloud, gripper, whole, held, avoided), find_pull(cloud, whole, held)
    if not len(around.surface):
        return []
    if approach:
        cone = Cone(cloud.rotation @ approach.axis, approach.half_angle)
    else:
        cone = _FROM_ABOVE if pull is None else Cone(-pull, _FROM_THE_FRONT)
    surface = voxelize(around.surface, VOXEL, _SURFACE_POINTS).centroids

    def search(tries: Tries, earlier: list[_Found]) -> _Found:
        contacts = close_pads(surface, around.support, gripper, tries)
        return _distinct([*earlier, *_reachable(around, gripper, contacts, pull)])

    found = search(spread_tries(surface, cone), [])
    found = search(tries_near(found.contacts.rotations, found.contacts.seeds, cone), [found])
    limit = min(found.costs.min(initial=np.inf) + _WORTH_OFFERING, _MAX_COST)
    grasps = []
    for index in np.flatnonzero(found.costs < limit):
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = found.contacts.rotations[index], found.contacts.origins[index]
        pose = cloud.to_cloud_frame(pose)
        wrist = pose @ gripper.wrist(found.contacts.spans[index])
        width, score = float(found.openings[index]), float(np.exp(-found.costs[index] / 2))
        grasps.append(Grasp(pose, width, score, wrist, None if pull is None else pull @ cloud.rotation))
    return grasps


def _reachable(
    around: Surroundings, gripper: Gripper, contacts: Contacts, pull: np.ndarray | None
) -> list[_Found]:
    """Check the firmest contacts first, until the rest could not be worth offering."""
    costs = cost(hold_terms(contacts, around, pull))
    order, found, limit = np.argsort(costs, kind="stable"), [], _MAX_COST
    # Neighbouring seeds end in much the same pose.
    poses = np.column_stack([contacts.origins / _SAME_POSE, contacts.rotations.reshape(-1, 9) * 50])
    keys = np.floor(poses[order]) @ np.random.default_rng(0).random(12)
    order = order[np.sort(np.unique(keys, return_index=True)[1])]
    for batch in np.array_split(order, len(order) // _BATCH + 1):
        some = contacts[batch]
        paths = find_paths(around, gripper, some)
        totals = costs[batch][paths.contact] + cost(path_terms(paths, some))
        found.append(_Found(some[paths.contact], paths.openings, totals))
        limit = min(limit, totals.min(initial=np.inf) + _WORTH_OFFERING)
        good = sum((each.costs < limit).sum() for each in found)
        if costs[batch].max(initial=0) + 0.3 > limit or good > _ENOUGH_PATHS:
            break
    return found


def _distinct(batches: list[_Found]) -> _Found:
    """The best, less any that is nearly the same as a better one."""
    columns = zip(*(vars(each.contacts).values() for each in batches), strict=True)
    contacts = Contacts(*map(np.concatenate, columns))
    openings = np.concatenate([each.openings for each in batches])
    costs = np.concatenate([each.costs for each in batches])
    left, kept = np.argsort(costs, kind="stable"), []
    while len(left) and len(kept) < MAX_GRASPS:
        kept.append(left[0])
        origins, axes = contacts.origins[left], contacts.rotations[left, :, 1:]
        near = np.linalg.norm(origins - origins[0], axis=1) < _SAME_PLACE
        aligned = np.abs((axes * axes[0]).sum(axis=1)).min(axis=1) > _SAME_DIRECTION
        left = left[~(near & aligned)]
    index = np.array(kept, int)
    return _Found(contacts[index], openings[index], costs[index])
