"""The mix of instructions that training draws from."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from par3d_training.scenepart import commands, questions
from par3d_training.scenepart.garbling import Garbler
from par3d_training.scenepart.instruction import Instruction
from par3d_training.scenepart.references import Describer, UnclearError

_PLAIN_KEPT = 0.3


def _garbled_show(describer: Describer) -> Instruction:
    """Mostly of what is hardest to read: a part of a thing that is told apart from others."""
    plain = describer.speaker
    garbled = Describer(describer.rng, describer.graph, Garbler(plain.rng, plain.rare_words))
    while True:
        with suppress(UnclearError):
            instruction = commands.show(garbled)
            slots = (instruction.meaning or {}).keys()
            if slots & {"orders", "relations", "part_orders"} or plain.chance(_PLAIN_KEPT):
                return instruction


_MIX: dict[Callable[[Describer], Instruction], float] = {
    commands.grasp: 24,
    commands.show: 10,
    _garbled_show: 20,
    commands.not_a_request: 10,
    commands.by_function: 4,
    commands.part_alone: 3.5,
    commands.grasp_avoiding: 3,
    commands.several: 2.5,
    commands.open_it: 2.5,
    commands.by_use: 2,
    commands.unnamed: 2,
    questions.object_existence: 2,
    questions.object_count: 2,
    questions.object_colour: 2,
    questions.part_existence: 3.5,
    questions.part_count: 4,
    questions.part_colour: 3.5,
    questions.part_relation: 6,
    questions.cross_object: 3,
}
_KINDS, _WEIGHTS = list(_MIX), list(_MIX.values())


def draw_instruction(describer: Describer) -> Instruction:
    while True:
        with suppress(UnclearError):
            instruction = describer.rng.choices(_KINDS, _WEIGHTS)[0](describer)
            return replace(instruction, command=describer.speaker.typed(instruction.command))
