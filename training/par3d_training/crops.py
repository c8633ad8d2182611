"""What stages 0 and 1 learn from: pieces of scenes, each meant for the fine or the coarse grid."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from par3d_model.config import VoxelConfig
from par3d_model.geometry.voxels import voxelize
from par3d_training.scenepart import layouts, scenes, viewpoints
from par3d_training.scenepart.captures import UNKNOWN, Capture, Labels, Stage
from par3d_training.scenepart.catalogue import FITTINGS
from par3d_training.scenepart.meshes import pick
from par3d_training.scenepart.placement import Layout
from par3d_training.scenepart.sensors import time_of_flight
from par3d_training.scenepart.stock import Stock

_MARGIN_VOXELS = 3
_BACKGROUND_PATCH_VOXELS = 2500
_MOST_VOXELS = 24_000
_FEWEST_VOXELS = 50
_TABLETOP_SHARE = 0.7
_THINGS_SHARE = 0.6  # of a crop's voxels; the rest are their surroundings
_WHOLE = 0.8


@dataclass(frozen=True)
class Crop:
    capture: Capture
    size: float
    """Of its voxels."""
    coarse: bool
    voxels: int
    cut: tuple[int, ...]
    """Things of which it holds too little to teach what they are, or where their centre is."""


def grid_labels(labels: Labels, coarse: bool) -> Labels:
    """What one grid should see. Furniture is the coarse grid's; small things and furniture's
    fittings are the fine grid's; to each, the rest is background."""
    own = (labels.instance > 0) & ((labels.large > 0) == coarse)
    detailed = own & ~labels.is_fitting if coarse else own | labels.is_fitting
    unsure = (labels.detail == UNKNOWN) & (labels.category > 1) & ~own & (not coarse)
    return labels._replace(
        **{
            name: getattr(labels, name) * own
            for name in ("instance", "category", "part", "part_instance")
        },
        detail=np.where(unsure, UNKNOWN, labels.detail * detailed),
        detail_instance=labels.detail_instance * detailed,
        colour=np.where(own | detailed, labels.colour, UNKNOWN),
    )


def is_of_interest(labels: Labels) -> np.ndarray:
    """The pieces that need the fine grid."""
    return (labels.instance > 0) & (labels.large == 0) | labels.is_fitting


def draw_crops(
    rng: Generator, stock: Stock, config: VoxelConfig, most: int = _MOST_VOXELS
) -> Iterator[Crop]:
    """The crops of one new layout, each of about `most` voxels or fewer."""
    for capture, coarse in draw_captures(rng, stock, _TABLETOP_SHARE):
        crop = _crop(rng, capture, coarse, config, min(most, _MOST_VOXELS))
        if crop.voxels >= _FEWEST_VOXELS:
            yield crop


def draw_captures(
    rng: Generator, stock: Stock, tabletop_share: float
) -> Iterator[tuple[Capture, bool]]:
    """The captures of one new layout, and whether each is for the coarse grid."""
    return (each for each in _captures(rng, stock, tabletop_share) if len(each[0].xyz))


def voxel_size(rng: Generator, config: VoxelConfig, coarse: bool) -> float:
    """Mostly the grid's own, and sometimes one that a scene over the budget gets."""
    return config.size * config.scale(coarse) * 2 ** rng.choice([0, 0.5, 1], p=(0.87, 0.1, 0.03))


def _captures(
    rng: Generator, stock: Stock, tabletop_share: float
) -> Iterator[tuple[Capture, bool]]:
    if rng.random() < tabletop_share:
        count = int(rng.integers(4, 15) if rng.random() < 0.92 else rng.integers(1, 3))
        coarse = rng.random() < 0.14
        yield scenes.tabletop(rng, stock, count, 2 if coarse else None), coarse
        return
    layout = layouts.room(rng, stock, int(rng.integers(4, 18)))
    stage = Stage(layout)
    for coarse in rng.permutation([True, False] * 3).tolist():
        capture = (
            scenes.room_view(rng, layout, stage, 2, 0.13)
            if coarse
            else _close_up(rng, layout, stage)
        )
        yield capture, coarse


def _close_up(rng: Generator, layout: Layout, stage: Stage) -> Capture:
    """Of a small thing, of a fitting, or of any furniture, which may look like either."""
    furniture = [piece for thing in layout.things if thing.large for piece in thing.pieces]
    fittings = [[piece] for piece in furniture if piece.detail in FITTINGS]
    small = [thing.pieces for thing in layout.things if not thing.large]
    anywhere = [[piece] for piece in furniture]
    pieces = pick(rng, *pick(rng, fittings, fittings, small, small, small, anywhere) or anywhere)
    if rng.random() < 0.62:  # far off, a camera's noise looks like small things
        cameras = viewpoints.close_on(rng, layout, pieces, pick(rng, 1, 1, 2), pick(rng, 1.5, 3, 5))
        return scenes.sometimes_as_map(rng, stage.photograph(rng, cameras), 0.012)
    cameras = viewpoints.close_on(rng, layout, pieces, int(rng.integers(1, 5)), 3)
    return scenes.sometimes_as_map(rng, stage.photograph(rng, cameras, time_of_flight), 0.012)


def _crop(rng: Generator, capture: Capture, coarse: bool, config: VoxelConfig, most: int) -> Crop:
    """Bare table and wall are most of a scene and teach little: keep things, a margin, a patch."""
    size = voxel_size(rng, config, coarse)
    voxels = voxelize(capture.xyz, size)
    labels, piece = capture.labels, voxels.any_point(capture.piece)
    thing = (labels.instance * (labels.large > 0 if coarse else is_of_interest(labels)))[piece]
    sizes = np.bincount(thing)
    wanted = np.isin(thing, _some_things(rng, sizes, _THINGS_SHARE * most))
    keep = np.full(len(voxels), coarse and rng.random() < 0.15)
    if wanted.any():
        cells = (voxels.cells - voxels.cells[wanted].min(axis=0)) // _MARGIN_VOXELS + 6
        grid = np.zeros(cells[wanted].max(axis=0) + 7, bool)
        grid[tuple(cells[wanted].T)] = True
        grid = ndimage.binary_dilation(grid, iterations=pick(rng, 1, 1, 2, 2, 3, 4))
        keep |= grid.take(np.ravel_multi_index(tuple(cells.T), grid.shape, mode="clip"))

    def around(chosen: np.ndarray, count: float) -> np.ndarray:
        middle = voxels.cells[rng.choice(np.flatnonzero(chosen))]
        distance = np.abs(voxels.cells - middle).max(axis=1)
        return chosen & (distance <= np.quantile(distance[chosen], min(1, count / chosen.sum())))

    if not wanted.any() or rng.random() < 0.3:
        keep |= around(np.ones(len(voxels), bool), _BACKGROUND_PATCH_VOXELS * rng.uniform(0.3, 1.6))
    keep = around(keep, 1.5 * most)
    cut = np.flatnonzero(np.bincount(thing, keep)[1:] < _WHOLE * sizes[1:]) + 1
    kept = capture[np.flatnonzero(voxels.to_points(keep))]
    return Crop(kept, size, coarse, int(keep.sum()), tuple(cut.tolist()))


def _some_things(rng: Generator, sizes: np.ndarray, voxels: float) -> np.ndarray:
    """At least one, within about so many voxels. Small things are cheap lessons, and favoured."""
    present = np.flatnonzero(sizes[1:]) + 1
    order = present[np.argsort(rng.exponential(size=len(present)) * (sizes[present] + 500) ** 0.3)]
    return order[: max(1, np.searchsorted(np.cumsum(sizes[order]) - sizes[order] / 2, voxels))]
