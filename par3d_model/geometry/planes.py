"""The large flat surfaces of a cloud."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

_SAMPLE_POINTS = 2000


@dataclass(frozen=True)
class Plane:
    normal: np.ndarray
    """(3,) unit length, of either sign."""
    members: np.ndarray
    """(M, 3) sampled points on it."""
    share: float
    """Of the cloud's points."""

    def heights(self, xyz: np.ndarray) -> np.ndarray:
        return xyz @ self.normal - self.members.mean(axis=0) @ self.normal

    def facing(self, direction: np.ndarray) -> Plane:
        return self if self.normal @ direction >= 0 else replace(self, normal=-self.normal)


def find_planes(xyz: np.ndarray, tolerance: float, min_share: float, trials: int = 800) -> list[Plane]:
    """Seeded RANSAC over finite points, largest plane first."""
    rng = np.random.default_rng(0)
    points = xyz[rng.choice(len(xyz), min(len(xyz), _SAMPLE_POINTS), replace=False)]
    total, planes = len(points), []
    while len(points) >= max(min_share * total, 3):
        first, second, third = points[rng.integers(len(points), size=(3, trials))]
        normals = np.cross(second - first, third - first)
        lengths = np.linalg.norm(normals, axis=1, keepdims=True)
        normals = normals / np.where(lengths > 1e-9, lengths, np.nan)
        near = np.abs(normals @ points.T - (normals * first).sum(1, keepdims=True)) < tolerance
        on_plane = near[np.count_nonzero(near, axis=1).argmax()]
        if on_plane.sum() < max(min_share * total, 3):
            break
        members = points[on_plane]
        normal = np.linalg.eigh(np.cov(members.T))[1][:, 0]
        planes.append(Plane(normal, members, len(members) / total))
        points = points[~on_plane]
    return planes
