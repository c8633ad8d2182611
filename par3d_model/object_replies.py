"""3DMIT's form of the reply grammar, in which object ids stand where PAR3D has [OBJ].

An id is an object's place in the prompt, and may be followed by its box: `show obj07 [x, y, ...]`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from par3d_model.replies import Intent, Reply

NO_PARTS = "no parts"
"""The reply to whatever needs a part."""
DRAFTS = ("grasp obj0", "show obj0", "grasp obj1", "show obj1")

_BOX = r"\[" + ", *".join([r"(-?\d+(?:\.\d+)?)"] * 6) + r"\]"
_NAMED = re.compile(rf" obj(\d\d)(?: {_BOX})?")
_GROUNDED = re.compile(rf"(grasp any|grasp|show|ambiguous)((?:{_NAMED.pattern})+)")


@dataclass(frozen=True)
class ObjectReply:
    reply: Reply
    ids: tuple[int, ...] = ()
    boxes: tuple[tuple[float, ...], ...] = ()
    """The centres and sizes that the LLM wrote, if any."""


def named(number: int, box: Iterable[float] | None = None) -> str:
    written = "" if box is None else f" [{', '.join(f'{each:.2f}' for each in box)}]"
    return f"obj{number:02}{written}"


def spoken(reply: str) -> str:
    """After a space, a reply's first word is the same token as that word in the question."""
    return f" {reply}"


def write_reply(reply: Reply, names: Sequence[str]) -> str:
    if reply.names_part:
        return NO_PARTS
    return " ".join([reply.intent.value, *names]) if reply.names_object else str(reply)


def parse_object_reply(text: str) -> ObjectReply:
    """Whatever is not exactly a grounding form is a free answer, and so never gives a grasp."""
    if text in (Intent.ABSENT.value, NO_PARTS):
        return ObjectReply(Reply(Intent.ABSENT, names_part=text == NO_PARTS))
    if not (match := _GROUNDED.fullmatch(text)):
        return ObjectReply(Reply(Intent.ANSWER, answer=text))
    found = _NAMED.findall(match[2])
    ids = tuple(dict.fromkeys(int(number) for number, *_ in found))
    boxes = tuple(tuple(map(float, box)) for _, *box in found if box[0])
    return ObjectReply(Reply(Intent(match[1])), ids, boxes)
