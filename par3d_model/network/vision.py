"""The part of PAR3D that needs no LLM: the encoder, the query decoder and the inspector."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from par3d_model.config import ModelConfig
from par3d_model.network.backbone import Backbone
from par3d_model.network.inspector import Inspector
from par3d_model.network.query_decoder import QueryDecoder


class Vision(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        objects, parts, colours = config.vocabulary.sizes
        beliefs = objects + parts * (1 + config.part_instances) + colours
        self.backbone = Backbone(config)
        self.inspector = (
            Inspector(config.inspector, config.vocabulary) if config.inspector else None
        )
        self.beliefs = beliefs if config.neck_channels else 0
        self.decoder = QueryDecoder(
            config.decoder, self.backbone.width, self.beliefs, objects, colours, config.draws_masks
        )

    @property
    def device(self) -> torch.device:
        return self.decoder.head.weight.device

    def own_weights(self) -> dict[str, Tensor]:
        return dict(self.state_dict())
