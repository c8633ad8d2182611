"""A robot's side of the node's topics, over real DDS."""

import shutil
import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseArray, PoseStamped, TransformStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import Log
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header, String

from par3d_ros.action import Perceive
from par3d_ros.cloud_messages import to_message
from par3d_ros.msg import Result
from par3d_ros.poses import to_transform

FAULTY = [sys.executable, Path(__file__).with_name("faulty_node.py")]
HANDLE = "grasp the mug handle"
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
OUTPUTS = {
    "result": Result,
    "answer": String,
    "mask": PointCloud2,
    "grasp_target": PoseStamped,
    "grasps": PoseArray,
}


def installed(name):
    return shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name)


def rigid(turn=(0, 0, 0), move=(0, 0, 0)):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_rotvec(turn).as_matrix(), move
    return pose


def header(frame, seconds):
    return Header(frame_id=frame, stamp=Time(seconds=seconds).to_msg())


def transform(parent, child, pose, seconds=0):
    return TransformStamped(
        header=header(parent, seconds), child_frame_id=child, transform=to_transform(pose)
    )


def kilobytes(pid, field="VmRSS"):
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0])


class Client:
    def __init__(self, namespace):
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context)
        self.node = rclpy.create_node("client", namespace=namespace, context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.heard, self.camera, self.log, self._services = defaultdict(list), None, [], {}
        self.commands = self.node.create_publisher(String, "par3d/command", 1000)
        self.action = ActionClient(self.node, Perceive, "par3d/perceive")
        for topic, kind in OUTPUTS.items():
            self.listen(topic, kind, 1000)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)
        self.node.create_subscription(Log, "/rosout", lambda each: self.log.append(each.msg), 1000)

    def listen(self, topic, kind, qos):
        return self.node.create_subscription(
            kind, f"par3d/{topic}", lambda each: self.heard[topic].append(each), qos
        )

    def until(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, "timed out"
            self.executor.spin_once(0.01)
        return value

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end, seconds + 60)

    def wait(self, future):
        self.until(future.done, 200)
        return future.result()

    def connect(self):
        self.until(
            lambda: self.commands.get_subscription_count() and self.action.server_is_ready(), 400
        )
        self.pause(1)

    def call(self, kind, name, **request):
        if name not in self._services:
            self._services[name] = self.node.create_client(kind, f"par3d/{name}")
            self.until(self._services[name].service_is_ready)
        return self.wait(self._services[name].call_async(kind.Request(**request)))

    def settle(self):
        """Let the node take in what has been sent, and this side what it has published."""
        self.pause(0.15)
        self.call(GetParameters, "get_parameters")

    def set(self, **values):
        changes = [
            Parameter(name, value=value).to_parameter_msg() for name, value in values.items()
        ]
        name = "set_parameters_atomically"
        return self.call(SetParametersAtomically, name, parameters=changes).result

    def change_state(self, name):
        """By a transition's label or its id."""
        transition = Transition(label=name) if isinstance(name, str) else Transition(id=name)
        return self.call(ChangeState, "change_state", transition=transition).success

    def diagnosis(self, name, condition=lambda _: True):
        """The next report on a subject that meets a condition: its values, level and message."""
        self.settle()
        reports = self.heard[name] = []
        return self.until(lambda: next(filter(condition, reports), None))

    def _on_diagnostics(self, report):
        for status in report.status:
            if status.hardware_id == f"{self.node.get_namespace().rstrip('/')}/par3d":
                values = {each.key: each.value for each in status.values}
                values |= {"level": ord(status.level), "message": status.message}
                self.heard[status.name.partition(": ")[2]].append(values)

    def publisher(self, topic, qos=1):
        """For clouds, once the node has matched it."""
        publisher = self.node.create_publisher(PointCloud2, topic, qos)
        wanted = publisher.qos_profile.reliability, publisher.qos_profile.durability

        def is_matched():
            listeners = self.node.get_subscriptions_info_by_topic(publisher.topic_name)
            found = [
                (each.qos_profile.reliability, each.qos_profile.durability) for each in listeners
            ]
            return found == [wanted] and publisher.get_subscription_count()

        self.until(is_matched)
        self.settle()
        return publisher

    def plug_in(self, qos=1):
        if self.camera:
            self.node.destroy_publisher(self.camera)
        self.camera = self.publisher("par3d/points", qos)

    def send(self, cloud, age=0, frame="camera", stamp=None, camera=None):
        """Publish a cloud or a message, and return its header."""
        message = cloud if isinstance(cloud, PointCloud2) else to_message(Header(), cloud)
        message.header = header(frame, time.time() - age if stamp is None else stamp)
        (camera or self.camera).publish(message)
        self.settle()
        return message.header

    def ask(self, command=HANDLE):
        self.heard.clear()
        self.commands.publish(String(data=command))
        return self.answered()

    def answered(self):
        self.until(lambda: self.heard["result"] and self.heard["answer"], 200)
        self.settle()
        return self.heard["result"][0]

    def perceive(self, command=HANDLE, **goal):
        """The outcome of a goal, whose feedback goes into `heard`."""
        self.heard.clear()
        sent = self.action.send_goal_async(
            Perceive.Goal(command=command, **goal),
            lambda each: self.heard["feedback"].append(each.feedback.stage),
        )
        outcome = self.wait(self.wait(sent).get_result_async())
        self.answered()
        return outcome.status, outcome.result.result

    def close(self):
        self.action.destroy()
        self.node.destroy_node()
        rclpy.shutdown(context=self.context)


@contextmanager
def running_node(namespace, *parameters, program=None, **streams):
    """The installed node as a process of its own, which must outlive the test and exit cleanly."""
    settings = [word for each in parameters for word in ("-p", each)]
    arguments = ["--ros-args", "-r", f"__ns:={namespace}", *settings]
    client = Client(namespace)
    with subprocess.Popen(
        [*(program or [installed("par3d-node")]), *arguments], **streams
    ) as process:
        try:
            client.process, client.interrupted = process, False
            client.connect()
            yield client
            assert client.interrupted or process.poll() is None
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(30)
            finally:
                process.kill()
                client.close()
    assert process.returncode == 0


def interrupt(client):
    """Seconds from Ctrl-C to the end of the process."""
    client.interrupted, start = True, time.monotonic()
    client.process.send_signal(signal.SIGINT)
    client.until(lambda: client.process.poll() is not None)
    return time.monotonic() - start
