"""Noun phrases for objects, each with the things in the scene that it fits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from random import Random

import numpy as np

from par3d_model.geometry.relations import ORDERS, RELATIONS
from par3d_model.network.reasoning import NO_COLOUR
from par3d_training.scenepart import words
from par3d_training.scenepart.catalogue import CATEGORIES, OBJECTS, family
from par3d_training.scenepart.facts import Fact, SceneGraph
from par3d_training.scenepart.paint import COLOURS
from par3d_training.scenepart.speaker import Speaker, plural
from par3d_training.scenepart.wording import Phrases

Meaning = dict[str, tuple[str, ...]]
"""The words in each slot of `reasoning.slots`."""

ANY_COLOUR = (*COLOURS, NO_COLOUR)
_TIE = 0.25  # margins


class UnclearError(Exception):
    """People could disagree about what this phrase fits, so it is not used."""


@dataclass(frozen=True)
class Reference:
    phrase: str
    """Without an article."""
    fits: tuple[Fact, ...]
    meaning: Meaning = field(default_factory=dict)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.meaning.get("classes", ())

    def narrowed(self, phrase: str, fits: Sequence[Fact], **slots: tuple[str, ...]) -> Reference:
        return Reference(phrase, tuple(fits), self.meaning | slots)


def first_in(order: str, leads: np.ndarray, ties: bool = False) -> list[int]:
    """The rows of (5, K, K) leads that come first. With `ties`, several may."""
    if order.startswith("middle"):
        ends = ("left", "right") if order == "middle across" else ("top", "bottom")
        if leads.shape[1] != 3:
            raise UnclearError
        return sorted({0, 1, 2} - {first_in(end, leads)[0] for end in ends})
    sign, measure = divmod(ORDERS.index(order), len(leads))
    behind = (leads[measure] * (1 - 2 * sign)).max(axis=1, initial=0)
    first = np.flatnonzero(behind < 1).tolist()
    if (behind[first] > _TIE).any() or (len(first) > 1 and not ties) or (len(behind) and not first):
        raise UnclearError
    return first


class Describer:
    """`rng` decides what is meant, and the speaker how it is said."""

    def __init__(self, rng: Random, graph: SceneGraph, speaker: Speaker) -> None:
        self.rng, self.graph, self.facts, self.speaker = rng, graph, graph.facts, speaker

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def subject(self, among: Sequence[str] = OBJECTS[2:], present: float = 0.78) -> Fact:
        """Usually something that is there; otherwise a stand-in, whose instance is 0."""
        there = [fact for fact in self.facts if fact.category in among]
        if there and self.chance(present):
            return self.rng.choice(there)
        return Fact(0, self.rng.choice(among), None)

    def everything(self) -> Reference:
        return Reference("", self.facts, {"classes": OBJECTS[2:], "colours": ANY_COLOUR})

    def of_classes(self, phrase: str, classes: tuple[str, ...]) -> Reference:
        fits = [fact for fact in self.facts if fact.category in classes]
        return self.everything().narrowed(phrase, fits, classes=classes)

    def unknown(self) -> Reference:
        reference = self.of_classes(self.speaker.unknown_noun(), ())
        return self.qualified(reference, Fact(0, "", None)) if self.chance(0.3) else reference

    def noun(self, subject: Fact, many: bool = False) -> Reference:
        """A category's own name covers its family, and a synonym only the category."""
        kind, style = CATEGORIES[subject.category], self.rng.random()
        if kind.kind_of and style < 0.3:
            kind = CATEGORIES[kind.kind_of]
        is_synonym = style > 0.68 and not many
        name = self.rng.choice(kind.names) if is_synonym else kind.name
        is_cup = kind.name == "mug" and self.chance(0.3)
        name = ("cup" if many else self.speaker.say(words.CUPS)) if is_cup else name
        return self.of_classes(
            plural(name) if many else name, family(kind.name) if name == kind.name else (kind.name,)
        )

    def known(self, subject: Fact) -> Reference:
        """Mostly true of the subject, though it may fit others too."""
        bare = self.noun(subject)
        reference = (
            self.qualified(bare, subject)
            if self.chance(0.72 if len(bare.fits) > 1 else 0.35)
            else bare
        )
        if "mug" in bare.phrase and reference.meaning == bare.meaning:
            # A cup is a mug only if no true mug is in sight.
            handled = [fact for fact in bare.fits if fact.named(("handle",))]
            return reference.narrowed(reference.phrase, handled or bare.fits, orders=("handled",))
        return reference

    def qualified(self, reference: Reference, subject: Fact) -> Reference:
        style = self.rng.random()
        if style < 0.33:
            reference = self.by_colour(reference, subject)
            return self._by_order(reference, subject) if style < 0.02 else reference
        if style < 0.64:
            return self._by_order(reference, subject)
        if style < 0.85:
            return self._by_relation(reference, subject)
        if style < 0.92:
            return self.on_table(reference, self.speaker.say(words.RELATIONS["on"]))
        return replace(reference, phrase=self.speaker.say(words.VAGUE, reference.phrase))

    def by_colour(self, reference: Reference, subject: Fact, many: bool = False) -> Reference:
        kin, say = reference.fits, self.speaker.say
        if self.graph.coloured and any(fact.colour is None for fact in kin):
            raise UnclearError
        if self.chance(0.02):
            return reference.narrowed(
                f"{say(words.UNKNOWN_COLOURS)} {reference.phrase}", [], colours=()
            )
        colour = subject.colour if subject.colour and self.chance(0.8) else self.rng.choice(COLOURS)
        if any(frozenset((colour, fact.colour or "")) in words.SIMILAR_COLOURS for fact in kin):
            raise UnclearError
        word = say(words.COLOUR_NAMES.get(colour, Phrases(colour)))
        wanted: tuple[str, ...] = (colour,)
        forms = words.COLOURED
        if not many and self.chance(0.05):
            forms, wanted = words.NOT_COLOURED, tuple(each for each in COLOURS if each != colour)
        phrase = f"{word} {reference.phrase}" if many else say(forms, reference.phrase, word)
        return reference.narrowed(
            phrase, [fact for fact in kin if fact.colour in wanted], colours=wanted
        )

    def _by_order(self, reference: Reference, subject: Fact) -> Reference:
        rows = [fact.instance for fact in reference.fits]
        leads = self.graph.leads[:, rows][:, :, rows]
        for order in self.rng.sample([*ORDERS, "left", "right", "near", "middle across"], 4):
            try:
                # "The mug in the middle" may just be the only one.
                first = range(len(rows)) if len(rows) < 2 else first_in(order, leads)
            except UnclearError:
                continue
            if subject.instance not in rows or subject.instance == rows[first[0]]:
                phrase = self.speaker.say(words.ORDERS[order], reference.phrase)
                return reference.narrowed(
                    phrase, [reference.fits[row] for row in first], orders=(order,)
                )
        raise UnclearError

    def on_table(self, reference: Reference, word: str = "on") -> Reference:
        """People call any surface a table, so this narrows down but never rules out."""
        table = self.of_classes(
            self.speaker.rng.choice(("table", "table", "desk")), family("table")
        )
        tables = {fact.instance for fact in table.fits}
        fits = [fact for fact in reference.fits if tables & set(fact.supports)]
        phrase = f"{reference.phrase} {word} the {table.phrase}"
        return reference.narrowed(
            phrase, fits or reference.fits, orders=("rather on",), **_anchored(table)
        )

    def _by_relation(self, reference: Reference, subject: Fact) -> Reference:
        """A relation to something that is not there narrows nothing down."""
        relation = self.rng.choice(list(words.RELATIONS))
        landmark = self.subject(present=0.9)
        if relation in RELATIONS and subject.instance and self.chance(0.85):
            related = self.graph.relations[RELATIONS.index(relation), subject.instance]
            landmark = self.rng.choice(
                [fact for fact in self.facts if related[fact.instance] >= 1] or [landmark]
            )
        anchor = (
            self.of_classes(self.speaker.unknown_noun(), ())
            if self.chance(0.08)
            else self.noun(landmark)
        )
        anchor = self.by_colour(anchor, landmark) if self.chance(0.15) else anchor
        is_table = relation == "on" and bool({"table", "desk"} & set(anchor.classes))
        if is_table or set(anchor.classes) & set(reference.classes):
            raise UnclearError
        fits = list(reference.fits)
        if anchor.fits and fits:
            fits = [fits[row] for row in self._related(fits, relation, anchor.fits)]
        phrase = (
            f"{reference.phrase} {self.speaker.say(words.RELATIONS[relation])} the {anchor.phrase}"
        )
        slot = "relations" if relation in RELATIONS else "orders"
        return reference.narrowed(phrase, fits, **{slot: (relation,)}, **_anchored(anchor))

    def _related(self, kin: list[Fact], relation: str, anchors: tuple[Fact, ...]) -> list[int]:
        pairs = np.ix_([fact.instance for fact in kin], [fact.instance for fact in anchors])
        if len(anchors) > 1 and relation not in RELATIONS[:3]:
            raise UnclearError
        if relation in RELATIONS:
            margins = self.graph.relations[RELATIONS.index(relation)][pairs].max(axis=1)
            if (np.abs(margins) < 1).any():
                raise UnclearError
            return np.flatnonzero(margins > 0).tolist()
        gaps = np.maximum(self.graph.gaps[pairs][:, 0], 0)
        leads = (gaps - gaps[:, None]) / (0.03 + 0.15 * np.maximum(gaps, gaps[:, None]))
        return first_in("near" if relation == "closest to" else "far", np.stack([leads] * 5))


def _anchored(anchor: Reference) -> Meaning:
    return {"anchor_classes": anchor.classes, "anchor_colours": anchor.meaning["colours"]}
