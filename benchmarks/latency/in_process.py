"""The Python interface, and each stage from a message to its outputs."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import cycle
from unittest import mock

from latency.meters import Runs, StageMeter, resting_memory, take_peak, timed
from latency.workload import FIRST_COMMAND, GRASP_COMMANDS
from par3d_model import Cloud, Perceiver

# The functions that each stage is, under the names by which the pipeline calls them.
_STAGES = {
    "Checks and gravity": ["perceiver.make_upright"],
    "Voxels": ["encoding.voxelize", "geometry.on_device.voxelize"],
    "Tables and normals": ["encoding.encoder_input"],
    "Encoder": ["encoding.encode"],
    "Superpoints": ["network.elements.superpoints"],
    "Objects and parts": ["scene.take_inventory"],
    "LLM reads the scene": ["network.language.LanguageModel.read_scene"],
    "LLM replies": ["network.par3d.Par3d.replies"],
    "Masks": ["targets.find_targets"],
    "Grasps": ["perceiver.is_too_sparse", "perceiver.plan_grasps"],
}
_DECODING, _PUBLISHING, _REST = "Decoding", "Publishing", "The rest"


def through_python(perceiver: Perceiver, cloud: Cloud, repeats: int) -> dict[str, Runs]:
    """Each peak is over the memory of the idle model."""
    idle, commands = resting_memory(), cycle(GRASP_COMMANDS)
    whole = timed(lambda: perceiver.ask(perceiver.observe(cloud), FIRST_COMMAND), repeats)
    whole.peak = take_peak() - idle
    scene = perceiver.observe(cloud)
    resting_memory()
    further = timed(lambda: perceiver.ask(scene, next(commands)), 2 * repeats)
    further.peak = take_peak() - idle
    return {"Python: cloud to grasp": whole, "Python: further command": further}


def by_stage(perceiver: Perceiver, cloud: Cloud, repeats: int, with_ros: bool) -> dict[str, Runs]:
    """The real pipeline, with a meter around its functions. Peaks are over the idle model's."""
    run = _message_to_outputs(perceiver, cloud) if with_ros else _cloud_to_result(perceiver, cloud)
    idle = resting_memory()
    peaks = _metered(run, with_memory=True).peaks
    meters = [_metered(run) for _ in range(repeats)]
    return {
        name: Runs([meter.seconds[name] for meter in meters], peaks[name] - idle)
        for name in (_DECODING, *_STAGES, _PUBLISHING, _REST)
        if name in peaks
    }


def _metered(run: Callable[[StageMeter], object], with_memory: bool = False) -> StageMeter:
    meter = StageMeter(_REST, with_memory)
    with _wrapped(meter):
        meter.charge()
        meter.seconds.clear()
        run(meter)
        meter.charge()
    return meter


@contextmanager
def _wrapped(meter: StageMeter) -> Iterator[None]:
    with ExitStack() as patches:
        for stage, names in _STAGES.items():
            for name in (f"par3d_model.{each}" for each in names):
                function = meter.stage(stage)(pkgutil.resolve_name(name))
                patches.enter_context(mock.patch(name, function))
        yield


def _cloud_to_result(perceiver: Perceiver, cloud: Cloud) -> Callable[[StageMeter], object]:
    return lambda _: perceiver.ask(perceiver.observe(cloud), FIRST_COMMAND)


def _message_to_outputs(perceiver: Perceiver, cloud: Cloud) -> Callable[[StageMeter], object]:
    """Publishing is making and serialising the result and the mask; DDS has its own rows."""
    from rclpy.serialization import serialize_message
    from std_msgs.msg import Header

    from par3d_ros.answerer import label_mask
    from par3d_ros.cloud_messages import from_message, to_message
    from par3d_ros.result_messages import to_result_message

    message = to_message(Header(), cloud)

    def run(meter: StageMeter) -> None:
        with meter.stage(_DECODING):
            decoded = from_message(message)
        result = perceiver.ask(perceiver.observe(decoded), FIRST_COMMAND)
        with meter.stage(_PUBLISHING):
            serialize_message(to_result_message(message.header, result))
            serialize_message(to_message(message.header, *label_mask(decoded, result)))

    return run
