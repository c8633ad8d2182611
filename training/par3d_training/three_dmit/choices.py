"""Multiple choice, as 3DMIT's release words it and marks it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from string import ascii_uppercase

from par3d_training.evaluation.text_metrics import normalised

OPTIONS = 6
_STATED = (r"(?i:answer is):?\s*\(?([A-F])\b", r"ANSWER:\s*\(?([A-F])\b", r"\(([A-Fa-f])\)")


@dataclass(frozen=True)
class Choice:
    question: str
    options: tuple[str, ...]
    right: int

    @classmethod
    def drawn(cls, rng: Random, question: str, answer: str, wrong: Sequence[str]) -> Choice:
        options, right = rng.sample(wrong, OPTIONS - 1), rng.randrange(OPTIONS)
        return cls(question, (*options[:right], answer, *options[right:]), right)

    @property
    def query(self) -> str:
        listed = " ".join(f"{self._lettered(row)}." for row in range(len(self.options)))
        return f"{self.question} \n Options: {listed}"

    @property
    def unlettered(self) -> str:
        return f"{self.question} Options: {'. '.join(self.options)}"

    @property
    def answer(self) -> str:
        return self._lettered(self.right)

    def is_right(self, said: str) -> bool:
        """By the letters that it states, or else by the one option whose words it holds."""
        for pattern in _STATED:
            if letters := re.findall(pattern, said):
                return set(map(str.upper, letters)) == {ascii_uppercase[self.right]}
        words, options = f" {normalised(said)} ", [normalised(each) for each in self.options]
        held = {each for each in options if each and f" {each} " in words}
        # "Office chair" does not also say "chair".
        held = {
            each for each in held if not any(f" {each} " in f" {other} " for other in held - {each})
        }
        return held == {options[self.right]}

    def _lettered(self, row: int) -> str:
        return f"({ascii_uppercase[row]}) {self.options[row]}"
