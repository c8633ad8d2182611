"""Split each object into coarse and fine parts, by its voxels' part classes and centre votes."""

from __future__ import annotations

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor
from torch.nn import functional

from par3d_model.encoding import Encoding
from par3d_model.geometry.modes import vote_modes
from par3d_model.geometry.relations import Extents
from par3d_model.network.detection import part_beliefs
from par3d_model.network.instances import Parts
from par3d_model.network.vision import Vision

_MIN_VOXELS = 4
_MAX_PARTS = 256  # on each level of each grid
_FITTING_REACH = 0.07  # metres from a handle to the furniture that it is on


def find_parts(
    network: Vision, encodings: list[Encoding], hosts: list[np.ndarray], objects: Extents
) -> tuple[Parts, list[np.ndarray]]:
    """The parts, and for each encoding its elements' (2, E) coarse and fine part, or -1.

    `hosts` are each encoding's (E,) objects.
    """
    numbers = [np.full((2, len(host)), -1) for host in hosts]
    sizes = (1, *[network.config.vocabulary.sizes[1]] * 2, network.config.vocabulary.sizes[2], 3, 1)
    rows, extents = [torch.zeros(0, sum(sizes), device=network.device)], [objects.rows[:0]]
    for index, encoding in enumerate(encodings if network.config.part_instances else []):
        beliefs, sight = part_beliefs(network, encoding.elements), encoding.elements.sights()
        host, parents = hosts[index], beliefs[:, 0]
        for level in (0, 1):
            if index and level:
                host, parents = _with_fittings(
                    network, encodings[0], hosts[0], sight, host, parents
                )
            number, shares = _separate(
                encoding, level, host, beliefs[:, level].argmax(1).cpu().numpy()
            )
            numbers[index][level] = np.where(number >= 0, number + sum(map(len, rows)), -1)
            extents.append(Extents.of(sight.cpu().numpy(), number, len(shares)).rows)
            rows.append(_describe(network, encoding, level, number, shares, host, parents))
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
    return torch.from_numpy(places), torch.from_numpy(parts.leads()[:2] * (host == host[:, None]))


def _with_fittings(
    network: Vision,
    coarse: Encoding,
    coarse_hosts: np.ndarray,
    sight: Tensor,
    host: np.ndarray,
    parents: Tensor,
) -> tuple[np.ndarray, Tensor]:
    """The fine grid sees a drawer's handle, but not the drawer: ask the nearest furniture."""
    furniture, loose = np.flatnonzero(coarse_hosts >= 0), np.flatnonzero(host < 0)
    tree = KDTree(coarse.elements.sights().cpu().numpy()[furniture], balanced_tree=False)
    distances, nearest = tree.query(sight.cpu().numpy()[loose], distance_upper_bound=_FITTING_REACH)
    loose, nearest = loose[np.isfinite(distances)], furniture[nearest[np.isfinite(distances)]]
    host, parents = host.copy(), parents.clone()
    host[loose] = coarse_hosts[nearest]
    parents[loose] = part_beliefs(network, coarse.elements)[nearest, 0]
    return host, parents


def _separate(
    encoding: Encoding, level: int, host: np.ndarray, name: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each element's part or -1, and each part's size beside the largest like it on its host."""
    elements = encoding.elements
    positions, votes = (
        each.cpu().numpy() for each in (elements.positions, elements.part_centres[:, level])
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
    encoding: Encoding,
    level: int,
    number: np.ndarray,
    shares: np.ndarray,
    host: np.ndarray,
    parents: Tensor,
) -> Tensor:
    """A row for each part: its host, name, parent, colour, quality and area."""
    elements = encoding.elements
    group, hosts, share = (
        torch.from_numpy(each).to(network.device) for each in (number, host, shares)
    )
    weights = (group == torch.arange(len(share), device=network.device)[:, None]).float()
    voxels = weights.sum(1)
    values = torch.cat([hosts[:, None], part_beliefs(network, elements)[:, level], parents], 1)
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
