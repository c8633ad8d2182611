"""From an upright cloud to what the encoder reads."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch

from par3d_model.config import ModelConfig
from par3d_model.geometry import on_device
from par3d_model.geometry.boxes import bounds
from par3d_model.geometry.pyramid import Level, build_pyramid
from par3d_model.geometry.surface import Surface, read_surface
from par3d_model.geometry.voxels import Voxels


@dataclass(frozen=True)
class EncoderInput:
    """V voxels, in a frame whose z is up."""

    voxels: Voxels
    surface: Surface
    neighbours: np.ndarray
    """(V, 27) the finest level's, on the CPU."""
    features: np.ndarray
    """(V, in_channels) float32."""
    levels: list[Level]


def encoder_input(
    voxels: Voxels,
    rgb: np.ndarray | None,
    viewpoint: np.ndarray,
    config: ModelConfig,
    coarse: bool = False,
    device: torch.device | None = None,
) -> EncoderInput:
    """`rgb` is the (N, 3) uint8 colour of the points that were voxelized.

    With a `device`, the levels' tables are made there.
    """
    centroids, scale = voxels.centroids, config.voxels.scale(coarse)
    low, high = bounds(centroids)
    origin = np.append((low[:2] + high[:2]) / 2, low[2])
    positions = (centroids - origin) * np.float32(config.voxels.coordinate_scale / scale)
    if device is None:
        levels = build_pyramid(voxels.cells, positions, config.encoder)
    else:
        levels = on_device.build_pyramid(voxels.cells, positions, config.encoder, device)
    neighbours = torch.as_tensor(levels[0].neighbours).cpu().numpy()
    surface, shape = read_surface(voxels, neighbours, rgb, viewpoint, scale)
    colour = surface.colours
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
    return EncoderInput(voxels, surface, neighbours, features, levels)
