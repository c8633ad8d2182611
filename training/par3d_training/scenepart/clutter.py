"""Things that must never be a target: odds and ends, people, hands and robots."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from numpy.random import Generator

from par3d_training.scenepart.components import lump
from par3d_training.scenepart.meshes import (
    Piece,
    block,
    cylinder,
    lathe,
    moved,
    pad,
    pick,
    rod,
    slab,
    sweep,
    turn,
)
from par3d_training.scenepart.props import laid_flat, resized


def _heap(rng: Generator, size: float) -> list[Piece]:
    """Lumps stuck together: a toy, a cloth or a bag."""
    return [
        lump(
            rng,
            size * rng.uniform(0.25, 1),
            rng.uniform(1.5, 6),
            pick(rng, "main", "main", "accent"),
        ).moved(
            turn("z", rng.uniform(0, 6.3)) @ turn("x", pick(rng, 0, rng.uniform(0, 3))),
            rng.uniform(-0.8, 0.8, 3) * (1.3, 0.7, 0.8) * size,
        )
        for _ in range(rng.integers(2, 6))
    ]


def small_clutter(rng: Generator, props: list[Piece]) -> list[Piece]:
    """A prop, a toy, a phone, a cable or a roll of tape."""
    if props and rng.random() < 0.55:
        prop = pick(rng, *props)
        longest = np.clip(np.ptp(prop.vertices, axis=0).max(), 0.06, 0.26) * rng.uniform(0.8, 1.2)
        return [resized(laid_flat(prop) if rng.random() < 0.5 else prop, longest)]
    style = rng.random()
    if style < 0.15:
        return [block(rng.uniform(0.05, 0.17), rng.uniform(0.03, 0.075), rng.uniform(0.006, 0.02))]
    if style < 0.3:
        heading = np.cumsum(rng.normal(rng.normal(0, 0.2), 0.35, 20))
        path = np.cumsum(np.stack([np.cos(heading), np.sin(heading)], 1), 0) * 0.017
        girth = rng.uniform(0.004, 0.012)
        return [sweep(path, girth, girth).moved(turn("x", np.pi / 2))]
    if style < 0.37:
        outer, tall = rng.uniform(0.025, 0.055), rng.uniform(0.012, 0.04)
        inner = outer * rng.uniform(0.6, 0.85)
        return [lathe([(inner, 0), (outer, 0), (outer, tall), (inner, tall), (inner, 0)])]
    return _heap(rng, rng.uniform(0.025, 0.06))


def large_clutter(rng: Generator, props: list[Piece]) -> list[Piece]:
    """A large prop, a bag, a crate, a plant, a person or a robot."""
    if props and rng.random() < 0.4:
        return [resized(pick(rng, *props), rng.uniform(0.5, 1.5))]
    style = pick(rng, "bag", "bag", "crate", "plant", "person", "robot")
    if style == "bag":
        return _heap(rng, rng.uniform(0.16, 0.35))
    if style == "crate":
        return [block(rng.uniform(0.42, 0.7), *rng.uniform(0.15, 0.45, 2))]
    if style == "plant":
        tall = rng.uniform(0.6, 1.5)
        leaves = [
            lump(rng, 0.1, 2).moved(turn("x", rng.uniform(0, 3)) * (1, 1, 0.15), spot)
            for spot in rng.uniform((-0.25, -0.25, 0.4), (0.25, 0.25, tall), (18, 3))
        ]
        return [cylinder(0.13, 0, 0.25, paint="accent"), cylinder(0.015, 0, tall), *leaves]
    if style == "person":
        pieces = [pad((-0.21, 0.21), (-0.12, 0.12), (0.85, 1.5), squareness=3)]
        pieces.append(lump(rng, 0.1, 2, "wood").moved(offset=(0, 0, 1.62)))
        for side in (-1, 1):
            foot = (side * 0.12, rng.normal(0, 0.12), 0.03)
            pieces.append(rod((side * 0.09, 0, 0.9), foot, 0.085, paint="accent", taper=0.6))
            pieces.append(
                rod((side * 0.23, 0, 1.42), (side * 0.3, rng.normal(0, 0.2), 0.85), 0.045)
            )
        return pieces
    tip = np.array([0, -rng.uniform(0.3, 0.6), rng.uniform(0.3, 0.7)])
    return [cylinder(0.09, 0, 0.15), *moved(_arm(rng, -tip + (0, 0, 0.15)), offset=tip)]


def _arm(rng: Generator, shoulder: np.ndarray) -> list[Piece]:
    """A robot's links from a wrist on the origin to its shoulder."""
    girth, elbow = rng.uniform(0.035, 0.06), shoulder / 2 + (0, 0, rng.uniform(0.2, 0.4))
    joints = [np.zeros(3), np.array([0, 0, 0.12]), elbow, shoulder]
    pieces = [rod(start, end, girth) for start, end in pairwise(joints)]
    motor = rod((-girth * 1.3, 0, 0), (girth * 1.3, 0, 0), girth * 1.15, paint="accent")
    return pieces + [motor.moved(offset=joint) for joint in joints[1:]]


def reaching(rng: Generator) -> list[Piece]:
    """A gripper or a hand, whose fingertips are on the origin, and the arm behind it."""
    if rng.random() < 0.6:
        wide, long, gap = rng.uniform(0.04, 0.1), rng.uniform(0.045, 0.09), rng.uniform(0, 0.04)
        pieces = [pad((-wide, wide), (-0.03, 0.03), (long, long + rng.uniform(0.05, 0.1)))]
        for span in ((gap, gap + 0.015), (-gap - 0.015, -gap)):
            pieces.append(
                slab(span, (-0.01, 0.01), (0, long + 0.01), paint=pick(rng, "dark", "metal"))
            )
        pieces += moved(_arm(rng, np.array([0, 0.5, 0.1])), offset=(0, 0, long + 0.05))
        return moved(pieces, turn("x", -rng.uniform(0, 1.1)))
    curl, spread = rng.uniform(0, 0.05), rng.uniform(1, 1.7)
    pieces = [
        pad((-0.042, 0.042), (0.08, 0.18), (0.02, 0.052), paint="wood", squareness=3),
        rod((0, 0.17, 0.035), (0, 0.45, 0.07), 0.028, paint=pick(rng, "wood", "main"), taper=1.5),
        rod((0.035, 0.15, 0.03), (0.085, 0.08, 0.015), 0.011, paint="wood"),
    ]
    for x in np.linspace(-0.03, 0.03, 4):
        knuckles = [
            (x, 0.09, 0.037),
            (x * spread, 0.04, 0.04),
            (x * spread, curl, 0.04 - curl * 0.7),
        ]
        pieces += [rod(start, end, 0.009, paint="wood") for start, end in pairwise(knuckles)]
    return moved(pieces, turn("x", rng.uniform(0, 0.7)) @ turn("y", rng.normal(0, 0.5)))
