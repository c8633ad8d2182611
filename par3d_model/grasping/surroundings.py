"""What lies within a gripper's reach of the thing to be held."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from par3d_model.geometry.neighbours import neighbour_table
from par3d_model.geometry.planes import Plane, find_planes
from par3d_model.geometry.voxels import voxelize
from par3d_model.grasping.gripper import Gripper
from par3d_model.grasping.shadows import Shadows
from par3d_model.upright_cloud import UprightCloud

OTHER, HELD, AVOIDED, GROUND = range(4)
"""Kinds of point. GROUND is the support's own noise, which a finger may be sent through."""
VOXEL = 0.003
_FAR_VOXEL = 0.008  # where only the palm goes
_CLUMP = 0.02
_FOCUS = 0.3  # of a large part, only so many metres around its best place are searched
_MAX_POINTS = 30_000
_MIN_ISLAND = 0.4  # of the largest
_GROUND_BAND = (0.002, 0.007)


class Obstacles(NamedTuple):
    """Everything above the support, in clumps, so that a check can pass over most of it."""

    points: np.ndarray
    """(P, 3), clump by clump."""
    kinds: np.ndarray
    """(P,)"""
    balls: np.ndarray
    """(B, 4) each clump's centre and radius. The nearest come first, as they are hit most."""
    starts: np.ndarray
    """(B + 1,) each clump's first point."""


@dataclass(frozen=True)
class Surroundings:
    surface: np.ndarray
    """(H, 3) what is to be held, one point to a voxel."""
    centre: np.ndarray
    """(3,) where the whole object's weight is taken to act."""
    sensor: np.ndarray
    """(3,) where most of the surface was seen from."""
    support: Plane
    """Its normal points up."""
    obstacles: Obstacles
    shadows: Shadows


def survey(
    cloud: UprightCloud, gripper: Gripper, whole: np.ndarray, held: np.ndarray, avoided: np.ndarray
) -> Surroundings:
    """The (N,) masks are the object, the points of it to close on, and those never to touch."""
    thing = voxelize(_some(cloud.xyz, whole), 2 * VOXEL).centroids
    held = _without_islets(cloud.xyz, held)
    centre, part = thing.mean(axis=0), _some(cloud.xyz, held)
    focus = part[np.linalg.norm(part - centre, axis=1).argmin()]
    part = part[np.linalg.norm(part - focus, axis=1) < _FOCUS]
    low, high = part.min(axis=0), part.max(axis=0)
    reach = np.linalg.norm(np.abs(gripper.swept(gripper.max_opening)).max(axis=(0, 1))) + 0.02
    near = cloud.within(low - reach, high + reach)
    xyz = cloud.xyz[near]
    support = _support(_some(xyz, ~whole[near], 4000), thing)
    heights = support.heights(xyz)
    band = np.clip(3 * support.heights(support.members).std(), *_GROUND_BAND)
    kinds = np.where(heights < band, GROUND, OTHER)
    kinds[held[near]], kinds[avoided[near]] = HELD, AVOIDED
    fingers = gripper.max_opening / 2 + gripper.knuckle_thickness
    is_close = np.abs(xyz - (low + high) / 2) < (high - low) / 2 + fingers
    is_close = is_close[:, 0] & is_close[:, 1] & is_close[:, 2]
    is_standing = kinds != GROUND
    close = _thinned(xyz, kinds, is_close & (is_standing | (heights > 0.001)), VOXEL)
    far = _thinned(xyz, kinds, ~is_close & is_standing, _FAR_VOXEL)
    points, of_point = (np.concatenate(pair) for pair in zip(close, far, strict=True))
    surface = close[0][close[1] == HELD]
    sensors = cloud.sensors.origins, cloud.sensors.of_point[near]
    return Surroundings(
        surface if len(surface) else part,
        centre,
        cloud.sensor_of(held),
        support,
        _clumped(points, of_point, part.mean(axis=0)),
        Shadows(xyz, is_standing, *sensors, (low + high) / 2),
    )


def _some(xyz: np.ndarray, mask: np.ndarray, most: int = _MAX_POINTS) -> np.ndarray:
    index = np.flatnonzero(mask)
    return xyz[index[:: len(index) // most + 1]]


def _without_islets(xyz: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """A scrap that lies apart from the bulk of a mask is most likely the model's mistake."""
    voxels = voxelize(xyz[mask], 2 * VOXEL, _MAX_POINTS)
    table = neighbour_table(voxels.cells)
    rows, columns = np.nonzero(table[:, :13] < len(table))
    links = csr_array((np.ones(len(rows)), (rows, table[rows, columns])), (len(table),) * 2)
    island = connected_components(links, directed=False)[1]
    sizes, kept = np.bincount(island), mask.copy()
    kept[mask] = voxels.to_points(sizes[island] >= _MIN_ISLAND * sizes.max())
    return kept


def _thinned(
    xyz: np.ndarray, kinds: np.ndarray, chosen: np.ndarray, size: float
) -> tuple[np.ndarray, np.ndarray]:
    """A point and a kind for each voxel, less flying pixels, which have no company."""
    voxels = voxelize(xyz[chosen], size)
    shares = voxels.mean(np.eye(4, dtype=np.uint8)[kinds[chosen]])
    majority = np.where(shares[:, AVOIDED] > 0, AVOIDED, shares.argmax(axis=1))
    cells = voxelize(voxels.centroids, max(3 * VOXEL, size))
    counts = np.bincount(cells.of_point[voxels.of_point], minlength=len(cells) + 1)
    kept = counts[neighbour_table(cells.cells)].sum(axis=1)[cells.of_point] > 1
    return voxels.centroids[kept], majority[kept]


def _clumped(points: np.ndarray, kinds: np.ndarray, middle: np.ndarray) -> Obstacles:
    cells = voxelize(points, _CLUMP)
    nearest = np.argsort(np.linalg.norm(cells.centroids - middle, axis=1), kind="stable")
    clump, centres = np.argsort(nearest)[cells.of_point], cells.centroids[nearest]
    radii = np.zeros(len(centres), np.float32)
    np.maximum.at(radii, clump, np.linalg.norm(points - centres[clump], axis=1))
    order, starts = np.argsort(clump, kind="stable"), np.append(0, np.bincount(clump).cumsum())
    return Obstacles(points[order], kinds[order], np.column_stack([centres, radii]), starts)


def _support(others: np.ndarray, thing: np.ndarray) -> Plane:
    """The highest level surface under a thing, which goes on where the camera cannot see it."""
    foot = thing[thing[:, 2] <= np.quantile(thing[:, 2], 0.1)]
    below = others[others[:, 2] < foot[:, 2].max() + 0.02]
    planes = [plane.facing(np.array([0, 0, 1])) for plane in find_planes(below, 0.005, 0.15)]
    planes = [plane for plane in planes if plane.normal[2] > 0.95]
    planes = [plane for plane in planes if np.quantile(plane.heights(thing), 0.25) > -0.003]
    unseen = Plane(np.array([0.0, 0, 1]), thing[thing[:, 2].argmin()][None], 0.0)
    return min(planes, key=lambda plane: plane.heights(foot).mean(), default=unseen)
