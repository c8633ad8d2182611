"""Stage 1 of a model that draws masks: equation 9, on ScanNet200 and ScenePart."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from par3d_model.errors import ConfigError
from par3d_model.network.vision import Vision
from par3d_training.batches import shuffled
from par3d_training.datasets.prepared import LabelledScene, Prepared, Source
from par3d_training.instance_check import scannet200_ap
from par3d_training.losses import instance_losses, part_contrastive_loss, preservation_loss
from par3d_training.recipe import Recipe, Stage1
from par3d_training.scans import Scan, augmented, pooled, scan
from par3d_training.trainer import Task


@dataclass(frozen=True)
class Labelled:
    """A scan from ScanNet200, which has instances, or from ScenePart, which has parts."""

    scan: Scan
    categories: np.ndarray | None = None
    """(G,) each instance's class."""
    masks: np.ndarray | None = None
    """(G, M) bool."""
    parts: np.ndarray | None = None
    """(M,) each superpoint's finest part, or -1."""


def task(network: Vision, recipe: Recipe, data: Prepared) -> Task:
    stage, config = recipe.stage1, network.config
    names = _training_scenes(data, "scannet200")
    if stage.contrastive_weight or stage.preservation_weight:  # ScenePart's only losses
        names += _training_scenes(data, "scenepart")

    def sample(number: int) -> Labelled:
        name = names[shuffled(recipe.seed, len(names), number)]
        scene, rng = data.scene(name), np.random.default_rng([recipe.seed, 1, number])
        scanned = scan(augmented(scene, rng, np.pi, mirrors=True), config).of_use(name)
        return _labelled(scene, scanned, config.vocabulary.objects)

    held_out = data.scene_names("scannet200", "validation")
    return Task(
        dict(network.named_parameters()),
        sample,
        partial(_losses, network, stage),
        samples_in_workers=True,
        epoch=len(names),
        check=partial(scannet200_ap, network, data, held_out) if held_out else None,
    )


def _training_scenes(data: Prepared, source: Source) -> tuple[str, ...]:
    if not (names := data.scene_names(source, "train")):
        raise ConfigError(
            f"{data.folder} has no training scenes of {source}. Add them with "
            "`par3d-train prepare`."
        )
    return names


def _labelled(scene: LabelledScene, scanned: Scan, classes: tuple[str, ...]) -> Labelled:
    if scene.part is not None:
        coarse, fine = scene.part[:, 0], scene.part[:, 1]
        return Labelled(scanned, parts=scanned.majority(np.where(fine > 0, fine, coarse)) - 1)
    owner = scanned.majority(scene.instance)
    things = [each for each in np.unique(owner[owner > 0]) if scene.categories[each] in classes]
    categories = np.array([classes.index(scene.categories[each]) for each in things], np.int64)
    return Labelled(scanned, categories, np.array(things, np.int64)[:, None] == owner)


def _losses(network: Vision, stage: Stage1, batch: Labelled) -> dict[str, Tensor]:
    decoder, elements = network.decoder, pooled(network, batch.scan)
    on_device = partial(torch.as_tensor, device=network.device)
    queries = decoder(elements)
    losses = {
        "preservation": preservation_loss(decoder.to_encoder(queries.states), queries.encoded)
    }
    total = stage.preservation_weight * losses["preservation"]
    if batch.parts is not None:
        parts = on_device(batch.parts)
        losses["contrastive"] = part_contrastive_loss(queries.states, parts, stage.temperature)
        return {"loss": total + stage.contrastive_weight * losses["contrastive"], **losses}
    keys, truth = decoder.keys(elements), (on_device(batch.categories), on_device(batch.masks))
    layers = [
        torch.stack(instance_losses(decoder.classify(states), states @ keys.T, *truth))
        for states in map(decoder.norm, queries.rows)
    ]
    losses["classes"], losses["masks"] = torch.stack(layers).sum(0)
    return {"loss": total + losses["classes"] + losses["masks"], **losses}
