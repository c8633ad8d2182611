"""Many instructions behind one scene prefix, each seeing the scene and itself only."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from par3d_model.network.language import LanguageModel
from par3d_training.scenepart.instruction import Instruction

IGNORED = -100
_TRIES_TO_FILL = 3


@dataclass(frozen=True)
class Packed:
    """One sequence of length L. The scene's tokens go in after the first."""

    instructions: list[Instruction]
    ids: Tensor
    positions: Tensor
    owners: Tensor
    """(L,) each token's instruction, from 1; 0 for the scene and -1 for padding."""
    labels: Tensor
    """(L,) the next token within replies, and IGNORED elsewhere."""
    places: Tensor
    """(instructions, 3) where each command's last token, [OBJ] and [PART] stand; 0 for none."""


def attention_mask(owners: Tensor) -> Tensor:
    """(B, 1, L, L) to add to attention's logits, for (B, L) owners."""
    visible = ((owners[:, None] == 0) | (owners[:, None] == owners[..., None])).tril()
    return torch.where(visible, 0.0, -1e9)[:, None]


def pack(
    language: LanguageModel, scene_tokens: int, draw: Callable[[], Instruction], length: int
) -> Packed:
    prefix = 1 + scene_tokens
    ids, labels = [language.start_id] * prefix, [IGNORED] * prefix
    positions, owners = list(range(prefix)), [0] * prefix
    instructions: list[Instruction] = []
    misfits, places = 0, []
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
        grounding = (language.first_grounding_id, language.first_grounding_id + 1)
        found = (len(ids) + tokens.index(each) if each in tokens else 0 for each in grounding)
        places.append([len(ids) + len(command) - 1, *found])
        instructions.append(instruction)
        ids += tokens
        labels += [IGNORED] * (len(command) - 1) + reply
        positions += range(prefix, prefix + len(tokens))
        owners += [len(instructions)] * len(tokens)

    def filled(values: list[int], fill: int) -> Tensor:
        return torch.tensor(values + [fill] * (length - len(values)))

    return Packed(
        instructions,
        filled(ids, language.end_id),
        filled(positions, 0),
        filled(owners, -1),
        filled(labels, IGNORED),
        torch.tensor(places),
    )
