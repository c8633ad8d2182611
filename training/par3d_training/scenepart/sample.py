"""A scene for the demo and the tests: one mug, whose handle shows, among other things."""

from __future__ import annotations

from itertools import count
from pathlib import Path

import numpy as np

from par3d_model.cloud import Cloud
from par3d_model.cloud_files.ply import write_ply
from par3d_training.scenepart.camera import Camera
from par3d_training.scenepart.labels import OBJECTS, PARTS
from par3d_training.scenepart.layout import arrange, surroundings
from par3d_training.scenepart.meshes import turn
from par3d_training.scenepart.scenes import photograph, scene_rng

_CAMERA = Camera(np.array([0, -0.62, 0.48]), np.array([0, 0, 0.03]), 400, 340, 230)
_HANDLE_POINTS = 100
_OFF_CENTRE = 0.1


def write_sample(path: Path, seed: int) -> None:
    """The camera is the origin, x is ahead and z is up. Labels: 1 on the mug, 2 on its handle."""
    for index in count():
        rng = scene_rng("validation", index, seed + 1)
        things = arrange(rng, 6, 0.2, None)
        names = [thing.category for thing in things]
        if names.count("mug") != 1 or "hammer" in names or len(set(names)) < 5:
            continue
        capture = photograph(rng, things, surroundings(rng, 0.4, 0, None), [_CAMERA])
        mug = capture.category[capture.instance] == OBJECTS.index("mug")
        handle = mug & (capture.part == PARTS.index("handle"))
        if handle.sum() < _HANDLE_POINTS or capture.colour.max() < 0:
            continue
        sight = capture.xyz - capture.viewpoint
        x, y, _ = sight.mean(axis=0)
        xyz = sight @ turn("z", np.arctan2(y, x))
        if abs(xyz[mug, 1].mean()) < _OFF_CENTRE:
            return write_ply(path, Cloud(xyz, capture.rgb), mug.astype(np.uint8) + handle)
    return None
