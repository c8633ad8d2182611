"""The LLM: a transformers model with a LoRA adapter and the [OBJ] and [PART] tokens."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import torch
from peft import LoraConfig, LoraModel
from torch import Tensor, nn
from transformers import DynamicCache

from par3d_model.config import LanguageConfig
from par3d_model.network.base_llm import boundary_ids, load_base_llm
from par3d_model.network.four_bit import without_bitsandbytes
from par3d_model.network.fused_llama import FusedLlama, can_fuse
from par3d_model.network.packed_linear import PackedLinear, can_pack, pack_linears
from par3d_model.replies import GROUNDING_TOKENS

_GROUNDING_TOKEN = re.compile(f"({'|'.join(map(re.escape, GROUNDING_TOKENS))})")

Prefix = list[tuple[Tensor, Tensor]]
"""Each layer's keys and values for the scene tokens."""


class LanguageModel(nn.Module):
    """The prompt is a start token, the scene tokens, the command, and a cue or an end token.

    The grounding tokens follow the base vocabulary and are unknown to the tokenizer, so nothing
    that a user types can become one.
    """

    is_packed = False
    """Then its large products take every thread, whatever the rest of it does."""
    _fused: FusedLlama | None = None

    def __init__(self, config: LanguageConfig, dtype: torch.dtype) -> None:
        super().__init__()
        llm, self.tokenizer = load_base_llm(config, dtype)
        adapter = LoraConfig(
            r=config.lora_rank,
            lora_alpha=config.lora_alpha,
            lora_dropout=config.lora_dropout,
            target_modules=list(config.lora_targets or ()) or "all-linear",
        )
        with without_bitsandbytes():
            self.llm: Any = LoraModel(llm, adapter, "default")
        for parameter in self.llm.parameters():
            if parameter.requires_grad:
                parameter.data = parameter.data.float()
        table = self.llm.get_input_embeddings().weight
        self.first_grounding_id, self.width = table.shape
        self.start_id, self.end_id = boundary_ids(llm, self.tokenizer)
        self.cue_ids = self.text_ids(config.cue) or [self.end_id]
        shape, scale = (len(GROUNDING_TOKENS), self.width), table[:2048].float().std()
        self.token_inputs = nn.Parameter(torch.randn(shape) * scale)
        self.token_outputs = nn.Parameter(torch.randn(shape) * scale)
        # A shortened LLM's last states are not what its output head expects.
        self.readout: nn.Module = nn.Identity()
        self.readout_gain = 1.0 if config.layers is None else config.readout_gain
        if config.layers is not None:
            self.readout = nn.Linear(self.width, self.width, bias=False)
            self.readout.weight.data.zero_()

    def merge_adapter(self) -> None:
        self.llm = self.llm.merge_and_unload()

    def speed_up(self) -> None:
        """For inference on a CPU, once neither the weights nor their device will change."""
        self.is_packed, decoder = can_pack(self.llm), self.llm.get_decoder()
        if self.is_packed and can_fuse(decoder):
            self._fused = FusedLlama(decoder)
            self.llm.set_output_embeddings(PackedLinear(self.llm.get_output_embeddings()))
        elif self.is_packed:
            pack_linears(self.llm)

    def text_ids(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)

    def text_of(self, ids: list[int]) -> str:
        return str(self.tokenizer.decode(ids, skip_special_tokens=True))

    def command_ids(self, command: str) -> list[int]:
        """Letter case, spacing and a final full stop make no difference."""
        words = command.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").split()
        return [*self.text_ids(" " + " ".join(words).rstrip(".! ")), *self.cue_ids]

    def reply_ids(self, reply: str) -> list[int]:
        ids = []
        for piece in _GROUNDING_TOKEN.split(reply):
            if piece in GROUNDING_TOKENS:
                ids.append(self.first_grounding_id + GROUNDING_TOKENS.index(piece))
            elif piece:
                ids += self.text_ids(piece)
        return [*ids, self.end_id]

    def embed(self, ids: Tensor | list[int]) -> Tensor:
        ids = torch.as_tensor(ids, dtype=torch.long, device=self.token_inputs.device)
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
        if self._fused:
            return self._fused(embeddings, mask, positions, cache)
        decoder = self.llm.get_decoder()
        return decoder(
            inputs_embeds=embeddings,
            attention_mask=mask,
            position_ids=positions,
            use_cache=cache is not None,
            **{_cache_keyword(type(decoder).forward): cache},
        ).last_hidden_state

    def logits(self, states: Tensor, tokens: Tensor | None = None) -> Tensor:
        """Of the base vocabulary, or only some `tokens` of it, and then of the grounding tokens."""
        states = self.readout(states.float()).to(states) * self.readout_gain
        head = self.llm.get_output_embeddings()
        known = head(states) if tokens is None else states @ head.weight[tokens].to(states).T
        return torch.cat([known, states @ self.token_outputs.to(states).T], -1).float()

    def read_scene(self, scene_tokens: Tensor) -> Prefix:
        start, cache = self.embed([self.start_id]), DynamicCache()
        self.states(torch.cat([start, scene_tokens.to(start)])[None], cache=cache)
        return [(layer.keys, layer.values) for layer in cache.layers]


@lru_cache
def _cache_keyword(forward: Callable[..., Any]) -> str:
    """Releases of transformers differ, and silently ignore the wrong one."""
    return "cache" if "cache" in inspect.signature(forward).parameters else "past_key_values"
