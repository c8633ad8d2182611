"""One seed in, one labelled capture out."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.random import Generator

from par3d_training.scenepart.camera import Camera, Renderer
from par3d_training.scenepart.labels import COLOURS, OBJECTS, PARTS
from par3d_training.scenepart.layout import Thing, arrange, surroundings
from par3d_training.scenepart.meshes import bounds, turn
from par3d_training.scenepart.sensors import sense

Split = Literal["stage0", "train", "validation", "test"]
_SPLITS = ("stage0", "train", "validation", "test")


@dataclass(frozen=True)
class Capture:
    """N points on K objects, in a frame whose z is up to within a few degrees. Object 0 is the
    background."""

    xyz: np.ndarray
    """(N, 3) float32 metres."""
    rgb: np.ndarray | None
    """(N, 3) uint8."""
    viewpoint: np.ndarray
    """(3,) the first camera's position."""
    instance: np.ndarray
    """(N,) each point's object."""
    part: np.ndarray
    """(N,) indices into PARTS."""
    category: np.ndarray
    """(K,) indices into OBJECTS."""
    colour: np.ndarray
    """(K,) indices into COLOURS, or -1 where the capture does not show the colour."""


def scene_rng(split: Split, index: int, seed: int = 0) -> Generator:
    """Splits never share a random stream, so they never share a scene."""
    return np.random.default_rng([seed, _SPLITS.index(split), index])


def generate(rng: Generator, props: Path | None = None, *, full_frame: bool = False) -> Capture:
    """A tabletop capture: a 640 x 480 frame, or for training only a window around the things.

    One window in six looks past the table at the furniture instead.
    """
    count = int(rng.integers(4, 15)) if rng.random() < 0.92 else int(rng.integers(1, 3))
    radius = rng.uniform(0.075, 0.105) * count**0.5
    looks_away = not full_frame and rng.random() < 1 / 6
    things = arrange(rng, 0 if looks_away else count, radius, props)
    room = surroundings(rng, radius, 5 if looks_away or full_frame else int(rng.integers(2)), props)
    target, span = np.array([0, 0, 0.04]), 2 * radius + 0.12
    distance = max(rng.uniform(0.35, 1.25), (1.15 if full_frame else 0.8) * span)
    if looks_away:
        target = rng.uniform(*bounds(room[-1].pieces))
        span, distance = rng.uniform(0.5, 0.9), rng.uniform(0.9, 3.5)
    views = rng.choice([1, 2, 3], p=(0.87, 0.1, 0.03))
    cameras = [
        _aim(rng, target, distance, span, full_frame, first=not view) for view in range(views)
    ]
    return photograph(rng, things, room, cameras)


def turned(rng: Generator, capture: Capture) -> Capture:
    """The same capture turned about z, perhaps mirrored, and a little larger or smaller."""
    mirror = np.diag([rng.choice([-1, 1]), 1, 1])
    change = turn("z", rng.uniform(0, 2 * np.pi)) @ mirror * rng.uniform(0.92, 1.08)
    xyz = capture.xyz @ change.T.astype(np.float32)
    return replace(capture, xyz=xyz, viewpoint=change @ capture.viewpoint)


def _aim(
    rng: Generator, target: np.ndarray, distance: float, span: float, full_frame: bool, first: bool
) -> Camera:
    elevation = np.radians(rng.uniform(18, 60) if rng.random() < 0.8 else rng.uniform(60, 89))
    yaw = turn("z", rng.uniform(-1, 1) * (0.7 if first else 1.6))
    position = target + distance * yaw @ (0, -np.cos(elevation), np.sin(elevation))
    focal = rng.uniform(380, 620)
    if full_frame:
        return Camera(position, target, focal, 640, 480)
    focal = min(focal, distance / rng.uniform(0.0018, 0.0034))  # finer pixels add time, not shape
    height = span * np.sin(elevation) + 0.22 * np.cos(elevation)
    return Camera(
        position, target, focal, *(int(size * focal / distance) for size in (span, height))
    )


def photograph(
    rng: Generator, things: list[Thing], room: list[Thing], cameras: list[Camera]
) -> Capture:
    """Fuse what the cameras measure, with errors in their calibration and in gravity."""
    renderer = Renderer(things + room)
    labels = [
        (index + 1, PARTS.index(piece.part))
        for index, thing in enumerate(things)
        for piece in thing.pieces
    ]
    labels += [(0, 0)] * (sum(len(thing.pieces) for thing in room) + 1)  # the last serves NO_PIECE
    points, colours, pieces = [], [], []
    for index, camera in enumerate(cameras):
        view = sense(rng, renderer.view(rng, camera), camera)
        valid = np.flatnonzero(np.isfinite(view.depth))
        origin = camera.position + rng.normal(0, 0.002, 3) * (index > 0)
        rays = camera.rays().reshape(-1, 3).take(valid, 0)
        points.append(rays * view.depth.take(valid)[:, None] + origin.astype(np.float32))
        colours.append(view.rgb.reshape(-1, 3).take(valid, 0))
        pieces.append(view.piece.take(valid))
    frame = (
        turn("z", rng.uniform(0, 2 * np.pi))
        @ turn("x", rng.normal(0, 0.03))
        @ turn("y", rng.normal(0, 0.03))
    )
    shift = rng.uniform(-0.1, 0.1, 3)
    xyz = np.concatenate(points) @ frame.T.astype(np.float32) + shift.astype(np.float32)
    instance, part = np.array(labels, np.int16).take(np.concatenate(pieces), 0).T
    rgb, true_colour = _colour_mode(rng, np.concatenate(colours))
    colour = [COLOURS.index(thing.colour) if true_colour else -1 for thing in things]
    category = [OBJECTS.index(thing.category) for thing in things]
    viewpoint = frame @ cameras[0].position + shift
    return Capture(
        xyz, rgb, viewpoint, instance, part, np.array([0, *category]), np.array([-1, *colour])
    )


def _colour_mode(rng: Generator, rgb: np.ndarray) -> tuple[np.ndarray | None, bool]:
    """Some cameras give no colour, and some an infrared image with the projector's speckle."""
    mode = rng.random()
    if mode < 0.12:
        return None, False
    if mode < 0.2:
        speckle = (
            1
            + rng.uniform(0, 0.7)
            * rng.standard_normal((len(rgb) // 3 + 1, 1)).repeat(3, 0)[: len(rgb)]
        )
        rgb = np.clip(rgb.mean(axis=1, keepdims=True) * speckle * rng.uniform(0.5, 1.6, 3), 0, 1)
    return (rgb * 255).astype(np.uint8), mode >= 0.2
