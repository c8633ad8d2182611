"""PyTorch's Muon, with the matrices of each shape taken together.

A LoRA is a hundred small matrices, which one by one take longer than the backward pass. PyTorch's
own step also insists on bfloat16, which many CPUs only emulate.
"""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

from par3d_model.network.devices import fast_dtype


class Muon(torch.optim.Muon):
    def __init__(self, matrices: list[Tensor], weight_decay: float) -> None:
        super().__init__(
            matrices, weight_decay=weight_decay, ns_steps=4, adjust_lr_fn="match_rms_adamw"
        )

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        by_shape = defaultdict(list)
        for matrix in group["params"]:
            if matrix.grad is not None:
                by_shape[matrix.shape].append(matrix)
                if "momentum_buffer" not in self.state[matrix]:
                    self.state[matrix]["momentum_buffer"] = torch.zeros_like(matrix)
        for shape, matrices in by_shape.items():
            gradients = [each.grad for each in matrices]
            momenta = [self.state[each]["momentum_buffer"] for each in matrices]
            torch._foreach_lerp_(momenta, gradients, 1 - group["momentum"])
            ahead = torch.stack(gradients).lerp_(torch.stack(momenta), group["momentum"])
            updates = _orthogonalised(ahead, group).to(ahead).contiguous().unbind()
            torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_add_(matrices, updates, alpha=-0.2 * max(shape) ** 0.5 * group["lr"])


def _orthogonalised(stack: Tensor, group: dict[str, Any]) -> Tensor:
    """By Newton-Schulz steps, which bring each singular value near 1."""
    if stack.shape[1] > stack.shape[2]:
        return _orthogonalised(stack.mT, group).mT
    linear, cubic, quintic = group["ns_coefficients"]
    stack = stack / stack.norm(dim=(1, 2), keepdim=True).clamp(min=group["eps"])
    stack = stack.to(fast_dtype(stack.device))
    for _ in range(group["ns_steps"]):
        gram = stack @ stack.mT
        factor = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        stack = torch.baddbmm(stack, factor, stack, beta=linear)
    return stack
