"""Stage 0: teach the small encoder each voxel's object, parts and paint, and their centres.

This stands in for the self-supervised pretraining behind Utonia.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from par3d_model.config import ModelConfig
from par3d_model.geometry.encoder_input import encoder_input
from par3d_model.geometry.pyramid import Level
from par3d_model.geometry.voxels import group_mean, voxelize
from par3d_model.network.backbone import Backbone
from par3d_model.network.devices import fast_precision
from par3d_training.batches import batch_clouds, to_device
from par3d_training.crops import Crop, draw_crops, grid_labels, is_of_interest
from par3d_training.recipe import Recipe
from par3d_training.scenepart.captures import UNKNOWN, turned
from par3d_training.scenepart.scenes import scene_rng
from par3d_training.scenepart.stock import Stock
from par3d_training.trainer import Task

_REUSE_AFTER = 60  # steps; a multiple of most worker counts, so the same worker has it cached


def task(backbone: Backbone, recipe: Recipe, stock: Stock) -> Task:
    draw = lru_cache(_REUSE_AFTER * recipe.stage0.reuse**2)(partial(_draw, recipe, stock))
    return Task(
        dict(backbone.named_parameters("backbone")),
        partial(_sample, recipe, draw),
        partial(_losses, backbone),
        samples_in_workers=True,
    )


def _sample(recipe: Recipe, draw: Callable[[int], list[Crop]], step: int) -> dict[str, Any]:
    """A step has one share for each time that a crop is used. Only one of them is drawn afresh."""
    (block, place), reuse = divmod(step, _REUSE_AFTER), recipe.stage0.reuse
    rng = np.random.default_rng([recipe.seed, step])
    indices = [(block + share) * _REUSE_AFTER + place for share in range(reuse)]
    crops = [crop for index in indices for crop in draw(index)]
    return batch_clouds([_label(rng, crop, recipe.model) for crop in crops], recipe.model.encoder)


def _draw(recipe: Recipe, stock: Stock, index: int) -> list[Crop]:
    rng = scene_rng("stage0", index, recipe.seed)
    stage, crops = recipe.stage0, []
    while True:
        for crop in draw_crops(rng, stock, recipe.model.voxels, stage.voxels_per_step):
            crops.append(crop)
            if sum(each.voxels for each in crops) >= stage.voxels_per_step / stage.reuse:
                return crops


def _label(
    rng: np.random.Generator, crop: Crop, config: ModelConfig
) -> tuple[list[Level], dict[str, np.ndarray]]:
    capture = turned(rng, crop.capture)
    voxels = voxelize(capture.xyz, crop.size)
    scene = encoder_input(voxels, capture.rgb, capture.viewpoint, config, crop.coarse)
    labels, piece = grid_labels(capture.labels, crop.coarse), voxels.any_point(capture.piece)
    whole = ~np.isin(labels.instance, crop.cut)[piece]
    to_centres, weights = [], []
    for column in (labels.instance, labels.part_instance, labels.detail_instance):
        group = column[piece]
        count = np.bincount(group)
        offsets = (
            group_mean(voxels.centroids, group, len(count))[group] - voxels.centroids
        ) / scene.surface.scale
        to_centres.append(offsets)
        # A knife matters about as much as a box that has ten times its voxels.
        weight = np.clip((400 / np.maximum(count, 1)) ** 0.55, 0.25, 2.2)
        radius = group_mean(np.abs(offsets), group, len(count)).sum(axis=1)
        near = np.clip(0.05 / (radius + 1e-3), 0.3, 1.5) * (np.arange(len(count)) > 0)
        weight[0] = 0.6
        weights += [weight[group] * np.maximum(whole, 0.15), (weight * near)[group] * whole]
    interest = np.full(len(voxels), UNKNOWN if not crop.coarse else 0, np.int16)
    if crop.coarse:
        interest[voxels.of_point[is_of_interest(capture.labels)[capture.piece]]] = 1
    classes = np.stack([labels.category, labels.part, labels.detail, labels.colour], 1)[piece]
    return scene.levels, {
        "features": scene.features.astype(np.float16),
        "colours": scene.surface.colours.astype(np.float16),
        "classes": np.column_stack([classes, interest]).astype(np.int16),
        "to_centres": np.stack(to_centres, 1).astype(np.float16),
        "weights": np.stack(weights, 1).astype(np.float16),
    }


def _losses(backbone: Backbone, batch: dict[str, Any]) -> dict[str, Tensor]:
    assert backbone.neck is not None
    device = next(backbone.parameters()).device
    levels, rows = to_device(batch, device)
    with fast_precision(device):
        features = backbone.read(rows["features"].float(), levels)
    labels = backbone.neck.label(features)
    category, part, detail, colour, interest = rows["classes"].long().T
    weights = (rows["weights"].float() / rows["weights"][:, 0].float().sum()).T

    def entropy(logits: Tensor, target: Tensor, weight: Tensor) -> Tensor:
        return (
            functional.cross_entropy(logits, target, ignore_index=UNKNOWN, reduction="none")
            @ weight
        )

    misses = (labels.to_centres - rows["to_centres"]).square().sum(2).add(1e-6).sqrt()
    surprise = functional.binary_cross_entropy_with_logits(
        labels.interest[:, 0], (interest > 0).float(), reduction="none"
    )
    paints = backbone.neck.name_colours(features, rows["colours"].float())
    losses = {
        "objects": entropy(labels.objects, category, weights[0]),
        "parts": entropy(labels.parts[:, 0], part, weights[2]),
        "details": entropy(labels.parts[:, 1], detail, weights[4]),
        "colours": entropy(paints, colour, weights[2]),
        "centres": 16 * misses[:, 0] @ weights[1],
        "part_centres": 16 * (misses[:, 1] @ weights[3] + misses[:, 2] @ weights[5]),
        "interest": (surprise * (interest >= 0) * (1 + 5 * interest)).mean(),
    }
    shares = {"parts": 0.6, "details": 0.8, "colours": 0.15, "part_centres": 0.4}
    total = sum(shares.get(name, 1) * loss for name, loss in losses.items())
    right = labels.objects.argmax(1) == category
    accuracies = {
        name: (right * weight).sum() / weight.sum().clamp(min=1e-9)
        for name, grid in (("fine_accuracy", interest < 0), ("coarse_accuracy", interest >= 0))
        for weight in [weights[0] * grid * (category > 0)]
    }
    return {"loss": torch.as_tensor(total), **losses, **accuracies}
