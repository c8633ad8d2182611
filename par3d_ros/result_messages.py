"""Between the model's results and messages."""

from __future__ import annotations

from array import array

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header

from par3d_model.results import Result
from par3d_ros import msg

STATUS_NAMES = {
    value: name
    for name in dir(type(msg.Result))
    if name.isupper() and isinstance(value := getattr(msg.Result, name), int)
}


def to_result_message(header: Header, result: Result) -> msg.Result:
    targets = [
        msg.Target(
            name=target.name,
            confidence=target.confidence,
            object_indices=_indices(target.object_mask),
            part_indices=_indices(target.part_mask),
            box_pose=to_pose(target.box.pose),
            box_size=Vector3(**_named(target.box.size)),
        )
        for target in result.targets
    ]
    grasps = [
        msg.Grasp(pose=to_pose(each.pose), width=each.width, score=each.score)
        for each in result.grasps
    ]
    status = getattr(msg.Result, result.status.name)
    return msg.Result(
        header=header, status=status, text=result.text, targets=targets, grasps=grasps
    )


def point_labels(result: msg.Result, count: int) -> np.ndarray:
    """As `Result.labels`, for a cloud of `count` points."""
    labels = np.zeros(count, np.uint8)
    for target in result.targets:
        labels[np.asarray(target.object_indices)] = 1
        labels[np.asarray(target.part_indices)] = 2
    return labels


def to_point(xyz: np.ndarray) -> Point:
    return Point(**_named(xyz))


def to_pose(matrix: np.ndarray) -> Pose:
    orientation = Quaternion(**_named(Rotation.from_matrix(matrix[:3, :3]).as_quat()))
    return Pose(position=to_point(matrix[:3, 3]), orientation=orientation)


def from_pose(pose: Pose) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_quat(
        [getattr(pose.orientation, axis) for axis in "xyzw"]
    ).as_matrix()
    matrix[:3, 3] = [getattr(pose.position, axis) for axis in "xyz"]
    return matrix


def _named(values: np.ndarray) -> dict[str, float]:
    return dict(zip("xyzw", values.tolist(), strict=False))


def _indices(mask: np.ndarray) -> array[int]:
    return array("I", np.flatnonzero(mask).astype(np.uint32).tobytes())
