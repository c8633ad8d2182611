"""EM and EM-R, after the cleaning that LEO introduced and 3D-LLaVA scores with."""

from __future__ import annotations

import re
from collections.abc import Iterable

_NUMBERS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen twenty"
)
_SLIPS = {
    "left": ("letf", "let"),
    "right": ("rigth", "rght"),
    "there": ("tehre",),
    "behind": ("behine",),
    "TV": ("tv",),
    "chair": ("chai",),
    "washing": ("wasing",),
    "walked": ("waslked",),
    "o'clock": ("oclock", "o' clock"),
    "zero": ("none",),
    "twenty-three": ("23",),
}
_SPELLINGS = {slip: word for word, slips in _SLIPS.items() for slip in slips} | {
    str(number): word for number, word in enumerate(_NUMBERS.split())
}
_SPELT = re.compile(rf"\b({'|'.join(_SPELLINGS)})\b")


def cleaned(answer: str) -> str:
    text = re.sub(r"[^a-z0-9,' :-]", "", " ".join(answer.lower().split()))
    text = _SPELT.sub(lambda match: _SPELLINGS[match[0]], text)
    text = re.sub(r"\b([A-Za-z]+)\d\b", r"\1", text)
    for article in ("a", "an", "the"):
        text = re.sub(rf"\b{article} ([A-Za-z]+)", r"\1", text)
    return re.sub(r"\bbackwards\b", "backward", text)


def is_exact(answer: str, references: Iterable[str]) -> bool:
    return cleaned(answer) in map(cleaned, references)


def is_refined_match(answer: str, references: Iterable[str]) -> bool:
    """Either holds the other, spaces aside. Unlike in 3D-LLaVA, saying nothing does not pass."""
    said, *truths = (cleaned(text).replace(" ", "") for text in (answer, *references))
    return any(said == each or (said and (said in each or each in said)) for each in truths)
