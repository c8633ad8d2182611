"""The node's parameters. They are read once, at start."""

from __future__ import annotations

from pydantic import Field, FiniteFloat
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from par3d_model.config import Settings
from par3d_model.settings_files import validated

Triple = tuple[FiniteFloat, FiniteFloat, FiniteFloat]


class Parameters(Settings):
    model: str = Field("", description="A model folder or hub id; empty for the bundled model")
    gripper: str = Field("", description="A gripper's YAML file; empty for the Franka Hand")
    device: str = Field("", description="cpu, cuda or cuda:N; empty for a GPU if there is one")
    backend: str = Field("auto", description="auto or torch")
    max_cloud_age: float = Field(
        3.0, gt=0, description="Seconds after which a cloud gives no grasp"
    )
    up: Triple = Field((0.0, 0.0, 0.0), description="Up in the cloud's frame; zeros estimate it")
    viewpoint: Triple = Field(
        (0.0, 0.0, 0.0), description="The camera's place in the cloud's frame"
    )


def declare_parameters(node: Node) -> Parameters:
    values = {}
    for name, field in Parameters.model_fields.items():
        # Dynamic typing lets "3" stand for "3.0"; the values are validated below.
        descriptor = ParameterDescriptor(
            description=field.description, read_only=True, dynamic_typing=True
        )
        values[name] = node.declare_parameter(name, field.default, descriptor).value
    return validated(Parameters, values, "the node's parameters")
