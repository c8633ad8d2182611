"""The encoder with its read-out: one feature vector for each voxel."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from par3d_model.config import ModelConfig
from par3d_model.geometry.pyramid import Level, padded
from par3d_model.network.encoder import PointEncoder, upcast
from par3d_model.network.neck import Neck


class Backbone(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        stages, neck = config.encoder.enc_channels, config.neck_channels
        self.encoder = PointEncoder(config.encoder)
        self.neck = Neck(config, neck) if neck else None
        self.width = neck[0] if neck else sum(stages)

    def forward(self, features: np.ndarray, levels: list[Level]) -> Tensor:
        """(V, width) for (V, in_channels) features."""
        levels, count = padded(levels), len(features)
        rows = torch.from_numpy(features).to(next(self.parameters()))
        return self.read(functional.pad(rows, (0, 0, 0, len(levels[0].positions) - count)), levels)[
            :count
        ]

    def read(self, rows: Tensor, levels: list[Level]) -> Tensor:
        """The same, for tables that are used as they are."""
        return (upcast if self.neck is None else self.neck)(self.encoder(rows, levels), levels)
