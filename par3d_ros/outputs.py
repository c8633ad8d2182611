"""Everything that the node publishes."""

from __future__ import annotations

import numpy as np
from geometry_msgs.msg import PoseArray, PoseStamped, Vector3
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import ColorRGBA, String
from visualization_msgs.msg import Marker, MarkerArray

from par3d_model import Cloud, Gripper
from par3d_model.palette import GRIPPER, LABELS
from par3d_ros.cloud_messages import to_message
from par3d_ros.msg import Result
from par3d_ros.result_messages import point_labels, to_point

_BACKLOG = 100


class Outputs:
    def __init__(self, node: Node, gripper: Gripper) -> None:
        self._gripper = gripper
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._result = node.create_publisher(Result, "~/result", _BACKLOG)
        self._answer = node.create_publisher(String, "~/answer", _BACKLOG)
        self._grasp_target = node.create_publisher(PoseStamped, "~/grasp_target", 1)
        self._grasps = node.create_publisher(PoseArray, "~/grasps", 1)
        self._mask = node.create_publisher(PointCloud2, "~/mask", latched)
        self._markers = node.create_publisher(MarkerArray, "~/markers", latched)
        self._shown_in = Result().header

    def report(self, result: Result) -> None:
        self._answer.publish(String(data=result.text))
        self._result.publish(result)

    def offer_grasp(self, result: Result) -> None:
        if result.grasps:
            self._grasp_target.publish(
                PoseStamped(header=result.header, pose=result.grasps[0].pose)
            )

    def show(self, result: Result, cloud: Cloud) -> None:
        """Replace what rviz shows. A result without targets clears it."""
        if result.header.frame_id:  # rviz drops a message without a frame
            self._shown_in = result.header
        labels = point_labels(result, len(cloud))
        masked = labels > 0
        mask = Cloud(cloud.xyz[masked], LABELS[labels[masked]])
        self._mask.publish(to_message(self._shown_in, mask, labels[masked]))
        markers = [Marker(action=Marker.DELETEALL), *_boxes(result), *self._hand(result)]
        for number, marker in enumerate(markers):
            marker.header, marker.id = self._shown_in, number
        self._markers.publish(MarkerArray(markers=markers))
        self._grasps.publish(
            PoseArray(header=self._shown_in, poses=[each.pose for each in result.grasps])
        )

    def _hand(self, result: Result) -> list[Marker]:
        return [
            Marker(
                ns="gripper",
                type=Marker.LINE_LIST,
                pose=grasp.pose,
                points=[to_point(end) for end in self._gripper.outline(grasp.width).reshape(-1, 3)],
                scale=Vector3(x=0.002),
                color=_colour(GRIPPER, 1.0),
            )
            for grasp in result.grasps[:1]
        ]


def _boxes(result: Result) -> list[Marker]:
    colour = _colour(LABELS[1], 0.15)
    return [
        Marker(
            ns="targets", type=Marker.CUBE, pose=each.box_pose, scale=each.box_size, color=colour
        )
        for each in result.targets
    ]


def _colour(rgb: np.ndarray, alpha: float) -> ColorRGBA:
    red, green, blue = (rgb / 255).tolist()
    return ColorRGBA(r=red, g=green, b=blue, a=alpha)
