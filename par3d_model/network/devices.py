"""Choose a device, and bfloat16 where that device multiplies it faster than float32."""

from __future__ import annotations

import torch

from par3d_model.errors import ConfigError

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def fast_dtype(device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def llm_dtype(device: torch.device, precision: str) -> torch.dtype:
    fast = fast_dtype(device)
    if precision != "4bit":
        return DTYPES.get(precision, fast)
    if device.type != "cuda":
        return torch.float32
    return torch.float16 if fast == torch.float32 else fast


def fast_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, fast_dtype(device) == torch.bfloat16)


def choose_device(name: str | torch.device | None) -> torch.device:
    """The named device, or for None a GPU if there is one."""
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    usable = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if str(name) not in usable and f"{name}:0" not in usable:
        raise ConfigError(f"There is no device '{name}' here. Choose from {', '.join(usable)}.")
    return torch.device(name)
