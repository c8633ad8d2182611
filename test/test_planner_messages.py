"""Runs where vision_msgs and moveit_msgs are installed."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("vision_msgs")
moveit = pytest.importorskip("moveit_msgs.msg")
from moveit_msgs.action import ExecuteTrajectory  # noqa: E402
from moveit_msgs.srv import GetCartesianPath, GetMotionPlan  # noqa: E402
from rclpy.action import ActionServer  # noqa: E402
from trajectory_msgs.msg import JointTrajectoryPoint  # noqa: E402
from vision_msgs.msg import Detection3DArray  # noqa: E402

from node_client import HANDLE, running_node  # noqa: E402
from par3d_ros.poses import from_pose, from_vector  # noqa: E402

EXAMPLE = Path(__file__).parents[1] / "examples" / "moveit_pick.py"


@pytest.fixture(scope="module")
def client(sample):
    with running_node("/planner", "max_cloud_age:=600") as client:
        client.listen("detections", Detection3DArray, 1)
        client.listen("moveit_grasps", moveit.Grasp, 100)
        client.plug_in()
        client.send(sample)
        yield client


def test_boxes_and_grasps_come_in_the_standard_messages(client):
    result = client.ask()
    (target,), (whole, part) = result.targets, client.heard["detections"][0].detections
    assert [each.results[0].hypothesis.class_id for each in (whole, part)] == ["mug", "mug/part"]
    assert (whole.bbox.size, part.bbox.center) == (target.box_size, target.part_box_pose)
    assert len(client.heard["moveit_grasps"]) == len(result.grasps) > 0
    for ours, theirs in zip(result.grasps, client.heard["moveit_grasps"], strict=True):
        approach = from_vector(theirs.pre_grasp_approach.direction.vector)
        wrist = from_vector(theirs.grasp_pose.pose.position)
        assert np.allclose(wrist + 0.1034 * approach, from_vector(ours.pose.position))
        assert np.isclose(sum(theirs.pre_grasp_posture.points[0].positions), ours.width)
        assert theirs.post_grasp_retreat.direction.vector == result.up
    client.perceive()
    assert not client.heard["moveit_grasps"]


def test_the_example_skips_a_grasp_that_the_arm_cannot_reach(client):
    """A scripted move_group, whose joints are the goal's own numbers, refuses the best grasp."""
    result, moves = client.ask(), []

    def fill(trajectory, positions):
        trajectory.joint_trajectory.points = [JointTrajectoryPoint(positions=positions)]

    def plan(request, response):
        (goal,), answer = (
            request.motion_plan_request.goal_constraints,
            response.motion_plan_response,
        )
        poses = [each.constraint_region.primitive_poses[0] for each in goal.position_constraints]
        ends = [each.position for each in goal.joint_constraints]
        fill(answer.trajectory, ends or from_vector(poses[0].position).tolist())
        answer.error_code.val = -1 if poses == [result.grasps[0].pre_grasp_wrist] else 1
        return response

    def line(request, response):
        fill(response.solution, from_vector(request.waypoints[0].position).tolist())
        response.fraction = 1.0
        return response

    def execute(handle):
        moves.append(list(handle.request.trajectory.joint_trajectory.points[0].positions))
        handle.succeed()
        return ExecuteTrajectory.Result(error_code=moveit.MoveItErrorCodes(val=1))

    client.node.create_service(GetMotionPlan, "plan_kinematic_path", plan)
    client.node.create_service(GetCartesianPath, "compute_cartesian_path", line)
    server = ActionServer(client.node, ExecuteTrajectory, "execute_trajectory", execute)
    command = [sys.executable, EXAMPLE, HANDLE, "--ros-args", "-r", "__ns:=/planner"]
    with subprocess.Popen(command) as process:
        try:
            client.until(lambda: process.poll() is not None)
        finally:
            process.kill()
    server.destroy()
    grasp = result.grasps[1]
    before, at = (from_pose(each)[:3, 3] for each in (grasp.pre_grasp_wrist, grasp.wrist))
    expected = [[grasp.width / 2], before, at, [0], at + 0.1 * from_vector(result.up)]
    assert process.returncode == 0
    assert np.allclose(np.concatenate(moves[1:]), np.concatenate(expected))
