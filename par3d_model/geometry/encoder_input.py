"""From an upright cloud to what the encoder reads."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from par3d_model.config import ModelConfig
from par3d_model.geometry.boxes import bounds
from par3d_model.geometry.neighbours import local_shape
from par3d_model.geometry.pyramid import Level, build_pyramid
from par3d_model.geometry.voxels import Voxels


@dataclass(frozen=True)
class EncoderInput:
    """V voxels, in a frame whose z is up."""

    voxels: Voxels
    viewpoint: np.ndarray
    """(3,) metres."""
    normals: np.ndarray
    """(V, 3), facing the viewpoint."""
    colours: np.ndarray
    """(V, 3) float32 from 0 to 1; black in a cloud without colour."""
    features: np.ndarray
    """(V, in_channels) float32."""
    levels: list[Level]
    scale: float
    """The network sees a coarse grid as a model of the scene that is this many times smaller."""


def encoder_input(
    voxels: Voxels,
    rgb: np.ndarray | None,
    viewpoint: np.ndarray,
    config: ModelConfig,
    coarse: bool = False,
) -> EncoderInput:
    """`rgb` is the (N, 3) uint8 colour of the points that were voxelized."""
    centroids, scale = voxels.centroids, config.voxels.scale(coarse)
    low, high = bounds(centroids)
    origin = np.append((low[:2] + high[:2]) / 2, low[2])
    positions = (centroids - origin) * np.float32(config.voxels.coordinate_scale / scale)
    levels = build_pyramid(voxels.cells, positions, config.encoder)
    shape = local_shape(voxels, levels[0].neighbours, viewpoint)
    colour = np.zeros_like(centroids) if rgb is None else voxels.mean(rgb) / 255
    if config.voxels.inputs == "utonia":
        columns = [positions, colour, shape.normal]
    else:
        # No absolute position: a mug is a mug wherever the table and the camera are.
        sight = viewpoint.astype(np.float32) - centroids
        sight /= np.sqrt(np.einsum("ij,ij->i", sight, sight))[:, None] + 1e-6
        in_cells = centroids / np.float32(voxels.size)
        coloured = float(rgb is not None)
        grid = np.log2(voxels.size / config.voxels.size) * (-1 if coarse else 1)
        columns = [
            (colour - 0.5) * 4 * coloured,
            (in_cells - np.floor(in_cells) - 0.5) * 2,
            shape.offset * 3,
            shape.covariance * 3,
            shape.normal * 1.5,
            sight,
            shape.count[:, None] / 6 - 2,
            np.broadcast_to(np.array([coloured, grid], np.float32), (len(voxels), 2)),
        ]
    features = np.concatenate(columns, axis=1, dtype=np.float32)
    return EncoderInput(
        voxels, viewpoint, shape.normal, colour.astype(np.float32), features, levels, scale
    )
