"""Compare a backend or an exported file with the model that it came from."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from par3d_model.cloud_files import read_cloud
from par3d_model.config import ModelConfig
from par3d_model.errors import ModelError
from par3d_model.geometry.encoder_input import EncoderInput, encoder_input
from par3d_model.geometry.voxels import voxelize
from par3d_model.network.backbone import Backbone, Backend
from par3d_model.sample import SAMPLE_CLOUD

TRACED_VOXELS, CHECKED_VOXELS = 300, 2500
TOLERANCES = {"fp32": 1e-3, "fp16": 5e-2}


class DisagreementError(ModelError):
    """Something runs, but gives other numbers than PyTorch."""


def sample_input(config: ModelConfig, count: int) -> EncoderInput:
    """The sample scene, on a grid that gives it at most `count` voxels."""
    cloud = read_cloud(SAMPLE_CLOUD)
    voxels = voxelize(cloud.xyz, min(config.voxels.size, 0.005), count)
    return encoder_input(voxels, cloud.rgb, np.zeros(3), config)


def relative_error(found: Tensor, expected: Tensor) -> float:
    """That of the worst row, as a length. Infinite for NaNs or another shape."""
    if found.shape != expected.shape:
        return np.inf
    found, expected = found.cpu().float(), expected.cpu().float()
    errors = (found - expected).norm(dim=-1) / expected.norm(dim=-1).clamp(min=1e-6)
    return float(errors.nan_to_num(np.inf, np.inf).max())


def require_agreement(what: str, found: Tensor, expected: Tensor, precision: str) -> float:
    error = relative_error(found, expected)
    if error > TOLERANCES[precision]:
        raise DisagreementError(
            f"{what} in {precision} differs from PyTorch by {error:.2g} on the sample scene, "
            f"and the limit is {TOLERANCES[precision]:g}."
        )
    return error


@torch.inference_mode()
def check_backend(
    backend: Backend, backbone: Backbone, config: ModelConfig, precision: str
) -> float:
    scene = sample_input(config, CHECKED_VOXELS)
    expected = backbone.eager(scene.features, scene.levels)
    found = backend(scene.features, scene.levels)
    return require_agreement(backend.name, found, expected, precision)
