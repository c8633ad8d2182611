"""A stage's progress bar and curves, over all processes."""

from __future__ import annotations

import json
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from torch import Tensor
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from par3d_training import processes
from par3d_training.checkpoints import whole_or_absent

CHECK = "check.json"


class Progress:
    def __init__(self, folder: Path, done: int, steps: int) -> None:
        self.folder, is_first = folder, processes.is_first()
        self.recent: dict[str, list[Tensor]] = defaultdict(list)
        self.curves = SummaryWriter(str(folder), purge_step=done + 1) if is_first else None
        self.bar = tqdm(
            desc=folder.name, initial=done, total=steps, mininterval=5, disable=not is_first
        )

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        self.bar.close()
        if self.curves:
            self.curves.close()

    def add(self, step: list[dict[str, Tensor]]) -> None:
        for losses in step:
            for name, value in losses.items():
                self.recent[name].append(value.detach())
        self.bar.update()

    def log(self, step: int) -> None:
        """The mean of each loss, over the batches since the last call that have it."""
        shares = processes.gathered(
            {name: [*map(float, each)] for name, each in self.recent.items()}
        )
        self.recent.clear()
        means = {
            name: fmean(value for share in shares for value in share.get(name, ()))
            for name in dict.fromkeys(name for share in shares for name in share)
        }
        self._plot(step, means)
        self.bar.set_postfix(means, refresh=False)

    def report(self, step: int, scores: dict[str, float]) -> None:
        self._plot(step, scores)
        if processes.is_first():
            line = json.dumps({"step": step, **scores})
            self.bar.write(line)
            with whole_or_absent(self.folder / CHECK) as file:
                file.write(f"{line}\n".encode())

    def _plot(self, step: int, values: dict[str, float]) -> None:
        if self.curves:
            for name, value in values.items():
                self.curves.add_scalar(name, value, step)
