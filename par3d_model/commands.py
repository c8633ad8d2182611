"""What counts as a usable command."""

from __future__ import annotations

from typing import get_args

from par3d_model.config import Task
from par3d_model.errors import CommandError

MAX_CHARACTERS = 500
TASKS: tuple[Task, ...] = get_args(Task)


def check_command(command: str) -> None:
    if len(command) > MAX_CHARACTERS:
        raise CommandError(
            f"The command has {len(command):,} characters, and the limit is {MAX_CHARACTERS}. "
            "Send one short request at a time."
        )
    if not any(character.isalnum() for character in command):
        raise CommandError("The command is empty. Say what to do, such as 'grasp the mug handle'.")
    if not "".join(command.split()).isprintable():
        raise CommandError("The command has characters that are not text. Send it as UTF-8.")


def check_task(task: str) -> None:
    if task not in TASKS:
        raise CommandError(f"There is no task '{task}'. Choose from {', '.join(TASKS)}.")
