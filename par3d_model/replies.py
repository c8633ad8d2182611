"""The small grammar in which the LLM states what a command asks for."""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import Enum

OBJ, PART = "[OBJ]", "[PART]"
GROUNDING_TOKENS = (OBJ, PART)


class Intent(Enum):
    """Each value is how such a reply begins."""

    GRASP = "grasp"
    GRASP_ANY = "grasp any"
    """Any one of the things that fit will do."""
    SHOW = "show"
    AMBIGUOUS = "ambiguous"
    ABSENT = "absent"
    ANSWER = ""


@dataclass(frozen=True)
class Reply:
    intent: Intent
    names_part: bool = False
    avoids_part: bool = False
    answer: str = ""

    @property
    def names_object(self) -> bool:
        return self.intent not in (Intent.ABSENT, Intent.ANSWER)

    def __str__(self) -> str:
        part = " avoiding" * self.avoids_part + PART * self.names_part
        return self.intent.value + (OBJ + part if self.names_object else self.answer)


FORMS = (
    Reply(Intent.GRASP, names_part=True),
    Reply(Intent.SHOW, names_part=True),
    Reply(Intent.GRASP_ANY, names_part=True),
    Reply(Intent.ABSENT),
    Reply(Intent.AMBIGUOUS, names_part=True),
    Reply(Intent.GRASP, names_part=True, avoids_part=True),
    Reply(Intent.GRASP_ANY, names_part=True, avoids_part=True),
    Reply(Intent.AMBIGUOUS, names_part=True, avoids_part=True),
)
"""The grounding replies, the commonest first. The others are how one of these begins."""

# Llama's tokenizer drops the space that begins a piece of text.
_GROUNDED = re.compile(r"(grasp any|grasp|show|ambiguous)\[OBJ\](( ?avoiding)?\[PART\])?")


def parse_reply(text: str) -> Reply:
    """Whatever is not exactly a grounding form is a free answer, and so never gives a grasp."""
    if text == Intent.ABSENT.value:
        return Reply(Intent.ABSENT)
    if match := _GROUNDED.fullmatch(text):
        return Reply(Intent(match[1]), bool(match[2]), bool(match[3]))
    return Reply(Intent.ANSWER, answer=text)
