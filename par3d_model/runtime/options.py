"""The names of backends and precisions. This imports nothing slow."""

from __future__ import annotations

from importlib.util import find_spec

from par3d_model.errors import ConfigError

BACKENDS = ("auto", "tensorrt", "onnxruntime", "torch", "spconv")
PRECISIONS = ("auto", "fp32", "bf16", "fp16", "4bit")
_NEEDS = {
    "tensorrt": (("tensorrt", "tensorrt_rtx"), "tensorrt (10 or 11), or tensorrt-rtx"),
    "onnxruntime": (("onnxruntime",), "onnxruntime, or for a GPU onnxruntime-gpu"),
    "spconv": (("spconv",), "spconv-cu120, or spconv-cu126 where that has no wheel"),
    "4bit": (("bitsandbytes",), "bitsandbytes"),
}


def installed_module(option: str) -> str | None:
    """The first module here that can serve an option."""
    return next(filter(find_spec, _NEEDS[option][0]), None)


def check_options(backend: str, precision: str = "auto") -> None:
    for kind, name, known in (("backend", backend, BACKENDS), ("precision", precision, PRECISIONS)):
        if name not in known:
            raise ConfigError(f"There is no {kind} '{name}'. Choose from {', '.join(known)}.")
        if name in _NEEDS and not installed_module(name):
            raise ConfigError(f"The {kind} '{name}' is not installed. Install {_NEEDS[name][1]}.")
