"""Everything that the node publishes about a command."""

from __future__ import annotations

from contextlib import suppress

import numpy as np
from geometry_msgs.msg import PoseArray, PoseStamped, Vector3
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import ColorRGBA, Header, String
from visualization_msgs.msg import Marker, MarkerArray

from par3d_model import Gripper
from par3d_model.palette import GRIPPER, LABELS
from par3d_ros.answerer import Answer
from par3d_ros.cloud_messages import to_message
from par3d_ros.msg import Result
from par3d_ros.planner_messages import RETREAT, to_detections, to_moveit_grasps
from par3d_ros.poses import from_vector, to_point

BACKLOG = 1000
"""Commands, and so results, that DDS may hold."""


class Outputs:
    def __init__(self, node: Node, gripper: Gripper) -> None:
        self._gripper = gripper
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._result = node.create_publisher(Result, "~/result", BACKLOG)
        self._answer = node.create_publisher(String, "~/answer", BACKLOG)
        self._grasp_target = node.create_publisher(PoseStamped, "~/grasp_target", 1)
        self._grasps = node.create_publisher(PoseArray, "~/grasps", 1)
        self._obstacles = node.create_publisher(PointCloud2, "~/obstacles", 1)
        self._mask = node.create_publisher(PointCloud2, "~/mask", latched)
        self._markers = node.create_publisher(MarkerArray, "~/markers", latched)
        self._detections = self._moveit_grasps = None
        with suppress(ImportError):
            from vision_msgs.msg import Detection3DArray

            self._detections = node.create_publisher(Detection3DArray, "~/detections", 1)
        with suppress(ImportError):
            from moveit_msgs.msg import Grasp

            self._moveit_grasps = node.create_publisher(Grasp, "~/moveit_grasps", 100)
        self._frame = ""

    @property
    def wants_obstacles(self) -> bool:
        return self._obstacles.get_subscription_count() > 0

    def report(self, result: Result) -> None:
        self._answer.publish(String(data=result.text))
        self._result.publish(result)

    def offer_grasps(self, result: Result) -> None:
        """On the topics that a robot may act on at once."""
        for grasp in result.grasps[:1]:
            self._grasp_target.publish(PoseStamped(header=result.header, pose=grasp.pose))
        if self._moveit_grasps:
            for grasp in to_moveit_grasps(result, self._gripper):
                self._moveit_grasps.publish(grasp)

    def show(self, answer: Answer) -> None:
        """Replace what rviz shows. An answer without targets clears it."""
        result = answer.result
        # rviz drops a message without a frame, or with a stamp that TF has forgotten.
        header = result.header if result.header.frame_id else Header(frame_id=self._frame)
        self._frame = header.frame_id
        self._mask.publish(to_message(header, answer.mask, answer.labels))
        markers = [Marker(action=Marker.DELETEALL), *_boxes(result), *self._hand(result)]
        for number, marker in enumerate(markers):
            marker.header, marker.id = header, number
        self._markers.publish(MarkerArray(markers=markers))
        self._grasps.publish(PoseArray(header=header, poses=[each.pose for each in result.grasps]))
        if answer.obstacles is not None:
            self._obstacles.publish(to_message(result.header, answer.obstacles))
        if self._detections:
            self._detections.publish(to_detections(result))

    def flush(self, seconds: float) -> None:
        self._result.wait_for_all_acked(Duration(seconds=seconds))

    def _hand(self, result: Result) -> list[Marker]:
        if not result.grasps:
            return []
        grasp, colour = result.grasps[0], _colour(GRIPPER, 1.0)
        lines = self._gripper.outline(grasp.width).reshape(-1, 3)
        markers = [
            Marker(
                ns="gripper",
                type=Marker.LINE_LIST,
                pose=grasp.pose,
                points=[to_point(end) for end in lines],
                scale=Vector3(x=0.002),
                color=colour,
            )
        ]
        if (pull := from_vector(grasp.pull)).any():
            ends = [
                grasp.pose.position,
                to_point(from_vector(grasp.pose.position) + RETREAT * pull),
            ]
            size = Vector3(x=0.005, y=0.012)
            markers.append(
                Marker(ns="pull", type=Marker.ARROW, points=ends, scale=size, color=colour)
            )
        return markers


def _boxes(result: Result) -> list[Marker]:
    boxes = [("targets", each.box_pose, each.box_size, 1) for each in result.targets]
    parts = [each for each in result.targets if each.part_indices]
    boxes += [("parts", each.part_box_pose, each.part_box_size, 2) for each in parts]
    return [
        Marker(ns=ns, type=Marker.CUBE, pose=pose, scale=size, color=_colour(LABELS[label], 0.15))
        for ns, pose, size, label in boxes
    ]


def _colour(rgb: np.ndarray, alpha: float) -> ColorRGBA:
    red, green, blue = (rgb / 255).tolist()
    return ColorRGBA(r=red, g=green, b=blue, a=alpha)
