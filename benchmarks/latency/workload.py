"""The clouds and commands that are timed."""

from __future__ import annotations

import numpy as np

from par3d_model import Cloud
from par3d_model.sample import SAMPLE_COMMAND

FIRST_COMMAND = SAMPLE_COMMAND
GRASP_COMMANDS = (SAMPLE_COMMAND, "pick up the mug")
GROUNDING_COMMANDS = (
    *GRASP_COMMANDS,
    "grab a mug",
    "find the mug",
    "show me the handle of the mug",
    "pick up the mug but do not touch its handle",
)
_JITTER = 0.0005  # metres


def resampled(cloud: Cloud, count: int) -> Cloud:
    """The same scene with points left out or repeated evenly, each moved a little."""
    index = np.linspace(0, len(cloud) - 1, count).round().astype(int)
    noise = np.random.default_rng(0).standard_normal((count, 3), np.float32) * _JITTER
    xyz = cloud.xyz[index]
    xyz += noise * xyz.any(axis=1, keepdims=True)  # zeros mark lost points
    return Cloud(xyz, None if cloud.rgb is None else cloud.rgb[index])
