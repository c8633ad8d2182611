"""`par3d chat`: a conversation on standard input and output."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from io import TextIOWrapper

from par3d_model.errors import CommandError
from par3d_model.results import Result


def chat(ask: Callable[[str], Result], describe: Callable[[Result], str]) -> None:
    """A line is a turn. A bad one gets a message, and the conversation goes on."""
    if isinstance(sys.stdin, TextIOWrapper):  # so that bad bytes spoil only their own line
        sys.stdin.reconfigure(errors="surrogateescape")
    prompt = "> " if sys.stdin.isatty() else ""
    if prompt:
        with suppress(ImportError):
            import readline  # noqa: F401  (gives `input` editing and history)
        print("Ask about the cloud. Ctrl-D ends the conversation.")
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            if command := input(prompt).removeprefix("\N{BYTE ORDER MARK}").strip():
                try:
                    print(describe(ask(command)), flush=True)
                except CommandError as error:
                    print(f"par3d: {error}", file=sys.stderr)
