"""Store an LLM's products as bitsandbytes' 4-bit NormalFloat, a quarter of their fp16 size."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from peft import import_utils
from torch import nn


@contextmanager
def _hidden(module: str) -> Iterator[None]:
    """As if it were not installed."""
    imported = sys.modules.get(module)
    sys.modules[module] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules[module]
        sys.modules.update({module: imported} if imported else {})


@contextmanager
def without_bitsandbytes() -> Iterator[None]:
    """peft imports it wherever it is installed, which is slow and can wait on the network."""
    try:
        with _hidden("bitsandbytes"):
            yield
    finally:  # the caller's own use of peft must find it again
        import_utils.is_bnb_available.cache_clear()
        import_utils.is_bnb_4bit_available.cache_clear()


def quantize_linears(model: nn.Module, device: torch.device) -> None:
    """Layer by layer, so that the device never holds more than one at full size."""
    with _hidden("kernels"):  # through which it would download a kernel for some CPUs
        from bitsandbytes.nn import Linear4bit, Params4bit

    for name in [name for name, layer in model.named_modules() if type(layer) is nn.Linear]:
        full = model.get_submodule(name)
        assert isinstance(full, nn.Linear)
        small = Linear4bit(
            full.in_features,
            full.out_features,
            compute_dtype=full.weight.dtype,
            quant_type="nf4",
            device="meta",
        )
        small.weight = Params4bit(full.weight.data, quant_type="nf4", module=small)
        small.bias = full.bias
        model.set_submodule(name, small.to(device))
