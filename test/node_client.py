"""A robot's side of the node's topics, over real DDS."""

import shutil
import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import rclpy
from geometry_msgs.msg import PoseArray, PoseStamped
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header, String

from par3d_ros.action import Perceive
from par3d_ros.cloud_messages import to_message
from par3d_ros.msg import Result

OUTPUTS = {
    "result": Result,
    "answer": String,
    "mask": PointCloud2,
    "grasp_target": PoseStamped,
    "grasps": PoseArray,
}


def installed(name):
    return shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name)


class Client:
    def __init__(self, namespace):
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context)
        self.node = rclpy.create_node("client", namespace=namespace, context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.heard, self.camera = defaultdict(list), None
        self.commands = self.node.create_publisher(String, "par3d/command", 100)
        self.action = ActionClient(self.node, Perceive, "par3d/perceive")
        for topic, kind in OUTPUTS.items():
            self.listen(topic, kind, 100)

    def listen(self, topic, kind, qos, name=None):
        self.node.create_subscription(
            kind, f"par3d/{topic}", lambda each: self.heard[name or topic].append(each), qos
        )

    def until(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, "timed out"
            self.executor.spin_once(0.01)
        return value

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def connect(self):
        self.until(
            lambda: self.commands.get_subscription_count() and self.action.server_is_ready(), 400
        )
        self.pause(1)

    def plug_in(self, qos=1, topic="par3d/points"):
        if self.camera:
            self.node.destroy_publisher(self.camera)
        self.camera = self.node.create_publisher(PointCloud2, topic, qos)
        self.pause(1.5)
        self.until(self.camera.get_subscription_count)

    def send(self, cloud, age=0):
        """Publish a cloud or a message, and return its header."""
        message = cloud if isinstance(cloud, PointCloud2) else to_message(Header(), cloud)
        message.header = Header(stamp=self.node.get_clock().now().to_msg(), frame_id="camera")
        message.header.stamp.sec -= age
        self.camera.publish(message)
        self.pause(0.5)
        return message.header

    def ask(self, command):
        self.heard.clear()
        self.commands.publish(String(data=command))
        result = self.until(
            lambda: self.heard["result"] and self.heard["answer"] and self.heard["result"][0]
        )
        self.pause(0.2)
        return result

    def wait(self, future):
        self.until(future.done)
        return future.result()

    def close(self):
        self.action.destroy()
        self.node.destroy_node()
        rclpy.shutdown(context=self.context)


@contextmanager
def running_node(namespace, *parameters):
    """The installed node as a process of its own, which must outlive the test and exit cleanly."""
    settings = [word for each in parameters for word in ("-p", each)]
    client = Client(namespace)
    with subprocess.Popen(
        [installed("par3d-node"), "--ros-args", "-r", f"__ns:={namespace}", *settings]
    ) as process:
        try:
            client.pid = process.pid
            client.connect()
            yield client
            assert process.poll() is None
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
        finally:
            process.kill()
            client.close()
