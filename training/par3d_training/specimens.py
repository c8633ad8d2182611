"""What the inspector learns from: things as a detector might cut them out, and false alarms."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from par3d_model.config import VoxelConfig
from par3d_model.geometry.neighbours import neighbour_table
from par3d_model.geometry.specimens import take_specimens
from par3d_model.geometry.surface import Surface, read_surface
from par3d_model.geometry.voxels import group_mean, voxelize
from par3d_training.crops import draw_captures, grid_labels, voxel_size
from par3d_training.scenepart.captures import UNKNOWN, Capture, Labels
from par3d_training.scenepart.meshes import pick
from par3d_training.scenepart.stock import Stock

_TABLETOP_SHARE = 0.8
_FEWEST_VOXELS = 15
_MOST_PIECE_VOXELS = 6000
_LABELLED_VOXELS = 128
_FALSE_ALARMS = 0.13  # for each thing

Mask = tuple[np.ndarray, int]
"""Ascending voxel indices, and the thing that they stand for, or 0."""


def draw_specimens(
    rng: Generator, stock: Stock, config: VoxelConfig, layouts: int
) -> dict[str, Tensor]:
    """With a row for each specimen."""
    found: list[dict[str, np.ndarray]] = []
    while layouts > 0 or not found:
        captures, layouts = draw_captures(rng, stock, _TABLETOP_SHARE), layouts - 1
        found += filter(None, (_specimens(rng, *each, config) for each in captures))
    return {
        name: torch.from_numpy(np.concatenate([each[name] for each in found])) for name in found[0]
    }


def _specimens(
    rng: Generator, capture: Capture, coarse: bool, config: VoxelConfig
) -> dict[str, np.ndarray]:
    voxels = voxelize(capture.xyz, voxel_size(rng, config, coarse))
    piece, neighbours = voxels.any_point(capture.piece), neighbour_table(voxels.cells)
    labels = Labels(*(column[piece] for column in grid_labels(capture.labels, coarse)))
    xyz = voxels.centroids
    masks = list(_things(rng, xyz, neighbours, labels.instance))
    for own in [] if coarse else _furniture_pieces(rng, capture.labels, piece):
        masks.append((_roughened(rng, xyz, neighbours, own), 0))
    surface, _ = read_surface(
        voxels, neighbours, capture.rgb, capture.viewpoint, config.scale(coarse)
    )
    masks = [mask for mask in masks if len(mask[0]) >= _FEWEST_VOXELS]
    return _labelled(rng, surface, labels, masks) if masks else {}


def _things(
    rng: Generator, xyz: np.ndarray, neighbours: np.ndarray, instance: np.ndarray
) -> Iterator[Mask]:
    for thing in np.flatnonzero(np.bincount(instance)[1:] >= _FEWEST_VOXELS) + 1:
        own = np.flatnonzero(instance == thing)
        yield _roughened(rng, xyz, neighbours, own), int(thing)
        if rng.random() < _FALSE_ALARMS:
            is_scrap = rng.random() < 0.45
            among, most = (own, len(own) / 5) if is_scrap else (np.flatnonzero(instance == 0), 3000)
            if len(among) and most > _FEWEST_VOXELS:
                yield _blob(rng, xyz, among, most), 0


def _roughened(
    rng: Generator, xyz: np.ndarray, neighbours: np.ndarray, own: np.ndarray
) -> np.ndarray:
    """Detections miss an end or an edge, and spill over onto what the thing touches."""

    def side(share: float) -> np.ndarray:
        along = xyz[own] @ rng.normal(size=3)
        return along <= np.quantile(along, share)

    if rng.random() < 0.3:
        own = own[side(rng.uniform(0.55, 1))]
    if rng.random() < 0.35:
        spilt = own[side(rng.uniform(0.1, 1))]
        for _ in range(pick(rng, 1, 1, 1, 2, 3)):
            spilt = np.setdiff1d(neighbours[spilt], np.append(own, len(neighbours)))
            own = np.union1d(own, spilt)
    return own


def _blob(rng: Generator, xyz: np.ndarray, among: np.ndarray, most: float) -> np.ndarray:
    """Some of these voxels, within an ellipsoid of any shape."""
    count = min(len(among), int(np.exp(rng.uniform(np.log(_FEWEST_VOXELS), np.log(most)))))
    stretch = np.hstack([rng.normal(size=(3, 3)), 0.35 * np.eye(3)]).astype(np.float32)
    distances = np.square((xyz[among] - xyz[rng.choice(among)]) @ stretch).sum(axis=1)
    return np.sort(among[np.argpartition(distances, count - 1)[:count]])


def _furniture_pieces(rng: Generator, labels: Labels, piece: np.ndarray) -> list[np.ndarray]:
    """On the fine grid a lamp's shade looks like a bucket, and a sofa's leg like a can."""
    column = pick(rng, labels.part_instance, labels.detail_instance, np.arange(len(labels.large)))
    groups = (column * (labels.large > 0))[piece]
    sizes = np.bincount(groups)[1:]
    numbers = np.flatnonzero((sizes > 3 * _FEWEST_VOXELS) & (sizes < _MOST_PIECE_VOXELS)) + 1
    return [np.flatnonzero(groups == number) for number in rng.permutation(numbers)[:2]]


def _labelled(
    rng: Generator, surface: Surface, labels: Labels, masks: list[Mask]
) -> dict[str, np.ndarray]:
    specimens = take_specimens(surface, [members for members, _ in masks])
    things, xyz = np.array([thing for _, thing in masks]), surface.rows[:, :3]
    groups = labels.part_instance, labels.detail_instance
    chosen = np.stack([_some_voxels(rng, members, groups) for members, _ in masks])
    parts = np.stack([labels.part[chosen], labels.detail[chosen]], 2)
    parts *= (labels.instance[chosen] == things[:, None])[..., None]
    parts[things == 0] = UNKNOWN
    centres = [group_mean(xyz, group, group.max() + 1)[group[chosen]] for group in groups]
    to_centres = (np.stack(centres, 2) - xyz[chosen, None]) @ specimens.axes.swapaxes(1, 2)[:, None]
    categories = np.zeros(labels.instance.max() + 1, np.int64)
    categories[labels.instance] = labels.category
    voxels = [specimens.local(index, rows) for index, rows in enumerate(surface.rows[chosen])]
    return {
        "patches": specimens.patches.astype(np.float16),
        "traits": specimens.traits,
        "category": categories[things],
        "voxels": np.array(voxels, np.float16),
        "parts": parts.astype(np.int16),
        "to_centres": (to_centres * (parts > 0)[..., None]).astype(np.float16),
    }


def _some_voxels(rng: Generator, members: np.ndarray, groups: tuple[np.ndarray, ...]) -> np.ndarray:
    """Small parts are drawn more often than their area says."""
    weights = np.sum([np.bincount(each[members])[each[members]] ** -0.4 for each in groups], axis=0)
    return rng.choice(members, _LABELLED_VOXELS, p=weights / weights.sum())
