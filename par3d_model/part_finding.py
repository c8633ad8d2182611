"""Split each object into coarse and fine parts, by its voxels' part classes and centre votes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor
from torch.nn import functional

from par3d_model.detection import Detections
from par3d_model.encoding import Encoding
from par3d_model.geometry.modes import vote_modes
from par3d_model.geometry.relations import Extents
from par3d_model.network.instances import Parts
from par3d_model.network.vision import Vision

_MIN_VOXELS = 4
_MAX_PARTS = 256  # on each level of each grid
_FITTING_REACH = 0.07  # metres from a handle to the furniture that it is on


@dataclass(frozen=True)
class Grid:
    """What one grid shows."""

    encoding: Encoding
    found: Detections
    hosts: np.ndarray
    """(E,) each element's object among those of all grids, or -1."""
    sights: np.ndarray
    """(E, 3) metres from the viewpoint."""


def find_parts(
    network: Vision, grids: list[Grid], objects: Extents
) -> tuple[Parts, list[np.ndarray]]:
    """The parts, and for each grid its elements' (2, E) coarse and fine part, or -1."""
    numbers = [np.full((2, len(grid.hosts)), -1) for grid in grids]
    sizes = (1, *[network.config.vocabulary.sizes[1]] * 2, network.config.vocabulary.sizes[2], 3, 1)
    rows, extents = [torch.zeros(0, sum(sizes), device=network.device)], [objects.rows[:0]]
    for index, grid in enumerate(grids if network.config.part_instances else []):
        host, parents = grid.hosts, grid.found.part_beliefs[:, 0]
        for level in (0, 1):
            if index and level:
                host, parents = _with_fittings(grids[0], grid)
            number, shares = _separate(grid, level, host)
            numbers[index][level] = np.where(number >= 0, number + sum(map(len, rows)), -1)
            extents.append(Extents.of(grid.sights, number, len(shares)).rows)
            rows.append(_describe(network, grid, level, number, shares, host, parents))
    table, own = torch.cat(rows), Extents(np.concatenate(extents))
    host_column, names, parents, colours, quality, areas = table.split(sizes, 1)
    host_numbers = host_column[:, 0].round().long()
    places, leads = placed(own, areas.cpu().numpy(), host_numbers.cpu().numpy(), objects)
    return Parts(
        host_numbers, names, parents, colours, quality, places.to(table), leads.to(table)
    ), numbers


def placed(
    parts: Extents, areas: np.ndarray, host: np.ndarray, objects: Extents
) -> tuple[Tensor, Tensor]:
    """`Parts.places` and `Parts.leads`."""
    offsets = parts.centres - objects.centres[host]
    level = offsets[:, :2] @ (1, 1j) / objects.ahead(objects.centres[host])
    places = np.column_stack([areas, level.imag, level.real, offsets[:, 2]]).astype(np.float32)
    return torch.from_numpy(places), torch.from_numpy(parts.leads[:2] * (host == host[:, None]))


def _with_fittings(coarse: Grid, fine: Grid) -> tuple[np.ndarray, Tensor]:
    """The fine grid sees a drawer's handle, but not the drawer: ask the nearest furniture."""
    furniture, loose = np.flatnonzero(coarse.hosts >= 0), np.flatnonzero(fine.hosts < 0)
    tree = KDTree(coarse.sights[furniture], balanced_tree=False)
    distances, nearest = tree.query(fine.sights[loose], distance_upper_bound=_FITTING_REACH)
    loose, nearest = loose[np.isfinite(distances)], furniture[nearest[np.isfinite(distances)]]
    host, parents = fine.hosts.copy(), fine.found.part_beliefs[:, 0].clone()
    host[loose] = coarse.hosts[nearest]
    parents[loose] = coarse.found.part_beliefs[nearest, 0]
    return host, parents


def _separate(grid: Grid, level: int, host: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each element's part or -1, and each part's size beside the largest like it on its host."""
    encoding, elements = grid.encoding, grid.encoding.elements
    positions, votes, name = (
        each.cpu().numpy()
        for each in (
            elements.positions,
            grid.found.part_centres[:, level],
            grid.found.part_beliefs[:, level].argmax(1),
        )
    )
    members = np.flatnonzero((host >= 0) & (name > 0))
    keys = host[members] * (name.max(initial=0) + 1) + name[members]
    order = np.argsort(keys, kind="stable")
    number = np.full(len(host), -1)
    shares: list[float] = []
    for group in np.split(members[order], np.flatnonzero(np.diff(keys[order])) + 1):
        if len(group) >= _MIN_VOXELS:
            modes = vote_modes(
                positions[group], votes[group], encoding.voxel_size / float(elements.scale)
            )
            counts = np.bincount(modes)
            for mode in np.flatnonzero(counts >= _MIN_VOXELS)[: _MAX_PARTS - len(shares)]:
                number[group[modes == mode]] = len(shares)
                shares.append(counts[mode] / counts.max())
    return number, np.array(shares, np.float32)


def _describe(
    network: Vision,
    grid: Grid,
    level: int,
    number: np.ndarray,
    shares: np.ndarray,
    host: np.ndarray,
    parents: Tensor,
) -> Tensor:
    """A row for each part: its host, name, parent, colour, quality and area."""
    encoding, elements = grid.encoding, grid.encoding.elements
    group, hosts, share = (
        torch.from_numpy(each).to(network.device) for each in (number, host, shares)
    )
    weights = (group == torch.arange(len(share), device=network.device)[:, None]).float()
    voxels = weights.sum(1)
    values = torch.cat([hosts[:, None], grid.found.part_beliefs[:, level], parents], 1)
    colours = network.decoder.main_colour.names(weights, elements.beliefs)
    rest = [
        voxels.log() / 2 - 2,
        share,
        torch.full_like(share, level),
        voxels * encoding.voxel_size**2,
    ]
    return torch.cat(
        [functional.normalize(weights, p=1, dim=1) @ values, colours, torch.stack(rest, 1)], 1
    )
