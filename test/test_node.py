"""The node with one camera and no TF."""

import json
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from checks import assert_holds, iou
from par3d_model import Cloud, Grasp, Status, read_cloud
from par3d_model import Result as ModelResult

pytest.importorskip("rclpy")
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import Vector3
from rclpy.qos import DurabilityPolicy, qos_profile_sensor_data
from scipy.spatial import KDTree
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header, String
from visualization_msgs.msg import Marker, MarkerArray

from driver_clouds import DRIVERS, from_driver
from node_client import HANDLE, LATCHED, header, installed, kilobytes, running_node
from par3d_ros.action import Perceive
from par3d_ros.cloud_messages import from_message, to_message
from par3d_ros.msg import Result
from par3d_ros.planner_messages import retreat_direction
from par3d_ros.poses import from_pose, from_vector
from par3d_ros.result_messages import point_labels, to_result_message

POINTS = "/main/par3d/points"
PATIENT = {"max_cloud_age": 100.0, "max_map_age": 200.0, "encode_ahead": False}


@pytest.fixture(scope="module")
def node():
    with running_node("/main") as client:
        client.plug_in()
        yield client


@pytest.fixture
def client(node):
    """Patient, so that a loaded machine makes nothing stale, and with no memory of other tests."""
    assert node.set(**PATIENT).successful
    return node


@pytest.fixture(scope="module")
def expected(node, sample):
    node.set(**PATIENT)
    node.send(sample)
    result = node.ask()
    assert result.status == Result.OK
    return result


def test_the_message_has_every_status():
    assert len({getattr(Result, status.name) for status in Status}) == len(Status)


def test_a_drawers_pull_reaches_the_planner_in_place_of_a_lift():
    grasps = [Grasp(np.eye(4), 0.05, 1.0, np.eye(4), pull) for pull in (np.array([0, 1, 0]), None)]
    result = to_result_message(Header(), ModelResult(Status.OK, "", 0, grasps=grasps))
    result.up = Vector3(z=1.0)
    assert [retreat_direction(result, each) for each in result.grasps] == [
        Vector3(y=1.0),
        result.up,
    ]


def test_a_real_capture_gives_a_mask_and_a_grasp_on_the_handle(client, test_data):
    cloud = read_cloud(test_data / "real" / "pcl_table_mug.pcd")
    (case,) = [
        each
        for each in json.loads((test_data / "real" / "cases.json").read_text())
        if (each["capture"], each["command"]) == ("pcl_table_mug", HANDLE)
    ]
    handle = np.load(test_data / "real" / "pcl_table_mug.masks.npz")[case["part"]]
    sent = client.send(cloud)
    result = client.ask()
    assert (result.status, result.command, result.header) == (Result.OK, HANDLE, sent)
    labels = point_labels(result, len(cloud))
    assert iou(labels == 2, handle) > 0.5
    (target,), (mask,) = client.heard["grasp_target"], client.heard["mask"]
    assert target.header == mask.header == sent
    assert_holds(from_pose(target.pose), result.grasps[0].width, cloud.xyz, handle)
    shown = from_message(mask)
    assert np.array_equal(shown.xyz[(shown.rgb == (255, 0, 0)).all(axis=1)], cloud.xyz[labels == 2])
    assert np.array_equal(shown.xyz[(shown.rgb == (0, 0, 255)).all(axis=1)], cloud.xyz[labels == 1])

    refusal = client.ask("grab the hammer")
    assert (refusal.status, refusal.id) == (Result.NOT_FOUND, result.id + 1)
    assert not (refusal.grasps or client.heard["grasp_target"] or client.heard["mask"][0].width)


@pytest.mark.parametrize("driver", DRIVERS)
def test_any_drivers_cloud_gives_the_same_result(client, sample, expected, driver):
    lost = 4 - len(sample) % 4
    xyz = np.vstack([sample.xyz, np.full((lost, 3), np.nan)])
    rgb = np.vstack([sample.rgb, np.zeros((lost, 3), np.uint8)])
    message = from_driver(driver, xyz, rgb, height=4, order=">" if driver == "doubles" else "<")
    message.is_dense, message.row_step = True, len(message.data)
    sent = client.send(message)
    result = client.ask()
    assert (result.header, result.targets, result.grasps) == (
        sent,
        expected.targets,
        expected.grasps,
    )


@pytest.mark.parametrize("turned", [True, False], ids=["optical", "gazebo"])
def test_an_optical_frame_gives_the_same_place(client, sample, sample_labels, expected, turned):
    """Gazebo names an optical frame, but leaves its points x-forward."""
    x, y, z = sample.xyz.T
    optical = np.column_stack([-y, -z, x])
    client.send(Cloud(optical, sample.rgb) if turned else sample, frame="camera_optical_frame")
    result = client.ask()
    assert iou(*(point_labels(each, len(sample)) == 2 for each in (result, expected))) > 0.7
    grasp = result.grasps[0]
    assert_holds(from_pose(grasp.pose), grasp.width, optical, sample_labels == 2)


def test_far_outliers_change_nothing(client, sample, expected):
    before = kilobytes(client.process.pid, "VmHWM")
    strays = np.array([(9e3, 0, 0), (0, -3e38, 3e38), (0, 50, 0)])
    client.send(Cloud(np.vstack([sample.xyz, strays]), np.vstack([sample.rgb, sample.rgb[:3]])))
    assert client.ask().grasps == expected.grasps
    assert kilobytes(client.process.pid, "VmHWM") < before + 200_000


def test_a_planner_gets_pre_grasps_boxes_and_obstacles(client, sample, sample_labels):
    obstacles = client.listen("obstacles", PointCloud2, 1)
    client.until(obstacles.get_publisher_count)
    client.send(sample)
    result = client.ask()
    for grasp in result.grasps:
        pose, back = from_pose(grasp.pose), from_pose(grasp.pre_grasp)
        assert np.allclose(np.linalg.solve(pose, back)[:3, 3], (0, 0, -0.08), atol=1e-6)
        assert np.allclose(np.linalg.solve(from_pose(grasp.wrist), pose)[:3, 3], (0, 0, 0.1034))
        assert grasp.pull == Vector3()
    (target,) = result.targets
    box = from_pose(target.part_box_pose)
    inside = abs((sample.xyz[target.part_indices] - box[:3, 3]) @ box[:3, :3])
    assert np.allclose(inside.max(axis=0), from_vector(target.part_box_size) / 2, atol=1e-4)
    assert np.allclose(from_vector(result.up), box[:3, 2], atol=1e-4)
    (message,) = client.until(lambda: client.heard["obstacles"])
    gaps = KDTree(from_message(message).xyz).query(np.nan_to_num(sample.xyz))[0]
    assert message.header == result.header
    assert np.median(gaps[sample_labels > 0]) > 0.02 > np.percentile(gaps[sample_labels == 0], 99)
    client.node.destroy_subscription(obstacles)


def test_markers_are_latched_and_cleared_and_the_grasp_target_is_not_latched(client, sample):
    client.send(sample)
    result = client.ask()
    assert list(client.heard["grasps"][0].poses) == [each.pose for each in result.grasps]
    client.listen("markers", MarkerArray, LATCHED)
    clear, *shown = client.until(lambda: client.heard["markers"])[0].markers
    assert (clear.action, shown[-1].pose) == (Marker.DELETEALL, result.grasps[0].pose)
    assert [each.ns for each in shown] == ["targets", "parts", "gripper"]
    client.ask(" ")
    assert [each.action for each in client.heard["markers"][0].markers] == [Marker.DELETEALL]
    (offer,) = client.node.get_publishers_info_by_topic("/main/par3d/grasp_target")
    assert offer.qos_profile.durability == DurabilityPolicy.VOLATILE


def test_bad_input_is_named_and_the_node_carries_on(client, sample):
    truncated, huge = to_message(Header(), sample), to_message(Header(), sample)
    truncated.data, huge.height = truncated.data[:-100], 100_000
    for cloud, text in [
        (Cloud(sample.xyz[:0]), "empty"),
        (Cloud(sample.xyz * np.nan), "NaN"),
        (Cloud(sample.xyz * 1000), "millimetres"),
        (huge, "limit"),
        (truncated, "truncated"),
    ]:
        client.send(cloud)
        assert client.ask().status == Result.BAD_CLOUD
        assert text in client.heard["answer"][0].data
    assert "truncated" in client.diagnosis(POINTS)["message"]
    for command in (" ", "grasp " * 100_000):
        assert client.ask(command).status == Result.BAD_COMMAND
    client.send(sample)
    assert client.ask().status == Result.OK


@pytest.mark.parametrize(
    ("age", "status", "text"),
    [
        (0, Result.STALE, "arrived"),
        (None, Result.STALE, "arrived"),
        (600, Result.CLOCK_SKEW, "past"),
        (-600, Result.CLOCK_SKEW, "future"),
    ],
)
def test_a_stale_or_skewed_cloud_gives_masks_but_no_grasp(client, sample, age, status, text):
    client.set(max_cloud_age=0.1)
    client.send(sample, stamp=0 if age is None else time.time() - age)
    result = client.ask()
    assert (result.status, len(result.targets)) == (status, 1)
    assert text in result.text
    assert not (result.grasps or client.heard["grasp_target"] or client.heard["grasps"][0].poses)


def test_a_zero_stamp_counts_from_receipt(client, sample):
    client.send(sample, stamp=0)
    assert client.ask().status == Result.OK


def test_goals_get_feedback_and_grasps_but_no_grasp_target(client, sample, expected):
    client.send(sample)
    for _ in range(2):
        status, result = client.perceive()
        assert (status, result.grasps) == (GoalStatus.STATUS_SUCCEEDED, expected.grasps)
        assert "answering" in client.heard["feedback"]
        assert result.elapsed.sec or result.elapsed.nanosec
        assert not client.heard["grasp_target"]


def test_a_goal_may_bring_its_own_cloud(client, sample, expected):
    client.send(Cloud(sample.xyz[:0]))
    cloud = to_message(header("scanner", time.time() - 120), sample)
    result = client.perceive(cloud=cloud)[1]
    assert (result.header, result.grasps) == (cloud.header, expected.grasps)
    assert [(each.topic, each.point_count) for each in result.sources] == [("", len(sample))]
    cloud.header.stamp.sec -= 120
    status, result = client.perceive(cloud=cloud)
    assert (status, result.status, result.grasps) == (GoalStatus.STATUS_ABORTED, Result.STALE, [])


def test_a_goal_may_bound_the_approach(client, sample, expected):
    client.send(sample)
    axis = from_pose(expected.grasps[-1].pose)[:3, 2]
    approach = Vector3(x=axis[0], y=axis[1], z=axis[2])
    result = client.perceive(approach=approach, approach_tolerance=0.3)[1]
    assert min(from_pose(each.pose)[:3, 2] @ axis for each in result.grasps) > np.cos(0.301)
    assert client.perceive(approach=expected.up)[1].status == Result.NO_GRASP  # from underneath
    result = client.perceive(approach=approach, approach_tolerance=30.0)[1]
    assert (result.status, "radians" in result.text) == (Result.BAD_COMMAND, True)


def test_a_burst_gets_one_result_each_and_a_waiting_goal_can_be_cancelled(client, sample):
    client.send(sample)
    client.heard.clear()
    for _ in range(8):
        client.commands.publish(String(data=HANDLE))
    client.until(lambda: client.heard["result"])
    goal = client.wait(client.action.send_goal_async(Perceive.Goal(command=HANDLE)))
    client.wait(goal.cancel_goal_async())
    for _ in range(300):
        client.commands.publish(String(data="find the mug"))
    assert client.wait(goal.get_result_async()).status == GoalStatus.STATUS_CANCELED
    client.until(lambda: len(client.heard["result"]) == 309)
    client.settle()
    ids = sorted(each.id for each in client.heard["result"])
    assert ids == list(range(ids[0], ids[0] + 309))
    assert Result.BUSY in {each.status for each in client.heard["result"]}


def test_a_still_scene_is_encoded_ahead_and_a_moved_one_is_not_reused(
    client, sample, sample_labels
):
    def encodings():
        return int(client.diagnosis("model")["encodings"])

    before, order = encodings(), np.random.default_rng(0).permutation(len(sample))
    client.send(Cloud(sample.xyz + np.float32(0.0001), sample.rgb))  # not one that it has encoded
    client.set(encode_ahead=True)
    start = time.monotonic()
    client.diagnosis("model", lambda report: int(report["encodings"]) > before)
    first = client.ask()
    sent = client.send(Cloud(sample.xyz[order], sample.rgb[order]))
    second = client.ask()
    assert encodings() == before + 1 or time.monotonic() > start + 8  # when it is renewed
    labels = [point_labels(each, len(sample)) for each in (first, second)]
    assert second.header == sent
    assert iou(labels[0][order] == 2, labels[1] == 2) > 0.95

    up = from_vector(first.up)
    shift = 0.012 * np.cross(up, (1, 0, 0)) / np.linalg.norm(up[1:])
    client.send(Cloud(sample.xyz + shift * (sample_labels > 0)[:, None], sample.rgb))
    boxes = [from_vector(each.targets[0].box_pose.position) for each in (first, client.ask())]
    assert np.allclose(boxes[1] - boxes[0], shift, atol=0.005)


def test_large_clouds_of_a_best_effort_camera_are_heard(client, sample):
    client.plug_in(qos_profile_sensor_data)
    times = -(-640 * 480 // len(sample))
    large = Cloud(np.repeat(sample.xyz, times, 0), np.repeat(sample.rgb, times, 0))
    sent = [client.send(large) for _ in range(3)]
    assert client.ask().header in sent
    report = client.diagnosis(POINTS)
    assert (report["level"], report["reliability"]) == (0, "best_effort")
    assert float(report["rate (Hz)"]) > 0 < float(report["age (s)"])
    report = client.diagnosis("model")
    assert report["backend"] in ("tensorrt", "onnxruntime", "torch")
    assert float(report["latency (s)"]) > 0
    client.plug_in()


def test_the_profile_for_robots_has_the_shared_memory_that_the_tests_run_on():
    files = (Path(__file__).parents[1] / "config").glob("fastdds_*.xml")
    assert [ElementTree.parse(file).findtext(".//{*}segment_size") for file in files] == [
        str(64 << 20)
    ] * 2


def test_a_latched_map_has_its_own_age_limit_but_a_latched_stream_does_not(client, sample):
    client.set(max_cloud_age=0.1)
    client.node.destroy_publisher(client.camera)
    client.camera = client.node.create_publisher(PointCloud2, POINTS, LATCHED)
    sent = client.send(sample, age=60, frame="map")  # before the node has matched it
    client.diagnosis(POINTS, lambda report: report["level"] == 0)
    result = client.ask()
    assert (result.status, result.header) == (Result.OK, sent)
    client.set(max_map_age=30.0)
    assert "max_map_age is 30 s" in client.ask().text
    for _ in range(3):
        client.send(sample)
    assert "max_cloud_age is 0.1 s" in client.ask().text
    client.plug_in()


def test_the_demo_prints_a_grasp_and_draws_it(tmp_path):
    command = [installed("par3d-demo"), "--start-node", "--picture", tmp_path / "demo.png"]
    assert (
        "Best of"
        in subprocess.run(
            command, stdout=subprocess.PIPE, text=True, timeout=400, check=True
        ).stdout
    )
    assert (tmp_path / "demo.png").stat().st_size > 10_000
