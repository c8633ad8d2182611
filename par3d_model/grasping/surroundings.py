"""What lies within a gripper's reach of the thing to be held."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from par3d_model.geometry.boxes import bounds, in_box, squared_distances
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
_MAX_POINTS, _SUPPORT_POINTS = 30_000, 4000
_MIN_ISLAND = 0.4  # of the largest
_GROUND_BAND = (0.002, 0.007)


class Obstacles(NamedTuple):
    """Everything above the support, in clumps, so that a check can pass over most of it."""

    points: np.ndarray
    """(4, P) float32 x, y, z and kind, clump by clump."""
    balls: np.ndarray
    """(4, B) each clump's centre and radius. The nearest come first, as they are hit most."""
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
    thing = voxelize(cloud.at(np.flatnonzero(whole), _MAX_POINTS), 2 * VOXEL).centroids
    to_hold, centre = _without_islets(cloud, np.flatnonzero(held)), thing.mean(axis=0)
    part = _focused(cloud.at(to_hold, _MAX_POINTS), centre)
    low, high = bounds(part)
    reach = np.linalg.norm(np.abs(gripper.swept(gripper.max_opening)).max(axis=(0, 1))) + 0.02
    near = cloud.within(low - reach, high + reach)
    support = _support(cloud.at(near[~whole[near]], _SUPPORT_POINTS), thing)

    xyz, marks = cloud.at(near), np.full(len(held), OTHER, np.uint8)
    marks[to_hold], marks[avoided] = HELD, AVOIDED
    kinds, heights = marks[near], support.heights(xyz)
    band = np.clip(3 * support.heights(support.members).std(), *_GROUND_BAND)
    is_standing = (kinds != OTHER) | (heights >= band)
    kinds[~is_standing] = GROUND

    fingers = gripper.max_opening / 2 + gripper.knuckle_thickness
    is_close = in_box(xyz, low - fingers, high + fingers)
    close = _thinned(xyz, kinds, is_close & (is_standing | (heights > 0.001)), VOXEL)
    far = _thinned(xyz, kinds, ~is_close & is_standing, _FAR_VOXEL)
    points, of_point = (np.concatenate(pair) for pair in zip(close, far, strict=True))
    surface = close[0][close[1] == HELD]
    return Surroundings(
        surface if len(surface) else part,
        centre,
        cloud.sensor_of(to_hold),
        support,
        _clumped(points, of_point, part.mean(axis=0)),
        Shadows(cloud, near[is_standing], near, (low + high) / 2),
    )


def _focused(part: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """The points around the one that is nearest to the centre."""
    focus = part[squared_distances(part, centre).argmin()]
    return part.compress(squared_distances(part, focus) < _FOCUS**2, axis=0)


def _without_islets(cloud: UprightCloud, points: np.ndarray) -> np.ndarray:
    """A scrap that lies apart from the bulk of a mask is most likely the model's mistake."""
    voxels = voxelize(cloud.at(points), 2 * VOXEL, _MAX_POINTS)
    table = neighbour_table(voxels.cells)
    rows, columns = np.nonzero(table[:, :13] < len(table))
    links = csr_array((np.ones(len(rows)), (rows, table[rows, columns])), (len(table),) * 2)
    island = connected_components(links, directed=False)[1]
    sizes = np.bincount(island)
    return points[voxels.to_points(sizes[island] >= _MIN_ISLAND * sizes.max())]


def _thinned(
    xyz: np.ndarray, kinds: np.ndarray, chosen: np.ndarray, size: float
) -> tuple[np.ndarray, np.ndarray]:
    """A point and a kind for each voxel, less flying pixels, which have no company."""
    voxels = voxelize(xyz.compress(chosen, axis=0), size)
    votes = np.bincount(voxels.of_point * 4 + kinds[chosen], minlength=4 * len(voxels))
    votes = votes.reshape(-1, 4)
    majority = np.where(votes[:, AVOIDED] > 0, AVOIDED, votes.argmax(axis=1))
    cells = voxelize(voxels.centroids, max(3 * VOXEL, size))
    counts = np.bincount(cells.of_point, votes @ np.ones(4), len(cells) + 1)
    kept = (counts.take(neighbour_table(cells.cells)) @ np.ones(27) > 1)[cells.of_point]
    return voxels.centroids.compress(kept, axis=0), majority[kept]


def _clumped(points: np.ndarray, kinds: np.ndarray, middle: np.ndarray) -> Obstacles:
    cells = voxelize(points, _CLUMP)
    nearest = np.argsort(squared_distances(cells.centroids, middle), kind="stable")
    clump, centres = np.argsort(nearest)[cells.of_point], cells.centroids[nearest]
    radii = np.zeros(len(centres), np.float32)
    np.maximum.at(radii, clump, squared_distances(points, centres.take(clump, axis=0)) ** 0.5)
    order, starts = np.argsort(clump, kind="stable"), np.append(0, np.bincount(clump).cumsum())
    rows = np.vstack([points.T, kinds], dtype=np.float32).take(order, axis=1)
    return Obstacles(rows, np.ascontiguousarray(np.vstack([centres.T, radii])), starts)


def _support(others: np.ndarray, thing: np.ndarray) -> Plane:
    """The highest level surface under a thing, which goes on where the camera cannot see it."""
    foot = thing[thing[:, 2] <= np.quantile(thing[:, 2], 0.1)]
    below = others[others[:, 2] < foot[:, 2].max() + 0.02]
    planes = [plane.facing(np.array([0, 0, 1])) for plane in find_planes(below, 0.005, 0.15)]
    planes = [plane for plane in planes if plane.normal[2] > 0.95]
    planes = [plane for plane in planes if np.quantile(plane.heights(thing), 0.25) > -0.003]
    unseen = Plane(np.array([0.0, 0, 1]), thing[thing[:, 2].argmin()][None], 0.0)
    # The top of a low neighbour is level too, but lies all to one side.
    under = [plane for plane in planes if _surrounds(plane.members, thing.mean(axis=0))]
    return min(under or planes[:1], key=lambda plane: plane.heights(foot).mean(), default=unseen)


def _surrounds(xyz: np.ndarray, middle: np.ndarray) -> bool:
    bearings = np.sort(np.arctan2(*(xyz - middle)[:, :2].T))
    gaps = np.diff(bearings, append=bearings[0] + 2 * np.pi)
    return bool(gaps[gaps > 0.5].sum() < np.pi)
