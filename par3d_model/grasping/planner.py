"""Sample, rank, check and thin out."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree

from par3d_model.geometry.voxels import voxelize
from par3d_model.grasping.collision import Surroundings
from par3d_model.grasping.cone import Cone
from par3d_model.grasping.gripper import Gripper
from par3d_model.grasping.pull import find_pull
from par3d_model.grasping.ranking import rate
from par3d_model.grasping.sampling import MIN_CLEARANCE, Candidates, sample_grasps
from par3d_model.results import Grasp
from par3d_model.upright_cloud import UprightCloud

MAX_GRASPS = 10
MAX_SPACING = 0.009
# Room on each side of an open finger, in order of preference, and what it does to the score.
_CLEARANCES = ((0.012, 1.0), (0.022, 0.95), (0.006, 0.85), (MIN_CLEARANCE, 0.65))
_BATCH = 512
_FROM_ABOVE = Cone((0, 0, -1), np.pi / 2)
_WORTH_OFFERING = 0.7  # of the best grasp's score
_SAME_PLACE, _SAME_DIRECTION = 0.012, np.cos(np.radians(25))


def is_too_sparse(xyz: np.ndarray) -> bool:
    """Whether a finger could pass between an object's points."""
    points = voxelize(xyz, 0.002, 20_000).centroids
    distances = KDTree(points).query(points[:: len(points) // 300 + 1], k=[3])[0]
    return bool(np.median(distances) > MAX_SPACING)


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
    cone = Cone(cloud.rotation @ approach.axis, approach.half_angle) if approach else _FROM_ABOVE
    candidates = sample_grasps(cloud.xyz[held], gripper, cone)
    surroundings = Surroundings(cloud, gripper, whole, held, avoided)
    scores = rate(candidates, cloud.xyz[whole].mean(axis=0), cloud.viewpoint)
    order = np.argsort(-scores, kind="stable")
    grasps: list[Grasp] = []
    for start in range(0, len(order), _BATCH):
        batch = order[start : start + _BATCH]
        grasps = _distinct(grasps + _clear(surroundings, candidates[batch], scores[batch]))
        only_poor_left = grasps and scores[batch[-1]] < _WORTH_OFFERING * grasps[0].score
        if len(grasps) == MAX_GRASPS or only_poor_left:
            break
    pull, place = find_pull(cloud, whole, held), cloud.to_cloud_frame
    pull = None if pull is None else pull @ cloud.rotation
    return [
        Grasp(place(each.pose), each.width, each.score, place(each.wrist), pull) for each in grasps
    ]


def _clear(surroundings: Surroundings, candidates: Candidates, scores: np.ndarray) -> list[Grasp]:
    grasps = []
    for clearance, factor in _CLEARANCES:
        openings = np.minimum(candidates.spans + 2 * clearance, surroundings.gripper.max_opening)
        clear = surroundings.are_clear(candidates, openings)
        room = np.minimum((openings - candidates.spans) / (4 * MIN_CLEARANCE), 1)
        for index in np.flatnonzero(clear):
            pose = np.eye(4)
            pose[:3, :3], pose[:3, 3] = candidates.rotations[index], candidates.origins[index]
            score = scores[index] * min(factor, 0.3 + 0.7 * room[index])
            wrist = pose @ surroundings.gripper.wrist(candidates.spans[index])
            grasps.append(Grasp(pose, float(openings[index]), float(score), wrist))
        candidates, scores = candidates[~clear], scores[~clear]
    return grasps


def _distinct(grasps: list[Grasp]) -> list[Grasp]:
    grasps = sorted(grasps, key=lambda grasp: -grasp.score)
    poses = np.array([grasp.pose for grasp in grasps]).reshape(-1, 4, 4)
    left = np.ones(len(grasps), bool)
    kept: list[Grasp] = []
    while left.any() and len(kept) < MAX_GRASPS:
        kept.append(grasps[left.argmax()])
        best = kept[-1].pose
        near = np.linalg.norm(poses[:, :3, 3] - best[:3, 3], axis=1) < _SAME_PLACE
        aligned = np.abs((poses[:, :3, 1:3] * best[:3, 1:3]).sum(axis=1)).min(axis=1)
        left &= ~(near & (aligned > _SAME_DIRECTION))
    return kept
