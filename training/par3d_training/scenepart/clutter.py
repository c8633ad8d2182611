"""Things without a name, and the furniture behind the table: what must never be a target."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import trimesh
from numpy.random import Generator

from par3d_model.errors import ConfigError
from par3d_training.scenepart.meshes import Piece, block, bounds, cylinder, lathe, sweep, turn

# Props that are, or look just like, something with a name would teach contradictions.
_NAMED = re.compile(
    "bottle|bowl|can(ned|ister|$|_)|box|carton|cup|mug|knife|hammer|mallet|cleaver|dagger|khukuri"
    "|sword|gladius|jug|jar|flask|beaker|glass|goblet|pottery|vase|pot$|planter|urn|barrel|bucket"
    "|brick|block|crate|packet|book|decanter|mortar|spray|dispenser|shaker|axe|tin$|dish$|_bin|tidy"
    "|pistol|plinth|ingot|kerb|locker|microwave|roll$|speaker|post_01|basket"
)
_MAX_FACES = 4000
_FURNITURE_SIZE = 0.45


@cache
def load_props(folder: Path | None) -> tuple[list[Piece], list[Piece]]:
    """Small and large meshes from a folder of y-up glTF files."""
    if folder is None:
        return [], []
    files = sorted(folder.rglob("*.glb"))
    if not files:
        raise ConfigError(f"There are no .glb props in {folder}. See docs/training.md for them.")
    small: list[Piece] = []
    large: list[Piece] = []
    for file in files:
        mesh = trimesh.load_mesh(file, process=False)
        piece = Piece(np.asarray(mesh.vertices), np.asarray(mesh.faces)).moved(turn("x", np.pi / 2))
        is_large = mesh.extents.max() > _FURNITURE_SIZE
        if len(mesh.faces) <= _MAX_FACES and not _NAMED.search(file.stem):
            (large if is_large else small).append(piece)
    return small, large


def _resized(piece: Piece, longest: float) -> Piece:
    low, high = bounds([piece])
    vertices = (piece.vertices - np.append((low + high)[:2] / 2, low[2])) / (high - low).max()
    return replace(piece, vertices=vertices * longest)


def unnamed(rng: Generator, props: list[Piece]) -> list[Piece]:
    """A prop, a book, a plate, a pen, a ball or a toy of stuck-together lumps."""
    if props and rng.random() < 0.55:
        prop = props[rng.integers(len(props))]
        longest = np.clip(np.ptp(prop.vertices, axis=0).max(), 0.06, 0.26) * rng.uniform(0.8, 1.2)
        return [_resized(prop, longest)]
    style = rng.choice(["book", "plate", "pen", "ball", "toy"], p=(0.2, 0.08, 0.17, 0.15, 0.4))
    if style == "book":
        return [block(rng.uniform(0.13, 0.27), rng.uniform(0.08, 0.2), rng.uniform(0.006, 0.024))]
    if style == "plate":
        radius = rng.uniform(0.07, 0.13)
        return [
            lathe(
                [
                    (radius * 0.6, 0),
                    (radius, rng.uniform(0.01, 0.022)),
                    (radius * 0.6, 0.005),
                    (0, 0.005),
                ]
            )
        ]
    if style == "pen":
        radius, length = rng.uniform(0.004, 0.013), rng.uniform(0.06, 0.13)
        pen = [
            cylinder(radius, 0, length),
            cylinder(radius * 1.1, length, length * 1.4, paint="accent"),
        ]
        return pen if rng.random() < 0.2 else [piece.moved(turn("y", np.pi / 2)) for piece in pen]
    if style == "ball":
        return [_lump(rng, rng.uniform(0.02, 0.06), 2.0)]
    return [
        _lump(rng, rng.uniform(0.012, 0.045), rng.uniform(1.5, 6)).moved(
            turn("z", rng.uniform(0, 6.3)) @ turn("x", rng.choice([0, rng.uniform(0, 3)])),
            rng.uniform(-0.035, 0.035, 3) * (1.3, 0.7, 0.8),
        )
        for _ in range(rng.integers(2, 6))
    ]


def _lump(rng: Generator, radius: float, squareness: float) -> Piece:
    angle = np.linspace(0, np.pi, 9)
    profile = np.stack(
        [np.abs(np.sin(angle)) ** (2 / squareness), -np.cos(angle) * rng.uniform(0.6, 1.4)], 1
    )
    return lathe(profile * radius, depth=rng.uniform(0.6, 1.2), squareness=squareness)


def furniture(rng: Generator, props: list[Piece]) -> list[Piece]:
    """A large prop, a chest of drawers, something on legs, or something on castors."""
    if props and rng.random() < 0.5:
        return [_resized(props[rng.integers(len(props))], rng.uniform(0.5, 1.6))]
    x, y, z = rng.uniform(0.4, 1.0), rng.uniform(0.35, 0.7), rng.uniform(0.4, 1.0)
    style = rng.random()
    if style < 0.4:
        pieces = [block(x, y, z)]
        half, out = rng.uniform(0.03, 0.15), rng.uniform(0.02, 0.04)
        for height in np.arange(0.12, z, rng.uniform(0.15, 0.3)):
            pull = sweep(
                [(-half, 0), (-half, out), (half, out), (half, 0)], 0.012, 0.012, paint="metal"
            )
            pieces += [
                pull.moved(turn("x", side * np.pi / 2), (0, -side * y / 2, height))
                for side in (1, -1)
            ]
        return pieces
    leg, seat = rng.uniform(0.01, 0.03), rng.uniform(0.02, 0.09)
    pieces = [block(x, y, seat).moved(offset=(0, 0, z * 0.7))]
    if rng.random() < 0.6:
        pieces.append(
            block(x, seat, rng.uniform(0.15, 0.45)).moved(
                offset=(0, y / 2, z * 0.7 + rng.uniform(0, 0.2))
            )
        )
    if style < 0.7:
        corners = [(a * (x / 2 - leg), b * (y / 2 - leg), 0) for a in (-1, 1) for b in (-1, 1)]
        return pieces + [
            cylinder(leg, 0, z * 0.7, paint="accent").moved(offset=at) for at in corners
        ]
    spoke = [
        sweep([(0, 0.13), (0.3, 0.08)], 0.035, 0.04, paint="dark"),
        _lump(rng, 0.028, 3).moved(offset=(0.29, 0, 0.03)),
    ]
    pieces += [piece.moved(turn("z", step * 0.4 * np.pi)) for step in range(5) for piece in spoke]
    return [*pieces, cylinder(0.028, 0.1, z * 0.7, paint="dark")]
