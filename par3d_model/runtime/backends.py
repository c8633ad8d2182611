"""Choose what runs the encoder. No backend is used before it has agreed with PyTorch."""

from __future__ import annotations

from functools import partial

from par3d_model.errors import ModelError, Par3dError
from par3d_model.log import LOG
from par3d_model.network.backbone import Backend
from par3d_model.network.devices import DTYPES, fast_dtype
from par3d_model.runtime.agreement import DisagreementError, check_backend
from par3d_model.runtime.graph_files import GraphFiles
from par3d_model.runtime.onnx_backend import OnnxBackend
from par3d_model.runtime.options import installed_module
from par3d_model.runtime.tensorrt_backend import TensorRtBackend
from par3d_model.runtime.torch_backend import TorchBackend, has_long_patches


def choose_backend(files: GraphFiles, name: str, precision: str) -> Backend:
    """`auto` falls back on PyTorch. A backend that is asked for by name works or raises."""
    wanted = _fastest(files, precision) if name == "auto" else name
    try:
        return _start(files, wanted, precision)
    except Exception as error:  # each runtime has errors of its own
        if name == "auto" and wanted != "torch":
            LOG.warning(f"Not using {wanted}: {error}")
        elif isinstance(error, Par3dError):
            raise
        else:
            raise ModelError(f"The backend '{wanted}' failed to start: {error}") from error
    return _start(files, "torch", precision)


def _fastest(files: GraphFiles, precision: str) -> str:
    """By rule: a race at every start would be slow, and its winner would vary."""
    if files.device.type == "cuda":
        return "tensorrt" if installed_module("tensorrt") else "torch"
    # On a CPU, ONNX Runtime wins in float32, except where long patches make attention dominate.
    is_fp32 = _torch_precision(files, precision) == "fp32"
    is_faster = is_fp32 and not has_long_patches(files.config.encoder)
    return "onnxruntime" if is_faster and installed_module("onnxruntime") else "torch"


def _torch_precision(files: GraphFiles, precision: str) -> str:
    if precision in DTYPES:
        return precision
    return "fp32" if fast_dtype(files.device) == DTYPES["fp32"] else "bf16"


def _start(files: GraphFiles, name: str, precision: str) -> Backend:
    if name == "torch":
        precision = _torch_precision(files, precision)
        return _announced(TorchBackend(files.backbone, DTYPES[precision]), files, precision)
    if precision == "fp16" or (files.device.type == "cuda" and precision != "fp32"):
        try:
            return _checked(files, name, "fp16")
        except DisagreementError as error:  # some weights overflow it
            LOG.warning(f"{error} Trying fp32.")
    return _checked(files, name, "fp32")


def _checked(files: GraphFiles, name: str, precision: str) -> Backend:
    backbone, backend = files.backbone, _create(files, name, precision)
    check_backend(backend, backbone, files.config, precision)
    return _announced(backend, files, precision)


def _create(files: GraphFiles, name: str, precision: str) -> Backend:
    if name == "tensorrt":
        fallback = TorchBackend(files.backbone, DTYPES[precision])
        return TensorRtBackend(files, precision, fallback)
    if name == "onnxruntime":
        return files.open(precision, partial(OnnxBackend, files.backbone, files.device))
    return TorchBackend(files.backbone, DTYPES[precision], spconv=True)


def _announced(backend: Backend, files: GraphFiles, precision: str) -> Backend:
    LOG.info(f"The encoder runs in {backend.name}, in {precision}, on {files.device}.")
    return backend
