import json
import shutil
import subprocess

import numpy as np
import pytest

from checks import assert_holds, iou
from par3d_model import Cloud, Status, read_cloud
from par3d_model.model_folder import BUNDLED

pytest.importorskip("rclpy")
from action_msgs.msg import GoalStatus
from rcl_interfaces.srv import GetParameters
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from std_msgs.msg import Header, String
from visualization_msgs.msg import Marker, MarkerArray

from node_client import installed, running_node
from par3d_ros.action import Perceive
from par3d_ros.cloud_messages import from_message, to_message
from par3d_ros.msg import Result
from par3d_ros.poses import from_pose
from par3d_ros.result_messages import point_labels

HANDLE = "grasp the mug handle"
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


@pytest.fixture(scope="module")
def client():
    with running_node("/main") as client:
        client.plug_in()
        yield client


def test_the_message_has_every_status():
    assert len({getattr(Result, status.name) for status in Status}) == len(Status)


def test_a_real_capture_gives_a_mask_and_a_grasp_on_the_handle(client, test_data):
    cloud = read_cloud(test_data / "real" / "pcl_table_mug.pcd")
    (case,) = [
        each
        for each in json.loads((test_data / "real" / "cases.json").read_text())
        if (each["capture"], each["command"]) == ("pcl_table_mug", HANDLE)
    ]
    handle = np.load(test_data / "real" / "pcl_table_mug.masks.npz")[case["part"]]
    header = client.send(cloud)
    result = client.ask(HANDLE)
    assert (result.status, result.command, result.header) == (Result.OK, HANDLE, header)
    labels = point_labels(result, len(cloud))
    assert iou(labels == 2, handle) > 0.5
    (target,), (mask,) = client.heard["grasp_target"], client.heard["mask"]
    assert target.header == mask.header == header
    assert_holds(from_pose(target.pose), result.grasps[0].width, cloud.xyz, handle)
    shown = from_message(mask)
    assert np.array_equal(shown.xyz[(shown.rgb == (255, 0, 0)).all(axis=1)], cloud.xyz[labels == 2])
    assert np.array_equal(shown.xyz[(shown.rgb == (0, 0, 255)).all(axis=1)], cloud.xyz[labels == 1])

    client.send(cloud)
    refusal = client.ask("grab the hammer")
    assert (refusal.status, refusal.id) == (Result.NOT_FOUND, result.id + 1)
    assert not (refusal.grasps or client.heard["grasp_target"] or client.heard["mask"][0].width)


def test_markers_are_latched_and_the_grasp_target_is_not(client, sample):
    client.send(sample)
    result = client.ask(HANDLE)
    assert list(client.heard["grasps"][0].poses) == [each.pose for each in result.grasps]
    client.listen("markers", MarkerArray, LATCHED)
    clear, box, hand = client.until(lambda: client.heard["markers"])[0].markers
    assert (clear.action, box.type, hand.pose) == (
        Marker.DELETEALL,
        Marker.CUBE,
        result.grasps[0].pose,
    )
    (offer,) = client.node.get_publishers_info_by_topic("/main/par3d/grasp_target")
    assert offer.qos_profile.durability == DurabilityPolicy.VOLATILE


def test_bad_input_is_named_and_the_node_carries_on(client, sample):
    truncated = to_message(Header(), sample)
    truncated.data = truncated.data[:-100]
    for cloud, text in [
        (Cloud(sample.xyz[:0]), "empty"),
        (Cloud(sample.xyz * np.nan), "NaN"),
        (truncated, "truncated"),
    ]:
        client.send(cloud)
        result = client.ask(HANDLE)
        assert result.status == Result.BAD_CLOUD
        assert text in client.heard["answer"][0].data
    assert client.ask(" ").status == Result.BAD_COMMAND
    client.send(sample)
    assert client.ask(HANDLE).status == Result.OK


@pytest.mark.parametrize(
    ("age", "wait", "text"), [(60, 0, "past"), (-60, 0, "future"), (0, 3, "arrived")]
)
def test_a_stale_cloud_gives_masks_but_no_grasp(client, sample, age, wait, text):
    client.send(sample, age)
    client.pause(wait)
    result = client.ask(HANDLE)
    assert (result.status, len(result.targets)) == (Result.STALE, 1)
    assert text in result.text
    assert not (result.grasps or client.heard["grasp_target"] or client.heard["grasps"][0].poses)


def test_a_goal_gets_feedback_and_grasps_but_no_grasp_target(client, sample):
    client.send(sample)
    client.heard.clear()
    stages = []
    sent = client.action.send_goal_async(
        Perceive.Goal(command=HANDLE), lambda each: stages.append(each.feedback.stage)
    )
    outcome = client.wait(client.wait(sent).get_result_async())
    client.pause(0.3)
    assert (outcome.status, outcome.result.result.status) == (
        GoalStatus.STATUS_SUCCEEDED,
        Result.OK,
    )
    assert outcome.result.result.grasps
    assert "answering" in stages
    assert not client.heard["grasp_target"]


def test_a_busy_node_still_serves_cancels_and_answers_every_command_once(client, sample):
    service = client.node.create_client(GetParameters, "par3d/get_parameters")
    client.until(service.service_is_ready)
    client.send(sample, age=60)  # so that each command waits a second for a fresher one
    client.heard.clear()
    client.commands.publish(String(data=HANDLE))
    client.commands.publish(String(data=HANDLE))
    goal = client.wait(client.action.send_goal_async(Perceive.Goal(command=HANDLE)))
    client.wait(goal.cancel_goal_async())
    assert client.wait(service.call_async(GetParameters.Request(names=["max_cloud_age"]))).values
    assert len(client.heard["result"]) < 2
    for _ in range(30):
        client.commands.publish(String(data=""))
    assert client.wait(goal.get_result_async()).status == GoalStatus.STATUS_CANCELED
    client.until(lambda: len(client.heard["result"]) == 33)
    assert len({each.id for each in client.heard["result"]}) == 33
    assert Result.BUSY in {each.status for each in client.heard["result"]}


def test_a_best_effort_camera_is_heard(client, sample):
    client.plug_in(qos_profile_sensor_data)
    header = client.send(sample)
    assert client.ask(HANDLE).header == header
    client.plug_in()


def test_it_carries_on_without_a_model_and_before_any_cloud(tmp_path, sample):
    with running_node("/late", f"model:={tmp_path / 'model'}", "max_cloud_age:=10") as client:
        result = client.ask(HANDLE)
        assert result.status == Result.NO_MODEL
        assert str(tmp_path / "model") in result.text
        shutil.copytree(BUNDLED, tmp_path / "model")
        result = client.ask(HANDLE)
        assert result.status == Result.NO_CLOUD
        assert "nothing publishes /late/par3d/points" in result.text
        client.plug_in()
        client.send(sample)
        assert client.ask(HANDLE).status == Result.OK


def test_a_bad_parameter_is_named():
    command = [installed("par3d-node"), "--ros-args", "-p", "max_cloud_age:=-1"]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert finished.returncode == 2
    assert "max_cloud_age" in finished.stderr


def test_the_demo_prints_a_grasp_and_draws_it(tmp_path):
    command = [installed("par3d-demo"), "--start-node", "--picture", tmp_path / "demo.png"]
    assert (
        "Best of"
        in subprocess.run(
            command, stdout=subprocess.PIPE, text=True, timeout=400, check=True
        ).stdout
    )
    assert (tmp_path / "demo.png").stat().st_size > 10_000
