"""Ray-cast a perfect depth image and a plausible colour image."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from embreex import mesh_construction, rtcore_scene
from numpy.random import Generator
from scipy import ndimage

from par3d_training.scenepart.paint import albedo
from par3d_training.scenepart.placement import Thing


@dataclass(frozen=True)
class Camera:
    position: np.ndarray
    target: np.ndarray
    focal: float
    """Pixels."""
    width: int
    height: int
    binning: int = 1
    """How many of the sensor's pixels, across, each of these stands for."""

    @property
    def distance(self) -> float:
        return float(np.linalg.norm(self.target - self.position))

    @property
    def axes(self) -> np.ndarray:
        """Columns: right, down and forward."""
        forward = (self.target - self.position) / self.distance
        right = np.array([forward[1], -forward[0], 0]) / np.hypot(*forward[:2])
        return np.stack([right, np.cross(forward, right), forward], axis=1)

    def rays(self) -> np.ndarray:
        """(H, W, 3) world directions, scaled to a depth of one."""
        right, down, forward = self.axes.T.astype(np.float32)
        u, v = (
            ((np.arange(size) - size / 2) / self.focal).astype(np.float32)
            for size in (self.width, self.height)
        )
        return (u[:, None] * right + forward) + v[:, None, None] * down


@dataclass(frozen=True)
class View:
    """(H, W) images."""

    depth: np.ndarray
    """Metres; `FAR` where nothing was hit."""
    piece: np.ndarray
    """The index of the piece that was hit."""
    facing: np.ndarray
    """The cosine of the angle of incidence."""
    rgb: np.ndarray
    """(H, W, 3) in 0 to 1."""


FAR = 20.0
_LAMP_DISTANCE = 0.9  # metres; what is further off, such as the ceiling, casts no shadow


class Renderer:
    def __init__(self, things: list[Thing]) -> None:
        pieces = [piece for thing in things for piece in thing.pieces]
        self.materials = np.stack(
            [thing.finish.materials[piece.paint] for thing in things for piece in thing.pieces]
        )
        starts = np.cumsum([0, *(len(piece.vertices) for piece in pieces)])
        vertices = np.concatenate([piece.vertices for piece in pieces]).astype(np.float32)
        faces = np.concatenate(
            [piece.faces + start for piece, start in zip(pieces, starts, strict=False)]
        )
        self.piece_of_face = np.repeat(
            np.arange(len(pieces)), [len(piece.faces) for piece in pieces]
        )
        self.scene = rtcore_scene.EmbreeScene()
        mesh_construction.TriangleMesh(self.scene, vertices, faces.astype(np.int32))

    def view(self, rng: Generator, camera: Camera) -> View:
        rays = camera.rays().reshape(-1, 3)
        origin = camera.position.astype(np.float32)
        hits = self.scene.run(np.tile(origin, (len(rays), 1)), rays, output=1)
        missed = hits["primID"] < 0
        depth = np.where(missed, FAR, hits["tfar"]).astype(np.float32)
        piece = self.piece_of_face[np.where(missed, 0, hits["primID"])]
        normals = np.where(missed[:, None], rays, hits["Ng"])
        normals /= np.sqrt(np.einsum("ij,ij->i", normals, normals))[:, None] + 1e-20
        facing = np.einsum("ij,ij->i", normals, rays) / np.sqrt(np.einsum("ij,ij->i", rays, rays))
        normals *= -np.sign(facing)[:, None]
        shape = (camera.height, camera.width)
        points = origin + rays * depth[:, None]
        light = self._light(rng, points.reshape(*shape, 3), normals.reshape(*shape, 3))
        rgb = albedo(points, piece, self.materials).reshape(*shape, 3) * light[..., None]
        shine = np.abs(facing).reshape(shape) ** 32 * np.float32(rng.uniform(0, 0.3))
        return View(
            depth.reshape(shape),
            piece.reshape(shape),
            np.abs(facing).reshape(shape),
            rgb + shine[..., None],
        )

    def _light(self, rng: Generator, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        """Ambient light and one lamp, whose soft shadows are cast at quarter resolution."""
        lamp = rng.normal((0, 0, 1.1), (0.7, 0.7, 0.3)).astype(np.float32)
        lamp /= np.linalg.norm(lamp)
        starts = (points[::4, ::4] + 0.002 * normals[::4, ::4]).reshape(-1, 3)
        blocker = self.scene.run(starts, np.tile(lamp, (len(starts), 1)), query="DISTANCE")
        lit = (blocker > _LAMP_DISTANCE).astype(np.float32)
        lit = lit.reshape(points[::4, ::4].shape[:2]).repeat(4, 0).repeat(4, 1)
        lit = ndimage.uniform_filter(lit[: points.shape[0], : points.shape[1]], 7)
        ambient = np.float32(rng.uniform(0.55, 0.95))
        return ambient + (1.1 - ambient) * np.maximum(normals @ lamp, 0) * lit
