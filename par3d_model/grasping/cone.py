"""The directions from which a robot may approach."""

from __future__ import annotations

import numpy as np

from par3d_model.errors import ConfigError
from par3d_model.vectors import Vector, direction


class Cone:
    """A grasp's +z, the way the hand travels, lies within `half_angle` radians of `axis`."""

    def __init__(self, axis: Vector, half_angle: float) -> None:
        if not 0 <= half_angle <= np.pi + 1e-6:
            raise ConfigError(
                f"The approach's half angle is {half_angle}. Give it in radians, from 0 to pi."
            )
        self.axis, self.half_angle = direction("approach", axis), min(float(half_angle), np.pi)

    def __repr__(self) -> str:
        return f"Cone({self.axis.tolist()}, {self.half_angle})"
