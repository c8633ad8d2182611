"""Stage 2 of a model that draws masks: equation 10, on the prepared datasets."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from par3d_model.config import ModelConfig
from par3d_model.errors import ConfigError
from par3d_model.network.devices import fast_precision
from par3d_model.network.par3d import Par3d
from par3d_model.replies import GROUNDING_TOKENS, OBJ, PART
from par3d_model.superpoint_inventory import as_instances
from par3d_training.batches import shuffled
from par3d_training.datasets.prepared import DATASETS, Example, LabelledScene, Prepared
from par3d_training.losses import mask_loss
from par3d_training.recipe import Mix, Recipe, Stage2
from par3d_training.scans import Scan, augmented, pooled, scan
from par3d_training.trainer import Task
from par3d_training.tuning import ready_for_tuning

_ALIGNED_YAW = 0.088  # radians; questions and captions keep the walls' alignment, as in 3D-LLaVA


@dataclass(frozen=True)
class Lesson:
    scan: Scan
    command: str
    reply: str
    masks: dict[str, np.ndarray]
    """The (M,) superpoints of each grounding token in the reply."""
    prompt: np.ndarray | None
    """(M,) those of the thing to caption."""


@dataclass(frozen=True)
class _Sequence:
    embeddings: Tensor
    """(L, LLM width), without the reply's last token."""
    reply: list[int]
    memory: Tensor
    keys: Tensor


def task(network: Par3d, recipe: Recipe, data: Prepared) -> Task:
    stage, config, examples = recipe.stage2, network.config, _mixed(data, recipe.stage2.mix)
    size = stage.scenes_per_step

    def drawn(position: int) -> Lesson:
        example = examples[shuffled(recipe.seed, len(examples), position)]
        rng = np.random.default_rng([recipe.seed, 2, position])
        return lesson(data.scene(example.scene), example, config, rng)

    return Task(
        ready_for_tuning(network, stage),
        lambda number: [drawn(number * size + place) for place in range(size)],
        partial(_losses, network, stage),
        samples_in_workers=True,
        epoch=-(-len(examples) // size),
    )


def _mixed(data: Prepared, mix: Mix) -> list[Example]:
    mixed: list[Example] = []
    for dataset in DATASETS:
        if times := getattr(mix, dataset):
            mixed += data.training_examples(dataset) * times
    if not mixed:
        raise ConfigError("stage2.mix leaves out every dataset. Give one of them a 1.")
    return mixed


def lesson(scene: LabelledScene, example: Example, config: ModelConfig, rng: Generator) -> Lesson:
    """Never mirrored, which would turn "left" into a lie."""
    yaw = np.pi if example.task == "segment" else _ALIGNED_YAW
    scanned = scan(augmented(scene, rng, yaw, mirrors=False), config).of_use(example.scene)
    reply, parsed, masks = example.reply, example.parsed_reply, {}
    if parsed.names_object:
        masks[OBJ] = scanned.covered(scene.object_mask(example))
    if parsed.names_part:
        masks[PART if config.hierarchical else OBJ] = scanned.covered(scene.part_mask(example))
        reply = reply if config.hierarchical else reply.removesuffix(PART)
    prompt = scanned.prompting(scene.prompt_mask(example)) if example.task == "caption" else None
    return Lesson(scanned, example.command, reply, masks, prompt)


def _sequence(network: Par3d, given: Lesson) -> _Sequence:
    language, decoder, prompt = network.language, network.decoder, None
    with torch.no_grad():
        elements = pooled(network, given.scan)
        queries, keys = decoder(elements), decoder.keys(elements)
        if given.prompt is not None:
            prompt = decoder.prompted(queries, elements, torch.from_numpy(given.prompt))
    reply = language.reply_ids(given.reply)
    words = language.embed([language.start_id, *language.command_ids(given.command), *reply[:-1]])
    tokens = network.scene_tokens(as_instances(queries), prompt).to(words)
    return _Sequence(torch.cat([words[:1], tokens, words[1:]]), reply, queries.memory, keys)


def _losses(network: Par3d, stage: Stage2, batch: list[Lesson]) -> dict[str, Tensor]:
    language, device = network.language, network.device
    sequences = [_sequence(network, each) for each in batch]
    # Padding follows each sequence, so causal attention already hides it.
    padded = nn.utils.rnn.pad_sequence([each.embeddings for each in sequences], batch_first=True)
    with fast_precision(device):
        # The state that predicts each token of the reply is that of the token before it.
        predicting = [
            row[len(each.embeddings) - len(each.reply) : len(each.embeddings)]
            for row, each in zip(language.states(padded), sequences, strict=True)
        ]
        logits = language.logits(torch.cat(predicting))
    labels = torch.tensor([token for each in sequences for token in each.reply], device=device)
    text = functional.cross_entropy(logits, labels)
    masks = [
        _mask_loss(network, sequence, states, given.masks)
        for given, sequence, states in zip(batch, sequences, predicting, strict=True)
        if given.masks
    ]
    if not masks:
        return {"loss": text, "text": text}
    drawn = torch.cat(masks).mean()
    return {"loss": text + stage.mask_weight * drawn, "text": text, "masks": drawn}


def _mask_loss(
    network: Par3d, sequence: _Sequence, predicting: Tensor, masks: dict[str, np.ndarray]
) -> Tensor:
    """For each mask, summed over the decoder's predictions."""
    first = network.language.first_grounding_id
    places = [sequence.reply.index(first + GROUNDING_TOKENS.index(token)) + 1 for token in masks]
    states = predicting[places].float()
    layers = network.grounding(network.decoder, states, sequence.memory, sequence.keys)
    targets = torch.from_numpy(np.stack(list(masks.values()))).to(layers)
    return torch.stack([mask_loss(logits, targets) for logits in layers]).sum(0)
