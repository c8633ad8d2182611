"""Carry a capture's point labels over to its voxels."""

from __future__ import annotations

import numpy as np

from par3d_model.geometry.voxels import Voxels
from par3d_training.scenepart.scenes import Capture


def majority(labels: np.ndarray, group: np.ndarray, count: int) -> np.ndarray:
    """The commonest label in each of `count` groups, leaving out group -1."""
    kinds, kept = int(labels.max(initial=0)) + 1, group >= 0
    votes = np.bincount(
        group[kept].astype(np.int64) * kinds + labels[kept], minlength=count * kinds
    )
    return votes.reshape(count, kinds).argmax(axis=1)


def voxel_targets(capture: Capture, voxels: Voxels) -> tuple[np.ndarray, np.ndarray]:
    """Each voxel's object and part."""
    instance = majority(capture.instance, voxels.of_point, len(voxels))
    on_that_object = capture.instance == instance[voxels.of_point]
    part = majority(capture.part, np.where(on_that_object, voxels.of_point, -1), len(voxels))
    return instance, part


def training_voxel_size(rng: np.random.Generator, finest: float) -> float:
    """Mostly the finest grid, and sometimes those that a scene over the budget gets."""
    return finest * 2 ** rng.choice([0, 0.5, 1, 1.5], p=(0.84, 0.09, 0.05, 0.02))
