"""What a command gives back. Everything is in the cloud's own frame, in metres."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import numpy as np


class Status(Enum):
    """Only OK comes with grasps. The others say why there are none."""

    OK = auto()
    NOT_ASKED = auto()
    """The command was answered, and does not ask to take hold of anything."""
    NOT_FOUND = auto()
    """The thing or its part is not in view, or is unknown to the model."""
    AMBIGUOUS = auto()
    """Several things fit. They are the targets."""
    UNSURE = auto()
    """The target is the model's best guess, but too doubtful to move a robot on."""
    TOO_SPARSE = auto()
    """The cloud is too coarse to show that the fingers are clear."""
    NO_GRASP = auto()
    """Nothing that fits the gripper is free of collisions."""


@dataclass(frozen=True, eq=False)
class Grasp:
    pose: np.ndarray
    """(4, 4). The origin lies between the fingertips, +z approaches and y closes."""
    width: float
    """The opening to approach with."""
    score: float
    """From 0 to 1; a ranking, not a probability."""

    def __str__(self) -> str:
        at, along = (", ".join(f"{value:.3f}" for value in self.pose[:3, axis]) for axis in (3, 2))
        return f"at ({at}) along ({along}), open {self.width * 1000:.0f} mm, score {self.score:.2f}"


@dataclass(frozen=True, eq=False)
class Box:
    pose: np.ndarray
    """(4, 4) at the centre, with z up and x along the longer side."""
    size: np.ndarray
    """(3,) of what the camera saw."""


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    """The model's class for the object."""
    object_mask: np.ndarray
    """(N,) bool over the cloud's points."""
    part_mask: np.ndarray
    """(N,) bool, within `object_mask`. All False if the command names no part."""
    box: Box
    """Around the object."""
    confidence: float


@dataclass(frozen=True, eq=False)
class Result:
    status: Status
    text: str
    """The answer in plain words."""
    point_count: int
    targets: list[Target] = field(default_factory=list)
    grasps: list[Grasp] = field(default_factory=list)
    """Best first."""

    @property
    def found(self) -> bool:
        """The command named something, and it is there."""
        return bool(self.targets)

    @property
    def object_mask(self) -> np.ndarray:
        """(N,) bool, for all targets."""
        return self._union([target.object_mask for target in self.targets])

    @property
    def part_mask(self) -> np.ndarray:
        """(N,) bool, for all targets."""
        return self._union([target.part_mask for target in self.targets])

    @property
    def labels(self) -> np.ndarray:
        """(N,) uint8: 2 on a part, 1 on the rest of its object, and 0 elsewhere."""
        return self.object_mask.astype(np.uint8) + self.part_mask

    def summary(self) -> dict[str, Any]:
        """Everything but the masks, as plain values for JSON."""
        targets = [
            {
                "name": target.name,
                "confidence": target.confidence,
                "object_points": int(target.object_mask.sum()),
                "part_points": int(target.part_mask.sum()),
                "box": {"pose": target.box.pose.tolist(), "size": target.box.size.tolist()},
            }
            for target in self.targets
        ]
        grasps = [vars(grasp) | {"pose": grasp.pose.tolist()} for grasp in self.grasps]
        head = {"status": self.status.name, "found": self.found, "text": self.text}
        return {**head, "targets": targets, "grasps": grasps}

    def _union(self, masks: list[np.ndarray]) -> np.ndarray:
        union = np.zeros(self.point_count, bool)
        for mask in masks:
            union |= mask
        return union
