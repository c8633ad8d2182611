"""Tables, beds, lamps and doors. They face -y."""

from __future__ import annotations

import itertools

import numpy as np
from numpy.random import Generator

from par3d_training.scenepart.category import category
from par3d_training.scenepart.components import HALF_TURN, Fronts, legs, pedestal, pull_style
from par3d_training.scenepart.meshes import (
    Piece,
    lathe,
    moved,
    pad,
    pick,
    rod,
    slab,
    turn,
    within,
)


@category(
    "table|dining table|coffee table|kitchen table|side table",
    "top|base",
    "leg",
    uses="eat dinner at",
    props="coffee_table|prep_table$|bar_table",
    large=True,
    finish="wood",
)
def table(rng: Generator) -> list[Piece]:
    low = rng.random() < 0.25
    x, y = rng.uniform(0.28, 0.65 if low else 1.15), rng.uniform(0.28, 0.4 if low else 0.58)
    z, thick = rng.uniform(0.36, 0.58) if low else rng.uniform(0.7, 0.8), rng.uniform(0.016, 0.06)
    frame, under = pick(rng, "main", "main", "metal", "dark", "wood"), z - thick
    if rng.random() < 0.25:
        y = min(pick(rng, x, y), 0.65)
        disc = [(0, under), (x, under), (x, z), (0, z)]
        top, inset = lathe(disc, "top", depth=y / x, squareness=pick(rng, 2, 2, 3)), 0.65
    else:
        top, inset = slab((-x, x), (-y, y), (under, z), "top"), rng.uniform(0.82, 1)
    if x < 0.65 and rng.random() < 0.3:
        return [top, *pedestal(rng, min(x, y) * 0.7, under, frame)]
    x, y = x * inset, y * inset
    if rng.random() < 0.12:  # trestles
        ends = [(-x, 0.04 - x), (x - 0.04, x)]
        sides = [slab(end, (-y, y), (0, under), "base", frame) for end in ends]
        return [top, *(side.fine("leg", item) for item, side in enumerate(sides))]
    pieces = [top, *legs(rng, x, y, under, frame, 0.055)]
    if rng.random() < 0.5:
        apron = (0.02 - x, x - 0.02), (0.02 - y, y - 0.02), (under - rng.uniform(0.04, 0.09), under)
        pieces.append(slab(*apron, "base", frame))
    return pieces


@category(
    "desk|writing desk|office desk|computer desk",
    "top|base|drawer",
    "leg|handle|knob",
    uses="work at",
    kind_of="table",
    props="writing_desk",
    large=True,
    finish="wood",
)
def desk(rng: Generator) -> list[Piece]:
    x, y, z = rng.uniform(0.5, 0.95), rng.uniform(0.27, 0.42), rng.uniform(0.69, 0.75)
    frame, fronts = pick(rng, "main", "main", "metal", "accent"), Fronts(rng, 0.04 - y)
    pieces = [slab((-x, x), (-y, y), (z, z + rng.uniform(0.02, 0.04)), "top")]
    if rng.random() < 0.25:
        pieces += legs(rng, x, y, z, frame, 0.035)
        pieces.append(slab((0.05 - x, x - 0.05), (0.04 - y, y), (z - 0.13, z), "base"))
        for span in ((0.06 - x, 0.0), (0.0, x - 0.06)):
            pieces += fronts.drawers(span, (z - 0.13, z), 1)
        return pieces
    wide, floor, stacked = rng.uniform(0.33, 0.46), rng.uniform(0.02, 0.15), rng.integers(2)
    for side, (outer, inner) in enumerate(((-x, wide - x), (x, x - wide))):
        if side == stacked or (x > 0.7 and rng.random() < 0.3):
            span = min(outer, inner), max(outer, inner)
            pieces.append(slab(span, (0.04 - y, y), (0, z), "base"))
            pieces += fronts.drawers(span, (floor, z), int(rng.integers(2, 5)))
        else:
            end = slab((outer * 0.98 - 0.015, outer * 0.98 + 0.015), (-y, y), (0, z), "base", frame)
            pieces.append(end.fine("leg"))
    if rng.random() < 0.5:
        pieces.append(slab((-x, x), (y - 0.04, y - 0.02), (rng.uniform(0.1, 0.45), z), "base"))
    return pieces


@category(
    "bed|double bed|single bed",
    "frame|mattress|headboard|pillow",
    "leg",
    uses="sleep in|sleep on",
    large=True,
    finish="wood",
)
def bed(rng: Generator) -> list[Piece]:
    x, y, floor = (
        rng.uniform(0.45, 0.95),
        rng.uniform(0.95, 1.05),
        pick(rng, 0.02, rng.uniform(0.1, 0.25)),
    )
    deck = floor + rng.uniform(0.1, 0.22)
    z, drape = deck + rng.uniform(0.15, 0.3), pick(rng, -0.02, 0.03)
    pieces = [slab((-x, x), (-y, y), (floor, deck), "frame")]
    pieces += within("frame", legs(rng, x, y, floor + 0.02, "main", 0.05))
    soft, paint = {"squareness": 16, "plumpness": 0.06}, pick(rng, "paper", "label", "accent")
    span = (-x - drape, x + drape)
    pieces.append(pad(span, (-y - drape, y), (deck - 3 * drape, z), "mattress", paint, **soft))
    for _ in range(rng.integers(4)):  # rumpled covers
        at, size = rng.uniform(-0.5, 0.3, 2) * (x, y), rng.uniform(0.2, 0.45, 2) * (x, y)
        low, high = at - size, at + size
        hump = (low[0], high[0]), (low[1], high[1]), (z - 0.05, z + rng.uniform(0.02, 0.08))
        pieces.append(pad(*hump, "mattress", paint, squareness=3, plumpness=1))
    if rng.random() < 0.9:
        top = z + rng.uniform(0.25, 0.65)
        pieces.append(slab((-x, x), (y, y + rng.uniform(0.03, 0.1)), (floor, top), "headboard"))
    if rng.random() < 0.25:
        pieces.append(slab((-x, x), (-y - 0.07, -y - 0.03), (floor, z + 0.1), "frame"))
    pillow = [
        pad((-0.3, 0.3), (-0.2, 0.2), (0, 0.15), paint=pick(rng, "paper", "accent"), plumpness=0.7)
    ]
    for unit, spot in enumerate((-x / 2, x / 2) if x > 0.65 else (0,)):
        tilt = turn("z", rng.normal(0, 0.1)) @ turn("x", rng.uniform(0, 0.7))
        pieces += within("pillow", moved(pillow, tilt, (spot, y - 0.22, z + 0.02)), unit)
    return pieces


@category(
    "lamp|floor lamp|table lamp|desk lamp|light",
    "base|pole|shade",
    uses="light the room with",
    props="desk_lamp",
    large=True,
)
def lamp(rng: Generator) -> list[Piece]:
    standing = rng.random() < 0.5
    z, foot = (rng.uniform(1.1, 1.55), 0.15) if standing else (rng.uniform(0.2, 0.42), 0.08)
    foot, paint = foot * rng.uniform(0.8, 1.2), pick(rng, "metal", "dark", "wood", "main")
    wide, thin = foot * rng.uniform(1.1, 1.9), rng.uniform(0.008, 0.02)
    tall, t = wide * rng.uniform(0.9, 1.7), np.linspace(0, 1, 5)
    taper = 1 - rng.uniform(0, 0.7) * t ** pick(rng, 1, 1, 2.5)
    shade = lathe(np.stack([wide * taper, tall * (t - 0.3)], 1), "shade")
    base = lathe([(foot, 0), (foot, 0.02), (thin, rng.uniform(0.025, 0.08))], "base", paint)
    if rng.random() < 0.65:
        return [base, rod((0, 0, 0), (0, 0, z), thin, "pole", paint), shade.moved(offset=(0, 0, z))]
    elbow, head = (0, rng.uniform(0, 0.1), z * 0.75), (0, -rng.uniform(0.1, 0.25), z + 0.1)
    arms = [rod((0, 0, 0), elbow, thin, "pole", paint), rod(elbow, head, thin, "pole", paint)]
    return [base, *arms, shade.moved(turn("x", -rng.uniform(0, 0.9)) * 0.65, head)]


@category(
    "door|room door|front door",
    "panel|frame",
    "handle|knob",
    uses="leave the room through",
    large=True,
    finish="white",
    printed=0.03,
)
def door(rng: Generator) -> list[Piece]:
    """Shut or ajar, on the face of a wall."""
    x, z, trim = rng.uniform(0.36, 0.5), rng.uniform(1.95, 2.15), rng.uniform(0.05, 0.12)
    out, paint = rng.uniform(0.015, 0.07), pick(rng, "main", "main", "wood", "paper", "accent")
    pieces = [
        slab(span, (-out, 0), (0, z), "frame", paint) for span in ((-x - trim, -x), (x, x + trim))
    ]
    pieces.append(slab((-x - trim, x + trim), (-out, 0), (z, z + trim), "frame", paint))
    pieces.append(slab((-x, x), (-0.002, 0), (0, z), "frame", "dark"))
    leaf = [slab((0.004, 2 * x - 0.004), (-0.012, 0), (0.008, z - 0.004))]
    if rng.random() < 0.5:
        edges, paint = (
            np.linspace(0.1, z - 0.05, rng.integers(2, 5)),
            pick(rng, "main", "main", "paper"),
        )
        for low, high in itertools.pairwise(edges):
            leaf.append(
                slab((0.12, 2 * x - 0.12), (-0.02, 0), (low + 0.06, high - 0.06), paint=paint)
            )
    at, height, paint = 2 * x - 0.065, rng.uniform(0.92, 1.1), pick(rng, "metal", "metal", "dark")
    if rng.random() < 0.6:
        tip = (at - rng.uniform(0.1, 0.14), -0.065, height)
        lever = [
            rod((at, 0, height), (at, -0.07, height), 0.011, paint=paint),
            rod((at, -0.065, height), tip, 0.01, paint=paint),
            rod((at, 0, height), (at, -0.02, height), 0.026, paint=paint),
        ]
        leaf += [piece.fine("handle") for piece in lever]
    else:
        pull = pull_style(rng, knobs=0.7)(0, 0, 0.25, True)
        leaf += moved(pull, np.eye(3) * 1.5, (at, -0.012, height))
    swing = -rng.uniform(0.2, 1.5) if rng.random() < 0.2 else 0.0
    pieces += within("panel", moved(leaf, turn("z", swing), (-x, -0.002, 0)))
    return moved(pieces, HALF_TURN @ np.diag([1, -1, 1])) if rng.random() < 0.5 else pieces
