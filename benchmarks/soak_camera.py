"""The soak's robot: a 640 x 480 camera at 15 Hz and its TF, either of which can be made to fail."""

from __future__ import annotations

import threading
import time
from itertools import count

import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from scipy.spatial import KDTree
from sensor_msgs.msg import PointCloud2
from tf2_msgs.msg import TFMessage

from driver_clouds import from_driver
from node_client import header, rigid, transform
from par3d_model import read_cloud
from par3d_model.cloud_files.ply import read_ply
from par3d_model.sample import SAMPLE_CLOUD
from par3d_model.upright_cloud import make_upright

HEIGHT, WIDTH, RATE = 480, 640, 15
_SHIFTS = np.array([(0, 0, 0), (0, 0.2, 0)])  # where the scene stands, in the camera's frame
_NOISY_FRAMES = 3


class Camera:
    def __init__(self, node: Node) -> None:
        self._node, sample = node, read_cloud(SAMPLE_CLOUD)
        self._pose = rigid(move=(0, 0, 0.5))
        self._pose[:3, :3] = make_upright(sample, None, None).rotation
        with SAMPLE_CLOUD.open("rb") as file:
            self._mug = KDTree(sample.xyz[read_ply(file)["label"] > 0])
        random, index = np.random.default_rng(0), np.linspace(0, len(sample) - 1, HEIGHT * WIDTH)
        xyz, rgb = sample.xyz[index.astype(int)], sample.rgb[index.astype(int)]

        def frame(shift: np.ndarray, scale: float = 1) -> PointCloud2:
            noisy = (xyz + shift + random.normal(0, 0.0005, xyz.shape)) * scale
            return from_driver("realsense_orbbec", noisy, rgb, height=HEIGHT)

        self._frames = [[frame(shift) for _ in range(_NOISY_FRAMES)] for shift in _SHIFTS]
        self.malformed = [frame(_SHIFTS[0], scale) for scale in (1, 1, 1, 1000, np.nan)]
        self.malformed[0].data = self.malformed[0].data[:-7]
        self.malformed[1].fields = []
        self.malformed[2].height = 2**31
        self.place, self.has_tf = 0, True
        self.broken: PointCloud2 | None = None
        """Sent in place of each frame."""
        self.sent = 0
        self.streamed_seconds = 0.0
        self._places: dict[tuple[int, int], int] = {}
        self._tf = node.create_publisher(TFMessage, "/tf", 100)
        self._thread: threading.Thread | None = None
        self._stop = threading.Event()

    def start(self, best_effort: bool = False) -> None:
        self._stop.clear()
        qos = qos_profile_sensor_data if best_effort else QoSProfile(depth=1)
        self._publisher = self._node.create_publisher(PointCloud2, "par3d/points", qos)
        self._thread = threading.Thread(target=self._stream)
        self._thread.start()

    def stop(self) -> None:
        if self._thread:
            self._stop.set()
            self._thread.join()
            self._node.destroy_publisher(self._publisher)
            self._thread = None

    def shows_mug_at(self, stamp: tuple[int, int], position: np.ndarray) -> bool:
        """A sound cloud had this stamp, and in it the mug was at this place in the base frame."""
        if stamp not in self._places:
            return False
        seen = (position - self._pose[:3, 3]) @ self._pose[:3, :3] - _SHIFTS[self._places[stamp]]
        return bool(self._mug.query(seen)[0] < 0.05)

    def _stream(self) -> None:
        start = time.monotonic()
        for tick in count():
            if self._stop.wait(start + tick / RATE - time.monotonic()):
                break
            now, place, broken = time.time(), self.place, self.broken
            message = broken or self._frames[place][tick % _NOISY_FRAMES]
            message.header = header("camera", now - 0.03)
            if not broken:
                self._places[message.header.stamp.sec, message.header.stamp.nanosec] = place
            self._publisher.publish(message)
            if self.has_tf:
                self._tf.publish(
                    TFMessage(transforms=[transform("base", "camera", self._pose, now)])
                )
            self.sent += 1
        self.streamed_seconds += time.monotonic() - start
