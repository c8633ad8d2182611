"""The vertices of a PLY file."""

from __future__ import annotations

from pathlib import Path
from typing import BinaryIO

import numpy as np

from par3d_model.cloud import Cloud, check_count
from par3d_model.cloud_files.records import check_length, header_lines, named, read_bytes, text_rows
from par3d_model.errors import CloudError

_TYPES = {
    **{"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2"},
    **{"int": "i4", "uint": "u4", "float": "f4", "double": "f8"},
}


def read_ply(file: BinaryIO) -> np.ndarray:
    encoding = "ascii"
    elements: list[tuple[str, int, list[list[str]]]] = []
    for keyword, *words in header_lines(file, "end_header"):
        if keyword == "format":
            encoding = words[0]
        elif keyword == "element":
            elements.append((words[0], int(words[1]), []))
        elif keyword == "property":
            elements[-1][2].append(words)
    for place, (element, count, properties) in enumerate(elements):
        check_count(count)
        if count and any(kind == "list" for kind, *_ in properties):
            raise CloudError(f"Its '{element}' lists come before the points. Export points only.")
        names = [words[-1] for words in properties]
        layout = np.dtype([(words[-1], _TYPES.get(words[-2], words[-2])) for words in properties])
        if encoding == "ascii":
            rows = text_rows(file, count + (place == len(elements) - 1))
            check_length(len(rows), count, "points")
            records = named(rows, names).astype(layout)
        else:
            order = {"binary_little_endian": "<", "binary_big_endian": ">"}[encoding]
            layout = layout.newbyteorder(order)  # type: ignore[arg-type]
            records = np.frombuffer(read_bytes(file, count * layout.itemsize), layout)
        if element == "vertex":
            return records
    raise CloudError("It has no vertex element. Export it as a point cloud.")


def write_ply(path: Path, cloud: Cloud, labels: np.ndarray) -> None:
    """A coloured cloud, with a one-byte `label` for each point."""
    assert cloud.rgb is not None
    fields = [(axis, "float") for axis in "xyz"]
    fields += [(name, "uchar") for name in ("red", "green", "blue", "label")]
    layout = [(name, "<" + _TYPES[kind]) for name, kind in fields]
    records = np.rec.fromarrays([*cloud.xyz.T, *cloud.rgb.T, labels], dtype=layout)
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(cloud)}"]
    header += [f"property {kind} {name}" for name, kind in fields]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("\n".join([*header, "end_header\n"]).encode() + records.tobytes())
