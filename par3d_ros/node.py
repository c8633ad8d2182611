"""The par3d node: its parts, and its lifecycle from start to Ctrl-C."""

from __future__ import annotations

import logging
import time
import traceback
from collections.abc import Callable
from concurrent.futures import wait
from threading import Event

from lifecycle_msgs.srv import ChangeState
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from std_msgs.msg import String

from par3d_model.grasping.gripper import load_gripper
from par3d_model.log import send_log_to
from par3d_ros.answerer import Answerer, Question
from par3d_ros.diagnostics import Diagnostics
from par3d_ros.dispatcher import Dispatcher, Request
from par3d_ros.faults import Fault
from par3d_ros.feeds import Feeds
from par3d_ros.model_slot import ModelSlot
from par3d_ros.outputs import BACKLOG, Outputs
from par3d_ros.parameters import declare_parameters, read_parameters
from par3d_ros.perceive_server import PerceiveServer

_SUCCESS, _FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE
_TICK_SECONDS = 0.2
_STOP_SECONDS = 0.1


class _RosLog(logging.Handler):
    """Passes on what the model logs: its backend, and an engine's progress."""

    def __init__(self, node: LifecycleNode) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:  # rclpy allows one severity for each call site
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())


class Par3dNode(LifecycleNode):
    """Configuring loads the model, and activating subscribes to the clouds."""

    def __init__(self, stop: Event) -> None:
        super().__init__("par3d", automatically_declare_parameters_from_overrides=True)
        declare_parameters(self)
        send_log_to(_RosLog(self))
        self._stop, self._settings = stop, read_parameters(self)
        gripper = load_gripper(self._settings.gripper or None)
        self._model, self._feeds = ModelSlot(self._settings, gripper), Feeds(self, self._settings)
        self._outputs = Outputs(self, gripper)
        answerer = Answerer(self._model, self._feeds, gripper)
        self._dispatcher = Dispatcher(self, self._model, answerer, self._outputs)
        self._diagnostics = Diagnostics(self, self._feeds, self._model, self._dispatcher)
        self._refuse_invalid_transitions()
        if self._settings.autostart and self.trigger_configure() == _SUCCESS:
            self.trigger_activate()
        # Only now, so that a client can wait for these. They answer in every state.
        self.create_subscription(String, "~/command", self._on_command, BACKLOG)
        self._server = PerceiveServer(self, self._dispatcher)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # a simulator's clock may stand still
        self.create_timer(_TICK_SECONDS, self._tick, clock=steady)
        self.create_timer(
            1.0, lambda: self._diagnostics.publish(read_parameters(self)), clock=steady
        )

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.get_logger().info("Loading the model. The first start downloads and compiles.")
        try:
            self._on_worker(self._model.load)
        except Exception as error:
            text = error.text if isinstance(error, Fault) else traceback.format_exc()
            if not self._settings.autostart:
                self.get_logger().error(text)
                return _FAILURE
            self.get_logger().error(f"{text} Each command will try to load it again.")
        return _FAILURE if self._stop.is_set() else _SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._feeds.open()
        self._dispatcher.open()
        topics = ", ".join(source.topic for source in self._feeds.sources)
        self.get_logger().info(f"Listening for commands, and for clouds on {topics}.")
        return _SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._dispatcher.close("The node was deactivated.")
        self._feeds.close()
        return _SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._on_worker(self._model.unload)
        return _SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    on_error = on_shutdown

    def run(self) -> None:
        """Until told to stop. The commands that are left then get their results."""
        executor = SingleThreadedExecutor()
        executor.add_node(self)
        while not self._stop.is_set():
            try:
                executor.spin_once(_STOP_SECONDS)
            except Exception:  # one unreadable message must not end the node
                self.get_logger().error(traceback.format_exc(), throttle_duration_sec=1)
        is_owing = bool(self._dispatcher.requests)
        self._dispatcher.close("The node is shutting down.")
        deadline = time.monotonic() + 2 * _STOP_SECONDS * is_owing
        while time.monotonic() < deadline:
            executor.spin_once(0.01)
        self._outputs.flush(_STOP_SECONDS)
        self._server.destroy()
        executor.shutdown()
        self.destroy_node()
        # rclpy forgets this, and until it goes DDS neither says goodbye nor frees shared memory.
        self._state_machine.destroy_when_not_in_use()

    def _on_command(self, text: String) -> None:
        self._dispatcher.submit(Request(Question(text.data)))

    def _tick(self) -> None:
        self._feeds.tick(read_parameters(self))
        self._dispatcher.advance()

    def _on_worker(self, job: Callable[[], object]) -> None:
        """Waits for it, but not past Ctrl-C."""

        def run() -> None:
            job()  # a future would keep what it returns alive

        future = self._dispatcher.worker.submit(run)
        while not self._stop.is_set():
            if wait([future], _STOP_SECONDS).done:
                future.result()
                return

    def _refuse_invalid_transitions(self) -> None:
        """rclpy raises, and never replies, if for example an active node is told to configure."""
        (service,) = (each for each in self.services if each.srv_type is ChangeState)
        change = service.callback

        def guarded(request: ChangeState.Request, response: ChangeState.Response) -> object:
            try:
                return change(request, response)
            except RuntimeError as error:
                self.get_logger().warning(f"That transition is not possible now: {error}")
                return ChangeState.Response(success=False)

        service.callback = guarded
