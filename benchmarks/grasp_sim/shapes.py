"""A thing in a trial."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from par3d_training.scenepart.meshes import Piece

UNKNOWN_MASS = 0.3


@dataclass(frozen=True)
class Shape:
    """A rigid body, resting on z = 0 around the origin."""

    name: str
    pieces: list[Piece]
    materials: dict[str, np.ndarray]
    part: str = ""
    """What a command will ask for: the pieces of this name. Empty for everything but the target."""
    mass: float = UNKNOWN_MASS
