"""A scene for the demo and the tests: one mug, whose handle shows, among other things."""

from __future__ import annotations

from itertools import count
from pathlib import Path

import numpy as np

from par3d_model.cloud import Cloud
from par3d_model.cloud_files.ply import write_ply
from par3d_training.scenepart.camera import Camera
from par3d_training.scenepart.captures import Stage
from par3d_training.scenepart.catalogue import OBJECTS, PARTS
from par3d_training.scenepart.layouts import tabletop
from par3d_training.scenepart.meshes import turn
from par3d_training.scenepart.scenes import scene_rng
from par3d_training.scenepart.stock import Stock

_HANDLE_POINTS = 100
_OFF_CENTRE = 0.1


def write_sample(path: Path, seed: int) -> None:
    """The camera is the origin, x is ahead and z is up. Labels: 1 on the mug, 2 on its handle."""
    for index in count():
        rng = scene_rng("validation", index, seed + 1)
        layout, patch = tabletop(rng, Stock(), 6, furnished=False)
        names = [thing.category for thing in layout.things]
        if names.count("mug") != 1 or "hammer" in names or len(set(names)) < 6:
            continue
        camera = Camera(patch.centre + np.array([0, -0.62, 0.48]), patch.centre, 400, 340, 230)
        capture = Stage(layout).photograph(rng, [camera])
        mug = capture.labels.category[capture.piece] == OBJECTS.index("mug")
        handle = mug & (capture.labels.part[capture.piece] == PARTS.index("handle"))
        if handle.sum() < _HANDLE_POINTS or capture.labels.colour.max() < 0:
            continue
        sight = capture.xyz - capture.viewpoint
        x, y, _ = sight.mean(axis=0)
        xyz = sight @ turn("z", np.arctan2(y, x))
        if abs(xyz[mug, 1].mean()) < _OFF_CENTRE:
            return write_ply(path, Cloud(xyz, capture.rgb), mug.astype(np.uint8) + handle)
    return None
