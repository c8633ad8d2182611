"""An observed cloud: all the work that does not depend on the command."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from par3d_model.geometry.encoder_input import encoder_input
from par3d_model.geometry.voxels import voxelize
from par3d_model.network.elements import Elements, encode
from par3d_model.network.instances import Instances, detect
from par3d_model.network.language import Prefix
from par3d_model.network.par3d import Par3d
from par3d_model.upright_cloud import UprightCloud


@dataclass(frozen=True)
class Encoding:
    """Some or all of a cloud's points, as the encoder sees them."""

    elements: Elements
    voxel_size: float
    points: np.ndarray
    """(P,) ascending indices of the points that have an element."""
    of_point: np.ndarray
    """(P,) their elements."""

    def points_of(self, chosen: np.ndarray) -> np.ndarray:
        """The indices of the points in an (E,) mask of elements."""
        return self.points[chosen[self.of_point]]


def encode_points(network: Par3d, cloud: UprightCloud, index: np.ndarray | None = None) -> Encoding:
    """Encode the indexed points, or all, as finely as the voxel budget allows."""
    config, chosen = network.config, slice(None) if index is None else index
    voxels = voxelize(cloud.xyz[chosen], config.voxels.size, config.voxels.budget)
    rgb = None if cloud.rgb is None else cloud.rgb[chosen]
    inputs = encoder_input(voxels, rgb, cloud.viewpoint, config)
    elements, of_voxel = encode(network.backbone, inputs, config.decoder, rgb is not None)
    of_point = np.append(of_voxel, np.int32(-1))[voxels.of_point]
    kept = np.flatnonzero(of_point >= 0)
    return Encoding(elements, voxels.size, kept if index is None else index[kept], of_point[kept])


@dataclass(frozen=True, eq=False, repr=False)
class Scene:
    """What `Perceiver.observe` returns. It serves any number of commands."""

    cloud: UprightCloud
    encoding: Encoding
    instances: Instances
    prefix: Prefix
    close_ups: dict[int, Encoding] = field(default_factory=dict)
    """For a scene over the voxel budget: fine encodings around the objects asked about so far."""

    @property
    def up(self) -> np.ndarray:
        """The unit vector that was given or estimated, in the cloud's frame."""
        return self.cloud.rotation[2]


def read_scene(network: Par3d, cloud: UprightCloud) -> Scene:
    encoding = encode_points(network, cloud)
    instances = detect(network.decoder, encoding.elements, network.config)
    prefix = network.language.read_scene(network.scene_tokens(instances))
    return Scene(cloud, encoding, instances, prefix)
