"""A cloud that 3DMIT has observed, and the objects that its replies name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from par3d_model.config import Task
from par3d_model.network.language import Prefix
from par3d_model.network.percept import Percept
from par3d_model.network.three_dmit import ThreeDmit, Turn
from par3d_model.object_replies import parse_object_reply
from par3d_model.percepts import perceive
from par3d_model.scene import Scene
from par3d_model.targets import Heard, make_target
from par3d_model.upright_cloud import UprightCloud


@dataclass(frozen=True, eq=False, repr=False)
class ObjectScene(Scene):
    percept: Percept
    owner: np.ndarray
    """(N,) each point's object id, or -1."""
    prefixes: dict[Task, Prefix] = field(default_factory=dict)
    """Of the tasks so far, since each has its own system message."""

    def prefix(self, network: ThreeDmit, task: Task, turns: Sequence[Turn] = ()) -> Prefix:
        if turns:
            return network.read(network.prompt(self.percept, task), turns)
        if task not in self.prefixes:
            self.prefixes[task] = network.read(network.prompt(self.percept, task))
        return self.prefixes[task]


def read_objects(network: ThreeDmit, cloud: UprightCloud) -> ObjectScene:
    scene = ObjectScene(cloud, *perceive(network, cloud))
    scene.prefix(network, "conversation")
    return scene


def hear_objects(
    network: ThreeDmit, scene: ObjectScene, commands: list[str], task: Task, turns: Sequence[Turn]
) -> list[Heard]:
    """A reply that names an object that is not there finds nothing."""
    heard, first = [], network.config.decoder.width
    for generated in network.replies(scene.prefix(network, task, turns), commands):
        parsed, targets = parse_object_reply(generated.text), []
        members = [np.flatnonzero(scene.owner == number) for number in parsed.ids]
        if all(map(len, members)):
            for number, points in zip(parsed.ids, members, strict=True):
                name = network.name_of(scene.percept.objects[number, first:])
                targets.append(
                    make_target(scene.cloud, name, points, points[:0], generated.confidence)
                )
        heard.append(Heard(generated.text, parsed.reply, targets))
    return heard
