"""Time each stage and each interface at three sizes of cloud, and against baselines.

Run it with `make bench` on an idle machine.
"""

from __future__ import annotations

import argparse
import json
import os
import re
from pathlib import Path

from latency.command_line import through_command_line
from latency.meters import Runs
from latency.report import Report, Rows
from latency.workload import GRASP_COMMANDS, resampled
from par3d_model import Cloud, read_cloud
from par3d_model.sample import SAMPLE_CLOUD

_PARTS = ("cli", "ros", "python", "baselines", "paper")
_ROOT = Path(__file__).parents[2]
_LARGE = 1_000_000  # points, from which there are half as many runs


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cloud", type=Path, default=SAMPLE_CLOUD, help="one mug, with its handle")
    parser.add_argument("--sizes", type=int, nargs="+", default=[30_000, 300_000, 3_000_000])
    parser.add_argument("--repeats", type=int, default=10, help="runs of each thing")
    parser.add_argument(
        "--parts", nargs="+", choices=_PARTS, default=_PARTS, help="paper runs only on a GPU"
    )
    parser.add_argument("--docs", action="store_true", help="write into docs/performance.md")
    return parser


class Bench:
    def __init__(self, source: Cloud, sizes: list[int], repeats: int) -> None:
        self.report, self._repeats = Report(), repeats
        self._clouds = [resampled(source, size) for size in sorted(sizes)]
        self._middle = self._clouds[len(sizes) // 2]

    def command_line(self) -> None:
        through_command_line(self._clouds[0], 1)  # a first start compiles and caches the kernels
        for cloud in self._clouds:
            runs = through_command_line(cloud, -(-self._repeats // 4))
            _add(self.report.interfaces, cloud, {"Command line": runs})

    def ros(self) -> None:
        from latency.through_ros import robot

        with robot() as client:
            self.report.others["node_ready_s"] = client.ready
            for cloud in self._clouds:
                _add(self.report.interfaces, cloud, client.measure(cloud, self._runs(cloud)))
                if cloud is self._middle:
                    _add(self.report.interfaces, cloud, client.still_scene(cloud, self._repeats))

    def in_process(self, parts: list[str]) -> None:
        from latency.in_process import by_stage, through_python
        from latency.speedups import against_baselines
        from par3d_model import Perceiver

        perceiver, report = Perceiver.load(), self.report
        report.setting += f" The encoder runs in {perceiver.backend} on {perceiver.network.device}."
        for cloud in self._clouds if "python" in parts else []:
            for result in perceiver.ask_all(perceiver.observe(cloud), [*GRASP_COMMANDS]):
                if not result.grasps:
                    report.notes.append(
                        f"At {len(cloud):,} points a command is refused, which is quicker than a "
                        f"grasp: {result.text}"
                    )
            _add(report.interfaces, cloud, through_python(perceiver, cloud, self._runs(cloud)))
            _add(
                report.stages, cloud, by_stage(perceiver, cloud, self._runs(cloud), "ros" in parts)
            )
        if "baselines" in parts:
            report.races |= against_baselines(perceiver, self._middle, self._repeats)

    def paper(self) -> None:
        import torch

        if torch.cuda.is_available():
            from latency.paper_sizes import at_paper_sizes

            self.report.setting += f" The GPU is an {torch.cuda.get_device_name()}."
            self.report.others |= at_paper_sizes(torch.device("cuda"), self._repeats)

    def _runs(self, cloud: Cloud) -> int:
        return self._repeats if len(cloud) < _LARGE else -(-self._repeats // 2)


def _add(rows: Rows, cloud: Cloud, figures: dict[str, Runs]) -> None:
    for name, runs in figures.items():
        rows[name][len(cloud)] = runs


def _machine() -> str:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{len(os.sched_getaffinity(0))} cores of {name[1] if name else os.uname().machine}"


def main() -> None:
    args = _parser().parse_args()
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # as the node and the command line do
    bench = Bench(read_cloud(args.cloud), args.sizes, args.repeats)
    report = bench.report
    report.setting = f"`{args.cloud.name}` on {_machine()}."
    if "cli" in args.parts:
        bench.command_line()
    if "ros" in args.parts:
        bench.ros()
    if {"python", "baselines"} & {*args.parts}:
        bench.in_process(args.parts)
    if "paper" in args.parts:
        bench.paper()
    print(report.markdown(), json.dumps(report.figures()), sep="\n\n", flush=True)
    if report.stages:
        report.draw(_ROOT / "out" / "latency.png")
    if args.docs:
        report.write_into(_ROOT / "docs" / "performance.md")


if __name__ == "__main__":
    main()
