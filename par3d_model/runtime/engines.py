"""Build a TensorRT engine from the encoder's ONNX file, with `tensorrt` or `tensorrt-rtx`."""

from __future__ import annotations

import hashlib
import time
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from par3d_model.config import ModelConfig
from par3d_model.errors import ConfigError, ModelError
from par3d_model.log import LOG
from par3d_model.runtime.graph import graph_inputs
from par3d_model.runtime.options import installed_module

Shape = tuple[int, ...]
Profile = dict[str, tuple[Shape, Shape, Shape]]
"""Each input's smallest, usual and largest shape."""

_MOST_VOXELS = 250_000  # at full size, every tensor then stays under TensorRT's 2 ** 31 values
_USUAL_VOXELS = 40_000
_REPORT_SECONDS = 5.0


def import_tensorrt(module: str | None = None) -> Any:
    trt = import_module(module or installed_module("tensorrt") or "tensorrt")
    if trt.__name__ == "tensorrt" and int(trt.__version__.split(".")[0]) < 10:
        raise ConfigError(f"TensorRT {trt.__version__} is too old. Install 10 or 11.")
    return trt


@cache
def trt_logger(trt: Any) -> Any:
    """TensorRT keeps the first logger that it is given, for the life of the process."""
    return trt.Logger(trt.Logger.WARNING)


def shape_profile(config: ModelConfig) -> Profile:
    """An engine reserves memory for its largest shapes. A surface has about a quarter as many
    voxels at each coarser stage, so room for half as many is ample."""
    encoder, most = config.encoder, min(config.voxels.budget, _MOST_VOXELS)
    columns = {"features": encoder.in_channels, "neighbours": 27, "positions": 3, "children": 8}
    profile = {}
    for each in graph_inputs(encoder):
        usual, patch = (
            min(most, _USUAL_VOXELS) >> 2 * each.stage,
            encoder.enc_patch_size[each.stage],
        )
        shapes: list[Shape] = []
        for count in (1, max(usual, 1), max(most >> each.stage, min(most, 4096))):
            if each.field == "patches":
                shapes.append((-(-count // patch), min(count, patch)))
            else:
                shapes.append((count, columns[each.field]) if each.field in columns else (count,))
        profile[each.name] = (shapes[0], shapes[1], shapes[2])
    return profile


def fits(profile: Profile, inputs: dict[str, Any]) -> bool:
    return all(
        np.less_equal(inputs[name].shape, most).all() for name, (*_, most) in profile.items()
    )


def engine_name(graph_key: str, precision: str, profile: Profile, gpu: str, trt: Any) -> str:
    """An engine serves one graph, range of shapes, kind of GPU and release of TensorRT."""
    digest = hashlib.sha256(f"{profile} {gpu}".encode()).hexdigest()[:8]
    return f"{graph_key}.{precision}.{trt.__name__}-{trt.__version__}.{digest}.engine"


def build_engine(trt: Any, graph: Path, profile: Profile, for_this_gpu: bool) -> memoryview:
    """Only `tensorrt-rtx` builds without a GPU, and then for all from Ampere on."""
    builder = trt.Builder(trt_logger(trt))
    # The precision is then the file's, in TensorRT 10 as it always is in 11.
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, trt_logger(trt))
    if not parser.parse_from_file(str(graph)):
        faults = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise ModelError(f"TensorRT cannot read {graph}. Copy or export it again. {faults}")
    shapes = builder.create_optimization_profile()
    for name, (least, usual, most) in profile.items():
        shapes.set_shape(name, least, usual, most)
    config, monitor = builder.create_builder_config(), _progress_monitor(trt)
    config.add_optimization_profile(shapes)
    config.clear_flag(trt.BuilderFlag.TF32)  # fp32 is asked for in order to be exact
    config.progress_monitor = monitor
    if for_this_gpu and trt.__name__ == "tensorrt_rtx":
        config.num_compute_capabilities = 1
        config.set_compute_capability(trt.ComputeCapability.CURRENT, 0)
    LOG.info(f"Building an engine with {trt.__name__} {trt.__version__}. This can take minutes.")
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise ModelError("TensorRT could not build the engine. Its own messages above say why.")
    return memoryview(engine)


def _progress_monitor(trt: Any) -> Any:
    interface: Any = trt.IProgressMonitor

    class Monitor(interface):
        def __init__(self) -> None:
            interface.__init__(self)
            self.steps: dict[str, int] = {}
            self.reported = time.monotonic()

        def phase_start(self, phase: str, parent: str | None, steps: int) -> None:
            self.steps[phase] = steps

        def step_complete(self, phase: str, step: int) -> bool:
            if time.monotonic() > self.reported + _REPORT_SECONDS:
                LOG.info(f"{phase}: step {step + 1} of {self.steps.get(phase)}")
                self.reported = time.monotonic()
            return True

        def phase_finish(self, phase: str) -> None:
            self.steps.pop(phase, None)

    return Monitor()
