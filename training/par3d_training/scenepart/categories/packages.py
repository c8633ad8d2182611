"""Bottles, cans, jars, boxes and cartons."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from par3d_training.scenepart.category import category
from par3d_training.scenepart.components import line, loop
from par3d_training.scenepart.meshes import (
    Piece,
    block,
    cylinder,
    lathe,
    pick,
    prism,
    sweep,
    turn,
)

_T = np.linspace(0, 1, 7)


def _flask(
    rng: Generator, radius: float, trunk: float, shoulder: float, mouth: float, depth: float
) -> list[Piece]:
    """A trunk that narrows to `mouth`, mostly with a label round it."""
    wall = radius * (1 + rng.uniform(-0.16, 0.1) * np.sin(np.pi * _T * pick(rng, 0, 1, 2)))
    wall *= 1 + rng.uniform(-0.08, 0.14) * (_T - 1)
    curve = (1 - _T[1:] ** rng.uniform(1, 3)) ** rng.uniform(0.6, 1.3)
    profile = [(0, 0), *zip(wall, _T * trunk, strict=True)]
    profile += zip(mouth + (radius - mouth) * curve, trunk + _T[1:] * shoulder, strict=True)
    depths = np.append(np.full(8, depth), depth + (1 - depth) * _T[1:] ** 3)
    squareness = 2.0 if depth == 1 and rng.random() < 0.85 else rng.uniform(2, 4.5)
    pieces = [lathe(profile, depth=depths, squareness=squareness)]
    if rng.random() < 0.65:
        band = slice(pick(rng, 1, 1, 2), pick(rng, 4, 5, 6))
        label = np.stack([wall[band] + 0.0005, _T[band] * trunk], 1)
        pieces.append(lathe(label, "body", "label", depth=depth, squareness=squareness))
    return pieces


@category(
    """bottle|water bottle|wine bottle|plastic bottle|soda bottle|ketchup bottle|beer bottle
    |shampoo bottle|detergent bottle|bleach bottle|sauce bottle|mustard bottle|oil bottle
    |juice bottle|milk bottle|bottle of water|bottle of wine|soap bottle|glass bottle""",
    "body|cap|handle",
    "neck",
    props="(adhesive|bleach|plastic|sauce|whiskey|cleaning)_bottle",
    frequency=2.6,
    lying=0.22,
    printed=0.35,
)
def bottle(rng: Generator) -> list[Piece]:
    style = pick(rng, *["drink"] * 3, "wine", *["flat"] * 3, *["handled"] * 3)
    handled, is_round = style == "handled", style in ("drink", "wine")
    radius = rng.uniform(0.048, 0.09) if handled else rng.uniform(0.024, 0.052)
    trunk = rng.uniform(0.08, 0.2)
    shoulder = rng.uniform(0.05, 0.12) if handled else rng.uniform(0.012, 0.085)
    neck = rng.uniform(0.05, 0.1) if style == "wine" else rng.uniform(0.003, 0.026)
    mouth = rng.uniform(0.011, 0.018 if is_round else min(0.032, radius * 0.6))
    depth = 1.0 if is_round else min(1, rng.uniform(0.48, 1.15))
    base, top = trunk + shoulder, trunk + shoulder + neck
    throat = cylinder(mouth, base, top).fine("neck" if neck > 0.012 else "")
    pieces = [*_flask(rng, radius, trunk, shoulder, mouth, depth), throat]
    if rng.random() < 0.94:
        wide, tall = mouth + rng.uniform(0.001, 0.006), rng.uniform(0.013, 0.022 + mouth * 0.9)
        cap = [(0, top), (wide, top), (wide * rng.uniform(0.8, 1), top + tall)]
        if style == "flat" and rng.random() < 0.35:  # a nozzle
            cap += [(0.007, top + tall), (0.003, top + tall + rng.uniform(0.01, 0.028))]
        paint = "accent" if rng.random() < 0.8 else "main"
        pieces.append(lathe([*cap, (0, cap[-1][1])], "cap", paint))
    if handled:
        if rng.random() < 0.5:  # the neck stands to one side, and the handle fills the outline
            lean = np.array([-radius * rng.uniform(0.1, 0.45), 0, 0])
            for piece in pieces:
                piece.vertices[:] += (
                    np.clip((piece.vertices[:, 2:] - trunk) / shoulder, 0, 1) * lean
                )
            mouth += lean[0]
        lower = (radius * 0.88, trunk * rng.uniform(0.6, 1))
        path = loop(rng, lower, (mouth * 0.8, base - 0.01), rng.uniform(0.012, 0.04))
        pieces.append(sweep(path, rng.uniform(0.014, 0.024), rng.uniform(0.018, 0.032), "handle"))
    return pieces


@category(
    "spray bottle|sprayer|cleaning spray|trigger spray|spray cleaner",
    "body|head",
    "neck|trigger|nozzle",
    uses="spray with|clean the window with",
    kind_of="bottle",
    props="cleaning_spray",
    frequency=0.6,
    lying=0.15,
    printed=0.3,
)
def spray_bottle(rng: Generator) -> list[Piece]:
    trunk, shoulder, mouth = rng.uniform(0.08, 0.14), rng.uniform(0.03, 0.08), 0.015
    pieces = _flask(rng, rng.uniform(0.034, 0.055), trunk, shoulder, mouth, rng.uniform(0.55, 1))
    top, paint = trunk + shoulder + rng.uniform(0.02, 0.045), pick(rng, "accent", "accent", "main")
    front, axis = rng.uniform(0.035, 0.055), top + 0.028
    girth = np.linspace(rng.uniform(0.03, 0.042), 0.02, 8)
    trigger = line((front - 0.018, axis - 0.01), (front, axis - rng.uniform(0.05, 0.07)))
    nozzle = line((front, axis), (front + 0.018, axis))
    return [
        *pieces,
        cylinder(mouth, trunk + shoulder, top).fine("neck"),
        cylinder(mouth + 0.002, top, top + 0.018, "head", paint),
        sweep(line((-rng.uniform(0.02, 0.04), axis), (front, axis)), girth, 0.026, "head", paint),
        sweep(nozzle, 0.017, 0.017, "head", pick(rng, "accent", "main")).fine("nozzle"),
        sweep(trigger, 0.009, 0.014, "head", paint).fine("trigger"),
    ]


@category(
    """can|tin|tin can|soda can|beer can|soup can|coke can|can of beans|tuna can|food tin
    |can of soda|drink can|coffee can|tin of tomatoes""",
    details="lid",
    props="canned_food|soda_can",
    frequency=1.7,
    lying=0.18,
    printed=0.9,
)
def can(rng: Generator) -> list[Piece]:
    """A drink can, a food tin (round or oblong) or a tall tube."""
    radius = rng.uniform(0.025, 0.055)
    tall = float(np.clip(radius * rng.uniform(0.8, 4.6), 0.03, 0.23))
    oblong = rng.random() < 0.15 and tall < 0.1
    shape = {"depth": rng.uniform(0.55, 0.75), "squareness": 5.0} if oblong else {}
    lip, sunk = radius * pick(rng, 1.0, 1.03, 0.85), tall - rng.uniform(0, 0.005)
    wall = [(0, 0), (min(lip, radius), 0), (radius, 0.008), (radius, tall - 0.012)]
    wall.append((lip, tall - 0.002))
    lid = [wall[-1], (lip, tall), (lip - 0.002, tall), (lip - 0.003, sunk), (0, sunk)]
    paint = pick(rng, "metal", "metal", "metal", "accent", "main")
    return [lathe(wall, "body", "main", **shape), lathe(lid, "body", paint, **shape).fine("lid")]


@category(
    "jar|jam jar|glass jar|honey jar|jar of jam|peanut butter jar|pickle jar",
    "body|lid",
    props="glass_jar|pill_bottle",
    frequency=0.7,
    lying=0.1,
    printed=0.3,
)
def jar(rng: Generator) -> list[Piece]:
    radius = rng.uniform(0.028, 0.06)
    trunk, mouth = radius * rng.uniform(1.3, 3), radius * rng.uniform(0.68, 0.9)
    shoulder, wide = rng.uniform(0.008, 0.022), mouth + rng.uniform(0.002, 0.005)
    top = trunk + shoulder
    lid = cylinder(wide, top, top + rng.uniform(0.01, 0.024), "lid", pick(rng, "accent", "metal"))
    return [*_flask(rng, radius, trunk, shoulder, mouth, 1), lid]


@category(
    """box|cardboard box|cereal box|packet|package|tissue box|cracker box|box of tea|sugar box
    |parcel""",
    props="product_box",
    frequency=2.0,
    lying=0.05,
    printed=0.85,
)
def box(rng: Generator) -> list[Piece]:
    """A packet on any of its faces, or an open box."""
    sizes = rng.uniform(0.08, 0.3), rng.uniform(0.05, 0.2), rng.uniform(0.028, 0.1)
    x, y, z = rng.permutation(sizes) if rng.random() < 0.65 else sizes
    if rng.random() < 0.1 and min(x, y) > 0.07:
        inner = x - 0.006, y - 0.006
        return [prism([(x, y, 0), (x, y, z), (*inner, z), (*inner, 0.004)])]
    return [block(x, y, z)]


@category(
    "carton|milk carton|juice carton|carton of milk|drink carton|carton of juice",
    "body|cap",
    kind_of="box",
    props="drink_carton",
    frequency=0.7,
    lying=0.12,
    printed=0.9,
    finish="white",
)
def carton(rng: Generator) -> list[Piece]:
    """With a gable, or flat on top with a cap."""
    x, z = rng.uniform(0.058, 0.105), rng.uniform(0.11, 0.22)
    y, gabled = pick(rng, x, rng.uniform(0.055, 0.075)), rng.random() < 0.7
    cap = cylinder(rng.uniform(0.012, 0.018), -0.002, rng.uniform(0.01, 0.018), "cap", "accent")
    if not gabled:
        return [block(x, y, z), cap.moved(offset=(x * 0.2, 0, z))]
    rise = y * rng.uniform(0.25, 0.5)
    body = prism([(x, y, 0), (x, y, z), (x, 0.004, z + rise), (x, 0.004, z + rise + 0.014)])
    cap = cap.moved(turn("x", np.arctan2(rise, y / 2)), (0, -y / 4, z + rise / 2))
    return [body, cap] if rng.random() < 0.5 else [body]
