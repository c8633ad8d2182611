"""Faster float32 products for a few rows on an x86 CPU.

PyTorch's default kernel rearranges the weights for every product, which takes longer than
multiplying a command's few tokens. oneDNN's can keep them rearranged, as `torch.compile` has it do.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

_USUAL_ROWS = 16
_MAX_BYTES = 1 << 30  # the packed weights are a second copy


class PackedLinear(nn.Linear):
    """Shares a layer's parameters, which must no longer change."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__(layer.in_features, layer.out_features, device="meta")
        self.weight, self.bias = layer.weight, layer.bias
        self._packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), _USUAL_ROWS)

    def forward(self, rows: Tensor) -> Tensor:
        if torch.is_grad_enabled() or not (_fits(rows) and _fits(self.weight)):
            return super().forward(rows)
        return torch.ops.mkldnn._linear_pointwise(rows, self._packed, self.bias, "none", [], "")


def pack_linears(model: nn.Module) -> None:
    """Does nothing for another processor or precision, or for a large model."""
    is_x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    layers = {
        name: layer
        for name, layer in model.named_modules()
        if type(layer) is nn.Linear and _fits(layer.weight)
    }
    is_small = sum(layer.weight.nbytes for layer in layers.values()) <= _MAX_BYTES
    if is_x86 and is_small and torch.backends.mkldnn.is_available():
        for name, layer in layers.items():
            model.set_submodule(name, PackedLinear(layer))


def _fits(values: Tensor) -> bool:
    return values.is_cpu and values.dtype == torch.float32
