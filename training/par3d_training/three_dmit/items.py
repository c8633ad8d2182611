"""What 3DMIT is taught and asked about a scan. Objects are numbered from 1, as when prepared."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from par3d_model.config import Settings, Task
from par3d_model.replies import Intent, Reply
from par3d_training.packing import Dialogue
from par3d_training.scenepart.instruction import Instruction, answered
from par3d_training.three_dmit.choices import Choice


@dataclass(frozen=True)
class Sample:
    """One dialogue to learn."""

    scene: str
    task: Task
    dialogue: Dialogue


class Query(Settings):
    """One item of a benchmark."""

    scene: str
    task: Literal["question", "choice", "grounding"]
    command: str
    answers: tuple[str, ...] = ()
    """Every right answer to a question."""
    choice: Choice | None = None
    target: int | None = None
    """The object to ground."""
    box: tuple[float, ...] | None = None
    """Its centre and size, where a benchmark gives these and no `target`."""

    @property
    def turn(self) -> Instruction:
        """With the right reply."""
        if self.target:
            return shown(self.command, self.target)
        return answered(self.command, self.choice.answer if self.choice else self.answers[0])


def shown(command: str, target: int) -> Instruction:
    return Instruction(command, Reply(Intent.SHOW), (target,))
