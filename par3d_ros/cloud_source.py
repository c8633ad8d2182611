"""The newest cloud on a topic, whatever its publisher's quality of service."""

from __future__ import annotations

from collections import deque

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks
from sensor_msgs.msg import PointCloud2

from par3d_ros.received import Received, seconds

_TYPE = "sensor_msgs/msg/PointCloud2"
_STREAM_CLOUDS, _STREAM_SECONDS = 3, 5.0  # so many within so long are a stream, latched or not


class CloudSource:
    def __init__(self, node: Node, topic: str) -> None:
        self._node, self._name, self.topic = node, topic, node.resolve_topic_name(topic)
        self._arrivals: deque[float] = deque(maxlen=15)
        self.newest: Received | None = None
        self._subscribe(self._matching_qos() or QoSProfile(depth=1))

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def match(self) -> None:
        qos = self._matching_qos()
        if qos and qos != self.qos:
            self.close()
            self._subscribe(qos)

    def forget(self) -> None:
        """After time has jumped. A map is kept, because it may never be sent again."""
        self._arrivals.clear()
        if self.newest and not self.newest.is_map:
            self.newest = None

    def rate(self) -> float:
        """Clouds a second, lately."""
        span = seconds(self._node.get_clock()) - self._arrivals[0] if self._arrivals else 0.0
        return (len(self._arrivals) - 1) / span if span > 0 else 0.0

    def silence(self) -> str:
        """Why there is no cloud."""
        kinds = {each.topic_type for each in self._node.get_publishers_info_by_topic(self.topic)}
        if _TYPE in kinds:
            text = f"No cloud has arrived on {self.topic} yet. Check that the camera is streaming."
            if self.qos.reliability == ReliabilityPolicy.BEST_EFFORT:
                text += (
                    " It is best effort, which loses large clouds: make it reliable, or start it "
                    "with config/fastdds_large_clouds.xml."
                )
            return text
        cause = f"{self.topic} is a {min(kinds)}" if kinds else f"nothing publishes {self.topic}"
        own = f"{self._node.get_fully_qualified_name()}/"
        others = [
            name
            for name, types in self._node.get_topic_names_and_types()
            if _TYPE in types and not name.startswith(own) and self._node.count_publishers(name)
        ]
        choice = f" to one of {', '.join(others[:5])}" if others else ""
        return f"No cloud has arrived: {cause}. Start the camera, or remap the topic{choice}."

    def _matching_qos(self) -> QoSProfile | None:
        """Best effort loses large clouds, but reliable does not hear a best-effort camera."""
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        offers = [each.qos_profile for each in publishers if each.topic_type == _TYPE]
        qos = QoSProfile(depth=1)
        if any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers):
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        if all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        return qos if offers else None

    def _subscribe(self, qos: QoSProfile) -> None:
        self.qos = qos
        self._arrivals.clear()
        # rclpy would warn of each mismatch, just before `match` mends it.
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        self._subscription = self._node.create_subscription(
            PointCloud2, self._name, self._store, qos, event_callbacks=quiet
        )

    def _store(self, message: PointCloud2) -> None:
        now = seconds(self._node.get_clock())
        self._arrivals.append(now)
        # Some cameras latch their stream, and must not get a map's long life when they stop.
        is_stream = sum(now - each < _STREAM_SECONDS for each in self._arrivals) >= _STREAM_CLOUDS
        is_latched = self.qos.durability == DurabilityPolicy.TRANSIENT_LOCAL
        self.newest = Received(self.topic, message, is_latched and not is_stream, now)
