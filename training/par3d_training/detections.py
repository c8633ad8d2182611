"""Pair a scene's detections with the truth, to give stage 2 labels that it can learn."""

from __future__ import annotations

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from par3d_model.network.instances import Instances, detect
from par3d_model.network.par3d import Par3d
from par3d_training.encoded_scenes import EncodedScene
from par3d_training.scenepart.facts import Fact
from par3d_training.scenepart.labels import COLOURS, OBJECTS, PARTS

_MATCH_IOU = 0.25
_PART_ELEMENTS = 768
_PLAUSIBLE_CLASS = 0.3
_PLAUSIBLE_COLOUR = 0.12
_PLAUSIBLE_PART = 0.2


@dataclass(frozen=True)
class Detected:
    """A scene's K detections, and a subset of S of their elements for the part masks."""

    instances: Instances
    identity: Tensor
    """(K,) the true object behind each detection, or -1."""
    facts: list[Fact]
    coloured: bool
    features: Tensor
    beliefs: Tensor
    host: Tensor
    """(S,) the true object behind each element's detection."""
    part: Tensor
    """(S,) true parts."""


def match_detections(network: Par3d, scene: EncodedScene) -> Detected:
    instances = detect(network.decoder, scene.elements, network.config)
    found = functional.one_hot(instances.owner + 1, len(instances) + 1)[:, 1:].float()
    true = functional.one_hot(scene.instance, len(scene.category)).float()
    shared = found.T @ true
    overlap = shared / (found.sum(0)[:, None] + true.sum(0) - shared)
    identity = torch.full((len(instances),), -1, device=network.device)
    facts = []
    for fact in scene.facts if len(instances) else []:
        best, row = overlap[:, fact.instance].max(0)
        if best > _MATCH_IOU and identity[row] < 0:
            identity[row] = fact.instance
            if seen := _as_perceived(fact, instances.words[row]):
                facts.append(seen)
    host = functional.pad(identity, (0, 1), value=-1)[instances.owner]
    subset = torch.nonzero(host >= 0)[:, 0]
    # Evenly from each object, so that a small one's parts are not drowned out.
    crowding = torch.bincount(host[subset])[host[subset]]
    luck = torch.rand(len(subset), generator=torch.Generator().manual_seed(0)).to(network.device)
    subset = subset[torch.argsort(luck * crowding)[:_PART_ELEMENTS]]
    part = torch.where(scene.instance == host, scene.part, 0)
    features, beliefs = (
        scene.elements.features[subset].half(),
        scene.elements.beliefs[subset].half(),
    )
    return Detected(
        instances, identity, facts, scene.coloured, features, beliefs, host[subset], part[subset]
    )


def _as_perceived(fact: Fact, words: Tensor) -> Fact | None:
    """The truth, except where the scene token rules it out.

    Labels that contradict the tokens would teach the LLM to guess at what it cannot see. Doubtful
    cases keep their true labels, which is how it learns where to draw the line.
    """
    classes, parts, colours = words.split([len(OBJECTS), len(PARTS), len(COLOURS)])
    if classes[OBJECTS.index(fact.category)] < _PLAUSIBLE_CLASS:
        if classes.argmax() <= OBJECTS.index("other"):
            return None
        fact = replace(fact, category=OBJECTS[classes.argmax()])
    if fact.colour and colours.any() and colours[COLOURS.index(fact.colour)] < _PLAUSIBLE_COLOUR:
        fact = replace(fact, colour=COLOURS[colours.argmax()])
    if parts.any():
        shown = (part for part in fact.parts if parts[PARTS.index(part)] > _PLAUSIBLE_PART)
        fact = replace(fact, parts=tuple(shown))
    return fact
