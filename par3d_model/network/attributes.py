"""3DMIT's attribute encoder: each object's position, size and colour."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from par3d_model.network.percept import Percept

_OCTAVES = 6
_VIEW_CHANNELS = 10


class AttributeEncoder(nn.Module):
    def __init__(self, width: int, from_viewpoint: bool) -> None:
        super().__init__()
        self.position = nn.Linear(3 * 2 * _OCTAVES, width)
        self.size_and_colour = nn.Linear(6, width)
        self.view = nn.Linear(_VIEW_CHANNELS, width) if from_viewpoint else None

    def forward(self, percept: Percept) -> Tensor:
        """(K, width)."""
        centres, sizes = percept.boxes.split(3, 1)
        if self.view is None or not len(percept):
            return self._encoded(centres, sizes, percept.colours)
        centres, sizes = _as_seen(centres - percept.viewpoint, sizes)
        bearings, distances = torch.atan2(centres[:, 1], centres[:, 0]), centres.norm(dim=1)
        extents = sizes[:, 1:].norm(dim=1), sizes[:, 2]
        measures = torch.stack([bearings, distances, centres[:, 2], *extents], 1)
        ranks = (measures[:, None] - measures).sign().mean(1)
        measures = torch.cat([measures[:, :3], (measures[:, 3:] + 0.01).log() / 2 + 1], 1)
        view = self.view(2 * torch.cat([measures, 2 * ranks], 1))
        return self._encoded(centres, sizes, percept.colours) + view

    def _encoded(self, centres: Tensor, sizes: Tensor, colours: Tensor) -> Tensor:
        """Wavelengths run from 25 m to 0.8 m."""
        angles = (centres[..., None] * 2.0 ** torch.arange(-2, _OCTAVES - 2).to(centres)).flatten(1)
        waves = torch.cat([angles.sin(), angles.cos()], 1)
        return self.position(waves) + self.size_and_colour(torch.cat([sizes, colours], 1))


def _as_seen(sights: Tensor, sizes: Tensor) -> tuple[Tensor, Tensor]:
    """Sights turned so that x is towards the objects' middle, and sizes with the shorter level
    side first. A raw cloud's own x and y mean nothing."""
    level = torch.complex(sights[:, 0], sights[:, 1])
    level = torch.view_as_real(level * torch.exp(-1j * level.mean().angle()))
    sides = sizes[:, :2].sort(1).values
    return torch.cat([level, sights[:, 2:]], 1), torch.cat([sides, sizes[:, 2:]], 1)
