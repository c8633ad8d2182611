"""The hidden backs of things, which a finger must not be sent into."""

from __future__ import annotations

import numpy as np
from numba import njit
from scipy import ndimage

from par3d_model.geometry.gravity import upright_rotation
from par3d_model.upright_cloud import UprightCloud

FREE, NO_RETURN, UNSEEN, LIKELY_SOLID, COVERED = range(5)
"""What a place may be. NO_RETURN is in a hole in the depth, as black or clear things leave.
UNSEEN is behind something, and COVERED is also under a flat top."""
_PIXEL = 0.005  # metres, at the target
_STEP = 0.02  # a change in depth that separates two surfaces
_MAX_THICKNESS = 0.09
_FLATNESS = 0.005  # of a top, over three pixels
_EMPTY, _CEILING = 1e3, 10.0
_SIDE = 128
_MAX_VIEWS, _MAX_POINTS = 6, 1_000_000


class Shadows:
    """A depth image around a target, from each sensor.

    Each thing is taken to be as deep as it is wide, and to be solid wherever a flat top covers it,
    unless some sensor sees through that place.
    """

    def __init__(
        self, cloud: UprightCloud, standing: np.ndarray, near: np.ndarray, centre: np.ndarray
    ) -> None:
        """`near` indexes the points around the target, and `standing` those less its support."""
        origins, of_point = cloud.sensors.origins, cloud.sensors.of_point
        counts = np.bincount(of_point[near])
        best = np.argsort(-counts, kind="stable")[: min(_MAX_VIEWS, np.count_nonzero(counts))]
        self.cameras = np.stack([_camera(origins[sensor], centre) for sensor in best])
        step, views = len(cloud.xyz) // _MAX_POINTS + 1, []
        for sensor, camera in zip(best.tolist(), self.cameras, strict=True):
            seen = _nearest(cloud.xyz, np.flatnonzero(of_point[::step] == sensor) * step, camera)
            stands = _nearest(cloud.xyz, standing[of_point[standing] == sensor], camera)
            views.append(_depths(seen, stands))
        self.depths = np.stack(views)
        self.above = np.diag([1 / _PIXEL, 1 / _PIXEL, -1, 1])
        ceiling = centre[2] + _CEILING
        self.above[:3, 3] = *(-centre[:2] / _PIXEL), ceiling
        tops = ceiling - _nearest(cloud.xyz, standing, self.above)
        lowest = _around(np.minimum, tops)
        is_flat = _around(np.maximum, tops) < lowest + _FLATNESS
        self.roof = _around(np.maximum, np.where(is_flat, lowest, -np.inf))

    def shares(
        self, rotations: np.ndarray, origins: np.ndarray, openings: np.ndarray, probes: np.ndarray
    ) -> np.ndarray:
        """(C, 5) the share of (K, 3) places on a shut hand in each state, at each of C grasps."""
        images = self.cameras, self.depths, self.above, self.roof
        return _count_states(rotations, origins, openings, probes, *images) / len(probes)


def _camera(origin: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """(4, 4) from a point to its column and row before division, its depth, and the divisor."""
    distance = max(float(np.linalg.norm(centre - origin)), 1e-3)
    right, down, forward = upright_rotation((centre - origin + 1e-9) / distance)
    rows = np.stack([right / _PIXEL, down / _PIXEL, forward, forward / distance])
    return np.column_stack([rows, -rows @ origin])


def _depths(every: np.ndarray, standing: np.ndarray) -> np.ndarray:
    """(3, side, side): how far the view is clear, and the fronts and backs of standing things."""
    front = _without_pinholes(standing)
    clear = np.minimum(front, _without_pinholes(every))
    outline = (_around(np.maximum, front) - front > _STEP) | (front == _EMPTY)
    inset = np.minimum(ndimage.distance_transform_edt(~outline) + 0.5, _MAX_THICKNESS / _PIXEL)
    back = front + np.minimum(_inflate(inset) * _PIXEL, _MAX_THICKNESS)
    return np.stack([np.where(clear < _EMPTY, clear, -_EMPTY), front, back])


def _without_pinholes(image: np.ndarray) -> np.ndarray:
    """An opening by two pixels square."""
    return _around(np.maximum, _around(np.minimum, image, after=False), before=False)


def _around(
    extreme: np.ufunc, image: np.ndarray, before: bool = True, after: bool = True
) -> np.ndarray:
    """The extreme over each pixel's 3 x 3 neighbours, which `ndimage` is slower to find."""
    for _ in range(2):
        source, image = image.T, image.T.copy(order="K")
        if before:
            extreme(image[1:], source[:-1], out=image[1:])
        if after:
            extreme(image[:-1], source[1:], out=image[:-1])
    return image


@njit(cache=True, nogil=True, inline="always")
def _project(x: float, y: float, z: float, camera: np.ndarray) -> tuple[int, int, float]:
    """A row, a column and a depth. What is out of view lands on the border, which stays empty."""
    scale = 1 / max(camera[3, 0] * x + camera[3, 1] * y + camera[3, 2] * z + camera[3, 3], 1e-6)
    u = (camera[0, 0] * x + camera[0, 1] * y + camera[0, 2] * z + camera[0, 3]) * scale
    v = (camera[1, 0] * x + camera[1, 1] * y + camera[1, 2] * z + camera[1, 3]) * scale
    depth = camera[2, 0] * x + camera[2, 1] * y + camera[2, 2] * z + camera[2, 3]
    half = _SIDE / 2
    return int(min(max(u + half, 0), _SIDE - 1)), int(min(max(v + half, 0), _SIDE - 1)), depth


@njit(cache=True, nogil=True)
def _nearest(xyz: np.ndarray, index: np.ndarray, camera: np.ndarray) -> np.ndarray:
    image = np.full((_SIDE, _SIDE), _EMPTY)
    for point in index:
        if np.isfinite(xyz[point, 0]):
            row, column, depth = _project(xyz[point, 0], xyz[point, 1], xyz[point, 2], camera)
            if depth > 0:
                image[row, column] = min(image[row, column], depth)
    image[0] = image[-1] = image[:, 0] = image[:, -1] = _EMPTY
    return image


@njit(cache=True, nogil=True)
def _count_states(
    rotations: np.ndarray,
    origins: np.ndarray,
    openings: np.ndarray,
    probes: np.ndarray,
    cameras: np.ndarray,
    depths: np.ndarray,
    above: np.ndarray,
    roof: np.ndarray,
) -> np.ndarray:
    counts = np.zeros((len(origins), COVERED + 1))
    for grasp in range(len(origins)):
        r, at = rotations[grasp], origins[grasp]
        for probe in range(len(probes)):
            a, b, c = probes[probe, 0], probes[probe, 1], probes[probe, 2]
            b += np.sign(b) * openings[grasp] / 2
            x = at[0] + r[0, 0] * a + r[0, 1] * b + r[0, 2] * c
            y = at[1] + r[1, 0] * a + r[1, 1] * b + r[1, 2] * c
            z = at[2] + r[2, 0] * a + r[2, 1] * b + r[2, 2] * c
            state = NO_RETURN
            for view in range(len(cameras)):
                row, column, depth = _project(x, y, z, cameras[view])
                if depth < depths[view, 0, row, column]:
                    state = FREE
                    break
                if depth > depths[view, 1, row, column]:
                    is_inside = depth < depths[view, 2, row, column]
                    state = max(state, LIKELY_SOLID if is_inside else UNSEEN)
            if state >= UNSEEN:
                row, column, _ = _project(x, y, z, above)
                state = COVERED if z < roof[row, column] else state
            counts[grasp, state] += 1
    return counts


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
