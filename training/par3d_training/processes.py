"""The processes that `torchrun` starts. Without it there is one, and nothing here communicates."""

from __future__ import annotations

import atexit
import gc
import os
import time
from collections.abc import Sequence
from datetime import timedelta
from functools import cache
from typing import TypeVar

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from accelerate.utils import gather_object
from torch import distributed, nn

from par3d_model.errors import ConfigError
from par3d_model.network.devices import choose_device

Item = TypeVar("Item")
_DRAIN_SECONDS = 1.0
_PATIENCE = timedelta(hours=2)  # one process may be done with its share of an evaluation early


def count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def rank() -> int:
    return int(os.environ.get("RANK", 0)) if count() > 1 else 0


def is_first() -> bool:
    """The first process alone writes checkpoints and prints."""
    return rank() == 0


def share(items: Sequence[Item]) -> Sequence[Item]:
    return items[rank() :: count()]


def start(device: str | None) -> torch.device:
    """Join the other processes, and give this one's device."""
    chosen = choose_device(device)
    if count() == 1:
        return chosen
    if chosen.index is not None:
        raise ConfigError(
            f"Each process takes its own GPU, so leave out '{device}', and choose the GPUs with "
            "CUDA_VISIBLE_DEVICES."
        )
    own = _accelerator(chosen.type).device
    return own if own.type == "cuda" else chosen


@cache
def _accelerator(device_type: str) -> Accelerator:
    # A batch without masks leaves the segmentation MLP unused, and one without labels the heads.
    handlers = [
        DistributedDataParallelKwargs(find_unused_parameters=True),
        InitProcessGroupKwargs("gloo" if device_type == "cpu" else "nccl", timeout=_PATIENCE),
    ]
    accelerator = Accelerator(cpu=device_type == "cpu", kwargs_handlers=handlers)
    atexit.register(_leave, accelerator)
    return accelerator


def _leave(accelerator: Accelerator) -> None:
    """gloo's threads take the GIL to free their last tensors, and abort a process that is already
    ending. A barrier would give them time too, but would hang after a failure."""
    gc.collect()
    accelerator.state.destroy_process_group()
    time.sleep(_DRAIN_SECONDS)


def averaging(module: nn.Module) -> nn.Module:
    """The module, with its gradients averaged over the processes."""
    if count() == 1:
        return module
    return _accelerator(next(module.parameters()).device.type).prepare_model(module)


def gathered(own: Item) -> list[Item]:
    """What each process gives."""
    return gather_object([own]) if count() > 1 else [own]


def wait() -> None:
    if count() > 1:
        distributed.barrier()
