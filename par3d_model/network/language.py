"""The LLM: a transformers model with a LoRA adapter and the [OBJ] and [PART] tokens."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from peft import LoraConfig, LoraModel
from torch import Tensor, nn
from transformers import DynamicCache

from par3d_model.config import LanguageConfig
from par3d_model.network.base_llm import load_base_llm
from par3d_model.replies import GROUNDING_TOKENS

_MAX_REPLY_TOKENS = 24
_GROUNDING_TOKEN = re.compile(f"({'|'.join(map(re.escape, GROUNDING_TOKENS))})")

Prefix = list[tuple[Tensor, Tensor]]
"""Each layer's keys and values for the scene tokens."""


@dataclass(frozen=True)
class Generated:
    text: str
    states: dict[str, Tensor]
    """The hidden state at each grounding token in the text."""
    confidence: float
    """The probability of the least sure token."""


class LanguageModel(nn.Module):
    """The prompt is a start token, the scene tokens, the command and an end token.

    The grounding tokens follow the base vocabulary and are unknown to the tokenizer, so nothing
    that a user types can become one.
    """

    def __init__(self, config: LanguageConfig, dtype: torch.dtype) -> None:
        super().__init__()
        llm, self.tokenizer = load_base_llm(config, dtype)
        adapter = LoraConfig(
            r=config.lora_rank, lora_alpha=config.lora_alpha, target_modules="all-linear"
        )
        self.llm: Any = LoraModel(llm, adapter, "default")
        for parameter in self.llm.parameters():
            if parameter.requires_grad:
                parameter.data = parameter.data.float()
        table = self.llm.get_input_embeddings().weight
        self.first_grounding_id, self.width = table.shape
        self.start_id, self.end_id = llm.config.bos_token_id, llm.config.eos_token_id
        shape, scale = (len(GROUNDING_TOKENS), self.width), table[:2048].float().std()
        self.token_inputs = nn.Parameter(torch.randn(shape) * scale)
        self.token_outputs = nn.Parameter(torch.randn(shape) * scale)
        # A shortened LLM's last states are not what its output head expects.
        self.readout: nn.Module = nn.Identity()
        self.readout_gain = 1.0 if config.layers is None else 0.1
        if config.layers is not None:
            self.readout = nn.Linear(self.width, self.width, bias=False)
            self.readout.weight.data.zero_()

    def merge_adapter(self) -> None:
        self.llm = self.llm.merge_and_unload()

    def text_ids(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)

    def command_ids(self, command: str) -> list[int]:
        """Letter case, spacing and a final full stop make no difference."""
        words = command.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").split()
        return [*self.text_ids(" " + " ".join(words).rstrip(".! ")), self.end_id]

    def reply_ids(self, reply: str) -> list[int]:
        ids = []
        for piece in _GROUNDING_TOKEN.split(reply):
            if piece in GROUNDING_TOKENS:
                ids.append(self.first_grounding_id + GROUNDING_TOKENS.index(piece))
            elif piece:
                ids += self.text_ids(piece)
        return [*ids, self.end_id]

    def embed(self, ids: Tensor | list[int]) -> Tensor:
        ids = torch.as_tensor(ids, device=self.token_inputs.device)
        added = ids - self.first_grounding_id
        known = self.llm.get_input_embeddings()(torch.where(added < 0, ids, 0))
        return torch.where(
            added[..., None] < 0, known, self.token_inputs[added.clamp(min=0)].to(known)
        )

    def states(
        self,
        embeddings: Tensor,
        mask: Tensor | None = None,
        positions: Tensor | None = None,
        cache: DynamicCache | None = None,
    ) -> Tensor:
        # By position, because releases of transformers differ on the cache's keyword.
        inputs = (None, mask, positions, cache, embeddings)
        return self.llm.get_decoder()(*inputs, use_cache=cache is not None).last_hidden_state

    def logits(self, states: Tensor) -> Tensor:
        states = self.readout(states.float()).to(states) * self.readout_gain
        known = self.llm.get_output_embeddings()(states)
        return torch.cat([known, states @ self.token_outputs.to(states).T], -1).float()

    def read_scene(self, scene_tokens: Tensor) -> Prefix:
        start, cache = self.embed([self.start_id]), DynamicCache()
        self.states(torch.cat([start, scene_tokens.to(start)])[None], cache=cache)
        return [(layer.keys, layer.values) for layer in cache.layers]

    def generate(
        self, prefix: Prefix, commands: list[str], inform: Callable[[Tensor], Tensor]
    ) -> list[Generated]:
        """Greedy decoding. `inform` changes the (commands, width) states before each is read out,
        starting with those that end the commands.

        The prefix is only read, so any number of commands can share it.
        """
        cache, device = DynamicCache(), self.token_inputs.device
        for layer, pair in enumerate(prefix):
            keys, values = (each.expand(len(commands), -1, -1, -1) for each in pair)
            cache.update(keys, values, layer)
        prompts = [torch.tensor(self.command_ids(command), device=device) for command in commands]
        ids = nn.utils.rnn.pad_sequence(prompts, True, -1, "left")
        seen = nn.functional.pad(ids >= 0, (cache.get_seq_length(), 0), value=True)
        ended = torch.zeros(len(commands), dtype=torch.bool, device=device)
        steps: list[tuple[Tensor, Tensor, Tensor]] = []
        while not ended.all() and len(steps) <= _MAX_REPLY_TOKENS:
            positions = seen.cumsum(1)[:, -ids.shape[1] :] - 1
            states = self.states(self.embed(ids.clamp(min=0)), seen, positions, cache)[:, -1]
            chances, best = self.logits(inform(states.float()).to(states)).softmax(1).max(1)
            steps.append((states.float(), best, chances))
            ids, ended = best[:, None], ended | (best == self.end_id)
            seen = nn.functional.pad(seen, (0, 1), value=True)
        return list(
            map(self._generated, *(torch.stack(each, 1) for each in zip(*steps, strict=True)))
        )

    def _generated(self, states: Tensor, tokens: Tensor, chances: Tensor) -> Generated:
        """From each step's state, and the token that it gave."""
        ids = [*tokens.tolist()[:_MAX_REPLY_TOKENS], self.end_id]
        length, text, pending, grounded = ids.index(self.end_id), "", [], {}
        for step, token in enumerate(ids[:length]):
            if token < self.first_grounding_id:
                pending.append(token)
            else:
                name = GROUNDING_TOKENS[token - self.first_grounding_id]
                text, pending = text + self._decode(pending) + name, []
                grounded[name] = states[step + 1]
        return Generated(text + self._decode(pending), grounded, float(chances[: length + 1].min()))

    def _decode(self, ids: list[int]) -> str:
        return str(self.tokenizer.decode(ids, skip_special_tokens=True))
