"""`voxelize` and `build_pyramid` in PyTorch, for a GPU. They give the same tables."""

from __future__ import annotations

from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor

from par3d_model.config import EncoderConfig
from par3d_model.geometry.curves import curve_axes, curve_depth, patch_slots
from par3d_model.geometry.pyramid import Level, curves_at
from par3d_model.geometry.voxels import AXIS_BITS, GROWTH, HALF_SPAN, Voxels

_STEPS = list(product((-1, 0, 1), repeat=3))
_SPREADS = {  # shifts and masks that leave two zeros between each bit and the next
    32: 0x001F00000000FFFF,
    16: 0x001F0000FF0000FF,
    8: 0x100F00F00F00F00F,
    4: 0x10C30C30C30C30C3,
    2: 0x1249249249249249,
}


def chosen(device: torch.device) -> torch.device | None:
    """Where to make the tables for a network on a device. None is Numba, which a CPU prefers."""
    return device if device.type == "cuda" else None


def voxelize(xyz: np.ndarray, size: float, budget: int, device: torch.device) -> Voxels:
    """The result comes back as arrays, since masks and superpoints are made on the CPU."""
    points = torch.tensor(xyz, device=device).double()
    while True:
        # CUDA would multiply by the reciprocal of a plain number, which rounds otherwise.
        cells = (points / points.new_tensor(size)).floor()
        index = (cells.abs() < HALF_SPAN - 1).all(1).nonzero()[:, 0]
        keys, group = _pack(cells[index].long() + HALF_SPAN).unique(return_inverse=True)
        if len(keys) <= budget:
            break
        size *= GROWTH
    of_point = torch.full((len(xyz),), -1, dtype=torch.int32, device=device)
    of_point[index], cells = group.int(), _unpack(keys)
    if len(cells):
        cells -= cells.amin(0)
    tables = cells, _group_mean(points[index], group, len(keys)), of_point
    return Voxels(size, *(each.cpu().numpy() for each in tables))


def build_pyramid(
    cells: np.ndarray, positions: np.ndarray, config: EncoderConfig, device: torch.device
) -> list[Level]:
    """Its tables are tensors, which stay on the device."""
    levels = [_level(*(torch.tensor(each, device=device) for each in (cells, positions)))]
    while len(levels) < len(config.enc_depths):
        levels.append(_coarsen(levels[-1]))
    wanted = [(stage, curve) for stage in range(len(levels)) for curve in curves_at(config, stage)]
    codes = (
        _curve_codes([(levels[stage].cells, curve) for stage, curve in wanted]) if wanted else ()
    )
    for (stage, _), code in zip(wanted, codes, strict=True):
        order = code.argsort()
        places = torch.from_numpy(patch_slots(len(order), config.enc_patch_size[stage]))
        levels[stage].patches.append(order[places.to(device)])
        levels[stage].slots.append(order.argsort())
    return levels


def _level(cells: Any, positions: Any, children: Any = None) -> Any:
    keys = _pack(cells + 1)
    wanted = keys[:, None] + _pack(cells.new_tensor(_STEPS))
    found = torch.searchsorted(keys, wanted).clamp(max=len(keys) - 1)
    neighbours: Any = found.masked_fill(keys[found] != wanted, len(keys)).int()
    return Level(cells, positions, neighbours, children=children)


def _coarsen(fine: Any) -> Any:
    keys, parents = _pack(fine.cells >> 1).unique(return_inverse=True)
    fine.parents, (x, y, z) = parents.int(), (fine.cells & 1).long().T
    children = fine.parents.new_full((len(keys), 8), len(parents))
    children[parents, 4 * x + 2 * y + z] = torch.arange(len(parents), device=keys.device).int()
    return _level(_unpack(keys), _group_mean(fine.positions, parents, len(keys)), children)


def _curve_codes(wanted: list[tuple[Tensor, str]]) -> tuple[Tensor, ...]:
    """As `curve_codes`, for all levels and curves at once: a GPU's time goes in starting steps."""
    counts = [len(cells) for cells, _ in wanted]
    depths = [curve_depth(cells) * curve.startswith("hilbert") for cells, curve in wanted]
    axes = list(torch.cat([cells[:, curve_axes(curve)] for cells, curve in wanted]).long().T)
    depth = axes[0].new_tensor(depths).repeat_interleave(axes[0].new_tensor(counts))
    for bit in range(max(depths) - 1, 0, -1):
        lower = (depth > bit) * ((1 << bit) - 1)
        for axis in range(3):
            is_set = (axes[axis] >> bit) & 1
            differing = (axes[0] ^ axes[axis]) & lower * (1 - is_set)
            axes[axis] = axes[axis] ^ differing
            axes[0] = axes[0] ^ differing ^ lower * is_set
    bits = torch.stack(axes)
    for shift, mask in _SPREADS.items():
        bits = (bits | bits << shift) & mask
    codes = decoded = bits[0] << 2 | bits[1] << 1 | bits[2]
    for shift in (1, 2, 4, 8, 16, 32):
        decoded = decoded ^ decoded >> shift
    return torch.where(depth > 0, decoded, codes).split(counts)


def _pack(cells: Tensor) -> Tensor:
    """By sums, so that it also packs steps between cells, which may be negative."""
    x, y, z = cells.long().T
    return (x * (1 << AXIS_BITS) + y) * (1 << AXIS_BITS) + z


def _unpack(keys: Tensor) -> Tensor:
    shifts = keys.new_tensor([2 * AXIS_BITS, AXIS_BITS, 0])
    return (keys[:, None] >> shifts & (1 << AXIS_BITS) - 1).int()


def _group_mean(values: Tensor, group: Tensor, count: int) -> Tensor:
    totals = values.new_zeros((count, values.shape[1]), dtype=torch.float64)
    totals.index_put_((group,), values.double(), accumulate=True)  # in a fixed order
    return (totals / torch.bincount(group, minlength=count)[:, None]).float()
