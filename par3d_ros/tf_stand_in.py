"""The few calls of `tf2_ros` that the node makes, for the ROS wheels, which have no tf2."""

from __future__ import annotations

import threading
from bisect import bisect_left, insort
from collections.abc import Callable
from functools import partial
from operator import itemgetter

import numpy as np
from geometry_msgs.msg import Transform, TransformStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage

from par3d_ros.poses import from_transform, to_transform

_HISTORY = 10 * 10**9  # nanoseconds, as tf2's
_Sample = tuple[int, str, Transform]
"""A stamp, a parent frame, and the child's pose in it."""
_stamp = itemgetter(0)


class TransformException(Exception):
    pass


class Buffer:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._static: dict[str, _Sample] = {}
        self._moving: dict[str, list[_Sample]] = {}

    def set_transform(self, message: TransformStamped, authority: str) -> None:
        if sample := _checked(message):
            with self._lock:
                history = self._moving.setdefault(message.child_frame_id.lstrip("/"), [])
                insort(history, sample, key=_stamp)
                del history[: bisect_left(history, history[-1][0] - _HISTORY, key=_stamp)]

    def set_transform_static(self, message: TransformStamped, authority: str) -> None:
        if sample := _checked(message):
            with self._lock:
                self._static[message.child_frame_id.lstrip("/")] = sample

    def clear(self) -> None:
        """Static transforms stay."""
        with self._lock:
            self._moving.clear()

    def lookup_transform(self, target: str, source: str, time: Time) -> TransformStamped:
        """The pose of `source` in `target`. A time of zero means the latest."""
        with self._lock:
            paths = self._ancestry(target), self._ancestry(source)
            shared = next((frame for frame in paths[1] if frame in paths[0]), None)
            if shared is None:
                raise TransformException(f"No transforms connect '{target}' and '{source}'")
            chains = [path[: path.index(shared)] for path in paths]
            moving = [
                self._moving[each] for chain in chains for each in chain if each in self._moving
            ]
            stamp = time.nanoseconds or min((history[-1][0] for history in moving), default=0)
            poses = [np.eye(4), np.eye(4)]
            for side, chain in enumerate(chains):
                for frame in chain:
                    poses[side] = self._pose(frame, stamp) @ poses[side]
        found = TransformStamped(
            child_frame_id=source, transform=to_transform(np.linalg.solve(*poses))
        )
        found.header.frame_id, found.header.stamp = target, Time(nanoseconds=stamp).to_msg()
        return found

    def _ancestry(self, frame: str) -> list[str]:
        path = [frame]
        while link := self._moving[frame][-1] if frame in self._moving else self._static.get(frame):
            if (frame := link[1]) in path:
                raise TransformException(f"The tree has a loop at '{frame}'")
            path.append(frame)
        return path

    def _pose(self, frame: str, stamp: int) -> np.ndarray:
        if frame not in self._moving:
            return from_transform(self._static[frame][2])
        history = self._moving[frame]
        if not history[0][0] <= stamp <= history[-1][0]:
            raise TransformException(
                f"The lookup at {stamp / 1e9:.3f} would need extrapolation: '{frame}' is known "
                f"from {history[0][0] / 1e9:.3f} to {history[-1][0] / 1e9:.3f}"
            )
        index = bisect_left(history, stamp, key=_stamp)
        (end, parent, after), (start, old_parent, before) = history[index], history[index - 1]
        if {parent, parent if end == stamp else old_parent} != {history[-1][1]}:
            raise TransformException(f"'{frame}' has changed its parent since {stamp / 1e9:.3f}")
        if end == stamp:
            return from_transform(after)
        share, pose, last = (stamp - start) / (end - start), *map(from_transform, (before, after))
        turn = Rotation.from_matrix(pose[:3, :3].T @ last[:3, :3]).as_rotvec()
        pose[:3, :3] = pose[:3, :3] @ Rotation.from_rotvec(share * turn).as_matrix()
        pose[:3, 3] += share * (last[:3, 3] - pose[:3, 3])
        return pose


def _checked(message: TransformStamped) -> _Sample | None:
    """Like tf2, drop what is not a rigid transform between two named frames."""
    stamp, parent = message.header.stamp, message.header.frame_id.lstrip("/")
    move, turn = message.transform.translation, message.transform.rotation
    is_unit = abs(turn.x * turn.x + turn.y * turn.y + turn.z * turn.z + turn.w * turn.w - 1) < 0.01
    is_named = parent and message.child_frame_id.lstrip("/") not in ("", parent)
    if is_unit and is_named and stamp.sec >= 0 and np.isfinite(move.x + move.y + move.z):
        return stamp.sec * 10**9 + stamp.nanosec, parent, message.transform
    return None


class TransformListener:
    def __init__(self, buffer: Buffer, node: Node) -> None:
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(TFMessage, "/tf", partial(_hear, buffer.set_transform), 100)
        node.create_subscription(
            TFMessage, "/tf_static", partial(_hear, buffer.set_transform_static), latched
        )


def _hear(store: Callable[[TransformStamped, str], None], message: TFMessage) -> None:
    for each in message.transforms:
        store(each, "")
