"""One command in, one result out, whatever goes wrong. All of this is slow, and blocks."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from par3d_model import Cloud, CloudError, CommandError, Gripper, Par3dError, Perceiver, read_cloud
from par3d_model.commands import check_command
from par3d_model.sample import SAMPLE_CLOUD, SAMPLE_COMMAND
from par3d_model.scene import Scene
from par3d_ros.cloud_messages import from_message
from par3d_ros.cloud_source import CloudSource, Received
from par3d_ros.msg import Result
from par3d_ros.parameters import Parameters
from par3d_ros.result_messages import to_result_message

NO_POINTS = Cloud(np.empty((0, 3)))


class Answerer:
    def __init__(self, parameters: Parameters, gripper: Gripper) -> None:
        self._parameters, self._gripper = parameters, gripper
        self._perceiver: Perceiver | None = None
        self._observed: tuple[Received, Cloud, Scene] | None = None

    def load(self) -> Perceiver:
        """Load the model unless that has been done, so a failure is tried again each time."""
        if self._perceiver is None:
            given = self._parameters
            perceiver = Perceiver.load(
                given.model or None,
                gripper=self._gripper,
                device=given.device or None,
                backend=given.backend,
            )
            # Compiles every kernel now, or the first command's cloud would be old by its answer.
            perceiver.ask(perceiver.observe(read_cloud(SAMPLE_CLOUD)), SAMPLE_COMMAND)
            self._perceiver = perceiver
        return self._perceiver

    def answer(
        self, command: str, source: CloudSource, announce: Callable[[str], None]
    ) -> tuple[Result, Cloud]:
        """The result, and the cloud that its indices refer to."""
        try:
            check_command(command)
            perceiver = self.load()
        except Par3dError as error:
            status = Result.BAD_COMMAND if isinstance(error, CommandError) else Result.NO_MODEL
            return Result(status=status, text=str(error)), NO_POINTS
        if (received := source.newest()) is None:
            return Result(status=Result.NO_CLOUD, text=source.silence()), NO_POINTS
        header, staleness = received.message.header, source.staleness(received)
        announce("observing")
        try:
            cloud, scene = self._observe(perceiver, received)
        except CloudError as error:
            return Result(header=header, status=Result.BAD_CLOUD, text=str(error)), NO_POINTS
        announce("answering")
        result = to_result_message(header, perceiver.ask(scene, command))
        if result.grasps and staleness:
            result.status, result.text, result.grasps = Result.STALE, staleness, []
        return result, cloud

    def _observe(self, perceiver: Perceiver, received: Received) -> tuple[Cloud, Scene]:
        if self._observed is None or self._observed[0] is not received:
            cloud, up = from_message(received.message), self._parameters.up
            scene = perceiver.observe(cloud, up if any(up) else None, self._parameters.viewpoint)
            self._observed = received, cloud, scene
        return self._observed[1:]
