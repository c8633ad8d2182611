"""PointCloud2 messages as drivers lay them out, written without the product's help."""

from array import array

import numpy as np
from sensor_msgs.msg import PointCloud2, PointField

DATATYPES = {"i1": 1, "u1": 2, "i2": 3, "u2": 4, "i4": 5, "u4": 6, "f4": 7, "f8": 8, "i8": 9}
XYZ = [("x", 0, "f4"), ("y", 4, "f4"), ("z", 8, "f4")]
# Each one's fields, its point_step, and what it puts where nothing was measured.
DRIVERS = {
    "realsense_orbbec": ([*XYZ, ("rgb", 16, "f4")], 20, 0),
    "zed_gazebo_9": ([*XYZ, ("rgb", 12, "f4")], 16, -np.inf),
    "depth_image_proc_azure_pcl": ([*XYZ, ("rgb", 16, "f4")], 32, np.nan),
    "pcl_rgba": ([*XYZ, ("rgba", 16, "u4")], 32, np.nan),
    "zivid": ([*XYZ, ("rgba", 12, "f4")], 16, np.nan),
    "gazebo_8": ([*XYZ, ("rgb", 16, "f4")], 24, np.inf),
    "doubles": ([("rgb", 0, "f4"), ("z", 5, "f8"), ("y", 13, "f8"), ("x", 21, "f8")], 31, np.nan),
}


def pack(fields, step, xyz, rgb, height=1, padding=0, order="<"):
    """Fields other than position and colour, and all padding, hold junk."""
    points = np.full((len(xyz), step), 0xA5, np.uint8)
    columns = dict(zip("xyz", xyz.T, strict=True))
    if rgb is not None:
        columns |= dict(zip("rgb", rgb.T, strict=True))
    for name, offset, kind in fields:
        if name in ("rgb", "rgba"):
            bgra = np.column_stack([rgb[:, ::-1], np.full(len(rgb), 255)])
            points[:, offset : offset + 4] = bgra if order == "<" else bgra[:, ::-1]
        elif name in columns:
            raw = columns[name].astype(order + kind)[:, None].view(np.uint8)
            points[:, offset : offset + raw.shape[1]] = raw
    rows = np.pad(points.reshape(height, -1), ((0, 0), (0, padding)), constant_values=0x5A)
    return PointCloud2(
        height=height,
        width=len(xyz) // height,
        fields=[
            PointField(name=name, offset=offset, datatype=DATATYPES[kind], count=1)
            for name, offset, kind in fields
        ],
        is_bigendian=order == ">",
        point_step=step,
        row_step=rows.shape[1],
        data=array("B", rows.tobytes()),
        is_dense=bool(np.isfinite(xyz).all()),
    )


def from_driver(driver, xyz, rgb, **layout):
    fields, step, lost = DRIVERS[driver]
    return pack(fields, step, np.where(np.isfinite(xyz), xyz, lost), rgb, **layout)
