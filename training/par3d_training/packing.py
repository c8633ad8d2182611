"""Many instructions behind one scene prefix, each seeing the scene and itself only."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from par3d_model.network.language import LanguageModel
from par3d_training.scenepart.instructions import Instruction

IGNORED = -100
_TRIES_TO_FILL = 3


@dataclass(frozen=True)
class Packed:
    """One sequence of length L. The scene's tokens go in after the first."""

    instructions: list[Instruction]
    ids: Tensor
    positions: Tensor
    visible: Tensor
    """(L, L) whether the row's token may attend to the column's."""
    labels: Tensor
    """(L,) the next token within replies, and IGNORED elsewhere."""
    command_ends: list[int]
    """Where each instruction's command has its last token."""
    object_places: dict[int, int]
    """Where each instruction's [OBJ] stands."""
    part_places: dict[int, int]


def pack(
    language: LanguageModel, scene_tokens: int, draw: Callable[[], Instruction], length: int
) -> Packed:
    prefix = 1 + scene_tokens
    ids, labels = [language.start_id] * prefix, [IGNORED] * prefix
    positions, owners = list(range(prefix)), [0] * prefix
    instructions: list[Instruction] = []
    places: tuple[dict[int, int], ...] = ({}, {})
    misfits, command_ends = 0, []
    while misfits < _TRIES_TO_FILL or not instructions:
        instruction = draw()
        command, reply = (
            language.command_ids(instruction.command),
            language.reply_ids(str(instruction.reply)),
        )
        tokens = command + reply[:-1]
        if len(ids) + len(tokens) > length:
            misfits += 1
            continue
        for offset, found in enumerate(places):
            if language.first_grounding_id + offset in tokens:
                found[len(instructions)] = len(ids) + tokens.index(
                    language.first_grounding_id + offset
                )
        instructions.append(instruction)
        command_ends.append(len(ids) + len(command) - 1)
        ids += tokens
        labels += [IGNORED] * (len(command) - 1) + reply
        positions += range(prefix, prefix + len(tokens))
        owners += [len(instructions)] * len(tokens)

    def filled(values: list[int], fill: int) -> Tensor:
        return torch.tensor(values + [fill] * (length - len(values)))

    owner = filled(owners, -1)
    visible = ((owner == 0) | (owner == owner[:, None])).tril()
    return Packed(
        instructions,
        filled(ids, language.end_id),
        filled(positions, 0),
        visible,
        filled(labels, IGNORED),
        command_ends,
        *places,
    )
