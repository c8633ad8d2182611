"""The encoder with its read-out: one feature vector for each voxel."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from par3d_model.config import ModelConfig
from par3d_model.geometry.encoder_input import EncoderInput
from par3d_model.geometry.pyramid import padded
from par3d_model.network.encoder import PointEncoder, upcast
from par3d_model.network.neck import Neck


class Backbone(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        stages, neck = config.encoder.enc_channels, config.neck_channels
        self.encoder = PointEncoder(config.encoder)
        self.neck = Neck(stages, neck, config.vocabulary) if neck else None
        self.width = neck[0] if neck else sum(stages)

    def forward(self, scene: EncoderInput) -> Tensor:
        levels, count = padded(scene.levels), len(scene.features)
        features = torch.from_numpy(scene.features).to(next(self.parameters()))
        features = functional.pad(features, (0, 0, 0, len(levels[0].positions) - count))
        stages = self.encoder(features, levels)
        return (upcast if self.neck is None else self.neck)(stages, levels)[:count]
