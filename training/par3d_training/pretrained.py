"""Pointcept's pretrained encoders: Utonia, Sonata and Concerto. Their weights are CC-BY-NC-4.0."""

from __future__ import annotations

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from par3d_model.config import EncoderConfig, ModelConfig
from par3d_model.errors import ModelError
from par3d_model.hub import local_folder
from par3d_model.settings_files import validated

TERMS = "Utonia's, Sonata's and Concerto's weights are for non-commercial use only (CC-BY-NC-4.0)."
_INPUTS = 9  # position, colour and normal
# Upstream's defaults, of the options that change the result without changing a key or a shape.
_ASSUMED = {"pre_norm": True, "qk_scale": None, "layer_scale": None, "enable_rpe": False}
_UTONIA_CELL, _SONATA_CELL = 0.01, 0.02  # a voxel in network units, during pretraining


@dataclass(frozen=True)
class PretrainedEncoder:
    path: Path
    config: EncoderConfig
    weights: dict[str, Tensor]
    """Under their names in the whole model."""

    def within(self, model: ModelConfig) -> ModelConfig:
        """The model with this encoder, whose voxels look as large to it as in its pretraining."""
        cell = _UTONIA_CELL if self.config.rope_base else _SONATA_CELL
        voxels = {"inputs": "utonia", "coordinate_scale": cell / model.voxels.size}
        return model.model_copy(
            update={"encoder": self.config, "voxels": model.voxels.model_copy(update=voxels)}
        )


def read_encoder(name: str) -> PretrainedEncoder:
    """A .pth file, a hub file such as `Pointcept/Concerto/concerto_base.pth`, or a hub id whose
    file is named after it, such as `Pointcept/Utonia`."""
    path = _find(name)
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
        values, weights = dict(content["config"]), dict(content["state_dict"])
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError, KeyError, TypeError) as error:
        raise ModelError(
            f"{path} does not hold an encoder's config and state_dict as plain tensors and values. "
            "Give a whole checkpoint of Utonia, Sonata or Concerto."
        ) from error
    own = {f"backbone.encoder.{key}": each for key, each in weights.items()}
    return PretrainedEncoder(path, _config(values, weights, path), own)


def _find(name: str) -> Path:
    if (path := Path(name).expanduser()).is_file():
        return path
    words = name.split("/")
    repository, file = "/".join(words[:2]), words[2:] or [f"{words[-1].lower()}.pth"]
    if len(words) > 3 or repository.endswith(".pth") or name.startswith((".", "/", "~")):
        raise ModelError(f"There is no encoder at '{name}'. Give a .pth file or a hub id.")
    if not (path := local_folder(repository, None, file, needed=(*file,)) / file[0]).is_file():
        raise ModelError(f"{repository} has no {file[0]}. Name one, as {repository}/FILE.pth.")
    return path


def _config(values: dict[str, Any], weights: dict[str, Tensor], path: Path) -> EncoderConfig:
    unsupported = [key for key, each in _ASSUMED.items() if values.get(key, each) != each]
    unsupported += ["stride"] * any(each != 2 for each in values.get("stride", ()))
    unsupported += ["in_channels"] * (values.get("in_channels") != _INPUTS)
    if unsupported:
        key = unsupported[0]
        raise ModelError(f"{path} has {key}: {values.get(key)}, which this encoder cannot follow.")
    # Where the config is silent, upstream's constructors give these.
    has_rope = any(key.endswith("rope.inv_freq") for key in weights)
    defaults = {"order": ("z", "z-trans"), "rope_base": 10 if has_rope else None}
    known = {key: each for key, each in values.items() if key in EncoderConfig.model_fields}
    return validated(EncoderConfig, defaults | known, f"the config in {path}")
