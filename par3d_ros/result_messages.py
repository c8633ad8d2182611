"""Between the model's results and messages."""

from __future__ import annotations

from array import array

import numpy as np
from std_msgs.msg import Header

from par3d_model.results import Grasp, Result, Target
from par3d_ros import msg
from par3d_ros.poses import to_pose, to_vector

STATUS_NAMES = {
    value: name
    for name in dir(type(msg.Result))
    if name.isupper() and isinstance(value := getattr(msg.Result, name), int)
}
ANSWERED = range(msg.Result.OK, msg.Result.STALE)
"""The model's own statuses. The others are faults."""


def to_result_message(header: Header, result: Result) -> msg.Result:
    return msg.Result(
        header=header,
        status=getattr(msg.Result, result.status.name),
        text=result.text,
        targets=[_target(each) for each in result.targets],
        grasps=[_grasp(each) for each in result.grasps],
    )


def point_labels(result: msg.Result, count: int) -> np.ndarray:
    """As `Result.labels`, for a cloud of `count` points."""
    labels = np.zeros(count, np.uint8)
    for target in result.targets:
        labels[np.asarray(target.object_indices)] = 1
        labels[np.asarray(target.part_indices)] = 2
    return labels


def _target(target: Target) -> msg.Target:
    message = msg.Target(
        name=target.name,
        confidence=target.confidence,
        object_indices=_indices(target.object_mask),
        part_indices=_indices(target.part_mask),
        box_pose=to_pose(target.box.pose),
        box_size=to_vector(target.box.size),
    )
    if box := target.part_box:
        message.part_box_pose, message.part_box_size = to_pose(box.pose), to_vector(box.size)
    return message


def _grasp(grasp: Grasp) -> msg.Grasp:
    names = ("pose", "pre_grasp", "wrist", "pre_grasp_wrist")
    return msg.Grasp(
        width=grasp.width,
        score=grasp.score,
        pull=to_vector(np.zeros(3) if grasp.pull is None else grasp.pull),
        **{name: to_pose(getattr(grasp, name)) for name in names},
    )


def _indices(mask: np.ndarray) -> array[int]:
    return array("I", np.flatnonzero(mask).astype(np.uint32).tobytes())
