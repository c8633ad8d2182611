"""Stage 2: instruction tuning through LoRA, over the frozen encoder and decoder (equation 10)."""

from __future__ import annotations

from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from par3d_model.network.devices import fast_precision
from par3d_model.network.grounding import Grounding
from par3d_model.network.instances import Instances, Parts
from par3d_model.network.language import LanguageModel
from par3d_model.network.par3d import Par3d
from par3d_model.network.reasoning import Reasoning, slots
from par3d_model.network.vision import Vision
from par3d_training.batches import each_array, stack_padded
from par3d_training.caches import Cache
from par3d_training.checkpoints import fingerprint
from par3d_training.ideal_scenes import idealised
from par3d_training.matching import Matched, match
from par3d_training.packing import IGNORED, attention_mask, fill, lay_out
from par3d_training.recipe import Recipe, Stage2
from par3d_training.scenepart.catalogue import VOCABULARY
from par3d_training.scenepart.facts import scene_graph
from par3d_training.scenepart.instructions import draw_instruction
from par3d_training.scenepart.references import Describer
from par3d_training.scenepart.scenes import generate
from par3d_training.scenepart.speaker import Speaker, rare_words
from par3d_training.scenepart.stock import Stock
from par3d_training.trainer import Task
from par3d_training.tuning import ready_for_tuning, reply_logits

_STATE_DROPOUT = 0.5  # or the LLM memorises scenes by their decoder states
_COLUMNS = {
    key: column
    for column, key in enumerate(
        (slot, word) for slot, words in slots(VOCABULARY).items() for word in words
    )
}


def read_scenes(network: Vision, recipe: Recipe, stock: Stock, caches: Path, workers: int) -> Cache:
    source = f"{recipe.seed} {stock.cache_key} {recipe.model.voxels} {recipe.model.decoder}"
    is_ideal = recipe.stage2.ideal_scenes

    def read(network: Vision, index: int) -> dict[str, Any]:
        capture = generate("train", index, stock, recipe.seed)
        return (
            idealised(scene_graph(capture), recipe.model.decoder, index)
            if is_ideal
            else match(network, capture)
        )

    folder = caches / fingerprint([] if is_ideal else [network], source)
    return Cache(folder, recipe.scenes, network, read).filled(workers)


def task(network: Par3d, recipe: Recipe, scenes: Cache) -> Task:
    unknown, stage = rare_words(network.language.tokenizer.get_vocab()), recipe.stage2

    @cache
    def matched(index: int) -> Matched:
        return Matched.from_stored(scenes[index])

    def sample(step: int) -> dict[str, Any]:
        rng = Random(f"{recipe.seed} {step}")
        rows: list[dict[str, Any]] = []
        while len(rows) < stage.scenes_per_step:
            scene = matched(rng.randrange(len(scenes)))
            if len(scene.graph.facts) > 2 or rng.random() < 0.3:  # a bare scene teaches little
                describer = Describer(rng, scene.graph, Speaker(rng, unknown))
                rows.append(_row(network.language, scene, describer, stage.tokens_per_scene))
        return stack_padded(rows)

    parameters = ready_for_tuning(network, stage)
    return Task(parameters, sample, partial(_losses, network, stage), network.device.type == "cuda")


def _row(
    language: LanguageModel, scene: Matched, describer: Describer, length: int
) -> dict[str, Any]:
    """One sequence, its scene, and targets with a row for each instruction."""
    count = len(scene.instances)
    dialogues = fill(language, length - 1 - count, lambda: (draw_instruction(describer),))
    packed, asked = lay_out(language, count, dialogues), [each[0] for each in dialogues]
    meanings = np.zeros((len(asked), len(_COLUMNS)), bool)
    for row, each in enumerate(asked):
        meanings[
            row,
            [
                _COLUMNS[slot, word]
                for slot, words in (each.meaning or {}).items()
                for word in words
            ],
        ] = True

    def among(numbers: np.ndarray, wanted: list[tuple[int, ...]]) -> Tensor:
        values = numbers.tolist()
        return torch.tensor(
            [[value in each for value in values] for each in map(set, wanted)], dtype=torch.bool
        )

    return {
        "instances": vars(scene.instances) | {"parts": vars(scene.instances.parts)},
        "sequence": vars(packed.padded(length)),
        "meanings": torch.from_numpy(meanings),
        "objects": among(scene.identity, [each.described for each in asked]),
        "parts": among(scene.part_identity, [each.parts for each in asked]),
    }


def _mentions(reasoning: Reasoning, states: Tensor, sequence: dict[str, Tensor]) -> Tensor:
    """(sequences, instructions, words)."""
    ends, instruction = sequence["places"][..., 0], sequence["owners"] - 1
    rows, places = (torch.arange(size, device=ends.device) for size in instruction.shape)
    is_command = (instruction >= 0) & (places <= ends.gather(1, instruction.clamp(min=0)))
    commands = (instruction + rows[:, None] * ends.shape[1]).where(is_command, ends.numel())
    return reasoning.mentions(states.flatten(0, 1), commands.flatten(), ends.numel()).unflatten(
        0, ends.shape
    )


def _losses(network: Par3d, stage: Stage2, batch: dict[str, Any]) -> dict[str, Tensor]:
    assert network.reasoning is not None and isinstance(network.grounding, Grounding)
    language, device = network.language, network.device
    batch = each_array(
        batch,
        lambda each: each.to(device, torch.float32 if each.is_floating_point() else None, True),
    )
    sequence, instances = (
        batch["sequence"],
        Instances(**batch["instances"] | {"parts": Parts(**batch["instances"]["parts"])}),
    )
    instances = replace(instances, states=functional.dropout(instances.states, _STATE_DROPOUT))
    embeddings, count = language.embed(sequence["ids"]), len(instances)
    is_object = instances.words.any(-1, keepdim=True)
    tokens = network.scene_tokens(instances).to(embeddings)
    embeddings[:, 1 : 1 + count] = torch.where(is_object, tokens, embeddings[:, 1 : 1 + count])
    with fast_precision(device):
        states = language.states(
            embeddings, attention_mask(sequence["owners"]).to(embeddings), sequence["positions"]
        ).float()

    # Each instruction points three times: where its command ends, at [OBJ] and at [PART].
    places = sequence["places"].flatten(1)
    rows, used = torch.arange(len(places), device=device)[:, None], (places > 0)[..., None]
    with fast_precision(device):
        mentions = _mentions(network.reasoning, states, sequence)
    pointing = network.point(states[rows, places], mentions.repeat_interleave(3, 1), instances)
    meanings, objects, parts = (
        batch[name].repeat_interleave(3, 1).float() for name in ("meanings", "objects", "parts")
    )
    on_described = objects.gather(2, instances.parts.host[:, None].expand_as(parts))
    asked = (sequence["places"][..., 0] > 0).sum()

    def surprise(chances: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        each = functional.binary_cross_entropy(
            chances.clamp(0, 1) * 0.998 + 1e-4, targets, reduction="none"
        )
        return (each * weights).sum() / (2 * asked)

    losses = {
        "meanings": (
            functional.binary_cross_entropy_with_logits(
                pointing.description, meanings, reduction="none"
            )
            * used
        ).sum()
        / (2 * asked),
        "objects": surprise(pointing.objects, objects, used),
        "parts": surprise(pointing.parts, parts, used * on_described),
    }
    summaries = network.reasoning.summary(pointing, instances)[:, ::3]
    row, place = torch.nonzero(sequence["labels"] != IGNORED).T
    informed = network.grounding.informed(
        states[row, place], summaries[row, sequence["owners"][row, place] - 1]
    )
    logits = reply_logits(language, informed.to(embeddings))
    labels = sequence["labels"][row, place]
    losses["text"] = functional.cross_entropy(logits, labels, reduction="sum") / asked
    total = (
        losses["text"]
        + stage.meaning_weight * losses["meanings"]
        + stage.mask_weight * (losses["objects"] + losses["parts"])
    )
    misread = (((pointing.description > 0) != meanings).any(-1) & used[..., 0])[:, ::3]
    return {
        "loss": total,
        **losses,
        "wrong_tokens": (logits.argmax(1) != labels).sum() / asked,
        "misread": misread.sum() / asked,
    }
