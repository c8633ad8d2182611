"""What a grid's voxels show: where they are, which way they face, and their colour."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from par3d_model.geometry.neighbours import LocalShape, local_shape
from par3d_model.geometry.voxels import Voxels


@dataclass(frozen=True)
class Surface:
    """A grid's V voxels, in a frame whose z is up."""

    rows: np.ndarray
    """(V, 9) float32: position in metres, normal, and colour from 0 to 1."""
    viewpoint: np.ndarray
    """(3,) metres."""
    voxel_size: float
    scale: float
    """The network sees a coarse grid as a model of the scene that is this many times smaller."""

    @property
    def normals(self) -> np.ndarray:
        """(V, 3), facing the viewpoint."""
        return self.rows[:, 3:6]

    @property
    def colours(self) -> np.ndarray:
        """(V, 3); black in a cloud without colour."""
        return self.rows[:, 6:]


def read_surface(
    voxels: Voxels,
    neighbours: np.ndarray,
    rgb: np.ndarray | None,
    viewpoint: np.ndarray,
    scale: float,
) -> tuple[Surface, LocalShape]:
    """`rgb` is the (N, 3) uint8 colour of the points that were voxelized."""
    shape = local_shape(voxels, neighbours, viewpoint)
    colours = np.zeros_like(voxels.centroids) if rgb is None else voxels.mean(rgb) / 255
    rows = np.concatenate([voxels.centroids, shape.normal, colours], 1)
    return Surface(rows, viewpoint, voxels.size, scale), shape
