"""A client of the node: publish the sample scene and a command, and show what comes back."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import rclpy
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header, String

from par3d_model import Grasp, Gripper, Par3dError, read_cloud
from par3d_model.picture import draw
from par3d_model.sample import SAMPLE_CLOUD
from par3d_model.upright_cloud import make_upright
from par3d_ros.cloud_messages import to_message
from par3d_ros.msg import Result
from par3d_ros.poses import from_pose
from par3d_ros.result_messages import STATUS_NAMES, point_labels

_FRAME = "camera_link"
_TIMEOUT_SECONDS = 900  # the first start downloads the LLM


class _Demo(Node):
    def __init__(self, command: str, target: str) -> None:
        super().__init__("par3d_demo")
        self.cloud = read_cloud(SAMPLE_CLOUD)
        self.result: Result | None = None
        self._message, self._command = to_message(Header(frame_id=_FRAME), self.cloud), command
        self._points = self.create_publisher(PointCloud2, f"{target}/points", 1)
        self._commands = self.create_publisher(String, f"{target}/command", 1)
        self.create_subscription(Result, f"{target}/result", self._on_result, 10)
        self.create_timer(0.5, self._tick)
        self._ticks_connected = 0

    def _tick(self) -> None:
        self._message.header.stamp = self.get_clock().now().to_msg()
        self._points.publish(self._message)
        self._ticks_connected += self._commands.get_subscription_count() > 0
        if self._ticks_connected == 3:  # by now the node has discovered this one too
            self._commands.publish(String(data=self._command))

    def _on_result(self, result: Result) -> None:
        if result.command == self._command:
            self.result = result


@contextmanager
def _own_node(namespace: str) -> Iterator[subprocess.Popen[bytes]]:
    command = [sys.executable, "-m", "par3d_ros.cli", "--ros-args", "-r", f"__ns:={namespace}"]
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.terminate()


def run_demo(command: str, picture: Path | None, stay: bool, start_node: bool) -> int:
    # In its own namespace, the sample's grasp cannot reach a robot that follows a running node.
    namespace = f"/demo_{os.getpid()}"
    with _own_node(namespace) if start_node else nullcontext() as process:
        demo = _Demo(command, f"{namespace}/par3d" if start_node else "par3d")
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while demo.result is None:
            if time.monotonic() > deadline or (process and process.poll() is not None):
                raise Par3dError("The par3d node did not answer. Start it, or read its log.")
            rclpy.spin_once(demo, timeout_sec=0.2)
        _present(demo, demo.result, picture)
        if stay:
            rclpy.spin(demo)
    return 0 if demo.result.status in (Result.OK, Result.NOT_ASKED) else 1


def _present(demo: _Demo, result: Result, picture: Path | None) -> None:
    print(f"{result.command}\n{STATUS_NAMES[result.status]}: {result.text}")
    for target in result.targets:
        whole, part = len(target.object_indices), len(target.part_indices)
        print(f"{target.name}: {whole} points, {part} on the part")
    best = [Grasp(from_pose(each.pose), each.width, each.score) for each in result.grasps[:1]]
    for grasp in best:
        print(f"Best of {len(result.grasps)} grasps, in {result.header.frame_id}: {grasp}")
    if picture:
        labels, caption = point_labels(result, len(demo.cloud)), f"{result.command}\n{result.text}"
        draw(picture, make_upright(demo.cloud, None, (0, 0, 0)), labels, best, Gripper(), caption)
        print(f"Wrote {picture}")
    sys.stdout.flush()
