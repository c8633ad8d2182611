"""A scene's objects and parts, as the LLM and its heads read them."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

LAYOUT_CHANNELS = 14
PART_QUALITY_CHANNELS = 3


@dataclass(frozen=True)
class Parts:
    """P coarse and fine parts."""

    host: Tensor
    """(P,) each one's object."""
    names: Tensor
    """(P, parts) probabilities."""
    parents: Tensor
    """(P, parts) those of the coarse part that it lies in."""
    colours: Tensor
    """(P, colours); zero in a cloud without colour."""
    quality: Tensor
    """(P, PART_QUALITY_CHANNELS) its size, its share of its host's like parts, and its level."""
    places: Tensor
    """(P, 4) square metres of surface, then metres leftward, onward and upward on its host."""
    leads: Tensor
    """(2, P, P) `Extents.leads` to the left and the top; zero between different hosts."""


@dataclass(frozen=True)
class Instances:
    """K detected objects. In a batch, every tensor has one more leading dimension."""

    states: Tensor
    """(K, D) mean decoder features."""
    words: Tensor
    """(K, objects + parts + colours) how well each word of the vocabulary fits, 0 to 1."""
    layout: Tensor
    """(K, LAYOUT_CHANNELS) quality, size, and position as seen from the viewpoint."""
    memory: Tensor
    """(layers, M, 2 D) the decoder's keys and values."""
    pairs: Tensor
    """(13, K, K) the `leads`, `relations` and `gaps` of their `Extents`."""
    parts: Parts

    def __len__(self) -> int:
        return self.states.shape[-2]


def layout_features(moments: Tensor, classes: Tensor, colours: Tensor, quality: Tensor) -> Tensor:
    """`moments` are (K, 7): each object's voxel count, and its points' mean and mean square."""
    if not len(moments):
        return moments.new_zeros(0, LAYOUT_CHANNELS)
    volumes, centres = moments[:, 0], moments[:, 1:4]
    spread = (moments[:, 4:] - centres.square()).clamp(min=1e-6)
    ahead = centres.mean(0)
    leftward = torch.atan2(
        ahead[0] * centres[:, 1] - ahead[1] * centres[:, 0], centres[:, :2] @ ahead[:2]
    )
    distance = centres.norm(dim=1)
    # Order among objects of one kind, which a small LLM is poor at working out for itself.
    kind, colour = classes.argmax(1), colours.argmax(1)
    alike = kind[:, None] == kind
    extremes = [
        ~(alike & (measure > measure[:, None])).any(1)
        for measure in (leftward, -leftward, -distance, distance)
    ]
    columns = [
        quality,
        volumes.log() / 2 - 3,
        spread[:, :2].sum(1).log() / 2 + 3,
        spread[:, 2].log() / 2 + 3.5,
        leftward * 2,
        distance.log(),
        (centres[:, 2] - ahead[2]).clamp(-0.3, 0.3) * 5,
        *extremes,
        alike.sum(1) > 1,
        alike.sum(1).clamp(max=6) / 2,
        (alike & (colour[:, None] == colour)).sum(1) > 1,
    ]
    return torch.stack([column.float() for column in columns], 1)
