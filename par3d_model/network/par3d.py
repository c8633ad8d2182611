"""PAR3D: encoder, query decoder, projector, LLM and segmentation MLP."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from par3d_model.config import ModelConfig
from par3d_model.network.backbone import Backbone
from par3d_model.network.instances import LAYOUT_CHANNELS, Instances
from par3d_model.network.language import LanguageModel
from par3d_model.network.query_decoder import QueryDecoder, mlp

_BASE_LLM = "language.llm."


class Projector(nn.Module):
    """Makes each detected object one token in the LLM's embedding space."""

    word_embeddings: Tensor

    def __init__(self, inputs: int, word_embeddings: Tensor) -> None:
        super().__init__()
        self.mlp = mlp(inputs, 256, word_embeddings.shape[1])
        self.register_buffer("word_embeddings", word_embeddings, persistent=False)

    def forward(self, described: Tensor, words: Tensor) -> Tensor:
        # Starting from the LLM's own "red" and "mug" spares it from learning what they mean.
        return 0.5 * (words @ self.word_embeddings + self.mlp(described))


class Grounding(nn.Module):
    """The segmentation MLP, and the keys that its decoded queries are compared with."""

    def __init__(self, llm_width: int, width: int, instance_width: int, element_width: int) -> None:
        super().__init__()
        self.segmentation_mlp = nn.Sequential(nn.LayerNorm(llm_width), mlp(llm_width, 256, width))
        self.object_key = mlp(instance_width, 256, width)
        self.part_key = mlp(element_width, width, width)


class Par3d(nn.Module):
    def __init__(self, config: ModelConfig, llm_dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        self.config = config
        vocabulary, width = config.vocabulary, config.decoder.width
        words = (*vocabulary.objects, *vocabulary.parts, *vocabulary.colours)
        beliefs = len(words) if config.neck_channels else 0
        self.backbone = Backbone(config)
        self.decoder = QueryDecoder(
            config.decoder, self.backbone.width, beliefs, len(vocabulary.objects)
        )
        self.language = LanguageModel(config.language, llm_dtype)
        with torch.no_grad():
            embedded = [self.language.embed(self.language.text_ids(f" {word}")) for word in words]
            table = torch.stack([each.float().mean(0) for each in embedded])
        described = width + len(words) + LAYOUT_CHANNELS
        self.projector = Projector(described, table - table.mean(0))
        self.grounding = Grounding(
            self.language.width, width, described, self.backbone.width + beliefs
        )

    @property
    def device(self) -> torch.device:
        return self.language.token_inputs.device

    def own_weights(self) -> dict[str, Tensor]:
        """Everything but the base LLM, which is stored by name."""
        return {
            name: tensor
            for name, tensor in self.state_dict().items()
            if not name.startswith(_BASE_LLM) or ".lora_" in name
        }

    def scene_tokens(self, instances: Instances) -> Tensor:
        return self.projector(_describe(instances), instances.words)

    def segmentation_queries(self, llm_states: Tensor, instances: Instances) -> Tensor:
        """Equations 6 and 7: (Q, LLM width) states of grounding tokens to (Q, D) queries."""
        rows = 4 * self.grounding.segmentation_mlp(llm_states)
        return self.decoder.follow(rows, instances.memory)

    def object_logits(self, queries: Tensor, instances: Instances) -> Tensor:
        """(Q, K): an [OBJ] mask is a set of detected objects."""
        return queries @ self.grounding.object_key(_describe(instances)).T / 2

    def part_logits(self, queries: Tensor, features: Tensor, beliefs: Tensor) -> Tensor:
        """(Q, E): a [PART] mask is a set of elements of the host object."""
        return queries @ self.grounding.part_key(self.decoder.describe(features, beliefs)).T / 2


def _describe(instances: Instances) -> Tensor:
    return torch.cat([0.2 * instances.states, 4 * instances.words, 2 * instances.layout], 1)
