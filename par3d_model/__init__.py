"""Part-aware 3D perception: a cloud and a command in; masks, an answer and grasps out."""

from __future__ import annotations

from typing import TYPE_CHECKING

from par3d_model.cloud import Cloud, Sensors
from par3d_model.cloud_files import read_cloud
from par3d_model.conversation import Conversation
from par3d_model.errors import CloudError, CommandError, ConfigError, ModelError, Par3dError
from par3d_model.grasping.cone import Cone
from par3d_model.grasping.gripper import Gripper
from par3d_model.results import Box, Grasp, Result, Status, Target

if TYPE_CHECKING:
    from par3d_model.perceiver import Perceiver

__all__ = [
    "Box",
    "Cloud",
    "CloudError",
    "CommandError",
    "Cone",
    "ConfigError",
    "Conversation",
    "Grasp",
    "Gripper",
    "ModelError",
    "Par3dError",
    "Perceiver",
    "Result",
    "Sensors",
    "Status",
    "Target",
    "read_cloud",
]


def __getattr__(name: str) -> type[Perceiver]:
    """PyTorch takes seconds to import, which `--help` and a client of the node should not pay."""
    if name != "Perceiver":
        raise AttributeError(f"module 'par3d_model' has no attribute '{name}'")
    from par3d_model.perceiver import Perceiver

    return Perceiver
