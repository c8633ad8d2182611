"""The shell of a room, and what is fixed to it."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from par3d_training.scenepart.meshes import Piece, block, moved, pick, slab, sweep, turn
from par3d_training.scenepart.paint import backdrop_finish, draw_finish
from par3d_training.scenepart.placement import Thing


def shell(rng: Generator, half: np.ndarray, decorated: bool = True) -> list[Thing]:
    (x, y), tall = half, rng.uniform(2.4, 3.3)
    floor = [slab((-x, x), (-y, y), (-0.1, 0))]
    walls, fixtures = [slab((-x, x), (-y, y), (tall, tall + 0.1))], []
    skirting = pick(rng, 0.001, rng.uniform(0.05, 0.12))
    for side in range(4):
        along, out = (x, y) if side % 2 == 0 else (y, x)
        rotation = turn("z", side * np.pi / 2)
        wall = [slab((-along, along), (0, 0.1), (0, tall))]
        wall.append(slab((-along, along), (-0.012, 0), (0, skirting), paint="paper"))
        walls += moved(wall, rotation, rotation[:, 1] * out)
        for _ in range(rng.integers(3) * decorated):
            spot = rotation @ (rng.uniform(-along, along), out, 0)
            pieces = moved(_fixture(rng, tall), rotation, spot)
            fixtures.append(Thing("background", pieces, draw_finish(rng, "white", 0.5)))
    if rng.random() < 0.35:
        rug = block(rng.uniform(0.8, 2.5), rng.uniform(0.8, 2.5), 0.002).moved(
            offset=(*rng.normal(0, 0.6, 2), 0)
        )
        fixtures.append(Thing("background", [rug], draw_finish(rng, "any", 0.6)))
    return [
        Thing("background", floor, backdrop_finish(rng, "wood")),
        Thing("background", walls, backdrop_finish(rng, "white")),
        *fixtures,
    ]


def _fixture(rng: Generator, tall: float) -> list[Piece]:
    """A picture, a window, a curtain, a radiator or sockets, on the plane y = 0."""
    x, low = rng.uniform(0.2, 0.8), rng.uniform(0.8, 1.5)
    high, style = low + rng.uniform(0.3, 1.1), rng.random()
    if style < 0.5:
        rim, out = rng.uniform(0.02, 0.08), rng.uniform(0.005, 0.02)
        inner = slab((rim - x, x - rim), (-out - 0.001, 0), (low + rim, high - rim), paint="label")
        return [slab((-x, x), (-out, 0), (low, high)), inner]
    if style < 0.7:
        along = np.linspace(-x, x, 50)
        folds = np.stack([along, 0.02 * np.sin(along * rng.uniform(20, 50))], 1)
        drop = tall - pick(rng, 0.3, low)
        return [
            sweep(folds, 0.003, drop, squareness=9).moved(
                turn("x", np.pi / 2), (0, 0, tall - 0.2 - drop / 2)
            )
        ]
    if style < 0.85:
        return [slab((at, at + 0.03), (-0.02, 0), (0.15, 0.75)) for at in np.arange(-x, x, 0.05)]
    return [slab((at, at + 0.08), (-0.012, 0), (low, low + 0.08)) for at in (0, 0.1)]


def sheet(rng: Generator, spot: np.ndarray) -> Thing:
    """Paper, a mat or a cloth, lying on a table."""
    piece = block(
        rng.uniform(0.18, 0.45),
        rng.uniform(0.18, 0.45),
        0.0006,
        paint=pick(rng, "main", "paper", "wood"),
    )
    piece = piece.moved(turn("z", rng.uniform(0, 3)), spot)
    return Thing("background", [piece], draw_finish(rng, "any", 0.4))
