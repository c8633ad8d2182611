"""The encoder in ONNX Runtime, on a CPU or with its CUDA provider."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from par3d_model.errors import ConfigError
from par3d_model.geometry.pyramid import Level
from par3d_model.network.backbone import Backbone
from par3d_model.runtime.graph import OUTPUT, feed


class OnnxBackend:
    name = "onnxruntime"

    def __init__(self, backbone: Backbone, device: torch.device, path: Path) -> None:
        self._config, self._width, self._device = backbone.encoder.config, backbone.width, device
        self._session = _session(path, device)

    def __call__(self, features: np.ndarray, levels: list[Level]) -> Tensor:
        binding, device = self._session.io_binding(), self._device
        inputs = feed(self._config, features, levels)  # the binding does not keep them alive
        rows = torch.empty(len(features), self._width, device=device)
        if rows.is_cuda:  # PyTorch's stream may still be making tables, or using this memory
            torch.cuda.current_stream(device).synchronize()
        for name, table in inputs.items():
            binding.bind_input(name, *_memory(table))
        binding.bind_output(OUTPUT, *_memory(rows))
        self._session.run_with_iobinding(binding)
        binding.synchronize_outputs()
        return rows


def _memory(tensor: Tensor) -> tuple:
    """Where a contiguous float32 or int32 tensor lies, in the terms of a binding."""
    device, kind = tensor.device, np.float32 if tensor.is_floating_point() else np.int32
    return device.type, device.index or 0, kind, tuple(tensor.shape), tensor.data_ptr()


def import_onnxruntime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or importing it reports to Microsoft
    import onnxruntime

    return onnxruntime


def _session(path: Path, device: torch.device) -> Any:
    ort = import_onnxruntime()
    options = ort.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # PyTorch runs next
    options.enable_mem_pattern = False  # it plans memory for a size, and no two clouds share one
    options.log_severity_level = 3
    if device.type != "cuda":
        return ort.InferenceSession(str(path), options, ["CPUExecutionProvider"])
    cuda = "CUDAExecutionProvider"
    settings = {"device_id": device.index, "use_tf32": 0}
    session = ort.InferenceSession(str(path), options, [(cuda, settings)])
    if cuda not in session.get_providers():  # it falls back to the CPU with only a warning
        raise ConfigError("ONNX Runtime cannot use the GPU. Install onnxruntime-gpu in its place.")
    return session
