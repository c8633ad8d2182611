"""A result as vision_msgs and moveit_msgs. Each function needs its package to be installed."""

from __future__ import annotations

from typing import Any

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import PoseStamped, Vector3, Vector3Stamped

from par3d_model import Gripper
from par3d_model.results import APPROACH
from par3d_ros.msg import Grasp, Result
from par3d_ros.poses import from_pose, from_vector, to_vector

RETREAT = 0.1
"""Metres to lift or pull."""


def retreat_direction(result: Result, grasp: Grasp) -> Vector3:
    return grasp.pull if from_vector(grasp.pull).any() else result.up


def to_detections(result: Result) -> Any:
    """A `Detection3DArray`: each target's box with id "N", and its part's with id "N/part"."""
    from vision_msgs.msg import Detection3D, Detection3DArray, ObjectHypothesisWithPose

    detections = []
    for number, target in enumerate(result.targets):
        boxes = [("", target.box_pose, target.box_size)]
        if target.part_indices:
            boxes.append(("/part", target.part_box_pose, target.part_box_size))
        for suffix, pose, size in boxes:
            guess = ObjectHypothesisWithPose()
            guess.hypothesis.class_id, guess.hypothesis.score = (
                target.name + suffix,
                target.confidence,
            )
            guess.pose.pose = pose
            detection = Detection3D(header=result.header, id=f"{number}{suffix}", results=[guess])
            detection.bbox.center, detection.bbox.size = pose, size
            detections.append(detection)
    return Detection3DArray(header=result.header, detections=detections)


def to_moveit_grasps(result: Result, gripper: Gripper) -> list[Any]:
    """A `moveit_msgs/Grasp` for each grasp. Its pose places the gripper's `wrist_link`."""
    from moveit_msgs import msg as moveit
    from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

    def posture(opening: float) -> Any:
        positions = [gripper.joint_position(opening)] * len(gripper.joints)
        point = JointTrajectoryPoint(positions=positions, time_from_start=Duration(sec=1))
        return JointTrajectory(joint_names=gripper.joints, points=[point])

    def move(direction: Vector3, distance: float) -> Any:
        return moveit.GripperTranslation(
            direction=Vector3Stamped(header=result.header, vector=direction),
            desired_distance=distance,
            min_distance=distance / 2,
        )

    return [
        moveit.Grasp(
            id=f"{result.id}/{rank}",
            grasp_pose=PoseStamped(header=result.header, pose=grasp.wrist),
            grasp_quality=grasp.score,
            pre_grasp_posture=posture(grasp.width),
            grasp_posture=posture(0.0),
            pre_grasp_approach=move(to_vector(from_pose(grasp.pose)[:3, 2]), APPROACH),
            post_grasp_retreat=move(retreat_direction(result, grasp), RETREAT),
        )
        for rank, grasp in enumerate(result.grasps)
    ]
