"""Time a cloud and a command through Python, the command line, a topic and an action.

Run it with `make bench` on an idle machine. `make bench CLOUD=FILE` uses your own capture, which
should show one mug with its handle.
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from par3d_model import Cloud, Perceiver, Status, read_cloud
from par3d_model.cloud_files.ply import write_ply
from par3d_model.sample import SAMPLE_CLOUD, SAMPLE_COMMAND

sys.path.append(str(Path(__file__).parents[1] / "test"))
os.environ.setdefault("AMENT_PREFIX_PATH", sys.prefix)

FURTHER_COMMAND = "pick up the mug"
REPEATS = 7


def median_seconds(run: Callable[[], object], repeats: int = REPEATS) -> float:
    """After one run that is not counted."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def denser(cloud: Cloud, times: int) -> Cloud:
    xyz = np.repeat(cloud.xyz, times, axis=0)
    rgb = None if cloud.rgb is None else np.repeat(cloud.rgb, times, axis=0)
    return Cloud(xyz + np.random.default_rng(0).normal(0, 0.0005, xyz.shape), rgb)


def through_python(cloud: Cloud) -> dict[str, float]:
    perceiver, large = Perceiver.load(), denser(cloud, 10)
    scene = perceiver.observe(cloud)
    if (result := perceiver.ask(scene, SAMPLE_COMMAND)).status is not Status.OK:
        sys.exit(f"A refusal is quicker than a grasp, so this cloud will not do: {result.text}")

    def first(cloud: Cloud) -> float:
        return median_seconds(lambda: perceiver.ask(perceiver.observe(cloud), SAMPLE_COMMAND))

    return {
        "python_cloud_to_grasp_s": first(cloud),
        "python_further_command_s": median_seconds(lambda: perceiver.ask(scene, FURTHER_COMMAND)),
        "python_ten_times_the_points_s": first(large),
    }


def through_command_line(cloud: Cloud) -> dict[str, float]:
    from node_client import installed

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "cloud.ply")
        write_ply(file, cloud, np.zeros(len(cloud), np.uint8))
        command = [installed("par3d"), "ask", file, SAMPLE_COMMAND]
        seconds = median_seconds(
            lambda: subprocess.run(command, check=True, capture_output=True), 3
        )
    return {"command_line_s": seconds}


def through_ros(cloud: Cloud) -> dict[str, float]:
    from std_msgs.msg import String

    from node_client import kilobytes, running_node
    from par3d_ros.action import Perceive

    settings = ("max_cloud_age:=600", "encode_ahead:=false")
    with running_node(f"/bench_{os.getpid()}", *settings) as client:
        client.plug_in()

        def topic(command: str) -> None:
            client.heard.clear()
            client.commands.publish(String(data=command))
            client.until(lambda: client.heard["grasp_target"])

        def action(command: str) -> None:
            goal = client.wait(client.action.send_goal_async(Perceive.Goal(command=command)))
            client.wait(goal.get_result_async())

        def after_new_clouds(ask: Callable[[str], None]) -> float:
            times = []
            for _ in range(REPEATS):
                client.send(Cloud(cloud.xyz * random.normal(1, 1e-4, (len(cloud), 1)), cloud.rgb))
                start = time.perf_counter()
                ask(SAMPLE_COMMAND)
                times.append(time.perf_counter() - start)
            return statistics.median(times)

        figures, random = {}, np.random.default_rng(0)
        for ask in (topic, action):
            figures[f"{ask.__name__}_cloud_to_grasp_s"] = after_new_clouds(ask)
            further = median_seconds(lambda ask=ask: ask(FURTHER_COMMAND))
            figures[f"{ask.__name__}_further_command_s"] = further
        client.set(encode_ahead=True)
        figures["topic_still_scene_s"] = after_new_clouds(topic)
        return figures | {"node_peak_gb": kilobytes(client.process.pid, "VmHWM") / 1e6}


def main() -> None:
    cloud = read_cloud(sys.argv[1]) if sys.argv[1:] else denser(read_cloud(SAMPLE_CLOUD), 4)
    figures = through_python(cloud) | through_command_line(cloud) | through_ros(cloud)
    print(f"{len(cloud):,} points, {len(os.sched_getaffinity(0))} cores")
    for name, value in figures.items():
        print(f"{name:32} {value:6.2f}")
    print(json.dumps({name: round(value, 3) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
