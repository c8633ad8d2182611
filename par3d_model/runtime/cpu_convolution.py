"""The submanifold convolution for inference on a CPU, in terms of linear layers."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from par3d_model.geometry.pyramid import Level
from par3d_model.network.sparse import SubmanifoldConv, gather, in_chunks, on_device, with_empty_row

_CENTRE = 13
_PAIRED_WIDTH = 200  # in narrower layers, moving the rows costs more than the products save
_PAIR_STEP = 32  # a CPU compiles a kernel for every new number of rows


def for_cpu(convolution: SubmanifoldConv) -> nn.Module:
    is_wide = len(convolution.weight) >= _PAIRED_WIDTH
    return (_Paired if is_wide else _Gathered)(convolution.weight.flatten(1, 3), convolution.bias)


def _linear(weight: Tensor, bias: Tensor | None) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], len(weight), bias=False, device="meta")
    layer.weight = nn.Parameter(weight.contiguous(), requires_grad=False)
    if bias is not None:
        layer.bias = nn.Parameter(bias, requires_grad=False)
    return layer


class _Gathered(nn.Module):
    """One product over all 27 neighbours, empty or not."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.product = _linear(weight.flatten(1), bias)

    def forward(self, rows: Tensor, level: Level) -> Tensor:
        rows, neighbours = with_empty_row(rows), on_device(level.neighbours, rows)
        chunks = in_chunks(neighbours, rows.shape[1])
        return torch.cat([self.product(gather(rows, chunk).flatten(1)) for chunk in chunks])


class _Paired(nn.Module):
    """A product for each offset, over only the occupied neighbours: under half, on a surface."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.products = nn.ModuleList(
            _linear(weight[:, offset], bias if offset == _CENTRE else None) for offset in range(27)
        )

    def forward(self, rows: Tensor, level: Level) -> Tensor:
        if "pairs" not in level.derived:
            level.derived["pairs"] = _pairs(np.asarray(level.neighbours))
        total = self.products[_CENTRE](rows).float()
        for offset, targets, sources in level.derived["pairs"]:
            products = self.products[offset](gather(rows, sources))
            total.index_add_(0, targets, products[: len(targets)].float())
        return total.to(rows.dtype)


def _pairs(neighbours: np.ndarray) -> list[tuple[int, Tensor, Tensor]]:
    """Each offset, the voxels that have a neighbour there, and those neighbours with padding."""
    pairs = []
    for offset, column in enumerate(neighbours.T):
        targets = np.flatnonzero(column < len(neighbours))
        if offset != _CENTRE and len(targets):
            sources = np.pad(column[targets], (0, -len(targets) % _PAIR_STEP))
            pairs.append((offset, torch.from_numpy(targets), torch.from_numpy(sources)))
    return pairs
