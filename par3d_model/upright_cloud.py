"""Check a cloud, and turn it so that z is up."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from par3d_model.cloud import Cloud
from par3d_model.errors import CloudError, ConfigError
from par3d_model.geometry.gravity import estimate_up, upright_rotation

Vector = Sequence[float] | np.ndarray

_MAX_SPAN = 60.0  # metres; a tabletop in millimetres spans hundreds
_MAX_RANGE = 2000.0  # metres; float32 resolves a tenth of a millimetre there
_SAMPLE_POINTS = 8000
_ASSUMED_CAMERA_HEIGHT = 0.7


@dataclass(frozen=True)
class UprightCloud:
    xyz: np.ndarray
    """(N, 3) float32 metres; NaN where nothing was measured."""
    rgb: np.ndarray | None
    viewpoint: np.ndarray
    """(3,) metres."""
    rotation: np.ndarray
    """(3, 3) from the cloud's own frame to this one."""

    def within(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The indices of the points in a box."""
        index = np.flatnonzero((self.xyz[:, 0] >= low[0]) & (self.xyz[:, 0] <= high[0]))
        for axis in (1, 2):
            values = self.xyz[index, axis]
            index = index[(values >= low[axis]) & (values <= high[axis])]
        return index

    def to_cloud_frame(self, pose: np.ndarray) -> np.ndarray:
        return np.vstack([self.rotation.T @ pose[:3], pose[3]])


def make_upright(cloud: Cloud, up: Vector | None, viewpoint: Vector) -> UprightCloud:
    eye = _vector("viewpoint", viewpoint)
    x, y, z = cloud.xyz.T
    reach = np.abs(x) + np.abs(y) + np.abs(z)
    measured = (reach > 0) & np.isfinite(reach)  # drivers mark lost points with zeros too
    sample = _checked_sample(cloud, measured)
    direction = estimate_up(sample, eye) if up is None else _vector("up", up)
    if not direction.any():
        raise ConfigError("up is zero. Give a direction in the cloud's frame, or leave it out.")
    rotation = upright_rotation(direction / np.linalg.norm(direction))
    with np.errstate(invalid="ignore", over="ignore"):
        xyz = cloud.xyz @ rotation.T.astype(np.float32)
    xyz[~measured] = np.nan
    # A driver without a colour image still fills the field, with one value.
    has_colour = cloud.rgb is not None and bool((cloud.rgb != cloud.rgb[0]).any())
    rgb = cloud.rgb.copy() if cloud.rgb is not None and has_colour else None
    return UprightCloud(xyz, rgb, _above_table(rotation @ eye, sample @ rotation[2]), rotation)


def _vector(name: str, values: Vector) -> np.ndarray:
    vector = np.asarray(values, float)
    if vector.shape != (3,) or not np.isfinite(vector).all():
        raise ConfigError(f"{name} must be three finite numbers, not {values}.")
    return vector


def _checked_sample(cloud: Cloud, measured: np.ndarray) -> np.ndarray:
    if not len(cloud):
        raise CloudError("The cloud is empty. Check that the camera is streaming depth.")
    index = np.flatnonzero(measured)
    if not len(index):
        raise CloudError(
            f"All {len(cloud):,} points are NaN, infinite or zero. "
            "Check that the camera is uncovered and the scene is within its range."
        )
    sample = cloud.xyz[index[:: len(index) // _SAMPLE_POINTS + 1]].astype(float)
    low, middle, high = np.percentile(sample, (25, 50, 75), axis=0)
    if (span := 2 * float((high - low).max())) > _MAX_SPAN:
        raise CloudError(
            f"The cloud spans about {span:,.0f} m, and the limit is {_MAX_SPAN:.0f} m. "
            "If it is in millimetres, divide it by 1000; otherwise crop it."
        )
    if np.abs(middle).max() > _MAX_RANGE:
        raise CloudError(
            f"The cloud is over {_MAX_RANGE:.0f} m from its origin. Use a nearer frame."
        )
    return sample


def _above_table(viewpoint: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """The origin of a base frame is on or under the table, where no camera saw it from."""
    levels, counts = np.unique(np.round(heights / 0.03), return_counts=True)
    table = levels[counts.argmax()] * 0.03
    if counts.max() > 0.15 * len(heights) and viewpoint[2] < table + 0.06:
        return np.append(viewpoint[:2], table + _ASSUMED_CAMERA_HEIGHT)
    return viewpoint
