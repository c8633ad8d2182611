"""Between PointCloud2 and arrays."""

from __future__ import annotations

from array import array
from itertools import combinations

import numpy as np
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from par3d_model.cloud import Cloud, check_count, from_records
from par3d_model.errors import CloudError

_DATATYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8"), start=1))
_PACKED_COLOUR = ("rgb", "rgba")
_NEEDED = ("x", "y", "z", *_PACKED_COLOUR)


def from_message(message: PointCloud2) -> Cloud:
    """Every point, row by row. `is_dense` is often wrong, and is not read."""
    height, width, step, size = message.height, message.width, message.point_step, len(message.data)
    check_count(height * width)
    # Drivers leave row_step stale, so it counts only where it explains the data's length.
    is_padded = message.row_step > width * step > 0 and size == height * message.row_step
    if not is_padded and size != height * width * step:
        fault = "is truncated" if size < height * width * step else "has too much data"
        raise CloudError(
            f"The cloud message {fault}: {width} x {height} points of {step} bytes do not make "
            f"{size:,} bytes. Correct width, height, point_step or data in its publisher."
        )
    if not height * width:
        return Cloud(np.empty((0, 3)))
    strides = (message.row_step if is_padded else width * step, step)
    records = np.ndarray((height, width), _layout(message), message.data, strides=strides)
    with np.errstate(over="ignore", invalid="ignore"):  # a float64 may be past float32's range
        return from_records(records.reshape(-1))


def _layout(message: PointCloud2) -> np.dtype:
    """A fault in a field that is not needed only leaves that field out."""
    kept: dict[str, tuple[np.dtype, int]] = {}
    for field in message.fields:
        name, kind = field.name.lower(), _kind(field, message.is_bigendian)
        if kind is None:
            fault = f"cannot have datatype {field.datatype} and count {field.count}"
        elif field.offset + kind.itemsize > message.point_step:
            fault = f"does not fit in its point_step of {message.point_step} bytes"
        elif kept.setdefault(name, (kind, field.offset)) != (kind, field.offset):
            fault = "is listed twice"
        else:
            continue
        if name in _NEEDED:
            raise CloudError(f"The cloud's field {name} {fault}. Correct it in its publisher.")
    for first, second in combinations([name for name in _NEEDED if name in kept], 2):
        (kind, start), (other_kind, other_start) = kept[first], kept[second]
        if (
            first not in _PACKED_COLOUR
            and -other_kind.itemsize < other_start - start < kind.itemsize
        ):
            raise CloudError(
                f"The cloud's fields {first} and {second} overlap. "
                "Correct their offsets in its publisher."
            )
    formats, offsets = [kind for kind, _ in kept.values()], [at for _, at in kept.values()]
    return np.dtype(
        {"names": [*kept], "formats": formats, "offsets": offsets, "itemsize": message.point_step}
    )


def _kind(field: PointField, is_bigendian: bool) -> np.dtype | None:
    """Some publishers leave `count` at zero, and some declare a packed colour as four bytes."""
    if field.datatype not in _DATATYPES:
        return None
    order, count = ">" if is_bigendian else "<", max(field.count, 1)
    kind = np.dtype(order + _DATATYPES[field.datatype])
    if field.name.lower() in _PACKED_COLOUR:
        return np.dtype(f"{order}u4") if kind.itemsize * count == 4 else None
    return kind if count == 1 else None


def to_message(header: Header, cloud: Cloud, labels: np.ndarray | None = None) -> PointCloud2:
    """Fields x, y, z, and where they are given rgb and label."""
    columns = dict(zip("xyz", cloud.xyz.T, strict=True))
    if cloud.rgb is not None:
        red, green, blue = cloud.rgb.T.astype("<u4")
        columns["rgb"] = (red << 16 | green << 8 | blue).view("<f4")
    if labels is not None:
        columns["label"] = labels.astype("<u4")
    fields = [
        PointField(
            name=name,
            offset=4 * place,
            datatype=PointField.UINT32 if name == "label" else PointField.FLOAT32,
            count=1,
        )
        for place, name in enumerate(columns)
    ]
    records = np.rec.fromarrays(list(columns.values()))
    return PointCloud2(
        header=header,
        height=1,
        width=len(cloud),
        fields=fields,
        point_step=records.itemsize,
        row_step=records.nbytes,
        data=array("B", records.tobytes()),  # bytes would be checked one at a time
        is_dense=bool(np.isfinite(cloud.xyz).all()),
    )
