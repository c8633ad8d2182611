"""Scenes as the frozen encoder sees them, computed once and kept on disk for stages 1 and 2."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from par3d_model.geometry.encoder_input import encoder_input
from par3d_model.geometry.voxels import voxelize
from par3d_model.network.elements import Elements, encode
from par3d_model.network.par3d import Par3d
from par3d_training import checkpoints
from par3d_training.cropping import without_most_background
from par3d_training.recipe import Recipe
from par3d_training.scenepart.facts import Fact, visible_facts
from par3d_training.scenepart.scenes import generate, scene_rng
from par3d_training.voxel_targets import majority, training_voxel_size, voxel_targets

_WHOLE_SHARE = 0.25  # of scenes keep all their background, where false detections come from


@dataclass(frozen=True)
class EncodedScene:
    elements: Elements
    instance: Tensor
    """(E,) true objects; 0 is the background."""
    part: Tensor
    """(E,) true parts."""
    category: Tensor
    """(K,) each true object's class."""
    facts: list[Fact]
    coloured: bool


class EncodedScenes:
    def __init__(self, network: Par3d, recipe: Recipe, props: Path | None, run: Path) -> None:
        self.network, self.recipe, self.props = network, recipe, props
        source = f"{recipe.seed} {props is None} {recipe.model.voxels} {recipe.model.decoder}"
        self.folder = run / "scenes" / checkpoints.fingerprint([network.backbone], source)

    def __len__(self) -> int:
        return self.recipe.scenes

    def __getitem__(self, index: int) -> EncodedScene:
        path = self.folder / f"{index}.pt"
        if not path.exists():
            checkpoints.save(self._encode(index), path)
        stored, device = checkpoints.load(path), self.network.device
        elements = {
            name: tensor.to(device, torch.float32 if tensor.is_floating_point() else None)
            for name, tensor in stored["elements"].items()
        }
        instance, part, category = (each.to(device, torch.long) for each in stored["labels"])
        facts = [Fact(**fact) for fact in stored["facts"]]
        return EncodedScene(
            Elements(**elements), instance, part, category, facts, stored["coloured"]
        )

    def _encode(self, index: int) -> dict[str, object]:
        config, rng = self.recipe.model, scene_rng("train", index, self.recipe.seed)
        size = training_voxel_size(rng, config.voxels.size)
        while True:  # until there is something to learn from
            capture = generate(rng, self.props)
            if rng.random() > _WHOLE_SHARE and capture.instance.any():
                capture = without_most_background(rng, capture, size)
            if not len(capture.xyz):
                continue
            voxels, coloured = (
                voxelize(capture.xyz, size, config.voxels.budget),
                capture.rgb is not None,
            )
            scene = encoder_input(voxels, capture.rgb, capture.viewpoint, config)
            elements, of_voxel = encode(self.network.backbone, scene, config.decoder, coloured)
            if (elements.superpoint >= 0).any():
                break
        labels = [
            majority(each, of_voxel, len(elements.volumes))
            for each in voxel_targets(capture, voxels)
        ]
        halved = {"features": elements.features.half(), "beliefs": elements.beliefs.half()}
        return {
            "elements": vars(elements) | halved,
            "labels": [
                torch.from_numpy(each.astype(np.int16)) for each in (*labels, capture.category)
            ],
            "facts": [asdict(fact) for fact in visible_facts(capture)],
            "coloured": coloured,
        }
