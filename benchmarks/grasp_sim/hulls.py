"""Convex decomposition, since MuJoCo would otherwise fill the hole in a handle.

Hulls are built from points on the outer surface, so a mesh need not be watertight, and is never
fattened by remeshing.
"""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial import ConvexHull

from grasp_sim.generated import bounds
from grasp_sim.shapes import Shape

_RAYS = 30_000
_SKIN = 0.0006  # metres of depth for a flat patch, and of overlap between neighbours
_PROBES, _FEWEST = 250, 8
_STRAIT = 0.012
# For the part and for the rest: how far a hull may stand off the surface, and the most hulls.
_LIMITS = {True: (0.001, 20), False: (0.003, 24)}


@dataclass(frozen=True)
class Hull:
    vertices: np.ndarray
    on_part: bool


@dataclass(frozen=True)
class Solid:
    hulls: list[Hull]
    filling: np.ndarray
    """(P, 3) points spread evenly through the inside, which share the mass."""


def digest(shape: Shape) -> str:
    """Changes with the shape's geometry or its part."""
    rows = [np.append(each.vertices[each.faces], each.part == shape.part) for each in shape.pieces]
    return hashlib.sha256(np.rint(np.concatenate(rows) * 1e5).astype(int)).hexdigest()[:16]


def hull_of_each_piece(shape: Shape) -> Solid:
    """Good enough for a neighbour, which the hand should not touch at all."""
    points = [np.vstack([each.vertices, each.vertices + _SKIN / 3]) for each in shape.pieces]
    hulls = [Hull(each[ConvexHull(each, qhull_options="QJ").vertices], False) for each in points]
    low, high = bounds(shape.pieces)
    box = np.random.default_rng(0).uniform(low, high, (200, 3))
    return Solid(hulls, np.vstack([box, low + high - box]))


def decompose(shape: Shape, cache: Path) -> Solid:
    method = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:8]
    path = cache / f"{digest(shape)}-{method}.npz"
    if not path.exists():
        corners = np.concatenate([each.vertices[each.faces] for each in shape.pieces])
        named = np.concatenate(
            [[each.part == shape.part] * len(each.faces) for each in shape.pieces]
        )
        mesh = trimesh.Trimesh(**trimesh.triangles.to_kwargs(corners), process=False)
        points, normals, faces = _outer_surface(mesh, np.where(named, 4, 1))
        on_part = named[faces]
        arrays = {
            f"{'part' if side else 'rest'}{index}": vertices
            for side, limits in _LIMITS.items()
            for index, vertices in enumerate(
                _cover(points[on_part == side], normals[on_part == side], *limits)
            )
        }
        cache.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}.npz")
        np.savez(draft, allow_pickle=False, filling=_filling(mesh), **arrays)
        draft.replace(path)
    with np.load(path) as stored:
        names = [name for name in stored.files if name != "filling"]
        return Solid([Hull(stored[each], "part" in each) for each in names], stored["filling"])


def _filling(mesh: trimesh.Trimesh) -> np.ndarray:
    """Points from which no ray escapes."""
    rng = np.random.default_rng(0)
    points = rng.uniform(mesh.bounds[0], mesh.bounds[1], (_RAYS, 3))
    for ray in np.vstack([np.eye(3), -np.eye(3), rng.normal(size=(20, 3))]):
        points = points[mesh.ray.intersects_any(points, np.tile(ray, (len(points), 1)))]
    return points[:2000]


def _outer_surface(
    mesh: trimesh.Trimesh, density: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points that rays reach from outside, their outward normals, and their faces."""
    rng = np.random.default_rng(0)
    corners, weights = mesh.triangles, mesh.area_faces * density
    aimed = rng.choice(len(corners), _RAYS, p=weights / weights.sum())
    aims = np.einsum("ij,ijk->ik", rng.dirichlet((0.5,) * 3, _RAYS), corners[aimed])
    rays = trimesh.unitize(rng.normal(size=aims.shape))
    faces, hits, points = mesh.ray.intersects_id(
        aims - 2 * mesh.scale * rays, rays, multiple_hits=False, return_locations=True
    )
    normals = mesh.face_normals[faces]
    normals = normals * -np.sign((normals * rays[hits]).sum(axis=1, keepdims=True))
    return points, normals, faces


class _Patch:
    def __init__(self, points: np.ndarray, normals: np.ndarray) -> None:
        self.points, self.normals = points, normals
        self.hull = _hull(points, normals)
        # How far each outward normal runs before it leaves the hull.
        step = len(points) // _PROBES + 1
        planes, offsets = self.hull.equations[:, :3], self.hull.equations[:, 3]
        runs = -(points[::step] @ planes.T + offsets) / np.maximum(normals[::step] @ planes.T, 1e-9)
        self.gap = float(np.quantile(np.abs(runs + 1e-3).min(axis=1) - 1e-3, 0.97))
        # A thin hull that bridges two islands would pass that test.
        self.axes = np.linalg.eigh(np.cov(points.T))[1].T[1:]
        along = np.sort(points @ self.axes[-1])
        steps = np.diff(along)
        self.strait = along[steps.argmax()] + steps.max() / 2 if steps.max() > _STRAIT else None

    def halves(self) -> list[_Patch]:
        """Of a few cuts, the one that leaves the least volume."""
        step = len(self.points) // _PROBES + 1
        points, normals = self.points[::step], self.normals[::step]
        axes = np.vstack([self.axes, (0, 0, 1)])
        cuts = [(axis, at) for axis in axes for at in np.quantile(points @ axis, (0.3, 0.5, 0.7))]

        def volume(cut: tuple[np.ndarray, float]) -> float:
            return sum(_hull(points[side], normals[side]).volume for side in _sides(points, *cut))

        cut = min(cuts, key=volume) if self.strait is None else (self.axes[-1], self.strait)
        sides = [side for side in _sides(self.points, *cut) if side.sum() > _FEWEST]
        return [_Patch(self.points[side], self.normals[side]) for side in sides]


def _sides(points: np.ndarray, axis: np.ndarray, at: float) -> tuple[np.ndarray, np.ndarray]:
    return points @ axis < at + _SKIN, points @ axis > at - _SKIN


def _hull(points: np.ndarray, normals: np.ndarray) -> ConvexHull:
    return ConvexHull(np.vstack([points, points[::8] - _SKIN * normals[::8]]), qhull_options="QJ")


def _cover(points: np.ndarray, normals: np.ndarray, gap: float, most: int) -> list[np.ndarray]:
    """Cut the patch that is furthest from convex, again and again."""
    patches = [_Patch(points, normals)] if len(points) > _FEWEST else []
    while True:
        loose = [each for each in patches if each.strait is not None]
        if not loose and len(patches) < most:
            loose = [each for each in patches if each.gap > gap and len(each.points) > 60]
        if not loose:
            break
        worst = max(loose, key=lambda patch: patch.gap * patch.hull.area**0.5)
        patches.remove(worst)
        patches += worst.halves()
    return [patch.hull.points[patch.hull.vertices] for patch in patches]
