"""A second look at each detected object, as a whole: what it is, and where its parts are.

The encoder spends thousands of voxels on a sofa, so a CPU can show it few sofas. This network reads
a few hundred points of any object, and so learns from over ten times as many.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from par3d_model.config import InspectorConfig, Vocabulary
from par3d_model.geometry.specimens import AROUND_PATCHES, OWN_PATCHES
from par3d_model.network.mlp import mlp

_WAVES = 3
_PLACE_CHANNELS = 6 + 6 * _WAVES + 3
_POINT_CHANNELS = 16
_TRAIT_CHANNELS = 16
_THINNEST = 0.006  # metres on the finest grid; a box's half side counts as this much more


class _Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.out = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(nn.LayerNorm(width), mlp(width, 2 * width, width))

    def forward(self, rows: Tensor) -> Tensor:
        query, key, value = self.qkv(rows).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        # The fused kernel's backward pass is slow on a CPU.
        mixed = (query @ key.mT * key.shape[-1] ** -0.5).softmax(-1) @ value
        rows = rows + self.out(mixed.transpose(1, 2).flatten(2))
        return rows + self.feed_forward(rows)


class Inspector(nn.Module):
    """Tensors have a leading dimension of K specimens."""

    roles: Tensor

    def __init__(self, config: InspectorConfig, vocabulary: Vocabulary) -> None:
        super().__init__()
        width, (objects, self.parts, _) = config.width, vocabulary.sizes
        self.point = mlp(_POINT_CHANNELS, 32, 48)
        self.patch = nn.Linear(48, width)
        self.place = mlp(_PLACE_CHANNELS + _TRAIT_CHANNELS + 1, width, width)
        self.blocks = nn.Sequential(
            *(_Block(width, config.heads) for _ in range(config.layers)), nn.LayerNorm(width)
        )
        self.whole = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU())
        self.class_head = nn.Linear(2 * width, objects)
        self.from_patch, self.from_whole = nn.Linear(width, 96), nn.Linear(2 * width, 96)
        self.from_point = nn.Linear(_POINT_CHANNELS + _PLACE_CHANNELS, 96)
        self.mix = nn.Sequential(nn.ReLU(), nn.Linear(96, 64), nn.ReLU())
        self.part_head = nn.Linear(64, 2 * self.parts + 6)
        roles = torch.tensor([1.0] * OWN_PATCHES + [-1.0] * AROUND_PATCHES)
        self.register_buffer("roles", roles[:, None], persistent=False)

    def forward(self, patches: Tensor, traits: Tensor) -> tuple[Tensor, Tensor]:
        """(K, objects) logits, and the (K, own patches, 3 + C) states that `label` reads."""
        centres = patches[..., :3].mean(2)
        points = _points(patches, centres[:, :, None], traits[:, None, None])
        cues = [
            _places(centres, traits[:, None]),
            _traits(traits)[:, None].expand(-1, centres.shape[1], -1),
            self.roles.expand(len(traits), -1, -1),
        ]
        rows = self.patch(self.point(points).amax(2)) + self.place(torch.cat(cues, 2))
        rows = self.blocks(rows)[:, :OWN_PATCHES]
        whole = self.whole(rows.mean(1))
        states = self.from_patch(rows) + self.from_whole(whole)[:, None]
        return self.class_head(whole).float(), torch.cat([centres[:, :OWN_PATCHES], states], 2)

    def label(self, rows: Tensor, states: Tensor, traits: Tensor) -> tuple[Tensor, Tensor]:
        """For (K, N, 9) voxels: (K, N, 2, parts) logits of the coarse and the fine part, and
        (K, N, 2, 3) metres to their centres."""
        centres = states[..., :3].detach()
        with torch.autocast(rows.device.type, enabled=False):
            nearest = (rows[..., :3] @ centres.mT - centres.square().sum(2)[:, None] / 2).argmax(2)
        nearest = nearest + OWN_PATCHES * torch.arange(len(rows), device=rows.device)[:, None]
        own = states.flatten(0, 1).index_select(0, nearest.flatten()).unflatten(0, nearest.shape)
        traits = traits[:, None]
        cues = [_points(rows, own[..., :3].detach(), traits), _places(rows[..., :3], traits)]
        outputs = self.part_head(self.mix(self.from_point(torch.cat(cues, 2)) + own[..., 3:]))
        logits, votes = outputs.float().split([2 * self.parts, 6], 2)
        reach = _half_sides(traits)[:, :, None] / 3
        return logits.unflatten(2, (2, -1)), votes.unflatten(2, (2, 3)) * reach


def _half_sides(traits: Tensor) -> Tensor:
    return traits[..., :3] + _THINNEST * traits[..., 10:].exp()


def _points(rows: Tensor, centres: Tensor, traits: Tensor) -> Tensor:
    """Each voxel within its patch."""
    half, offsets = _half_sides(traits), rows[..., :3] - centres
    normals, colours = rows[..., 3:6], 6 * (rows[..., 6:] - traits[..., 6:9])
    depth = (offsets * normals).sum(-1, keepdim=True) * (150 / traits[..., 10:].exp())
    across = offsets * (8 / half.norm(dim=-1, keepdim=True))
    return torch.cat(
        [across, offsets * (4 / half), normals, normals.abs(), colours, depth.tanh()], -1
    )


def _places(positions: Tensor, traits: Tensor) -> Tensor:
    """Where something is in its object's box."""
    half = _half_sides(traits)
    unit, grid = positions / half, traits[..., 10:].exp()
    angles = torch.cat([unit * 2.0**octave * 2 for octave in range(_WAVES)], -1)
    to_sides = ((half - positions.abs()) * (40 / grid)).tanh()
    return torch.cat([2 * unit, positions * (10 / grid), angles.sin(), angles.cos(), to_sides], -1)


def _traits(traits: Tensor) -> Tensor:
    half, sight, colour, area, grid = traits.split([3, 3, 3, 1, 1], 1)
    sides = _half_sides(traits).log() - grid + 3
    columns = [
        2 * sides,
        3 * (sides[:, :2] - sides[:, 1:]),
        functional.normalize(sight),
        sight.norm(dim=1, keepdim=True).add(0.1).log(),
        4 * colour - 2,
        colour.any(1, keepdim=True),
        area - 2 * grid + 4,
        area - 2 * half.norm(dim=1, keepdim=True).log(),
        2 * grid - 1.4,
    ]
    return torch.cat(columns, 1)
