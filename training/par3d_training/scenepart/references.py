"""Noun phrases, each with the things in the scene that it fits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from par3d_training.scenepart import wording
from par3d_training.scenepart.facts import Fact
from par3d_training.scenepart.labels import COLOURS

_MEASURES = {
    "left": lambda fact: fact.leftward,
    "right": lambda fact: -fact.leftward,
    "near": lambda fact: -fact.distance,
    "far": lambda fact: fact.distance,
}
_CLEAR_LEAD = 0.03  # radians or metres


@dataclass(frozen=True)
class Reference:
    phrase: str
    """Without an article."""
    fits: tuple[Fact, ...]
    category: str | None
    """None for something that the model has no class for."""
    part: str | None = None
    part_name: str = ""

    @property
    def instances(self) -> tuple[int, ...]:
        return tuple(fact.instance for fact in self.fits)


class UnclearError(Exception):
    """People could disagree about what this phrase fits, so it is not used."""


class Describer:
    """`coloured` is whether the cloud has colours; `rare_words` stand in for unknown nouns."""

    def __init__(
        self, rng: Random, facts: Sequence[Fact], coloured: bool, rare_words: Sequence[str]
    ) -> None:
        self.rng, self.facts, self.coloured, self.rare_words = rng, facts, coloured, rare_words

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def category(self) -> str:
        """Usually one that is there."""
        if self.facts and self.chance(0.7):
            return self.rng.choice(self.facts).category
        return self.rng.choice(list(wording.PARTS_OF))

    def name(self, kind: str) -> str:
        names = wording.NAMES[kind]
        return names[0] if self.chance(0.6) else self.rng.choice(names)

    def unknown_noun(self) -> str:
        if self.rare_words and self.chance(0.45):
            return self.rng.choice(self.rare_words) + (
                self.rng.choice(self.rare_words) if self.chance(0.3) else ""
            )
        return self.rng.choice(wording.UNKNOWN_THINGS)

    def landmark(self, avoid: str | None) -> str:
        """The name of some other thing, known or not."""
        category = self.category()
        return self.unknown_noun() if category == avoid or self.chance(0.3) else self.name(category)

    def unknown(self, with_part: bool) -> Reference:
        phrase = self.unknown_noun()
        if self.chance(0.2):
            phrase = f"{self.rng.choice(COLOURS)} {phrase}"
        part = self.rng.choice(list(wording.PART_NAMES)) if with_part else None
        return Reference(self._vague(phrase, None), (), None, part, part or "")

    def known(self, with_part: bool, *, plural: bool = False, qualified: bool = True) -> Reference:
        category = self.category()
        kind = "cup" if category == "mug" and self.chance(0.3) else category
        phrase = wording.PLURALS.get(kind, f"{kind}s") if plural else self.name(kind)
        fits = kin = [fact for fact in self.facts if fact.category == category]
        part, part_name = self._part(category) if with_part else (None, "")
        style = self.rng.random() if qualified else 1.0
        if style < 0.3:
            phrase, fits = self._by_colour(phrase, kin, plural)
        elif style < (0.6 if len(kin) > 1 else 0.35) and not plural:
            place = self.rng.choice(list(wording.PLACES))
            phrase, fits = (
                self.rng.choice(wording.PLACES[place]).format(phrase),
                _extreme(kin, place),
            )
        else:
            if kind == "mug" and not plural:  # a cup is a mug only if no true mug is in sight
                fits = [fact for fact in kin if "handle" in fact.parts] or kin
            phrase = self._vague(phrase, category) if qualified and not plural else phrase
        if with_part:
            fits = [fact for fact in fits if part in fact.parts]
        return Reference(phrase, tuple(fits), category, part, part_name)

    def _part(self, category: str) -> tuple[str, str]:
        own = wording.PARTS_OF[category]
        if own and self.chance(0.88):
            part = self.rng.choice(own)
            return part, self.rng.choice(wording.PART_NAMES[part])
        if not own and self.chance(0.7):
            raise UnclearError
        taken = {"body", *(name for part in own for name in wording.PART_NAMES[part])}
        foreign = [
            name for name in (*wording.PART_NAMES, *wording.UNKNOWN_PARTS) if name not in taken
        ]
        return "unknown", self.unknown_noun() if self.chance(0.15) else self.rng.choice(foreign)

    def _by_colour(self, phrase: str, kin: list[Fact], plural: bool) -> tuple[str, list[Fact]]:
        if self.coloured and any(fact.colour is None for fact in kin):
            raise UnclearError  # infrared
        if self.chance(0.03):
            return f"{self.rng.choice(wording.UNKNOWN_COLOURS)} {phrase}", []
        pool = kin if self.chance(0.75) else self.facts  # often another thing's colour
        colour = (self.rng.choice(pool).colour if pool else None) or self.rng.choice(COLOURS)
        if any(frozenset((colour, fact.colour or "")) in wording.SIMILAR_COLOURS for fact in kin):
            raise UnclearError
        word = self.rng.choice(wording.COLOUR_NAMES.get(colour, (colour,)))
        if not plural and self.chance(0.06):
            negation = self.rng.choice(("that is not", "that isn't", "which is not"))
            return f"{phrase} {negation} {word}", [
                fact for fact in kin if fact.colour not in (colour, None)
            ]
        forms: tuple[str, ...] = ("{1} {0}",) * 12 + (
            "dark {1} {0}",
            "light {1} {0}",
            "{1} coloured {0}",
            "big {1} {0}",
        )
        forms += () if plural else ("{0} that is {1}", "{1} {0} on the table")
        return self.rng.choice(forms).format(phrase, word), [
            fact for fact in kin if fact.colour == colour
        ]

    def _vague(self, phrase: str, category: str | None) -> str:
        if self.chance(0.12):
            return self.rng.choice(wording.VAGUE).format(phrase)
        if self.chance(0.1):
            return f"{phrase} {self.rng.choice(wording.BESIDE)} the {self.landmark(category)}"
        return phrase


def _extreme(kin: list[Fact], place: str) -> list[Fact]:
    measure = _MEASURES[place]
    ranked = sorted(kin, key=measure, reverse=True)
    if len(ranked) > 1 and measure(ranked[0]) - measure(ranked[1]) < _CLEAR_LEAD:
        raise UnclearError
    return ranked[:1]
