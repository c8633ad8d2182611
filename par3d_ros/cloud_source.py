"""The newest cloud on a topic, whatever its publisher's quality of service."""

from __future__ import annotations

import threading
import time
from dataclasses import dataclass

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.time import Time
from sensor_msgs.msg import PointCloud2

_TOPIC = "~/points"
_MATCH_SECONDS = 0.25
_PATIENCE_SECONDS = 1.0  # a cloud that was sent just before its command may arrive after it


@dataclass(frozen=True)
class Received:
    message: PointCloud2
    at: float
    """`time.monotonic()`."""


class CloudSource:
    def __init__(self, node: Node, max_age: float) -> None:
        self._node, self._max_age = node, max_age
        self._arrived = threading.Condition()
        self._newest: Received | None = None
        self._subscribe(QoSProfile(depth=1))
        node.create_timer(
            _MATCH_SECONDS, self._match, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    def newest(self) -> Received | None:
        """Waits briefly if there is none, or only a stale one. Not for the executor's thread."""
        with self._arrived:
            self._arrived.wait_for(
                lambda: self._newest and not self.staleness(self._newest), _PATIENCE_SECONDS
            )
            return self._newest

    def staleness(self, cloud: Received) -> str | None:
        """Why a robot should not move on this cloud, if it should not."""
        stamp, limit = Time.from_msg(cloud.message.header.stamp).nanoseconds, self._max_age
        by_stamp = (self._node.get_clock().now().nanoseconds - stamp) / 1e9 if stamp else 0.0
        if (waited := time.monotonic() - cloud.at) > limit:
            return (
                f"The last cloud arrived {waited:.1f} s ago, and max_cloud_age is {limit:g} s. "
                "Check that the camera is streaming, or raise that parameter."
            )
        if abs(by_stamp) > limit:
            when = f"{abs(by_stamp):.1f} s in the {'past' if by_stamp > 0 else 'future'}"
            return (
                f"The cloud's stamp is {when}, and max_cloud_age is {limit:g} s. "
                "Synchronise the clocks, or for a bag or a simulator set use_sim_time."
            )
        return None

    def silence(self) -> str:
        """Why there is no cloud."""
        if self._node.count_publishers(self.topic):
            return f"No cloud has arrived on {self.topic} yet. Check that the camera is streaming."
        return (
            f"No cloud has arrived: nothing publishes {self.topic}. Start the camera, or remap it."
        )

    def _subscribe(self, qos: QoSProfile) -> None:
        self._qos = qos
        self._subscription = self._node.create_subscription(PointCloud2, _TOPIC, self._store, qos)
        self.topic = self._subscription.topic_name

    def _store(self, message: PointCloud2) -> None:
        with self._arrived:
            self._newest = Received(message, time.monotonic())
            self._arrived.notify_all()

    def _match(self) -> None:
        """Best effort loses large clouds, but reliable does not hear a best-effort camera."""
        offers = [each.qos_profile for each in self._node.get_publishers_info_by_topic(self.topic)]
        qos = QoSProfile(depth=1)
        if any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers):
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        if all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        if offers and qos != self._qos:
            self._node.destroy_subscription(self._subscription)
            self._subscribe(qos)
