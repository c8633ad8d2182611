"""The hidden backs of things, which a finger must not be sent into."""

from __future__ import annotations

import numpy as np
from numba import njit
from numpy import float32, int32, uint32

from par3d_model.geometry.gravity import upright_rotation
from par3d_model.grasping.lanes import in_frame, kernel, larger, smaller, three
from par3d_model.upright_cloud import UprightCloud

FREE, NO_RETURN, UNSEEN, LIKELY_SOLID, COVERED = range(5)
"""What a place may be. NO_RETURN is in a hole in the depth, as black or clear things leave.
UNSEEN is behind something, and COVERED is also under a flat top."""
_PIXEL = 0.005  # metres, at the target
_STEP = 0.02  # a change in depth that separates two surfaces
_MAX_THICKNESS = 0.09
_FLATNESS = 0.005  # of a top, over three pixels
_EMPTY, _CEILING, _NO_ROOF = 1e3, 10.0, -1e6
_SIDE = 128
_MAX_VIEWS = 6
_MAX_INSET = round(_MAX_THICKNESS / _PIXEL)
_BLOCK = 512  # points that are projected together
_COPIES = 4  # of each pixel, so that a point need not wait for the one before it to be stored
_SEEN_THROUGH = COVERED + 1


class Shadows:
    """A depth image around a target, from each sensor.

    Each thing is taken to be as deep as it is wide, and to be solid wherever a flat top covers it,
    unless some sensor sees through that place.
    """

    def __init__(
        self, cloud: UprightCloud, standing: np.ndarray, near: np.ndarray, centre: np.ndarray
    ) -> None:
        """`near` masks the points around the target; `standing` indexes those less its support."""
        best = cloud.sensors_of(near)[:_MAX_VIEWS]
        self.cameras = np.stack([_camera(cloud.sensors.origins[sensor], centre) for sensor in best])
        stands, views = cloud.at(standing), []
        for sensor, camera in zip(best, self.cameras, strict=True):
            seen, in_front = cloud.xyz, stands
            if len(cloud.sensors.origins) > 1:
                is_own = cloud.sensors.of_point == sensor
                seen, in_front = seen.compress(is_own, 0), stands.compress(is_own[standing], 0)
            views.append(_depths(_nearest(seen, camera), _nearest(in_front, camera)))
        self.depths = np.reshape(views, (len(views), 3, -1))
        ceiling = float32(centre[2] + _CEILING)
        axes = np.diag([1 / _PIXEL, 1 / _PIXEL, -1])
        self.above = np.vstack([(*centre[:2], ceiling), axes, (0, 1, 0)], dtype=float32)
        tops = ceiling - _nearest(stands, self.above)
        lowest = _around(np.minimum, tops)
        is_flat = _around(np.maximum, tops) < lowest + _FLATNESS
        self.roof = _around(np.maximum, np.where(is_flat, lowest, _NO_ROOF)).ravel()

    def shares(
        self, rotations: np.ndarray, origins: np.ndarray, openings: np.ndarray, probes: np.ndarray
    ) -> np.ndarray:
        """(C, 5) the share of (K, 3) places on a shut hand in each state, at each of C grasps."""
        images = self.cameras, self.depths, self.above, self.roof
        places = _places(rotations, origins, openings, np.ascontiguousarray(probes.T, float32))
        return _tally(_states(places, *images), len(probes)) / len(probes)


def _camera(origin: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """(5, 3): its origin; axes for rows, columns and depth; and how a pixel grows with depth."""
    distance = max(float(np.linalg.norm(centre - origin)), 1e-3)
    right, down, forward = upright_rotation((centre - origin + 1e-9) / distance)
    return np.array([origin, right / _PIXEL, down / _PIXEL, forward, (1 / distance, 0, 0)], float32)


def _depths(every: np.ndarray, standing: np.ndarray) -> np.ndarray:
    """(3, side, side): how far the view is clear, and the fronts and backs of standing things."""
    front = _without_pinholes(standing)
    clear = np.minimum(front, _without_pinholes(every))
    outline = (_around(np.maximum, front) - front > _STEP) | (front == _EMPTY)
    squares = -_domes(np.where(outline, float32(0), float32(-(_MAX_INSET**2))))
    inset = np.minimum(np.sqrt(squares) + 0.5, _MAX_INSET)
    chords = 2 * np.sqrt(_domes(inset**2))  # the longest through any ball within the outlines
    back = front + np.minimum(chords * _PIXEL, _MAX_THICKNESS)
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


@kernel
def _domes(image: np.ndarray) -> np.ndarray:
    """The most, over the pixels near each, of their value less their squared distance."""
    for _ in range(2):
        source, image = image.T.copy(), np.full_like(image, -_EMPTY)
        for row in range(_SIDE):
            for other in range(max(row - _MAX_INSET, 0), min(row + _MAX_INSET + 1, _SIDE)):
                square, values, most = float32((row - other) ** 2), source[other], image[row]
                for column in range(_SIDE):
                    most[column] = larger(most[column], values[column] - square)
    return image


@kernel
def _lens(camera: np.ndarray) -> tuple:
    """As plain numbers."""
    frame = three(camera[0]), three(camera[1]), three(camera[2]), three(camera[3])
    return frame, camera[4, 0], camera[4, 1]


@kernel
def _project(x: float32, y: float32, z: float32, lens: tuple) -> tuple[uint32, float32]:
    """A pixel's number, and a depth. What is out of view lands on the border, which stays empty."""
    frame, growth, base = lens
    u, v, depth = in_frame(x, y, z, frame)
    scale = float32(1) / larger(depth * growth + base, float32(1e-6))
    half, last = float32(_SIDE / 2), float32(_SIDE - 1)
    row = int32(smaller(larger(u * scale + half, float32(0)), last))
    column = int32(smaller(larger(v * scale + half, float32(0)), last))
    return uint32(row * _SIDE + column), depth


@njit(cache=True, nogil=True, error_model="numpy")
def _nearest(xyz: np.ndarray, camera: np.ndarray) -> np.ndarray:
    """The least depth of (N, 3) points in each pixel. Without `fastmath`, NaN is seen for NaN."""
    flat, lens = np.full(_SIDE * _SIDE * _COPIES, _EMPTY, float32), _lens(camera)
    slots, depths = np.empty(_BLOCK, uint32), np.empty(_BLOCK, float32)
    for start in range(0, len(xyz), _BLOCK):
        some = xyz[start : start + _BLOCK].ravel()
        for point in range(len(some) // 3):
            x, y, z = some[3 * point], some[3 * point + 1], some[3 * point + 2]
            x, y, z = (x, y, z) if np.isfinite(x + y + z) else lens[0][0]  # at no depth
            pixel, depth = _project(x, y, z, lens)
            slots[point] = pixel * _COPIES + point % _COPIES
            depths[point] = depth if depth > 0 else float32(_EMPTY)
        for point in range(len(some) // 3):
            flat[slots[point]] = smaller(flat[slots[point]], depths[point])
    image = np.full((_SIDE, _SIDE), _EMPTY, float32)
    for row in range(1, _SIDE - 1):
        for column in range(1, _SIDE - 1):
            least = float32(_EMPTY)
            for copy in range(_COPIES):
                least = smaller(least, flat[uint32((row * _SIDE + column) * _COPIES + copy)])
            image[row, column] = least
    return image


@kernel
def _states(
    places: np.ndarray, cameras: np.ndarray, depths: np.ndarray, above: np.ndarray, roof: np.ndarray
) -> np.ndarray:
    """Of (3, P) places."""
    states = np.full(places.shape[1], NO_RETURN, int32)
    for view in range(len(cameras)):
        pixels, ranges = _projected(places, cameras[view])
        clear, front, back = depths[view, 0], depths[view, 1], depths[view, 2]
        for place in range(len(states)):
            pixel, depth = pixels[place], ranges[place]
            state = (depth > front[pixel]) * (UNSEEN + (depth < back[pixel]))
            states[place] = max(states[place], state, (depth < clear[pixel]) * _SEEN_THROUGH)
    pixels, _ = _projected(places, above)
    for place in range(len(states)):
        state = FREE if states[place] == _SEEN_THROUGH else states[place]
        is_covered = (state >= UNSEEN) & (places[2, place] < roof[pixels[place]])
        states[place] = COVERED if is_covered else state
    return states


@kernel
def _tally(states: np.ndarray, probes: int) -> np.ndarray:
    """(C, 5) how many of each grasp's run of probes are in each state."""
    counts = np.zeros((len(states) // probes, COVERED + 1), int32)
    for probe in range(probes):  # outermost, so that no count waits for the one before
        for grasp in range(len(counts)):
            counts[grasp, uint32(states[uint32(grasp * probes + probe)])] += 1
    return counts


@kernel
def _places(
    rotations: np.ndarray, origins: np.ndarray, openings: np.ndarray, probes: np.ndarray
) -> np.ndarray:
    """(3, C x K) where (3, K) places on a shut hand lie, once it is opened and posed."""
    count = probes.shape[1]
    places = np.empty((3, len(origins) * count), float32)
    for grasp in range(len(origins)):
        half = float32(openings[grasp] / 2)
        for axis in range(3):
            (u, v, w), at = three(rotations[grasp, axis]), float32(origins[grasp, axis])
            row = places[axis, grasp * count :]
            for probe in range(count):
                x, y, z = probes[0, probe], probes[1, probe], probes[2, probe]
                row[probe] = at + u * x + v * (y + np.sign(y) * half) + w * z
    return places


@kernel
def _projected(places: np.ndarray, camera: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count, lens = places.shape[1], _lens(camera)
    pixels, depths = np.empty(count, uint32), np.empty(count, float32)
    for place in range(len(pixels)):
        x, y, z = places[0, place], places[1, place], places[2, place]
        pixels[place], depths[place] = _project(x, y, z, lens)
    return pixels, depths
