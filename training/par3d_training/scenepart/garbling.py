"""Training sentences with their small words changed, so that the model does not lean on them."""

from __future__ import annotations

import re

from par3d_training.scenepart import wording, words
from par3d_training.scenepart.speaker import Speaker
from par3d_training.scenepart.wording import Phrases

_SMALL_WORDS = [
    word
    for phrases in (wording.SHOW, wording.SHOW_HANDLE, wording.BEFORE, wording.PART_OF)
    for word in re.findall(r"(?<![{'])\b[a-z]+\b(?!')", " ".join(phrases.trained))
    if word
    not in {"not", "cannot", "without", "grab", "grasp", "grip", "hold", "pick", "picking", "box"}
]
_SHARE = 0.55


class Garbler(Speaker):
    """For requests that move no robot. A grasp is never taught to overlook a strange word."""

    def say(self, phrases: Phrases, *blanks: str, **named: str) -> str:
        template = self.rng.choice(phrases.trained)
        if self.chance(_SHARE):
            template = self._garbled(phrases, template)
        return template.format(*blanks, **named)

    def _garbled(self, phrases: Phrases, template: str) -> str:
        if phrases is wording.SHOW and self.chance(0.6):
            start = f"{self._filler(1, 1, 0.5)} {self._filler(0, 5)}"
            return f"{start} {{}} {self._filler(0, 3) if self.chance(0.5) else ''}"
        if phrases is wording.PART_OF and self.chance(0.7):
            link = self.rng.choice(("of", "on", "to", "in", "from", "with"))
            return f"the {{part}} {self._filler(1, 1, 0.8)} {link} {{thing}}"
        if any(phrases is each for each in words.ORDERS.values()):
            if template.startswith("{}") or self.chance(0.7):
                return f"{{}} {self._filler(0, 2, 0.15)} {template.format('')}"
            return f"{self._filler(1, 1)} {template}"
        if any(phrases is each for each in (*words.RELATIONS.values(), wording.SHOW)):
            return f"{self._filler(1, 2)} {template}"
        return template

    def _filler(self, fewest: int, most: int, rare_share: float = 0.25) -> str:
        return " ".join(
            self.rng.choice(self.rare_words)
            if self.rare_words and self.chance(rare_share)
            else self.rng.choice(_SMALL_WORDS)
            for _ in range(self.rng.randint(fewest, most))
        )
