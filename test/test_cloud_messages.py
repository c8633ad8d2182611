from array import array

import numpy as np
import pytest

from par3d_model import CloudError

messages = pytest.importorskip("sensor_msgs.msg")
from par3d_ros.cloud_messages import from_message  # noqa: E402

XYZ = np.array([[0.5, -1, 2], [np.nan] * 3, [3, 4, 5], [6, 7, 8]])
RGB = [[255, 128, 1], [0, 0, 0], [200, 2, 3], [4, 5, 6]]


def message(step=20, colour=16, padding=0, order="<", kind="f4"):
    """Two rows of two points, written byte by byte."""
    size, data = np.dtype(kind).itemsize, b""
    for index, (xyz, (red, green, blue)) in enumerate(zip(XYZ, RGB, strict=True)):
        packed = bytes([blue, green, red, 255])[:: 1 if order == "<" else -1]
        point = xyz.astype(order + kind).tobytes().ljust(colour, b"?") + packed
        data += point.ljust(step + padding * (index % 2), b"?")
    fields = [messages.PointField(name="rgb", offset=colour, datatype=7, count=1)]
    fields += [
        messages.PointField(name=axis, offset=size * place, datatype=7 + (size == 8), count=1)
        for place, axis in enumerate("xyz")
    ]
    layout = {"point_step": step, "row_step": 2 * step + padding, "is_bigendian": order == ">"}
    return messages.PointCloud2(height=2, width=2, fields=fields, data=array("B", data), **layout)


@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"step": 16, "colour": 12},
        {"step": 32},
        {"padding": 6},
        {"order": ">"},
        {"kind": "f8", "step": 28, "colour": 24},
    ],
)
def test_every_layout_gives_the_same_cloud(layout):
    cloud = from_message(message(**layout))
    assert np.array_equal(cloud.xyz, XYZ, equal_nan=True)
    assert cloud.rgb.tolist() == RGB


@pytest.mark.parametrize("row_step", [0, 80, 12345])
def test_a_stale_row_step_is_ignored(row_step):
    stale = message()
    stale.row_step = row_step
    assert np.array_equal(from_message(stale).xyz, XYZ, equal_nan=True)


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({"width": 3}, "truncated"),
        ({"height": 1}, "too much data"),
        ({"fields": []}, "x, y and z"),
        ({"point_step": 10, "width": 4}, "do not fit"),
        ({"width": 2**31}, "limit"),
    ],
)
def test_a_bad_message_is_named(change, text):
    bad = message()
    for name, value in change.items():
        setattr(bad, name, value)
    with pytest.raises(CloudError, match=text):
        from_message(bad)
