"""Keep small operations on one CPU thread.

Waking another thread takes longer than most of what one command needs done.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

import torch

_SET_ASIDE: ContextVar[int | None] = ContextVar("threads", default=None)


@contextmanager
def one_thread() -> Iterator[None]:
    token = _SET_ASIDE.set(_SET_ASIDE.get() or torch.get_num_threads())
    try:
        with _threads(1):
            yield
    finally:
        _SET_ASIDE.reset(token)


def all_threads() -> AbstractContextManager[None]:
    """For a large operation within `one_thread`."""
    return _threads(_SET_ASIDE.get() or torch.get_num_threads())


@contextmanager
def _threads(count: int) -> Iterator[None]:
    if (before := torch.get_num_threads()) == count:
        yield
        return
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
