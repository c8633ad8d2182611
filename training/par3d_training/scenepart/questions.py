"""Questions about objects, and the paper's five kinds about parts. Only what is visible counts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from par3d_model.replies import Intent
from par3d_training.scenepart import wording, words
from par3d_training.scenepart.catalogue import CATEGORIES
from par3d_training.scenepart.facts import Fact
from par3d_training.scenepart.instruction import Instruction, answered, grounded
from par3d_training.scenepart.part_references import (
    PartReference,
    foreign_part,
    labelled,
    part_word,
    parts_of,
    this_part,
)
from par3d_training.scenepart.references import Describer, Reference, UnclearError
from par3d_training.scenepart.speaker import indefinite, plural

_WITH_PARTS = tuple(name for name in CATEGORIES if parts_of((name,)))
_COUNTABLE = (
    "leg",
    "drawer",
    "door",
    "handle",
    "knob",
    "dial",
    "armrest",
    "shelf",
    "wheel",
    "burner",
    "pillow",
)
_DIRECTIONS = (("right", "left"), ("in front", "behind"), ("below", "above"))
_CLEAR_OFFSET = 0.015  # metres


def _number(count: int) -> str:
    return words.NUMBERS[min(count, len(words.NUMBERS) - 1)]


def _colour(describer: Describer, colours: set[str | None]) -> str:
    if len(colours) != 1 or (None in colours and describer.graph.coloured):
        raise UnclearError
    return colours.pop() or "unknown"


def _about_one(
    command: str, host: Reference, part: PartReference | None, answer: Callable[[Fact], str]
) -> Instruction:
    """Unless the words fit just one thing, the reply says so."""
    if len(host.fits) != 1:
        return grounded(command, Intent.SHOW, host)
    return answered(command, answer(host.fits[0]), host, part)


def _subject(
    describer: Describer, among: tuple[str, ...] = _WITH_PARTS
) -> tuple[Fact, Reference, str]:
    host = describer.known(subject := describer.subject(among, present=0.93))
    return subject, host, f"the {host.phrase}"


def _counted(describer: Describer, command: str, host: Reference) -> Reference:
    """The count follows the question's own "on the table"."""
    return describer.on_table(host) if "on the table" in command else host


def object_existence(describer: Describer) -> Instruction:
    subject = describer.subject(present=0.55)
    host = describer.unknown() if describer.chance(0.15) else describer.noun(subject)
    host = (
        describer.by_colour(host, subject, many=True)
        if describer.chance(0.15) and host.classes
        else host
    )
    command = describer.speaker.say(wording.IS_THERE, indefinite(host.phrase))
    return answered(command, "yes" if host.fits else "no", _counted(describer, command, host))


def object_count(describer: Describer) -> Instruction:
    host = describer.noun(subject := describer.subject(), many=True)
    host = describer.by_colour(host, subject, many=True) if describer.chance(0.15) else host
    if describer.chance(0.06):
        host = describer.of_classes(plural(describer.speaker.unknown_noun()), ())
    command = describer.speaker.say(wording.HOW_MANY, host.phrase)
    host = _counted(describer, command, host)
    return answered(command, _number(len(host.fits)), host)


def object_colour(describer: Describer) -> Instruction:
    host = (
        describer.unknown()
        if describer.chance(0.05)
        else describer.known(describer.subject(present=0.9))
    )
    command = describer.speaker.say(wording.WHAT_COLOUR, f"the {host.phrase}")
    return _about_one(command, host, None, lambda fact: _colour(describer, {fact.colour}))


def part_existence(describer: Describer) -> Instruction:
    subject, host, thing = _subject(describer)
    own = parts_of((subject.category,))
    lacking = [name for name in own if not subject.named((name,)) and name not in subject.hidden]
    if describer.chance(0.55):
        part = part_word(describer, host, describer.rng.choice(own))
    elif lacking and describer.chance(0.7):
        part = part_word(describer, host, describer.rng.choice(lacking))
    else:
        part = foreign_part(describer, host)

    def answer(fact: Fact) -> str:
        if not part.fits and set(part.meaning["parts"]) & set(fact.hidden):
            raise UnclearError
        return "yes" if part.fits else "no"

    command = describer.speaker.say(wording.HAS_PART, thing=thing, part=indefinite(part.phrase))
    return _about_one(command, host, part, answer)


def part_count(describer: Describer) -> Instruction:
    among = tuple(name for name in _WITH_PARTS if set(parts_of((name,))) & set(_COUNTABLE))
    subject, host, thing = _subject(describer, among)
    name = describer.rng.choice(
        [each for each in parts_of((subject.category,)) if each in _COUNTABLE]
    )
    part = part_word(describer, host, name, many=True)
    if not part.fits and describer.chance(0.7):
        raise UnclearError  # or most answers would be zero
    is_all_visible = not any(set(part.meaning["parts"]) & set(fact.hidden) for fact in host.fits)
    phrases = (
        wording.HOW_MANY_PARTS
        if is_all_visible and describer.chance(0.8)
        else wording.HOW_MANY_VISIBLE
    )
    command = describer.speaker.say(phrases, thing=thing, parts=part.phrase)
    return _about_one(command, host, part, lambda _: _number(len(part.parts)))


def part_colour(describer: Describer) -> Instruction:
    subject, host, thing = _subject(describer)
    shown = subject.named(tuple(parts_of((subject.category,))))
    if not shown:
        raise UnclearError
    part = this_part(describer, subject, host, describer.rng.choice(shown))
    command = describer.speaker.say(
        wording.WHAT_COLOUR, describer.speaker.part_of(part.phrase, thing)
    )
    if len(part.fits) != 1:
        return grounded(command, Intent.SHOW, host, part)
    return answered(command, _colour(describer, {each.colour for each in part.parts}), host, part)


def part_relation(describer: Describer) -> Instruction:
    subject, host, thing = _subject(describer)
    lone = [name for name in parts_of((subject.category,)) if len(subject.named((name,))) == 1]
    if len(lone) < 2:
        raise UnclearError
    part, other = (part_word(describer, host, name) for name in describer.rng.sample(lone, 2))

    def answer(fact: Fact) -> str:
        if len(part.parts) != 1 or len(other.parts) != 1:
            raise UnclearError
        graph = describer.graph
        x, y, up = (
            graph.parts.centres[part.parts[0].number] - graph.parts.centres[other.parts[0].number]
        )
        level = complex(x, y) / graph.objects.ahead(graph.objects.centres[fact.instance])
        offset = np.array([level.imag, level.real, up])
        _, second, axis = np.argsort(np.abs(offset))
        if abs(offset[axis]) < max(_CLEAR_OFFSET, 1.5 * abs(offset[second])):
            raise UnclearError
        return _DIRECTIONS[axis][int(offset[axis] > 0)]

    command = describer.speaker.say(
        wording.WHERE_ON, thing=thing, part=part.phrase, other=other.phrase
    )
    return _about_one(
        command,
        host,
        replace(part, meaning=part.meaning | {"anchor_parts": other.meaning["parts"]}),
        answer,
    )


def cross_object(describer: Describer) -> Instruction:
    """About one kind of part, over the whole scene."""
    host, say = describer.everything(), describer.speaker.say
    shown = sorted(
        {part.name for fact in describer.facts for part in fact.parts}
        - {"body", "door", "keyboard"}
    )
    name = describer.rng.choice(shown if shown and describer.chance(0.9) else words.ALONE)
    part, style = labelled(host, name, (name,)), describer.rng.random()
    if style < 0.4:
        return answered(
            say(wording.HOW_MANY_HAVE, indefinite(name)), _number(len(part.fits)), host, part
        )
    if style < 0.6:
        command = say(wording.HOW_MANY, plural(name)).replace("on the table", "in view")
        return answered(command, _number(len(part.parts)), host, part)
    kinds = {fact.category for fact in host.fits if fact.instance in part.fits}
    if len(kinds) > 1:
        raise UnclearError
    return answered(
        say(wording.WHICH_HAS, indefinite(name)), kinds.pop() if kinds else "nothing", host, part
    )
