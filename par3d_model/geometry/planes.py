"""The large flat surfaces of a cloud."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numba import njit
from scipy.spatial import KDTree

from par3d_model.geometry.boxes import centroid

_SAMPLE_POINTS = 2000
_TRIALS = 150
_NEIGHBOURS, _GUESSES = 20, 250
_MIN_FACE, _MAX_FACES = 0.01, 12


@dataclass(frozen=True)
class Plane:
    normal: np.ndarray
    """(3,) unit length, of either sign."""
    members: np.ndarray
    """(M, 3) sampled points on it."""
    share: float
    """Of the cloud's points."""

    @property
    def breadth(self) -> float:
        """Across the narrower way of a rectangle that is spread as the members are."""
        return float(12 * abs(np.linalg.eigvalsh(np.cov(self.members.T))[1])) ** 0.5

    @cached_property
    def offset(self) -> float:
        return float(centroid(self.members) @ self.normal)

    def heights(self, xyz: np.ndarray) -> np.ndarray:
        return xyz @ self.normal - self.offset

    def normal_in(self, rotations: np.ndarray) -> np.ndarray:
        """(C, 3) in each of (C, 3, 3) frames."""
        return np.einsum("i,cij->cj", self.normal, rotations)

    def facing(self, direction: np.ndarray) -> Plane:
        return self if self.normal @ direction >= 0 else replace(self, normal=-self.normal)


def find_planes(xyz: np.ndarray, tolerance: float, min_share: float) -> list[Plane]:
    """Seeded RANSAC over finite points, largest plane first."""
    rng = np.random.default_rng(0)
    points = xyz.take(rng.choice(len(xyz), min(len(xyz), _SAMPLE_POINTS), replace=False), axis=0)
    total, planes = len(points), []
    while len(points) >= max(min_share * total, 3):
        first, second, third = points.take(rng.integers(len(points), size=(3, _TRIALS)), axis=0)
        normals = np.cross(second - first, third - first)
        lengths = np.linalg.norm(normals, axis=1, keepdims=True)
        normals = normals / np.where(lengths > 1e-9, lengths, np.nan)
        offsets = (normals * first).sum(axis=1)
        columns = np.ascontiguousarray(points.T)
        best = _support(columns, normals, offsets, points.dtype.type(tolerance)).argmax()
        on_plane = np.abs(normals[best] @ columns - offsets[best]) < tolerance
        if np.count_nonzero(on_plane) < max(min_share * total, 3):
            break
        planes.append(_through(points.compress(on_plane, axis=0), total))
        points = points.compress(~on_plane, axis=0)
    return planes


def find_faces(xyz: np.ndarray, viewpoint: np.ndarray) -> list[Plane]:
    """Flat surfaces down to a hundredth of the cloud, largest first, and facing the viewpoint.

    Members must agree with their face in their own normals too. So a small, far patch of floor is
    found, and a slice through many things is not.
    """
    if len(xyz) < 10 * _NEIGHBOURS:
        return []
    rng = np.random.default_rng(0)
    points = xyz[rng.choice(len(xyz), min(len(xyz), _SAMPLE_POINTS), replace=False)]
    patches = xyz[KDTree(xyz, balanced_tree=False).query(points, _NEIGHBOURS)[1]]
    patches -= patches.mean(axis=1, keepdims=True)
    normals = np.linalg.eigh(patches.transpose(0, 2, 1) @ patches)[1][:, :, 0]
    tolerances = 0.008 * np.clip(np.linalg.norm(points - viewpoint, axis=1), 1, 6) ** 1.3
    guesses = normals[:_GUESSES]
    offsets = guesses @ points.T - (guesses * points[:_GUESSES]).sum(axis=1, keepdims=True)
    fits = (np.abs(offsets) < 2 * tolerances) & (np.abs(guesses @ normals.T) > 0.9)
    is_left, faces = np.ones(len(points), bool), list[Plane]()
    fewest = max(_MIN_FACE * len(points), 8)
    for _ in range(_MAX_FACES):
        on_face = guessed = fits[np.count_nonzero(fits, axis=1).argmax()].copy()
        for _ in range(4):
            if on_face.sum() < fewest:
                break
            face = _through(points[on_face], len(points))
            is_flush = np.abs(face.heights(points)) < tolerances
            on_face = is_left & is_flush & (np.abs(normals @ face.normal) > 0.8)
        else:
            faces.append(face.facing(viewpoint - face.members.mean(axis=0)))
            is_left &= ~on_face
        fits &= is_left & ~guessed
    return sorted(faces, key=lambda face: -face.share)


def _through(members: np.ndarray, total: int) -> Plane:
    offsets = np.subtract(members.T, centroid(members)[:, None], dtype=float, order="C")
    return Plane(np.linalg.eigh(offsets @ offsets.T)[1][:, 0], members, len(members) / total)


@njit(cache=True, nogil=True)
def _support(
    columns: np.ndarray, normals: np.ndarray, offsets: np.ndarray, tolerance: float
) -> np.ndarray:
    """How many of (3, N) points lie on each plane."""
    counts = np.zeros(len(normals), np.int32)
    for plane in range(len(normals)):
        (a, b, c), offset, count = normals[plane], offsets[plane], np.int32(0)
        for point in range(columns.shape[1]):
            height = a * columns[0, point] + b * columns[1, point] + c * columns[2, point] - offset
            count = np.int32(count + (abs(height) < tolerance))
        counts[plane] = count
    return counts
