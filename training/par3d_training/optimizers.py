"""The optimizers and learning-rate curve of a schedule."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import nn

from par3d_training.muon import Muon
from par3d_training.recipe import Schedule

_SMALLEST_HIDDEN_SIDE = 16


def rate_factor(schedule: Schedule, step: int) -> float:
    left = min(1.0, (1 - step / schedule.steps) / schedule.decay_share)
    decayed = {
        "linear": left,
        "cosine": (1 - math.cos(math.pi * left)) / 2,
        "polynomial": left**0.9,
    }[schedule.decay]
    return decayed * min(1.0, (step + 1) / (schedule.warmup_steps + 1))


class Optimizers:
    def __init__(self, parameters: dict[str, nn.Parameter], schedule: Schedule) -> None:
        self.schedule, self.parameters = schedule, list(parameters.values())
        hidden = {
            name: parameter
            for name, parameter in parameters.items()
            if schedule.optimizer == "muon" and _is_hidden_matrix(name, parameter)
        }
        rest = [parameter for name, parameter in parameters.items() if name not in hidden]
        groups: list[dict[str, Any]] = [
            {"params": [each for each in rest if each.ndim > 1]},
            {"params": [each for each in rest if each.ndim <= 1], "weight_decay": 0.0},
        ]
        decay = schedule.weight_decay
        self.each: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(groups, betas=schedule.betas, weight_decay=decay, fused=True)
        ]
        # Muon takes only matrices, so it updates flat views of the convolution kernels.
        self.views = [(each, each.detach().flatten(1)) for each in hidden.values()]
        if hidden:
            self.each.append(Muon([view for _, view in self.views], decay))

    def step(self, step: int) -> None:
        """Apply and clear the gradients."""
        nn.utils.clip_grad_norm_(self.parameters, self.schedule.gradient_clip, True, foreach=True)
        for parameter, view in self.views:
            view.grad = None if parameter.grad is None else parameter.grad.flatten(1)
        for optimizer in self.each:
            for group in optimizer.param_groups:
                group["lr"] = self.schedule.learning_rate * rate_factor(self.schedule, step)
            optimizer.step()
        for parameter in self.parameters:
            parameter.grad = None


def _is_hidden_matrix(name: str, parameter: nn.Parameter) -> bool:
    if parameter.ndim < 2 or any(word in name for word in ("head.", "embed", "token")):
        return False
    return min(parameter.flatten(1).shape) >= _SMALLEST_HIDDEN_SIDE
