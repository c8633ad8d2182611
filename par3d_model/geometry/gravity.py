"""Which way is up, from the surface that things stand on."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from par3d_model.geometry.planes import Plane, find_planes

_PRIOR_WEIGHT = 1.3  # a floor wins over a wall that has thirteen times its points


def estimate_up(xyz: np.ndarray, viewpoint: np.ndarray) -> np.ndarray:
    """A unit vector, for a sample of finite points in an optical frame or one whose z is up."""
    sight = xyz - viewpoint
    tolerance = 0.008 * float(np.clip(np.median(np.linalg.norm(sight, axis=1)), 1, 3))
    planes = [_outward(plane, xyz, viewpoint) for plane in find_planes(xyz, tolerance, 0.04)]
    in_view = np.mean(np.abs(sight[:, :2]).max(axis=1) < 2 * sight[:, 2]) > 0.98
    # No camera sees what stands on the far side of a large surface.
    seen_through = any(plane.share > 0.15 and plane.heights(viewpoint) < 0 for plane in planes)
    usual = np.array([0.0, -1, 0] if in_view and not seen_through else [0.0, 0, 1])
    scores = [plane.share**0.5 * np.exp(_PRIOR_WEIGHT * plane.normal @ usual) for plane in planes]
    return planes[np.argmax(scores)].normal if planes else usual


def _outward(plane: Plane, xyz: np.ndarray, viewpoint: np.ndarray) -> Plane:
    """Face the viewpoint, unless things stand on the other side, as in a robot's base frame."""
    if plane.heights(viewpoint) < 0:
        plane = replace(plane, normal=-plane.normal)
    heights = plane.heights(xyz)
    close = (np.abs(heights) > 0.025) & (np.abs(heights) < 0.2)
    feet = xyz[close] - heights[close, None] * plane.normal
    over = heights[close][KDTree(plane.members).query(feet)[0] < 0.04]
    is_behind = len(over) > 0.005 * len(xyz) and np.mean(over < 0) > 0.9
    return (
        replace(plane, normal=-plane.normal) if is_behind and abs(plane.normal[2]) > 0.99 else plane
    )


def upright_rotation(up: np.ndarray) -> np.ndarray:
    """The rotation that takes the unit vector `up` to +z."""
    axis = np.eye(3)[int(abs(up[0]) > 0.7)]
    x = axis - (axis @ up) * up
    x /= np.linalg.norm(x)
    return np.stack([x, np.cross(up, x), up])
