"""Stage 1: train the query decoder over the frozen encoder (equation 9)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from par3d_model.geometry.encoder_input import encoder_input
from par3d_model.geometry.voxels import voxelize
from par3d_model.network.elements import Elements, encode
from par3d_model.network.query_decoder import QueryDecoder
from par3d_model.network.vision import Vision
from par3d_training.batches import shuffled
from par3d_training.caches import Cache
from par3d_training.checkpoints import fingerprint
from par3d_training.crops import Crop, draw_crops, grid_labels
from par3d_training.losses import mask_loss, part_contrastive_loss, preservation_loss
from par3d_training.recipe import Recipe, Stage1
from par3d_training.scenepart.captures import UNKNOWN, Labels
from par3d_training.scenepart.facts import MAIN_COLOUR_SHARE
from par3d_training.scenepart.scenes import scene_rng
from par3d_training.scenepart.stock import Stock
from par3d_training.trainer import Task

_MASK_ELEMENTS = 1536  # a random subset says as much about a mask as every element does
_CROPS_OF_A_ROOM = 3


@dataclass(frozen=True)
class EncodedCrop:
    elements: Elements
    labels: Any
    """`Labels` of tensors, with a row for each element."""


def task(network: Vision, recipe: Recipe, stock: Stock, caches: Path, workers: int) -> Task:
    frozen = fingerprint([network.backbone])
    source = (
        f"{frozen} {recipe.seed} {stock.cache_key} {recipe.model.voxels} {recipe.model.decoder}"
    )
    folder = caches / fingerprint([], source)
    layouts = Cache(
        folder, recipe.stage1.layouts, network, partial(_encode_layout, recipe, stock)
    ).filled(workers)

    def sample(step: int) -> dict[str, Any]:
        return {"crops": layouts[shuffled(recipe.seed, len(layouts), step)]["crops"]}

    def losses(layout: dict[str, Any]) -> dict[str, Tensor]:
        each = [crop_losses(stored) for stored in layout["crops"]]
        return {
            name: torch.stack([one[name] for one in each]).sum() / len(each) ** 0.5
            for name in each[0]
        }

    def crop_losses(stored: dict[str, Any]) -> dict[str, Tensor]:
        elements = {
            name: tensor.to(network.device, torch.float32 if tensor.is_floating_point() else None)
            for name, tensor in stored["elements"].items()
        }
        labels = Labels(*stored["labels"].to(network.device, torch.long))
        return _losses(network.decoder, recipe.stage1, EncodedCrop(Elements(**elements), labels))

    parameters = dict(network.decoder.named_parameters("decoder"))
    return Task(parameters, sample, losses, network.device.type == "cuda", epoch=len(layouts))


def _encode_layout(recipe: Recipe, stock: Stock, network: Vision, index: int) -> dict[str, Any]:
    rng = scene_rng("stage1", index, recipe.seed)
    while True:
        crops = list(islice(draw_crops(rng, stock, recipe.model.voxels), _CROPS_OF_A_ROOM))
        if encoded := [each for crop in crops if (each := _encode(network, crop))]:
            return {"crops": encoded}


def _encode(network: Vision, crop: Crop) -> dict[str, Any] | None:
    capture, config = crop.capture, network.config
    voxels = voxelize(capture.xyz, crop.size)
    scene = encoder_input(voxels, capture.rgb, capture.viewpoint, config, crop.coarse)
    elements, of_voxel, _ = encode(network.backbone, scene, config.decoder, capture.rgb is not None)
    if not (elements.superpoint >= 0).any():
        return None
    piece = np.zeros(len(elements.volumes) + 1, np.int64)
    piece[of_voxel] = voxels.any_point(capture.piece)
    labels = np.stack(grid_labels(capture.labels, crop.coarse)).astype(np.int16)[:, piece[:-1]]
    halved = {"features": elements.features.half(), "beliefs": elements.beliefs.half()}
    return {"elements": vars(elements) | halved, "labels": torch.from_numpy(labels)}


def _commonest(elements: Elements, labels: Tensor) -> Tensor:
    values, index = labels.unique(return_inverse=True)
    return values[elements.pool(functional.one_hot(index).float()).argmax(1)]


def _colour_loss(decoder: QueryDecoder, crop: EncodedCrop) -> Tensor:
    """Of each object and each part that has one main colour."""
    labels, beliefs = crop.labels, crop.elements.beliefs
    groups = (labels.instance, labels.part_instance, labels.detail_instance)
    weights = torch.cat([(each == each.unique()[:, None]) & (each > 0) for each in groups]).float()
    paints = functional.one_hot(labels.colour - UNKNOWN, decoder.main_colour.colours + 1)[:, 1:]
    share, colours = (functional.normalize(weights, p=1, dim=1) @ paints.float()).max(1)
    each = functional.cross_entropy(
        decoder.main_colour(weights, beliefs), colours, reduction="none"
    )
    return each @ ((share >= MAIN_COLOUR_SHARE) / 20)


def _losses(decoder: QueryDecoder, stage: Stage1, crop: EncodedCrop) -> dict[str, Tensor]:
    elements, labels = crop.elements, crop.labels
    owner = labels.instance
    queries = decoder(elements)
    # Every query learns the object that it lies on; duplicates are suppressed at inference.
    instance = _commonest(elements, owner)
    category = owner.new_zeros(1 << 10).index_put_((owner,), labels.category)[instance]
    volumes = elements.superpoint_volumes().sqrt()
    weights = volumes / torch.bincount(instance, volumes)[instance].sqrt().float()
    weights = weights / weights.sum().clamp(min=20)
    classes = functional.cross_entropy(queries.classes, category, reduction="none")

    on_things = torch.nonzero(instance)[:, 0]
    subset = torch.randperm(len(owner), device=instance.device)[:_MASK_ELEMENTS]
    shared = {"viewpoint": elements.viewpoint, "scale": elements.scale}
    some = Elements(
        **{
            name: shared[name] if name in shared else each[subset]
            for name, each in vars(elements).items()
        }
    )
    logits = decoder.masks(queries, on_things, some, decoder.keys(some))
    targets = instance[on_things, None] == owner[subset]
    overlap = ((logits > 0) & targets).sum(1) / ((logits > 0) | targets).sum(1).clamp(min=1)
    quality = functional.binary_cross_entropy_with_logits(
        queries.quality[on_things], overlap, reduction="none"
    )

    part_masks = _commonest(elements, labels.part_instance) - 1
    losses = {
        "classes": classes @ weights,
        "masks": mask_loss(logits, targets.float()) @ weights[on_things],
        "quality": quality @ weights[on_things],
        "colours": _colour_loss(decoder, crop),
        "contrastive": part_contrastive_loss(queries.states, part_masks, stage.temperature),
        "preservation": preservation_loss(decoder.to_encoder(queries.states), queries.encoded),
    }
    instances = 0.5 * losses["classes"] + losses["masks"] + 0.3 * losses["quality"]
    total = (
        instances
        + 0.2 * losses["colours"]
        + stage.contrastive_weight * losses["contrastive"]
        + stage.preservation_weight * losses["preservation"]
    )
    return {"loss": total, **losses}
