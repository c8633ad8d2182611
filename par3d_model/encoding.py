"""Encode a cloud: coarsely all over, then finely where there is something small."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from par3d_model.geometry.encoder_input import encoder_input
from par3d_model.geometry.specimens import Surface
from par3d_model.geometry.voxels import voxelize
from par3d_model.network.elements import Elements, encode
from par3d_model.network.vision import Vision
from par3d_model.upright_cloud import UprightCloud

_MIN_INTEREST = 0.15
_MARGIN_VOXELS = 2  # of the coarse grid; the fine pass needs some surroundings for context


@dataclass(frozen=True)
class Encoding:
    """Some or all of a cloud's points, as the encoder sees them."""

    elements: Elements
    surface: Surface
    voxels: np.ndarray
    """Ascending indices of the surface's voxels that have an element."""
    points: np.ndarray
    """(P,) ascending indices of the points that have an element."""
    of_point: np.ndarray
    """(P,) their elements."""

    @property
    def voxel_size(self) -> float:
        return self.surface.voxel_size

    def points_of(self, chosen: np.ndarray) -> np.ndarray:
        """The indices of the points in an (E,) mask of elements."""
        return self.points[chosen[self.of_point]]


def encode_cloud(network: Vision, cloud: UprightCloud) -> list[Encoding]:
    """One encoding for each of the model's grids that has something to see, the finest last."""
    if network.config.voxels.coarse_size is None:
        return [encode_points(network, cloud)[0]]
    whole, wanted = encode_points(network, cloud, coarse=True)
    return [whole, encode_points(network, cloud, wanted)[0]] if len(wanted) else [whole]


def encode_points(
    network: Vision, cloud: UprightCloud, index: np.ndarray | None = None, coarse: bool = False
) -> tuple[Encoding, np.ndarray]:
    """Encode the indexed points, or all, as finely as the grid and the voxel budget allow.

    The coarse grid also gives the indices of the points that need the fine one.
    """
    config, chosen = network.config, slice(None) if index is None else index
    size = config.voxels.size * config.voxels.scale(coarse)
    voxels = voxelize(cloud.xyz[chosen], size, config.voxels.budget)
    rgb = None if cloud.rgb is None else cloud.rgb[chosen]
    inputs = encoder_input(voxels, rgb, cloud.viewpoint, config, coarse)
    elements, of_voxel, interest = encode(network.backbone, inputs, config.decoder, rgb is not None)
    of_point = np.append(of_voxel, np.int32(-1))[voxels.of_point]
    kept = np.flatnonzero(of_point >= 0)
    rows = np.concatenate([voxels.centroids, inputs.normals, inputs.colours], 1)
    surface = Surface(rows, cloud.viewpoint, voxels.size, inputs.scale)
    points = kept if index is None else index[kept]
    encoding = Encoding(elements, surface, np.flatnonzero(of_voxel >= 0), points, of_point[kept])
    if not coarse:
        return encoding, kept[:0]
    wanted = np.append(interest > _MIN_INTEREST, False)
    for _ in range(_MARGIN_VOXELS):
        wanted[inputs.levels[0].neighbours[wanted[:-1]]] = True
    return encoding, np.flatnonzero(voxels.to_points(wanted[:-1]))
