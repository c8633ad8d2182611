"""Point Transformer V3. Modules are named so that Utonia's checkpoints load by key."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from par3d_model.config import EncoderConfig
from par3d_model.geometry.pyramid import Level
from par3d_model.network.sparse import SubmanifoldConv, gather, max_pool, on_device, unpool


def _named(**modules: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(modules))


class Rotary(nn.Module):
    """Rotary position embedding with a third of each head for x, y and z."""

    inv_freq: Tensor
    quarter_turn: Tensor

    def __init__(self, head_width: int, base: float) -> None:
        super().__init__()
        pairs = head_width // 6
        self.register_buffer("inv_freq", base ** (-torch.arange(pairs) / pairs))
        # A quarter turn of every pair, as one small product instead of strided copies.
        turn = torch.kron(torch.tensor([[0.0, 1], [-1, 0]]), torch.eye(pairs))
        self.register_buffer("quarter_turn", torch.block_diag(turn, turn, turn), persistent=False)

    def forward(self, heads: Tensor, positions: Tensor) -> Tensor:
        """Rotate (V, H, head width) by (V, 3) positions."""
        angles = positions[:, :, None] * self.inv_freq.float()
        cos, sin = (
            torch.cat([wave, wave], -1).flatten(1)[:, None].to(heads.dtype)
            for wave in (angles.cos(), angles.sin())
        )
        return heads * cos + (heads @ self.quarter_turn.to(heads)) * sin


def plain_attention(query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
    return (query @ (key * scale).transpose(2, 3)).softmax(3) @ value


class PatchAttention(nn.Module):
    """Self-attention within patches of a space-filling curve."""

    def __init__(self, width: int, heads: int, rope_base: float | None) -> None:
        super().__init__()
        self.heads, self.head_width = heads, width // heads
        self.qkv = nn.Linear(width, 3 * width)
        self.proj = nn.Linear(width, width)
        self.rope = Rotary(width // heads, rope_base) if rope_base else None
        self.attend: Callable[..., Tensor] = functional.scaled_dot_product_attention

    def forward(self, rows: Tensor, level: Level, curve: int) -> Tensor:
        patches = on_device(level.patches[curve], rows)
        qkv = self.qkv(gather(rows, patches.flatten())).view(-1, 3 * self.heads, self.head_width)
        query_key, value = qkv.split([2 * self.heads, self.heads], 1)
        if self.rope is not None:
            positions = gather(on_device(level.positions, rows), patches.flatten())
            query_key = self.rope(query_key.contiguous(), positions)
        query, key, value = (
            each.view(-1, patches.shape[1], self.heads, self.head_width).transpose(1, 2)
            for each in (*query_key.split([self.heads, self.heads], 1), value)
        )
        # On a CPU, the fused kernel's backward pass is six times slower.
        attend = plain_attention if self.training and rows.is_cpu else self.attend
        mixed = attend(query, key, value, scale=self.head_width**-0.5)
        mixed = mixed.transpose(1, 2).reshape(-1, self.proj.in_features)
        return self.proj(gather(mixed, on_device(level.slots[curve], rows)))


class Block(nn.Module):
    """Residual convolution, attention (unless `heads` is zero) and MLP."""

    def __init__(
        self, width: int, mlp_ratio: int, heads: int = 0, rope_base: float | None = None
    ) -> None:
        super().__init__()
        self.cpe = nn.ModuleList(
            [SubmanifoldConv(width), nn.Linear(width, width), nn.LayerNorm(width)]
        )
        self.norm1 = nn.Sequential(nn.LayerNorm(width)) if heads else None
        self.attn = PatchAttention(width, heads, rope_base) if heads else None
        self.norm2 = nn.Sequential(nn.LayerNorm(width))
        hidden = width * mlp_ratio
        self.mlp = nn.Sequential(
            _named(fc1=nn.Linear(width, hidden), act=nn.GELU(), fc2=nn.Linear(hidden, width))
        )

    def forward(self, rows: Tensor, level: Level, curve: int = 0) -> Tensor:
        convolve, mix, norm = self.cpe
        rows = rows + norm(mix(convolve(rows, level)))
        if self.attn is not None and self.norm1 is not None:
            rows = rows + self.attn(self.norm1(rows), level, curve)
        return rows + self.mlp(self.norm2(rows))


class Down(nn.Module):
    def __init__(self, fine_width: int, width: int) -> None:
        super().__init__()
        self.proj = nn.Linear(fine_width, width)
        self.norm = nn.Sequential(nn.LayerNorm(width), nn.GELU())

    def forward(self, rows: Tensor, fine: Level, coarse: Level) -> Tensor:
        return self.norm(max_pool(self.proj(rows), coarse.children, fine.parents))


class Embedding(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        width = config.enc_channels[0]
        self.stem = _named(
            linear=nn.Linear(config.in_channels, width), norm=nn.LayerNorm(width), act=nn.GELU()
        )
        if config.mask_token:  # only Utonia's pretraining reads it, but its checkpoints hold it
            self.mask_token = nn.Parameter(torch.zeros(1, width))


class PointEncoder(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.config = config
        self.embedding = Embedding(config)
        self.enc = nn.ModuleDict()
        for stage, width in enumerate(config.enc_channels):
            layers = nn.ModuleDict()
            if stage:
                layers["down"] = Down(config.enc_channels[stage - 1], width)
            for block in range(config.enc_depths[stage]):
                heads = config.enc_num_head[stage]
                layers[f"block{block}"] = Block(width, config.mlp_ratio, heads, config.rope_base)
            self.enc[f"enc{stage}"] = layers

    def forward(self, features: Tensor, levels: list[Level]) -> list[Tensor]:
        """Each stage's features, from fine to coarse."""
        rows, stages = self.embedding.stem(features), []
        for stage, level in enumerate(levels):
            layers = self.enc[f"enc{stage}"]
            if stage:
                rows = layers.get_submodule("down")(rows, levels[stage - 1], level)
            for block in range(self.config.enc_depths[stage]):
                curve = block % len(self.config.order)
                rows = layers.get_submodule(f"block{block}")(rows, level, curve)
            stages.append(rows)
        return stages


def upcast(stages: list[Tensor], levels: list[Level]) -> Tensor:
    """Each finest voxel's features followed by those of its ancestors."""
    rows = stages[-1]
    for stage in reversed(range(len(stages) - 1)):
        inherited = unpool(rows, levels[stage + 1].children, levels[stage].parents)
        rows = torch.cat([stages[stage], inherited], 1)
    return rows
