"""A complete cloud of a layout, sampled from its surfaces without a camera."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from par3d_training.scenepart.captures import Capture, label
from par3d_training.scenepart.meshes import Piece
from par3d_training.scenepart.paint import albedo
from par3d_training.scenepart.placement import Layout, Thing

_EYE_HEIGHT = 1.5
_SMALL_THINGS = 9  # times as dense as furniture, so that a mug's handle has points


def sample_surfaces(rng: Generator, layout: Layout, spacing: float, fewest: int = 0) -> Capture:
    """About `spacing` metres between points, and at least `fewest` on each piece. The viewpoint
    is at the middle of the room's -y side."""
    things = layout.things + layout.backdrop
    pieces = [(thing, piece) for thing in things for piece in thing.pieces]
    clouds = [_points(rng, piece, _density(thing, spacing), fewest) for thing, piece in pieces]
    xyz = np.concatenate(clouds).astype(np.float32)
    rows = np.repeat(np.arange(len(pieces)), list(map(len, clouds)))
    materials = np.stack([thing.finish.materials[piece.paint] for thing, piece in pieces])
    rgb = (albedo(xyz, rows, materials).clip(0, 1) * 255).astype(np.uint8)
    labels = label(layout)
    rows = np.where(rows + 1 < len(labels.instance), rows + 1, 0).astype(np.int16)
    return Capture(xyz, rgb, np.array([0, -layout.half[1], _EYE_HEIGHT]), rows, labels)


def _density(thing: Thing, spacing: float) -> float:
    is_small = thing.category != "background" and not thing.large
    return (_SMALL_THINGS if is_small else 1) / spacing**2


def _points(rng: Generator, piece: Piece, density: float, fewest: int) -> np.ndarray:
    corners = piece.vertices[piece.faces]
    sides = corners[:, 1:] - corners[:, :1]
    areas = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1) / 2 + 1e-12
    count = max(fewest, round(areas.sum() * density))
    faces = rng.choice(len(areas), count, p=areas / areas.sum())
    return np.einsum("nc,ncx->nx", rng.dirichlet((1, 1, 1), count), corners[faces])
