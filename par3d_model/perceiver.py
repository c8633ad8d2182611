"""The pipeline: observe a cloud once, then ask about it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import torch

from par3d_model.cloud import Cloud, Sensors
from par3d_model.commands import check_command
from par3d_model.grasping.cone import Cone
from par3d_model.grasping.gripper import Gripper, load_gripper
from par3d_model.grasping.planner import is_too_sparse, plan_grasps
from par3d_model.model_folder import find_model, load_network
from par3d_model.network.decoding import Generated
from par3d_model.network.devices import choose_device
from par3d_model.network.par3d import Par3d
from par3d_model.replies import Intent, Reply, parse_reply
from par3d_model.results import Result, Status, Target
from par3d_model.runtime.backends import choose_backend
from par3d_model.runtime.graph_files import GraphFiles
from par3d_model.runtime.options import check_options
from par3d_model.scene import Scene, read_scene
from par3d_model.targets import find_targets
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


@dataclass(frozen=True, eq=False, repr=False)
class Perceiver:
    network: Par3d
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
        hand, device, folder = load_gripper(gripper), choose_device(device), find_model(model)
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
        return read_scene(self.network, make_upright(cloud, up, viewpoint, sensors))

    def ask(self, scene: Scene, command: str, approach: Cone | None = None) -> Result:
        """Answer a command. There are grasps only if it asks for one, and one is safe.

        `approach` is in the cloud's frame. None allows any direction from straight down to level.
        """
        return self.ask_all(scene, [command], approach)[0]

    @torch.inference_mode()
    def ask_all(
        self, scene: Scene, commands: list[str], approach: Cone | None = None
    ) -> list[Result]:
        """As `ask` for each command, but the LLM reads them together, which is faster."""
        for command in commands:
            check_command(command)
        results = []
        for start in range(0, len(commands), _BATCH):
            batch = commands[start : start + _BATCH]
            replies = self.network.replies(scene.prefix, scene.instances, batch)
            results += [self._answer(scene, generated, approach) for generated in replies]
        return results

    def _answer(self, scene: Scene, generated: Generated, approach: Cone | None) -> Result:
        reply = parse_reply(generated.text)
        if reply.intent is Intent.ANSWER:
            return Result(Status.NOT_ASKED, reply.answer, len(scene.cloud.xyz))
        targets = find_targets(self.network, scene, generated) if reply.names_object else []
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
