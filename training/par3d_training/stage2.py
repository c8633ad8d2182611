"""Stage 2: instruction tuning through LoRA, over the frozen encoder and decoder (equation 10)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from random import Random

import torch
from torch import Tensor
from torch.nn import functional

from par3d_model.network.devices import fast_precision
from par3d_model.network.instances import Instances
from par3d_model.network.par3d import Par3d
from par3d_training.checkpoints import fingerprint
from par3d_training.detections import Detected, match_detections
from par3d_training.encoded_scenes import EncodedScenes
from par3d_training.losses import mask_loss
from par3d_training.packing import IGNORED, Packed, pack
from par3d_training.recipe import Recipe, Stage2
from par3d_training.scenepart.facts import part_labels
from par3d_training.scenepart.instructions import draw_instruction, rare_words
from par3d_training.scenepart.references import Describer
from par3d_training.trainer import Task

_STATE_DROPOUT = 0.5  # or the LLM memorises scenes by their decoder states


def task(network: Par3d, recipe: Recipe, scenes: EncodedScenes) -> Task:
    network.decoder.requires_grad_(False)
    if network.device.type == "cpu":  # the fused kernel's backward pass is slow there
        network.language.llm.set_attn_implementation("eager")
    unknown = rare_words(network.language.tokenizer.get_vocab())

    @cache
    def detected(index: int) -> Detected:
        return match_detections(network, scenes[index])

    def sample(step: int) -> list[tuple[Detected, Packed]]:
        rng = Random(f"{recipe.seed} {step}")
        batch: list[tuple[Detected, Packed]] = []
        while len(batch) < recipe.stage2.scenes_per_step:
            scene = detected(rng.randrange(len(scenes)))
            if len(scene.facts) > 1 or rng.random() < 0.3:  # a bare scene teaches little
                describer = Describer(rng, scene.facts, scene.coloured, unknown)
                draw = partial(draw_instruction, describer)
                length = recipe.stage2.tokens_per_scene
                batch.append((scene, pack(network.language, len(scene.instances), draw, length)))
        return batch

    parameters = {
        name: parameter
        for name, parameter in network.named_parameters()
        if parameter.requires_grad and not name.startswith("backbone.")
    }
    frozen = fingerprint([network.backbone, network.decoder])
    return Task(parameters, sample, partial(_losses, network, recipe.stage2), frozen=frozen)


def _losses(
    network: Par3d, stage: Stage2, batch: list[tuple[Detected, Packed]]
) -> dict[str, Tensor]:
    language, device = network.language, network.device
    ids, positions, visible, labels = (
        torch.stack([getattr(packed, name) for _, packed in batch]).to(device)
        for name in ("ids", "positions", "visible", "labels")
    )
    shown = [_with_dropout(scene.instances) for scene, _ in batch]
    embeddings = language.embed(ids)
    for row, instances in enumerate(shown):
        embeddings[row, 1 : 1 + len(instances)] = network.scene_tokens(instances)
    blocked = torch.where(visible, 0.0, -1e9)[:, None].to(embeddings)
    with fast_precision(device):
        states = language.states(embeddings, blocked, positions)
    grounded = [
        _ground(network, scene, instances, packed, row)
        for (scene, packed), instances, row in zip(batch, shown, states.float(), strict=True)
    ]
    informed, object_losses, part_losses = (
        torch.stack(each) for each in zip(*grounded, strict=True)
    )
    with fast_precision(device):
        states, labelled = informed.to(states), labels != IGNORED
        count = int(labelled.sum())
        # A few fixed row counts, since a CPU compiles a kernel for each.
        logits = language.logits(functional.pad(states[labelled], (0, 0, 0, -count % 16)))[:count]
    instructions = sum(len(packed.instructions) for _, packed in batch)
    text = functional.cross_entropy(logits, labels[labelled], reduction="sum") / instructions
    objects, parts = object_losses.sum() / instructions, part_losses.sum() / instructions
    wrong = (logits.argmax(1) != labels[labelled]).sum() / instructions
    total = text + stage.mask_weight * (objects + parts)
    return {"loss": total, "text": text, "objects": objects, "parts": parts, "wrong_tokens": wrong}


def _with_dropout(instances: Instances) -> Instances:
    return replace(instances, states=functional.dropout(instances.states, _STATE_DROPOUT))


def _ground(
    network: Par3d, scene: Detected, instances: Instances, packed: Packed, states: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """A sequence's states, informed where commands end, and its summed object and part losses."""

    def among(values: Tensor, wanted: Sequence[Sequence[int]]) -> Tensor:
        return torch.stack([torch.isin(values, values.new_tensor(each)) for each in wanted]).float()

    ends, asked = packed.command_ends, packed.instructions
    logits = network.object_logits(states[[*ends, *packed.object_places.values()]], instances)
    wanted = [each.mentioned for each in asked] + [
        asked[each].targets for each in packed.object_places
    ]
    targets = among(scene.identity, [each or () for each in wanted])
    known = states.new_tensor([each is not None for each in wanted])[:, None]
    objects = functional.binary_cross_entropy_with_logits(logits, targets, known, reduction="sum")
    parts = states.new_zeros(())
    if packed.part_places:
        asked, rows = [asked[each] for each in packed.part_places], [*packed.part_places.values()]
        features, beliefs = scene.features.float(), scene.beliefs.float()
        parts = mask_loss(
            network.part_logits(states[rows], instances, features, beliefs),
            among(scene.part, [part_labels(each.part or "") for each in asked]),
            among(scene.host, [each.targets for each in asked]),
        ).sum()
    informed = network.grounding.informed(states[ends], logits[: len(ends)], instances)
    return states.index_put((torch.tensor(ends, device=states.device),), informed), objects, parts
