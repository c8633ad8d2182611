"""Encode a cloud: coarsely all over, then finely where there is something small."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from par3d_model.geometry import on_device
from par3d_model.geometry.encoder_input import EncoderInput, encoder_input
from par3d_model.geometry.surface import Surface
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


def encode_cloud(network: Vision, cloud: UprightCloud) -> list[Encoding]:
    """One encoding for each of the model's grids that has something to see, the finest last."""
    if network.config.voxels.coarse_size is None:
        return [encode_points(network, cloud)]
    inputs = _inputs(network, cloud.xyz, cloud.rgb, cloud.viewpoint, coarse=True)
    whole, interest = _encoding(network, inputs, cloud.rgb is not None)
    is_wanted = np.append(interest > _MIN_INTEREST, False)
    for _ in range(_MARGIN_VOXELS):
        is_wanted[inputs.neighbours[is_wanted[:-1]]] = True
    wanted = np.flatnonzero(inputs.voxels.to_points(is_wanted[:-1]))
    return [whole, encode_points(network, cloud, wanted)] if len(wanted) else [whole]


def encode_points(
    network: Vision, cloud: UprightCloud, index: np.ndarray | None = None
) -> Encoding:
    """Encode the indexed points, or all, as finely as the voxel budget allows."""
    xyz, rgb = cloud.xyz, cloud.rgb
    if index is not None:
        xyz, rgb = xyz.take(index, axis=0), None if rgb is None else rgb.take(index, axis=0)
    inputs = _inputs(network, xyz, rgb, cloud.viewpoint, coarse=False)
    encoding, _ = _encoding(network, inputs, rgb is not None)
    return encoding if index is None else replace(encoding, points=index[encoding.points])


def _inputs(
    network: Vision, xyz: np.ndarray, rgb: np.ndarray | None, viewpoint: np.ndarray, coarse: bool
) -> EncoderInput:
    grid, device = network.config.voxels, on_device.chosen(network.device)
    asked = xyz, grid.size * grid.scale(coarse), grid.budget
    voxels = voxelize(*asked) if device is None else on_device.voxelize(*asked, device)
    return encoder_input(voxels, rgb, viewpoint, network.config, coarse, device)


def _encoding(network: Vision, inputs: EncoderInput, coloured: bool) -> tuple[Encoding, np.ndarray]:
    """Also how much each voxel needs a finer grid."""
    elements, of_voxel, interest = encode(
        network.backbone, inputs, network.config.decoder, coloured
    )
    of_point = np.append(of_voxel, np.int32(-1)).take(inputs.voxels.of_point)
    points, voxels = np.flatnonzero(of_point >= 0), np.flatnonzero(of_voxel >= 0)
    return Encoding(elements, inputs.surface, voxels, points, of_point[points]), interest
