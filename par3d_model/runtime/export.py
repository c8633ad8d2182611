"""Write a model folder that needs no network: with ONNX encoders and the merged LLM."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

import torch
from torch import Tensor
from transformers.utils import logging

from par3d_model.errors import ConfigError
from par3d_model.log import LOG
from par3d_model.model_folder import CONFIG, find_observing_model, load_network
from par3d_model.network.devices import choose_device
from par3d_model.runtime.agreement import check_backend, require_agreement
from par3d_model.runtime.graph import GRAPH_PRECISIONS
from par3d_model.runtime.graph_files import GraphFiles
from par3d_model.runtime.manifest import (
    LLM,
    MANIFEST,
    Manifest,
    graph_name,
    weight_files,
    weights_digest,
)
from par3d_model.runtime.onnx_backend import OnnxBackend
from par3d_model.runtime.options import check_options
from par3d_model.sample import SAMPLE_COMMAND

_CPU = torch.device("cpu")


def export_model(
    model: str | Path | None, folder: str | Path, device: str | None = None
) -> dict[str, float]:
    """Each part's relative error. `folder` appears only once they have all passed their checks.

    `device` runs the LLM's check.
    """
    check_options("onnxruntime")
    source, folder, checker = (
        find_observing_model(model),
        Path(folder).expanduser(),
        choose_device(device),
    )
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ConfigError(f"{folder} is in the way. Give a new or empty folder.")
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        partial = Path(scratch, folder.name)
        partial.mkdir()
        errors = _write(source, partial)
        LOG.info("Checking the merged LLM.")
        found, expected = (_llm_logits(each, checker) for each in (partial, source))
        errors[LLM] = require_agreement("The merged LLM", found, expected, "fp16")
        partial.replace(folder)
    return errors


def _write(source: Path, folder: Path) -> dict[str, float]:
    for path in (source / CONFIG, *weight_files(source), *source.glob("README.md")):
        shutil.copyfile(path, folder / path.name)
    network = load_network(source, _CPU, "fp16")
    files, errors = GraphFiles(network.backbone, network.config), {}
    for precision in GRAPH_PRECISIONS:
        path = folder / graph_name(precision)
        files.write(precision, path)
        backend = OnnxBackend(network.backbone, _CPU, path)
        errors[path.name] = check_backend(backend, network.backbone, network.config, precision)
    LOG.info("Writing the merged LLM.")
    logging.disable_progress_bar()
    network.language.llm.save_pretrained(folder / LLM)
    network.language.tokenizer.save_pretrained(folder / LLM)
    for path in (folder / LLM).glob("*.safetensors"):  # or only their owner could read them
        shutil.copymode(folder / CONFIG, path)
    manifest = Manifest(weights=weights_digest(folder), graph=files.key)
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n")
    return errors


def _llm_logits(folder: Path, device: torch.device) -> Tensor:
    """At each token of a command, from a model that is loaded as a robot would load it."""
    language = load_network(folder, device, "fp16" if device.type == "cuda" else "fp32").language
    with torch.inference_mode():
        ids = [language.start_id, *language.command_ids(SAMPLE_COMMAND)]
        return language.logits(language.states(language.embed(ids)[None]))[0].cpu()
