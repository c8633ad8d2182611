"""What the formats share: a header of words, then rows as text or bytes."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np

from par3d_model.errors import CloudError

_MAX_HEADER_LINES = 1000


def header_lines(file: BinaryIO, last: str) -> list[list[str]]:
    """The lower-case words of each line, up to the one that starts with `last`."""
    lines = []
    for _ in range(_MAX_HEADER_LINES):
        ahead = file.readline(4096)
        line, *_ = ahead.splitlines(keepends=True) or [b""]  # a bare CR ends a line too
        file.seek(len(line) - len(ahead), io.SEEK_CUR)
        if words := line.decode("utf-8-sig", "replace").lower().split():
            lines.append(words)
            if words[0] == last:
                return lines
    raise CloudError(f"Its header has no '{last}' line: it is cut short, or of another format.")


def check_length(found: int, promised: int, unit: str) -> None:
    if found < promised:
        raise CloudError(f"It is truncated, with {found:,} of {promised:,} {unit}. Copy it again.")
    if found > promised:
        raise CloudError(f"It has {found:,} {unit} but declares {promised:,}. Correct its header.")


def read_bytes(file: BinaryIO, count: int) -> bytes:
    data = file.read(count)
    check_length(len(data), count, "bytes")
    return data


def text_rows(lines: Iterable[str] | BinaryIO, limit: int) -> np.ndarray:
    """(rows, columns) float64, from at most `limit` rows."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of empty rows and files
        try:
            rows: Iterable[Any] = (row for line in lines for row in line.splitlines())
            return np.loadtxt(rows, ndmin=2, max_rows=limit, comments="#")
        except ValueError as error:
            reason = str(error).split(";")[0].rstrip(".")
            raise CloudError(
                f"A row is truncated or not numbers ({reason}). Correct it."
            ) from error


def named(rows: np.ndarray, names: list[str]) -> np.ndarray:
    """The first columns as a structured array."""
    if not len(rows):
        rows = np.empty((0, len(names)))
    if rows.shape[1] < len(names):
        raise CloudError(f"Its rows have {rows.shape[1]} values; {' '.join(names)} are needed.")
    return as_records(list(rows.T[: len(names)]), names)


def as_records(columns: list[np.ndarray], names: list[str]) -> np.ndarray:
    fields = [(name, column.dtype) for name, column in zip(names, columns, strict=True)]
    return np.rec.fromarrays(columns, dtype=fields)
