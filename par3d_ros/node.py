"""The par3d node. The executor only queues commands; one thread of its own answers them."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from threading import BoundedSemaphore

import rclpy
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import String

from par3d_model import Par3dError
from par3d_model.commands import MAX_CHARACTERS
from par3d_model.grasping.gripper import load_gripper
from par3d_ros.action import Perceive
from par3d_ros.answerer import NO_POINTS, Answerer
from par3d_ros.cloud_source import CloudSource
from par3d_ros.msg import Result
from par3d_ros.outputs import Outputs
from par3d_ros.parameters import declare_parameters
from par3d_ros.result_messages import STATUS_NAMES

MAX_WAITING = 16
_ANSWERED = range(Result.OK, Result.STALE)


@dataclass(frozen=True)
class _Request:
    id: int
    command: str
    goal: ServerGoalHandle | None
    """None for a command from the topic."""
    done: Callable[[Result], None]

    @property
    def is_cancelled(self) -> bool:
        return self.goal is not None and self.goal.is_cancel_requested

    def announce(self, stage: str) -> None:
        if self.goal is not None:
            self.goal.publish_feedback(Perceive.Feedback(stage=stage))


class Par3dNode(Node):
    def __init__(self) -> None:
        super().__init__("par3d")
        parameters = declare_parameters(self)
        gripper = load_gripper(parameters.gripper or None)
        self._answerer = Answerer(parameters, gripper)
        self._worker, self._places, self._ids = (
            ThreadPoolExecutor(1),
            BoundedSemaphore(MAX_WAITING),
            count(1),
        )
        self._outputs = Outputs(self, gripper)
        self.get_logger().info("Loading the model. The first start downloads and compiles.")
        # Nothing is subscribed until then, so that a client can wait for the subscription.
        if error := self._worker.submit(self._answerer.load).exception():
            if not isinstance(error, Par3dError):
                raise error
            self.get_logger().error(f"{error} Each command will try to load it again.")
        self._source = CloudSource(self, parameters.max_cloud_age)
        self.create_subscription(String, "~/command", lambda text: self._enqueue(text.data), 100)
        self._server = ActionServer(
            self,
            Perceive,
            "~/perceive",
            self._on_goal,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )
        self.get_logger().info(f"Listening for commands, and for clouds on {self._source.topic}.")

    def destroy_node(self) -> None:
        self._worker.shutdown(cancel_futures=True)
        super().destroy_node()

    async def _on_goal(self, goal: ServerGoalHandle) -> Perceive.Result:
        future, executor = Future(executor=self.executor), self.executor

        def done(result: Result) -> None:
            future.set_result(result)
            executor.wake()

        self._enqueue(goal.request.command, goal, done)
        result = await future
        if result.status == Result.CANCELLED:
            goal.canceled()
        elif result.status in _ANSWERED:
            goal.succeed()
        else:
            goal.abort()
        return Perceive.Result(result=result)

    def _enqueue(
        self,
        command: str,
        goal: ServerGoalHandle | None = None,
        done: Callable[[Result], None] = lambda _: None,
    ) -> None:
        request = _Request(next(self._ids), command, goal, done)
        if self._places.acquire(blocking=False):
            request.announce("waiting")
            self._worker.submit(self._serve, request)
        else:
            text = f"{MAX_WAITING} commands are waiting. Wait for a result before sending more."
            self._finish(request, Result(status=Result.BUSY, text=text))

    def _serve(self, request: _Request) -> None:
        try:
            if not request.is_cancelled:
                result, cloud = self._answerer.answer(
                    request.command, self._source, request.announce
                )
            if request.is_cancelled:
                result, cloud = Result(status=Result.CANCELLED, text="Cancelled."), NO_POINTS
            self._outputs.show(result, cloud)
        except Exception as error:  # a fault in one command must not silence the node
            self.get_logger().error(traceback.format_exc())
            result = Result(
                status=Result.FAILED, text=f"{error!r}. The node's log has the details."
            )
        self._places.release()
        self._finish(request, result)

    def _finish(self, request: _Request, result: Result) -> None:
        result.id, result.command = request.id, request.command
        if request.goal is None:  # an action's client decides for itself what to do
            self._outputs.offer_grasp(result)
        self._outputs.report(result)
        request.done(result)
        asked = f"#{result.id} {result.command[:MAX_CHARACTERS]!r}"
        line = f"{asked}: {STATUS_NAMES[result.status]}. {result.text}"
        if result.status in _ANSWERED:
            self.get_logger().info(line)
        else:
            self.get_logger().warning(line)


def spin() -> int:
    node = Par3dNode()
    try:
        rclpy.spin(node, SingleThreadedExecutor())
    finally:
        node.destroy_node()
    return 0
