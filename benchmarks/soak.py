"""Run the node for ten minutes among everything that goes wrong on a robot, and check its results.

Run it with `make soak`, or `make soak MINUTES=2` for a short run. The node's log is out/soak.log.
"""

from __future__ import annotations

import json
import os
import statistics
import sys
import time
from collections import Counter
from itertools import count, cycle
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[1] / "test"))
os.environ.setdefault("AMENT_PREFIX_PATH", sys.prefix)
os.environ.setdefault("ROS_DOMAIN_ID", "97")  # its /tf must not reach anything else here

import numpy as np
from std_msgs.msg import String

from node_client import HANDLE, Client, interrupt, kilobytes, running_node
from par3d_ros.action import Perceive
from par3d_ros.msg import Result
from par3d_ros.parameters import Parameters
from par3d_ros.poses import from_vector
from par3d_ros.result_messages import STATUS_NAMES
from soak_camera import Camera

LOG = Path("out/soak.log")
MAX_AGE = Parameters().max_cloud_age
DELIVERY_SECONDS = 0.25  # from the node's last look at the clock to this process's
COMMANDS_A_MINUTE, MAX_GROWTH = 50, 0.05
WORDINGS = (HANDLE, "pick up the mug", "grab the hammer", "find the mug")


class Soak:
    def __init__(self, client: Client) -> None:
        self.client, self.camera = client, Camera(client.node)
        self.owed: Counter[str] = Counter()
        self.goals: list[Any] = []
        self.ids: list[int] = []
        self.statuses: Counter[str] = Counter()
        self.memory: list[int] = []
        self.latencies: list[float] = []
        self.ages: list[float] = []
        self.commands = self.stale_grasps = self.unrecovered = 0
        self.wordings = cycle(WORDINGS)
        client.node.create_subscription(Result, "par3d/result", self.on_result, 1000)

    def on_result(self, result: Result) -> None:
        self.last = result
        self.owed[result.command] -= 1
        self.ids.append(result.id)
        self.statuses[STATUS_NAMES[result.status]] += 1
        if result.grasps:
            stamp = result.header.stamp.sec, result.header.stamp.nanosec
            self.ages.append(time.time() - stamp[0] - stamp[1] / 1e9)
            is_true = self.camera.shows_mug_at(stamp, from_vector(result.grasps[0].pose.position))
            self.stale_grasps += self.ages[-1] > MAX_AGE + DELIVERY_SECONDS or not is_true

    def send(self, command: str | None = None, as_goal: bool = False, **goal: Any) -> Any:
        command = next(self.wordings) if command is None else command
        self.owed[command] += 1
        self.commands += 1
        if not as_goal:
            return self.client.commands.publish(String(data=command))
        sent = self.client.action.send_goal_async(Perceive.Goal(command=command, **goal))
        handle = self.client.wait(sent)
        self.goals.append(handle.get_result_async())
        return handle

    def drain(self) -> None:
        """Results that are still missing after a minute are counted, in the end."""
        deadline = time.monotonic() + 60
        self.client.until(
            lambda: len(self.ids) >= self.commands or time.monotonic() > deadline, seconds=70
        )
        self.client.heard.clear()

    def ask(self, command: str | None = None, as_goal: bool = False, **goal: Any) -> None:
        self.send(command, as_goal, **goal)
        self.drain()

    def ask_for(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.ask(HANDLE)
            self.client.pause(0.1)

    def recover(self) -> None:
        """After each fault, grasps must come again."""
        self.client.pause(1)
        for _ in range(3):
            self.ask(HANDLE)
            if self.last.status == Result.OK:
                return
        self.unrecovered += 1

    def steady_work(self, _: int) -> None:
        for number in range(24):
            if number % 8 == 0:
                self.camera.place = 1 - self.camera.place
            start = time.monotonic()
            self.ask(as_goal=number % 3 == 0)
            self.latencies.append(time.monotonic() - start)
            self.memory.append(kilobytes(self.client.process.pid))

    def malformed_input(self, _: int) -> None:
        for message in self.camera.malformed:
            self.camera.broken = message
            self.ask_for(0.4)
        self.camera.broken = None
        self.ask(HANDLE, as_goal=True, cloud=self.camera.malformed[0])
        for command in ("", "\x07\x1b", "grasp " * 10_000):
            self.ask(command)

    def burst(self, _: int) -> None:
        for _ in range(40):
            self.send()
        self.drain()

    def cancellations(self, _: int) -> None:
        for delay in (0, 0.02, 0.1, 0.3, 1):
            handles = [self.send(HANDLE, as_goal=True) for _ in range(2)]
            self.client.pause(delay)
            for handle in handles:
                self.client.wait(handle.cancel_goal_async())
            self.drain()

    def camera_restart(self, round_number: int) -> None:
        self.camera.stop()
        self.ask_for(MAX_AGE + 2)
        self.camera.place = 1 - self.camera.place
        self.camera.start(best_effort=round_number % 2 == 0)

    def missing_tf(self, _: int) -> None:
        self.camera.has_tf = False
        self.ask_for(2)
        self.camera.has_tf = True

    def lifecycle(self, round_number: int) -> None:
        unloads = ["cleanup", "configure"] if round_number % 2 == 0 else []
        for transition in ("deactivate", *unloads, "activate"):
            for number in range(3):
                self.send(as_goal=number == 0)
            self.unrecovered += not self.client.change_state(transition)
        self.drain()

    def run(self, seconds: float) -> dict[str, Any]:
        faults = [self.malformed_input, self.burst, self.cancellations]
        faults += [self.camera_restart, self.missing_tf, self.lifecycle]
        self.camera.start()
        self.recover()
        start = time.monotonic()
        for round_number in count():
            if time.monotonic() > start + seconds:
                break
            for phase in (self.steady_work, *faults):
                phase(round_number)
                self.recover()
            took, size = time.monotonic() - start, self.memory[-1] // 1000
            print(f"{took:4.0f} s: {self.commands} commands, {size} MB", flush=True)
        self.client.pause(1)
        took, lost = time.monotonic() - start, sum(not each.done() for each in self.goals)
        # In fifths of the run: the first is warm-up, and the last is compared with the second.
        _, early, _, _, late = map(np.median, np.array_split(self.memory, 5))
        for _ in range(3):
            self.send(HANDLE)
        self.client.pause(0.1)
        exit_seconds = interrupt(self.client)
        self.camera.stop()
        self.drain()
        return {
            "minutes": round(took / 60, 1),
            "clouds": self.camera.sent,
            "camera_hz": round(self.camera.sent / self.camera.streamed_seconds, 1),
            "commands": self.commands,
            "crashes": int(self.client.process.returncode != 0),
            "tracebacks": LOG.read_text().count("Traceback"),
            "without_result": sum(max(each, 0) for each in self.owed.values()) + lost,
            "extra_results": sum(max(-each, 0) for each in self.owed.values())
            + (len(self.ids) - len(set(self.ids))),
            "stale_grasps": self.stale_grasps,
            "unrecovered": self.unrecovered,
            "oldest_grasp_s": round(max(self.ages), 2),
            "median_latency_s": round(statistics.median(self.latencies), 2),
            "memory_mb": round(late / 1000),
            "memory_growth": round(float(late / early - 1), 4),
            "ctrl_c_s": round(exit_seconds, 2),
            "statuses": dict(self.statuses.most_common()),
        }


def main() -> int:
    minutes = float(sys.argv[1]) if sys.argv[1:] else 10.0
    LOG.parent.mkdir(exist_ok=True)
    namespace = f"/soak_{os.getpid()}"
    with LOG.open("w") as log, running_node(namespace, "fixed_frame:=base", stderr=log) as client:
        soak = Soak(client)
        try:
            figures = soak.run(60 * minutes)
        finally:
            soak.camera.stop()
    counts = ("crashes", "tracebacks", "without_result", "extra_results", "stale_grasps")
    figures["passed"] = (
        not any(figures[name] for name in (*counts, "unrecovered"))
        and figures["commands"] >= COMMANDS_A_MINUTE * minutes
        and figures["memory_growth"] < MAX_GROWTH
        and figures["ctrl_c_s"] < 2
    )
    for name, value in figures.items():
        print(f"{name:18} {value}")
    print(json.dumps(figures))
    return not figures["passed"]


if __name__ == "__main__":
    sys.exit(main())
