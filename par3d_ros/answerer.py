"""One command in, one answer out. All of this is for the worker's thread."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from par3d_model import Cloud, Cone, Grasp, Gripper, Result, Status
from par3d_model.geometry.voxels import voxelize
from par3d_model.palette import LABELS
from par3d_ros import msg
from par3d_ros.faults import Fault
from par3d_ros.feeds import Feeds
from par3d_ros.model_slot import ModelSlot
from par3d_ros.parameters import Parameters
from par3d_ros.poses import to_vector
from par3d_ros.received import Received
from par3d_ros.result_messages import to_result_message
from par3d_ros.snapshot import Snapshot, within

OBSTACLE_VOXEL = 0.01
_RENEW_SECONDS = 2.0
_NO_POINTS = Cloud(np.empty((0, 3)), np.empty((0, 3), np.uint8))
_OUTSIDE = "Every clear grasp takes the gripper out of the workspace. Enlarge the workspace."


@dataclass(frozen=True)
class Question:
    command: str
    cloud: Received | None = None
    approach: Cone | None = None


@dataclass(frozen=True)
class Answer:
    result: msg.Result
    mask: Cloud = _NO_POINTS
    """The targets' points, coloured by their labels."""
    labels: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint8))
    obstacles: Cloud | None = None


class Answerer:
    def __init__(self, model: ModelSlot, feeds: Feeds, gripper: Gripper) -> None:
        self._model, self._feeds, self._gripper = model, feeds, gripper
        self._previous: Snapshot | None = None

    def answer(
        self,
        question: Question,
        parameters: Parameters,
        announce: Callable[[str], None],
        with_obstacles: bool,
    ) -> Answer:
        perceiver = self._model.load()
        snapshot = self._feeds.snapshot(parameters, question.cloud)
        announce("observing")
        encoded = self._model.reusable(snapshot) or self._model.encode(snapshot)
        announce("answering")
        result = perceiver.ask(encoded.scene, question.command, question.approach)
        result = self._inside_workspace(result, parameters.workspace)
        if result.grasps and not question.cloud and self._feeds.staleness(snapshot):
            with suppress(Fault):  # inference was slow, but a newer cloud may vouch for it
                newer = self._feeds.snapshot(parameters, patient=False)
                snapshot = newer if newer.shows_same_as(encoded.snapshot) else snapshot
        result = encoded.restated(result, snapshot)
        message = to_result_message(snapshot.header, result)
        message.up, message.sources = to_vector(encoded.scene.up), snapshot.sources
        obstacles = _obstacles(snapshot.cloud, result) if with_obstacles else None
        if result.grasps and (fault := self._feeds.staleness(snapshot)):
            message.status, message.text, message.grasps = fault.status, fault.text, []
        return Answer(message, *label_mask(snapshot.cloud, result), obstacles)

    def look_ahead(self, parameters: Parameters) -> None:
        """Encode the scene once it is still. While it moves, no encoding would be of use."""
        previous, self._previous = self._previous, None
        with suppress(Fault):  # the diagnostics and the next command report it
            snapshot = self._feeds.snapshot(parameters, patient=False)
            if self._feeds.staleness(snapshot) or self._model.reusable(snapshot, _RENEW_SECONDS):
                return
            if previous and snapshot.shows_same_as(previous):
                self._model.encode(snapshot)
            else:
                self._previous = snapshot

    def _inside_workspace(self, result: Result, workspace: tuple[float, ...]) -> Result:
        """What lies outside was cropped, and so was not checked for collisions."""
        if not (any(workspace) and result.grasps):
            return result
        grasps = [each for each in result.grasps if within(self._swept(each), workspace).all()]
        if grasps:
            return replace(result, grasps=grasps)
        return replace(result, status=Status.NO_GRASP, text=_OUTSIDE, grasps=[])

    def _swept(self, grasp: Grasp) -> np.ndarray:
        corners = self._gripper.outline(grasp.width).reshape(-1, 3)
        return np.vstack(
            [corners @ at[:3, :3].T + at[:3, 3] for at in (grasp.pose, grasp.pre_grasp)]
        )


def label_mask(cloud: Cloud, result: Result) -> tuple[Cloud, np.ndarray]:
    """`Answer.mask` and `Answer.labels`."""
    masked = np.flatnonzero(result.object_mask)
    labels = result.part_mask[masked] + np.uint8(1)
    return Cloud(cloud.xyz.take(masked, axis=0), LABELS.take(labels, axis=0)), labels


def _obstacles(cloud: Cloud, result: Result) -> Cloud:
    """A point for each voxel. Several candidates all stay in, as none has been chosen."""
    voxels = voxelize(cloud.xyz, OBSTACLE_VOXEL)
    kept = np.ones(len(voxels), bool)
    if len(result.targets) == 1:
        kept[voxels.of_point[result.object_mask]] = False
    return Cloud(voxels.centroids[kept])
