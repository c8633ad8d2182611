"""Pick with MoveIt 2: ask par3d for grasps, and make the first that the arm can complete.

    python3 moveit_pick.py "grasp the mug handle" --arm panda_arm --hand hand

This moves the robot. It needs move_group, and the node with fixed_frame set.
"""

from __future__ import annotations

import argparse
import sys
from typing import Any

import rclpy
from geometry_msgs.msg import Pose
from moveit_msgs import msg as moveit
from moveit_msgs.action import ExecuteTrajectory
from moveit_msgs.srv import GetCartesianPath, GetMotionPlan
from rclpy.action import ActionClient
from rclpy.node import Node
from shape_msgs.msg import SolidPrimitive
from std_msgs.msg import Header

from par3d_model.grasping.gripper import load_gripper
from par3d_ros.action import Perceive
from par3d_ros.msg import Grasp, Result
from par3d_ros.planner_messages import RETREAT, retreat_direction
from par3d_ros.poses import from_pose, from_vector, to_pose

SUCCESS = moveit.MoveItErrorCodes.SUCCESS


class Picker(Node):
    def __init__(self, arm: str, hand: str, gripper: str | None) -> None:
        super().__init__("par3d_picker")
        self.arm, self.hand, self.gripper = arm, hand, load_gripper(gripper)
        self.perceiver = ActionClient(self, Perceive, "par3d/perceive")
        self.mover = ActionClient(self, ExecuteTrajectory, "execute_trajectory")
        self.planner = self.create_client(GetMotionPlan, "plan_kinematic_path")
        self.line_planner = self.create_client(GetCartesianPath, "compute_cartesian_path")

    def pick(self, command: str) -> None:
        result = self.act(self.perceiver, Perceive.Goal(command=command)).result
        for rank, grasp in enumerate(result.grasps, start=1):
            self.move_fingers(grasp.width)
            if moves := self.plan_pick(result, grasp):
                reach, approach, retreat = moves
                self.execute(reach)
                self.execute(approach)
                self.move_fingers(0.0)
                self.execute(retreat)
                print(f"Made grasp {rank} of {len(result.grasps)}.")
                return
        sys.exit("The arm can reach none of the grasps." if result.grasps else result.text)

    def plan_pick(self, result: Result, grasp: Grasp) -> list[moveit.RobotTrajectory] | None:
        """All three moves, before the arm makes any."""
        frame, link = Header(frame_id=result.header.frame_id), self.gripper.wrist_link
        reach = self.plan(self.arm, pose_goal(frame, link, grasp.pre_grasp_wrist))
        if reach is None:
            return None
        moves, away = [reach], from_pose(grasp.wrist)
        away[:3, 3] += RETREAT * from_vector(retreat_direction(result, grasp))
        for end in (grasp.wrist, to_pose(away)):
            line = GetCartesianPath.Request(header=frame, group_name=self.arm, link_name=link)
            line.waypoints, line.max_step, line.avoid_collisions = [end], 0.005, True
            start, before = line.start_state, moves[-1].joint_trajectory
            start.is_diff, start.joint_state.name = True, before.joint_names
            start.joint_state.position = before.points[-1].positions
            if (path := self.call(self.line_planner, line)).fraction < 0.999:
                return None
            moves.append(path.solution)
        return moves

    def move_fingers(self, opening: float) -> None:
        joint = moveit.JointConstraint(joint_name=self.gripper.joints[0], weight=1.0)
        joint.position = self.gripper.joint_position(opening)
        joint.tolerance_above = joint.tolerance_below = 0.001
        self.execute(self.plan(self.hand, moveit.Constraints(joint_constraints=[joint])))

    def plan(self, group: str, goal: moveit.Constraints) -> moveit.RobotTrajectory | None:
        request = moveit.MotionPlanRequest(group_name=group, goal_constraints=[goal])
        request.start_state.is_diff, request.allowed_planning_time = True, 2.0
        request.max_velocity_scaling_factor = request.max_acceleration_scaling_factor = 0.1
        response = self.call(self.planner, GetMotionPlan.Request(motion_plan_request=request))
        plan = response.motion_plan_response
        return plan.trajectory if plan.error_code.val == SUCCESS else None

    def execute(self, trajectory: moveit.RobotTrajectory | None) -> None:
        goal = trajectory and ExecuteTrajectory.Goal(trajectory=trajectory)
        if not goal or self.act(self.mover, goal).error_code.val != SUCCESS:
            sys.exit("MoveIt could not make a move. Read move_group's log.")

    def call(self, client: Any, request: Any) -> Any:
        if not client.wait_for_service(10):
            sys.exit(f"Nothing serves {client.srv_name}. Start move_group.")
        return self.wait(client.call_async(request))

    def act(self, client: ActionClient, goal: Any) -> Any:
        if not client.wait_for_server(10):
            sys.exit(f"Nothing serves {type(goal).__name__}. Start par3d and move_group.")
        return self.wait(self.wait(client.send_goal_async(goal)).get_result_async()).result

    def wait(self, future: Any) -> Any:
        rclpy.spin_until_future_complete(self, future)
        return future.result()


def pose_goal(frame: Header, link: str, pose: Pose) -> moveit.Constraints:
    """Within 1 mm and 0.01 rad."""
    shared = {"header": frame, "link_name": link, "weight": 1.0}
    ball = SolidPrimitive(type=SolidPrimitive.SPHERE, dimensions=[0.001])
    region = moveit.BoundingVolume(primitives=[ball], primitive_poses=[pose])
    tolerances = {f"absolute_{axis}_axis_tolerance": 0.01 for axis in "xyz"}
    turn = moveit.OrientationConstraint(orientation=pose.orientation, **tolerances, **shared)
    place = moveit.PositionConstraint(constraint_region=region, **shared)
    return moveit.Constraints(position_constraints=[place], orientation_constraints=[turn])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("command")
    parser.add_argument("--arm", default="panda_arm", help="the arm's planning group")
    parser.add_argument("--hand", default="hand", help="the gripper's planning group")
    parser.add_argument("--gripper", help="as the node's gripper parameter")
    args = parser.parse_args(rclpy.utilities.remove_ros_args()[1:])
    rclpy.init()
    Picker(args.arm, args.hand, args.gripper).pick(args.command)
