"""Launch a function's many small kernels as one CUDA graph."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

Function = Callable[..., Tensor]
_WARM_UPS = 2
_TOLERANCE = 0.02  # of the largest value
_log = logging.getLogger(__name__)


class Replayed:
    """Records a graph for each shape of input. Calling the function again must do no harm.

    A function that cannot be recorded, or whose graph gives other results, is called as it is.
    """

    def __init__(self, function: Function) -> None:
        self._function = function
        self._graphs: dict[tuple[torch.Size, ...], Function] = {}

    def __call__(self, *inputs: Tensor) -> Tensor:
        shapes = tuple(each.shape for each in inputs)
        if shapes not in self._graphs:
            self._graphs[shapes] = self._checked(inputs) if inputs[0].is_cuda else self._function
        return self._graphs[shapes](*inputs)

    def _checked(self, inputs: Sequence[Tensor]) -> Function:
        expected = self._function(*inputs)
        try:
            with torch.cuda.device(expected.device):
                replay = _record(self._function, inputs)
            error = (replay(*inputs) - expected).abs().max() / expected.abs().max()
            if error <= _TOLERANCE:
                return replay
            reason = f"its results differ by {float(error):.1%}"
        except RuntimeError as refusal:
            reason = str(refusal)
        _log.warning("The LLM runs without a CUDA graph, and so more slowly: %s", reason)
        return self._function


def _record(function: Function, inputs: Sequence[Tensor]) -> Function:
    held, graph = [each.clone() for each in inputs], torch.cuda.CUDAGraph()
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(_WARM_UPS):
            function(*held)
        with torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"):
            output = function(*held)
    torch.cuda.current_stream().wait_stream(side)

    def replay(*new: Tensor) -> Tensor:
        for place, each in zip(held, new, strict=True):
            place.copy_(each)
        graph.replay()
        return output.clone()

    return replay
