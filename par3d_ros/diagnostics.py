"""The node's health, on /diagnostics and, when it changes, in the log."""

from __future__ import annotations

import re
import statistics
import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from par3d_ros.cloud_source import CloudSource
from par3d_ros.dispatcher import Dispatcher
from par3d_ros.feeds import Feeds
from par3d_ros.model_slot import ModelSlot
from par3d_ros.msg import Result
from par3d_ros.parameters import Parameters
from par3d_ros.received import seconds
from par3d_ros.result_messages import STATUS_NAMES

_OK, _WARN, _ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_STUCK_SECONDS = 30.0
_LOG_AFTER = 3  # reports in a row, so that a slow start or a flicker fills no log


class Diagnostics:
    def __init__(self, node: Node, feeds: Feeds, model: ModelSlot, dispatcher: Dispatcher) -> None:
        self._node, self._feeds, self._model, self._dispatcher = node, feeds, model, dispatcher
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._streaks: dict[str, tuple[str, int]] = {}
        self._logged: dict[str, str] = {}

    def publish(self, parameters: Parameters) -> None:
        clouds = [self._cloud(source, parameters) for source in self._feeds.sources]
        if any(each.level == _OK for each in clouds):  # the node carries on with the others
            for each in clouds:
                each.level = min(each.level, _WARN)
        statuses = [self._answers(parameters), *clouds]
        if parameters.fixed_frame:
            statuses.append(self._tf(parameters))
        for status in statuses:
            self._log(status)
            status.hardware_id = self._node.get_fully_qualified_name()
            status.name = f"{status.hardware_id.lstrip('/')}: {status.name}"
        report = DiagnosticArray(status=statuses)
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)

    def _cloud(self, source: CloudSource, parameters: Parameters) -> DiagnosticStatus:
        cloud, clock = source.newest, self._node.get_clock()
        values = {
            "rate (Hz)": f"{source.rate():.1f}",
            "publishers": str(self._node.count_publishers(source.topic)),
            "reliability": source.qos.reliability.name.lower(),
            "durability": source.qos.durability.name.lower(),
        }
        if cloud is None:
            return _status(source.topic, _ERROR, source.silence(), values)
        values["age (s)"] = f"{seconds(clock) - cloud.moment:.2f}"
        values["points"] = str(cloud.message.width * cloud.message.height)
        values["frame"] = cloud.frame
        stale = cloud.staleness(clock, parameters)
        if fault := stale.text if stale else self._feeds.bad_clouds.get(source.topic):
            return _status(source.topic, _ERROR, fault, values)
        return _status(source.topic, _OK, "Receiving clouds.", values)

    def _tf(self, parameters: Parameters) -> DiagnosticStatus:
        faults = list(self._feeds.missing_transforms.values())
        values = {"fixed frame": parameters.fixed_frame, "failures": str(self._feeds.tf_failures)}
        if not faults:
            return _status("TF", _OK, "No transform is missing.", values)
        level = _ERROR if len(faults) == len(self._feeds.sources) else _WARN
        return _status("TF", level, faults[0], values)

    def _answers(self, parameters: Parameters) -> DiagnosticStatus:
        model, dispatcher = self._model, self._dispatcher
        values = {
            "backend": model.backend or parameters.backend,
            "device": model.device,
            "waiting": str(len(dispatcher.requests)),
            "encodings": str(model.encodings),
        }
        if dispatcher.latencies:
            values["latency (s)"] = f"{statistics.median(dispatcher.latencies):.3f}"
        values |= {STATUS_NAMES[status]: str(times) for status, times in dispatcher.counts.items()}
        busy = time.monotonic() - (dispatcher.busy_since or time.monotonic())
        if model.load_error:
            level, text = _ERROR, model.load_error
        elif busy > _STUCK_SECONDS:
            level, text = _ERROR, f"One job has taken {busy:.0f} s so far."
        elif not self._feeds.sources:
            level, text = _WARN, "The node is not active."
        elif dispatcher.last_status in (Result.FAILED, Result.OUT_OF_MEMORY, Result.BUSY):
            level, text = _WARN, f"The last result was {STATUS_NAMES[dispatcher.last_status]}."
        else:
            level, text = _OK, "Ready."
        return _status("model", level, text, values)

    def _log(self, status: DiagnosticStatus) -> None:
        gist = "" if status.level == _OK else re.sub(r"[\d.]+", "#", status.message)
        last, streak = self._streaks.get(status.name, (gist, 0))
        streak = streak + 1 if gist == last else 1
        self._streaks[status.name] = gist, streak
        if streak >= _LOG_AFTER and gist != self._logged.get(status.name, ""):
            self._logged[status.name] = gist
            if gist:
                self._node.get_logger().warning(f"{status.name}: {status.message}")
            else:
                self._node.get_logger().info(f"{status.name}: {status.message}")


def _status(name: str, level: bytes, text: str, values: dict[str, str]) -> DiagnosticStatus:
    pairs = [KeyValue(key=key, value=value) for key, value in values.items()]
    return DiagnosticStatus(name=name, level=level, message=text, values=pairs)
