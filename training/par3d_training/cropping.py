"""Spend training time on things rather than on the table."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from par3d_model.geometry.voxels import voxelize
from par3d_training.scenepart.scenes import Capture

_MARGIN_CELL = 0.015
_BACKGROUND_PATCH_VOXELS = 3000


def without_most_background(rng: Generator, capture: Capture, size: float) -> Capture:
    """Bare table is most of a scene and teaches little: keep the things, a margin and a patch."""
    xyz, on_thing = capture.xyz, capture.instance > 0
    keep = np.zeros(len(xyz), bool)
    if on_thing.any():
        cells = ((xyz - xyz[on_thing].min(axis=0)) / _MARGIN_CELL + 6).astype(np.int32)
        grid = np.zeros(cells[on_thing].max(axis=0) + 7, bool)
        grid[tuple(cells[on_thing].T)] = True
        grid = ndimage.binary_dilation(grid, iterations=rng.choice([1, 2, 4], p=(0.3, 0.55, 0.15)))
        keep = grid.take(np.ravel_multi_index(tuple(cells.T), grid.shape, mode="clip"))
    if len(xyz) and (not on_thing.any() or rng.random() < 0.4):
        voxels = voxelize(xyz, size)
        middle = xyz[len(xyz) // 2] if not on_thing.any() else xyz[rng.integers(len(xyz))]
        distance = np.abs(voxels.centroids - (middle + rng.normal(0, 0.03, 3))).max(axis=1)
        share = min(1.0, _BACKGROUND_PATCH_VOXELS * rng.uniform(0.4, 1.6) / len(voxels))
        keep |= voxels.to_points(distance <= np.quantile(distance, share))
    rgb = None if capture.rgb is None else capture.rgb[keep]
    return replace(
        capture, xyz=xyz[keep], rgb=rgb, instance=capture.instance[keep], part=capture.part[keep]
    )
