"""Questions about a generated scene, with their right and their clearly wrong answers."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from par3d_model.geometry.relations import RELATIONS
from par3d_model.replies import Intent, Reply
from par3d_training.scenepart import questions, words
from par3d_training.scenepart.catalogue import CATEGORIES, family
from par3d_training.scenepart.facts import Fact
from par3d_training.scenepart.instruction import Instruction
from par3d_training.scenepart.paint import COLOURS
from par3d_training.scenepart.references import Describer, UnclearError
from par3d_training.scenepart.wording import Phrases
from par3d_training.three_dmit.choices import OPTIONS, Choice

_CLOSE = RELATIONS[:3]
_WHAT_IS = Phrases("what is {} {}?|what is {} {}?|what can be found {} {}?|what object is {} {}?")
_WHERE = Phrases("where is {}?|where is {} located?|where is {} placed?")
_PRESENT = Phrases("what is in the scene?|what can you see?|which object is here?")
_COLOURED = Phrases("what is the {} thing?|which object is {}?|what is {}?")
_TRIES = 20


@dataclass(frozen=True)
class Question:
    text: str
    right: dict[str, tuple[int, ...]]
    """Each right answer, and the objects that show it."""
    wrong: tuple[str, ...]
    about: tuple[int, ...] = ()
    """The objects that the text describes."""

    def answered(self, command: str, answer: str) -> Instruction:
        shown, reply = self.right[answer], Reply(Intent.ANSWER, answer=answer)
        return Instruction(command, reply, shown, described=self.about)


def _others(categories: Iterable[str]) -> list[str]:
    """The names that fit none of these, even loosely."""
    kin = {each for name in categories for each in family(CATEGORIES[name].kind_of or name)}
    return [name for name in CATEGORIES if name not in kin]


def _naming(
    text: str, fits: Iterable[Fact], may_fit: Iterable[Fact], about: tuple[int, ...] = ()
) -> Question:
    return Question(
        text, _by_category(fits), tuple(_others(fact.category for fact in may_fit)), about
    )


def _by_category(facts: Iterable[Fact], form: str = "{}") -> dict[str, tuple[int, ...]]:
    found: dict[str, tuple[int, ...]] = {}
    for fact in facts:
        answer = form.format(fact.category)
        found[answer] = (*found.get(answer, ()), fact.instance)
    return found


def _one_thing(describer: Describer) -> tuple[Fact, str]:
    host = describer.known(describer.subject(present=1))
    if len(host.fits) != 1:
        raise UnclearError
    return host.fits[0], f"the {host.phrase}"


def what_is_near(describer: Describer) -> Question:
    (anchor, thing), kind = _one_thing(describer), describer.rng.randrange(len(_CLOSE))
    margins, facts = describer.graph.relations[kind, :, anchor.instance], describer.facts
    return _naming(
        describer.speaker.say(_WHAT_IS, _CLOSE[kind], thing),
        (fact for fact in facts if margins[fact.instance] >= 1),
        (fact for fact in facts if margins[fact.instance] > -1),
        (anchor.instance,),
    )


def where_is(describer: Describer) -> Question:
    subject, thing = _one_thing(describer)
    right: dict[str, tuple[int, ...]] = {}
    wrong = []
    for word, margins in zip(_CLOSE, describer.graph.relations[:, subject.instance], strict=False):
        near = [fact for fact in describer.facts if margins[fact.instance] > -1]
        right |= _by_category(
            (fact for fact in near if margins[fact.instance] >= 1), word + " the {}"
        )
        wrong += [f"{word} the {name}" for name in _others(fact.category for fact in near)]
    return Question(describer.speaker.say(_WHERE, thing), right, tuple(wrong), (subject.instance,))


def what_is_there(describer: Describer) -> Question:
    return _naming(describer.speaker.say(_PRESENT), describer.facts, describer.facts)


def what_has_colour(describer: Describer) -> Question:
    if not (colour := describer.subject(present=1).colour):
        raise UnclearError
    alike = {None, *_like(colour)}
    return _naming(
        describer.speaker.say(_COLOURED, colour),
        (fact for fact in describer.facts if fact.colour == colour),
        (fact for fact in describer.facts if fact.colour in alike),
    )


def _like(colour: str) -> set[str]:
    return {colour}.union(*(pair for pair in words.SIMILAR_COLOURS if colour in pair))


def _answer(instruction: Instruction) -> str:
    if instruction.reply.intent is not Intent.ANSWER:
        raise UnclearError
    return instruction.reply.answer


def what_colour(describer: Describer) -> Question:
    instruction = questions.object_colour(describer)
    if (colour := _answer(instruction)) not in COLOURS:
        raise UnclearError
    wrong = tuple(each for each in COLOURS if each not in _like(colour))
    return Question(instruction.command, {colour: ()}, wrong, instruction.described)


def how_many(describer: Describer) -> Question:
    instruction = questions.object_count(describer)
    count = _answer(instruction)
    wrong = [each for each in words.NUMBERS[:-1] if each != count]
    return Question(instruction.command, {count: ()}, tuple(wrong[:6]), instruction.described)


# Near the shares of "what", "where" and "how many" in 3DMIT's own test, with colours added.
KINDS: dict[Callable[[Describer], Question], int] = {
    what_is_near: 36,
    what_is_there: 12,
    what_has_colour: 12,
    where_is: 24,
    how_many: 6,
    what_colour: 10,
}


def draw_question(describer: Describer) -> tuple[str, Question]:
    """Also its kind. The kind is drawn first, so that those that often fail keep their share."""
    (draw,) = describer.rng.choices(list(KINDS), list(KINDS.values()))
    for _ in range(_TRIES):
        with suppress(UnclearError):
            if (question := draw(describer)).right:
                return draw.__name__, question
    raise UnclearError


def harder(describer: Describer, question: Question) -> Question:
    """For training: with a wrong answer that is in the scene, if any is, among a choice's few."""
    rng, names = describer.rng, {fact.category for fact in describer.facts}
    wrong = rng.sample(question.wrong, len(question.wrong))
    present = [each for each in wrong if each.rpartition(" the ")[2] in names]
    return replace(question, wrong=(*dict.fromkeys(present[-1:] + wrong),)[: OPTIONS - 1])


def as_choice(describer: Describer, question: Question) -> Choice:
    answer = describer.rng.choice(sorted(question.right))
    return Choice.drawn(describer.rng, question.text, answer, question.wrong)
