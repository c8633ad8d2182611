"""A small Llama's layers in half the operations, for inference on a CPU.

For a command's few tokens, the cost of calling each operation is a third of transformers' own pass.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from par3d_model.network.packed_linear import PackedLinear


def can_fuse(decoder: Any) -> bool:
    """Not with biases, or with quantised layers, which are a subclass."""
    config = decoder.config
    is_plain = config.model_type == "llama" and config.hidden_act == "silu"
    linears = (each for each in decoder.modules() if isinstance(each, nn.Linear))
    return is_plain and all(type(each) is nn.Linear and each.bias is None for each in linears)


class FusedLlama:
    """Stands in for a decoder whose weights no longer change."""

    def __init__(self, decoder: Any) -> None:
        self._decoder, self._layers = decoder, [_Layer(each) for each in decoder.layers]

    def __call__(
        self, rows: Tensor, mask: Tensor | None, positions: Tensor | None, cache: Any
    ) -> Tensor:
        """Without a mask, the rows are all that there is to attend to."""
        positions = torch.arange(rows.shape[1])[None] if positions is None else positions
        cos, sin = (each[:, None] for each in self._decoder.rotary_emb(rows, positions))
        sin[..., : sin.shape[-1] // 2] *= -1  # so that a roll does the half turn
        mask = None if mask is None else mask.to(rows)
        for layer in self._layers:
            rows = layer(rows, mask, cos, sin, cache)
        return self._decoder.norm(rows)


class _Layer:
    def __init__(self, layer: Any) -> None:
        attention, mlp, config = layer.self_attn, layer.mlp, layer.self_attn.config
        self._number, self._head_width = attention.layer_idx, attention.head_dim
        self._heads = config.num_attention_heads, config.num_key_value_heads
        self._norms = [
            (each.weight.shape, each.weight, each.variance_epsilon)
            for each in (layer.input_layernorm, layer.post_attention_layernorm)
        ]
        self._qkv = _joined(attention.q_proj, attention.k_proj, attention.v_proj)
        self._gate_and_up = _joined(mlp.gate_proj, mlp.up_proj)
        self._out, self._down = (
            PackedLinear(each).forward for each in (attention.o_proj, mlp.down_proj)
        )

    def __call__(
        self, rows: Tensor, mask: Tensor | None, cos: Tensor, sin: Tensor, cache: Any
    ) -> Tensor:
        heads = self._qkv(torch.rms_norm(rows, *self._norms[0]))
        heads = heads.unflatten(2, (-1, self._head_width)).transpose(1, 2)
        turned, values = heads.tensor_split([sum(self._heads)], 1)
        turned = turned * cos + turned.roll(self._head_width // 2, 3) * sin
        queries, keys = turned.split_with_sizes(self._heads, 1)
        if cache is not None:
            keys, values = cache.update(keys, values, self._number)
        attended = functional.scaled_dot_product_attention(
            queries, keys, values, mask, is_causal=mask is None, enable_gqa=True
        )
        rows = rows + self._out(attended.transpose(1, 2).flatten(2))
        gate, up = self._gate_and_up(torch.rms_norm(rows, *self._norms[1])).chunk(2, 2)
        return rows + self._down(functional.silu(gate) * up)


def _joined(*layers: nn.Linear) -> Callable[[Tensor], Tensor]:
    weight = torch.cat([each.weight.detach() for each in layers])
    joined = nn.Linear(weight.shape[1], len(weight), bias=False, device="meta")
    joined.weight = nn.Parameter(weight, requires_grad=False)
    return PackedLinear(joined).forward
