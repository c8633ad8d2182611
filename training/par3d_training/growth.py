"""Fit a model's weights to a vocabulary with more names, keeping what it knows."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from par3d_model.config import ModelConfig, Vocabulary
from par3d_model.errors import ModelError
from par3d_model.network.reasoning import slots
from par3d_model.network.vision import Vision

Layout = Sequence[Sequence[str] | int | None]
"""What lies along an axis: blocks of words, widths of other channels, and None for the rest."""
_STAND_INS = ("other", "none")
_DOUBT = 4.0  # how far a new name's logit starts below its stand-in's
_CLASSIFIERS = ("backbone.neck.head", "decoder.head", "inspector.class_head", "inspector.part_head")


def grown(weights: dict[str, Tensor], known: Vocabulary, network: Vision) -> dict[str, Tensor]:
    """Weights of a model that knew `known`, for the network's vocabulary.

    A new object starts as a rare case of `other`, and a new part of `none`, so results hold.
    """
    config = network.config
    if known == config.vocabulary:
        return weights
    for (_, before), (_, after) in zip(known, config.vocabulary, strict=True):
        if lost := set(before) - set(after):
            raise ModelError(
                f"The model to start from knows '{min(lost)}', which this run's vocabulary lacks. "
                "Give a --library that holds all of its objects too."
            )
    weights, width = dict(weights), network.backbone.width
    old, new = (_layouts(config, each, width) for each in (known, config.vocabulary))
    for layer, (axis, layout) in old.items():
        for name in weights.keys() & [f"{layer}.weight", f"{layer}.bias"][: 2 - axis]:
            sources, is_new = _sources(layout, new[layer][1], weights[name].shape[axis])
            weights[name] = weights[name].float().index_select(axis, sources)
            if layer in _CLASSIFIERS and name.endswith("bias"):
                weights[name] -= _DOUBT * is_new
    return weights


def _layouts(
    config: ModelConfig, vocabulary: Vocabulary, features: int
) -> dict[str, tuple[int, Layout]]:
    """Each linear layer whose outputs (axis 0) or inputs (axis 1) follow the vocabulary."""
    objects, parts, colours = vocabulary.objects, vocabulary.parts, len(vocabulary.colours)
    beliefs = [objects, *[parts] * (1 + config.part_instances)] if config.neck_channels else []
    described: Layout = [config.decoder.width, objects, parts, None]
    summary: Layout = [objects, colours + 3] if config.part_instances else []
    return {
        "backbone.neck.head": (0, [*beliefs, None]),
        "decoder.embed.0": (1, [features, *beliefs, None]),
        "decoder.mask_key.0": (1, [features, *beliefs, None]),
        "decoder.head": (0, [None, objects]),
        "inspector.class_head": (0, [objects]),
        "inspector.part_head": (0, [parts, parts, None]),
        "projector.mlp.0": (1, described),
        "grounding.object_key.0": (1, described),
        "grounding.part_key.0": (1, [features, *beliefs, None]),
        "grounding.attribute_query.1.2": (0, [objects, parts, None]),
        "grounding.verdict.0": (1, [None, objects, parts, colours, *summary]),
        "reasoning.head": (0, list(slots(vocabulary).values())),
        "reasoning.reader.head": (0, list(slots(vocabulary).values())),
        "reasoning.part_validity.0": (1, [None, parts, 1]),
    }


def _sources(old: Layout, new: Layout, size: int) -> tuple[Tensor, Tensor]:
    """For each new position, the old one that it copies, and whether its word is new."""
    rest = size - sum(len(each) if isinstance(each, Sequence) else each or 0 for each in old)
    found: list[tuple[int, bool]] = []
    start = 0
    for before, after in zip(old, new, strict=True):
        if isinstance(before, Sequence) and isinstance(after, Sequence):
            places = {word: start + place for place, word in enumerate(before)}
            stand_in = next((places[word] for word in _STAND_INS if word in places), start)
            found += [(places.get(word, stand_in), word not in places) for word in after]
            start += len(before)
        else:
            width = before if isinstance(before, int) else rest
            found += [(start + place, False) for place in range(width)]
            start += width
    sources, is_new = zip(*found, strict=True)
    return torch.tensor(sources), torch.tensor(is_new)
