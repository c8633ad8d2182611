"""The cloud topics together: which clouds take part in an answer, and why the others do not."""

from __future__ import annotations

import math
import time
from contextlib import suppress

from rclpy.clock import JumpThreshold
from rclpy.duration import Duration
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from std_msgs.msg import Header

from par3d_model import CloudError, ConfigError
from par3d_ros.cloud_source import CloudSource
from par3d_ros.faults import Fault
from par3d_ros.msg import Result, Source
from par3d_ros.parameters import Parameters
from par3d_ros.received import Received
from par3d_ros.snapshot import Snapshot, View, read_view
from par3d_ros.transforms import POLL_SECONDS, Transforms

_PATIENCE_SECONDS = 1.0  # a cloud that was sent just before its command may arrive after it
_BRIEF_SECONDS = 0.1
_JUMP_SECONDS = 0.1  # a smaller step back is a clock being trimmed
_BACKLOG_SECONDS = 0.3


class Feeds:
    """`snapshot` is for the worker's thread, and the rest for the executor's."""

    def __init__(self, node: Node, parameters: Parameters) -> None:
        self._node, self._clock, self._topics = node, node.get_clock(), parameters.cloud_topics
        _check_topics(node, self._topics)
        frame = parameters.fixed_frame
        self._transforms = Transforms(node, frame) if frame else None
        self.sources: list[CloudSource] = []
        self.bad_clouds: dict[str, str] = {}
        """By topic, why the last cloud that was read from it could not be used."""
        self.missing_transforms: dict[str, str] = {}
        self.tf_failures = 0
        self._views: dict[str, View] = {}
        self._probes: dict[str, Received] = {}
        self._forget_again_at = math.inf
        threshold = JumpThreshold(
            min_forward=None, min_backward=Duration(seconds=-_JUMP_SECONDS), on_clock_change=True
        )
        self._jumps = self._clock.create_jump_callback(threshold, post_callback=self._on_jump)

    def open(self) -> None:
        self.sources = [CloudSource(self._node, topic) for topic in self._topics]

    def close(self) -> None:
        for source in self.sources:
            source.close()
        self.sources, self._views, self._probes = [], {}, {}
        self.bad_clouds, self.missing_transforms = {}, {}

    def tick(self, parameters: Parameters) -> None:
        if self._transforms and time.monotonic() > self._forget_again_at:
            self._transforms.forget()  # what was sent before a jump, but arrived after it
            self._forget_again_at = math.inf
        for source in self.sources:
            source.match()
            if self._transforms and source.newest:
                self._probe(self._transforms, source.newest, parameters)

    def snapshot(
        self, parameters: Parameters, own: Received | None = None, *, patient: bool = True
    ) -> Snapshot:
        """Of a goal's own cloud, or the fresh ones, or failing those the stale ones."""
        sources = [] if own else self.sources
        if not (own or sources):
            raise Fault(Result.INACTIVE, "The node was deactivated.")
        if patient and sources:
            self._await_clouds(sources, parameters)
        clouds = {each.topic: each.newest for each in sources} or {"": own}
        arrived = [each for each in clouds.values() if each]
        wait = parameters.tf_timeout if patient else min(parameters.tf_timeout, _BRIEF_SECONDS)
        views, faults = self._read(arrived, parameters, time.monotonic() + wait)
        for source in sources:
            if clouds[source.topic] is None:
                faults[source.topic] = Fault(Result.NO_CLOUD, source.silence())
        listed = _listed(clouds, views, faults)
        if not views:
            latest = max(arrived, key=lambda each: each.at_steady, default=None)
            fault = faults[latest.topic if latest else sources[0].topic]
            header = latest.result_header(parameters) if latest else Header()
            raise Fault(fault.status, fault.text, header=header, sources=listed)
        return Snapshot(views, listed, parameters)

    def staleness(self, snapshot: Snapshot) -> Fault | None:
        ages = (
            each.received.staleness(self._clock, snapshot.parameters) for each in snapshot.views
        )
        return next(filter(None, ages), None)

    def _await_clouds(self, sources: list[CloudSource], parameters: Parameters) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            clouds = filter(None, (each.newest for each in sources))
            fresh = [each for each in clouds if not each.staleness(self._clock, parameters)]
            if fresh and not _laggards(fresh, parameters):
                return
            time.sleep(POLL_SECONDS)

    def _read(
        self, clouds: list[Received], parameters: Parameters, deadline: float
    ) -> tuple[list[View], dict[str, Fault]]:
        ages = {each.topic: each.staleness(self._clock, parameters) for each in clouds}
        views, faults = [], {}
        for cloud in clouds:
            if (age := ages[cloud.topic]) and not all(ages.values()):
                faults[cloud.topic] = age
                continue
            try:
                views.append(self._view(cloud, parameters, deadline))
            except Fault as fault:
                # A cloud from another time has no transform either, but that is not the cause.
                cause = age if age and fault.status != Result.BAD_CLOUD else fault
                faults[cloud.topic] = Fault(cause.status, cause.text)  # a traceback pins the cloud
        faults |= _laggards([view.received for view in views], parameters)
        return [view for view in views if view.received.topic not in faults], faults

    def _view(self, cloud: Received, parameters: Parameters, deadline: float) -> View:
        view = self._views.get(cloud.topic)
        if view is None or view.received is not cloud or view.parameters != parameters:
            if self._transforms:
                self._transforms.locate(cloud, parameters, deadline)
            try:
                view = self._views[cloud.topic] = read_view(cloud, parameters)
            except CloudError as error:
                self.bad_clouds[cloud.topic] = str(error)
                raise Fault(Result.BAD_CLOUD, str(error)) from error
            self.bad_clouds.pop(cloud.topic, None)
        return view

    def _probe(self, transforms: Transforms, newest: Received, parameters: Parameters) -> None:
        """Place a cloud now and then, for the diagnostics and before TF forgets a map's stamp."""
        probe = self._probes.setdefault(newest.topic, newest)
        if time.monotonic() < probe.at_steady + parameters.tf_timeout:
            return
        del self._probes[newest.topic]
        try:
            transforms.locate(probe, parameters)
            self.missing_transforms.pop(newest.topic, None)
        except Fault as fault:
            self.missing_transforms[newest.topic] = fault.text
            self.tf_failures += 1

    def _on_jump(self, _: object) -> None:
        self._node.get_logger().warning("Time jumped. Earlier clouds and transforms are dropped.")
        self._forget_again_at = time.monotonic() + _BACKLOG_SECONDS
        self._probes.clear()
        for source in self.sources:
            source.forget()
        if self._transforms:
            self._transforms.forget()


def _check_topics(node: Node, topics: tuple[str, ...]) -> None:
    with suppress(InvalidTopicNameException, ValueError, RuntimeError):
        if len({node.resolve_topic_name(topic) for topic in topics}) == len(topics):
            return
    raise ConfigError(f"cloud_topics must be valid, different topic names, not {list(topics)}.")


def _laggards(clouds: list[Received], parameters: Parameters) -> dict[str, Fault]:
    """A map is of no particular moment."""
    moments = {each.topic: each.moment for each in clouds if not each.is_map}
    lags = {topic: max(moments.values()) - moment for topic, moment in moments.items()}
    return {
        topic: Fault(
            Result.STALE,
            f"The cloud is {lag:.2f} s older than the newest, and max_skew is "
            f"{parameters.max_skew:g} s.",
        )
        for topic, lag in lags.items()
        if lag > parameters.max_skew
    }


def _listed(
    clouds: dict[str, Received | None], views: list[View], faults: dict[str, Fault]
) -> list[Source]:
    counts = {view.received.topic: len(view.cloud) for view in views}
    sources, first = [], 0
    for topic, cloud in clouds.items():
        source = Source(topic=topic)
        if cloud:
            source.header = cloud.message.header
        if topic in faults:
            source.fault = faults[topic].text
        else:
            source.first_index, source.point_count = first, counts[topic]
            first += counts[topic]
        sources.append(source)
    return sources
