"""The encoder in PyTorch, with the best kernels for its device."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from par3d_model.config import EncoderConfig
from par3d_model.geometry.pyramid import Level
from par3d_model.network.backbone import Backbone
from par3d_model.network.encoder import Block
from par3d_model.network.packed_linear import can_pack, pack_linears
from par3d_model.network.sparse import SubmanifoldConv
from par3d_model.runtime import cpu_attention, cpu_convolution
from par3d_model.runtime.spconv_kernel import SpconvKernel

_LONG_PATCH = 512  # shorter ones take too little time to repay compiling a kernel


def has_long_patches(config: EncoderConfig) -> bool:
    return max(config.enc_patch_size) >= _LONG_PATCH


class TorchBackend:
    def __init__(self, backbone: Backbone, dtype: torch.dtype, spconv: bool = False) -> None:
        self.name = "spconv" if spconv else "torch"
        self._device, self._dtype = next(backbone.parameters()).device.type, dtype
        if spconv:
            backbone = _with_kernel(backbone, SpconvKernel, dtype)
        elif self._device == "cpu":
            backbone = _with_kernel(backbone, cpu_convolution.for_cpu, dtype)
            if dtype == torch.float32 and can_pack(backbone):
                pack_linears(backbone)
        self._backbone = backbone

    @torch.no_grad()
    def __call__(self, features: np.ndarray, levels: list[Level]) -> Tensor:
        is_mixed = self._dtype != torch.float32
        with torch.autocast(self._device, self._dtype if is_mixed else None, is_mixed):
            return self._backbone.eager(features, levels)


def _with_kernel(
    backbone: Backbone, kernel: Callable[[SubmanifoldConv], nn.Module], dtype: torch.dtype
) -> Backbone:
    """A copy whose products' weights are already in `dtype`."""
    backbone = backbone.twin()
    is_long = has_long_patches(backbone.encoder.config)
    for module in backbone.modules():
        if isinstance(module, nn.Linear | SubmanifoldConv):
            module.to(dtype)
    for block in [module for module in backbone.modules() if isinstance(module, Block)]:
        assert isinstance(block.cpe[0], SubmanifoldConv)
        block.cpe[0] = kernel(block.cpe[0])
        if block.attn and is_long and block.attn.qkv.weight.is_cpu:
            block.attn.attend = cpu_attention.attend
    return backbone.eval()
