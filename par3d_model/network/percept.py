"""A scene as 3DMIT reads it."""

from __future__ import annotations

from dataclasses import dataclass, replace

from torch import Tensor


@dataclass(frozen=True)
class Percept:
    """K objects, whose ids are their rows. Lengths are metres, with z up."""

    scene: Tensor
    """(S, C) features of the whole scene."""
    objects: Tensor
    """(K, D) features. Our encoder's are `Detections.states`, then `Detections.words`."""
    boxes: Tensor
    """(K, 6) the centre and the size of each one's box along the axes."""
    colours: Tensor
    """(K, 3) mean red, green and blue from 0 to 1; zero in a cloud without colour."""
    viewpoint: Tensor
    """(3,)."""
    images: Tensor
    """(V, width) features of views of the scene. V is zero for a model without image tokens."""

    def __len__(self) -> int:
        return len(self.objects)

    def of(self, rows: Tensor | list[int]) -> Percept:
        """With only these objects, in this order."""
        chosen = {name: getattr(self, name)[rows] for name in ("objects", "boxes", "colours")}
        return replace(self, **chosen)

    def to(self, like: Tensor) -> Percept:
        return Percept(**{name: each.to(like) for name, each in vars(self).items()})
