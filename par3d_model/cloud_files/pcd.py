"""PCL's format, in its three encodings."""

from __future__ import annotations

from typing import BinaryIO

import lzf
import numpy as np

from par3d_model.cloud import check_count
from par3d_model.cloud_files.records import (
    as_records,
    check_length,
    header_lines,
    named,
    read_bytes,
    text_rows,
)
from par3d_model.errors import CloudError


def read_pcd(file: BinaryIO) -> np.ndarray:
    header = {words[0]: words[1:] for words in header_lines(file, "data")}
    if missing := {"fields", "size", "type", "width", "height"} - header.keys():
        raise CloudError(f"Its header lacks {min(missing).upper()}. Export it again.")
    count = int(header["width"][0]) * int(header["height"][0])
    count = int(header.get("points", [count])[0])
    check_count(count)
    repeats = header.get("count", ["1"] * len(header["fields"]))
    described = zip(header["fields"], header["type"], header["size"], repeats, strict=True)
    fields = [(name, f"<{kind}{size}") for name, kind, size, _ in described]
    layout = np.dtype(
        [
            # Padding is called "_", as often as it occurs.
            (name, kind)
            if name != "_" and int(repeat) == 1
            else (f"_{place}", kind, (int(repeat),))
            for place, ((name, kind), repeat) in enumerate(zip(fields, repeats, strict=True))
        ]
    )
    encoding = header["data"][0]
    if encoding == "binary":
        return np.frombuffer(read_bytes(file, count * layout.itemsize), layout)
    if encoding == "binary_compressed":
        return _decompress(file, count, layout)
    if encoding == "ascii":
        return _parse(file, count, layout)
    raise CloudError(f"DATA is '{encoding}', not ascii, binary or binary_compressed.")


def _decompress(file: BinaryIO, count: int, layout: np.dtype) -> np.ndarray:
    records = np.empty(count, layout)
    if not count:
        return records
    stored, expanded = np.frombuffer(read_bytes(file, 8), "<u4").tolist()
    check_length(expanded, records.nbytes, "expanded bytes")
    data = lzf.decompress(read_bytes(file, stored), expanded) or b""
    check_length(len(data), expanded, "expanded bytes")
    start = 0
    for name in layout.names or ():  # stored field by field
        records[name] = np.frombuffer(data, layout[name], count, start)
        start += count * layout[name].itemsize
    return records


def _parse(file: BinaryIO, count: int, layout: np.dtype) -> np.ndarray:
    rows = text_rows(file, count + 1)
    check_length(len(rows), count, "points")
    names = [
        f"{name}_{index}" if layout[name].shape else name
        for name in layout.names or ()
        for index in range(max(layout[name].shape, default=1))
    ]
    records = named(rows, names)
    columns = [
        _packed(records[name]) if name in ("rgb", "rgba") else records[name] for name in names
    ]
    return as_records(columns, names)


def _packed(values: np.ndarray) -> np.ndarray:
    """PCL prints a colour's bits as an integer, and Open3D as a float, under the same header."""
    are_integers = np.all((values == np.rint(values)) & (np.abs(values) < 2**32))
    return values.astype(np.int64).astype(np.uint32) if are_integers else values.astype(np.float32)
