"""Check the positions and directions that a caller gives."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from par3d_model.errors import ConfigError

Vector = Sequence[float] | np.ndarray


def position(name: str, values: Vector) -> np.ndarray:
    try:
        vector = np.array(values, float)
    except (TypeError, ValueError):
        vector = np.empty(0)
    if vector.shape != (3,) or not np.isfinite(vector).all():
        raise ConfigError(f"{name} must be three finite numbers, not {values}.")
    return vector


def direction(name: str, values: Vector) -> np.ndarray:
    """A unit vector."""
    vector = position(name, values)
    if not vector.any():
        raise ConfigError(
            f"{name} is zero. Give a direction in the cloud's frame, or leave it out."
        )
    vector /= np.abs(vector).max()
    return vector / np.linalg.norm(vector)
