"""From the LLM's [OBJ] and [PART] states to masks over the cloud's own points."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from par3d_model.drawn_targets import drawn_target
from par3d_model.encoding import Encoding, encode_points
from par3d_model.network.decoding import Generated
from par3d_model.network.par3d import Par3d
from par3d_model.network.threads import one_thread
from par3d_model.replies import OBJ, PART, Reply, parse_reply
from par3d_model.results import Target
from par3d_model.scene import PartScene
from par3d_model.upright_cloud import UprightCloud

_MIN_PART_VOXELS = 5
_CLOSE_UP_MARGIN = 0.08  # metres of surroundings, which the encoder needs for context

PartFinder = Callable[[int, np.ndarray], tuple[np.ndarray, float]]
"""From an object's number and its points' indices to those on its [PART], and how sure that is."""


@dataclass(frozen=True)
class Heard:
    """What the LLM made of a command."""

    said: str
    reply: Reply
    targets: list[Target]


def hear(network: Par3d, scene: PartScene, commands: list[str]) -> list[Heard]:
    heard = []
    for generated in network.replies(scene.prefix, scene.instances, commands):
        reply = parse_reply(generated.text)
        targets = find_targets(network, scene, generated) if reply.names_object else []
        heard.append(Heard(generated.text, reply, targets))
    return heard


def find_targets(network: Par3d, scene: PartScene, generated: Generated) -> list[Target]:
    """The objects that [OBJ] stands for, surest first, less those that lack the [PART]."""
    if network.config.draws_masks:
        drawn = drawn_target(network, scene, generated)
        return [make_target(scene.cloud, *drawn)] if drawn else []
    chances, find_part = _point(network, scene, generated)
    targets = []
    for instance in np.argsort(-chances, kind="stable")[: (chances > 0.5).sum()].tolist():
        points = np.flatnonzero(scene.inventory.owner == instance)
        on_part, sureness = find_part(instance, points) if find_part else (points[:0], 1.0)
        if len(on_part if find_part else points):
            confidence = min(generated.confidence, float(chances[instance]), sureness)
            name = network.name_of(scene.instances.words[instance])
            targets.append(make_target(scene.cloud, name, points, on_part, confidence))
    return targets


def make_target(
    cloud: UprightCloud, name: str, points: np.ndarray, on_part: np.ndarray, confidence: float
) -> Target:
    """From the indices of an object's points, and of those on its part, if one is named."""
    object_mask, part_mask = np.zeros((2, len(cloud.xyz)), bool)
    object_mask[points] = part_mask[on_part] = True
    part_box = cloud.box_around(on_part) if len(on_part) else None
    return Target(name, object_mask, part_mask, cloud.box_around(points), confidence, part_box)


def _point(
    network: Par3d, scene: PartScene, generated: Generated
) -> tuple[np.ndarray, PartFinder | None]:
    """Each object's chance of being meant, and a way to find the part, if one is named."""
    states = generated.states
    if network.reasoning is None:
        chances = network.object_logits(states[OBJ][None], scene.instances)[0].sigmoid()
        find_part = partial(_drawn_part, network, scene, states[PART]) if PART in states else None
        return chances.cpu().numpy(), find_part
    both = torch.stack([states[OBJ], states.get(PART, states[OBJ])])
    with one_thread():
        pointing = network.point(both, generated.note[None], scene.instances)
    parts = pointing.parts[1].cpu().numpy()
    find_part = partial(_detected_part, scene, parts) if PART in states else None
    return pointing.objects[0].cpu().numpy(), find_part


def _detected_part(
    scene: PartScene, chances: np.ndarray, instance: int, points: np.ndarray
) -> tuple[np.ndarray, float]:
    """Choose among the parts that were found with the scene."""
    on_host = chances * (scene.instances.parts.host.cpu().numpy() == instance)
    chosen = np.append(on_host > 0.5, False)
    coarse, fine = (chosen[level[points]] for level in scene.inventory.part_of_point)
    return points[coarse | fine], float(on_host.max(initial=0))


def _drawn_part(
    network: Par3d, scene: PartScene, state: Tensor, instance: int, points: np.ndarray
) -> tuple[np.ndarray, float]:
    """For a model that detects no parts, [PART] draws a mask over its object's elements."""
    if not len(points):
        return points, 0.0
    encoding = _finest_encoding(network, scene, instance, points)
    elements, is_host = encoding.elements, scene.inventory.owner[encoding.points] == instance
    on_host = torch.from_numpy(np.unique(encoding.of_point[is_host])).to(state.device).long()
    features, beliefs = elements.features[on_host], elements.beliefs[on_host]
    on_part = on_host[network.part_logits(state[None], scene.instances, features, beliefs)[0] > 0]
    chosen = np.zeros(len(elements.volumes), bool)
    chosen[on_part.cpu().numpy()] = bool(elements.volumes[on_part].sum() >= _MIN_PART_VOXELS)
    return encoding.points[is_host & chosen[encoding.of_point]], 1.0


def _finest_encoding(
    network: Par3d, scene: PartScene, instance: int, points: np.ndarray
) -> Encoding:
    if scene.encoding.voxel_size <= network.config.voxels.size:
        return scene.encoding
    if instance not in scene.close_ups:
        xyz = scene.cloud.xyz[points]
        around = scene.cloud.within(
            xyz.min(axis=0) - _CLOSE_UP_MARGIN, xyz.max(axis=0) + _CLOSE_UP_MARGIN
        )
        scene.close_ups[instance] = encode_points(network, scene.cloud, around)
    return scene.close_ups[instance]
