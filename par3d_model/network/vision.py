"""The part of a model that needs no LLM: the encoder, the query decoder and the inspector."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from par3d_model.config import ModelConfig
from par3d_model.network.backbone import Backbone
from par3d_model.network.inspector import Inspector
from par3d_model.network.query_decoder import QueryDecoder

_FIRST_NAMED_CLASS = 2


class Vision(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        if not config.has_encoder:
            return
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
        return next(self.parameters()).device

    def name_of(self, words: Tensor) -> str:
        """The likeliest class that has a name, given how well each word fits."""
        names = self.config.vocabulary.objects
        return names[_FIRST_NAMED_CLASS + int(words[_FIRST_NAMED_CLASS : len(names)].argmax())]

    def own_weights(self) -> dict[str, Tensor]:
        return dict(self.state_dict())
