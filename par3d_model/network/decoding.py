"""Greedy decoding that reads a command and drafts of its reply in one pass.

Each drafted token attends only to what would precede it in that reply, so its state is the one that
token-by-token decoding would reach. A draft saves passes, and never changes the outcome.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from par3d_model.network.kv_cache import CachePool, SlotCache
from par3d_model.network.language import LanguageModel, Prefix
from par3d_model.network.threads import one_thread
from par3d_model.replies import GROUNDING_TOKENS

MAX_REPLY_TOKENS = 24
_DRAFTED, _DRAFTED_ON_A_CPU = 12, 7
"""Tokens in a pass, shared among its commands. On a CPU, more cost what they save."""

Tokens = tuple[int, ...]
Inform = Callable[[Tensor, Tensor, Tensor], Tensor]
"""Changes (R, width) states before they are read out, given each one's command and its place in
the reply. Place 0 ends the command."""
Informer = Callable[[list[Tensor]], tuple[Inform, Iterable[Tensor]]]
"""Is given the (tokens, width) states of each command, once. It also gives a note on each."""


def unaided(commands: list[Tensor]) -> tuple[Inform, list[Tensor]]:
    """The informer of an LLM that replies by itself."""
    return lambda states, *_: states, commands


@dataclass(frozen=True)
class Generated:
    text: str
    states: dict[str, Tensor]
    """The hidden state at each grounding token in the text."""
    note: Tensor
    """The informer's, on the command."""
    confidence: float
    """The probability of the least sure token."""


@dataclass
class _Progress:
    """One command's reply so far."""

    unread: list[int]
    """The command, or later the newest token."""
    seen: list[int]
    """The cache's slots that hold all that came before."""
    tokens: list[int] = field(default_factory=list)
    chances: list[float] = field(default_factory=list)
    states: list[Tensor] = field(default_factory=list)
    """The state that gave each token."""
    rows: dict[Tokens, int] = field(default_factory=dict)
    """The row of this pass that ends each drafted continuation, the empty one first."""

    def draft(self, forms: list[Tokens], most: int) -> list[int]:
        """This pass's input: what is unread, then a tree of the forms that may still follow."""
        begun = tuple(self.tokens)
        rests = [form[len(begun) : -1] for form in forms if form[: len(begun)] == begun]
        paths = [*dict.fromkeys(rest[: end + 1] for rest in rests for end in range(len(rest)))]
        del paths[most:]
        self.rows = {path: row for row, path in enumerate([(), *paths], len(self.unread) - 1)}
        return self.unread + [path[-1] for path in paths]

    def rows_behind(self, path: Tokens) -> list[int]:
        """The rows of this pass that lead up to a continuation's end, and that end."""
        return [*range(self.rows[()]), *(self.rows[path[:end]] for end in range(len(path) + 1))]

    def accept(self, read: dict[Tokens, tuple[int, float, Tensor]], first_slot: int) -> None:
        """Follow each state's best token for as long as it was drafted."""
        path: Tokens = ()
        while path in read:
            token, chance, state = read[path]
            self.tokens.append(token)
            self.chances.append(chance)
            self.states.append(state)
            path += (token,)
        self.seen += [first_slot + row for row in self.rows_behind(path[:-1])]
        self.unread = [path[-1]]


class GreedyDecoder:
    """For any of transformers' causal LMs whose layers attend to the whole prompt."""

    def __init__(self, language: LanguageModel, drafts: Iterable[str]) -> None:
        self._language, self._caches = language, CachePool(language)
        self.forms = [tuple(language.reply_ids(draft)) for draft in drafts]
        """The replies to draft, the likeliest first."""

    @torch.inference_mode()
    def generate(
        self,
        prefix: Prefix,
        commands: list[str],
        informer: Informer,
        limit: int = MAX_REPLY_TOKENS,
    ) -> list[Generated]:
        """Replies of at most `limit` tokens. The prefix is only read, so commands can share it."""
        language, start = self._language, prefix[0][0].shape[2]
        replies = [_Progress(language.command_ids(each), [*range(start)]) for each in commands]
        drafted = (_DRAFTED_ON_A_CPU if prefix[0][0].is_cpu else _DRAFTED) // len(commands)
        slots = start + max(len(each.unread) for each in replies) + limit
        slots += drafted * max(map(len, self.forms), default=0)
        threads = one_thread() if len(commands) == 1 and language.is_packed else nullcontext()
        with threads, self._caches.open(prefix, len(commands), slots) as cache:
            inform: Inform | None = None
            while going := {
                command: reply
                for command, reply in enumerate(replies)
                if language.end_id not in reply.tokens[-1:] and len(reply.tokens) <= limit
            }:
                first, states = cache.filled, self._read(cache, going, drafted)
                if inform is None:
                    read = [
                        states[row, : len(each.unread)].float().clone()
                        for row, each in going.items()
                    ]
                    inform, notes = informer(read)
                self._accept(going, states, first, inform)
        return [
            to_generated(language, note, each.tokens, each.chances, each.states, limit)
            for note, each in zip(notes, replies, strict=True)
        ]

    def _read(self, cache: SlotCache, going: dict[int, _Progress], drafted: int) -> Tensor:
        """One pass, over what each reply has not read and its drafts."""
        inputs = {command: reply.draft(self.forms, drafted) for command, reply in going.items()}
        first, width = cache.filled, max(map(len, inputs.values()))
        ids = np.zeros((cache.batch, width), np.int64)
        visible = np.zeros((cache.batch, width, first + width), bool)
        for command, reply in going.items():
            ids[command, : len(inputs[command])] = inputs[command]
            visible[command, :, reply.seen] = True
            own, unread = visible[command, :, first:], len(reply.unread)
            own[:unread, :unread] = np.tri(unread)
            for path, row in reply.rows.items():
                own[row, reply.rows_behind(path)] = True
        return cache.read(ids, visible)

    def _accept(
        self, going: dict[int, _Progress], states: Tensor, first: int, inform: Inform
    ) -> None:
        """Add at least a token to each reply, from a pass that began at slot `first`."""
        ends = [
            (command, row, len(reply.tokens) + len(path))
            for command, reply in going.items()
            for path, row in reply.rows.items()
        ]
        commands, rows, places = torch.tensor(ends, device=states.device).T
        outcomes = iter(self._read_out(states[commands, rows], commands, places, inform))
        for reply in going.values():
            reply.accept({path: next(outcomes) for path in reply.rows}, first)

    def _read_out(
        self, states: Tensor, commands: Tensor, places: Tensor, inform: Inform
    ) -> list[tuple[int, float, Tensor]]:
        """Each state's best token, that token's probability, and the state."""
        logits = self._language.logits(inform(states.float(), commands, places).to(states))
        chances = logits.softmax(1).cpu().numpy()  # whose argmax is ten times as fast
        best = chances.argmax(axis=1).tolist()
        return list(zip(best, chances.max(axis=1).tolist(), states.float(), strict=True))


def to_generated(
    language: LanguageModel,
    note: Tensor,
    tokens: list[int],
    chances: list[float],
    states: list[Tensor],
    limit: int,
) -> Generated:
    """From each token, its probability and the state that gave it."""
    ids = [*tokens[:limit], language.end_id]
    length, text, pending, grounded = ids.index(language.end_id), "", [], {}
    for place, token in enumerate(ids[:length]):
        if token < language.first_grounding_id:
            pending.append(token)
        else:
            name = GROUNDING_TOKENS[token - language.first_grounding_id]
            text, pending = text + language.text_of(pending) + name, []
            grounded[name] = states[place + 1]
    return Generated(text + language.text_of(pending), grounded, note, min(chances[: length + 1]))
