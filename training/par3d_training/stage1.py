"""Stage 1: train the query decoder over the frozen encoder (equation 9)."""

from __future__ import annotations

from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from par3d_model.network.elements import Elements
from par3d_model.network.par3d import Par3d
from par3d_model.network.query_decoder import QueryDecoder
from par3d_training.checkpoints import fingerprint
from par3d_training.encoded_scenes import EncodedScene, EncodedScenes
from par3d_training.losses import mask_loss, part_contrastive_loss, preservation_loss
from par3d_training.recipe import Recipe, Stage1
from par3d_training.scenepart.labels import COLOURS, PARTS
from par3d_training.trainer import Task

_MASK_ELEMENTS = 1536  # a random subset says as much about a mask as every element does


def task(network: Par3d, recipe: Recipe, scenes: EncodedScenes) -> Task:
    def sample(step: int) -> EncodedScene:
        epoch, place = divmod(step, len(scenes))
        order = np.random.default_rng([recipe.seed, epoch]).permutation(len(scenes))
        return scenes[int(order[place])]

    return Task(
        dict(network.decoder.named_parameters("decoder")),
        sample,
        partial(_losses, network.decoder, recipe.stage1),
        frozen=fingerprint([network.backbone]),
    )


def _commonest(elements: Elements, labels: Tensor) -> Tensor:
    return elements.pool(functional.one_hot(labels).float()).argmax(1)


def _colour_loss(decoder: QueryDecoder, scene: EncodedScene) -> Tensor:
    elements = scene.elements
    named = {fact.instance: COLOURS.index(fact.colour) for fact in scene.facts if fact.colour}
    if not named or not elements.beliefs.shape[1]:
        return elements.volumes.new_zeros(())
    instances, colours = scene.instance.new_tensor(list(named.items())).T
    weights = (instances[:, None] == scene.instance) * elements.volumes
    logits = decoder.main_colour(weights, elements.beliefs)
    return functional.cross_entropy(logits, colours, reduction="none") @ (weights.any(1) / 5)


def _losses(decoder: QueryDecoder, stage: Stage1, scene: EncodedScene) -> dict[str, Tensor]:
    elements = scene.elements
    queries = decoder(elements)
    # Every query learns the object that it lies on; duplicates are suppressed at inference.
    instance = _commonest(elements, scene.instance)
    volumes = elements.superpoint_volumes().sqrt()
    weights = volumes / torch.bincount(instance, volumes)[instance].sqrt().float()
    weights = weights / weights.sum().clamp(min=20)
    classes = functional.cross_entropy(queries.classes, scene.category[instance], reduction="none")

    on_things = torch.nonzero(instance)[:, 0]
    subset = torch.randperm(len(scene.instance), device=instance.device)[:_MASK_ELEMENTS]
    some = Elements(
        **{
            name: each if name == "viewpoint" else each[subset]
            for name, each in vars(elements).items()
        }
    )
    logits = decoder.masks(queries, on_things, some)
    targets = instance[on_things, None] == scene.instance[subset]
    overlap = ((logits > 0) & targets).sum(1) / ((logits > 0) | targets).sum(1).clamp(min=1)
    quality = functional.binary_cross_entropy_with_logits(
        queries.quality[on_things], overlap, reduction="none"
    )

    part_masks = torch.where(
        instance > 0, instance * len(PARTS) + _commonest(elements, scene.part), -1
    )
    losses = {
        "classes": classes @ weights,
        "masks": mask_loss(logits, targets.float()) @ weights[on_things],
        "quality": quality @ weights[on_things],
        "colours": _colour_loss(decoder, scene),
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
