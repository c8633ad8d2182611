"""Faster products for a few rows on an x86 CPU.

PyTorch's default kernel rearranges the weights for every product, which takes longer than
multiplying a command's few tokens. oneDNN's can keep them rearranged, as `torch.compile` has it do.
"""

from __future__ import annotations

from contextlib import nullcontext

import torch
from torch import Tensor, nn

from par3d_model.network.devices import fast_dtype
from par3d_model.network.threads import all_threads

_WORTH_THREADS = {torch.bfloat16: 1_000_000, torch.float32: 300_000}  # weights
_USUAL_ROWS = 16
_MAX_BYTES = 1 << 30  # the packed weights are a second copy


class PackedLinear(nn.Linear):
    """Shares a layer's parameters, which must no longer change."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__(layer.in_features, layer.out_features, device="meta")
        self.weight, self.bias = layer.weight, layer.bias
        self._packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), _USUAL_ROWS)
        is_large = layer.weight.numel() > _WORTH_THREADS[layer.weight.dtype]
        self._threads = all_threads if is_large else nullcontext

    def forward(self, rows: Tensor) -> Tensor:
        is_as_packed = rows.is_cpu and rows.dtype == self.weight.dtype == self._packed.dtype
        with self._threads():
            if torch.is_grad_enabled() or not is_as_packed:
                return super().forward(rows)
            return torch.ops.mkldnn._linear_pointwise(rows, self._packed, self.bias, "none", [], "")


def can_pack(model: nn.Module) -> bool:
    """Not for another processor or precision, or for a large model."""
    weights = [layer.weight for layer in model.modules() if type(layer) is nn.Linear]
    is_x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    fits = all(
        each.is_cpu and each.dtype in (torch.float32, fast_dtype(each.device)) for each in weights
    )
    is_small = sum(each.nbytes for each in weights) <= _MAX_BYTES
    return is_x86 and torch.backends.mkldnn.is_available() and fits and is_small


def pack_linears(model: nn.Module) -> None:
    for name, layer in list(model.named_modules()):
        if type(layer) is nn.Linear:
            model.set_submodule(name, PackedLinear(layer))
