"""3DMIT's one stage: the projectors and a LoRA learn from the answers, with no alignment first."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from par3d_model import config
from par3d_model.network.devices import fast_precision
from par3d_model.network.three_dmit import ThreeDmit
from par3d_model.object_replies import named, write_reply
from par3d_model.replies import Intent, Reply
from par3d_training.packing import IGNORED, Dialogue, attention_mask, lay_out
from par3d_training.recipe import Stage2
from par3d_training.scenepart.instruction import Instruction
from par3d_training.three_dmit.guidance import Guide
from par3d_training.three_dmit.seen import Seen
from par3d_training.trainer import Task
from par3d_training.tuning import ready_for_tuning, reply_logits

_LENGTH_STEP = 32  # a CPU compiles a kernel for each shape


@dataclass(frozen=True)
class Lesson:
    """Dialogues that share one prompt, and do not see one another."""

    seen: Seen
    task: config.Task
    dialogues: list[Dialogue]
    """As `worded` gives them."""


def worded(network: ThreeDmit, seen: Seen, dialogue: Dialogue) -> Dialogue:
    """With each reply as the LLM should write it. Objects that were not seen are absent."""

    def turn(instruction: Instruction) -> Instruction:
        ids, reply = seen.ids(instruction.targets), instruction.reply
        boxes = (
            seen.percept.boxes.tolist() if network.own.writes_boxes else [None] * len(seen.percept)
        )
        if reply.names_object and not reply.names_part and not ids:
            reply = Reply(Intent.ABSENT)
        text = write_reply(reply, [named(number, boxes[number]) for number in ids])
        return replace(instruction, reply=Reply(Intent.ANSWER, answer=text))

    return tuple(map(turn, dialogue))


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
    logits = reply_logits(language, states[is_reply])
    surprise = torch.zeros_like(labels, dtype=torch.float32)
    surprise[is_reply] = functional.cross_entropy(logits, labels[is_reply], reduction="none")
    counts = [len(each.dialogues) for each in lessons]
    by_task = {
        each.task: row.sum() / count
        for each, row, count in zip(lessons, surprise, counts, strict=True)
    }
    losses = {"loss": surprise.sum() / is_reply.sum(), **by_task}
    if guide:
        wanted = [
            _to_read(each, len(prompt), row[row != IGNORED] == language.end_id, len(row))
            for each, prompt, row in zip(lessons, prompts, labels, strict=True)
        ]
        losses["guide"] = guide.loss(is_reply, torch.cat(wanted, 1))
        losses["loss"] = losses["loss"] + stage.guide_weight * losses["guide"]
    return losses


def _to_read(lesson: Lesson, prompt: int, is_end: Tensor, length: int) -> Tensor:
    """(2, reply tokens, length) for `Guide`. Where nothing fits, the start token stands in."""
    turns = [turn for dialogue in lesson.dialogues for turn in dialogue]
    wanted, first = torch.zeros(2, len(turns), length), 1 + prompt - len(lesson.seen.percept)
    for row, turn in enumerate(turns):
        for place, objects in enumerate((turn.described, turn.targets or turn.described)):
            columns = [first + number for number in lesson.seen.ids(objects)]
            wanted[place, row, columns or [0] * (turn.meaning is not None)] = 1
    return wanted.to(is_end.device)[:, is_end.cumsum(0) - is_end.long()]
