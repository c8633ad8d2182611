"""Each object's voxels as a small sample of fixed size, in the frame of its own box."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numba import njit

from par3d_model.geometry.surface import Surface

PATCH, OWN_PATCHES, AROUND_PATCHES = 16, 32, 8
_AROUND_VOXELS = 5
_YAWS = 24
_GOLDEN = 0.6180339887


@dataclass(frozen=True)
class Specimens:
    """K of them."""

    patches: np.ndarray
    """(K, patches, PATCH, 9) rows of the surface: its own patches, then its surroundings'."""
    traits: np.ndarray
    """(K, 11) the box's half sides and the way to the viewpoint, in metres; the mean colour; and
    the logarithms of the area and of the grid's scale."""
    axes: np.ndarray
    """(K, 3, 3) rows: along the longer side, across it, and up."""
    centres: np.ndarray

    def local(self, index: int, rows: np.ndarray) -> np.ndarray:
        """Rows of the surface, in one specimen's frame."""
        return _in_frame(rows, self.axes[index], self.centres[index])


def take_specimens(surface: Surface, members: list[np.ndarray]) -> Specimens:
    """One for each array of ascending voxel indices."""
    rows, voxel = surface.rows, np.float32(surface.voxel_size)
    own = rows[np.stack([_spread(each, OWN_PATCHES * PATCH) for each in members])]
    axes, centres, halves = _boxes(own[..., :3])
    halves += voxel / 2
    around = np.zeros((len(members), AROUND_PATCHES * PATCH, 9), np.float32)
    for index, reach in enumerate(halves + _AROUND_VOXELS * voxel):
        inside = _inside(rows, axes[index], centres[index], reach)
        inside[members[index]] = False
        if len(others := np.flatnonzero(inside)):
            some = rows[_spread(others, around.shape[1])]
            around[index] = _in_frame(some, axes[index], centres[index])
    patches = np.concatenate([_in_patches(_in_frame(own, axes, centres)), _in_patches(around)], 1)
    sights = (axes @ (surface.viewpoint - centres)[..., None])[..., 0]
    logs = np.log([(len(each) * surface.voxel_size**2, surface.scale) for each in members])
    traits = np.concatenate([halves, sights, own[..., 6:].mean(axis=1), logs], 1, dtype=np.float32)
    return Specimens(patches, traits, axes, centres)


def _spread(index: np.ndarray, count: int) -> np.ndarray:
    """Evenly, but with no stride that could fall in step with the grid's columns."""
    steps = np.arange(count)
    return index[((steps + steps * _GOLDEN % 1) * len(index) / count).astype(np.int64)]


def _boxes(xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For (K, N, 3) points, the upright boxes of least perimeter: axes, centres and half sides."""
    yaws = np.arange(2 * _YAWS) * (np.pi / 2 / _YAWS)
    level = np.column_stack([np.cos(yaws), np.sin(yaws), 0 * yaws])
    directions = np.vstack([level, (0, 0, 1)]).astype(np.float32)
    along = xyz @ directions.T
    low, high = along.min(axis=1), along.max(axis=1)
    sides, box = high - low, np.arange(len(xyz))[:, None]
    first = (sides[:, :_YAWS] + sides[:, _YAWS:-1]).argmin(axis=1)[:, None]
    swap = _YAWS * (sides[box, first] <= sides[box, first + _YAWS])
    chosen = np.hstack([first + swap, first + _YAWS - swap, np.full_like(first, -1)])
    axes, middles = directions[chosen], (low + high)[box, chosen] / 2
    return axes, (middles[:, None] @ axes)[:, 0], sides[box, chosen] / 2


@njit(cache=True, nogil=True)
def _inside(rows: np.ndarray, axes: np.ndarray, centre: np.ndarray, half: np.ndarray) -> np.ndarray:
    inside = np.empty(len(rows), np.bool_)
    for row in range(len(rows)):
        x, y = rows[row, 0] - centre[0], rows[row, 1] - centre[1]
        inside[row] = (
            (abs(x * axes[0, 0] + y * axes[0, 1]) < half[0])
            & (abs(x * axes[1, 0] + y * axes[1, 1]) < half[1])
            & (abs(rows[row, 2] - centre[2]) < half[2])
        )
    return inside


def _in_frame(rows: np.ndarray, axes: np.ndarray, centres: np.ndarray) -> np.ndarray:
    turn = axes.swapaxes(-1, -2)
    xyz, normals = (rows[..., :3] - centres[..., None, :]) @ turn, rows[..., 3:6] @ turn
    return np.concatenate([xyz, normals, rows[..., 6:]], -1)


def _in_patches(rows: np.ndarray) -> np.ndarray:
    """Halve (K, N, 9) rows along their widest axis until each run is a patch, as in a k-d tree."""
    flat = rows.reshape(-1, 9)
    columns = flat[:, :3].T.copy()
    runs = np.arange(len(flat)).reshape(len(rows), -1)
    while runs.shape[1] > PATCH:
        xyz, run = columns.take(runs, 1), np.arange(len(runs))
        order = np.argsort(xyz[xyz.var(axis=2).argmax(axis=0), run], axis=1, kind="stable")
        runs = runs[run[:, None], order].reshape(2 * len(runs), -1)
    return flat.take(runs, 0).reshape(len(rows), -1, PATCH, 9)
