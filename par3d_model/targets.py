"""From the LLM's [OBJ] and [PART] states to masks over the cloud's own points."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from par3d_model.encoding import Encoding, encode_points
from par3d_model.network.instances import Instances
from par3d_model.network.language import Generated
from par3d_model.network.par3d import Par3d
from par3d_model.replies import OBJ, PART
from par3d_model.results import Target
from par3d_model.scene import Scene

_MIN_PART_VOXELS = 5
_CLOSE_UP_MARGIN = 0.08  # metres of surroundings, which the encoder needs for context
_FIRST_NAMED_CLASS = 2


def find_targets(network: Par3d, scene: Scene, generated: Generated) -> list[Target]:
    """The objects that [OBJ] stands for, surest first, less those that lack the [PART]."""
    chances, part_chances = _chances(network, scene.instances, generated.states)
    names, targets = network.config.vocabulary.objects, []
    for instance in np.argsort(-chances, kind="stable")[: (chances > 0.5).sum()].tolist():
        confidence = min(generated.confidence, float(chances[instance]))
        if part_chances is not None:
            on_host = part_chances * (scene.instances.parts.host.cpu().numpy() == instance)
            if not (on_host > 0.5).any():
                continue
            confidence = min(confidence, float(on_host.max()))
        object_mask = scene.inventory.owner == instance
        points, part_mask = np.flatnonzero(object_mask), np.zeros_like(object_mask)
        if part_chances is not None:
            chosen = np.append(on_host > 0.5, False)
            part_mask[points] = chosen[scene.inventory.part_of_point[:, points]].any(axis=0)
        elif PART in generated.states:
            encoding = _finest_encoding(network, scene, instance, points)
            state = generated.states[PART]
            part_mask[_part_points(network, scene, encoding, state, object_mask)] = True
        if not (part_mask if PART in generated.states else object_mask).any():
            continue
        classes = scene.instances.words[instance, _FIRST_NAMED_CLASS : len(names)]
        name = names[_FIRST_NAMED_CLASS + int(classes.argmax())]
        box = scene.cloud.box_around(points)
        targets.append(Target(name, object_mask, part_mask, box, confidence))
    return targets


def _chances(
    network: Par3d, instances: Instances, states: dict[str, Tensor]
) -> tuple[np.ndarray, np.ndarray | None]:
    """Of each object, and of each part if one is named and the model detects them."""
    if network.reasoning is None:
        return network.object_logits(states[OBJ][None], instances)[0].sigmoid().cpu().numpy(), None
    pointing = network.point(torch.stack([states[OBJ], states.get(PART, states[OBJ])]), instances)
    return pointing.objects[0].cpu().numpy(), pointing.parts[
        1
    ].cpu().numpy() if PART in states else None


def _finest_encoding(network: Par3d, scene: Scene, instance: int, points: np.ndarray) -> Encoding:
    if scene.encoding.voxel_size <= network.config.voxels.size:
        return scene.encoding
    if instance not in scene.close_ups:
        xyz = scene.cloud.xyz[points]
        around = scene.cloud.within(
            xyz.min(axis=0) - _CLOSE_UP_MARGIN, xyz.max(axis=0) + _CLOSE_UP_MARGIN
        )
        scene.close_ups[instance] = encode_points(network, scene.cloud, around)[0]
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
