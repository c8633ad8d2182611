"""spconv's submanifold convolution, over the same weights as ours."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from par3d_model.errors import ConfigError
from par3d_model.geometry.pyramid import Level
from par3d_model.network.sparse import SubmanifoldConv


class SpconvKernel(nn.Module):
    def __init__(self, convolution: SubmanifoldConv) -> None:
        import spconv.pytorch as spconv

        super().__init__()
        width, self._tensor = len(convolution.weight), spconv.SparseConvTensor
        if convolution.weight.is_cpu and torch.get_num_threads() > 1:
            raise ConfigError("On a CPU, spconv is correct on one thread only. Choose torch.")
        # Its fused bias is for GPUs only.
        self.layer = spconv.SubMConv3d(width, width, 3, bias=False, indice_key="level")
        self.layer.weight, self.bias = convolution.weight, convolution.bias

    def forward(self, rows: Tensor, level: Level) -> Tensor:
        count = len(level.cells)  # any further rows are idle
        if "spconv" not in level.derived:
            cells = torch.as_tensor(level.cells).to(rows.device).int()
            indices = functional.pad(cells, (1, 0))
            extent = (cells.amax(0) + 3).tolist()  # no side may be shorter than the kernel
            level.derived["spconv"] = self._tensor(rows[:count], indices, extent, batch_size=1)
        sparse = level.derived["spconv"].replace_feature(rows[:count].to(self.layer.weight.dtype))
        with torch.autocast(rows.device.type, enabled=False):
            sparse = level.derived["spconv"] = self.layer(sparse)  # it now holds its own pairs
        return functional.pad(sparse.features + self.bias, (0, 0, 0, len(rows) - count))
