"""Noun phrases for the parts of an object, each with the parts in the scene that it fits."""

from __future__ import annotations

from dataclasses import dataclass

from par3d_model.geometry.relations import Extents
from par3d_model.network.reasoning import PART_ORDERS
from par3d_training.scenepart import words
from par3d_training.scenepart.catalogue import CATEGORIES, FITTINGS, PARTS
from par3d_training.scenepart.facts import Fact, PartFact
from par3d_training.scenepart.references import (
    Describer,
    Meaning,
    Reference,
    UnclearError,
    first_in,
)
from par3d_training.scenepart.speaker import plural

_FRONTS = ("drawer", "door")


@dataclass(frozen=True)
class PartReference:
    phrase: str
    """Without an article or a host."""
    fits: dict[int, list[PartFact]]
    """For each host that has any."""
    meaning: Meaning

    @property
    def parts(self) -> list[PartFact]:
        return [part for parts in self.fits.values() for part in parts]


def parts_of(classes: tuple[str, ...]) -> list[str]:
    kinds = [CATEGORIES[name] for name in classes]
    return sorted({part for kind in kinds for part in kind.parts + kind.details})


def labelled(
    host: Reference, phrase: str, names: tuple[str, ...], parents: tuple[str, ...] = PARTS
) -> PartReference:
    """A knob on furniture is a handle too."""
    if "handle" in names and host.classes and all(CATEGORIES[name].large for name in host.classes):
        names = (*names, "knob")
    fits = {
        fact.instance: parts
        for fact in host.fits
        if (parts := [part for part in fact.named(names) if part.parent_name in parents])
    }
    return PartReference(phrase, fits, {"parts": names, "parents": parents})


def part_word(
    describer: Describer, host: Reference, name: str, many: bool = False
) -> PartReference:
    """The part by its own name or a synonym, which may fit other parts of the host too."""
    own = parts_of(host.classes)
    synonyms = [word for word in words.PART_SYNONYMS.get(name, ()) if word not in own]
    word = describer.rng.choice(synonyms) if synonyms and describer.chance(0.3) else name
    names = (
        [each for each in own if word in words.PART_SYNONYMS.get(each, ())]
        if word != name
        else [name]
    )
    return labelled(host, plural(word) if many else word, tuple(names or [name]))


def foreign_part(describer: Describer, host: Reference) -> PartReference:
    """One that such things never have."""
    own = parts_of(host.classes)
    taken = {
        "none",
        "body",
        *own,
        *(word for name in own for word in words.PART_SYNONYMS.get(name, ())),
    }
    word = describer.rng.choice(
        [each for each in (*PARTS, *words.UNKNOWN_PARTS) if each not in taken]
    )
    if describer.chance(0.12):
        return labelled(host, describer.speaker.unknown_noun(), ())
    return labelled(host, word, (word,) if word in PARTS else ())


def some_part(describer: Describer, subject: Fact, host: Reference) -> PartReference:
    """Usually one that the subject shows."""
    own = parts_of((subject.category,)) if subject.category else []
    shown = [part for part in subject.parts if part.name in own]
    if not own and describer.chance(0.75):
        raise UnclearError
    if not own or describer.chance(0.08):
        return foreign_part(describer, host)
    if shown and describer.chance(0.85):
        name = describer.rng.choice(sorted({part.name for part in shown}) + ["handle", "cap"] * 2)
        if parts := [part for part in shown if part.name == name]:
            return this_part(describer, subject, host, describer.rng.choice(parts))
    return part_word(describer, host, describer.rng.choice(own))


def this_part(
    describer: Describer, subject: Fact, host: Reference, part: PartFact
) -> PartReference:
    """Fits the part, and unless an order singles it out, those like it."""
    if part.name in FITTINGS[:2] and part.parent_name in _FRONTS and describer.chance(0.6):
        return on_front(describer, subject, host, part)
    alike = subject.named((part.name,))
    if len(alike) > 1 and describer.chance(0.6 if part.name in _FRONTS else 0.25):
        reference = part_word(describer, host, part.name)
        return _ordered(describer, reference, _order_of(describer, alike, part))
    return part_word(describer, host, part.name, many=len(alike) > 1 and describer.chance(0.7))


def on_front(
    describer: Describer, subject: Fact, host: Reference, pull: PartFact, alone: bool = False
) -> PartReference:
    """ "Drawer handles", or "handle of the top drawer". `alone` gives only "top drawer"."""
    front, speaker = pull.parent_name, describer.speaker
    every = labelled(host, front, FITTINGS[:2], (front,))
    fronts = subject.named((front,))
    own = [part for part in fronts if part.number == pull.parent]
    if own and len(fronts) > 1 and describer.chance(0.65):
        order = _order_of(describer, fronts, own[0])
        chosen, pulls = (
            _ordered(describer, each, order) for each in (labelled(host, front, (front,)), every)
        )
        if {part.parent for part in pulls.parts} != {part.number for part in chosen.parts}:
            raise UnclearError  # the first front's handle is hidden
        forms = ("handle of the {}", "handle on the {}") + ("{} handle",) * chosen.phrase.endswith(
            front
        )
        phrase = chosen.phrase if alone else speaker.rng.choice(forms).format(chosen.phrase)
        return PartReference(phrase, pulls.fits, pulls.meaning)
    word = "handle" if len(every.parts) < 2 or describer.chance(0.35) else "handles"
    forms = (f"{front} {word}", f"{front} {word}", f"{word} of the {front}{word[6:]}")
    return PartReference(front if alone else speaker.rng.choice(forms), every.fits, every.meaning)


def _first(describer: Describer, parts: list[PartFact], order: str) -> list[PartFact]:
    leads = Extents(describer.graph.parts.rows[[part.number for part in parts]]).leads
    return [parts[row] for row in first_in(order, leads, ties=True)]


def _order_of(describer: Describer, alike: list[PartFact], part: PartFact) -> str:
    for order in describer.rng.sample([*PART_ORDERS, "middle up"], 5):
        try:
            first = _first(describer, alike, order)
        except UnclearError:
            continue
        if part in first and len(first) < len(alike):
            return order
    raise UnclearError


def _ordered(describer: Describer, reference: PartReference, order: str) -> PartReference:
    fits = {host: _first(describer, parts, order) for host, parts in reference.fits.items()}
    phrase = describer.speaker.say(words.ORDERS[order], reference.phrase)
    return PartReference(phrase, fits, reference.meaning | {"part_orders": (order,)})
