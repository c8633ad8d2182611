"""The node's states, its start without a model or a camera, faults in inference, and Ctrl-C."""

import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from par3d_model.model_folder import BUNDLED

pytest.importorskip("rclpy")
from action_msgs.msg import GoalStatus
from lifecycle_msgs.srv import GetState
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String

from node_client import FAULTY, installed, interrupt, kilobytes, running_node
from par3d_ros.action import Perceive
from par3d_ros.msg import Result

PATIENT = "max_cloud_age:=100"


def state(client):
    return client.call(GetState, "get_state").current_state.label


def test_a_manager_takes_it_through_its_states(tmp_path, sample):
    model = tmp_path / "model"
    with running_node("/managed", "autostart:=false", f"model:={model}", PATIENT) as client:
        assert (state(client), client.ask().status) == ("unconfigured", Result.INACTIVE)
        assert not client.change_state("configure")
        assert str(model) in client.diagnosis("model")["message"]
        shutil.copytree(BUNDLED, model)
        assert client.change_state("configure")
        assert (state(client), client.perceive()[1].status) == ("inactive", Result.INACTIVE)
        assert client.change_state("activate")
        assert not client.change_state("configure")
        assert not client.change_state(1)
        client.plug_in()
        client.send(sample)
        first = client.ask()
        assert first.status == Result.OK

        client.heard.clear()
        for _ in range(10):
            client.commands.publish(String(data="find the mug"))
        client.until(lambda: client.heard["result"])
        assert client.change_state("deactivate")
        client.until(lambda: len(client.heard["result"]) == 10)
        assert client.heard["result"][-1].status == Result.INACTIVE
        client.until(lambda: not client.camera.get_subscription_count())

        loaded = kilobytes(client.process.pid)
        assert client.change_state("cleanup")
        assert kilobytes(client.process.pid) < loaded - 100_000
        assert client.change_state("configure") and client.change_state("activate")
        client.plug_in()
        client.send(sample)
        assert client.ask().grasps == first.grasps
        assert client.change_state("shutdown")
        assert (state(client), client.ask().status) == ("finalized", Result.INACTIVE)


def test_it_outlives_a_missing_model_camera_and_faults_and_stops_at_once(tmp_path, sample):
    model, points = tmp_path / "model", "/late/par3d/points"
    with running_node("/late", f"model:={model}", PATIENT, program=FAULTY) as client:
        result = client.ask()
        assert (result.status, str(model) in result.text) == (Result.NO_MODEL, True)
        shutil.copytree(BUNDLED, model)
        client.node.create_publisher(PointCloud2, "/depth/points", 1)
        client.node.create_subscription(PointCloud2, "/only/heard", print, 1)
        result = client.ask()
        assert result.status == Result.NO_CLOUD
        assert f"nothing publishes {points}" in result.text
        assert result.text.endswith("to one of /depth/points.")
        assert client.diagnosis(points)["message"] == result.text
        client.until(
            lambda: any("nothing publishes" in line for line in client.log if line[0] != "#")
        )
        client.plug_in(qos_profile_sensor_data)
        assert "fastdds_large_clouds.xml" in client.diagnosis(points)["message"]

        client.plug_in()
        client.send(sample)
        for command, status in [
            ("fill the gpu", Result.OUT_OF_MEMORY),
            ("fill the cpu", Result.OUT_OF_MEMORY),
            ("mismatch", Result.FAILED),
        ]:
            assert client.ask(command).status == status
            assert client.ask().status == Result.OK

        stages = []
        hung, waiting = (
            client.wait(client.action.send_goal_async(Perceive.Goal(command="hang"), stages.append))
            for _ in range(2)
        )
        client.until(lambda: "answering" in [each.feedback.stage for each in stages])
        client.wait(hung.cancel_goal_async())
        assert client.wait(hung.get_result_async()).status == GoalStatus.STATUS_CANCELED
        outcome = waiting.get_result_async()
        client.settle()
        maps = Path(f"/proc/{client.process.pid}/maps").read_text().splitlines()
        shared = {Path(line.split()[5]) for line in maps if "/dev/shm/fastrtps" in line}
        assert interrupt(client) < 2
        assert client.wait(outcome).result.result.status == Result.INACTIVE
        assert not all(each.exists() for each in shared)  # its own segments are gone


def test_ctrl_c_does_not_wait_for_the_model_to_load():
    with subprocess.Popen([installed("par3d-node")], stderr=subprocess.PIPE, text=True) as process:
        try:
            next(line for line in process.stderr if "Loading the model" in line)
            process.send_signal(signal.SIGINT)
            assert process.wait(2) == 0
        finally:
            process.kill()
        assert "Traceback" not in process.stderr.read()
