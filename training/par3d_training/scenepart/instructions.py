"""Commands and questions about a scene, each with the reply and the masks that it should get."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from par3d_model.replies import Intent, Reply
from par3d_training.scenepart import wording
from par3d_training.scenepart.references import Describer, Reference, UnclearError

_HELD_BY_HANDLE = ("knife", "pan")


@dataclass(frozen=True)
class Instruction:
    command: str
    reply: Reply
    targets: tuple[int, ...] = ()
    """The instances that [OBJ] stands for."""
    part: str | None = None
    mentioned: tuple[int, ...] | None = None
    """The instances that the words fit, or None if the reply does not depend on the scene."""


def draw_instruction(describer: Describer) -> Instruction:
    kinds, weights = zip(*_KINDS, strict=True)
    while True:
        with suppress(UnclearError):
            instruction = describer.rng.choices(kinds, weights)[0](describer)
            command = " ".join(instruction.command.split()).replace(" ,", ",").replace(" ?", "?")
            return replace(
                instruction, command=command.rstrip("?") if describer.chance(0.3) else command
            )


def rare_words(vocabulary: Iterable[str]) -> list[str]:
    """The words of a tokenizer's vocabulary that no instruction uses with a meaning."""
    tables = [each for name, each in vars(wording).items() if name.isupper()]
    used = set(re.findall("[a-z]+", repr(tables)))
    used |= {f"{word}s" for word in used}
    words = {token[1:] for token in vocabulary if re.fullmatch("[Ġ▁][a-z]{4,}", token)}
    return sorted(words - used)


def _grounded(
    command: str, intent: Intent, reference: Reference, *, single: bool, avoids: bool = False
) -> Instruction:
    if not reference.fits:
        return Instruction(command, Reply(Intent.ABSENT), mentioned=())
    if single and len(reference.fits) > 1:
        intent, avoids = Intent.AMBIGUOUS, False
    targets = reference.instances
    return Instruction(
        command, Reply(intent, reference.part is not None, avoids), targets, reference.part, targets
    )


def _answered(command: str, answer: str, about: Reference | None = None) -> Instruction:
    mentioned = None if about is None else about.instances
    return Instruction(command, Reply(Intent.ANSWER, answer=answer), mentioned=mentioned)


def _reference(describer: Describer, with_part: bool) -> Reference:
    return describer.unknown(with_part) if describer.chance(0.13) else describer.known(with_part)


def _indefinite(phrase: str) -> str:
    return f"{'an' if phrase[0] in 'aeiou' else 'a'} {phrase}"


def _definite(describer: Describer, phrase: str) -> str:
    return (
        f"{describer.rng.choices(('the', 'that', 'my', 'this', ''), (30, 2, 1, 1, 2))[0]} {phrase}"
    )


def _with_part(describer: Describer, thing: str, reference: Reference) -> str:
    if reference.part is None:
        return thing
    # "The mug on the left's handle" is not English.
    is_long = re.search(r" (on|to|in|at|of|that|which|from|over|the) ", reference.phrase)
    form = describer.rng.choice(
        [each for each in wording.PART_OF if not is_long or each.startswith("the")]
    )
    return form.format(thing=thing, part=reference.part_name)


def _polite(describer: Describer, command: str) -> str:
    if describer.chance(0.2) and not command.startswith(("where", "which")):
        command = f"{describer.rng.choice(wording.BEFORE)} {command}"
    return f"{command} {describer.rng.choice(wording.AFTER)}" if describer.chance(0.12) else command


def _grasp_words(describer: Describer, thing: str, reference: Reference) -> str:
    verb = describer.rng.choice(wording.GRASP)
    if reference.part is not None and describer.chance(0.4):
        by_part = describer.rng.choice(wording.BY_PART).format(reference.part_name)
        return f"{verb.format(thing)} {by_part}"
    return verb.format(_with_part(describer, thing, reference))


def _by_handle(reference: Reference) -> Reference:
    fits = tuple(fact for fact in reference.fits if "handle" in fact.parts)
    return replace(reference, part="handle", fits=fits)


def _grasp(describer: Describer) -> Instruction:
    reference, takes_any = _reference(describer, describer.chance(0.52)), describer.chance(0.1)
    if takes_any:
        thing = (
            _indefinite(reference.phrase) if describer.chance(0.7) else f"any {reference.phrase}"
        )
    else:
        thing = _definite(describer, reference.phrase)
    command = _grasp_words(describer, thing, reference)
    if describer.chance(0.06):
        other = f"the {describer.landmark(reference.category)}"
        command = describer.rng.choice(wording.INSTEAD).format(command=command, other=other)
    if reference.part is None and reference.category in _HELD_BY_HANDLE:
        reference = _by_handle(reference)
    intent = Intent.GRASP_ANY if takes_any else Intent.GRASP
    return _grounded(_polite(describer, command), intent, reference, single=not takes_any)


def _grasp_avoiding(describer: Describer) -> Instruction:
    reference = describer.known(with_part=True)
    command = describer.rng.choice(wording.GRASP).format(_definite(describer, reference.phrase))
    command += " " + describer.rng.choice(wording.AVOIDING).format(reference.part_name)
    return _grounded(_polite(describer, command), Intent.GRASP, reference, single=True, avoids=True)


def _show(describer: Describer) -> Instruction:
    reference, takes_any = _reference(describer, describer.chance(0.5)), describer.chance(0.08)
    thing = _indefinite(reference.phrase) if takes_any else _definite(describer, reference.phrase)
    command = describer.rng.choice(wording.SHOW).format(_with_part(describer, thing, reference))
    return _grounded(_polite(describer, command), Intent.SHOW, reference, single=not takes_any)


def _several(describer: Describer) -> Instruction:
    """One gripper cannot take "the mugs", but they can all be shown."""
    reference, grasps = describer.known(describer.chance(0.3), plural=True), describer.chance(0.25)
    things = describer.rng.choice(wording.ALL).format(reference.phrase)
    if reference.part is not None:
        things = f"the {reference.part_name}s of {things}"
    elif grasps and reference.category in _HELD_BY_HANDLE:
        reference = _by_handle(reference)
    command = describer.rng.choice(wording.GRASP if grasps else wording.SHOW).format(things)
    return _grounded(command, Intent.GRASP if grasps else Intent.SHOW, reference, single=grasps)


def _part_alone(describer: Describer) -> Instruction:
    part, grasps = (
        describer.rng.choice(("handle", "handle", "cap", "blade", "rim")),
        describer.chance(0.6),
    )
    fits = tuple(fact for fact in describer.facts if part in fact.parts)
    command = describer.rng.choice(wording.GRASP if grasps else wording.SHOW).format(f"the {part}")
    return _grounded(
        command,
        Intent.GRASP if grasps else Intent.SHOW,
        Reference("", fits, None, part),
        single=True,
    )


def _where_to_hold(describer: Describer) -> Instruction:
    reference = describer.known(with_part=False)
    command = describer.rng.choice(wording.SHOW_HANDLE).format(f"the {reference.phrase}")
    if reference.category in ("mug", "pan", "knife", "hammer", "drill"):
        reference = _by_handle(reference)
    return _grounded(command, Intent.SHOW, reference, single=True)


def _not_a_request(describer: Describer) -> Instruction:
    reference, style = _reference(describer, describer.chance(0.3)), describer.rng.random()
    thing = _definite(describer, reference.phrase)
    if style < 0.55:
        form = describer.rng.choice(wording.FORBID if style < 0.4 else wording.WONDER)
        command = form.format(_grasp_words(describer, thing, reference))
    elif style < 0.78:
        command = _polite(
            describer,
            describer.rng.choice(wording.OTHER_ACTIONS).format(
                _with_part(describer, thing, reference)
            ),
        )
    elif style < 0.88:  # a verb that the model does not know
        command = _polite(
            describer, f"{describer.unknown_noun()} {_with_part(describer, thing, reference)}"
        )
    else:
        command = describer.rng.choice(wording.CHATTER)
    return _answered(command, wording.DECLINE)


def _unnamed(describer: Describer) -> Instruction:
    """Any thing that these name is the one not to take."""
    thing = describer.rng.choice(wording.VAGUE_THINGS)
    if describer.chance(0.75):
        named = _definite(describer, describer.known(with_part=False).phrase)
        thing = describer.rng.choice(wording.NOT_THAT).format(named)
    command = _polite(describer, describer.rng.choice(wording.GRASP).format(thing))
    return Instruction(command, Reply(Intent.ABSENT), mentioned=())


def _two_things(describer: Describer) -> Instruction:
    first, second = (describer.known(with_part=False).phrase for _ in range(2))
    things = f"the {first} {describer.rng.choice(('and', 'or'))} the {second}"
    return _answered(describer.rng.choice(wording.GRASP).format(things), wording.DECLINE)


def _question(describer: Describer) -> Instruction:
    style = describer.rng.random()
    if style < 0.4:
        reference = (
            describer.unknown(False)
            if describer.chance(0.15)
            else describer.known(False, qualified=False)
        )
        command = describer.rng.choice(wording.IS_THERE).format(_indefinite(reference.phrase))
        return _answered(command, "yes" if reference.fits else "no", reference)
    if style < 0.65:
        reference = describer.known(False, plural=True)
        count = wording.NUMBERS[min(len(reference.fits), len(wording.NUMBERS) - 1)]
        command = describer.rng.choice(wording.HOW_MANY).format(reference.phrase)
        return _answered(command, count, reference)
    reference = _reference(describer, False)
    command = describer.rng.choice(wording.WHAT_COLOUR).format(f"the {reference.phrase}")
    if len(reference.fits) != 1:
        return _grounded(command, Intent.SHOW, reference, single=True)
    if reference.fits[0].colour is None and describer.coloured:
        raise UnclearError
    return _answered(command, reference.fits[0].colour or "unknown", reference)


_KINDS: tuple[tuple[Callable[[Describer], Instruction], float], ...] = (
    (_grasp, 46),
    (_show, 20),
    (_not_a_request, 12),
    (_question, 10),
    (_grasp_avoiding, 4),
    (_several, 3.5),
    (_where_to_hold, 2),
    (_part_alone, 1.8),
    (_unnamed, 2.5),
    (_two_things, 0.7),
)
