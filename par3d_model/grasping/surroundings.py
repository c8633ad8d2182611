"""What lies within a gripper's reach of the thing to be held."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numba import njit

from par3d_model.geometry.boxes import (
    bounds,
    centroid,
    corners_of,
    in_box,
    is_in_box,
    squared_distances,
)
from par3d_model.geometry.neighbours import neighbour_table
from par3d_model.geometry.planes import Plane, find_planes
from par3d_model.geometry.voxels import voxelize
from par3d_model.grasping.gripper import Gripper
from par3d_model.grasping.halves import side_by_side
from par3d_model.grasping.obstacles import AVOIDED, GROUND, HELD, OTHER, Obstacles, clumped, thinned
from par3d_model.grasping.shadows import Shadows
from par3d_model.upright_cloud import UprightCloud

VOXEL = 0.003
_FAR_VOXEL = 0.008  # where only the palm goes
_FOCUS = 0.3  # of a large part, only so many metres around its best place are searched
_MAX_POINTS, _SUPPORT_POINTS = 30_000, 4000
_MIN_ISLAND = 0.4  # of the largest
_GROUND_BAND = (0.002, 0.007)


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
    to_hold, centre = _without_islets(cloud, np.flatnonzero(held)), centroid(thing)
    part = _focused(cloud.at(to_hold, _MAX_POINTS), centre)
    low, high = bounds(part)
    is_near = in_box(cloud.xyz, low - _reach(gripper), high + _reach(gripper))
    support = _support(cloud.at(np.flatnonzero(is_near & ~whole), _SUPPORT_POINTS), thing)

    kinds = avoided * np.uint8(AVOIDED)
    kinds[to_hold[~avoided.take(to_hold)]] = HELD
    fingers = gripper.max_opening / 2 + gripper.knuckle_thickness
    box = np.array([low - fingers, high + fingers], cloud.xyz.dtype)
    plane = np.append(support.normal, support.offset)
    band = np.clip(3 * support.heights(support.members).std(), *_GROUND_BAND)
    zones = map(np.flatnonzero, _zones(cloud.xyz.ravel(), is_near, kinds, plane, band, box))
    standing = np.flatnonzero(is_near & (kinds != GROUND))
    shadows, thin = side_by_side(
        lambda: Shadows(cloud, standing, is_near, (low + high) / 2),
        lambda: [
            thinned(cloud.at(zone), kinds.take(zone), size)
            for zone, size in zip(zones, (VOXEL, _FAR_VOXEL), strict=True)
        ],
    )
    points, of_point = (np.concatenate(pair) for pair in zip(*thin, strict=True))
    close, close_kinds = thin[0]
    surface = close.compress(close_kinds == HELD, axis=0)
    return Surroundings(
        surface if len(surface) else part,
        centre,
        cloud.sensor_of(to_hold),
        support,
        clumped(points, of_point),
        shadows,
    )


@lru_cache
def _reach(gripper: Gripper) -> float:
    corner = np.abs(gripper.swept(gripper.max_opening)).max(axis=(0, 1))
    return float(np.linalg.norm(corner)) + 0.02


@njit(cache=True, nogil=True)
def _zones(
    flat: np.ndarray,
    is_near: np.ndarray,
    kinds: np.ndarray,
    plane: np.ndarray,
    band: float,
    box: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """(N,) masks of the near obstacles inside a box, and outside it.

    `kinds` is changed: OTHER within `band` of the plane is GROUND, which counts only in the box.
    """
    (a, b, c, offset), corners = plane, corners_of(box)
    inside, outside = np.empty_like(is_near), np.empty_like(is_near)
    for point in range(len(is_near)):
        x, y, z, kind = flat[3 * point], flat[3 * point + 1], flat[3 * point + 2], kinds[point]
        height, is_inside = a * x + b * y + c * z - offset, is_in_box(x, y, z, corners)
        is_standing = (kind != OTHER) | (height >= band)
        kinds[point] = kind if is_standing else GROUND
        inside[point] = is_near[point] & is_inside & (is_standing | (height > 0.001))
        outside[point] = is_near[point] & is_standing & (not is_inside)
    return inside, outside


def _focused(part: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """The points around the one that is nearest to the centre."""
    focus = part[squared_distances(part, centre).argmin()]
    return part.compress(squared_distances(part, focus) < _FOCUS**2, axis=0)


def _without_islets(cloud: UprightCloud, points: np.ndarray) -> np.ndarray:
    """A scrap that lies apart from the bulk of a mask is most likely the model's mistake."""
    voxels = voxelize(cloud.at(points), 2 * VOXEL, _MAX_POINTS)
    island = _islands(neighbour_table(voxels.cells))
    sizes = np.bincount(island)
    is_kept = sizes[island] >= _MIN_ISLAND * sizes.max()
    return points if is_kept.all() else points[voxels.to_points(is_kept)]


@njit(cache=True, nogil=True)
def _islands(neighbours: np.ndarray) -> np.ndarray:
    """For each voxel, the first one that it is joined to."""
    island = np.full(len(neighbours) + 1, -1)
    island[-1] = 0  # an empty cell is never visited
    for first in range(len(neighbours)):
        if island[first] < 0:
            island[first], waiting = first, [first]
            while waiting:
                voxel = waiting.pop()
                for column in range(27):
                    other = neighbours[voxel, column]
                    if island[other] < 0:
                        island[other] = first
                        waiting.append(other)
    return island[:-1]


def _support(others: np.ndarray, thing: np.ndarray) -> Plane:
    """The highest level surface under a thing, which goes on where the camera cannot see it."""
    foot = thing[thing[:, 2] <= _quantile(thing[:, 2], 0.1)]
    below = others.compress(others[:, 2] < foot[:, 2].max() + 0.02, axis=0)
    planes = [plane.facing(np.array([0, 0, 1])) for plane in find_planes(below, 0.005, 0.15)]
    planes = [plane for plane in planes if plane.normal[2] > 0.95]
    planes = [plane for plane in planes if _quantile(plane.heights(thing), 0.25) > -0.003]
    unseen = Plane(np.array([0.0, 0, 1]), thing[thing[:, 2].argmin()][None], 0.0)
    # The top of a low neighbour is level too, but lies all to one side.
    under = [plane for plane in planes if _surrounds(plane.members, centroid(thing))]
    return min(under or planes[:1], key=lambda plane: plane.heights(foot).mean(), default=unseen)


def _quantile(values: np.ndarray, share: float) -> float:
    """The nearest rank below, which is quicker to find than `np.quantile`'s blend of two."""
    return float(np.sort(values)[int(share * (len(values) - 1))])


def _surrounds(xyz: np.ndarray, middle: np.ndarray) -> bool:
    bearings = np.sort(np.arctan2(*(xyz - middle)[:, :2].T))
    gaps = np.diff(bearings, append=bearings[0] + 2 * np.pi)
    return bool(gaps[gaps > 0.5].sum() < np.pi)
