"""A parallel gripper as boxes. The origin lies between the fingertips; +z approaches, y closes."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.spatial.transform import Rotation

from par3d_model.config import Settings
from par3d_model.errors import ConfigError
from par3d_model.results import APPROACH
from par3d_model.settings_files import read_settings

Length = Annotated[float, Field(gt=0, le=0.5)]
Offset = Annotated[float, Field(ge=-1, le=1)]
Angle = Annotated[float, Field(ge=-6.3, le=6.3)]
Finite = Annotated[float, Field(allow_inf_nan=False)]

_BUNDLED = Path(__file__).parent / "grippers"
GRIPPERS = tuple(sorted(path.stem for path in _BUNDLED.glob("*.yaml")))


class Gripper(Settings):
    """Metres. The defaults are the Franka Hand's."""

    max_opening: Length = 0.08
    finger_width: Length = 0.018
    """Along x."""
    finger_thickness: Length = 0.015
    """Along y, at the tip."""
    knuckle_thickness: Length = 0.026
    """Along y, at the palm."""
    tip_length: Length = 0.0093
    """From the origin to the ends of the fingers."""
    finger_length: Length = 0.0375
    """From the origin back to the palm."""
    palm_size: tuple[Length, Length, Length] = (0.064, 0.206, 0.066)
    closing_advance: Annotated[float, Field(ge=0, le=0.1)] = 0.0
    """How much further linked fingers reach when shut. Other lengths are of the open gripper."""
    wrist_link: str = "panda_hand"
    """The link that `Grasp.wrist` places."""
    tcp_xyz: tuple[Offset, Offset, Offset] = (0, 0, 0.1034)
    """The grasp's origin in that link's frame."""
    tcp_rpy: tuple[Angle, Angle, Angle] = (0, 0, 0)
    """The grasp's axes in that link's frame: radians, as in a URDF."""
    joints: tuple[str, ...] = ("panda_finger_joint1", "panda_finger_joint2")
    joint_range: tuple[Finite, Finite] = (0, 0.04)
    """Each joint's position when shut, and when fully open."""

    def joint_position(self, opening: float) -> float:
        return float(np.interp(opening, (0, self.max_opening), self.joint_range))

    def wrist(self, span: float) -> np.ndarray:
        """(4, 4) the wrist link in the grasp's frame, for fingers that close to `span`."""
        pose = np.eye(4)
        pose[:3, :3] = _rotation(self.tcp_rpy).T
        pose[:3, 3] = -pose[:3, :3] @ self.tcp_xyz
        # The fingers swing on an arc that is level where they meet.
        pose[2, 3] -= self.closing_advance * (1 - (span / self.max_opening) ** 2)
        return pose

    def boxes(self, opening: float) -> np.ndarray:
        """(5, 2, 3) low and high corners: a fingertip, its shank, the other two, and the palm."""
        x, inner, knee = self.finger_width / 2, opening / 2, -2 * self.tip_length
        knee = max(knee, -self.finger_length)
        finger = np.array(
            [
                [(-x, inner, knee), (x, inner + self.finger_thickness, self.tip_length)],
                [(-x, inner, -self.finger_length), (x, inner + self.knuckle_thickness, knee)],
            ]
        )
        half = np.array(self.palm_size) / 2
        palm = np.array([-half, half]) - (0, 0, self.finger_length + half[2])
        return np.concatenate([finger, np.sort(finger * (1, -1, 1), axis=1), [palm]])

    def swept(self, opening: float) -> np.ndarray:
        """`boxes`, with the palm drawn out along the approach.

        It is at least as wide as the open fingers, so that their way lies within it.
        """
        boxes = self.boxes(opening)
        fingers = self.boxes(self.max_opening)[:4, 1, :2].max(axis=0)
        boxes[-1, 1, :2] = np.maximum(boxes[-1, 1, :2], fingers)
        boxes[-1, 0] = *-boxes[-1, 1, :2], boxes[-1, 0, 2] - APPROACH
        return boxes

    def lowest(self, up: np.ndarray, openings: np.ndarray) -> np.ndarray:
        """(C, K) the hand's lowest point over its origin, at K openings for each of C grasps.

        `up` is (C, 3) in the grasps' own frames.
        """
        centres, halves = _centres_and_halves(self)
        slant = np.abs(up.T)
        drops = centres @ up.T - halves @ slant
        fingers = drops[:4].min(axis=0)[:, None] - slant[1, :, None] * openings / 2
        return np.minimum(fingers, drops[4, :, None])

    def outline(self, opening: float) -> np.ndarray:
        """(lines, 2, 3) ends of the boxes' edges, for drawing."""
        corners = box_corners(self.boxes(opening))
        edges = [
            (corner, corner | bit) for corner in range(8) for bit in (1, 2, 4) if not corner & bit
        ]
        return corners[:, edges].reshape(-1, 2, 3)


@lru_cache
def shut_boxes(gripper: Gripper) -> np.ndarray:
    return gripper.swept(0.0)


@lru_cache
def _centres_and_halves(gripper: Gripper) -> tuple[np.ndarray, np.ndarray]:
    shut = shut_boxes(gripper)
    return shut.mean(axis=1), np.ptp(shut, axis=1) / 2


@lru_cache
def _rotation(rpy: tuple[float, float, float]) -> np.ndarray:
    return Rotation.from_euler("xyz", rpy).as_matrix()


def box_corners(boxes: np.ndarray) -> np.ndarray:
    """(B, 2, 3) low and high corners to (B, 8, 3)."""
    return boxes[:, np.indices((2, 2, 2)).reshape(3, 8).T, np.arange(3)]


def load_gripper(gripper: Gripper | str | Path | None) -> Gripper:
    """By a name in `GRIPPERS`, or from a YAML file. None is the Franka Hand."""
    if not isinstance(gripper, str | Path):
        return gripper or Gripper()
    path = _BUNDLED / f"{gripper}.yaml" if gripper in GRIPPERS else Path(gripper).expanduser()
    if not path.suffix and not path.exists():
        raise ConfigError(
            f"There is no gripper '{gripper}'. Give a YAML file, or one of {', '.join(GRIPPERS)}."
        )
    return read_settings(Gripper, path)
