"""Space-filling curves, which put voxels that are near in space near in a sequence."""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import njit

from par3d_model.geometry.voxels import AXIS_BITS


def curve_codes(cells: np.ndarray, curve: str) -> np.ndarray:
    """Each cell's position along `z` or `hilbert`; a `-trans` curve swaps x and y first."""
    ordered = np.ascontiguousarray(cells[:, curve_axes(curve)])
    return _encode(ordered, curve_depth(cells), curve.startswith("hilbert"))


def curve_axes(curve: str) -> list[int]:
    return [1, 0, 2] if curve.endswith("-trans") else [0, 1, 2]


def curve_depth(cells: Any) -> int:
    """The bits of each axis that a curve through an array or a tensor of cells reads."""
    return min(int(cells.max() + 1).bit_length(), AXIS_BITS)


def patch_slots(count: int, patch_size: int) -> np.ndarray:
    """(patches, size) positions in a sequence; a last short patch reaches back to fill itself."""
    if count <= patch_size:
        return np.arange(count)[None]
    slots = np.arange(-(-count // patch_size) * patch_size)
    slots[count:] -= patch_size
    return slots.reshape(-1, patch_size)


@njit(cache=True, nogil=True)
def _encode(cells: np.ndarray, depth: int, hilbert: bool) -> np.ndarray:
    codes = np.empty(len(cells), np.int64)
    axes = np.empty(3, np.int64)
    for row in range(len(cells)):
        for axis in range(3):
            axes[axis] = cells[row, axis]
        if hilbert:  # Skilling, "Programming the Hilbert curve", 2004
            for bit in range(depth - 1, 0, -1):
                lower = (1 << bit) - 1
                for axis in range(3):
                    if (axes[axis] >> bit) & 1:
                        axes[0] ^= lower
                    else:
                        differing = (axes[0] ^ axes[axis]) & lower
                        axes[0] ^= differing
                        axes[axis] ^= differing
        code = 0
        for bit in range(depth - 1, -1, -1):
            for axis in range(3):
                code = (code << 1) | ((axes[axis] >> bit) & 1)
        if hilbert:
            for shift in (1, 2, 4, 8, 16, 32):
                code ^= code >> shift
        codes[row] = code
    return codes
