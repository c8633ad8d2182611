"""The encoder with its read-out: one feature vector for each voxel."""

from __future__ import annotations

import copy
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from par3d_model.config import ModelConfig
from par3d_model.geometry.pyramid import Level, padded
from par3d_model.network.encoder import PointEncoder, upcast
from par3d_model.network.neck import Neck
from par3d_model.network.sparse import moved


class Backend(Protocol):
    """Another way to compute `Backbone.eager`, for inference."""

    name: str

    def __call__(self, features: np.ndarray, levels: list[Level]) -> Tensor: ...


class Backbone(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        stages, neck = config.encoder.enc_channels, config.neck_channels
        self.encoder = PointEncoder(config.encoder)
        self.neck = Neck(config, neck) if neck else None
        self.width = neck[0] if neck else sum(stages)
        self.backend: Backend | None = None

    def forward(self, features: np.ndarray, levels: list[Level]) -> Tensor:
        """(V, width) for (V, in_channels) features."""
        return (self.backend or self.eager)(features, levels)

    def eager(self, features: np.ndarray, levels: list[Level]) -> Tensor:
        """The same from these modules, whatever the backend."""
        rows = torch.from_numpy(features).to(next(self.parameters()))
        levels = [moved(level, rows) for level in padded(levels)]
        rows = functional.pad(rows, (0, 0, 0, len(levels[0].positions) - len(features)))
        return self.read(rows, levels)[: len(features)]

    def read(self, rows: Tensor, levels: list[Level]) -> Tensor:
        """The same, for tables that are used as they are."""
        return (upcast if self.neck is None else self.neck)(self.encoder(rows, levels), levels)

    def twin(self) -> Backbone:
        """A copy to rebuild, without a backend. It shares each weight until that is replaced."""
        shared = {id(each): nn.Parameter(each.data, False) for each in self.parameters()}
        return copy.deepcopy(self, {**shared, id(self.backend): None}).eval()
