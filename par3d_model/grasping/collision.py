"""Whether an open gripper can reach a pose, and closes there on nothing but its target."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numba import njit

from par3d_model.geometry.neighbours import neighbour_table
from par3d_model.geometry.planes import Plane, find_planes
from par3d_model.geometry.voxels import voxelize
from par3d_model.grasping.gripper import Gripper, box_corners
from par3d_model.grasping.sampling import Candidates
from par3d_model.grasping.shadows import Shadows
from par3d_model.results import APPROACH
from par3d_model.upright_cloud import UprightCloud

_VOXEL = 0.003
_MARGIN = np.array([0.002, 0.002, 0.001])
_MIN_HELD_SHARE = 0.75
_MASK_TOLERANCE = 0.004
_OTHER, _HELD, _AVOIDED = 0, 1, 2


class Surroundings:
    """The cloud within a gripper's reach of what is to be held. Masks are over the whole cloud."""

    def __init__(
        self,
        cloud: UprightCloud,
        gripper: Gripper,
        whole: np.ndarray,
        held: np.ndarray,
        avoided: np.ndarray,
    ) -> None:
        self.gripper = gripper
        surface = cloud.xyz[held]
        centre = surface.mean(axis=0)
        reach = np.linalg.norm(self._swept(gripper.max_opening), axis=2).max() + 0.02
        near = cloud.within(surface.min(axis=0) - reach, surface.max(axis=0) + reach)
        voxels = voxelize(cloud.xyz[near], _VOXEL)
        shares = voxels.mean(np.stack([held[near], avoided[near], whole[near]], 1).view(np.uint8))
        kinds = np.where(shares[:, 1] > 0, _AVOIDED, np.where(shares[:, 0] >= 0.5, _HELD, _OTHER))
        # Nearest first, so that a collision is found early.
        order = np.argsort(np.linalg.norm(voxels.centroids - centre, axis=1))
        order = order[~_is_speck(voxels.centroids)[order]]
        self.points, self.kinds = voxels.centroids[order], kinds[order]
        self.support = _support(self.points[shares[order, 2] == 0], cloud.xyz[whole])
        standing = self.points[self.support.heights(self.points) > 0.008]
        self.shadows = Shadows(standing, cloud.sensor_of(held), centre)

    def are_clear(self, candidates: Candidates, openings: np.ndarray) -> np.ndarray:
        """(C,) whether each grasp is safe to approach at its opening."""
        boxes = _opened(self._swept(0.0), openings)
        # A box's lowest corner lies at whichever end of each axis points down.
        slant = (self.support.normal @ candidates.rotations)[:, None, None]
        lowest = (boxes * slant).min(axis=2).sum(axis=2).min(axis=1)
        index = np.flatnonzero(self.support.heights(candidates.origins) + lowest > _MARGIN[2])
        some, padded = candidates[index], boxes[index] + np.array([-_MARGIN, _MARGIN])
        index = index[
            _miss_points(self.points, self.kinds, some.rotations, some.origins, some.spans, padded)
        ]
        some, shut = candidates[index], self.gripper.boxes(0.0)
        opened = _probes(some, _opened(shut, openings[index]))
        # Fingers that would close on a hidden side, and not where planned, only pinch an edge.
        closing = _probes(some, _opened(shut, some.spans + 2 * _MASK_TOLERANCE))
        blocked = self.shadows.contain(opened) | self.shadows.contain(closing, only_covered=True)
        clear = np.zeros(len(candidates), bool)
        clear[index] = ~blocked.any(axis=(1, 2))
        return clear

    def _swept(self, opening: float) -> np.ndarray:
        boxes = self.gripper.boxes(opening)
        boxes[-1, 0, 2] -= APPROACH
        return boxes


def _opened(shut: np.ndarray, openings: np.ndarray) -> np.ndarray:
    """(C, boxes, 2, 3): a shut gripper's boxes at each opening."""
    spread = np.zeros((len(shut), 1, 3))
    spread[:4, 0, 1] = (0.5, 0.5, -0.5, -0.5)
    return shut + openings[:, None, None, None] * spread


def _probes(candidates: Candidates, boxes: np.ndarray) -> np.ndarray:
    """(C, boxes, 9, 3): points inside each grasp's boxes."""
    middles = boxes.mean(axis=2, keepdims=True)
    corners = box_corners(boxes.reshape(-1, 2, 3)).reshape(*boxes.shape[:2], 8, 3)
    local = np.concatenate([middles, middles + 0.7 * (corners - middles)], axis=2)
    turned = local @ candidates.rotations.transpose(0, 2, 1)[:, None]
    return turned + candidates.origins[:, None, None]


def _is_speck(xyz: np.ndarray) -> np.ndarray:
    """Flying pixels: points with no other within about a centimetre."""
    voxels = voxelize(xyz, 3 * _VOXEL)
    counts = np.append(np.bincount(voxels.of_point), 0)
    return counts[neighbour_table(voxels.cells)].sum(axis=1)[voxels.of_point] < 2


def _support(others: np.ndarray, thing: np.ndarray) -> Plane:
    """The highest level surface under a thing, which goes on where the camera cannot see it."""
    foot = thing[thing[:, 2] <= np.quantile(thing[:, 2], 0.1)]
    below = others[others[:, 2] < foot[:, 2].max() + 0.02]
    planes = [plane for plane in find_planes(below, 0.004, 0.15) if abs(plane.normal[2]) > 0.95]
    planes = [replace(plane, normal=plane.normal * np.sign(plane.normal[2])) for plane in planes]
    planes = [plane for plane in planes if np.quantile(plane.heights(thing), 0.1) > -0.003]
    unseen = Plane(np.array([0.0, 0, 1]), thing[thing[:, 2].argmin()][None], 0.0)
    return min(planes, key=lambda plane: plane.heights(foot).mean(), default=unseen)


@njit(cache=True, nogil=True, fastmath=True)
def _miss_points(
    points: np.ndarray,
    kinds: np.ndarray,
    rotations: np.ndarray,
    origins: np.ndarray,
    spans: np.ndarray,
    boxes: np.ndarray,
) -> np.ndarray:
    clear = np.zeros(len(origins), np.bool_)
    for grasp in range(len(origins)):
        r, own = rotations[grasp], boxes[grasp]
        half_width, inner, ahead, behind = own[0, 1, 0], own[0, 0, 1], own[0, 1, 2], own[1, 0, 2]
        widest, held, others, hit = max(half_width, own[4, 1, 0]), 0, 0, False
        for point in range(len(points)):
            a = points[point, 0] - origins[grasp, 0]
            b = points[point, 1] - origins[grasp, 1]
            c = points[point, 2] - origins[grasp, 2]
            x, z = (
                abs(a * r[0, 0] + b * r[1, 0] + c * r[2, 0]),
                a * r[0, 2] + b * r[1, 2] + c * r[2, 2],
            )
            if x > widest or z > ahead:
                continue
            y = abs(a * r[0, 1] + b * r[1, 1] + c * r[2, 1])
            for box in (0, 1, 4):  # the other finger is the mirror image
                inside = x < own[box, 1, 0] and own[box, 0, 1] < y < own[box, 1, 1]
                hit |= inside and own[box, 0, 2] < z < own[box, 1, 2]
            if x < half_width and y <= inner and z > behind:
                held, others = held + (kinds[point] == _HELD), others + (kinds[point] != _HELD)
                # A closing finger would meet this before it met the target.
                hit |= y > spans[grasp] / 2 + _MASK_TOLERANCE or kinds[point] == _AVOIDED
            if hit:
                break
        clear[grasp] = not hit and held > _MIN_HELD_SHARE * (held + others)
    return clear
