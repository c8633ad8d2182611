"""The paper's link between scene and LLM: the best queries go in, and drawn masks come out."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from par3d_model.config import ModelConfig
from par3d_model.network.instances import Instances
from par3d_model.network.mlp import llava_layers, mlp
from par3d_model.network.query_decoder import QueryDecoder

_HIDDEN_RATIO = 4


class QueryProjector(nn.Module):
    """Equation 3, for the queries that are surest of a class."""

    def __init__(self, config: ModelConfig, llm_width: int) -> None:
        super().__init__()
        self.tokens, inputs = config.language.scene_tokens, config.language.projector_inputs
        self.widen = nn.Linear(config.decoder.width, inputs)
        self.llava = llava_layers(inputs, llm_width)

    def forward(self, superpoints: Instances, prompt: Tensor | None) -> Tensor:
        best = superpoints.words[:, 1:].amax(1).argsort(descending=True, stable=True)
        states = superpoints.states[best[: self.tokens]]
        return self.llava(self.widen(states if prompt is None else torch.cat([states, prompt])))


class Drawing(nn.Module):
    def __init__(self, llm_width: int, width: int) -> None:
        super().__init__()
        self.segmentation_mlp = mlp(llm_width, _HIDDEN_RATIO * width, width)

    def forward(
        self, decoder: QueryDecoder, states: Tensor, memory: Tensor, keys: Tensor
    ) -> Tensor:
        """Equations 6 and 7: (layers + 1, Q, M) mask logits for (Q, LLM width) states, before the
        decoder's first layer and after each."""
        traced = decoder.trace(self.segmentation_mlp(states), memory)
        return decoder.norm(torch.stack(traced)) @ keys.T
