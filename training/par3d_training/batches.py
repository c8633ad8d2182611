"""Join samples into batches."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from par3d_model.config import EncoderConfig
from par3d_model.geometry.pyramid import Level, padded

Item = TypeVar("Item")
Key = TypeVar("Key")


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def shuffled(seed: int, count: int, position: int) -> int:
    """Which of `count` items stands at a position in an endless run of shuffled epochs."""
    epoch, place = divmod(position, count)
    return int(_order(seed, count, epoch)[place])


@lru_cache(2)
def _order(seed: int, count: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(count)


def batch_clouds(
    clouds: list[tuple[list[Level], dict[str, np.ndarray]]], config: EncoderConfig
) -> dict[str, Any]:
    """Join pyramids, and their arrays with a row for each voxel. Idle rows are zero, and no
    convolution or patch of attention spans two clouds.

    The result is tensors, which a worker process hands over without a copy.
    """
    levels = padded(join_pyramids([levels for levels, _ in clouds], config))
    idle = len(levels[0].positions) - sum(len(levels[0].cells) for levels, _ in clouds)
    rows = {
        name: np.concatenate(
            [
                *(each[name] for _, each in clouds),
                np.zeros_like(first, shape=(idle, *first.shape[1:])),
            ]
        )
        for name, first in clouds[0][1].items()
    }
    tables = [vars(level) | {"cells": None} for level in levels]
    return each_array({"levels": tables, "rows": rows}, torch.from_numpy)


def to_device(batch: dict[str, Any], device: torch.device) -> tuple[list[Level], dict[str, Tensor]]:
    moved = each_array(batch, lambda tensor: tensor.to(device, non_blocking=True))
    return [Level(**tables) for tables in moved["levels"]], moved["rows"]


def each_array(tree: Any, change: Any) -> Any:
    if isinstance(tree, dict):
        return {name: each_array(branch, change) for name, branch in tree.items()}
    if isinstance(tree, list):
        return [each_array(branch, change) for branch in tree]
    return None if tree is None else change(tree)


def join_pyramids(pyramids: list[list[Level]], config: EncoderConfig) -> list[Level]:
    starts = np.cumsum(
        [[0] * len(pyramids[0]), *([len(level.cells) for level in each] for each in pyramids)], 0
    )

    def joined(tables: list[Any], stage: int) -> np.ndarray:
        """Tables of a stage's voxels, in which a cloud's own count marks an empty place."""
        edges = starts[:, stage].astype(np.int32)
        return np.concatenate(
            [
                np.where(table == end - start, edges[-1], table + start).astype(
                    np.int32, copy=False
                )
                for table, start, end in zip(tables, edges, edges[1:], strict=False)
            ]
        )

    levels = []
    for stage, same in enumerate(zip(*pyramids, strict=True)):
        level = Level(
            np.concatenate([each.cells for each in same]),
            np.concatenate([each.positions for each in same]),
            joined([each.neighbours for each in same], stage),
        )
        if stage:
            level.children = joined([each.children for each in same], stage - 1)
        if stage + 1 < starts.shape[1]:
            level.parents = joined([each.parents for each in same], stage + 1)
        size = config.enc_patch_size[stage]
        for curve in range(len(same[0].patches)):
            # A cloud that is smaller than a patch repeats itself, which barely changes attention.
            patches = [
                np.resize(each.patches[curve], (len(each.patches[curve]), size)) for each in same
            ]
            firsts = np.cumsum([0, *(each.size for each in patches)])
            level.patches.append(joined(patches, stage))
            slots = [each.slots[curve] + first for each, first in zip(same, firsts, strict=False)]
            level.slots.append(np.concatenate(slots).astype(np.int32))
        levels.append(level)
    return levels


def stack_padded(rows: list[Any]) -> Any:
    """Stack like trees of tensors, padding each with zeros to the largest, and to at least one."""
    if isinstance(rows[0], dict):
        return {name: stack_padded([row[name] for row in rows]) for name in rows[0]}
    shape = np.maximum(np.max([row.shape for row in rows], axis=0), 1)
    stacked = rows[0].new_zeros(len(rows), *shape)
    for place, row in zip(stacked, rows, strict=True):
        place[tuple(map(slice, row.shape))] = row
    return stacked
