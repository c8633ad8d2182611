"""Between PointCloud2 and arrays."""

from __future__ import annotations

from array import array

import numpy as np
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from par3d_model.cloud import Cloud, check_count, from_records
from par3d_model.errors import CloudError

_DATATYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"), start=1))


def from_message(message: PointCloud2) -> Cloud:
    """Every point, row by row. `is_dense` is often wrong, and is not read."""
    height, width, step, size = message.height, message.width, message.point_step, len(message.data)
    check_count(height * width)
    if not height * width:
        return Cloud(np.empty((0, 3)))
    # Drivers leave row_step stale, so it counts only where it explains the data's length.
    is_padded = message.row_step > width * step and size == height * message.row_step
    if not is_padded and size != height * width * step:
        fault = "is truncated" if size < height * width * step else "has too much data"
        raise CloudError(
            f"The cloud message {fault}: {width} x {height} points of {step} bytes do not make "
            f"{size:,} bytes. Correct width, height, point_step or data in its publisher."
        )
    strides = (message.row_step if is_padded else width * step, step)
    records = np.ndarray((height, width), _layout(message), message.data, strides=strides)
    return from_records(records.reshape(-1))


def _layout(message: PointCloud2) -> np.dtype:
    fields = {field.name: field for field in message.fields if field.datatype in _DATATYPES}
    order = ">" if message.is_bigendian else "<"
    try:
        return np.dtype(
            {
                "names": list(fields),
                "formats": [order + _DATATYPES[field.datatype] for field in fields.values()],
                "offsets": [field.offset for field in fields.values()],
                "itemsize": message.point_step,
            }
        )
    except ValueError as error:
        raise CloudError(
            f"The cloud's fields do not fit in its point_step of {message.point_step} bytes. "
            "Correct their offsets in its publisher."
        ) from error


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
