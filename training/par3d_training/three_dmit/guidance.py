"""A loss that tells a few attention heads which objects' tokens a reply should read.

From the answers alone, a small LLM stays at chance for longer than a CPU can train it. The loss
adds nothing to the model.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from par3d_model.network.language import LanguageModel

_DEPTHS = (0.5, 0.8)
"""Of the layers that should read what a command describes, and what its reply names."""
_HEADS = 2


class Guide:
    def __init__(self, language: LanguageModel) -> None:
        language.llm.set_attn_implementation("eager")  # the only one that gives its weights
        layers = language.llm.get_decoder().layers
        self._weights: dict[int, Tensor] = {}
        for place, depth in enumerate(_DEPTHS):

            def keep(_: Any, __: Any, outputs: tuple[Tensor, Tensor], place: int = place) -> None:
                self._weights[place] = outputs[1][:, :_HEADS]

            layers[int(depth * len(layers))].self_attn.register_forward_hook(keep)

    def loss(self, is_reply: Tensor, wanted: Tensor) -> Tensor:
        """For the last pass. `wanted` is (2, R, L): what each of the R reply states should read."""
        weights = torch.stack(
            [self._weights[place].transpose(1, 2)[is_reply] for place in range(2)]
        )
        shares = wanted / wanted.sum(2, keepdim=True).clamp(min=1)
        return -((weights.float() + 1e-12).log().mean(2) * shares).sum(2).mean()
