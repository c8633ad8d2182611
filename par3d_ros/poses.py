"""Between arrays and geometry_msgs."""

from __future__ import annotations

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Transform, Vector3
from scipy.spatial.transform import Rotation


def to_point(xyz: np.ndarray) -> Point:
    return Point(**_named(xyz))


def to_vector(xyz: np.ndarray) -> Vector3:
    return Vector3(**_named(xyz))


def from_vector(vector: Vector3 | Point) -> np.ndarray:
    return np.array([vector.x, vector.y, vector.z])


def to_pose(matrix: np.ndarray) -> Pose:
    return Pose(position=to_point(matrix[:3, 3]), orientation=_quaternion(matrix))


def from_pose(pose: Pose) -> np.ndarray:
    return _matrix(pose.position, pose.orientation)


def to_transform(matrix: np.ndarray) -> Transform:
    return Transform(translation=to_vector(matrix[:3, 3]), rotation=_quaternion(matrix))


def from_transform(transform: Transform) -> np.ndarray:
    return _matrix(transform.translation, transform.rotation)


def _quaternion(matrix: np.ndarray) -> Quaternion:
    return Quaternion(**_named(Rotation.from_matrix(matrix[:3, :3]).as_quat()))


def _matrix(move: Vector3 | Point, turn: Quaternion) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()
    matrix[:3, 3] = from_vector(move)
    return matrix


def _named(values: np.ndarray) -> dict[str, float]:
    return dict(zip("xyzw", np.asarray(values, float).tolist(), strict=False))
