"""From the LLM's [OBJ] and [PART] states to masks over the cloud's own points."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from par3d_model.network.language import Generated
from par3d_model.network.par3d import Par3d
from par3d_model.replies import OBJ, PART
from par3d_model.results import Box, Target
from par3d_model.scene import Encoding, Scene, encode_points

_MIN_PART_VOXELS = 5
_CLOSE_UP_MARGIN = 0.08  # metres of surroundings, which the encoder needs for context
_FIRST_NAMED_CLASS = 2


def find_targets(network: Par3d, scene: Scene, generated: Generated) -> list[Target]:
    """The objects that [OBJ] stands for, surest first, less those that lack the [PART]."""
    logits = network.object_logits(generated.states[OBJ][None], scene.instances)
    chances = logits[0].sigmoid().cpu().numpy()
    owner, names = scene.instances.owner.cpu().numpy(), network.config.vocabulary.objects
    targets = []
    for instance in np.argsort(-chances, kind="stable")[: (chances > 0.5).sum()].tolist():
        points = scene.encoding.points_of(owner == instance)
        object_mask, part_mask = np.zeros((2, len(scene.cloud.xyz)), bool)
        object_mask[points] = True
        if PART in generated.states:
            encoding = _finest_encoding(network, scene, instance, points)
            state = generated.states[PART]
            part_mask[_part_points(network, scene, encoding, state, object_mask)] = True
            if not part_mask.any():
                continue
        classes = scene.instances.words[instance, _FIRST_NAMED_CLASS : len(names)]
        name = names[_FIRST_NAMED_CLASS + int(classes.argmax())]
        confidence = min(generated.confidence, float(chances[instance]))
        targets.append(Target(name, object_mask, part_mask, _box(scene, points), confidence))
    return targets


def _finest_encoding(network: Par3d, scene: Scene, instance: int, points: np.ndarray) -> Encoding:
    if scene.encoding.voxel_size <= network.config.voxels.size:
        return scene.encoding
    if instance not in scene.close_ups:
        xyz = scene.cloud.xyz[points]
        around = scene.cloud.within(
            xyz.min(axis=0) - _CLOSE_UP_MARGIN, xyz.max(axis=0) + _CLOSE_UP_MARGIN
        )
        scene.close_ups[instance] = encode_points(network, scene.cloud, around)
    return scene.close_ups[instance]


def _part_points(
    network: Par3d, scene: Scene, encoding: Encoding, state: Tensor, host: np.ndarray
) -> np.ndarray:
    elements = encoding.elements
    on_host = (
        torch.from_numpy(np.unique(encoding.of_point[host[encoding.points]]))
        .to(state.device)
        .long()
    )
    features, beliefs = elements.features[on_host], elements.beliefs[on_host]
    logits = network.part_logits(state[None], scene.instances, features, beliefs)[0]
    on_part = on_host[logits > 0]
    chosen = np.zeros(len(elements.volumes), bool)
    chosen[on_part.cpu().numpy()] = bool(elements.volumes[on_part].sum() >= _MIN_PART_VOXELS)
    points = encoding.points_of(chosen)
    return points[host[points]]


def _box(scene: Scene, points: np.ndarray) -> Box:
    """The upright box with the smallest footprint, to within five degrees."""
    xyz = scene.cloud.xyz[points].astype(float)
    flat = xyz[:: len(xyz) // 1000 + 1, :2] @ (1, 1j)
    turns = np.exp(1j * np.radians(np.arange(0, 180, 5)))
    turned = flat[:, None] / turns
    length, breadth = np.ptp(turned.real, axis=0), np.ptp(turned.imag, axis=0)
    turn = turns[np.where(length >= breadth, length * breadth, np.inf).argmin()]
    pose = np.eye(4)
    pose[:2, :2] = [[turn.real, -turn.imag], [turn.imag, turn.real]]
    local = xyz @ pose[:3, :3]
    low, high = local.min(axis=0), local.max(axis=0)
    pose[:3, 3] = pose[:3, :3] @ (low + high) / 2
    return Box(scene.cloud.to_cloud_frame(pose), high - low)
