"""A point cloud, as a file or a camera driver gives it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from par3d_model.errors import CloudError

MAX_POINTS = 30_000_000
MAX_SENSORS = 256
_CHANNELS = (
    ("red", "green", "blue"),
    ("r", "g", "b"),
    ("diffuse_red", "diffuse_green", "diffuse_blue"),
)


@dataclass(frozen=True, eq=False)
class Cloud:
    """N points in their stored order. Those that were not measured stay in, as NaN or zero."""

    xyz: np.ndarray
    """(N, 3) float32 metres."""
    rgb: np.ndarray | None = None
    """(N, 3) uint8, or None for a camera without colour."""

    def __post_init__(self) -> None:
        xyz = np.asarray(self.xyz)
        if xyz.ndim != 2 or xyz.shape[1] != 3 or xyz.dtype.kind not in "fiu":
            raise CloudError(
                f"xyz must be (N, 3) numbers, not {xyz.shape} {xyz.dtype}. Reshape it."
            )
        check_count(len(xyz))
        object.__setattr__(self, "xyz", np.ascontiguousarray(xyz, np.float32))
        if self.rgb is None:
            return
        rgb = np.asarray(self.rgb)
        if rgb.shape != xyz.shape:
            raise CloudError(
                f"rgb is {rgb.shape} but xyz is {xyz.shape}. Give each point a colour."
            )
        if rgb.dtype.kind not in "iu" or rgb.min(initial=0) < 0 or rgb.max(initial=0) > 255:
            raise CloudError("rgb must be integers from 0 to 255. Use (rgb * 255).astype('uint8').")
        object.__setattr__(self, "rgb", np.ascontiguousarray(rgb, np.uint8))

    def __len__(self) -> int:
        return len(self.xyz)


@dataclass(frozen=True, eq=False)
class Sensors:
    """Where each point of a fused cloud was seen from."""

    origins: np.ndarray
    """(S, 3) metres, in the cloud's frame."""
    of_point: np.ndarray
    """(N,) each point's row of `origins`."""

    def __post_init__(self) -> None:
        origins, of_point = np.array(self.origins, float), np.asarray(self.of_point)
        is_table = origins.ndim == 2 and origins.shape[1] == 3 and 0 < len(origins) <= MAX_SENSORS
        if not is_table or not np.isfinite(origins).all():
            raise CloudError(f"Sensor origins must be 1 to {MAX_SENSORS} rows of 3 finite numbers.")
        is_index = of_point.ndim == 1 and of_point.dtype.kind in "iu"
        if not is_index or of_point.min(initial=0) < 0 or of_point.max(initial=0) >= len(origins):
            raise CloudError(
                f"Give each point's sensor as an integer from 0 to {len(origins) - 1}."
            )
        object.__setattr__(self, "origins", origins)
        object.__setattr__(self, "of_point", of_point.astype(np.uint8))


def check_count(count: int) -> None:
    if not 0 <= count <= MAX_POINTS:
        raise CloudError(
            f"{count:,} points is outside the limit of {MAX_POINTS:,}. Crop or thin it."
        )


def from_records(records: np.ndarray) -> Cloud:
    """From a structured array with x, y and z, and perhaps colour: packed, or one field each."""
    fields = {name.lower(): records[name] for name in records.dtype.names or ()}
    if not all(axis in fields and fields[axis].ndim == 1 for axis in "xyz"):
        raise CloudError(f"The fields are {', '.join(fields) or 'missing'}; x, y and z are needed.")
    xyz = np.stack([fields[axis] for axis in "xyz"], axis=1)
    packed = fields.get("rgb", fields.get("rgba"))
    if packed is not None and packed.ndim == 1 and packed.itemsize == 4:
        # Read as bits: many opaque colours are NaN as floats.
        bits = packed.view(np.dtype(np.uint32).newbyteorder(packed.dtype.byteorder))
        return Cloud(xyz, np.stack([(bits >> shift).astype(np.uint8) for shift in (16, 8, 0)], 1))
    for names in _CHANNELS:
        if all(name in fields for name in names):
            return Cloud(xyz, _to_bytes(np.stack([fields[name] for name in names], axis=1)))
    return Cloud(xyz)


def _to_bytes(rgb: np.ndarray) -> np.ndarray:
    rgb = np.nan_to_num(rgb)
    peak = rgb.max(initial=0)
    scale = 255 if rgb.dtype.kind == "f" and peak <= 1.001 else 1 if peak <= 255 else 255 / 65535
    return np.clip(np.rint(rgb * float(scale)), 0, 255).astype(np.uint8)
