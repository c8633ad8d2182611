"""The training loop that every stage shares."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from par3d_training import checkpoints
from par3d_training.optimizers import Optimizers
from par3d_training.recipe import Schedule

CHECKPOINT = "checkpoint.pt"
_SAVE_SECONDS = 60
_LOG_STEPS = 100


@dataclass(frozen=True)
class Task:
    """What one stage learns, and from what."""

    parameters: dict[str, nn.Parameter]
    """Under their names in the whole model."""
    sample: Callable[[int], Any]
    """A step's data. It depends on the step alone, so a resumed run sees the same data."""
    losses: Callable[[Any], dict[str, Tensor]]
    """`loss` is minimised; the other entries are only logged."""
    samples_in_workers: bool = False
    frozen: str = ""
    """A fingerprint of the weights that this stage builds on."""


class _Steps(Dataset[Any]):
    def __init__(self, sample: Callable[[int], Any]) -> None:
        self.sample = sample

    def __getitem__(self, step: int) -> Any:
        return self.sample(step)


def _unchanged(sample: Any) -> Any:
    return sample


def train(task: Task, schedule: Schedule, folder: Path, seed: int, workers: int) -> None:
    """Train to the end of the schedule. `task` holds the weights of any checkpoint in `folder`."""
    optimizers = Optimizers(task.parameters, schedule)
    done = _resume(optimizers, folder / CHECKPOINT)
    steps = range(done, schedule.steps)
    workers = workers if task.samples_in_workers else 0
    samples = DataLoader(
        _Steps(task.sample),
        batch_size=None,
        sampler=steps,
        num_workers=workers,
        prefetch_factor=3 if workers else None,
        collate_fn=_unchanged,
        pin_memory=workers > 0 and next(iter(task.parameters.values())).is_cuda,
    )
    recent: dict[str, list[Tensor]] = defaultdict(list)
    saved_at = time.monotonic()
    with (
        SummaryWriter(str(folder), purge_step=done + 1) as curves,
        tqdm(desc=folder.name, initial=done, total=schedule.steps, mininterval=5) as bar,
    ):
        for step, sample in zip(steps, samples, strict=True):
            torch.manual_seed(seed << 32 | step)
            losses = task.losses(sample)
            losses["loss"].backward()
            optimizers.step(step)
            for name, value in losses.items():
                recent[name].append(value.detach())
            is_last = step + 1 == schedule.steps
            if (step + 1) % _LOG_STEPS == 0 or is_last:
                means = {name: float(torch.stack(values).mean()) for name, values in recent.items()}
                for name, mean in means.items():
                    curves.add_scalar(name, mean, step + 1)
                bar.set_postfix(means, refresh=False)
                recent.clear()
            if time.monotonic() - saved_at > _SAVE_SECONDS or is_last:
                _save(task, optimizers, step + 1, folder / CHECKPOINT)
                saved_at = time.monotonic()
            bar.update()


def _save(task: Task, optimizers: Optimizers, done: int, path: Path) -> None:
    weights = {name: parameter.detach() for name, parameter in task.parameters.items()}
    states = [optimizer.state_dict() for optimizer in optimizers.each]
    content = {"step": done, "weights": weights, "optimizers": states, "frozen": task.frozen}
    checkpoints.save(content, path)


def _resume(optimizers: Optimizers, path: Path) -> int:
    if not path.exists():
        return 0
    checkpoint = checkpoints.load(path)
    for optimizer, state in zip(optimizers.each, checkpoint["optimizers"], strict=True):
        optimizer.load_state_dict(state)
    return int(checkpoint["step"])
