"""Merge what each grid found into one list of objects, and one of their parts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from numba import njit
from torch import Tensor
from torch.nn import functional

from par3d_model.detection import detect
from par3d_model.encoding import Encoding
from par3d_model.geometry.relations import Extents
from par3d_model.network.instances import Instances, layout_features
from par3d_model.network.vision import Vision
from par3d_model.part_finding import Grid, find_parts


@dataclass(frozen=True)
class Inventory:
    instances: Instances
    owner: np.ndarray
    """(N,) int16, each point's object, or -1."""
    part_of_point: np.ndarray
    """(2, N) int16, each point's coarse and fine part, or -1."""


def take_inventory(network: Vision, encodings: list[Encoding], count: int) -> Inventory:
    """Of `count` points. A finer grid overrules a coarser one."""
    grids = detect_on_grids(network, encodings)
    states, words, quality = (
        torch.cat([getattr(grid.found, name) for grid in grids])
        for name in ("states", "words", "quality")
    )
    sights, hosts = (
        np.concatenate([getattr(grid, name) for grid in grids]) for name in ("sights", "hosts")
    )
    extents = Extents.of(sights, hosts, len(states))
    moments = torch.cat([_moments(grid) for grid in grids])
    classes, _, colours = words.split(network.config.vocabulary.sizes, 1)

    parts, numbers = find_parts(network, grids, extents)
    painted = np.full((3, count), -1, np.int16)
    for grid, levels in zip(grids, numbers, strict=True):
        fitted_to = np.append(parts.host.cpu().numpy(), -1)[levels[1]]
        values = np.vstack([np.maximum(grid.hosts, fitted_to), levels])
        paint(painted, grid.encoding.points, grid.encoding.of_point, values)
    instances = Instances(
        states,
        words,
        layout_features(moments, classes, colours, quality),
        torch.cat([grid.found.memory for grid in grids], 1),
        pair_features(extents).to(states),
        parts,
    )
    return Inventory(instances, painted[0], painted[1:])


def detect_on_grids(
    network: Vision, encodings: list[Encoding], given: list[Tensor] | None = None
) -> list[Grid]:
    """`given` are each grid's (K, E) masks, to describe instead of detecting any."""
    room = network.config.language.scene_tokens
    grids: list[Grid] = []
    for number, encoding in enumerate(encodings):
        first = sum(len(grid.found.states) for grid in grids)
        limit = room - first if encoding is encodings[-1] else room // 2
        found = detect(network, encoding, limit, given[number] if given else None)
        own, sights = found.owner.cpu().numpy(), encoding.elements.sights().cpu().numpy()
        grids.append(Grid(encoding, found, np.where(own >= 0, own + first, -1), sights))
    return grids


def pair_features(extents: Extents) -> Tensor:
    """`Instances.pairs`."""
    return torch.from_numpy(np.concatenate([extents.leads, extents.relations, extents.gaps[None]]))


@njit(cache=True, nogil=True)
def paint(
    painted: np.ndarray, points: np.ndarray, of_point: np.ndarray, values: np.ndarray
) -> None:
    """Copy the elements' (rows, E) values that are not -1 to their points."""
    for row in range(len(values)):
        for index in range(len(points)):
            if values[row, of_point[index]] >= 0:
                painted[row, points[index]] = values[row, of_point[index]]


def _moments(grid: Grid) -> Tensor:
    encoding, found = grid.encoding, grid.found
    sight = torch.from_numpy(grid.sights).to(found.states)
    objects = torch.arange(len(found.states), device=sight.device)
    weights = (found.owner == objects[:, None]) * encoding.elements.volumes
    means = functional.normalize(weights, p=1, dim=1) @ torch.cat([sight, sight.square()], 1)
    return torch.cat([weights.sum(1, keepdim=True), means], 1)
