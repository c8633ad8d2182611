"""A model on disk: config.json and safetensors weights. Nothing is unpickled."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from par3d_model.config import ModelConfig
from par3d_model.errors import ConfigError, ModelError
from par3d_model.hub import local_folder
from par3d_model.network.devices import llm_dtype
from par3d_model.network.four_bit import quantize_linears
from par3d_model.network.par3d import Par3d
from par3d_model.network.three_dmit import ThreeDmit
from par3d_model.network.vision import Vision
from par3d_model.runtime.manifest import LLM, MANIFEST, is_export
from par3d_model.settings_files import read_settings

BUNDLED = Path(__file__).parent / "weights" / "mini"
CONFIG, WEIGHTS = "config.json", "model.safetensors"
ENCODER_WEIGHTS = "encoder.safetensors"
"""Optional. It holds the `backbone.` tensors, which keeps each file small."""

Network = Par3d | ThreeDmit


def new_network(config: ModelConfig, llm_dtype: torch.dtype) -> Network:
    return (ThreeDmit if config.three_dmit else Par3d)(config, llm_dtype)


def find_model(name: str | Path | None) -> Path:
    """The bundled model for None; otherwise a folder or a hub id."""
    if name is None:
        return BUNDLED
    files = [CONFIG, "*.safetensors", MANIFEST, "*.onnx", f"{LLM}/*"]
    folder = local_folder(str(name), None, files, needed=(CONFIG, WEIGHTS))
    for file in (CONFIG, WEIGHTS):
        if not (folder / file).is_file():
            raise ModelError(f"{folder} has no {file}. Give a folder from `par3d-train export`.")
    return folder


def find_observing_model(name: str | Path | None) -> Path:
    """As `find_model`, for one that can observe a cloud."""
    if not read_config(folder := find_model(name)).has_encoder:
        raise ModelError(
            f"{folder} reads precomputed features, and has no encoder for a cloud. "
            "Train it with `three_dmit.precomputed: null`."
        )
    return folder


def read_weights(folder: Path) -> dict[str, Tensor]:
    weights: dict[str, Tensor] = {}
    for path in filter(Path.exists, (folder / ENCODER_WEIGHTS, folder / WEIGHTS)):
        try:
            weights |= load_file(path)
        except (OSError, SafetensorError) as error:
            raise ModelError(f"Cannot read {path} ({error}). Copy it again.") from error
    return weights


def set_weights(network: Vision, weights: dict[str, Tensor], source: Path) -> None:
    """Overwrite some or all of the network's own weights."""
    own = network.own_weights()
    for name, tensor in weights.items():
        if name not in own or own[name].shape != tensor.shape:
            raise ModelError(f"{name} in {source} does not fit this model. Use its own config.")
        own[name].copy_(tensor)


def load_network(name: str | Path | None, device: torch.device, precision: str = "auto") -> Network:
    """A network ready for inference, with its adapter merged."""
    folder = find_model(name)
    config, weights, is_merged = read_config(folder), read_weights(folder), is_export(folder)
    if is_merged:
        if not (folder / LLM).is_dir():
            raise ModelError(f"{folder} lacks {LLM}/. Copy the whole folder, or export it again.")
        language = config.language.model_copy(update={"base": str(folder / LLM), "revision": None})
        config = config.model_copy(update={"language": language})
    with torch.random.fork_rng(devices=[]):  # initialisation must not disturb the caller's seed
        network = new_network(config, llm_dtype(device, precision))
    if missing := network.own_weights().keys() - weights.keys():
        raise ModelError(f"{folder} lacks {min(missing)}. Copy all its files, or export it again.")
    set_weights(network, weights, folder)
    if is_merged:
        network.language.llm = network.language.llm.unload()
    else:
        network.language.merge_adapter()
    if precision == "4bit":
        quantize_linears(network.language.llm.get_decoder(), device)
    network.to(device).language.speed_up()
    return network.eval().requires_grad_(False)


def read_config(folder: Path) -> ModelConfig:
    try:
        return read_settings(ModelConfig, folder / CONFIG)
    except ConfigError as error:
        raise ModelError(f"{error}. If the model is newer, upgrade par3d_ros.") from error


def save_model(network: Network, folder: Path) -> None:
    """Write half-precision weights. Each file is replaced only once it is whole."""
    folder.mkdir(parents=True, exist_ok=True)
    weights = {
        name: tensor.to("cpu", torch.float32 if name.endswith("inv_freq") else torch.float16)
        for name, tensor in network.own_weights().items()
    }
    with tempfile.TemporaryDirectory(dir=folder) as partial:
        Path(partial, CONFIG).write_text(network.config.model_dump_json(indent=2) + "\n")
        encoder = {
            name: weights.pop(name) for name in list(weights) if name.startswith("backbone.")
        }
        for file, tensors in ((ENCODER_WEIGHTS, encoder), (WEIGHTS, weights)):
            save_file(tensors, Path(partial, file))
            shutil.copymode(Path(partial, CONFIG), Path(partial, file))
        for file in (ENCODER_WEIGHTS, WEIGHTS, CONFIG):
            Path(partial, file).replace(folder / file)
