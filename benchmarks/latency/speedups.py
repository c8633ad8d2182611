"""Ours against the baselines, in alternate runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from latency import baselines
from latency.meters import Runs, seconds_for
from latency.workload import GRASP_COMMANDS, GROUNDING_COMMANDS
from par3d_model import Cloud, Perceiver
from par3d_model.geometry.neighbours import local_shape, neighbour_table
from par3d_model.geometry.voxels import voxelize
from par3d_model.scene import Scene

Task = Callable[[], object]


@dataclass(frozen=True)
class Race:
    """Seconds: the mean over some tasks of each one's median."""

    ours: float
    theirs: float

    @property
    def speedup(self) -> float:
        return self.theirs / self.ours


def race(pairs: Sequence[tuple[Task, Task]], repeats: int) -> Race:
    """Taking turns, neither side finds the processor's caches as it left them."""
    medians = []
    for pair in pairs:
        rounds = [[seconds_for(task) for task in pair] for _ in range(repeats + 1)][1:]
        medians.append([Runs(list(side)).median for side in zip(*rounds, strict=True)])
    return Race(*np.mean(medians, axis=0).tolist())


def against_baselines(perceiver: Perceiver, cloud: Cloud, repeats: int) -> dict[str, Race]:
    scene, size = perceiver.observe(cloud), perceiver.network.config.voxels.size
    theirs, points = baselines.Pipeline(perceiver.network.device), baselines.to_open3d(cloud)
    preprocessing = partial(preprocess, cloud, size), partial(baselines.preprocess, points, size)
    commands = [
        (partial(perceiver.ask, scene, command), partial(theirs.grasp, points, scene.up, command))
        for command in GRASP_COMMANDS
    ]
    for task in (each for pair in commands for each in pair):
        if not (result := task()).grasps:
            raise RuntimeError(f"A refusal is quicker, so this cloud will not do: {result.text}")
    return {
        "preprocess": race([preprocessing], repeats),
        "language": race(same_replies(perceiver, scene, theirs.generating), repeats),
        "warm_command": race(commands, repeats),
    }


def preprocess(cloud: Cloud, size: float) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
    """Each voxel's centroid, colour and normal."""
    voxels = voxelize(cloud.xyz, size)
    shape = local_shape(voxels, neighbour_table(voxels.cells), np.zeros(3))
    return voxels.centroids, None if cloud.rgb is None else voxels.mean(cloud.rgb), shape.normal


@torch.inference_mode()
def same_replies(
    perceiver: Perceiver, scene: Scene, generating: baselines.Generating
) -> list[tuple[Task, Task]]:
    network, instances = perceiver.network, scene.instances
    tokens = network.scene_tokens(instances)

    def ours(command: str) -> str:
        return network.replies(scene.prefix, instances, [command])[0].text

    def theirs(command: str) -> str:
        return generating.reply(tokens, command, network.informer(instances)).text

    for command in GROUNDING_COMMANDS:
        if ours(command) != theirs(command):
            raise RuntimeError(f"'{command}' gives '{ours(command)}', not '{theirs(command)}'.")
    return [(partial(ours, each), partial(theirs, each)) for each in GROUNDING_COMMANDS]
