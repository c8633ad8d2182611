"""Where things were, in the fixed frame, when a cloud was taken."""

from __future__ import annotations

import time

import numpy as np
from rclpy.node import Node
from rclpy.time import Time

from par3d_ros.faults import Fault
from par3d_ros.msg import Result
from par3d_ros.parameters import Parameters
from par3d_ros.poses import from_transform
from par3d_ros.received import Received

try:
    from tf2_ros import Buffer, TransformException, TransformListener
except ImportError:
    from par3d_ros.tf_stand_in import Buffer, TransformException, TransformListener

POLL_SECONDS = 0.01


class Transforms:
    def __init__(self, node: Node, fixed_frame: str) -> None:
        self._fixed_frame, self._buffer = fixed_frame, Buffer()
        self._listener = TransformListener(self._buffer, node)

    def forget(self) -> None:
        self._buffer.clear()

    def locate(self, cloud: Received, parameters: Parameters, deadline: float = 0.0) -> None:
        """Fill in the cloud's `poses`, waiting until `deadline` on `time.monotonic()`.

        tf2's own timeout is not used, because it may run on a simulator's paused clock.
        """
        if not cloud.frame:
            text = "The cloud has no frame_id. Set it in its publisher, or unset fixed_frame."
            raise Fault(Result.NO_TRANSFORM, text)
        for frame in (cloud.frame, parameters.viewpoint_frame, *parameters.body_boxes):
            while frame and frame not in cloud.poses:
                try:
                    cloud.poses[frame] = self._pose(frame, cloud, parameters.tf_timeout)
                except TransformException as error:
                    if time.monotonic() >= deadline:
                        raise Fault(
                            Result.NO_TRANSFORM,
                            f"TF cannot place '{frame}' in '{self._fixed_frame}' at the cloud's "
                            f"stamp. {str(error).strip().rstrip('.')}. Publish that transform, or "
                            "if it only comes late, raise tf_timeout.",
                        ) from error
                    time.sleep(POLL_SECONDS)

    def _pose(self, frame: str, cloud: Received, slack: float) -> np.ndarray:
        if frame == self._fixed_frame:
            return np.eye(4)
        stamp = Time(nanoseconds=cloud.stamp if cloud.stamp >= 0 else 1)
        found = self._buffer.lookup_transform(self._fixed_frame, frame, stamp)
        # Without a stamp this is the latest transform, which is old if its publisher has died.
        latest = Time.from_msg(found.header.stamp).nanoseconds / 1e9
        if not cloud.stamp and 0 < latest < cloud.at - slack:
            raise TransformException(f"The latest is {cloud.at - latest:.1f} s older than it")
        return from_transform(found.transform)
