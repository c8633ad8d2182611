"""Everything that the trials take from the scene generator: shapes, paints and a depth camera."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from grasp_sim.shapes import Shape
from par3d_training.scenepart.camera import Camera, Renderer, View
from par3d_training.scenepart.catalogue import CATEGORIES
from par3d_training.scenepart.meshes import Piece, block, bounds, moved, turn
from par3d_training.scenepart.paint import (
    Finish,
    backdrop_finish,
    draw_finish,
    material,
)
from par3d_training.scenepart.placement import Thing
from par3d_training.scenepart.sensors import sense

__all__ = ["Camera", "Piece", "block", "bounds", "turn"]


def grounded(pieces: list[Piece]) -> list[Piece]:
    low, high = bounds(pieces)
    return moved(pieces, offset=-np.append((low + high)[:2] / 2, low[2]))


def plain_paints(palette: np.ndarray) -> dict[str, np.ndarray]:
    """Paints named by their row in (P, 3) colours from 0 to 1."""
    rng = np.random.default_rng(0)
    return {str(index): material(rng, rgb, 0) for index, rgb in enumerate(palette)}


def unprinted(shape: Shape) -> Shape:
    """Patterns are fixed in space, and would swim over a thing that moves."""
    rng = np.random.default_rng(0)
    plain = {name: material(rng, paint[:3], 0) for name, paint in shape.materials.items()}
    return replace(shape, materials=plain)


def thing(rng: Generator, name: str, part: str = "") -> Shape:
    """A new shape that has the part, standing or lying as its kind does."""
    category = CATEGORIES[name]
    assert category.build
    pieces = category.build(rng)
    while part and not any(piece.part == part for piece in pieces):
        pieces = category.build(rng)
    if rng.random() < category.lying:
        pieces = moved(pieces, turn("x", np.pi / 2))
    paints = draw_finish(rng, category.finish, category.printed).materials
    return Shape(name, grounded(pieces), paints, part)


def top_drawer(rng: Generator) -> tuple[Shape, Shape]:
    """The one top drawer of a chest, with a handle or a knob, and the rest of it. It faces -y."""
    while True:
        chest = thing(rng, "chest of drawers")
        fittings = [piece for piece in chest.pieces if piece.part == "drawer" and piece.detail]
        highest = max((piece.vertices[:, 2].mean() for piece in fittings), default=0)
        units = {each.unit for each in fittings if each.vertices[:, 2].mean() > highest - 0.05}
        if len(units) == 1:
            break
    drawer, rest = [], []
    for piece in chest.pieces:
        if piece.part == "drawer" and piece.unit in units:
            drawer.append(replace(piece, part="handle" if piece.detail else "body"))
        else:
            rest.append(piece)
    return Shape("drawer", drawer, chest.materials, "handle"), replace(chest, pieces=rest)


def room(rng: Generator, with_table: bool) -> list[Shape]:
    """A table whose top is z = 0 and the floor under it, or only a floor at z = 0."""
    slabs = [block(8, 8, 0.03).moved(offset=(0, 0, -0.03 - 0.75 * with_table))]
    slabs += [block(1.2, 1.2, 0.03).moved(offset=(0, 0, -0.03))] * with_table
    return [Shape("background", [slab], backdrop_finish(rng, "wood").materials) for slab in slabs]


def render(rng: Generator, shapes: list[Shape], poses: np.ndarray, camera: Camera) -> View:
    """A perfect view. Its pieces are numbered through all the shapes."""
    things = [
        Thing("other", moved(each.pieces, pose[:3, :3], pose[:3, 3]), Finish(each.materials, {}))
        for each, pose in zip(shapes, poses, strict=True)
    ]
    return Renderer(things).view(rng, camera)


def measure(rng: Generator, view: View, camera: Camera) -> View:
    """With the faults of a structured-light, active-stereo or time-of-flight camera."""
    return sense(rng, view, camera)
