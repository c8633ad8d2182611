"""Every index table that the encoder reads, so that the network is only gathers and products."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from par3d_model.config import EncoderConfig
from par3d_model.geometry.curves import curve_codes, patch_slots
from par3d_model.geometry.neighbours import neighbour_table
from par3d_model.geometry.voxels import group_mean, pack_cells, unpack_cells


@dataclass
class Level:
    """The V voxels of one encoder stage. On a GPU its tables are tensors."""

    cells: np.ndarray
    """(V, 3) sorted cells."""
    positions: np.ndarray
    """(V, 3) float32, in network units."""
    neighbours: np.ndarray
    """(V, 27); V marks an empty cell."""
    patches: list[np.ndarray] = field(default_factory=list)
    """For each curve, (patches, size) voxels."""
    slots: list[np.ndarray] = field(default_factory=list)
    """For each curve, (V,) places in the flattened patches."""
    children: np.ndarray | None = None
    """(V, 8) voxels of the finer level; their count marks an empty octant."""
    parents: np.ndarray | None = None
    """(V,) voxels of the coarser level."""
    derived: dict[str, Any] = field(default_factory=dict)
    """What a convolution kernel works out once for all the stage's blocks."""


def build_pyramid(cells: np.ndarray, positions: np.ndarray, config: EncoderConfig) -> list[Level]:
    """Levels from fine to coarse, for cells sorted by x, y, z."""
    levels = [Level(cells, positions, neighbour_table(cells))]
    while len(levels) < len(config.enc_depths):
        levels.append(_coarsen(levels[-1]))
    for stage, level in enumerate(levels):
        for curve in curves_at(config, stage):
            order = np.argsort(curve_codes(level.cells, curve))
            slots = np.empty_like(order)
            slots[order] = np.arange(len(order))
            level.patches.append(order[patch_slots(len(order), config.enc_patch_size[stage])])
            level.slots.append(slots)
    return levels


def curves_at(config: EncoderConfig, stage: int) -> list[str]:
    """Those that a stage's attention follows, if it has any."""
    return list(config.order[: config.enc_depths[stage]]) if config.enc_num_head[stage] else []


def _coarsen(fine: Level) -> Level:
    keys, parents = np.unique(pack_cells(fine.cells >> 1), return_inverse=True)
    fine.parents = parents.astype(np.int32)
    children = np.full((len(keys), 8), len(parents), np.int32)
    children[parents, (fine.cells & 1) @ np.array([4, 2, 1])] = np.arange(len(parents))
    cells = unpack_cells(keys)
    positions = group_mean(fine.positions, fine.parents, len(keys))
    return Level(cells, positions, neighbour_table(cells), children=children)


def padded(levels: list[Level]) -> list[Level]:
    """The same pyramid with idle voxels added, so that row counts come from a short list.

    A CPU compiles a kernel for every new shape of matrix product, which costs more than the idle
    rows do. Nothing reads them: they have no neighbours, and lie in no patch. Tables that were made
    on a GPU need none.
    """
    if not isinstance(levels[0].neighbours, np.ndarray):
        return levels
    counts = [len(level.cells) for level in levels]
    sizes = [_round_up(count + 1) for count in counts]

    def grow(stage: int, table: np.ndarray, fill: int = 0) -> np.ndarray:
        extra = np.full((sizes[stage] - counts[stage], *table.shape[1:]), fill, table.dtype)
        return np.concatenate([table, extra])

    def renumber(table: np.ndarray, stage: int) -> np.ndarray:
        return np.where(table == counts[stage], np.int32(sizes[stage]), table)

    grown = []
    for stage, level in enumerate(levels):
        neighbours = grow(stage, renumber(level.neighbours, stage), sizes[stage])
        slots = [grow(stage, each) for each in level.slots]
        new = Level(level.cells, grow(stage, level.positions), neighbours, level.patches, slots)
        if level.children is not None:
            new.children = grow(stage, renumber(level.children, stage - 1), counts[stage - 1])
        if level.parents is not None:
            new.parents = grow(stage, level.parents, counts[stage + 1])
        grown.append(new)
    return grown


def _round_up(count: int) -> int:
    step = max(32, 1 << max(count.bit_length() - 4, 0))
    return -(-count // step) * step
