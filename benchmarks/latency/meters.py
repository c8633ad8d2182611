"""Wall-clock time and resident memory, on Linux."""

from __future__ import annotations

import ctypes
import gc
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np


@dataclass
class Runs:
    seconds: list[float] = field(default_factory=list)
    peak: int = 0
    """Bytes."""

    @property
    def median(self) -> float:
        return float(np.median(self.seconds))

    @property
    def p95(self) -> float:
        return float(np.percentile(self.seconds, 95))


def now() -> float:
    """Once the GPU, if one is in use, has caught up."""
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def seconds_for(run: Callable[[], object]) -> float:
    start = now()
    run()
    return now() - start


def timed(run: Callable[[], object], repeats: int) -> Runs:
    """After one run that is not counted."""
    return Runs([seconds_for(run) for _ in range(repeats + 1)][1:])


def take_peak(pid: int | str = "self") -> int:
    """A process's most resident bytes since this was last called."""
    peak = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    return peak


def resting_memory() -> int:
    """This process's resident bytes, once it has handed back what it does not use."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    take_peak()
    return take_peak()


class StageMeter:
    """Charges each moment to the innermost stage that is running."""

    def __init__(self, outermost: str, with_memory: bool = False) -> None:
        """Reading the peaks takes time, so a run gives either memory or fair times."""
        self.seconds: dict[str, float] = defaultdict(float)
        self.peaks: dict[str, int] = defaultdict(int)
        self._running, self._with_memory, self._since = [outermost], with_memory, now()

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self.charge()
        self._running.append(name)
        try:
            yield
        finally:
            self.charge()
            self._running.pop()

    def charge(self) -> None:
        name, before, self._since = self._running[-1], self._since, now()
        self.seconds[name] += self._since - before
        if self._with_memory:
            self.peaks[name] = max(self.peaks[name], take_peak())
