"""Our encoder and stage 1 decoder as 3DMIT's frozen scene and object encoders."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from par3d_model.encoding import Encoding, encode_cloud
from par3d_model.geometry.boxes import bounds
from par3d_model.inventory import detect_on_grids, paint
from par3d_model.network.percept import Percept
from par3d_model.network.vision import Vision
from par3d_model.upright_cloud import UprightCloud

_SCENE_SAMPLES = 4096
_FINE_SHARE = 0.5  # of a given object's points must be on the finest grid, for that to describe it


@torch.no_grad()
def perceive(
    network: Vision, cloud: UprightCloud, true_owner: np.ndarray | None = None
) -> tuple[Percept, np.ndarray]:
    """Also each point's object, or -1. With each point's `true_owner`, or -1, nothing is detected:
    the objects are those, less any that the encoder takes wholly for background."""
    assert network.config.three_dmit
    encodings = encode_cloud(network, cloud)
    given = None if true_owner is None else _given_masks(encodings, true_owner, network.device)
    grids, owner = detect_on_grids(network, encodings, given), np.full(len(cloud.xyz), -1, np.int16)
    for grid in grids:
        paint(owner[None], grid.encoding.points, grid.encoding.of_point, grid.hosts[None])
    if true_owner is not None:
        owner = _whole_objects(owner, true_owner, ~np.isnan(cloud.xyz[:, 0]))
    objects = torch.cat([torch.cat([grid.found.states, grid.found.words], 1) for grid in grids])
    boxes, colours = measure_objects(cloud, owner, len(objects))
    scene = _scene_features(encodings[0], network.config.three_dmit.scene_groups)
    rest = (boxes, colours, cloud.viewpoint, np.zeros((0, 0)))
    return Percept(scene, objects, *(torch.from_numpy(each).to(objects) for each in rest)), owner


def measure_objects(
    cloud: UprightCloud, owner: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """`Percept.boxes` and `Percept.colours`."""
    points = np.flatnonzero(owner >= 0)
    points = points[np.argsort(owner[points], kind="stable")]
    edges = np.searchsorted(owner[points], np.arange(count + 1))
    boxes, colours = np.zeros((count, 6), np.float32), np.zeros((count, 3), np.float32)
    for row in np.flatnonzero(np.diff(edges)):
        own = points[edges[row] : edges[row + 1]]
        low, high = bounds(cloud.at(own))
        boxes[row] = *(low + high) / 2, *(high - low)
        if cloud.rgb is not None:
            colours[row] = cloud.rgb[own[:: len(own) // 1000 + 1]].mean(axis=0) / 255
    return boxes, colours


def _given_masks(
    encodings: list[Encoding], owner: np.ndarray, device: torch.device
) -> list[Tensor]:
    """Each grid's (K, E) masks. Every object is on one grid."""
    sizes = np.bincount(owner + 1)[1:]
    on_finest = np.bincount(owner[encodings[-1].points] + 1, minlength=len(sizes) + 1)[1:]
    grid_of = (on_finest >= _FINE_SHARE * sizes) * (len(encodings) - 1)
    masks = []
    for number, encoding in enumerate(encodings):
        of_element = np.full(len(encoding.elements.volumes), -1)
        of_element[encoding.of_point] = owner[encoding.points]
        masks.append(of_element == np.flatnonzero((grid_of == number) & (sizes > 0))[:, None])
    return [torch.from_numpy(each[each.any(axis=1)]).to(device) for each in masks]


def _whole_objects(owner: np.ndarray, true_owner: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Gives each true object's points the number that its elements have."""
    numbers, is_both = np.full(true_owner.max() + 2, -1, np.int16), (owner >= 0) & (true_owner >= 0)
    for number in np.unique(owner[is_both]):
        numbers[np.bincount(true_owner[is_both & (owner == number)]).argmax()] = number
    return np.where(usable, numbers[true_owner], -1)


def _scene_features(encoding: Encoding, groups: int) -> Tensor:
    """As EPCL groups a scene: around points that are each the farthest from those before."""
    elements, step = encoding.elements, len(encoding.elements.volumes) // _SCENE_SAMPLES + 1
    positions, features = elements.positions[::step], elements.features[::step]
    if not len(positions):
        return features.new_zeros(groups, features.shape[1])
    nearest, group = (positions - positions[0]).norm(dim=1), positions.new_zeros(len(positions))
    for number in range(1, groups):
        distances = (positions - positions[nearest.argmax()]).norm(dim=1)
        group, nearest = group.masked_fill(distances < nearest, number), nearest.minimum(distances)
    members = (group == torch.arange(groups).to(group)[:, None]).float()
    return functional.normalize(members, p=1, dim=1) @ features
