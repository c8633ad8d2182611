"""A loss that tells a few attention heads what to read. It adds nothing to the model.

From the answers alone, a small LLM stays at chance for longer than a CPU can train it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from par3d_model.network.language import LanguageModel
from par3d_model.object_replies import spoken
from par3d_training.packing import IGNORED, Packed
from par3d_training.three_dmit.lesson import Lesson

NAME, DESCRIBED, OPTION, TARGET = range(4)
"""A class's or a colour's name reads its objects. A reply reads those that its command describes,
its own words where the command offers them, and the objects that it names."""
_DEPTHS = (0.25, 0.5, 0.63, 0.8)  # of their layers
_HEADS = 2
_START_TOKEN = 0  # stands in where no object fits


class Guide:
    def __init__(self, language: LanguageModel) -> None:
        language.llm.set_attn_implementation("eager")  # the only one that gives its weights
        layers = language.llm.get_decoder().layers
        self._word = cache(lambda name: language.text_ids(spoken(name)))
        self._end_id = language.end_id
        self._weights: dict[int, Tensor] = {}
        for role, depth in enumerate(_DEPTHS):
            attention = layers[int(depth * len(layers))].self_attn
            attention.register_forward_hook(partial(self._keep, role))

    def _keep(self, role: int, _: Any, __: Any, outputs: tuple[Tensor, Tensor]) -> None:
        self._weights[role] = outputs[1]

    def loss(self, lessons: list[Lesson], packs: list[Packed]) -> Tensor:
        """For the last pass, which was over these."""
        by_role: list[list[tuple[int, int, int, int]]] = [[] for _ in _DEPTHS]
        for row, (lesson, packed) in enumerate(zip(lessons, packs, strict=True)):
            for role, readers, read in links(lesson, packed, self._word, self._end_id):
                by_role[role] += [(row, each, key, len(read)) for each in readers for key in read]
        total = self._weights[0].new_zeros((), dtype=torch.float32)
        for role, own in enumerate(by_role):
            if own:
                rows, queries, keys, counts = torch.tensor(own, device=total.device).T
                weights = self._weights[role][rows, :_HEADS, queries, keys].float()
                total = (
                    total - ((weights + 1e-12).log().mean(1) / counts).sum() / (1 / counts).sum()
                )
        return total / len(_DEPTHS)


def links(
    lesson: Lesson, packed: Packed, word: Callable[[str], list[int]], end_id: int
) -> Iterator[tuple[int, range, list[int]]]:
    """Each role, the places that have it, and those that they should read. `word` tokenises."""
    ids, labels = packed.ids.tolist(), packed.labels.tolist()
    start = int((packed.owners == 0).sum())
    first_object = start - len(lesson.seen.percept)

    def tokens_of(objects: tuple[int, ...]) -> list[int]:
        return [first_object + number for number in lesson.seen.ids(objects)] or [_START_TOKEN]

    for turn in (turn for dialogue in lesson.dialogues for turn in dialogue):
        asked = next(place for place in range(start, len(ids)) if labels[place] != IGNORED)
        reply = range(asked, labels.index(end_id, asked) + 1)
        for name, objects in lesson.names.items():
            for end in _ends(word(name), ids, start, asked):
                yield NAME, range(end, end + 1), tokens_of(objects)
        if turn.described or turn.meaning:
            yield DESCRIBED, reply, tokens_of(turn.described)
            yield TARGET, reply, tokens_of(turn.targets or turn.described)
        elif turn.targets:
            yield TARGET, reply, tokens_of(turn.targets)
        if offered := _ends(labels[asked : reply[-1]], ids, start, asked):
            yield OPTION, reply, offered[-1:]
        start = reply.stop


def _ends(words: list[int], ids: list[int], start: int, stop: int) -> list[int]:
    """Where these tokens end, wherever they stand in a row between two places."""
    if words[0] not in ids[start:stop]:
        return []
    ends = range(start + len(words) - 1, stop)
    return [end for end in ends if ids[end + 1 - len(words) : end + 1] == words]
