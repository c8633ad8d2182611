"""Clouds decoded, cropped and fused: what the model is shown."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from std_msgs.msg import Header

from par3d_model import Cloud, CloudError, Sensors
from par3d_model.cloud import check_count
from par3d_model.geometry.change import Glance, glance, has_changed
from par3d_model.upright_cloud import measured_points
from par3d_ros.cloud_messages import from_message
from par3d_ros.msg import Source
from par3d_ros.parameters import Parameters
from par3d_ros.received import Received

_BODY_TO_OPTICAL = np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]], np.float32)
_POSE_JITTER = 0.001  # metres, and radians
_VIEWPOINT_JITTER = 0.02


@dataclass(frozen=True, eq=False)
class View:
    """One cloud, of which only the workspace is left, less the robot."""

    received: Received
    parameters: Parameters
    cloud: Cloud
    """In its own frame, with NaN for every point that is not used."""
    pose: np.ndarray
    """(4, 4) that frame in the result's."""

    @cached_property
    def glance(self) -> Glance:
        return glance(self.cloud.xyz, self.cloud.rgb)

    def is_copy_of(self, other: View) -> bool:
        return self is other or (
            np.array_equal(self.cloud.xyz.view(np.uint32), other.cloud.xyz.view(np.uint32))
            and np.array_equal(np.asarray(self.cloud.rgb), np.asarray(other.cloud.rgb))
        )

    def shows_same_as(self, other: View) -> bool:
        ours, theirs = self.received, other.received
        if (ours.topic, ours.frame) != (theirs.topic, theirs.frame):
            return False
        if np.abs(self.pose - other.pose).max() > _POSE_JITTER:
            return False
        if self.is_copy_of(other):
            return True
        may_be_noise = self.parameters.encode_ahead and not (ours.is_map or theirs.is_map)
        return may_be_noise and not has_changed(self.glance, other.glance)


def read_view(received: Received, parameters: Parameters) -> View:
    """With a fixed frame, the cloud's `poses` must have been filled in."""
    cloud = from_message(received.message)
    kept, xyz = measured_points(cloud), cloud.xyz
    xyz[~kept] = np.nan  # or a transform would make a real point of each zero
    if "optical" in received.frame and _has_body_axes(xyz[:: len(xyz) // 2000 + 1]):
        xyz = xyz @ _BODY_TO_OPTICAL.T
    pose = received.poses.get(received.frame, np.eye(4))
    if any(parameters.workspace):
        kept &= within(_moved(xyz, pose), parameters.workspace)
    for frame, boxes in parameters.body_boxes.items():
        kept &= ~within(_moved(xyz, np.linalg.solve(received.poses[frame], pose)), boxes)
    if not kept.any():
        raise CloudError(
            "No point is inside the workspace and outside the body boxes. Check their numbers."
        )
    xyz[~kept] = np.nan
    return View(received, parameters, Cloud(xyz, cloud.rgb), pose)


def within(xyz: np.ndarray, boxes: tuple[float, ...]) -> np.ndarray:
    """(N,) whether each point is in any of the boxes."""
    in_any = np.zeros(len(xyz), bool)
    for bounds in np.reshape(boxes, (-1, 2, 3)).tolist():
        inside = np.ones(len(xyz), bool)
        for values, low, high in zip(xyz.T, *bounds, strict=True):
            inside &= (values >= low) & (values <= high)
        in_any |= inside
    return in_any


def _has_body_axes(sample: np.ndarray) -> bool:
    """Gazebo gives x-forward points an optical frame's name. No camera sees behind itself."""
    x, _, z = sample[np.isfinite(sample[:, 0])].T
    return len(x) > 0 and np.mean(x > 0) > 0.99 and np.mean(z < 0) > 0.05


def _moved(xyz: np.ndarray, pose: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", over="ignore"):
        moved = xyz @ pose[:3, :3].T.astype(np.float32)
        moved += pose[:3, 3].astype(np.float32)
    return moved


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Everything here is in the result's frame."""

    views: list[View]
    sources: list[Source]
    """For the result: every topic, with a view or without."""
    parameters: Parameters

    @property
    def header(self) -> Header:
        return self._newest.result_header(self.parameters)

    @cached_property
    def cloud(self) -> Cloud:
        """Without colour, if any view has none."""
        clouds = [view.cloud for view in self.views]
        if not self.parameters.fixed_frame:
            return clouds[0]
        check_count(sum(map(len, clouds)))
        xyz = np.concatenate([_moved(view.cloud.xyz, view.pose) for view in self.views])
        colours = [cloud.rgb for cloud in clouds if cloud.rgb is not None]
        return Cloud(xyz, np.concatenate(colours) if len(colours) == len(clouds) else None)

    @property
    def up(self) -> tuple[float, ...] | None:
        if any(self.parameters.up):
            return self.parameters.up
        return (0, 0, 1) if self.parameters.fixed_frame else None

    @property
    def viewpoint(self) -> np.ndarray:
        if frame := self.parameters.viewpoint_frame:
            return self._newest.poses[frame][:3, 3]
        if any(self.parameters.viewpoint) or not self._cameras:
            return np.array(self.parameters.viewpoint)
        return self._cameras[0].pose[:3, 3]

    @property
    def sensors(self) -> Sensors | None:
        """A cloud that comes in the result's frame is taken to be seen from the viewpoint."""
        if not self._cameras:
            return None
        origins = [
            view.pose[:3, 3] if view in self._cameras else self.viewpoint for view in self.views
        ]
        counts = [len(view.cloud) for view in self.views]
        return Sensors(np.array(origins), np.repeat(np.arange(len(counts), dtype=np.uint8), counts))

    def shows_same_as(self, other: Snapshot) -> bool:
        """Neither the cameras nor the scene have moved."""
        return (
            self.parameters == other.parameters
            and len(self.views) == len(other.views)
            and np.abs(self.viewpoint - other.viewpoint).max() <= _VIEWPOINT_JITTER
            and all(map(View.shows_same_as, self.views, other.views))
        )

    def is_copy_of(self, other: Snapshot) -> bool:
        """For one that shows the same: it does so point for point."""
        return all(map(View.is_copy_of, self.views, other.views))

    @property
    def _cameras(self) -> list[View]:
        fixed = self.parameters.fixed_frame
        return [view for view in self.views if fixed and view.received.frame != fixed]

    @property
    def _newest(self) -> Received:
        return max((view.received for view in self.views), key=lambda each: each.moment)
