"""A labelled scene as 3DMIT reads it, and the true object behind each of its ids."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from par3d_model.config import ModelConfig
from par3d_model.network.percept import Percept
from par3d_model.network.vision import Vision
from par3d_model.percepts import perceive
from par3d_model.upright_cloud import UprightCloud
from par3d_training.matching import identities


@dataclass(frozen=True)
class Seen:
    percept: Percept
    identity: tuple[int, ...]
    """Each one's true object, numbered from 1, or -1."""

    def of(self, rows: list[int]) -> Seen:
        """With only these objects, in this order."""
        return Seen(self.percept.of(rows), tuple(self.identity[row] for row in rows))

    def ids(self, objects: tuple[int, ...]) -> list[int]:
        """Of those true objects that were seen."""
        return [row for row, number in enumerate(self.identity) if number in objects]

    def stored(self) -> dict[str, Any]:
        return {"percept": vars(self.percept.to(torch.zeros(0))), "identity": self.identity}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Seen:
        return cls(Percept(**stored["percept"]), tuple(stored["identity"]))


def cache_key(model: ModelConfig) -> str:
    """The settings that `see` depends on, besides the weights."""
    assert model.three_dmit
    sizes = model.three_dmit.scene_groups, model.language.scene_tokens
    return f"{model.voxels} {model.decoder} {sizes}"


def see(
    network: Vision, cloud: UprightCloud, instance: np.ndarray, true_objects: bool = False
) -> Seen:
    """`instance` is each point's true object, or 0. With `true_objects`, nothing is detected."""
    percept, owner = perceive(network, cloud, instance - 1 if true_objects else None)
    numbers = np.setdiff1d(instance, 0).tolist()
    return Seen(percept, tuple(identities(owner, len(percept), instance, numbers).tolist()))
