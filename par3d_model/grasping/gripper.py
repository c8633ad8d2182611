"""A parallel gripper as boxes. The origin lies between the fingertips; +z approaches, y closes."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from par3d_model.config import Settings
from par3d_model.settings_files import read_settings

Length = Annotated[float, Field(gt=0, le=0.5)]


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

    def outline(self, opening: float) -> np.ndarray:
        """(lines, 2, 3) ends of the boxes' edges, for drawing."""
        corners = box_corners(self.boxes(opening))
        edges = [
            (corner, corner | bit) for corner in range(8) for bit in (1, 2, 4) if not corner & bit
        ]
        return corners[:, edges].reshape(-1, 2, 3)


def box_corners(boxes: np.ndarray) -> np.ndarray:
    """(B, 2, 3) low and high corners to (B, 8, 3)."""
    return boxes[:, np.indices((2, 2, 2)).reshape(3, 8).T, np.arange(3)]


def load_gripper(gripper: Gripper | str | Path | None) -> Gripper:
    if isinstance(gripper, str | Path):
        return read_settings(Gripper, Path(gripper).expanduser())
    return gripper or Gripper()
