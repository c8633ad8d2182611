"""Three ways to choose a grasp. Each gives one, or the reason for none."""

from __future__ import annotations

from functools import cache

import numpy as np

from grasp_sim.trials import Setup
from par3d_model import Grasp, Gripper, Perceiver, Status
from par3d_model.grasping.planner import is_too_sparse, plan_grasps
from par3d_model.upright_cloud import UprightCloud, make_upright

_UP = (0, 0, 1)
_HAND = Gripper()
_load = cache(Perceiver.load)


def by_part(setup: Setup, model: str | None) -> Grasp | Status:
    """The whole pipeline, from the command."""
    perceiver = _load(model, device="cpu")
    scene = perceiver.observe(setup.cloud, _UP, setup.camera.position)
    result = perceiver.ask(scene, setup.command)
    return result.grasps[0] if result.grasps else result.status


def true_masks(setup: Setup) -> tuple[UprightCloud, np.ndarray, np.ndarray]:
    """The cloud as the planner takes it, its object and its part."""
    cloud = make_upright(setup.cloud, _UP, setup.camera.position)
    usable = np.isfinite(cloud.xyz[:, 0])
    return cloud, setup.object_mask & usable, setup.part_mask & usable


def with_true_masks(setup: Setup) -> Grasp | Status:
    """The planner alone, on the same noisy cloud."""
    cloud, whole, part = true_masks(setup)
    if not part.any():
        return Status.NOT_FOUND
    if is_too_sparse(cloud.xyz, whole, part):
        return Status.TOO_SPARSE
    grasps = plan_grasps(cloud, _HAND, whole, part, np.zeros_like(part))
    return grasps[0] if grasps else Status.NO_GRASP


def top_down(setup: Setup) -> Grasp | Status:
    """Straight down on the true part's centroid, fully open, and closing across its length.

    It is also told the table's height, and which way a drawer opens.
    """
    xyz = setup.cloud.xyz[setup.part_mask].astype(float)
    if len(xyz) < 3:
        return Status.NOT_FOUND
    across = np.append(np.linalg.eigh(np.cov(xyz[:, :2].T))[1][:, 0], 0)
    pose = np.eye(4)
    pose[:3] = np.column_stack([np.cross(_UP, across), across, (0, 0, -1), xyz.mean(axis=0)])
    pose[2, 3] = max(pose[2, 3], _HAND.tip_length + 0.001)
    return Grasp(pose, _HAND.max_opening, 1.0, pull=setup.world.bodies[0].slide)
