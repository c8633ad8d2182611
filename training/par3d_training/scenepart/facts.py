"""What a capture shows of each named thing: all that instructions are checked against."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from par3d_model.geometry.voxels import voxelize
from par3d_training.scenepart.labels import COLOURS, OBJECTS, PARTS
from par3d_training.scenepart.scenes import Capture
from par3d_training.voxel_targets import voxel_targets

_VOXEL = 0.005
_OBJECT_VOXELS = 30
_PART_VOXELS = 10


@dataclass(frozen=True)
class Fact:
    instance: int
    category: str
    colour: str | None
    parts: tuple[str, ...]
    """The parts that are visible."""
    leftward: float
    """Radians, as seen from the viewpoint."""
    distance: float


def visible_facts(capture: Capture) -> list[Fact]:
    """Things that cover at least 30 voxels of 5 mm, with their parts that cover at least 10."""
    voxels = voxelize(np.where(capture.instance[:, None] > 0, capture.xyz, np.nan), _VOXEL)
    if not len(voxels):
        return []
    instance, part = voxel_targets(capture, voxels)
    sight = voxels.centroids - capture.viewpoint
    ahead = complex(*sight.mean(axis=0)[:2])
    facts = []
    for index in np.flatnonzero(capture.category > OBJECTS.index("other")):
        own = instance == index
        if own.sum() >= _OBJECT_VOXELS:
            centre, colour = sight[own].mean(axis=0), capture.colour[index]
            shown = np.flatnonzero(np.bincount(part[own]) >= _PART_VOXELS)
            facts.append(
                Fact(
                    int(index),
                    OBJECTS[capture.category[index]],
                    COLOURS[colour] if colour >= 0 else None,
                    tuple(PARTS[each] for each in shown),
                    float(np.angle(complex(*centre[:2]) / ahead)),
                    float(np.linalg.norm(centre)),
                )
            )
    return facts


def part_labels(part: str) -> list[int]:
    """The labels that a part's name covers: a body includes its rim and its lid."""
    return [PARTS.index(each) for each in (("body", "rim", "lid") if part == "body" else (part,))]
