"""A labelled point cloud, and how cameras make one from a layout."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from par3d_model.cloud import Cloud
from par3d_model.geometry.voxels import voxelize
from par3d_model.upright_cloud import UprightCloud, make_upright
from par3d_training.scenepart.camera import Camera, Renderer
from par3d_training.scenepart.catalogue import FITTINGS, OBJECTS, PARTS
from par3d_training.scenepart.meshes import pick, turn
from par3d_training.scenepart.paint import COLOURS
from par3d_training.scenepart.placement import Layout
from par3d_training.scenepart.props import UNLABELLED
from par3d_training.scenepart.sensors import Sensor, sense

UNKNOWN = -1


class Labels(NamedTuple):
    """Columns with a row for each of a scene's P pieces. Row 0 is the background."""

    instance: np.ndarray
    """Its object; 0 is the background."""
    category: np.ndarray
    """Indices into OBJECTS."""
    large: np.ndarray
    """Whether its object is furniture."""
    support: np.ndarray
    """The object that its own stands on, or 0."""
    part: np.ndarray
    """Its coarse part, as an index into PARTS, or UNKNOWN."""
    detail: np.ndarray
    """Its fine part, likewise."""
    part_instance: np.ndarray
    """Numbers that tell the scene's coarse parts apart; 0 for none."""
    detail_instance: np.ndarray
    """Likewise for fine parts. No number is used for both."""
    colour: np.ndarray
    """Indices into COLOURS, or UNKNOWN where the capture does not show it."""

    @property
    def is_fitting(self) -> np.ndarray:
        return (self.large > 0) & np.isin(self.detail, [PARTS.index(name) for name in FITTINGS])


@dataclass(frozen=True)
class Capture:
    """N points, in a frame whose z is up to within a few degrees."""

    xyz: np.ndarray
    """(N, 3) float32 metres."""
    rgb: np.ndarray | None
    """(N, 3) uint8."""
    viewpoint: np.ndarray
    """(3,) the first camera's position."""
    piece: np.ndarray
    """(N,) int16 rows of `labels`."""
    labels: Labels

    @property
    def instance(self) -> np.ndarray:
        """(N,) each point's object."""
        return self.labels.instance[self.piece]

    def upright(self) -> UprightCloud:
        """As a model observes it, in the same frame."""
        return make_upright(Cloud(self.xyz, self.rgb), (0, 0, 1), self.viewpoint)

    def __getitem__(self, points: np.ndarray) -> Capture:
        rgb = None if self.rgb is None else self.rgb[points]
        return replace(self, xyz=self.xyz[points], rgb=rgb, piece=self.piece[points])


class Stage:
    """A layout that is ready to be photographed, any number of times."""

    def __init__(self, layout: Layout) -> None:
        self.renderer, self.labels = Renderer(layout.things + layout.backdrop), label(layout)

    def photograph(
        self, rng: Generator, cameras: list[Camera], sensor: Sensor | None = None
    ) -> Capture:
        """Fuse what the cameras measure, with errors in their calibration and in gravity."""
        points, colours, pieces = [], [], []
        for index, camera in enumerate(cameras):
            view = sense(rng, self.renderer.view(rng, camera), camera, sensor)
            valid = np.flatnonzero(np.isfinite(view.depth))
            error = rng.normal(size=3)
            error *= pick(rng, 0.002, 0.004, rng.uniform(0.005, 0.01)) / np.linalg.norm(error)
            origin = camera.position + error * (index > 0) / (2 if len(cameras) > 4 else 1)
            rays = camera.rays().reshape(-1, 3).take(valid, 0)
            points.append(rays * view.depth.take(valid)[:, None] + origin.astype(np.float32))
            colours.append(view.rgb.reshape(-1, 3).take(valid, 0))
            pieces.append(view.piece.take(valid))
        tilt = rng.normal(0, pick(rng, 0.015, 0.03, 0.04), 2)
        frame = turn("z", rng.uniform(0, 2 * np.pi)) @ turn("x", tilt[0]) @ turn("y", tilt[1])
        shift = rng.uniform(-0.1, 0.1, 3)
        xyz = np.concatenate(points) @ frame.T.astype(np.float32) + shift.astype(np.float32)
        rows = np.concatenate(pieces) + 1
        rows[rows >= len(self.labels.instance)] = 0
        rgb, is_true = _colour_mode(rng, np.concatenate(colours))
        labels = (
            self.labels
            if is_true
            else self.labels._replace(colour=self.labels.colour * 0 + UNKNOWN)
        )
        return Capture(xyz, rgb, frame @ cameras[0].position + shift, rows.astype(np.int16), labels)


def label(layout: Layout) -> Labels:
    rows: list[tuple[int, ...]] = [(0,) * 8 + (UNKNOWN,)]
    numbers: dict[object, int] = {}

    def number(*key: object) -> int:
        return numbers.setdefault(key, len(numbers) + 1)

    for instance, thing in enumerate(layout.things, 1):
        head = instance, OBJECTS.index(thing.category), thing.large, thing.support + 1
        for piece in thing.pieces:
            parts = UNKNOWN, UNKNOWN, 0, 0
            if thing.category != "other" and piece.part != UNLABELLED:
                whole = instance, piece.part, piece.unit
                parts = (
                    PARTS.index(piece.part),
                    PARTS.index(piece.detail or "none"),
                    number(whole),
                    number(whole, piece.detail, piece.item) if piece.detail else 0,
                )
            rows.append((*head, *parts, COLOURS.index(thing.finish.colours[piece.paint])))
    return Labels(*np.array(rows, np.int16).T)


def _colour_mode(rng: Generator, rgb: np.ndarray) -> tuple[np.ndarray | None, bool]:
    """Some cameras give no colour, and some an infrared image with the projector's speckle."""
    mode = rng.random()
    if mode < 0.11:
        return None, False
    if mode < 0.15:
        grain = rng.standard_normal((len(rgb) // 3 + 1, 1)).repeat(3, 0)[: len(rgb)]
        speckle = 1 + rng.uniform(0, 0.7) * grain
        rgb = np.clip(rgb.mean(axis=1, keepdims=True) * speckle * rng.uniform(0.5, 1.6, 3), 0, 1)
    return (rgb * 255).astype(np.uint8), mode >= 0.15


def as_map(rng: Generator, capture: Capture, size: float) -> Capture:
    """One point for each voxel: its points' mean, or as in an occupancy map the cell's centre."""
    voxels = voxelize(capture.xyz, size)
    xyz = voxels.centroids
    if rng.random() < 0.3:
        xyz = (np.floor(xyz / size) + 0.5).astype(np.float32) * np.float32(size)
    rgb = None if capture.rgb is None else voxels.mean(capture.rgb).astype(np.uint8)
    return replace(capture, xyz=xyz, rgb=rgb, piece=voxels.any_point(capture.piece))


def turned(rng: Generator, capture: Capture) -> Capture:
    """The same capture turned about z, perhaps mirrored, and a little larger or smaller."""
    mirror = np.diag([pick(rng, -1, 1), 1, 1])
    change = turn("z", rng.uniform(0, 2 * np.pi)) @ mirror * rng.uniform(0.92, 1.08)
    xyz = capture.xyz @ change.T.astype(np.float32)
    return replace(capture, xyz=xyz, viewpoint=change @ capture.viewpoint)
