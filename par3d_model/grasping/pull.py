"""Which way a drawer or a door opens."""

from __future__ import annotations

import numpy as np

from par3d_model.geometry.boxes import bounds, in_box
from par3d_model.geometry.planes import find_planes
from par3d_model.upright_cloud import UprightCloud

_AROUND = 0.2  # metres from the handle, in which to look for its face
_MIN_WIDTH, _MIN_HEIGHT = 0.2, 0.08
_MAX_STANDOFF = 0.1
_MAX_TILT = 0.25
_MAX_POINTS = 100_000


def find_pull(cloud: UprightCloud, whole: np.ndarray, held: np.ndarray) -> np.ndarray | None:
    """The level, outward normal of a large upright face that the held part stands off, if any.

    The (N,) masks are the object and the points of it to close on.
    """
    on_handle = np.flatnonzero(held)
    handle, rest = (
        cloud.at(each, _MAX_POINTS) for each in (on_handle, np.flatnonzero(whole & ~held))
    )
    low, high = bounds(handle)
    host = rest.compress(in_box(rest, low - _AROUND, high + _AROUND), axis=0)
    low, high = bounds(host)
    if high[2] - low[2] < _MIN_HEIGHT or np.hypot(*(high - low)[:2]) < _MIN_WIDTH:
        return None
    for plane in find_planes(host, 0.005, 0.25):
        if abs(plane.normal[2]) > _MAX_TILT:
            continue
        side = np.sign(plane.heights(cloud.sensor_of(on_handle)))
        normal = side * plane.normal * (1, 1, 0) / np.hypot(*plane.normal[:2])
        axes = np.array([(-normal[1], normal[0], 0), (0, 0, 1)]).T
        low, high = np.percentile(plane.members @ axes, (1, 99), axis=0)
        middle = handle.mean(axis=0) @ axes
        is_large = (high - low > (_MIN_WIDTH, _MIN_HEIGHT)).all()
        is_in_front = ((middle > low - 0.02) & (middle < high + 0.02)).all()
        standoff = np.percentile(side * plane.heights(handle), 90)
        if is_large and is_in_front and 0 < standoff < _MAX_STANDOFF:
            return normal
    return None
