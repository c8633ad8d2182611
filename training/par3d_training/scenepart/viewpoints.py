"""Where cameras stand, and what they look at."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from par3d_training.scenepart.camera import Camera
from par3d_training.scenepart.meshes import Piece, bounds, pick, turn
from par3d_training.scenepart.placement import Layout, Surface


def _standing(
    rng: Generator, layout: Layout, target: np.ndarray, near: float, far: float
) -> np.ndarray:
    """A free place for a person's or a robot's head, on the room's side of the target."""
    inward = np.arctan2(-target[1], -target[0])
    for _ in range(30):
        bearing, distance = inward + rng.normal(0, 1.1), rng.uniform(near, far)
        spot = target + distance * np.array([np.cos(bearing), np.sin(bearing), 0])
        spot[2] = rng.uniform(max(0.5, min(target[2] + 0.1, 1.5)), 1.85)
        if layout.is_free(spot, 0.2):
            return spot
    return np.array([0.1, 0.1, 1.9])


def over_table(
    rng: Generator, layout: Layout, patch: Surface, binning: int | None, first: bool
) -> Camera:
    """A 640 x 480 frame that is binned so, or for None only a window around the patch."""
    target, span = patch.centre + np.array([0, 0, 0.04]), 2 * float(patch.half.mean()) + 0.16
    distance = max(rng.uniform(0.35, 1.2), span * (0.95 if binning else 0.7))
    for _ in range(10):
        elevation = np.radians(rng.uniform(17, 60) if rng.random() < 0.78 else rng.uniform(60, 89))
        yaw = turn("z", rng.uniform(-1, 1) * (0.7 if first else 1.6))
        position = target + distance * yaw @ (0, -np.cos(elevation), np.sin(elevation))
        if (np.abs(position[:2]) < layout.half).all():
            break
    position[2] = min(position[2], 2.3)
    focal = rng.uniform(400, 620)
    if binning:
        return Camera(position, target, focal / binning, 640 // binning, 480 // binning, binning)
    focal = min(focal, distance / rng.uniform(0.0017, 0.0032))  # finer pixels add time, not shape
    height = span * np.sin(elevation) + 0.24 * np.cos(elevation)
    return Camera(
        position, target, focal, *(int(size * focal / distance) for size in (span, height))
    )


def across_room(rng: Generator, layout: Layout, binning: int) -> Camera:
    """Roughly at some furniture, which the frame may well cut."""
    furniture = [thing for thing in layout.things if thing.large]
    target = rng.uniform(*bounds(pick(rng, *furniture).pieces))
    position = _standing(rng, layout, target, 0.8, pick(rng, 2.2, 3.5, 5))
    target = target + rng.normal((0, 0, -0.05), 0.18) * np.linalg.norm(target - position)
    focal = rng.uniform(400, 600) / binning
    return Camera(position, target, focal, 640 // binning, 480 // binning, binning)


def around_room(rng: Generator, layout: Layout, binning: int, views: int) -> list[Camera]:
    """A walk with a scanner, which next looks at whatever is furthest from all it has looked at."""
    centres = np.array([np.mean(bounds(thing.pieces), axis=0) for thing in layout.things])
    neglect = np.where([thing.large for thing in layout.things], 1.0, 2.0) * rng.uniform(
        3, 4, len(centres)
    )
    cameras = []
    for _ in range(views):
        target = centres[neglect.argmax()]
        position = _standing(rng, layout, target, 0.9, 1.9)
        cameras.append(
            Camera(position, target, 330 / binning, 448 // binning, 336 // binning, binning)
        )
        neglect *= np.clip(np.linalg.norm(centres - target, axis=1) / 1.2, 0.2, 1)
    return cameras


def close_on(
    rng: Generator, layout: Layout, pieces: list[Piece], views: int, far: float
) -> list[Camera]:
    """Only the windows around some pieces, of frames taken from up to `far` metres away."""
    target, span = np.mean(bounds(pieces), axis=0) + rng.normal(0, 0.05, 3), rng.uniform(0.45, 0.9)
    cameras = []
    for _ in range(views):
        position = _standing(rng, layout, target, 0.5, far)
        distance = float(np.linalg.norm(position - target))
        focal = min(rng.uniform(330, 600), distance / 0.003)
        size = max(24, int(span * focal / distance))
        cameras.append(Camera(position, target, focal, size, size * 3 // 4))
    return cameras
