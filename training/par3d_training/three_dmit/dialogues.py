"""Dialogues about a generated scene, for each of 3DMIT's tasks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from par3d_model.config import Task
from par3d_model.conversation import REMEMBERED_TURNS
from par3d_model.replies import Intent, Reply
from par3d_training.packing import Dialogue
from par3d_training.scenepart import commands, questions, wording, words
from par3d_training.scenepart.facts import Fact, SceneGraph
from par3d_training.scenepart.instruction import Instruction, answered, grounded
from par3d_training.scenepart.references import Describer, UnclearError
from par3d_training.scenepart.speaker import indefinite, plural
from par3d_training.scenepart.wording import Phrases
from par3d_training.three_dmit.questions import as_choice, draw_question, harder

Draw = Callable[[Describer], Instruction]
Drawn = TypeVar("Drawn")

DESCRIBE = Phrases(
    """describe the scene|describe the scene|what do you see?|describe this place
    |give a caption for this scene|tell me what is here|what is this scene like?"""
)
_CAPTIONED = 4
_WHAT_IS_IT = Phrases("what is it?|what is that?|what kind of thing is it?")
_ABOUT_OBJECTS = (questions.object_existence, questions.object_count, questions.object_colour)
_UNLETTERED = 0.5  # of the choices, which then take half the tokens
_TRIES = 100


def caption(graph: SceneGraph) -> str:
    """The largest few kinds of thing, and how many there are of each."""
    by_size = sorted(graph.facts, key=lambda fact: -graph.objects.sizes[fact.instance])
    counts = [*Counter(fact.category for fact in by_size).items()][:_CAPTIONED]
    *rest, last = [
        indefinite(name) if count == 1 else f"{words.NUMBERS[min(count, 11)]} {plural(name)}"
        for name, count in counts
    ] or ["nothing that I know"]
    return f"I see {', '.join(rest)} and {last}." if rest else f"I see {last}."


def _caption(describer: Describer) -> Instruction:
    return answered(describer.speaker.say(DESCRIBE), caption(describer.graph))


def _choice(describer: Describer) -> Instruction:
    """The reply is the option's words. A small LLM is slow to learn its letter too."""
    question = draw_question(describer)[1]
    choice = as_choice(describer, harder(describer, question))
    query = choice.unlettered if describer.chance(_UNLETTERED) else choice.query
    return question.answered(query, choice.options[choice.right])


def about_objects(describer: Describer) -> Instruction:
    """Whether one is there, how many are, or its colour."""
    instruction = describer.rng.choice(_ABOUT_OBJECTS)(describer)
    if instruction.reply.intent is not Intent.ANSWER:
        raise UnclearError
    return instruction


def _question(describer: Describer) -> Instruction:
    if describer.chance(0.6):
        return about_objects(describer)
    _, question = draw_question(describer)
    return question.answered(question.text, describer.rng.choice(sorted(question.right)))


def _spoken_question(describer: Describer) -> Instruction:
    """In a conversation, "where is the mug?" asks to be shown it."""
    if (instruction := _question(describer)).command.startswith("where"):
        raise UnclearError
    return instruction


def grounding(describer: Describer) -> Instruction:
    """Words that fit just one object."""
    subject = describer.subject(present=1)
    if describer.chance(0.06):
        instruction = commands.by_use(describer, subject)
    else:
        instruction = commands.showing(describer, describer.known(subject), None)
    if len(instruction.targets) != 1:
        raise UnclearError
    return instruction


def _grasp_whole(describer: Describer) -> Instruction:
    speaker, host = describer.speaker, describer.known(describer.subject())
    command = speaker.politely(speaker.say(wording.GRASP, speaker.the(host.phrase)))
    return grounded(command, Intent.GRASP, host, commands.as_held(host))


def follow_up(describer: Describer, fact: Fact) -> Instruction:
    """About the thing that the last turn found."""
    say, style = describer.speaker.say, describer.rng.randrange(4)
    host = replace(describer.of_classes("", (fact.category,)), fits=(fact,))
    if style == 0 and fact.colour:
        return answered(say(wording.WHAT_COLOUR, "it"), fact.colour, host)
    if style <= 1:
        return answered(say(_WHAT_IS_IT), indefinite(fact.category), host)
    if style == 2:
        return grounded(say(wording.SHOW, "it"), Intent.SHOW, host)
    return grounded(say(wording.GRASP, "it"), Intent.GRASP, host, commands.as_held(host))


_SPOKEN: dict[Draw, float] = {
    _grasp_whole: 22,
    grounding: 14,
    commands.grasp: 12,
    commands.show: 12,
    commands.not_a_request: 9,
    _spoken_question: 14,
    _caption: 1.5,
    _choice: 1.5,
    commands.by_use: 2,
    commands.several: 1.5,
    commands.grasp_avoiding: 2,
    commands.by_function: 1.5,
    commands.part_alone: 1.5,
    commands.open_it: 1.5,
    questions.part_count: 0.7,
    questions.part_colour: 0.7,
    questions.part_existence: 0.7,
    commands.unnamed: 2,
}


def _spoken(describer: Describer) -> Instruction:
    (draw,) = describer.rng.choices(list(_SPOKEN), list(_SPOKEN.values()))
    instruction = draw(describer)
    if (instruction.meaning or {}).get("parts"):  # whatever would have been said of it
        return replace(instruction, reply=Reply(Intent.SHOW, names_part=True))
    return instruction


_DRAWS: dict[Task, Draw] = {
    "conversation": _spoken,
    "question": _question,
    "choice": _choice,
    "caption": _caption,
    "grounding": grounding,
}


def clear(draw: Callable[[Describer], Drawn], describer: Describer) -> Drawn:
    """Raises `UnclearError` only for a scene that has nothing of the kind to ask."""
    for _ in range(_TRIES):
        with suppress(UnclearError):
            return draw(describer)
    raise UnclearError


def draw_dialogue(describer: Describer, task: Task) -> Dialogue:
    turns = [clear(_DRAWS[task], describer)]
    facts, topic = {fact.instance: fact for fact in describer.facts}, None
    while task == "conversation" and len(turns) <= REMEMBERED_TURNS:
        last = turns[-1]
        if last.reply.names_object and not last.reply.names_part and len(last.targets) == 1:
            topic = facts[last.targets[0]]
        if topic and describer.chance(0.4):
            turns.append(follow_up(describer, topic))
        elif describer.chance(0.3):
            turns.append(clear(_after_topic if topic else _spoken, describer))
            topic = None
        else:
            break
    return tuple(replace(each, command=describer.speaker.typed(each.command)) for each in turns)


def _after_topic(describer: Describer) -> Instruction:
    """Not "grasp it", which alone names nothing, but here would."""
    if (instruction := _spoken(describer)).meaning and not instruction.meaning["classes"]:
        raise UnclearError
    return instruction
