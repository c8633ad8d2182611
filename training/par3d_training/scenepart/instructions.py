"""The mix of instructions that training draws from."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from par3d_training.scenepart import commands, questions
from par3d_training.scenepart.garbling import Garbler
from par3d_training.scenepart.instruction import Instruction
from par3d_training.scenepart.part_references import parts_of, this_part
from par3d_training.scenepart.references import Describer, UnclearError

_TRIES = 8


def _hard_show(describer: Describer) -> Instruction:
    """What is hardest to read: a thing or a part that is told apart from others, in odd words."""
    plain = describer.speaker
    garbled = Describer(describer.rng, describer.graph, Garbler(plain.rng, plain.rare_words))
    wanted = describer.rng.choice(("orders", "orders", "relations", "part_orders", "part_orders"))
    draw = _show_repeated_part if wanted == "part_orders" else commands.show
    for _ in range(_TRIES):
        with suppress(UnclearError):
            if wanted in ((instruction := draw(garbled)).meaning or {}):
                return instruction
    return commands.show(garbled)


def _show_repeated_part(describer: Describer) -> Instruction:
    repeated = [
        (fact, part)
        for fact in describer.facts
        for part in fact.named(tuple(parts_of((fact.category,))))
        if len(fact.named((part.name,))) > 1
    ]
    if not repeated:
        raise UnclearError
    fact, part = describer.rng.choice(repeated)
    host = describer.known(fact)
    return commands.showing(describer, host, this_part(describer, fact, host, part))


_MIX: dict[Callable[[Describer], Instruction], float] = {
    commands.grasp: 24,
    commands.show: 10,
    _hard_show: 28,
    commands.not_a_request: 10,
    commands.by_function: 5,
    commands.part_alone: 3.5,
    commands.grasp_avoiding: 3,
    commands.several: 2.5,
    commands.open_it: 2.5,
    commands.by_use: 3,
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
