"""What each of 3DMIT's objects is on, under and next to.

A small LLM does not learn to find that from positions, and guesses among all that it sees.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

from par3d_model.geometry.relations import Extents

_RELATIONS = 3


class Neighbours(nn.Module):
    def __init__(self, classes: int, width: int, scale: float) -> None:
        super().__init__()
        shared, own = torch.randn(classes, width), torch.randn(_RELATIONS, classes, width)
        # What they share lets a class learned in one relation serve in the others.
        self.embeddings = nn.Parameter(scale * (0.8 * shared + 0.6 * own))

    def forward(self, boxes: Tensor, classes: Tensor) -> Tensor:
        """(K, width), from `Percept.boxes` and each object's (K, classes) chances."""
        margins = Extents.of_boxes(boxes.cpu().numpy()).relations[:_RELATIONS]
        nearby = torch.from_numpy(margins).to(classes).sigmoid() @ classes
        return (nearby.clamp(max=1) @ self.embeddings).sum(0)
