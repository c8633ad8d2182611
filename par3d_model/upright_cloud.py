"""Check a cloud, and turn it so that z is up."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from par3d_model.cloud import Cloud, Sensors
from par3d_model.errors import CloudError
from par3d_model.geometry.boxes import in_box, turned_bounds
from par3d_model.geometry.gravity import estimate_up, upright_rotation
from par3d_model.geometry.neighbours import neighbour_table
from par3d_model.geometry.voxels import voxelize
from par3d_model.results import Box
from par3d_model.vectors import Vector, direction, position

MAX_SPAN = 60.0  # metres; a tabletop in millimetres spans hundreds
MAX_RANGE = 2000.0  # metres; float32 resolves a tenth of a millimetre there
_SAMPLE_POINTS = 8000
_STRAY_CELL, _MIN_COMPANY = 0.1, 5  # a stray has fewer points than this in the cells around it
_MAX_CELLS = 500_000
_ASSUMED_CAMERA_HEIGHT = 0.7
_HEADINGS = np.column_stack([wave(np.radians(range(0, 180, 5))) for wave in (np.cos, np.sin)])


@dataclass(frozen=True)
class UprightCloud:
    xyz: np.ndarray
    """(N, 3) float32 metres; NaN where nothing was measured."""
    rgb: np.ndarray | None
    viewpoint: np.ndarray
    """(3,) metres."""
    rotation: np.ndarray
    """(3, 3) from the cloud's own frame to this one."""
    sensors: Sensors
    """In this frame. A cloud that is not fused has one, at the viewpoint."""

    def sensor_of(self, points: np.ndarray) -> np.ndarray:
        """(3,) the origin of the sensor that saw most of the indexed points."""
        return self.sensors.origins[self.sensors_of(points)[0]]

    def sensors_of(self, points: np.ndarray) -> list[int]:
        """The sensors that saw some indexed or masked points, from the one that saw most."""
        if len(self.sensors.origins) == 1:
            return [0]
        counts = np.bincount(self.sensors.of_point[points])
        return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()

    def at(self, points: np.ndarray, most: int | None = None) -> np.ndarray:
        """(P, 3) the indexed points, evenly thinned to at most so many."""
        return self.xyz.take(points[:: len(points) // most + 1] if most else points, axis=0)

    def within(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The indices of the points in a box."""
        return np.flatnonzero(in_box(self.xyz, low, high))

    def to_cloud_frame(self, pose: np.ndarray) -> np.ndarray:
        return np.vstack([self.rotation.T @ pose[:3], pose[3]])

    def box_around(self, points: np.ndarray) -> Box:
        """The upright box with the smallest footprint, to five degrees, around indexed points."""
        xyz = self.at(points)
        spans = np.ptp(_HEADINGS @ xyz[:: len(xyz) // 1000 + 1, :2].T, axis=1)
        across = np.roll(spans, len(spans) // 2)
        cos, sin = _HEADINGS[np.where(spans >= across, spans * across, np.inf).argmin()]
        pose = np.eye(4)
        pose[:2, :2] = [[cos, -sin], [sin, cos]]
        low, high = turned_bounds(xyz, cos, sin)
        pose[:3, 3] = pose[:3, :3] @ (low + high) / 2
        return Box(self.to_cloud_frame(pose), high - low)


def make_upright(
    cloud: Cloud, up: Vector | None, viewpoint: Vector | None, sensors: Sensors | None = None
) -> UprightCloud:
    if sensors and len(sensors.of_point) != len(cloud):
        raise CloudError(
            f"The cloud has {len(cloud):,} points, but {len(sensors.of_point):,} have a sensor."
        )
    first = sensors.origins[0] if sensors else np.zeros(3)
    eye = first if viewpoint is None else position("viewpoint", viewpoint)
    given = None if up is None else direction("up", up)
    usable = _usable_points(cloud)
    index = _sample(usable)
    sample = cloud.xyz[index].astype(float)
    rotation = upright_rotation(
        estimate_up(sample, first if sensors else eye) if given is None else given
    )
    with np.errstate(invalid="ignore", over="ignore"):
        xyz = cloud.xyz @ rotation.T.astype(np.float32)
    xyz[~usable] = np.nan
    # A driver without a colour image still fills the field, with one value.
    has_colour = cloud.rgb is not None and bool(np.ptp(cloud.rgb[index], axis=0).any())
    rgb = cloud.rgb.copy() if cloud.rgb is not None and has_colour else None
    eye = _above_table(rotation @ eye, sample @ rotation[2])
    if sensors:
        turned = Sensors(sensors.origins @ rotation.T, sensors.of_point)
    else:
        turned = Sensors(eye[None], np.zeros(len(xyz), np.uint8))
    return UprightCloud(xyz, rgb, eye, rotation, turned)


def _sample(mask: np.ndarray) -> np.ndarray:
    index = np.flatnonzero(mask)
    return index[:: len(index) // _SAMPLE_POINTS + 1]


def measured_points(cloud: Cloud) -> np.ndarray:
    """(N,) False for NaN, infinite and zero points. Refuses a cloud that is past the limits."""
    if not len(cloud):
        raise CloudError("The cloud is empty. Check that the camera is streaming depth.")
    x, y, z = cloud.xyz.T
    with np.errstate(over="ignore"):
        reach = np.abs(x) + np.abs(y) + np.abs(z)
    measured = (reach > 0) & np.isfinite(reach)  # drivers mark lost points with zeros too
    if not measured.any():
        raise CloudError(
            f"All {len(cloud):,} points are NaN, infinite or zero. "
            "Check that the camera is uncovered and the scene is within its range."
        )
    _check_extent(cloud.xyz[_sample(measured)].astype(float))
    return measured


def _usable_points(cloud: Cloud) -> np.ndarray:
    """(N,) False for what was not measured, and for strays, which would stretch every grid."""
    measured = measured_points(cloud)
    middle = np.median(cloud.xyz[_sample(measured)], axis=0)
    cells = voxelize(cloud.xyz, _STRAY_CELL, _MAX_CELLS)
    counts = np.bincount(cells.of_point[measured] + 1, minlength=len(cells) + 1)[1:]
    company = np.append(counts, 0)[neighbour_table(cells.cells)].sum(axis=1)
    is_near = np.abs(cells.centroids - middle).max(axis=1) <= MAX_SPAN
    usable = measured & cells.to_points(is_near & (company >= _MIN_COMPANY))
    return usable if usable.any() else measured & cells.to_points(is_near)


def _check_extent(sample: np.ndarray) -> None:
    low, middle, high = np.percentile(sample, (25, 50, 75), axis=0)
    if (span := 2 * float((high - low).max())) > MAX_SPAN:
        raise CloudError(
            f"The cloud spans about {span:,.0f} m, and the limit is {MAX_SPAN:.0f} m. "
            "If it is in millimetres, divide it by 1000; otherwise crop it."
        )
    if np.abs(middle).max() > MAX_RANGE:
        raise CloudError(
            f"The cloud is over {MAX_RANGE:.0f} m from its origin. Use a nearer frame."
        )


def _above_table(viewpoint: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """The origin of a base frame is on or under the table, where no camera saw it from."""
    levels, counts = np.unique(np.round(heights / 0.03), return_counts=True)
    table = levels[counts.argmax()] * 0.03
    if counts.max() > 0.15 * len(heights) and viewpoint[2] < table + 0.06:
        return np.append(viewpoint[:2], table + _ASSUMED_CAMERA_HEIGHT)
    return viewpoint
