"""The training loop that every stage shares, in one process or several."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from par3d_model.errors import ConfigError
from par3d_training import checkpoints, processes
from par3d_training.forking import FORK
from par3d_training.optimizers import Optimizers
from par3d_training.progress import Progress
from par3d_training.recipe import Schedule

CHECKPOINT = "checkpoint.pt"
_LOG_STEPS = 100

Losses = dict[str, Tensor]


@dataclass(frozen=True)
class Task:
    """What one stage learns, and from what."""

    parameters: dict[str, nn.Parameter]
    """Under their names in the whole model."""
    sample: Callable[[int], Any]
    """A batch. It depends on its number alone, so a run sees the same data however it is resumed,
    and in any number of processes."""
    losses: Callable[[Any], Losses]
    """`loss` is minimised; the other entries are only logged."""
    samples_in_workers: bool = False
    frozen: str = ""
    """A fingerprint of the weights that this stage builds on."""
    epoch: int = 0
    """Batches in one pass over the data; zero where it is drawn afresh."""
    check: Callable[[], dict[str, float]] | None = None
    """Scores on held-out data. Every process calls it."""


class _Batches(Dataset[Any]):
    def __init__(self, sample: Callable[[int], Any]) -> None:
        self.sample = sample

    def __getitem__(self, number: int) -> tuple[int, Any]:
        return number, self.sample(number)


def _unchanged(sample: Any) -> Any:
    return sample


class _Learned(nn.Module):
    """All that data parallelism sees of a model: what learns, and a call that gives a loss."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.each = nn.ParameterList(task.parameters.values())

    def forward(self, losses: Callable[[], Losses]) -> Losses:
        found = losses()
        return {name: each if name == "loss" else each.detach() for name, each in found.items()}


class Gradients:
    """Adds the gradient of the mean loss of all processes' batches to a task's parameters."""

    def __init__(self, task: Task, seed: int) -> None:
        self.task, self.seed = task, seed
        self.learned: Any = processes.averaging(_Learned(task))

    def of(self, batches: list[tuple[int, Any]]) -> list[Losses]:
        """For this process's numbered batches."""
        found = []
        for number, batch in batches:
            is_shared = processes.count() == 1 or number == batches[-1][0]
            with nullcontext() if is_shared else self.learned.no_sync():
                torch.manual_seed(self.seed << 32 | number)
                found.append(self.learned(partial(self.task.losses, batch)))
                (found[-1]["loss"] / len(batches)).backward()
        return found


def train(task: Task, schedule: Schedule, folder: Path, seed: int, workers: int) -> None:
    """Train to the end of the schedule. `task` holds the weights of any checkpoint in `folder`."""
    schedule, path = schedule.over(task.epoch), folder / CHECKPOINT
    own_batches, left_over = divmod(schedule.batches, processes.count())
    if left_over:
        raise ConfigError(
            f"{processes.count()} processes cannot share a step of {schedule.batches} batches. "
            f"Set {folder.name}.batches to a multiple of {processes.count()}."
        )
    optimizers, gradients = Optimizers(task.parameters, schedule), Gradients(task, seed)
    done = _resume(optimizers, path)
    numbers = range(done * schedule.batches, schedule.steps * schedule.batches)
    batches = iter(_loader(task, processes.share(numbers), workers))
    checks = {schedule.steps * (each + 1) // schedule.checks for each in range(schedule.checks)}
    saved_at = time.monotonic()
    with Progress(folder, done, schedule.steps) as progress:
        for step in range(done + 1, schedule.steps + 1):
            progress.add(gradients.of(list(islice(batches, own_batches))))
            optimizers.step(step - 1)
            is_last = step == schedule.steps
            if step % _LOG_STEPS == 0 or is_last:
                progress.log(step)
            if task.check and step in checks:
                progress.report(step, task.check())
            is_due = is_last or time.monotonic() - saved_at > schedule.save_seconds
            if is_due and processes.is_first():
                _save(task, optimizers, step, path)
                saved_at = time.monotonic()
    processes.wait()


def _loader(task: Task, numbers: Any, workers: int) -> DataLoader[Any]:
    workers = workers if task.samples_in_workers else 0
    return DataLoader(
        _Batches(task.sample),
        batch_size=None,
        sampler=numbers,
        num_workers=workers,
        multiprocessing_context=FORK if workers else None,
        prefetch_factor=3 if workers else None,
        collate_fn=_unchanged,
        pin_memory=workers > 0 and next(iter(task.parameters.values())).is_cuda,
    )


def _save(task: Task, optimizers: Optimizers, done: int, path: Path) -> None:
    content = {
        "step": done,
        "batches": optimizers.schedule.batches,
        "processes": processes.count(),
        "weights": {name: parameter.detach() for name, parameter in task.parameters.items()},
        "optimizers": [optimizer.state_dict() for optimizer in optimizers.each],
        "frozen": task.frozen,
    }
    checkpoints.save(content, path)


def _resume(optimizers: Optimizers, path: Path) -> int:
    if processes.is_first():
        checkpoints.remove_partials(path)
    if not path.exists():
        return 0
    checkpoint = checkpoints.load(path)
    if (batches := checkpoint.get("batches", 1)) != optimizers.schedule.batches:
        raise ConfigError(
            f"{path} was trained with `batches: {batches}`, and another number would skip or "
            "repeat data. Set it back; the number of processes may change."
        )
    for optimizer, state in zip(optimizers.each, checkpoint["optimizers"], strict=True):
        optimizer.load_state_dict(state)
    return int(checkpoint["step"])
