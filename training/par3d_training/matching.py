"""Pair what the model finds in a scene with the truth, to give stage 2 labels that it can learn."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from par3d_model.encoding import encode_cloud
from par3d_model.inventory import take_inventory
from par3d_model.network.instances import Instances, Parts
from par3d_model.network.vision import Vision
from par3d_training.scenepart.captures import Capture
from par3d_training.scenepart.catalogue import PARTS
from par3d_training.scenepart.facts import SceneGraph, scene_graph

_MATCH_IOU = 0.25
_PART_SHARE = 0.3  # of a detected part's points must lie on the true one


@dataclass(frozen=True)
class Matched:
    instances: Instances
    identity: np.ndarray
    """(K,) the true object behind each detection, or -1."""
    part_identity: np.ndarray
    """(P,) likewise, the true part's number."""
    graph: SceneGraph
    """Without what the model missed. Labels about that would teach the LLM to guess."""

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Matched:
        identity, part_identity = stored["identity"].numpy(), stored["part_identity"].numpy()
        graph = SceneGraph.from_values(stored["graph"])
        facts = tuple(
            replace(fact, parts=tuple(part for part in fact.parts if part.number in part_identity))
            for fact in graph.facts
            if fact.instance in identity
        )
        instances = Instances(**stored["instances"], parts=Parts(**stored["parts"]))
        return cls(instances, identity, part_identity, replace(graph, facts=facts))


def _shared(found: np.ndarray, count: int, true: np.ndarray) -> np.ndarray:
    """(count, true numbers) points in common, for found numbers from -1."""
    kinds = int(true.max(initial=0)) + 1
    pairs = (found.astype(np.int64) + 1) * kinds + true
    return np.bincount(pairs, minlength=(count + 1) * kinds).reshape(-1, kinds)[1:]


def identities(owner: np.ndarray, count: int, true: np.ndarray, numbers: list[int]) -> np.ndarray:
    """(count,) which of the numbered objects is behind each detection, or -1."""
    shared = _shared(owner, count, true)
    overlap = shared / (shared.sum(1, keepdims=True) + np.bincount(true) - shared + 1e-9)
    identity = np.full(count, -1)
    for number in numbers if count else []:
        row = overlap[:, number].argmax()
        if overlap[row, number] > _MATCH_IOU and identity[row] < 0:
            identity[row] = number
    return identity


@torch.no_grad()
def match(network: Vision, capture: Capture) -> dict[str, Any]:
    """Tensors and plain values, which `Matched.from_stored` reads."""
    cloud = capture.upright()
    inventory = take_inventory(network, encode_cloud(network, cloud), len(capture.xyz))
    instances, labels, graph = inventory.instances, capture.labels, scene_graph(capture)
    numbers = [fact.instance for fact in graph.facts]
    identity = identities(inventory.owner, len(instances), capture.instance, numbers)

    hosts, names = instances.parts.host.cpu().numpy(), instances.parts.names.argmax(1).cpu().numpy()
    truth = {
        part.number: (fact.instance, PARTS.index(part.name))
        for fact in graph.facts
        for part in fact.parts
    }
    part_identity = np.full(len(hosts), -1)
    for found, true in zip(
        inventory.part_of_point, (labels.part_instance, labels.detail_instance), strict=True
    ):
        shared = _shared(found, len(hosts), true[capture.piece])
        shares = shared / np.maximum(shared.sum(1, keepdims=True), 1)
        for row, number in np.argwhere(shares > _PART_SHARE).tolist():
            if truth.get(number) == (identity[hosts[row]], names[row]):
                part_identity[row] = number
    return stored(instances, graph, identity, part_identity)


def stored(
    instances: Instances, graph: SceneGraph, identity: np.ndarray, part_identity: np.ndarray
) -> dict[str, Any]:
    def halved(tensors: dict[str, Any]) -> dict[str, torch.Tensor]:
        return {
            name: each.to("cpu", torch.half if each.is_floating_point() else None)
            for name, each in tensors.items()
            if name != "parts"
        }

    return {
        "instances": halved(vars(instances)),
        "parts": halved(vars(instances.parts)),
        "identity": torch.from_numpy(identity),
        "part_identity": torch.from_numpy(part_identity),
        "graph": graph.as_values(),
    }
