"""The queue of commands, each of which gets exactly one result.

All of this runs on the executor's thread, and so needs no lock. One worker thread does the slow
work, a job at a time.
"""

from __future__ import annotations

import time
import traceback
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node

from par3d_model import CommandError
from par3d_model.commands import MAX_CHARACTERS, check_command
from par3d_ros.answerer import Answer, Answerer, Question
from par3d_ros.faults import Fault
from par3d_ros.model_slot import ModelSlot, is_out_of_memory
from par3d_ros.msg import Result
from par3d_ros.outputs import Outputs
from par3d_ros.parameters import read_parameters
from par3d_ros.result_messages import ANSWERED, STATUS_NAMES

MAX_WAITING = 16
_REST_SECONDS, _REST_RATIO = 0.4, 4  # looking ahead takes at most a fifth of the worker's time


@dataclass(eq=False)
class Request:
    question: Question
    reply: Callable[[Result], None] | None = None
    """None for a command from the topic."""
    announce: Callable[[str], None] = lambda _: None
    id: int = field(default_factory=count(1).__next__)
    at: float = field(default_factory=time.monotonic)
    is_finished: bool = False


class Dispatcher:
    def __init__(self, node: Node, model: ModelSlot, answerer: Answerer, outputs: Outputs) -> None:
        self._node, self._model, self._answerer, self._outputs = node, model, answerer, outputs
        self.worker = ThreadPoolExecutor(1)
        self.requests: deque[Request] = deque()
        """Those without a result yet, oldest first."""
        self.counts: Counter[int] = Counter()
        self.latencies: deque[float] = deque(maxlen=20)
        self.last_status = Result.OK
        self.busy_since: float | None = None
        self._is_open, self._rest_until = False, 0.0

    def open(self) -> None:
        self._is_open = True

    def close(self, why: str) -> None:
        self._is_open = False
        for request in list(self.requests):
            self.refuse(request, Result.INACTIVE, why)
        self._outputs.show(Answer(Result()))

    def submit(self, request: Request) -> None:
        try:
            check_command(request.question.command)
        except CommandError as error:
            self.refuse(request, Result.BAD_COMMAND, str(error))
            return
        if not self._is_open:
            self.refuse(
                request, Result.INACTIVE, "The node is not active. Configure and activate it."
            )
        elif len(self.requests) >= MAX_WAITING:
            text = f"{MAX_WAITING} commands are waiting. Wait for a result before sending more."
            self.refuse(request, Result.BUSY, text)
        else:
            self.requests.append(request)
            request.announce("waiting")
            self._node.executor.create_task(self.advance)  # after any cloud that came with it

    def refuse(self, request: Request, status: int, text: str) -> None:
        self._finish(request, Answer(Result(status=status, text=text)))

    def advance(self) -> None:
        """Give an idle worker the oldest command, or now and then the scene to encode."""
        if self.busy_since is not None or not self._is_open:
            return
        parameters = read_parameters(self._node)
        if self.requests:
            request, with_obstacles = self.requests[0], self._outputs.wants_obstacles
            announce = partial(_announce, request)
            job = partial(
                self._answerer.answer, request.question, parameters, announce, with_obstacles
            )
            self._start(job, request)
        elif parameters.encode_ahead and self._model.device and time.monotonic() > self._rest_until:
            self._start(partial(self._answerer.look_ahead, parameters), None)

    def _start(self, job: Callable[[], Answer | None], request: Request | None) -> None:
        self.busy_since, executor = time.monotonic(), self._node.executor

        def done(future: Future[Any]) -> None:
            executor.create_task(self._on_done, request, future.result())

        self.worker.submit(self._guarded, job).add_done_callback(done)

    def _guarded(self, job: Callable[[], Answer | None]) -> Answer | None:
        """A fault in one command must fail no other."""
        try:
            return job()
        except Fault as fault:
            return Answer(fault.to_result())
        except Exception as error:
            self._node.get_logger().error(traceback.format_exc(), throttle_duration_sec=1)
            status, text = Result.FAILED, f"{error!r}. The node's log has the details."
            if is_out_of_memory(error):
                status, text = Result.OUT_OF_MEMORY, "Out of memory. Free some, or set a workspace."
        self._model.release()  # only now, since the traceback held the job's tensors
        return Answer(Result(status=status, text=text))

    def _on_done(self, request: Request | None, answer: Answer | None) -> None:
        now = time.monotonic()
        took, self.busy_since = now - (self.busy_since or now), None
        self._rest_until = now + _REST_SECONDS + (0 if request else _REST_RATIO * took)
        if request and answer:
            self._finish(request, answer)
        self.advance()

    def _finish(self, request: Request, answer: Answer) -> None:
        if request.is_finished:  # cancelled while the worker had it
            return
        request.is_finished = True
        if request in self.requests:
            self.requests.remove(request)
        result, elapsed = answer.result, time.monotonic() - request.at
        result.id, result.command = request.id, request.question.command
        result.elapsed = Duration(seconds=elapsed).to_msg()
        try:
            if result.status != Result.BUSY:
                self._outputs.show(answer)
            if not request.reply:  # an action's client decides for itself what to do
                self._outputs.offer_grasps(result)
        finally:
            if request.reply:
                request.reply(result)
            self._outputs.report(result)
            self._record(result, elapsed)

    def _record(self, result: Result, elapsed: float) -> None:
        self.counts[result.status] += 1
        asked = f"#{result.id} {result.command[:MAX_CHARACTERS]!r}"
        line = f"{asked}: {STATUS_NAMES[result.status]}. {result.text}"
        self.last_status = result.status
        if result.status in ANSWERED:
            self.latencies.append(elapsed)
            self._node.get_logger().info(line)
        else:
            self._node.get_logger().warning(line)


def _announce(request: Request, stage: str) -> None:
    """From the worker, between stages, where a cancelled command is dropped."""
    if request.is_finished:
        raise Fault(Result.CANCELLED, "Cancelled.")
    request.announce(stage)
