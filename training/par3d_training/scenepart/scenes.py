"""One seed in, one labelled scene out."""

from __future__ import annotations

from typing import Literal, get_args

import numpy as np
from numpy.random import Generator

from par3d_training.scenepart import layouts, viewpoints
from par3d_training.scenepart.captures import Capture, Stage, as_map
from par3d_training.scenepart.meshes import pick
from par3d_training.scenepart.placement import Layout
from par3d_training.scenepart.sensors import time_of_flight
from par3d_training.scenepart.stock import Stock

Split = Literal["stage0", "train", "validation", "test", "stage1", "inspector"]
_SPLITS = get_args(Split)
_MAP_SHARE = 0.1


def scene_rng(split: Split, index: int, seed: int = 0) -> Generator:
    """Splits never share a random stream, so they never share a scene."""
    return np.random.default_rng([seed, _SPLITS.index(split), index])


def generate(split: Split, index: int, stock: Stock, seed: int = 0) -> Capture:
    """Even scenes are tabletops, and odd ones rooms."""
    rng = scene_rng(split, index, seed)
    if index % 2 == 0:
        return tabletop(rng, stock, int(rng.integers(7, 17)), binning=1)
    layout = layouts.room(rng, stock, int(rng.integers(10, 26)))
    return room_view(rng, layout, Stage(layout), 1, scan_share=0.65)


def tabletop(rng: Generator, stock: Stock, count: int, binning: int | None) -> Capture:
    """One to three frames, or for a `binning` of None only windows around the things."""
    layout, patch = layouts.tabletop(rng, stock, count, furnished=binning is not None)
    views = rng.choice([1, 2, 3], p=(0.82, 0.14, 0.04))
    cameras = [
        viewpoints.over_table(rng, layout, patch, binning, not view) for view in range(views)
    ]
    capture = Stage(layout).photograph(rng, cameras)
    if binning and patch.host == 0 and rng.random() < 0.15:  # a filter keeps only the table
        labels, top = capture.labels, capture.labels.instance == 1
        heights = capture.xyz[top[capture.piece], 2]
        kept = (top | (labels.instance > 0) & (labels.large == 0))[capture.piece]
        if len(heights):
            capture = capture[kept & (capture.xyz[:, 2] > np.median(heights) - 0.05)]
    return sometimes_as_map(rng, capture, 0.008)


def room_view(
    rng: Generator, layout: Layout, stage: Stage, binning: int, scan_share: float
) -> Capture:
    """A complete scan, or else a single view or a few fused."""
    if rng.random() < scan_share:
        cameras = viewpoints.around_room(rng, layout, binning, 14 if binning == 1 else 9)
        scan = stage.photograph(rng, cameras, time_of_flight)
        return as_map(rng, scan, pick(rng, 0.004, 0.005, rng.uniform(0.005, 0.012)))
    cameras = [
        viewpoints.across_room(rng, layout, binning) for _ in range(pick(rng, 1, 1, 1, 2, 3))
    ]
    return sometimes_as_map(rng, stage.photograph(rng, cameras), 0.012 * binning)


def sometimes_as_map(rng: Generator, capture: Capture, coarsest: float) -> Capture:
    if len(capture.xyz) and rng.random() < _MAP_SHARE:
        return as_map(rng, capture, rng.uniform(0.003, coarsest))
    return capture
