"""A cloud as it arrived, and whether it is fresh enough to move a robot on."""

from __future__ import annotations

import time
from dataclasses import dataclass, field

import numpy as np
from rclpy.clock import ROSClock
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from par3d_ros.faults import Fault
from par3d_ros.msg import Result
from par3d_ros.parameters import Parameters

# A cloud that is older than this on arrival was stamped by another clock, and not just delayed.
_LONGEST_DELAY, _OLDEST_MAP = 10.0, 10 * 365 * 86400.0


@dataclass(frozen=True, eq=False)
class Received:
    topic: str
    """Empty for a goal's own cloud."""
    message: PointCloud2
    is_map: bool
    """It is meant to last: latched and not one of a stream, or a goal's own."""
    at: float
    """Seconds on the node's clock."""
    at_steady: float = field(default_factory=time.monotonic)
    poses: dict[str, np.ndarray] = field(default_factory=dict)
    """TF frames at its stamp, kept because a map outlives TF's history."""

    @property
    def frame(self) -> str:
        return self.message.header.frame_id.lstrip("/")  # bags from ROS 1 have the slash

    @property
    def stamp(self) -> int:
        """Nanoseconds; zero if it has none."""
        return self.message.header.stamp.sec * 10**9 + self.message.header.stamp.nanosec

    @property
    def moment(self) -> float:
        """When it was taken, as far as is known."""
        return self.stamp / 1e9 if self.stamp else self.at

    def result_header(self, parameters: Parameters) -> Header:
        header = self.message.header
        return Header(stamp=header.stamp, frame_id=parameters.fixed_frame or header.frame_id)

    def staleness(self, clock: ROSClock, parameters: Parameters) -> Fault | None:
        name, limit, now = "max_cloud_age", parameters.max_cloud_age, seconds(clock)
        if self.is_map and parameters.max_map_age > limit:
            name, limit = "max_map_age", parameters.max_map_age
        if not now:
            text = "use_sim_time is set, but nothing publishes /clock. Play a bag with --clock."
            return Fault(Result.CLOCK_SKEW, text)
        lead, lag = (self.moment - now if self.stamp else 0.0), self.at - self.moment
        longest = max(limit, _OLDEST_MAP if self.is_map else _LONGEST_DELAY)
        if lead > parameters.max_cloud_age or lag > longest:
            when = f"{lead:.1f} s in the future" if lead > 0 else f"{lag:.1f} s in the past"
            return Fault(
                Result.CLOCK_SKEW,
                f"The cloud's stamp is {when}. Synchronise the clocks, or for a bag or a "
                "simulator set use_sim_time on every node.",
            )
        waited = now - self.at if clock.ros_time_is_active else time.monotonic() - self.at_steady
        if waited > limit:
            age, fix = f"arrived {waited:.1f} s ago", "Check that it is still published"
        elif now - self.moment > limit:
            age, fix = f"is stamped {now - self.moment:.1f} s in the past", "Cut its delay"
        else:
            return None
        text = f"The cloud {age}, and {name} is {limit:g} s. {fix}, or raise that parameter."
        return Fault(Result.STALE, text)


def seconds(clock: ROSClock) -> float:
    return clock.now().nanoseconds / 1e9
