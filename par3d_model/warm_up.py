"""Compile every kernel ahead of the first command, whose cloud would otherwise be old by then."""

from __future__ import annotations

import numpy as np

from par3d_model.cloud_files import read_cloud
from par3d_model.cloud_files.ply import read_ply
from par3d_model.geometry.change import glance
from par3d_model.grasping.planner import is_too_sparse, plan_grasps
from par3d_model.perceiver import Perceiver
from par3d_model.sample import SAMPLE_CLOUD, SAMPLE_COMMAND


def warm_up(perceiver: Perceiver) -> None:
    sample = read_cloud(SAMPLE_CLOUD)
    glance(sample.xyz, sample.rgb)
    scene = perceiver.observe(sample)
    if perceiver.ask(scene, SAMPLE_COMMAND).grasps:
        return
    # A model may refuse the sample, as 3DMIT does any part, and then the planner has not run.
    with SAMPLE_CLOUD.open("rb") as file:
        labels = read_ply(file)["label"]
    mug, handle = labels > 0, labels == 2
    is_too_sparse(scene.cloud.xyz, mug, handle)
    plan_grasps(scene.cloud, perceiver.gripper, mug, handle, np.zeros_like(mug))
