"""Chooses words. What is meant is drawn apart from this, so one meaning can be said twice."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from random import Random

from par3d_training.scenepart import wording, words
from par3d_training.scenepart.catalogue import CATEGORIES, LIBRARY, PARTS
from par3d_training.scenepart.paint import COLOURS
from par3d_training.scenepart.wording import Phrases

_TYPO_SHARE = 0.04
_COLLECTED = {name for each in LIBRARY.entries.values() for name in each.names} if LIBRARY else ()


class Speaker:
    """`rare_words` stand in for unknown nouns. `held_out` prefers untrained phrasings."""

    def __init__(self, rng: Random, rare_words: Sequence[str] = (), held_out: bool = False) -> None:
        self.rng, self.rare_words, self.held_out = rng, rare_words, held_out

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def say(self, phrases: Phrases, *blanks: str, **named: str) -> str:
        options = phrases.held_out if self.held_out and phrases.held_out else phrases.trained
        return self.rng.choice(options).format(*blanks, **named)

    def unknown_noun(self) -> str:
        if self.rare_words and self.chance(0.5):
            first, second = self.rng.choices(self.rare_words, k=2)
            return first[: self.rng.randint(3, 6)] + second if self.chance(0.4) else first
        while (noun := self.say(words.UNKNOWN_THINGS)) in _COLLECTED:
            pass
        return noun

    def the(self, phrase: str) -> str:
        article = self.rng.choices(("the", "that", "my", "this", ""), (30, 2, 1, 1, 2))[0]
        return f"{article} {phrase}"

    def part_of(self, part: str, thing: str) -> str:
        # "The mug on the left's handle" and "the chest bottom drawer" are not English.
        is_plain = len(part.split()) < 3 and not re.search(
            r" (on|to|in|at|of|that|which|from|over|the|by|near|beside|behind|under) ", thing[2:]
        )
        while True:
            phrase = self.say(wording.PART_OF, part=part, thing=thing)
            if is_plain or phrase.startswith(f"the {part}"):
                return phrase

    def politely(self, command: str) -> str:
        if self.chance(0.2) and not command.endswith("?"):
            command = f"{self.say(wording.BEFORE)} {command}"
        return f"{command} {self.say(wording.AFTER)}" if self.chance(0.12) else command

    def typed(self, command: str) -> str:
        """With people's spacing, capitals and slips."""
        command = " ".join(command.split()).replace(" ,", ",").replace(" ?", "?")
        command = command.rstrip("?") if self.chance(0.3) else command
        long_words = list(re.finditer("[a-z]{5,}", command))
        if long_words and self.chance(_TYPO_SHARE):
            word = self.rng.choice(long_words)
            at = self.rng.randrange(word.start() + 2, word.end() - 1)
            pair = command[at : at + 2]
            slip = self.rng.choice((pair[::-1], pair[1], pair[0] + pair))
            command = command[:at] + slip + command[at + 2 :]
        return self.rng.choices((command, command.capitalize(), command.upper()), (12, 7, 1))[0]


def indefinite(phrase: str) -> str:
    return f"{'an' if phrase[0] in 'aeiou' else 'a'} {phrase}"


def plural(noun: str) -> str:
    if noun in words.PLURALS or noun.endswith(("rs", "ws", "ys", "es")):
        return words.PLURALS.get(noun, noun)
    return noun + ("es" if noun.endswith(("s", "x", "sh", "ch")) else "s")


def meaningful_words() -> set[str]:
    """Every word that names a thing, a part, a colour, an order or a relation."""
    names = [name for kind in CATEGORIES.values() for name in kind.names]
    tables = [
        words.CUPS,
        *words.COLOUR_NAMES.values(),
        *words.ORDERS.values(),
        *words.RELATIONS.values(),
    ]
    texts = repr(
        [names, PARTS, COLOURS, words.PART_SYNONYMS, words.PLURALS, list(map(vars, tables))]
    )
    found = set(re.findall("[a-z]+", texts))
    return found | {plural(word) for word in found}


def rare_words(vocabulary: Iterable[str]) -> list[str]:
    """The words of a tokenizer's vocabulary that no instruction uses with a meaning."""
    tables = [
        each
        for module in (wording, words)
        for each in vars(module).values()
        if isinstance(each, Phrases)
    ]
    tables += [phrases for phrases, _, _ in words.FUNCTIONS]
    used = set(
        re.findall(
            "[a-z]+", repr([*map(vars, tables), [kind.uses for kind in CATEGORIES.values()]])
        )
    )
    found = {token[1:] for token in vocabulary if re.fullmatch("[Ġ▁][a-z]{4,}", token)}
    return sorted(found - used - meaningful_words())
