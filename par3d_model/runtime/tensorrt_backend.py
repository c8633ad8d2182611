"""The encoder as a TensorRT engine, reading and writing PyTorch's own GPU memory."""

from __future__ import annotations

from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import torch
from torch import Tensor

from par3d_model.errors import ConfigError, ModelError
from par3d_model.geometry.pyramid import Level
from par3d_model.log import LOG
from par3d_model.network.backbone import Backend
from par3d_model.runtime import engines
from par3d_model.runtime.cache import cached
from par3d_model.runtime.graph import OUTPUT, feed
from par3d_model.runtime.graph_files import GraphFiles


class TensorRtBackend:
    """`fallback` takes a cloud that is too large for the engine."""

    name = "tensorrt"

    def __init__(self, files: GraphFiles, precision: str, fallback: Backend) -> None:
        if files.device.type != "cuda":
            raise ConfigError(
                "TensorRT needs an NVIDIA GPU and a CUDA build of PyTorch, but the device is "
                f"{files.device}. Choose another device or backend."
            )
        self._files, self._precision, self._fallback = files, precision, fallback
        self._trt, self._profile = engines.import_tensorrt(), engines.shape_profile(files.config)
        self._stream = torch.cuda.Stream(files.device)  # on the default one TensorRT stalls the GPU
        self._lock, self._has_warned = Lock(), False
        about = torch.cuda.get_device_properties(files.device)
        gpu = f"{about.name} {about.major}.{about.minor} {about.multi_processor_count}"
        name = engines.engine_name(files.key, precision, self._profile, gpu, self._trt)
        with torch.cuda.device(files.device):
            torch.cuda.synchronize()  # makes the GPU's context this thread's, for TensorRT to find
            self._runtime = self._trt.Runtime(engines.trt_logger(self._trt))
            self._engine = cached(name, self._build, self._deserialize)
            self._context = self._engine.create_execution_context()
        if self._context is None:
            raise ModelError("TensorRT cannot start the engine. Free some of the GPU's memory.")

    def __call__(self, features: np.ndarray, levels: list[Level]) -> Tensor:
        inputs, device = feed(self._files.config.encoder, features, levels), self._files.device
        if not engines.fits(self._profile, inputs):
            if not self._has_warned:
                LOG.warning("A cloud has too many voxels for the engine. PyTorch takes those.")
            self._has_warned = True
            return self._fallback(features, levels)
        with self._lock, torch.cuda.device(device):
            tensors = {name: table.to(device) for name, table in inputs.items()}
            rows = torch.empty(len(features), self._files.backbone.width, device=device)
            self._execute(tensors, rows)
        return rows

    def _execute(self, inputs: dict[str, Tensor], output: Tensor) -> None:
        context = self._context
        for name, tensor in inputs.items():
            _require(context.set_input_shape(name, tuple(tensor.shape)), f"the shape of {name}")
        for name, tensor in (inputs | {OUTPUT: output}).items():
            _require(context.set_tensor_address(name, tensor.data_ptr()), f"the address of {name}")
        _require(tuple(context.get_tensor_shape(OUTPUT)) == output.shape, "the output's shape")
        self._stream.wait_stream(torch.cuda.current_stream())
        has_started = context.execute_async_v3(self._stream.cuda_stream)
        self._stream.synchronize()  # the tensors must outlive the work
        _require(has_started, "to run")

    def _build(self, path: Path) -> None:
        self._files.open(
            self._precision,
            lambda graph: path.write_bytes(
                engines.build_engine(self._trt, graph, self._profile, for_this_gpu=True)
            ),
        )

    def _deserialize(self, path: Path) -> Any:
        engine = self._runtime.deserialize_cuda_engine(path.read_bytes())
        if engine is None:
            raise ModelError(f"TensorRT cannot load {path}. Its own messages above say why.")
        return engine


def _require(succeeded: bool, what: str) -> None:
    if not succeeded:
        raise RuntimeError(f"TensorRT refused {what}. Its own messages above say why.")
