"""What a command gives back. Everything is in the cloud's own frame, in metres."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import numpy as np

APPROACH = 0.08
"""Metres of straight path that are clear before each grasp."""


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
    wrist: np.ndarray = field(default_factory=lambda: np.full((4, 4), np.nan))
    """(4, 4) where the gripper's `wrist_link` goes. NaN in a grasp that no planner made."""
    pull: np.ndarray | None = None
    """(3,) the unit direction that opens a drawer or starts a door's swing; None for a lift."""

    @property
    def pre_grasp(self) -> np.ndarray:
        """(4, 4) `pose`, drawn back along its approach."""
        return self._drawn_back(self.pose)

    @property
    def pre_grasp_wrist(self) -> np.ndarray:
        """(4, 4) `wrist`, likewise."""
        return self._drawn_back(self.wrist)

    def summary(self) -> dict[str, Any]:
        names = ("pose", "width", "score", "wrist", "pull", "pre_grasp", "pre_grasp_wrist")
        return {name: np.asarray(getattr(self, name)).tolist() for name in names}

    def _drawn_back(self, pose: np.ndarray) -> np.ndarray:
        return pose - APPROACH * np.outer(self.pose[:, 2], (0, 0, 0, 1))

    def __str__(self) -> str:
        at, along = _listed(self.pose[:3, 3]), _listed(self.pose[:3, 2])
        text = f"at ({at}) along ({along}), open {self.width * 1000:.0f} mm, score {self.score:.2f}"
        return text if self.pull is None else f"{text}, then pull along ({_listed(self.pull)})"


def _listed(vector: np.ndarray) -> str:
    return ", ".join(f"{value:.3f}" for value in vector)


@dataclass(frozen=True, eq=False)
class Box:
    pose: np.ndarray
    """(4, 4) at the centre, with z up and x along the longer side."""
    size: np.ndarray
    """(3,) of what the camera saw."""

    def summary(self) -> dict[str, Any]:
        return {"pose": self.pose.tolist(), "size": self.size.tolist()}

    def __str__(self) -> str:
        return f"box at ({_listed(self.pose[:3, 3])}) of size ({_listed(self.size)})"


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
    part_box: Box | None = None
    """Around the part, if the command names one."""


@dataclass(frozen=True, eq=False)
class Result:
    status: Status
    text: str
    """The answer in plain words."""
    point_count: int
    targets: list[Target] = field(default_factory=list)
    grasps: list[Grasp] = field(default_factory=list)
    """Best first."""
    reply: str = ""
    """What the LLM itself said, such as `grasp[OBJ][PART]` or 3DMIT's `show obj07`."""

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
                "box": target.box.summary(),
                "part_box": target.part_box and target.part_box.summary(),
            }
            for target in self.targets
        ]
        grasps = [grasp.summary() for grasp in self.grasps]
        head = {
            "status": self.status.name,
            "found": self.found,
            "text": self.text,
            "reply": self.reply,
        }
        return {**head, "targets": targets, "grasps": grasps}

    def _union(self, masks: list[np.ndarray]) -> np.ndarray:
        union = np.zeros(self.point_count, bool)
        for mask in masks:
            union |= mask
        return union
