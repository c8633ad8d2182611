"""An observed cloud: all the work that does not depend on the command."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from par3d_model.encoding import Encoding, encode_cloud
from par3d_model.inventory import Inventory, take_inventory
from par3d_model.network.instances import Instances
from par3d_model.network.language import Prefix
from par3d_model.network.par3d import Par3d
from par3d_model.superpoint_inventory import list_superpoints
from par3d_model.upright_cloud import UprightCloud


@dataclass(frozen=True, eq=False, repr=False)
class Scene:
    """What `Perceiver.observe` returns. It serves any number of commands."""

    cloud: UprightCloud

    @property
    def up(self) -> np.ndarray:
        """The unit vector that was given or estimated, in the cloud's frame."""
        return self.cloud.rotation[2]


@dataclass(frozen=True, eq=False, repr=False)
class PartScene(Scene):
    """PAR3D's."""

    encoding: Encoding
    """The finest."""
    inventory: Inventory
    prefix: Prefix
    close_ups: dict[int, Encoding] = field(default_factory=dict)
    """For a model with one grid, in a scene over the voxel budget: fine encodings around the
    objects asked about so far."""

    @property
    def instances(self) -> Instances:
        return self.inventory.instances


def read_scene(network: Par3d, cloud: UprightCloud) -> PartScene:
    encodings = encode_cloud(network, cloud)
    survey = list_superpoints if network.config.draws_masks else take_inventory
    inventory = survey(network, encodings, len(cloud.xyz))
    prefix = network.language.read_scene(network.scene_tokens(inventory.instances))
    return PartScene(cloud, encodings[-1], inventory, prefix)
