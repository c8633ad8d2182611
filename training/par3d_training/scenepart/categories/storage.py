"""Furniture that holds things. It faces -y."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from par3d_training.scenepart.category import category
from par3d_training.scenepart.components import Fronts, legs, open_vessel
from par3d_training.scenepart.meshes import Piece, lathe, pick, slab, within


def _carcass(rng: Generator, x: float, y: float, z: float) -> tuple[list[Piece], float]:
    """A box on legs or a plinth under a top, and the height where its fronts begin."""
    floor, lip = rng.uniform(0.03, 0.16), pick(rng, 0, rng.uniform(0.01, 0.035))
    paint, thick = pick(rng, "main", "main", "wood", "dark", "accent"), rng.uniform(0.016, 0.04)
    pieces = [
        slab((-x, x), (-y, y), (floor, z)),
        slab((-x - lip, x + lip), (-y - 0.02 - lip, y), (z, z + thick), "top", paint),
    ]
    if rng.random() < 0.3:
        return pieces + within("body", legs(rng, x, y, floor, paint, 0.03)), floor
    plinth = slab(
        (-x, x), (pick(rng, 0, 0.05) - y, y), (0, floor), paint=pick(rng, "main", "metal", "dark")
    )
    return [*pieces, plinth], floor


@category(
    "cabinet|cupboard|kitchen cabinet|wardrobe|sideboard|closet",
    "body|top|door|drawer",
    "handle|knob|leg",
    uses="store dishes in|hang clothes in",
    props="^locker",
    large=True,
    finish="wood",
    printed=0.03,
)
def cabinet(rng: Generator) -> list[Piece]:
    """A kitchen unit, a sideboard or a wardrobe."""
    bays, bay = pick(rng, 1, 2, 2, 2, 3, 4), rng.uniform(0.3, 0.6)
    x, y = bays * bay / 2, rng.uniform(0.18, 0.31)
    z = pick(rng, rng.uniform(0.82, 0.9), rng.uniform(0.55, 1.2), rng.uniform(1.6, 2.3))
    pieces, floor = _carcass(rng, x, y, z)
    fronts, style = Fronts(rng, -y), rng.random()
    if style < 0.45:
        return pieces + fronts.doors((-x, x), (floor, z), bays, 0.35 * (z < 1.3))
    if z > 1.3:
        split = floor + rng.uniform(0.2, 0.55)
        pieces += fronts.drawers((-x, x), (floor, split), 1 + (split > 0.45))
        return pieces + fronts.doors((-x, x), (split, z), bays, 0)
    if style < 0.75 or bays == 1:
        split = z - rng.uniform(0.13, 0.2)
        for left in np.linspace(-x, x, bays + 1)[:-1]:
            pieces += fronts.drawers((left, left + bay), (split, z), 1)
        return pieces + fronts.doors((-x, x), (floor, split), bays)
    stack, rest = pick(rng, ((-x, bay - x), (bay - x, x)), ((x - bay, x), (-x, x - bay)))
    pieces += fronts.drawers(stack, (floor, z), int(rng.integers(2, 5)))
    return pieces + fronts.doors(rest, (floor, z), bays - 1)


@category(
    "chest of drawers|dresser|drawer unit|nightstand|bedside table|filing cabinet",
    "body|top|drawer",
    "handle|knob|leg",
    uses="keep socks in",
    kind_of="cabinet",
    large=True,
    finish="wood",
    printed=0.03,
)
def chest(rng: Generator) -> list[Piece]:
    x, y = pick(rng, rng.uniform(0.18, 0.28), rng.uniform(0.25, 0.7)), rng.uniform(0.18, 0.32)
    z = pick(rng, rng.uniform(0.42, 0.72), rng.uniform(0.6, 1.3))
    pieces, floor = _carcass(rng, x, y, z)
    fronts, rows = Fronts(rng, -y), max(2, round((z - floor) / rng.uniform(0.14, 0.3)))
    for span in ((-x, 0.0), (0.0, x)) if x > 0.5 else ((-x, x),):
        pieces += fronts.drawers(span, (floor, z), rows)
    return pieces


@category(
    "bookcase|bookshelf|shelving unit|shelves|rack",
    "frame|shelf",
    uses="keep books on",
    props="bookcase|shelving",
    large=True,
    finish="wood",
    printed=0.03,
)
def bookcase(rng: Generator) -> list[Piece]:
    x, y, z = rng.uniform(0.25, 0.65), rng.uniform(0.13, 0.24), rng.uniform(0.75, 2.1)
    thick = rng.uniform(0.016, 0.04)
    levels = np.linspace(rng.uniform(0.03, 0.12), z, max(3, round(z / rng.uniform(0.3, 0.42))))
    pieces = []
    for unit, level in enumerate(levels):
        pieces += within("shelf", [slab((-x, x), (-y, y), (level - thick, level))], unit)
    if rng.random() < 0.25:
        return pieces + within(
            "frame", [leg.fine("") for leg in legs(rng, x, y, z, "metal", 0.02)[:4]]
        )
    pieces += [slab(span, (-y, y), (0, z), "frame") for span in ((-x - thick, -x), (x, x + thick))]
    if rng.random() < 0.7:
        pieces.append(slab((-x, x), (y - 0.005, y), (0, z), "frame", "inside"))
    return pieces


@category(
    "bin|trash can|waste bin|rubbish bin|garbage can|wastebasket|dustbin",
    "body|lid",
    "rim|pedal",
    uses="throw rubbish in|throw trash in",
    props="(mesh|swing|outdoor)_bin",
    large=True,
    printed=0.03,
)
def waste_bin(rng: Generator) -> list[Piece]:
    top, t = rng.uniform(0.12, 0.22), np.linspace(0, 1, 6)
    z, foot = top * rng.uniform(2.3, 3.8), rng.uniform(0.72, 1)
    shape = pick(rng, {}, {"depth": rng.uniform(0.65, 1), "squareness": rng.uniform(4, 10)})
    pieces = open_vessel(rng, top * (foot + (1 - foot) * t), t * z, 0.03, **shape)
    if rng.random() < 0.45:
        return pieces
    dome = [
        (top + 0.006, z - 0.01),
        (top + 0.006, z + 0.025),
        (top * 0.6, z + rng.uniform(0.03, 0.1)),
    ]
    pieces.append(
        lathe([*dome, (0, dome[-1][1])], "lid", pick(rng, "main", "dark", "accent"), **shape)
    )
    front = -top * foot * shape.get("depth", 1)
    pedal = slab((-0.045, 0.045), (front - 0.05, front + 0.01), (0.015, 0.035), paint="dark")
    return [*pieces, pedal.fine("pedal")] if rng.random() < 0.6 else pieces
