"""A top-down path from the encoder's stages to sharp per-voxel features and labels."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from par3d_model.config import ModelConfig
from par3d_model.geometry.pyramid import Level
from par3d_model.network.encoder import Block
from par3d_model.network.sparse import unpool

_VOTE_UNIT = 0.05  # metres, so that the head's outputs are near one


@dataclass(frozen=True)
class VoxelLabels:
    """What stage 0 teaches about each of V voxels."""

    objects: Tensor
    """(V, object classes) logits."""
    parts: Tensor
    """(V, levels, part classes) logits: of the coarse part, and with part instances of the fine."""
    to_centres: Tensor
    """(V, 1 or 3, 3) from the voxel to the centre of its object, and with part instances to those
    of its coarse and fine part. Metres, divided by the grid's scale."""
    interest: Tensor
    """(V, 0 or 1) on a coarse grid, the logit that the voxel holds something for the fine one."""


class Neck(nn.Module):
    def __init__(self, config: ModelConfig, widths: tuple[int, ...]) -> None:
        super().__init__()
        stage_widths, vocabulary = config.encoder.enc_channels, config.vocabulary
        coarser = (*widths[1:], stage_widths[-1])
        self.lateral = nn.ModuleList(map(nn.Linear, stage_widths, widths))
        self.descend = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(above), nn.Linear(above, width))
            for above, width in zip(coarser, widths, strict=True)
        )
        # The finest level has most of the voxels, so it gets no convolution.
        self.blocks = nn.ModuleList(Block(width, mlp_ratio=2) for width in widths[1:])
        self.finest = nn.Sequential(nn.ReLU(), nn.Linear(widths[0], widths[0]), nn.ReLU())
        self.levels, votes, interest = (2, 9, 1) if config.part_instances else (1, 3, 0)
        self.sizes = [len(vocabulary.objects), self.levels * len(vocabulary.parts), votes, interest]
        self.head = nn.Linear(widths[0], sum(self.sizes))
        # Hue says little about shape, so the encoder drops it. This head sees it afresh.
        self.colour_namer = nn.Sequential(
            nn.Linear(widths[0] + 4, 48), nn.ReLU(), nn.Linear(48, len(vocabulary.colours))
        )

    def forward(self, stages: list[Tensor], levels: list[Level]) -> Tensor:
        rows = stages[-1]
        for stage in reversed(range(len(self.lateral))):
            level = levels[stage]
            inherited = unpool(self.descend[stage](rows), levels[stage + 1].children, level.parents)
            rows = self.lateral[stage](stages[stage]) + inherited
            rows = self.blocks[stage - 1](rows, level) if stage else self.finest(rows)
        return rows

    def label(self, features: Tensor) -> VoxelLabels:
        objects, parts, votes, interest = self.head(features.float()).split(self.sizes, 1)
        to_centres = votes.unflatten(1, (-1, 3)) * _VOTE_UNIT
        return VoxelLabels(objects, parts.unflatten(1, (self.levels, -1)), to_centres, interest)

    def name_colours(self, features: Tensor, rgb: Tensor) -> Tensor:
        """Logits for the name of each voxel's paint. `rgb` is (V, 3), from 0 to 1."""
        brightness = rgb.mean(1, keepdim=True) + 0.05
        tint = 8 * (rgb + 0.05) / brightness - 8
        return self.colour_namer(torch.cat([features.float() / 4, tint, 8 * brightness - 4], 1))
