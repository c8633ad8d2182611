"""Convolution, pooling and unpooling over voxels, as gathers through index tables.

Each backward pass is a gather too, which is several times faster than autograd's scatter.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from par3d_model.geometry.pyramid import Level

_CHUNK_VALUES = 1 << 18  # gathered values that stay in a CPU core's cache


def on_device(table: np.ndarray | Tensor | None, like: Tensor) -> Tensor:
    assert table is not None
    assert table is not None
    return (table if isinstance(table, Tensor) else torch.from_numpy(table)).to(like.device)


def moved(level: Level, like: Tensor) -> Level:
    """With its tables on a device, so that each is copied there once."""

    def move(table: Any) -> Any:
        if isinstance(table, list):
            return [move(each) for each in table]
        return on_device(table, like) if isinstance(table, np.ndarray) else table

    tables = {name: move(table) for name, table in vars(level).items() if name != "cells"}
    return Level(level.cells, **tables)


def gather(rows: Tensor, table: Tensor) -> Tensor:
    """`rows[table]`, by the fast path."""
    if torch.jit.is_tracing():  # one Gather in ONNX, with no arithmetic on shapes
        return functional.embedding(table, rows)
    return rows.contiguous().index_select(0, table.flatten()).unflatten(0, table.shape)


def with_empty_row(rows: Tensor, value: float = 0.0) -> Tensor:
    return torch.cat([rows, rows.new_full((1, int(rows.shape[1])), value)])


def in_chunks(table: Tensor, width: int) -> tuple[Tensor, ...]:
    if torch.jit.is_tracing():  # a trace would fix their number
        return (table,)
    return table.split(max(512, _CHUNK_VALUES // (27 * width)) if table.is_cpu else 1 << 19)


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, neighbours: Tensor) -> Tensor:
        ctx.save_for_backward(rows, weight, neighbours)
        padded, matrix = with_empty_row(rows), weight.flatten(1).T
        chunks = in_chunks(neighbours, rows.shape[1])
        return torch.cat([gather(padded, chunk).flatten(1) @ matrix for chunk in chunks])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:  # type: ignore[override]
        rows, weight, neighbours = ctx.saved_tensors
        # If b is a's neighbour in column k, then a is b's in column 26 - k.
        mirrored = weight.flatten(1, 3).flip(1).transpose(0, 1).flatten(0, 1)
        around = gather(with_empty_row(gradient), neighbours).flatten(1)
        by_weight = (rows.T @ around).unflatten(1, (27, -1)).flip(1).permute(2, 1, 0)
        return around @ mirrored, by_weight.reshape(weight.shape), None


class SubmanifoldConv(nn.Module):
    """A 3 x 3 x 3 convolution at occupied cells, with spconv's [out, x, y, z, in] weights."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(width, 3, 3, 3, width) / (27 * width) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, rows: Tensor, level: Level) -> Tensor:
        if torch.is_autocast_enabled(rows.device.type):  # on a GPU, norms give float32
            rows = rows.to(torch.get_autocast_dtype(rows.device.type))
        convolved = _Convolve.apply(
            rows, self.weight.to(rows.dtype), on_device(level.neighbours, rows)
        )
        return convolved + self.bias.to(rows.dtype)


class _MaxPool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, children: Tensor, parents: Tensor) -> Tensor:
        pooled = gather(with_empty_row(rows, -torch.inf), children).amax(1)
        ctx.save_for_backward(rows, pooled, parents)
        return pooled

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:  # type: ignore[override]
        rows, pooled, parents = ctx.saved_tensors
        is_largest = (rows - gather(pooled, parents)).sign_().add_(1)
        return gather(gradient, parents).mul_(is_largest), None, None


class _Unpool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, children: Tensor, parents: Tensor) -> Tensor:
        ctx.save_for_backward(children)
        return gather(rows, parents)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:  # type: ignore[override]
        return gather(with_empty_row(gradient), *ctx.saved_tensors).sum(1), None, None


def max_pool(rows: Tensor, children: np.ndarray | None, parents: np.ndarray | None) -> Tensor:
    """Give each parent the channel-wise maximum of its children."""
    return _MaxPool.apply(rows, on_device(children, rows), on_device(parents, rows))


def unpool(rows: Tensor, children: np.ndarray | None, parents: np.ndarray | None) -> Tensor:
    """Give each child its parent's row."""
    return _Unpool.apply(rows, on_device(children, rows), on_device(parents, rows))
