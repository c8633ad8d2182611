"""The node with two cameras and TF, on a simulator's clock that the tests move."""

import numpy as np
import pytest

from checks import assert_holds, iou
from par3d_model import Cloud
from par3d_model.upright_cloud import make_upright

pytest.importorskip("rclpy")
from geometry_msgs.msg import Vector3
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from node_client import FAULTY, HANDLE, LATCHED, header, rigid, running_node, transform
from par3d_ros.action import Perceive
from par3d_ros.cloud_messages import to_message
from par3d_ros.msg import Result
from par3d_ros.poses import from_pose
from par3d_ros.result_messages import point_labels

HEAD = rigid((0.4, -1.1, 0.3), (0.1, 0.05, 1.2))
NOWHERE = [9.0, 9.0, 9.0, 9.1, 9.1, 9.1]
DEFAULTS = {"workspace": [0.0] * 6, "viewpoint_frame": "", "tf_timeout": 0.3}


def moved(xyz, pose):
    return xyz @ pose[:3, :3].T + pose[:3, 3]


class Robot:
    """The sample's camera is on its wrist. A second is on its head, and its hand is in TF."""

    def __init__(self, client, sample, labels):
        self.client, self.sample, self.labels, self.now = client, sample, labels, 0
        self.wrist = rigid(move=(0.1, 0, 1.2))
        self.wrist[:3, :3] = make_upright(sample, None, None).rotation
        self.xyz = moved(sample.xyz, self.wrist)
        self.handle = np.nanmean(self.xyz[labels == 2], axis=0)
        self.clock = client.node.create_publisher(Clock, "/clock", 1)
        self.tf = client.node.create_publisher(TFMessage, "/tf", 100)
        static = client.node.create_publisher(TFMessage, "/tf_static", LATCHED)
        hand = transform("base", "hand", rigid((0, 0, 1), self.handle))
        static.publish(TFMessage(transforms=[transform("base", "head", HEAD), hand]))
        self.cameras = {name: client.publisher(name) for name in ("wrist", "head")}
        for each in (self.clock, self.tf, static):
            client.until(each.get_subscription_count)

    def advance(self, seconds):
        self.now += seconds
        self.clock.publish(Clock(clock=header("", self.now).stamp))
        self.client.settle()

    def report_wrist(self):
        """It sweeps through its pose: only the transform at the cloud's stamp is right."""
        sweep = [
            transform("base", "wrist", rigid(move=(late, 0, 0)) @ self.wrist, self.now + late)
            for late in (-0.1, 0.2)
        ]
        self.tf.publish(TFMessage(transforms=sweep))

    def shoot(self, camera="wrist", chosen=slice(None), age=0, scale=1):
        pose = self.wrist if camera == "wrist" else HEAD
        xyz = np.nan_to_num(moved(self.xyz[chosen], np.linalg.inv(pose))) * scale
        cloud = Cloud(xyz, self.sample.rgb[chosen])
        self.client.send(cloud, frame=camera, stamp=self.now - age, camera=self.cameras[camera])

    def assert_grasped(self, result):
        assert (result.status, result.header) == (Result.OK, header("base", self.now))
        grasp = result.grasps[0]
        assert_holds(from_pose(grasp.pose), grasp.width, self.xyz, self.labels == 2)


@pytest.fixture(scope="module")
def started(sample, sample_labels):
    parameters = ["use_sim_time:=true", "fixed_frame:=base", "cloud_topics:=[wrist, head]"]
    parameters.append(f"body_boxes.hand:={NOWHERE}")
    with running_node("/arm", *parameters, program=FAULTY) as client:
        robot = Robot(client, sample, sample_labels)
        robot.now = 100
        robot.shoot("head")
        robot.before_any_clock = client.ask()
        yield robot


@pytest.fixture
def robot(started):
    """A minute on, when every earlier cloud is stale."""
    assert started.client.set(**DEFAULTS, **{"body_boxes.hand": NOWHERE}).successful
    started.advance(60)
    return started


@pytest.fixture
def client(robot):
    return robot.client


def test_a_clock_that_never_started_is_named(started):
    assert started.before_any_clock.status == Result.CLOCK_SKEW
    assert "/clock" in started.before_any_clock.text


def test_the_pose_comes_from_tf_at_the_stamp_even_if_tf_is_late(robot, client):
    client.set(tf_timeout=10.0)
    robot.shoot()
    client.heard.clear()
    client.commands.publish(String(data=HANDLE))
    client.settle()
    robot.report_wrist()
    result = client.answered()
    robot.assert_grasped(result)
    assert (result.up, client.heard["grasp_target"][0].header) == (Vector3(z=1.0), result.header)


def test_a_missing_transform_is_named_and_counted(robot, client):
    robot.shoot()
    result = client.ask()
    assert (result.status, result.grasps) == (Result.NO_TRANSFORM, [])
    assert result.header == client.heard["mask"][0].header == header("base", robot.now)
    assert "'wrist' in 'base'" in result.sources[0].fault
    assert int(client.diagnosis("TF", lambda report: "'wrist'" in report["message"])["failures"])
    robot.report_wrist()
    robot.assert_grasped(client.ask())
    client.diagnosis("TF", lambda report: report["level"] == 0)


def test_two_cameras_are_fused_each_by_its_own_transform(robot, client):
    handle = robot.labels == 2
    robot.report_wrist()
    robot.shoot("wrist", ~handle)
    robot.shoot("head", handle, age=0.3)
    result = client.ask()
    robot.assert_grasped(result)
    rest, total = int((~handle).sum()), len(handle)
    assert [(each.topic, each.first_index, each.point_count) for each in result.sources] == [
        ("/arm/wrist", 0, rest),
        ("/arm/head", rest, total - rest),
    ]
    assert iou(point_labels(result, total) == 2, np.arange(total) >= rest) > 0.5


@pytest.mark.parametrize(
    ("fault", "text"),
    [(None, "max_cloud_age"), ({"age": 1}, "max_skew"), ({"scale": 1000}, "millimetres")],
)
def test_it_carries_on_without_a_dead_late_or_broken_camera(robot, client, fault, text):
    robot.report_wrist()
    robot.shoot()
    if fault:
        robot.shoot("head", **fault)
    result = client.ask()
    robot.assert_grasped(result)
    assert [each.point_count for each in result.sources] == [len(robot.xyz), 0]
    assert text in result.sources[1].fault
    if not fault:
        assert client.diagnosis("/arm/head")["level"] == 1


def test_a_cloud_in_the_base_frame_is_seen_from_the_viewpoint_frame(robot, client):
    cloud = Cloud(robot.xyz, robot.sample.rgb)
    client.set(viewpoint_frame="nobody")
    client.send(cloud, frame="/base", stamp=robot.now, camera=robot.cameras["head"])
    assert "'nobody'" in client.ask().text
    client.set(viewpoint_frame="wrist")
    robot.report_wrist()
    from_base = client.ask()
    robot.assert_grasped(from_base)
    client.set(viewpoint_frame="")
    robot.advance(60)
    robot.report_wrist()
    robot.shoot()
    labels = (point_labels(each, len(cloud)) == 2 for each in (from_base, client.ask()))
    assert iou(*labels) > 0.95


def test_the_workspace_hides_things_and_keeps_the_gripper_in(robot, client):
    robot.report_wrist()
    robot.shoot()
    mug = robot.xyz[robot.labels > 0]
    low, high = np.nanmin(mug, axis=0), np.nanmax(mug, axis=0)
    client.set(workspace=[*(low - 0.3).tolist(), *(high + 0.3).tolist()])
    robot.assert_grasped(client.ask())
    client.set(workspace=[*(low - 0.07).tolist(), *(high + 0.07).tolist()])
    result = client.ask()
    assert (result.status, "workspace" in result.text) == (Result.NO_GRASP, True)
    client.set(workspace=[-9.0, -9.0, -9.0, 9.0, 9.0, float(low[2])])
    assert client.ask().status == Result.NOT_FOUND
    client.set(workspace=NOWHERE)
    assert "workspace" in client.ask().text


def test_a_body_box_follows_its_frame(robot, client):
    robot.report_wrist()
    robot.shoot()
    half = np.array([0.01, 0.2, 0.2])
    client.set(**{"body_boxes.hand": [*NOWHERE, *(-half).tolist(), *half.tolist()]})
    shown = point_labels(client.ask("find the mug"), len(robot.xyz)) > 0
    in_hand = (abs((robot.xyz - robot.handle) @ rigid((0, 0, 1))[:3, :3]) < half - 1e-4).all(axis=1)
    assert (in_hand & (robot.labels > 0)).sum() > 20
    assert shown.any()
    assert not (shown & in_hand).any()


def test_age_is_on_the_simulators_clock(robot, client):
    robot.report_wrist()
    robot.shoot()
    client.set(max_cloud_age=0.1)
    robot.assert_grasped(client.ask())
    robot.advance(0.5)
    assert client.ask().status == Result.STALE
    robot.advance(0.5)
    client.set(max_cloud_age=3.0)


@pytest.mark.parametrize("is_still", [True, False])
def test_a_cloud_that_ages_during_inference_needs_a_newer_to_vouch_for_it(
    robot, client, tmp_path, is_still
):
    robot.report_wrist()
    robot.shoot()
    stages, goal = [], Perceive.Goal(command=str(tmp_path / "go"))
    handle = client.wait(client.action.send_goal_async(goal, stages.append))
    client.until(lambda: "answering" in [each.feedback.stage for each in stages])
    robot.advance(60)
    robot.report_wrist()
    robot.shoot(chosen=slice(None, None, -1) if is_still else robot.labels == 0)
    (tmp_path / "go").touch()
    result = client.wait(handle.get_result_async()).result.result
    client.settle()
    if is_still:
        robot.assert_grasped(result)
        assert iou(point_labels(result, len(robot.xyz))[::-1] == 2, robot.labels == 2) > 0.5
    else:
        assert (result.status, result.grasps) == (Result.STALE, [])


def test_a_goals_own_cloud_is_placed_by_tf(robot, client):
    robot.report_wrist()
    cloud = to_message(header("wrist", robot.now), robot.sample)
    robot.assert_grasped(client.perceive(cloud=cloud)[1])
    cloud.header = header("wrist", 0)  # no stamp, and by now the wrist's latest pose is old
    robot.advance(2)
    assert client.perceive(cloud=cloud)[1].status == Result.NO_TRANSFORM


def test_a_bag_may_jump_back(robot, client):
    robot.report_wrist()
    robot.shoot()
    robot.assert_grasped(client.ask())
    robot.advance(-50)
    assert client.ask().status == Result.NO_CLOUD
    robot.report_wrist()
    robot.shoot()
    robot.assert_grasped(client.ask())
