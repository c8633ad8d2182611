"""What a command mentions, read off the LLM's state at each of its tokens.

A small LLM is slow to learn to carry "left", and whose left it is, to the end of a sentence.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

_REACHES = (1, 2, 3)  # tokens to each side, layer by layer
_FEATURES = 512


class Reader(nn.Module):
    def __init__(self, llm_width: int, width: int, words: int) -> None:
        super().__init__()
        self.narrow = nn.Sequential(nn.LayerNorm(llm_width), nn.Linear(llm_width, width))
        self.layers = nn.ModuleList(
            nn.Sequential(nn.Linear(3 * width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))
            for _ in _REACHES
        )
        self.features = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, _FEATURES))
        self.head = nn.Linear(_FEATURES, words)

    def forward(self, states: Tensor, commands: Tensor, count: int) -> Tensor:
        """(count, words) logits, for the (T, width) states of commands that follow one another.

        `commands` gives each token's, or `count` for a token that belongs to none.
        """
        apart = max(_REACHES)  # keeps the last token from rolling round to the first
        rows = self.narrow(functional.pad(states, (0, 0, 0, apart)))
        commands = functional.pad(commands, (0, apart), value=count)
        for layer, reach in zip(self.layers, _REACHES, strict=True):
            normed = functional.layer_norm(rows, rows.shape[1:])
            beside = [
                normed.roll(shift, 0) * (commands.roll(shift) == commands)[:, None]
                for shift in (reach, -reach)
            ]
            rows = rows + layer(torch.cat([normed, *beside], 1))
        features = self.features(rows)
        index = commands[:, None].expand_as(features)
        strongest = features.new_zeros(count + 1, _FEATURES).scatter_reduce(
            0, index, features, "amax"
        )
        return self.head(strongest[:count]).float()
