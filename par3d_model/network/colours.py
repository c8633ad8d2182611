"""An object's main colour, from what each of its voxels suggests."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from par3d_model.network.mlp import mlp


class MainColour(nn.Module):
    """A plain average leans to white, which is what labels, highlights and insides look like."""

    def __init__(self, colours: int) -> None:
        super().__init__()
        self.colours = colours
        self.layers = mlp(2 * colours, 64, colours)

    def forward(self, weights: Tensor, beliefs: Tensor) -> Tensor:
        """(K, colours) logits, for (K, E) weights of elements whose beliefs end in colours."""
        shares, votes = functional.normalize(weights, p=1, dim=1), beliefs[:, -self.colours :]
        typical, strong = (shares @ votes + 0.01).log(), (shares @ votes**3 + 1e-4).log() / 3
        return 2 * typical + self.layers(2 * torch.cat([typical, strong], 1) + 5)

    def names(self, weights: Tensor, beliefs: Tensor) -> Tensor:
        """Probabilities; all zero in a cloud without colour."""
        return self(weights, beliefs).softmax(1) * beliefs[:, -self.colours :].any()
