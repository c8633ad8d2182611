"""Read the point cloud formats that Open3D reads, keeping every point and refusing damage.

Open3D is not used: it returns part of a truncated file as if it were whole, and a GPU cluster or
a robot often lacks it.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from par3d_model.cloud import Cloud, from_records
from par3d_model.cloud_files.pcd import read_pcd
from par3d_model.cloud_files.ply import read_ply
from par3d_model.cloud_files.text import read_pts, read_xyz
from par3d_model.errors import CloudError

_READERS: dict[str, Callable[[BinaryIO], np.ndarray]] = {
    ".pcd": read_pcd,
    ".ply": read_ply,
    ".pts": read_pts,
    ".xyz": partial(read_xyz, names="x y z"),
    ".xyzn": partial(read_xyz, names="x y z"),
    ".xyzrgb": partial(read_xyz, names="x y z red green blue"),
}


def read_cloud(path: str | Path) -> Cloud:
    """Every point of a PCD, PLY, PTS, XYZ, XYZN or XYZRGB file, in order, NaNs included."""
    path = Path(path).expanduser()
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise CloudError(f"Cannot read {path}. Convert it to one of {', '.join(_READERS)}.")
    try:
        with path.open("rb") as file:
            return from_records(reader(file))
    except OSError as error:
        raise CloudError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except CloudError as error:
        raise CloudError(f"Cannot read {path}. {error}") from error
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        raise CloudError(f"{path} is malformed ({error}). Export it again.") from error
