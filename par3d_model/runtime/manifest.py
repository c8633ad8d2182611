"""What `par3d export` adds to a model folder, and the file that says so."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Literal

from par3d_model.config import Settings
from par3d_model.errors import ConfigError, ModelError
from par3d_model.settings_files import read_settings

MANIFEST, LLM = "export.json", "llm"


class Manifest(Settings):
    format_version: Literal[1] = 1
    weights: str
    """The `weights_digest` of the folder, whose adapter is merged into the LLM."""
    graph: str
    """The `GraphFiles.key` of its ONNX files."""


def graph_name(precision: str) -> str:
    return f"encoder.{precision}.onnx"


def weight_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.safetensors"))  # a copy by macOS adds hidden namesakes


def weights_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in weight_files(folder):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def read_manifest(folder: Path) -> Manifest | None:
    try:
        return read_settings(Manifest, folder / MANIFEST) if (folder / MANIFEST).exists() else None
    except ConfigError as error:
        raise ModelError(f"{error}. If the export is newer, upgrade par3d_ros.") from error


def is_export(folder: Path) -> bool:
    manifest = read_manifest(folder)
    if manifest and manifest.weights != weights_digest(folder):
        raise ModelError(
            f"The weights in {folder} are not those that were exported. Copy the folder again, or "
            f"delete its {MANIFEST} to use them with the base LLM."
        )
    return manifest is not None
