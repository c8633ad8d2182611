"""Cutlery and kitchen tools, along x."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from par3d_training.scenepart.category import category
from par3d_training.scenepart.components import ALONG, line, wavy
from par3d_training.scenepart.meshes import Piece, lathe, loft, pick, sweep


def _stem(rng: Generator, length: float, bulk: float, paint: str = "main") -> Piece:
    """A handle that lies on the table and ends at the origin."""
    path = line((-length, 0.002), (0, 0.007), rng.uniform(0.002, 0.012))
    width = np.interp(ALONG, (0, 0.15, 0.85), (0.012, rng.uniform(0.013, 0.022), 0.008))
    return sweep(path, bulk * rng.uniform(0.003, 0.007), width * bulk**0.4, "handle", paint)


@category(
    "knife|kitchen knife|chef's knife|bread knife|steak knife|paring knife|table knife",
    "handle|blade",
    uses="cut bread with|chop onions with|slice things with",
    held_by="handle",
    props="^(butter_)?knife$|cleaver",
    frequency=1.5,
    lying=1,
    printed=0.1,
    finish="wood",
)
def knife(rng: Generator) -> list[Piece]:
    """Of steel, plastic or wood. It is drawn on edge."""
    grip, length = rng.uniform(0.08, 0.14), rng.uniform(0.08, 0.22)
    grip_height, thick = rng.uniform(0.014, 0.032), rng.uniform(0.005, 0.022)
    height = float(np.clip(length * rng.uniform(0.12, 0.42), 0.016, 0.075))
    path = line((-grip, rng.uniform(-0.014, 0.004)), (0, 0), rng.uniform(0, 0.005))
    girth = wavy(rng, grip_height, 0.18)
    handle = sweep(path, girth, thick, "handle", squareness=rng.uniform(2, 5))
    t = 1 - (1 - ALONG) ** 1.5
    fullness = 1 - t ** pick(rng, 2, 2, 3, 3, 5, 5, 25)
    tip = grip_height / 2 - height * rng.uniform(0, 0.6)
    spine = tip + (grip_height / 2 - tip) * fullness
    edge = tip + (grip_height / 2 - height - tip) * fullness
    half = pick(rng, 0.001, 0.0015, 0.004) * (1 - 0.7 * t)
    corners = [(half, spine), (-half, spine), (0 * t, edge)]
    rings = np.stack([np.stack([t * length, y, z], 1) for y, z in corners], 1)
    return [handle, loft(rings, "blade", pick(rng, *["metal"] * 4, "main", "accent", "wood"))]


@category(
    "fork|dinner fork|table fork",
    "handle|head",
    uses="eat spaghetti with",
    held_by="handle",
    props="^fork$",
    frequency=0.6,
    printed=0,
    finish="metal",
)
def fork(rng: Generator) -> list[Piece]:
    length, wide, count = rng.uniform(0.055, 0.08), rng.uniform(0.022, 0.032), pick(rng, 3, 4, 4)
    paint, root = pick(rng, "main", "main", "metal"), length * 0.35
    neck = sweep(
        line((0, 0.007), (root, 0.002)), 0.003, wide * (0.3 + 0.7 * ALONG**0.6), "head", paint
    )
    tine = sweep(
        line((root, 0.002), (length, 0.012), -0.003), 0.003, wide / count * 0.65, "head", paint
    )
    tines = [tine.moved(offset=(0, y, 0)) for y in np.linspace(-0.42, 0.42, count) * wide]
    return [_stem(rng, rng.uniform(0.1, 0.15), pick(rng, 1, 1, 2)), neck, *tines]


@category(
    "spoon|teaspoon|tablespoon|soup spoon|wooden spoon|serving spoon",
    "handle|head",
    uses="stir with|eat soup with",
    held_by="handle",
    props="^(wooden_|rice_)?spoon$",
    frequency=0.8,
    printed=0,
    finish="metal",
)
def spoon(rng: Generator) -> list[Piece]:
    size = pick(rng, rng.uniform(0.75, 1.15), rng.uniform(0.9, 1.7))
    long, deep, t = 0.031 * size, rng.uniform(0.006, 0.012) * size, np.linspace(0, 1, 5)
    dish = lathe(np.stack([long * t, deep * t**2], 1), "head", depth=rng.uniform(0.6, 0.85))
    handle = _stem(rng, rng.uniform(0.11, 0.15) * size, pick(rng, 1, 2) * size)
    return [handle, dish.moved(offset=(long * 0.95, 0, 0))]


@category(
    "spatula|turner|fish slice|flipper",
    "handle|blade",
    uses="flip a pancake with|turn an egg with",
    held_by="handle",
    props="spatula|fish_slice",
    frequency=0.7,
    printed=0,
)
def spatula(rng: Generator) -> list[Piece]:
    length, wide, grip = rng.uniform(0.07, 0.12), rng.uniform(0.045, 0.095), rng.uniform(0.16, 0.25)
    crank, paint = (
        pick(rng, 0.004, rng.uniform(0.01, 0.04)),
        pick(rng, "main", "metal", "dark", "wood"),
    )
    path = np.stack([(ALONG - 1) * grip, np.interp(ALONG, (0, 0.75, 1), (0.008, crank, 0.003))], 1)
    slim = np.interp(ALONG, (0.5, 0.75), (1, rng.uniform(0.4, 1)))
    section = rng.uniform(0.007, 0.02) * slim, wavy(rng, rng.uniform(0.018, 0.03), 0.15) * slim
    width = wide * np.interp(ALONG, (0, 0.2, 1), (0.4, rng.uniform(0.7, 1), 1))
    flat = line((0, 0.003), (length, 0.003))
    blade = [sweep(flat, 0.004, width, "blade", paint, squareness=8)]
    if rng.random() < 0.4:  # slotted
        strip = sweep(flat, 0.004, wide / 6, "blade", paint, squareness=8)
        blade = [strip.moved(offset=(0, y * wide, 0)) for y in (-0.4, -0.13, 0.13, 0.4)]
        blade += [
            sweep(flat[ends], 0.004, wide, "blade", paint, squareness=8)
            for ends in ([0, 1], [6, 7])
        ]
    return [sweep(path, *section, "handle", squareness=3), *blade]
