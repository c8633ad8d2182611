"""The figures as Markdown, as JSON and as a chart."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from latency.meters import Runs

if TYPE_CHECKING:
    from latency.speedups import Race

Rows = dict[str, dict[int, Runs]]
"""By name, and then by the cloud's count of points."""

START, END = "<!-- make bench writes from here -->", "<!-- to here -->"
_LEAST_PEAK = 1 << 20  # bytes; the allocator's own steps are about so large


@dataclass
class Report:
    setting: str = ""
    stages: Rows = field(default_factory=lambda: defaultdict(dict))
    interfaces: Rows = field(default_factory=lambda: defaultdict(dict))
    races: dict[str, Race] = field(default_factory=dict)
    others: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def scaling(self) -> dict[str, float]:
        """The most that any interface grows from one size to the next."""
        rows = [row.values() for row in self.interfaces.values()]
        steps = [step for row in rows for step in pairwise(row)]
        times = [large.median / small.median for small, large in steps]
        peaks = [large.peak / max(small.peak, _LEAST_PEAK) for small, large in steps]
        return {"time_scaling": max(times), "memory_scaling": max(peaks)} if steps else {}

    def figures(self) -> dict[str, object]:
        headline = {f"{name}_speedup": race.speedup for name, race in self.races.items()}
        headline |= self.scaling() | self.others
        rounded = {name: round(value, 2) for name, value in headline.items()}
        return {**rounded, "interfaces": _plain(self.interfaces), "stages": _plain(self.stages)}

    def markdown(self) -> str:
        races = [
            [f"`{name}_speedup`", _ms(race.ours), _ms(race.theirs), f"{race.speedup:.1f}"]
            for name, race in self.races.items()
        ]
        others = [
            [f"`{name}`", f"{value:.1f}"] for name, value in (self.scaling() | self.others).items()
        ]
        blocks = [
            f"{self.setting} Each cell is the median and p95 in ms, and then the peak memory.",
            _by_size("Interface", self.interfaces),
            _by_size("Stage", self.stages),
            _table(["Against a baseline", "Ours, ms", "Theirs, ms", "Speed-up"], races),
            _table(["Figure", "Value"], others),
            *self.notes,
        ]
        return "\n\n".join(filter(None, blocks))

    def draw(self, path: Path) -> None:
        from matplotlib import colormaps
        from matplotlib.figure import Figure

        figure = Figure((11, 4.5), layout="constrained")
        by_stage, by_interface = figure.subplots(1, 2, sharey=False)
        sizes = _sizes(self.stages)
        labels, tops = [f"{size:,}" for size in sizes], np.zeros(len(sizes))
        for (name, row), colour in zip(
            self.stages.items(), colormaps["tab20"](range(20)), strict=False
        ):
            heights = [1000 * runs.median for runs in row.values()]
            by_stage.bar(labels, heights, bottom=tops, label=name, color=colour)
            tops += heights
        by_stage.set(title="Stages", xlabel="Points", ylabel="Median, ms")
        by_stage.legend(fontsize="small", reverse=True, loc="upper left", bbox_to_anchor=(1, 1))
        for name, row in self.interfaces.items():
            medians, p95s = 1000 * np.array([(runs.median, runs.p95) for runs in row.values()]).T
            style = "o--" if "further" in name else "o-"
            by_interface.errorbar(
                [*row], medians, (0 * p95s, p95s - medians), fmt=style, label=name
            )
        by_interface.set(title="Interfaces", xlabel="Points", ylabel="Median and p95, ms")
        by_interface.loglog()
        by_interface.set_xticks(sizes, labels)
        by_interface.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=100)

    def write_into(self, page: Path) -> None:
        """Replace the page's figures, and the chart beside it."""
        self.draw(page.with_name("latency.png"))
        before, _, after = re.split(f"{START}|{END}", page.read_text("utf-8"))
        chart = "![Time by stage and by interface](latency.png)"
        page.write_text(f"{before}{START}\n\n{self.markdown()}\n\n{chart}\n\n{END}{after}", "utf-8")


def _sizes(rows: Rows) -> list[int]:
    return sorted({size for row in rows.values() for size in row})


def _by_size(heading: str, rows: Rows) -> str:
    def cell(runs: Runs | None) -> str:
        return f"{_ms(runs.median)} / {_ms(runs.p95)}, {runs.peak / 1e6:,.0f} MB" if runs else ""

    sizes = _sizes(rows)
    cells = [[name, *(cell(row.get(size)) for size in sizes)] for name, row in rows.items()]
    return _table([heading, *(f"{size:,} points" for size in sizes)], cells)


def _table(headings: list[str], rows: list[list[str]]) -> str:
    lines = [headings, ["---", *["---:"] * (len(headings) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""


def _ms(seconds: float) -> str:
    return f"{1000 * seconds:,.{int(seconds < 0.01)}f}"


def _plain(rows: Rows) -> dict[str, dict[int, dict[str, float]]]:
    return {
        re.sub(r"\W+", "_", name.lower()): {
            size: {
                "median_ms": round(1000 * runs.median, 1),
                "p95_ms": round(1000 * runs.p95, 1),
                "peak_mb": round(runs.peak / 1e6),
                "runs": len(runs.seconds),
            }
            for size, runs in row.items()
        }
        for name, row in rows.items()
    }
