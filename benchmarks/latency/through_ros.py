"""The node as a process of its own, over DDS on this machine."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.duration import Duration
from std_msgs.msg import Header, String

from latency.meters import Runs, now, take_peak, timed
from latency.workload import FIRST_COMMAND, GRASP_COMMANDS
from par3d_model import Cloud
from par3d_ros.action import Perceive
from par3d_ros.cloud_messages import to_message
from par3d_ros.result_messages import ANSWERED

sys.path.append(str(Path(__file__).parents[2] / "test"))
os.environ.setdefault("AMENT_PREFIX_PATH", sys.prefix)

_PATIENCE = 600  # seconds
_TRIES = 5


class Robot:
    """Sends clouds and commands, and waits for the results."""

    def __init__(self, client: Any, started: float) -> None:
        self._client, self._random = client, np.random.default_rng(0)
        self.ready = now() - started
        """Seconds until the node had loaded its model."""
        client.plug_in()

    def measure(self, cloud: Cloud, repeats: int) -> dict[str, Runs]:
        """Each peak is the whole node's."""
        figures, commands, pid = {}, cycle(GRASP_COMMANDS), self._client.process.pid
        for name, ask in (("Topic", self._by_topic), ("Action", self._by_action)):
            take_peak(pid)
            seconds = [self._after_new_cloud(cloud, ask) for _ in range(repeats)]
            figures[f"{name}: cloud to grasp"] = Runs(seconds, take_peak(pid))
            further = timed(lambda ask=ask: ask(next(commands)), 2 * repeats)
            figures[f"{name}: further command"] = Runs(further.seconds, take_peak(pid))
        return figures

    def still_scene(self, cloud: Cloud, repeats: int) -> dict[str, Runs]:
        """Each cloud is new, but differs from the last only by noise."""
        self._client.set(encode_ahead=True)
        take_peak(self._client.process.pid)
        seconds = [self._after_new_cloud(cloud, self._by_topic) for _ in range(repeats + 1)][1:]
        self._client.set(encode_ahead=False)
        return {"Topic: still scene": Runs(seconds, take_peak(self._client.process.pid))}

    def _after_new_cloud(self, cloud: Cloud, ask: Callable[[str], Any]) -> float:
        """An answer about an older cloud would be quicker, and is not counted."""
        for _ in range(_TRIES):
            xyz = cloud.xyz * np.float32(self._random.normal(1, 1e-4))
            sent = self._client.send(to_message(Header(), Cloud(xyz, cloud.rgb)))
            self._client.camera.wait_for_all_acked(Duration(seconds=_PATIENCE))
            start = now()
            if ask(FIRST_COMMAND).header.stamp == sent.stamp:
                return now() - start
        raise TimeoutError(f"Clouds of {len(cloud):,} points do not reach the node in time.")

    def _by_topic(self, command: str) -> Any:
        self._client.heard.clear()
        self._client.commands.publish(String(data=command))
        return _answered(self._client.until(lambda: self._client.heard["result"], _PATIENCE)[0])

    def _by_action(self, command: str) -> Any:
        client = self._client
        client.heard.clear()
        goal = client.wait(client.action.send_goal_async(Perceive.Goal(command=command)))
        return _answered(client.wait(goal.get_result_async()).result.result)


def _answered(result: Any) -> Any:
    if result.status not in ANSWERED:
        raise RuntimeError(f"The node did not answer: {result.text}")
    return result


@contextmanager
def robot() -> Iterator[Robot]:
    from node_client import running_node

    started = now()
    settings = (f"max_cloud_age:={_PATIENCE}", "encode_ahead:=false")
    with running_node(f"/bench_{os.getpid()}", *settings, stdout=sys.stderr) as client:
        yield Robot(client, started)
