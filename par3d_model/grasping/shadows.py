"""The hidden backs of things, which a finger must not be sent into."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from par3d_model.geometry.gravity import upright_rotation

_PIXEL = 0.005  # metres, at the target
_STEP = 0.02  # a change in depth that separates two surfaces
_MAX_THICKNESS = 0.09
_EMPTY = 1e3
_HALF_IMAGE = 96


class Shadows:
    """A depth image around a target, in which each thing is taken to be as deep as it is wide."""

    def __init__(self, xyz: np.ndarray, viewpoint: np.ndarray, centre: np.ndarray) -> None:
        distance = max(float(np.linalg.norm(centre - viewpoint)), 1e-3)
        self.viewpoint, self.focal = viewpoint, distance / _PIXEL
        self.axes = upright_rotation((centre - viewpoint) / distance)
        front = np.full((2 * _HALF_IMAGE, 2 * _HALF_IMAGE), _EMPTY)
        pixels, depth = self._project(xyz)
        np.minimum.at(front.ravel(), pixels, depth)
        front[[0, -1]] = front[:, [0, -1]] = _EMPTY  # where everything out of the image lands
        self.front = ndimage.grey_opening(front, 2)
        outline = (ndimage.maximum_filter(self.front, 3) - self.front > _STEP) | (
            self.front == _EMPTY
        )
        inset = (ndimage.distance_transform_edt(~outline) + 0.5) * _PIXEL
        self.back = self.front + np.minimum(2 * inset, _MAX_THICKNESS)

    def contain(self, xyz: np.ndarray) -> np.ndarray:
        """Whether each of (..., 3) points may be inside something."""
        pixels, depth = self._project(xyz)
        return (depth > self.front.take(pixels)) & (depth < self.back.take(pixels))

    def _project(self, xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        local = (xyz - self.viewpoint) @ self.axes.T
        place = local[..., :2] * (self.focal / np.maximum(local[..., 2:], 1e-6)) + _HALF_IMAGE
        place = np.clip(place, 0, 2 * _HALF_IMAGE - 1).astype(int)
        return place[..., 0] * 2 * _HALF_IMAGE + place[..., 1], local[..., 2]
