"""A command or question, with the reply and the masks that it should get."""

from __future__ import annotations

from dataclasses import dataclass

from par3d_model.replies import Intent, Reply
from par3d_training.scenepart.catalogue import CATEGORIES
from par3d_training.scenepart.part_references import PartReference
from par3d_training.scenepart.references import Meaning, Reference


@dataclass(frozen=True)
class Instruction:
    command: str
    reply: Reply
    targets: tuple[int, ...] = ()
    """The objects of the result."""
    parts: tuple[int, ...] = ()
    """The numbers of the parts that the words fit."""
    described: tuple[int, ...] = ()
    """The objects that the words fit, whether or not they show the part."""
    meaning: Meaning | None = None
    """None if the reply does not depend on the scene."""


def answered(
    command: str, answer: str, host: Reference | None = None, part: PartReference | None = None
) -> Instruction:
    return _about(command, Reply(Intent.ANSWER, answer=answer), (), host, part)


def grounded(
    command: str,
    intent: Intent,
    host: Reference,
    part: PartReference | None = None,
    *,
    single: bool = True,
    avoids: bool = False,
) -> Instruction:
    """With `single`, words that fit several things are ambiguous."""
    targets = tuple(
        fact.instance for fact in host.fits if part is None or fact.instance in part.fits
    )
    if not targets:
        return _about(command, Reply(Intent.ABSENT), (), host, part)
    # Either handle of a pot will do, but not either drawer of a desk.
    picks_a_part = (
        part is not None
        and intent is Intent.GRASP
        and not avoids
        and any(
            len({each.parent for each in part.fits.get(fact.instance, ())}) > 1
            for fact in host.fits
            if CATEGORIES[fact.category].large
        )
    )
    if single and (len(targets) > 1 or picks_a_part):
        intent, avoids = Intent.AMBIGUOUS, False
    return _about(command, Reply(intent, part is not None, avoids), targets, host, part)


def _about(
    command: str,
    reply: Reply,
    targets: tuple[int, ...],
    host: Reference | None,
    part: PartReference | None,
) -> Instruction:
    if host is None:
        return Instruction(command, reply)
    numbers, slots = (
        ((), {}) if part is None else (tuple(each.number for each in part.parts), part.meaning)
    )
    described = tuple(fact.instance for fact in host.fits)
    return Instruction(command, reply, targets, numbers, described, host.meaning | slots)
