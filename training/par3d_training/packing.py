"""Many dialogues behind one scene prefix, each seeing the scene and itself only."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from par3d_model.network.language import LanguageModel
from par3d_training.scenepart.instruction import Instruction

IGNORED = -100
_TRIES_TO_FILL = 3

Dialogue = tuple[Instruction, ...]
"""Its turns. PAR3D's have one."""


@dataclass(frozen=True)
class Packed:
    """One sequence of length L. The scene's tokens go in after the first."""

    ids: Tensor
    positions: Tensor
    owners: Tensor
    """(L,) each token's dialogue, from 1; 0 for the scene and -1 for padding."""
    labels: Tensor
    """(L,) the next token within replies, and IGNORED elsewhere."""
    places: Tensor
    """(dialogues, 3) where each first command's last token, [OBJ] and [PART] stand; 0 for none."""

    def padded(self, length: int) -> Packed:
        fills, room = (
            {"ids": 0, "positions": 0, "owners": -1, "labels": IGNORED},
            length - len(self.ids),
        )
        return replace(
            self,
            **{
                name: functional.pad(getattr(self, name), (0, room), value=each)
                for name, each in fills.items()
            },
        )


def attention_mask(owners: Tensor) -> Tensor:
    """(B, 1, L, L) to add to attention's logits, for (B, L) owners."""
    visible = ((owners[:, None] == 0) | (owners[:, None] == owners[..., None])).tril()
    return torch.where(visible, 0.0, -1e9)[:, None]


def fill(language: LanguageModel, room: int, draw: Callable[[], Dialogue]) -> list[Dialogue]:
    """As many as fit in so many tokens, and at least one."""
    dialogues: list[Dialogue] = []
    misfits = 0
    while misfits < _TRIES_TO_FILL or not dialogues:
        length = len(_tokens(language, dialogue := draw())[0])
        if length > room:
            misfits += 1
        else:
            dialogues.append(dialogue)
            room -= length
    return dialogues


def lay_out(language: LanguageModel, scene_tokens: int, dialogues: list[Dialogue]) -> Packed:
    prefix = 1 + scene_tokens
    ids, labels = [language.start_id] * prefix, [IGNORED] * prefix
    positions, owners, places = list(range(prefix)), [0] * prefix, []
    grounding = (language.first_grounding_id, language.first_grounding_id + 1)
    for number, dialogue in enumerate(dialogues, 1):
        tokens, next_tokens = _tokens(language, dialogue)
        first_reply = next(place for place, each in enumerate(next_tokens) if each != IGNORED)
        found = (len(ids) + tokens.index(each) if each in tokens else 0 for each in grounding)
        places.append([len(ids) + first_reply, *found])
        ids += tokens
        labels += next_tokens
        positions += range(prefix, prefix + len(tokens))
        owners += [number] * len(tokens)
    return Packed(*map(torch.tensor, (ids, positions, owners, labels, places)))


def _tokens(language: LanguageModel, dialogue: Dialogue) -> tuple[list[int], list[int]]:
    """The ids, and their labels."""
    ids, labels = [], []
    for turn in dialogue:
        command, reply = language.command_ids(turn.command), language.reply_ids(str(turn.reply))
        ids += command + reply
        labels += [IGNORED] * len(command) + reply
    return ids[:-1], labels[1:]
