"""Which way is up: where flat surfaces are level or upright, and a camera is likely to be held."""

from __future__ import annotations

from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from par3d_model.geometry.planes import Plane, find_faces

_Z = np.array([0.0, 0, 1])
# Rows: the camera's right, its top and its line of sight.
_OPTICAL = np.array([(1.0, 0, 0), (0, -1, 0), (0, 0, 1)])
_X_FORWARD = np.array([(0.0, -1, 0), (0, 0, 1), (1, 0, 0)])
_SQUARE = np.radians(8)  # how far a level or an upright surface may seem to lean
# Log odds for each piece of evidence, fitted to generated rooms and tabletops.
_WEIGHTS = {
    "broad_support": 1.6,
    "level": 5.1,
    "upright": -2.0,
    "slanted": -9.3,
    "overhead": 1.9,
    "things_stand": 1.1,
    "high_camera": -3.1,
    "looks_down": -4.1,
    "looks_back": -5.2,
    "looks_up": -4.6,
    "rolled": -6.9,
}


def estimate_up(xyz: np.ndarray, viewpoint: np.ndarray) -> np.ndarray:
    """A unit vector, for a sample of finite points in an optical, x-forward or base frame."""
    sight, faces = xyz - viewpoint, find_faces(xyz, viewpoint)
    level = [face.facing(_Z) for face in faces if abs(face.normal[2]) > 0.998 and face.share > 0.1]
    in_view = np.mean(np.abs(sight[:, :2]).max(axis=1) < 2 * sight[:, 2]) > 0.98
    # The origin of a base frame is under the table, but no camera sees what stands on a far side.
    if level and (not in_view or _carries_things_on_its_far_side(level[0], xyz, viewpoint)):
        return level[0].normal
    camera = _OPTICAL if in_view else _X_FORWARD
    ups = _candidates(faces, camera)
    best = ups[(_evidence(ups, faces, xyz, viewpoint, camera) @ list(_WEIGHTS.values())).argmax()]
    return _refined(best, faces)


def upright_rotation(up: np.ndarray) -> np.ndarray:
    """The rotation that takes the unit vector `up` to +z."""
    axis = np.eye(3)[int(abs(up[0]) > 0.7)]
    x = axis - (axis @ up) * up
    x /= np.linalg.norm(x)
    return np.stack([x, np.cross(up, x), up])


def _heights_over(face: Plane, xyz: np.ndarray) -> np.ndarray:
    """The heights of the points that are just off a face, on either side."""
    heights = face.heights(xyz)
    close = (np.abs(heights) > 0.02) & (np.abs(heights) < 0.25)
    feet = xyz[close] - heights[close, None] * face.normal
    distances = KDTree(face.members, balanced_tree=False).query(feet, distance_upper_bound=0.05)[0]
    return heights[close][np.isfinite(distances)]


def _carries_things_on_its_far_side(face: Plane, xyz: np.ndarray, viewpoint: np.ndarray) -> bool:
    over = _heights_over(face, xyz) * face.heights(viewpoint)
    return bool(len(over) > 0.005 * len(xyz) and np.mean(over < 0) > 0.9)


def _candidates(faces: list[Plane], camera: np.ndarray) -> np.ndarray:
    """(U, 3). A floor may be out of view, so walls vote too: in pairs, or with a level horizon."""
    normals = [face.normal for face in faces]
    pairs = [*combinations(normals[:6], 2), *((normal, camera[0]) for normal in normals[:3])]
    edges = [edge for pair in pairs if np.linalg.norm(edge := np.cross(*pair)) > 0.5]
    ups = np.array([*normals, *edges, *(-edge for edge in edges), camera[1]])
    return ups / np.linalg.norm(ups, axis=1, keepdims=True)


def _evidence(
    ups: np.ndarray, faces: list[Plane], xyz: np.ndarray, viewpoint: np.ndarray, camera: np.ndarray
) -> np.ndarray:
    """(U, len(_WEIGHTS))."""
    cosines = ups @ np.reshape([face.normal for face in faces], (-1, 3)).T
    is_level, is_overhead = cosines > np.cos(_SQUARE), cosines < -np.cos(_SQUARE)
    is_upright = np.abs(cosines) < np.sin(_SQUARE)
    shares = np.array([face.share for face in faces])
    breadths = np.array([min(face.breadth / 0.5, 1) for face in faces])
    some = xyz[:: len(xyz) // 1500 + 1]
    loads = [
        np.sum(_heights_over(face, some) > 0) / len(some) if face.share > 0.1 else 0
        for face in faces
    ]
    right, top, forward = camera @ ups.T
    drop = np.quantile((viewpoint - some) @ ups.T, 0.9, axis=0)
    evidence = {
        "broad_support": (is_level * breadths).max(axis=1, initial=0),
        "level": (is_level @ shares) ** 0.5,
        "upright": (is_upright @ shares) ** 0.5,
        "slanted": (~(is_level | is_upright | is_overhead) @ shares) ** 0.5,
        "overhead": (is_overhead @ shares) ** 0.5,
        "things_stand": np.minimum(is_level @ loads / 0.02, 1),
        "high_camera": np.clip(drop - 1.5, 0, 3),
        "looks_down": np.maximum(-forward, 0) ** 4,
        "looks_back": np.clip(-top / 0.5, 0, 1),
        "looks_up": np.clip(forward / 0.6, 0, 1) ** 2,
        "rolled": np.minimum(np.abs(right) / 0.5, 1),
    }
    return np.stack([evidence[name] for name in _WEIGHTS], axis=1)


def _refined(up: np.ndarray, faces: list[Plane]) -> np.ndarray:
    """The nearby direction to which the faces are most nearly level or upright."""
    strain = -1e-6 * np.outer(up, up)
    for face in faces:
        cosine, weight = abs(face.normal @ up), face.share * face.breadth**2
        if cosine > np.cos(_SQUARE):
            strain -= 10 * weight * np.outer(face.normal, face.normal)
        elif cosine < np.sin(_SQUARE):
            strain += weight * np.outer(face.normal, face.normal)
    refined = np.linalg.eigh(strain)[1][:, 0]
    return refined * np.sign(refined @ up) if abs(refined @ up) > np.cos(_SQUARE) else up
