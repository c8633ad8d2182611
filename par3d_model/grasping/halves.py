"""Use a second core. The planner's kernels release the interpreter's lock."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import numpy as np

First = TypeVar("First")
Second = TypeVar("Second")
_WORTH_A_THREAD = 64  # items


def side_by_side(first: Callable[[], First], second: Callable[[], Second]) -> tuple[First, Second]:
    """A thread that was kept would not survive a fork."""
    with ThreadPoolExecutor(1) as pool:
        later = pool.submit(second)
        return first(), later.result()


def in_halves(rows_of: Callable[[slice], np.ndarray], count: int) -> np.ndarray:
    """As `rows_of(slice(None))`, for rows that are sorted by their first column: their item's place
    in the slice. Neighbouring items cost much the same, so the threads take alternate ones."""
    if count < _WORTH_A_THREAD:
        return rows_of(slice(None))
    even, odd = side_by_side(*(partial(rows_of, slice(start, None, 2)) for start in (0, 1)))
    even[:, 0], odd[:, 0] = 2 * even[:, 0], 2 * odd[:, 0] + 1
    rows = np.concatenate([even, odd])
    return rows.take(rows[:, 0].argsort(kind="stable"), axis=0)
