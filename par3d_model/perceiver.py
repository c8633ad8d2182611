"""The pipeline: observe a cloud once, then ask about it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from par3d_model.cloud import Cloud, Sensors
from par3d_model.commands import check_command, check_task
from par3d_model.config import Task
from par3d_model.errors import ModelError
from par3d_model.grasping.cone import Cone
from par3d_model.grasping.gripper import Gripper, load_gripper
from par3d_model.grasping.planner import is_too_sparse, plan_grasps
from par3d_model.model_folder import Network, find_observing_model, load_network
from par3d_model.network.devices import choose_device
from par3d_model.network.par3d import Par3d
from par3d_model.network.three_dmit import ThreeDmit, Turn
from par3d_model.object_scene import ObjectScene, hear_objects, read_objects
from par3d_model.replies import Intent, Reply
from par3d_model.results import Result, Status, Target
from par3d_model.runtime.backends import choose_backend
from par3d_model.runtime.graph_files import GraphFiles
from par3d_model.runtime.options import check_options
from par3d_model.scene import PartScene, Scene, read_scene
from par3d_model.targets import Heard, hear
from par3d_model.upright_cloud import make_upright
from par3d_model.vectors import Vector

_BATCH = 32
_SENTENCES = {
    Status.OK: "I can grasp {thing}.",
    Status.NOT_ASKED: "Here is {thing}.",
    Status.NOT_FOUND: "I do not see that, or I do not know it.",
    Status.AMBIGUOUS: "More than one thing may fit. Say which, by its colour, size or place.",
    Status.UNSURE: "I am not sure that you mean {thing}. Reword it, or move the camera.",
    Status.TOO_SPARSE: "The cloud is too coarse to grasp {thing}. Move closer, or thin it less.",
    Status.NO_GRASP: "The gripper has no clear grasp on {thing}. Clear the space around it.",
}
_NO_PARTS = "I know whole objects only, and have no parts. Ask a PAR3D model."


@dataclass(frozen=True, eq=False, repr=False)
class Perceiver:
    network: Network
    gripper: Gripper

    @classmethod
    def load(
        cls,
        model: str | Path | None = None,
        *,
        gripper: Gripper | str | Path | None = None,
        device: str | torch.device | None = None,
        backend: str = "auto",
        precision: str = "auto",
    ) -> Perceiver:
        """Load a model folder or hub id.

        None means the bundled model, the Franka Hand, and a GPU if there is one. A gripper may be
        a bundled one's name or a YAML file. `backend` runs the encoder; "auto" is the fastest that
        works. `precision` is "fp32", "bf16", "fp16", or "4bit" for a quantised LLM.
        """
        check_options(backend, precision)
        hand, device = load_gripper(gripper), choose_device(device)
        folder = find_observing_model(model)
        network = load_network(folder, device, precision)
        files = GraphFiles(network.backbone, network.config, folder)
        network.backbone.backend = choose_backend(files, backend, precision)
        return cls(network, hand)

    @property
    def backend(self) -> str:
        """The name of the backend that runs the encoder."""
        chosen = self.network.backbone.backend
        return chosen.name if chosen else "torch"

    @torch.inference_mode()
    def observe(
        self,
        cloud: Cloud,
        up: Vector | None = None,
        viewpoint: Vector | None = None,
        sensors: Sensors | None = None,
    ) -> Scene:
        """Encode a cloud. Everything is in its frame.

        None estimates `up`. The observer's `viewpoint` is by default the first of a fused cloud's
        `sensors`, or else the origin.
        """
        upright = make_upright(cloud, up, viewpoint, sensors)
        if isinstance(self.network, ThreeDmit):
            return read_objects(self.network, upright)
        return read_scene(self.network, upright)

    def ask(
        self,
        scene: Scene,
        command: str,
        approach: Cone | None = None,
        *,
        task: Task = "conversation",
    ) -> Result:
        """Answer a command. There are grasps only if it asks for one, and one is safe.

        `approach` is in the cloud's frame. None allows any direction from straight down to level.
        `task` chooses 3DMIT's system message.
        """
        return self.ask_all(scene, [command], approach, task=task)[0]

    @torch.inference_mode()
    def ask_all(
        self,
        scene: Scene,
        commands: list[str],
        approach: Cone | None = None,
        *,
        task: Task = "conversation",
        turns: Sequence[Turn] = (),
    ) -> list[Result]:
        """As `ask` for each command, but the LLM reads them together, which is faster.

        `turns` are what a `Conversation` remembers.
        """
        check_task(task)
        for command in commands:
            check_command(command)
        results = []
        for start in range(0, len(commands), _BATCH):
            for heard in self._hear(scene, commands[start : start + _BATCH], task, turns):
                results.append(replace(self._answer(scene, heard, approach), reply=heard.said))
        return results

    def _hear(
        self, scene: Scene, commands: list[str], task: Task, turns: Sequence[Turn]
    ) -> list[Heard]:
        if isinstance(self.network, Par3d) and isinstance(scene, PartScene):
            return hear(self.network, scene, commands)
        if isinstance(self.network, ThreeDmit) and isinstance(scene, ObjectScene):
            return hear_objects(self.network, scene, commands, task, turns)
        raise ModelError("Another kind of model observed this scene. Observe it with this one.")

    def _answer(self, scene: Scene, heard: Heard, approach: Cone | None) -> Result:
        reply, targets = heard.reply, heard.targets
        if reply.intent is Intent.ANSWER:
            return Result(Status.NOT_ASKED, reply.answer, len(scene.cloud.xyz))
        if reply.intent is Intent.ABSENT and reply.names_part:
            return Result(Status.NOT_FOUND, _NO_PARTS, len(scene.cloud.xyz))
        if not targets:
            return _result(Status.NOT_FOUND, scene, reply, targets)
        if reply.intent is Intent.SHOW:
            return _result(Status.NOT_ASKED, scene, reply, targets)
        if reply.intent is Intent.AMBIGUOUS or (reply.intent is Intent.GRASP and len(targets) > 1):
            return _result(Status.AMBIGUOUS, scene, reply, targets)
        for target in targets:
            result = self._grasp(scene, reply, target, approach)
            if result.grasps:
                break
        return result

    def _grasp(self, scene: Scene, reply: Reply, target: Target, approach: Cone | None) -> Result:
        if target.confidence < self.network.config.min_grasp_confidence:
            return _result(Status.UNSURE, scene, reply, [target])
        whole, part = target.object_mask, target.part_mask
        held = whole & ~part if reply.avoids_part else part if reply.names_part else whole
        if is_too_sparse(scene.cloud.xyz, whole, held):
            return _result(Status.TOO_SPARSE, scene, reply, [target])
        grasps = plan_grasps(scene.cloud, self.gripper, whole, held, part & ~held, approach)
        status = Status.OK if grasps else Status.NO_GRASP
        return replace(_result(status, scene, reply, [target]), grasps=grasps)


def _result(status: Status, scene: Scene, reply: Reply, targets: list[Target]) -> Result:
    thing = f"the {targets[0].name}" if len(targets) == 1 else f"each of the {len(targets)}"
    if reply.names_part:
        thing = f"{thing} away from that part" if reply.avoids_part else f"that part of {thing}"
    return Result(status, _SENTENCES[status].format(thing=thing), len(scene.cloud.xyz), targets)
