"""What one sequence of 3DMIT's training holds."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from par3d_model.config import Task
from par3d_model.network.three_dmit import ThreeDmit
from par3d_model.object_replies import named, spoken, write_reply
from par3d_model.replies import Intent, Reply
from par3d_training.packing import Dialogue
from par3d_training.scenepart.instruction import Instruction
from par3d_training.three_dmit.seen import Seen


@dataclass(frozen=True)
class Lesson:
    """Dialogues that share one prompt, and do not see one another."""

    seen: Seen
    task: Task
    dialogues: list[Dialogue]
    """As `worded` gives them."""
    names: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """For `Guide`: the true objects that each name of a class or a colour covers."""


def worded(network: ThreeDmit, seen: Seen, dialogue: Dialogue) -> Dialogue:
    """With each reply as the LLM should write it. Objects that were not seen are absent."""

    def turn(instruction: Instruction) -> Instruction:
        ids, reply = seen.ids(instruction.targets), instruction.reply
        boxes = (
            seen.percept.boxes.tolist() if network.own.writes_boxes else [None] * len(seen.percept)
        )
        if reply.names_object and not reply.names_part and not ids:
            reply = Reply(Intent.ABSENT)
        text = write_reply(reply, [named(number, boxes[number]) for number in ids])
        return replace(instruction, reply=Reply(Intent.ANSWER, answer=spoken(text)))

    return tuple(map(turn, dialogue))
