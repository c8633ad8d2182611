"""Stage 0: teach the small encoder each voxel's object, part, colour and object centre.

This stands in for the self-supervised pretraining behind Utonia.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from par3d_model.errors import ConfigError
from par3d_model.geometry.encoder_input import EncoderInput, encoder_input
from par3d_model.geometry.pyramid import build_pyramid
from par3d_model.geometry.voxels import group_mean, voxelize
from par3d_model.network.backbone import Backbone
from par3d_model.network.devices import fast_precision
from par3d_training.cropping import without_most_background
from par3d_training.recipe import Recipe
from par3d_training.scenepart.labels import PARTS
from par3d_training.scenepart.scenes import Capture, generate, scene_rng, turned
from par3d_training.trainer import Task
from par3d_training.voxel_targets import training_voxel_size, voxel_targets

_REUSE_AFTER = 480  # steps; a multiple of most worker counts, so the same worker has it cached


@dataclass(frozen=True)
class Sample:
    """One crop's input and its (V,) targets; `to_centre` is (V, 3)."""

    scene: EncoderInput
    category: np.ndarray
    part: np.ndarray
    colour: np.ndarray
    to_centre: np.ndarray
    weight: np.ndarray


def task(backbone: Backbone, recipe: Recipe, props: Path | None) -> Task:
    if backbone.neck is None:
        raise ConfigError("Stage 0 needs per-voxel heads: set model.neck_channels in the recipe.")
    return Task(
        dict(backbone.named_parameters("backbone")),
        partial(_sample, recipe, props),
        partial(_losses, backbone),
        samples_in_workers=True,
    )


def _sample(recipe: Recipe, props: Path | None, step: int) -> Sample:
    """Drawing a scene costs half as much as learning from it, so each serves twice, turned."""
    block, place = divmod(step, _REUSE_AFTER)
    captures, size = _draw(recipe, props, block // 2 * _REUSE_AFTER + place)
    rng = np.random.default_rng([recipe.seed, step])
    samples = [_label(turned(rng, capture), size, recipe) for capture in captures]
    return _side_by_side(samples, recipe)


@lru_cache(maxsize=_REUSE_AFTER + 1)
def _draw(recipe: Recipe, props: Path | None, index: int) -> tuple[list[Capture], float]:
    rng = scene_rng("stage0", index, recipe.seed)
    size = training_voxel_size(rng, recipe.model.voxels.size)
    captures, count = [], 0
    while count < recipe.stage0.voxels_per_step:
        capture = without_most_background(rng, generate(rng, props), size)
        if len(capture.xyz):
            captures.append(capture)
            count += len(voxelize(capture.xyz, size))
    return captures, size


def _label(capture: Capture, size: float, recipe: Recipe) -> Sample:
    voxels = voxelize(capture.xyz, size)
    instance, part = voxel_targets(capture, voxels)
    centres = group_mean(voxels.centroids, instance, len(capture.category))
    # A knife matters about as much as a box that has ten times its voxels.
    weight = np.clip((500 / np.bincount(instance)[instance]) ** 0.6, 0.3, 2.0)
    weight[instance == 0] = 0.8
    weight[np.isin(part, [PARTS.index("handle"), PARTS.index("cap")])] *= 1.5
    return Sample(
        encoder_input(voxels, capture.rgb, capture.viewpoint, recipe.model),
        capture.category[instance],
        part,
        capture.colour[instance],
        centres[instance] - voxels.centroids,
        weight.astype(np.float32),
    )


def _side_by_side(samples: list[Sample], recipe: Recipe) -> Sample:
    """One cloud with the crops in a row, too far apart for a convolution to join them."""
    if len(samples) == 1:
        return samples[0]
    gap = 2 << len(recipe.model.encoder.enc_depths)
    cells, positions, start = [], [], 0
    for sample in samples:
        level, scale = (
            sample.scene.levels[0],
            sample.scene.voxels.size * recipe.model.voxels.coordinate_scale,
        )
        cells.append(level.cells + np.array([start, 0, 0], np.int32))
        positions.append(
            level.positions - level.positions.min(axis=0) + np.array([start * scale, 0, 0], "f4")
        )
        start += int(level.cells[:, 0].max()) + gap
    levels = build_pyramid(np.concatenate(cells), np.concatenate(positions), recipe.model.encoder)
    features = np.concatenate([sample.scene.features for sample in samples])
    colours = np.concatenate([sample.scene.colours for sample in samples])
    targets = ("category", "part", "colour", "to_centre", "weight")
    return Sample(
        replace(samples[0].scene, colours=colours, features=features, levels=levels),
        *(np.concatenate([getattr(sample, name) for sample in samples]) for name in targets),
    )


def _losses(backbone: Backbone, sample: Sample) -> dict[str, Tensor]:
    assert backbone.neck is not None
    device = next(backbone.parameters()).device
    with fast_precision(device):
        features = backbone(sample.scene)
    labels = backbone.neck.label(features)
    rgb = torch.from_numpy(sample.scene.colours).to(device)
    category, part, colour, to_centre, weight = (
        torch.from_numpy(each).to(device)
        for each in (sample.category, sample.part, sample.colour, sample.to_centre, sample.weight)
    )
    weight = weight / weight.sum()
    on_thing = category > 0

    def entropy(logits: Tensor, target: Tensor) -> Tensor:
        # Classes first: the CPU's softmax is vectorised along the last axis.
        each = functional.cross_entropy(
            logits.T[None], target[None], ignore_index=-1, reduction="none"
        )
        return each[0] @ weight

    # Whether an unnamed thing has a handle is not labelled.
    part = torch.where(category == 1, -1, part)
    miss = (labels.to_centre - to_centre).square().sum(1).add(1e-6).sqrt()
    losses = {
        "objects": entropy(labels.objects, category),
        "parts": entropy(labels.parts, part),
        "colours": entropy(backbone.neck.name_colours(features, rgb), colour),
        "centres": 20 * miss @ (weight * on_thing),
    }
    total = losses["objects"] + 1.5 * losses["parts"] + 0.2 * losses["colours"] + losses["centres"]
    right = (labels.objects.argmax(1) == category) & on_thing
    return {"loss": total, **losses, "accuracy": right.sum() / on_thing.sum().clamp(min=1)}
