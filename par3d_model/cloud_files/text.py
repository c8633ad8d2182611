"""Formats that are one row of numbers for each point."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import BinaryIO

import numpy as np

from par3d_model.cloud import MAX_POINTS
from par3d_model.cloud_files.records import check_length, named, text_rows
from par3d_model.errors import CloudError

_NUMBER = re.compile(r"[-+]?(\.?\d|nan\b|inf\b)", re.IGNORECASE)
_TITLE_LINES = 8
_PTS_COLUMNS = {3: "x y z", 4: "x y z", 6: "x y z red green blue", 7: "x y z i red green blue"}


def read_xyz(file: BinaryIO, names: str) -> np.ndarray:
    return named(text_rows(_rows(file), MAX_POINTS + 1), names.split())


def read_pts(file: BinaryIO) -> np.ndarray:
    lines = _rows(file)
    first = next(lines, "0")
    is_count = len(first.split()) == 1
    rows = text_rows(lines if is_count else chain([first], lines), MAX_POINTS + 1)
    if is_count:
        check_length(len(rows), int(first), "points")
    if len(rows) and rows.shape[1] not in _PTS_COLUMNS:
        raise CloudError(f"Its rows have {rows.shape[1]} values. Save them as x y z [i] [r g b].")
    records = named(rows, _PTS_COLUMNS.get(rows.shape[1], "x y z").split())
    names = records.dtype.names or ()
    return records.astype([(name, float if name in "xyzi" else int) for name in names])


def _rows(file: BinaryIO) -> Iterator[str]:
    """Rows of space-separated numbers, without empty rows, titles or column names."""
    lines = filter(None, map(_spaced, io.TextIOWrapper(file, "utf-8-sig", "replace")))
    for line in islice(lines, _TITLE_LINES):
        if _NUMBER.match(line):
            return chain([line], lines)
        words = re.findall(r"\w+", line.lower())
        if {"x", "y", "z"} <= set(words) and words[:3] != ["x", "y", "z"]:
            raise CloudError(f"Its columns are '{line}'. Put x, y and z first, in that order.")
    raise CloudError("It does not start with rows of numbers. Save it as UTF-8 text.")


def _spaced(line: str) -> str:
    line = line.partition("#")[0].replace('"', "")
    # A comma between digits is a decimal mark only if something else separates the values.
    has_other_separator = ";" in line or ("." not in line and re.search(r"\d[ \t]+[-\d]", line))
    return line.replace(",", "." if has_other_separator else " ").replace(";", " ").strip()
