"""The hidden backs of things, which a finger must not be sent into."""

from __future__ import annotations

import numpy as np
from numba import njit
from scipy import ndimage

from par3d_model.geometry.gravity import upright_rotation

_PIXEL = 0.005  # metres, at the target
_STEP = 0.02  # a change in depth that separates two surfaces
_MAX_THICKNESS = 0.09
_FLATNESS = 0.005  # of a top, over three pixels
_EMPTY = 1e3
_HALF_IMAGE = 96


class Shadows:
    """A depth image around a target.

    Each thing is taken to be as deep as it is wide, and to be solid wherever a flat top covers it.
    """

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
        inset = np.minimum(ndimage.distance_transform_edt(~outline) + 0.5, _MAX_THICKNESS / _PIXEL)
        self.back = self.front + np.minimum(_inflate(inset) * _PIXEL, _MAX_THICKNESS)
        self.centre = centre
        tops = np.full(front.shape, -np.inf)
        np.maximum.at(tops.ravel(), self._from_above(xyz), xyz[:, 2])
        tops[[0, -1]] = tops[:, [0, -1]] = -np.inf
        lowest = ndimage.minimum_filter(tops, 3)
        is_flat = ndimage.maximum_filter(tops, 3) < lowest + _FLATNESS
        self.roof = ndimage.maximum_filter(np.where(is_flat, lowest, -np.inf), 3)

    def contain(self, xyz: np.ndarray, *, only_covered: bool = False) -> np.ndarray:
        """Whether each of (..., 3) points may be inside something, or only under a flat top."""
        pixels, depth = self._project(xyz)
        is_solid = xyz[..., 2] < self.roof.take(self._from_above(xyz))
        if not only_covered:
            is_solid |= depth < self.back.take(pixels)
        return is_solid & (depth > self.front.take(pixels))

    def _from_above(self, xyz: np.ndarray) -> np.ndarray:
        return _pixels((xyz - self.centre)[..., :2] / _PIXEL)

    def _project(self, xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        local = (xyz - self.viewpoint) @ self.axes.T
        place = local[..., :2] * (self.focal / np.maximum(local[..., 2:], 1e-6))
        return _pixels(place), local[..., 2]


def _pixels(place: np.ndarray) -> np.ndarray:
    place = np.clip(place + _HALF_IMAGE, 0, 2 * _HALF_IMAGE - 1).astype(int)
    return place[..., 0] * 2 * _HALF_IMAGE + place[..., 1]


@njit(cache=True, nogil=True)
def _inflate(inset: np.ndarray) -> np.ndarray:
    """Each pixel's longest chord through any ball that fits within the outlines."""
    squares = np.zeros_like(inset)
    for row, column in np.ndindex(inset.shape):
        radius = inset[row, column]
        reach = int(radius)
        for y in range(max(row - reach, 0), min(row + reach + 1, inset.shape[0])):
            for x in range(max(column - reach, 0), min(column + reach + 1, inset.shape[1])):
                squares[y, x] = max(squares[y, x], radius**2 - (y - row) ** 2 - (x - column) ** 2)
    return 2 * np.sqrt(squares)
