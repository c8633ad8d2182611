"""Show detections to the inspector, and weigh what it says against what their voxels say."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from par3d_model.encoding import Encoding
from par3d_model.geometry.specimens import Specimens, take_specimens
from par3d_model.network.inspector import Inspector

# The powers of the voxels' belief and of the inspector's, on the fine grid and on the coarse one.
_CLASS_POWERS = (0.7, 0.8), (0.6, 0.9)
_PART_POWERS = (0.6, 0.6), (0.4, 0.8)
_VOTE_SHARES = 0.4, 0.7  # the inspector's
_PLAN_MARGIN, _MOST_GAP = 0.03, 0.3  # metres
_SMALL_PIECE = 0.4


@dataclass(frozen=True)
class SecondLook:
    """At K detections."""

    inspector: Inspector
    encoding: Encoding
    members: list[np.ndarray]
    """Each one's elements."""
    specimens: Specimens
    traits: Tensor
    logits: Tensor
    states: Tensor

    @classmethod
    def take(cls, inspector: Inspector, encoding: Encoding, masks: Tensor) -> SecondLook:
        """`masks` are (K, E), with K at least one."""
        members = [np.flatnonzero(mask) for mask in masks.cpu().numpy()]
        specimens = take_specimens(encoding.surface, [encoding.voxels[each] for each in members])
        patches, traits = (
            torch.from_numpy(each).to(masks.device)
            for each in (specimens.patches, specimens.traits)
        )
        return cls(inspector, encoding, members, specimens, traits, *inspector(patches, traits))

    @property
    def _grid(self) -> int:
        return int(self.encoding.surface.scale > 1)

    def classes(self, beliefs: Tensor) -> Tensor:
        """(K, objects) probabilities, given the voxels' own."""
        return _fused(beliefs, self.logits, _CLASS_POWERS[self._grid])

    def wholes(self, classes: Tensor) -> np.ndarray:
        """(K,) the detection that each is a piece of, or itself.

        A lamp's shade and its foot are seen apart. No furniture stands in the plan of its own
        kind, but small things do: books are stacked.
        """
        boxes, kind = self.specimens, classes.argmax(1).cpu().numpy()
        offsets = np.abs((boxes.centres - boxes.centres[:, None]) @ boxes.axes.swapaxes(1, 2))
        halves, sizes = boxes.traits[:, :3], np.array([len(each) for each in self.members])
        in_plan = (offsets[..., :2] < halves[:, None, :2] + _PLAN_MARGIN).all(axis=2)
        gaps = offsets[..., 2] - halves[:, 2] - halves[:, None, 2]
        is_near = (gaps < _MOST_GAP) | (sizes < _SMALL_PIECE * sizes[:, None])
        joins = in_plan & is_near & (kind == kind[:, None]) & (kind > 1) & (self._grid > 0)
        return ((joins | np.eye(len(kind), dtype=bool)) * sizes[:, None]).argmax(axis=0)

    def parts(self, chosen: Tensor, beliefs: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
        """The elements' (E, 2, parts) beliefs and (E, 2, 3) centre votes, revised on the chosen."""
        surface, elements = self.encoding.surface, self.encoding.elements
        beliefs, centres = beliefs.clone(), centres.clone()
        for row in chosen.tolist():
            own = self.members[row]
            rows = torch.from_numpy(
                self.specimens.local(row, surface.rows[self.encoding.voxels[own]])
            )
            logits, to_centres = self.inspector.label(
                rows.to(beliefs)[None], self.states[row, None], self.traits[row, None]
            )
            beliefs[own] = _fused(beliefs[own], logits[0], _PART_POWERS[self._grid])
            offsets = (
                to_centres[0]
                @ torch.from_numpy(self.specimens.axes[row]).to(beliefs)
                / surface.scale
            )
            votes = elements.positions[own, None] + offsets
            centres[own] = centres[own].lerp(votes, _VOTE_SHARES[self._grid])
        return beliefs, centres


def _fused(beliefs: Tensor, logits: Tensor, powers: tuple[float, float]) -> Tensor:
    return (powers[0] * (beliefs + 1e-4).log() + powers[1] * logits).softmax(-1)
