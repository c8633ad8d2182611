"""The masks that [OBJ] and [PART] draw over superpoints."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from par3d_model.network.decoding import Generated
from par3d_model.network.instances import Instances
from par3d_model.network.par3d import Par3d
from par3d_model.replies import OBJ, PART
from par3d_model.scene import PartScene


def drawn_chances(
    network: Par3d, superpoints: Instances, keys: Tensor, generated: Generated
) -> dict[str, np.ndarray]:
    """For each grounding token in a reply, the (M,) chance that it covers each superpoint."""
    if not generated.states:
        return {}
    states = torch.stack(list(generated.states.values()))
    logits = network.grounding(network.decoder, states, superpoints.memory, keys)[-1]
    chances = dict(zip(generated.states, logits.sigmoid().cpu().numpy(), strict=True))
    if not network.config.hierarchical and OBJ in chances:
        chances[PART] = chances[OBJ]
    return chances


def on_points(chances: np.ndarray, superpoint: np.ndarray) -> np.ndarray:
    """(N,) bool, for each point's superpoint or -1."""
    return np.append(chances > 0.5, False)[superpoint]


def drawn_target(
    network: Par3d, scene: PartScene, generated: Generated
) -> tuple[str, np.ndarray, np.ndarray, float] | None:
    """A name, the indices of its points and of its part's, and a confidence. There is at most one
    target, since a drawn mask does not tell its objects apart."""
    keys = network.decoder.keys(scene.encoding.elements)
    chances = drawn_chances(network, scene.instances, keys, generated)
    meant = np.minimum(chances[OBJ], chances.get(PART, 1))
    if not (meant > 0.5).any():
        return None
    points, on_part = (
        np.flatnonzero(on_points(each, scene.inventory.owner))
        for each in (chances[OBJ], meant * (PART in chances))
    )
    name = network.name_of(scene.instances.words.cpu()[torch.from_numpy(chances[OBJ] > 0.5)].sum(0))
    confidence = min(generated.confidence, float(meant[meant > 0.5].mean()))
    return name, points, on_part, confidence
