"""3DMIT's one stage: the projectors and a LoRA learn from the answers, with no alignment first."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from par3d_model.network.devices import fast_precision
from par3d_model.network.three_dmit import ThreeDmit
from par3d_model.object_replies import spoken
from par3d_training.packing import IGNORED, attention_mask, lay_out
from par3d_training.recipe import Stage2
from par3d_training.three_dmit.guidance import Guide
from par3d_training.three_dmit.lesson import Lesson
from par3d_training.three_dmit.sampled_softmax import sampled_surprise
from par3d_training.trainer import Task
from par3d_training.tuning import ready_for_tuning, reply_logits

_LENGTH_STEP = 32  # a CPU compiles a kernel for each shape


def task(
    network: ThreeDmit, stage: Stage2, lesson: Callable[[int], Lesson], epoch: int = 0
) -> Task:
    """`lesson` gives each by its place in the run. An `epoch` of them is one pass over the data."""
    size = stage.scenes_per_step
    parameters = ready_for_tuning(network, stage)
    network.projector.train()
    return Task(
        parameters,
        lambda number: [lesson(number * size + place) for place in range(size)],
        partial(_losses, network, stage, Guide(network.language) if stage.guide_weight else None),
        samples_in_workers=network.device.type == "cuda",
        epoch=-(-epoch // size),
    )


def _losses(
    network: ThreeDmit, stage: Stage2, guide: Guide | None, lessons: list[Lesson]
) -> dict[str, Tensor]:
    language, like = network.language, network.language.token_inputs
    prompts = [network.prompt(each.seen.percept.to(like), each.task) for each in lessons]
    packs = [
        lay_out(language, len(prompt), each.dialogues)
        for prompt, each in zip(prompts, lessons, strict=True)
    ]
    length = max(len(each.ids) for each in packs)
    packs = [each.padded(length + -length % _LENGTH_STEP) for each in packs]
    ids, positions, owners, labels = (
        torch.stack([getattr(each, name) for each in packs]).to(like.device)
        for name in ("ids", "positions", "owners", "labels")
    )
    embeddings = language.embed(ids)
    for row, prompt in enumerate(prompts):
        embeddings[row, 1 : 1 + len(prompt)] = prompt
    with fast_precision(like.device):
        states = language.states(embeddings, attention_mask(owners).to(embeddings), positions)
    is_reply = labels != IGNORED
    surprise = torch.zeros_like(labels, dtype=torch.float32)
    if stage.sampled_tokens:
        names = spoken(" ".join(lessons[0].names))
        rivals = torch.cat([ids.flatten(), ids.new_tensor(language.text_ids(names))])
        surprise[is_reply] = sampled_surprise(
            language, states[is_reply], labels[is_reply], rivals, stage.sampled_tokens
        )
    else:
        logits = reply_logits(language, states[is_reply])
        surprise[is_reply] = functional.cross_entropy(logits, labels[is_reply], reduction="none")
    counts = [len(each.dialogues) for each in lessons]
    by_task: dict[str, Tensor] = {
        each.task: row.sum() / count
        for each, row, count in zip(lessons, surprise, counts, strict=True)
    }
    # Each lesson counts alike, or long replies would drown a choice's few tokens.
    losses = {"loss": (surprise.sum(1) / is_reply.sum(1)).mean(), **by_task}
    if guide:
        losses["guide"] = guide.loss(lessons, packs)
        losses["loss"] = losses["loss"] + stage.guide_weight * losses["guide"]
    return losses
