"""Runs where ROS 2's `launch` packages are installed, as they are on a stock ROS 2."""

from pathlib import Path

import pytest

launch_pytest = pytest.importorskip("launch_pytest")
from ament_index_python.packages import get_package_share_directory  # noqa: E402
from launch import LaunchDescription  # noqa: E402
from launch.actions import IncludeLaunchDescription  # noqa: E402

from node_client import Client  # noqa: E402
from par3d_ros.msg import Result  # noqa: E402


@launch_pytest.fixture
def demo_on_a_camera_topic():
    file = Path(get_package_share_directory("par3d_ros"), "launch", "perceive.launch.py")
    arguments = {"demo": "true", "cloud_topic": "/camera/points"}
    include = IncludeLaunchDescription(str(file), launch_arguments=arguments.items())
    return LaunchDescription([include, launch_pytest.actions.ReadyToTest()])


@pytest.mark.launch(fixture=demo_on_a_camera_topic)
def test_the_launched_demo_gets_a_grasp():
    client = Client("/")
    try:
        (result,) = client.until(lambda: client.heard["result"], 400)
        assert (result.command, result.status) == ("grasp the mug handle", Result.OK)
        assert (
            client.until(lambda: client.heard["grasp_target"])[0].header.frame_id == "camera_link"
        )
        listeners = client.node.get_subscriptions_info_by_topic("/camera/points")
        assert [each.node_name for each in listeners] == ["par3d"]
    finally:
        client.close()
