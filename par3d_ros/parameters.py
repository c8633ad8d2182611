"""The node's parameters: their meaning, their checks, and which may change while it runs."""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field, FiniteFloat, model_validator
from pydantic.fields import FieldInfo
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from par3d_model import ConfigError
from par3d_model.config import Settings
from par3d_model.runtime.options import BACKENDS, PRECISIONS
from par3d_model.settings_files import validated

MAX_TOPICS = 16
_BODY = "body_boxes"
_BOUNDS = "x, y, z of a low corner, then of a high one"
_OF_RCLPY = ("use_sim_time", "start_type_description_service")


def _boxes(numbers: tuple[float, ...]) -> tuple[float, ...]:
    if len(numbers) % 6 or (np.diff(np.reshape(numbers, (-1, 2, 3)), axis=1) <= 0).any():
        raise ValueError(f"a box is six numbers: {_BOUNDS}")
    return numbers


def _box_or_zeros(numbers: tuple[float, ...]) -> tuple[float, ...]:
    return _boxes(numbers) if any(numbers) else numbers


Triple = tuple[FiniteFloat, FiniteFloat, FiniteFloat]
Frame = Annotated[str, AfterValidator(lambda name: name.lstrip("/"))]
Boxes = Annotated[tuple[FiniteFloat, ...], AfterValidator(_boxes)]
OptionalBox = Annotated[
    tuple[FiniteFloat, ...], Field(min_length=6, max_length=6), AfterValidator(_box_or_zeros)
]


def _fixed(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, frozen=True, **limits)


class Parameters(Settings):
    """The result's frame is `fixed_frame`, or without one the cloud's own."""

    model: str = _fixed("", "A model folder or hub id; empty for the bundled model")
    gripper: str = _fixed("", "A bundled gripper's name or a YAML file; empty for the Franka Hand")
    device: str = _fixed("", "cpu, cuda or cuda:N; empty for a GPU if there is one")
    backend: str = _fixed("auto", f"What runs the encoder: {', '.join(BACKENDS)}")
    precision: str = _fixed("auto", f"The model's arithmetic: {', '.join(PRECISIONS)}")
    autostart: bool = _fixed(True, "Configure and activate without a lifecycle manager")
    cloud_topics: tuple[str, ...] = _fixed(
        ("~/points",), "The PointCloud2 topics to fuse", min_length=1, max_length=MAX_TOPICS
    )
    fixed_frame: Frame = _fixed("", "The TF frame of results, with z up; empty for no TF")
    max_cloud_age: float = Field(
        3.0, gt=0, description="Seconds after which a cloud gives no grasp"
    )
    max_map_age: float = Field(
        30.0, gt=0, description="The same for a latched map or a goal's cloud, if it is longer"
    )
    max_skew: float = Field(
        0.5, ge=0, description="Seconds by which a fused cloud may be older than the newest"
    )
    tf_timeout: float = Field(0.5, ge=0, le=10, description="Seconds to wait for a transform")
    encode_ahead: bool = Field(
        True, description="Encode a still scene between commands, and reuse it until it changes"
    )
    up: Triple = Field(
        (0.0, 0.0, 0.0),
        description="Up in the result's frame; zeros take fixed_frame's z, or else estimate it",
    )
    viewpoint: Triple = Field(
        (0.0, 0.0, 0.0),
        description="The observer's place in the result's frame; zeros for the first camera's",
    )
    viewpoint_frame: Frame = Field("", description="A TF frame to take the viewpoint from")
    workspace: OptionalBox = Field(
        (0.0,) * 6, description=f"The box to work in, in the result's frame: {_BOUNDS}; or zeros"
    )
    body_boxes: dict[Frame, Boxes] = Field(
        {}, description=f"Boxes in this TF frame whose points are the robot's own: each {_BOUNDS}"
    )

    @model_validator(mode="after")
    def _check_frames(self) -> Parameters:
        needs_tf = len(self.cloud_topics) > 1 or self.viewpoint_frame or self.body_boxes
        if needs_tf and not self.fixed_frame:
            raise ValueError("several cloud_topics, viewpoint_frame or body_boxes need fixed_frame")
        if self.viewpoint_frame and any(self.viewpoint):
            raise ValueError("give viewpoint or viewpoint_frame, not both")
        return self


def declare_parameters(node: Node) -> None:
    """For a node that has declared its overrides itself, the only way to learn their names."""
    given = list(node.get_parameters_by_prefix(""))
    fields = {name: field for name, field in Parameters.model_fields.items() if name != _BODY}
    fields |= {name: Parameters.model_fields[_BODY] for name in given if _is_body(name)}
    for name in sorted({*given} - {*fields, *_OF_RCLPY}):
        node.get_logger().warning(f"There is no parameter '{name}'. Check its spelling.")
    for name, field in fields.items():
        if name in given:
            node.undeclare_parameter(name)
        # Dynamic typing lets "3" stand for "3.0"; the values are validated below.
        descriptor = ParameterDescriptor(
            description=field.description,
            additional_constraints=_limits(field),
            read_only=bool(field.frozen),
            dynamic_typing=True,
        )
        node.declare_parameter(name, None if _is_body(name) else field.default, descriptor)
    read_parameters(node)

    def check(changes: list[Parameter]) -> SetParametersResult:
        try:
            read_parameters(node, {each.name: each for each in changes})
        except ConfigError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(check)


def read_parameters(node: Node, changes: dict[str, Parameter] | None = None) -> Parameters:
    declared = node.get_parameters_by_prefix("") | (changes or {})
    values = {name: declared[name].value for name in Parameters.model_fields if name != _BODY}
    values[_BODY] = {
        name.partition(".")[2]: each.value for name, each in declared.items() if _is_body(name)
    }
    return validated(Parameters, values, "the node's parameters")


def _is_body(name: str) -> bool:
    return name.startswith(f"{_BODY}.")


def _limits(field: FieldInfo) -> str:
    return ", ".join(
        f"{words} {getattr(rule, name)}"
        for rule in field.metadata
        for name, words in (("gt", "over"), ("ge", "at least"), ("le", "at most"))
        if hasattr(rule, name)
    )
