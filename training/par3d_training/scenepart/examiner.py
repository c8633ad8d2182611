"""What a held-out scene is asked: the paper's Seg and QA tests, and commands for a robot."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from random import Random

from par3d_model.replies import Intent
from par3d_training.scenepart import commands, questions
from par3d_training.scenepart.facts import Fact, PartFact, SceneGraph
from par3d_training.scenepart.instruction import Instruction
from par3d_training.scenepart.part_references import parts_of, this_part
from par3d_training.scenepart.references import Describer, UnclearError
from par3d_training.scenepart.speaker import Speaker

Draw = Callable[[Describer], Instruction]

# For each scene. A hundred scenes give the counts of the paper's Table 5.
SEG = {"object": 20, "coarse part": 40, "fine part": 40}
QA: dict[str, tuple[Draw, int]] = {
    "part existence": (questions.part_existence, 30),
    "part counting": (questions.part_count, 15),
    "part colour": (questions.part_colour, 20),
    "part spatial relation": (questions.part_relation, 20),
    "cross-object": (questions.cross_object, 15),
}
ROBOT: dict[str, tuple[tuple[Draw, ...], tuple[Intent, ...], int]] = {
    "grasp": ((commands.grasp,), (Intent.GRASP, Intent.GRASP_ANY), 10),
    "absent": ((commands.grasp,) * 6 + (commands.open_it, commands.unnamed), (Intent.ABSENT,), 10),
    "ambiguous": (
        (commands.grasp,) * 6 + (commands.open_it, commands.several),
        (Intent.AMBIGUOUS,),
        10,
    ),
    "not asked": ((commands.not_a_request, commands.show), (Intent.ANSWER, Intent.SHOW), 10),
}
_TRIES = 300


@dataclass(frozen=True)
class Item:
    kind: str
    """A key of SEG, QA or ROBOT, or `train`."""
    instruction: Instruction
    reworded: str = ""
    """For Seg, the same command in phrasings that training never uses."""


class Examiner:
    """Raises `UnclearError` for a scene that cannot supply some kind of item."""

    def __init__(self, rng: Random, graph: SceneGraph, rare_words: Sequence[str]) -> None:
        self.rng, self.graph, self.rare_words = rng, graph, rare_words

    def items(self) -> list[Item]:
        items = [self._seg(kind) for kind, count in SEG.items() for _ in range(count)]
        for kind, (draw, count) in QA.items():
            items += [self._until(kind, (draw,), (Intent.ANSWER,)) for _ in range(count)]
        for kind, (draws, intents, count) in ROBOT.items():
            items += [self._until(kind, draws, intents) for _ in range(count)]
        return items

    def _said(self, draw: Draw, seed: float, held_out: bool = False) -> Instruction:
        speaker = Speaker(Random(seed + 1), self.rare_words, held_out)
        instruction = draw(Describer(Random(seed), self.graph, speaker))
        return replace(instruction, command=speaker.typed(instruction.command))

    def _until(self, kind: str, draws: tuple[Draw, ...], intents: tuple[Intent, ...]) -> Item:
        for _ in range(_TRIES):
            with suppress(UnclearError):
                instruction = self._said(self.rng.choice(draws), self.rng.random())
                if instruction.reply.intent in intents:
                    return Item(kind, instruction)
        raise UnclearError

    def _seg(self, kind: str) -> Item:
        """A target is drawn first, however small, and then words that single it out."""
        facts = [fact for fact in self.graph.facts if kind == "object" or _parts(fact, kind)]
        for _ in range(_TRIES // 10 * bool(facts)):
            fact = self.rng.choice(facts)
            parts = _parts(fact, kind)
            name = self.rng.choice(sorted({each.name for each in parts})) if parts else ""
            part = self.rng.choice([each for each in parts if each.name == name]) if parts else None
            for _ in range(25):
                draw, seed = partial(_segment, fact, part), self.rng.random()
                with suppress(UnclearError):
                    said, reworded = (
                        self._said(draw, seed, held_out) for held_out in (False, True)
                    )
                    is_right = fact.instance in said.targets and (
                        part.number in said.parts if part else not said.parts
                    )
                    if (
                        is_right
                        and said.reply.intent is Intent.SHOW
                        and replace(reworded, command=said.command) == said
                    ):
                        return Item(kind, said, reworded.command)
        raise UnclearError


def _parts(fact: Fact, kind: str) -> list[PartFact]:
    named = fact.named(tuple(parts_of((fact.category,)))) if kind != "object" else []
    return [part for part in named if part.is_fine == (kind == "fine part")]


def _segment(fact: Fact, part: PartFact | None, describer: Describer) -> Instruction:
    style = describer.rng.random()
    if style < 0.03:
        return commands.several(describer, fact)
    if style < 0.12:
        return (commands.by_function if part else commands.by_use)(describer, fact)
    host = describer.known(fact)
    return commands.showing(
        describer, host, this_part(describer, fact, host, part) if part else None
    )
