"""The `~/perceive` action: each goal becomes a request, and its result ends the goal."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.task import Future
from sensor_msgs.msg import PointCloud2

from par3d_model import Cone, ConfigError
from par3d_ros.action import Perceive
from par3d_ros.answerer import Question
from par3d_ros.dispatcher import Dispatcher, Request
from par3d_ros.msg import Result
from par3d_ros.poses import from_vector
from par3d_ros.received import Received, seconds
from par3d_ros.result_messages import ANSWERED

_RESULT_SECONDS = 60  # rclpy would keep every result for a quarter of an hour


class PerceiveServer:
    def __init__(self, node: Node, dispatcher: Dispatcher) -> None:
        self._node, self._dispatcher = node, dispatcher
        self._requests: dict[bytes, Request] = {}
        self._server = ActionServer(
            node,
            Perceive,
            "~/perceive",
            self._conclude,
            handle_accepted_callback=self._accept,
            cancel_callback=self._cancel,
            result_timeout=_RESULT_SECONDS,
        )

    def destroy(self) -> None:
        self._server.destroy()

    def _accept(self, handle: ServerGoalHandle) -> None:
        goal, outcome = handle.request, Future(executor=self._node.executor)
        cloud, goal.cloud = goal.cloud, PointCloud2()  # the handle outlives the goal
        own = Received("", cloud, True, seconds(self._node.get_clock()))
        request = Request(
            Question(goal.command, None if cloud == goal.cloud else own),
            partial(self._reply, outcome),
            lambda stage: handle.publish_feedback(Perceive.Feedback(stage=stage)),
        )
        self._requests[_key(handle)] = request
        handle.execute(partial(self._conclude, outcome=outcome))
        try:
            if (axis := from_vector(goal.approach)).any():
                cone = Cone(axis, goal.approach_tolerance)
                request.question = replace(request.question, approach=cone)
        except ConfigError as error:
            self._dispatcher.refuse(request, Result.BAD_COMMAND, str(error))
        else:
            self._dispatcher.submit(request)

    def _reply(self, outcome: Future, result: Result) -> None:
        outcome.set_result(result)
        self._node.executor.wake()

    def _cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        request = self._requests.get(_key(handle))
        if request is None or request.is_finished:
            return CancelResponse.REJECT
        self._dispatcher.refuse(request, Result.CANCELLED, "Cancelled.")
        return CancelResponse.ACCEPT

    async def _conclude(self, handle: ServerGoalHandle, outcome: Future) -> Perceive.Result:
        result = await outcome
        del self._requests[_key(handle)]
        if result.status == Result.CANCELLED:
            handle.canceled()
        elif result.status in ANSWERED:
            handle.succeed()
        else:
            handle.abort()
        return Perceive.Result(result=result)


def _key(handle: ServerGoalHandle) -> bytes:
    return bytes(handle.goal_id.uuid)
