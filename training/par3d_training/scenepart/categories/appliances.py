"""Kitchen appliances. They face -y."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from par3d_training.scenepart.category import category
from par3d_training.scenepart.components import Fronts, arch, pull_style
from par3d_training.scenepart.meshes import (
    Piece,
    cylinder,
    lathe,
    moved,
    pick,
    rod,
    slab,
    sweep,
    turn,
    within,
)


def _dials(rng: Generator, spots: list[tuple[float, float]], y: float) -> list[Piece]:
    radius, paint = rng.uniform(0.014, 0.024), pick(rng, "dark", "metal", "paper")
    return [
        rod((x, y, z), (x, y - 0.025, z), radius, "panel", paint).fine("dial", item)
        for item, (x, z) in enumerate(spots)
    ]


@category(
    "fridge|refrigerator|freezer|fridge freezer",
    "body|door",
    "handle",
    uses="keep food cold in|keep milk cold in",
    large=True,
    finish="white",
    printed=0.05,
)
def fridge(rng: Generator) -> list[Piece]:
    x, y = pick(rng, rng.uniform(0.26, 0.33), rng.uniform(0.3, 0.46)), rng.uniform(0.26, 0.34)
    z, thick = rng.uniform(1.35, 2.0) if rng.random() < 0.85 else 0.86, rng.uniform(0.04, 0.07)
    split, pull, side = z * pick(rng, 0.38, 0.68), pull_style(rng, knobs=0), pick(rng, -1, 1)
    doors = [((-x, x), (0.06, split), side), ((-x, x), (split, z), side)]
    if x > 0.38:
        doors = [((-x, 0.0), (0.06, z), 1), ((0.0, x), (0.06, z), -1)]
    elif z < 1.5:
        doors = [((-x, x), (0.06, z), side)]
    pieces = [slab((-x, x), (-y, y), (0, z))]
    pieces.append(slab((0.01 - x, x - 0.01), (-y - 0.01, -y), (0, z - 0.01), paint="dark"))
    for unit, ((left, right), (low, high), edge) in enumerate(doors):
        face = slab((left + 0.004, right - 0.004), (0, thick), (low + 0.005, high - 0.005))
        at = (right - 0.05 if edge > 0 else left + 0.05), 0, np.clip(1.1, low + 0.2, high - 0.2)
        handle = moved(pull(0, 0, 0.25, True), np.eye(3) * 1.4, at)
        pieces += within("door", moved([face, *handle], offset=(0, -y - 0.01 - thick, 0)), unit)
    return pieces


@category(
    "microwave|microwave oven",
    "body|door|panel",
    "handle|dial|window",
    uses="heat food in|warm up leftovers in",
    props="microwave",
    large=True,
    finish="white",
    printed=0,
)
def microwave(rng: Generator) -> list[Piece]:
    x, y, z = rng.uniform(0.22, 0.3), rng.uniform(0.15, 0.21), rng.uniform(0.25, 0.34)
    split, front, paint = x - rng.uniform(0.09, 0.14), -y - 0.02, pick(rng, "main", "main", "dark")
    window = slab((0.04 - x, split - 0.06), (front - 0.001, -y), (0.05, z - 0.04), "door", "dark")
    pieces = [
        slab((-x, x), (-y, y), (0, z)),
        slab((-x, split - 0.003), (front, -y), (0.01, z), "door", paint),
        window.fine("window"),
        slab((split, x), (front, -y), (0.01, z), "panel", pick(rng, paint, "metal")),
    ]
    if rng.random() < 0.75:
        handle = pull_style(rng, knobs=0)(split - 0.03, z / 2, z * 0.8, True)
        pieces += within("door", moved(handle, offset=(0, front, 0)))
    heights = pick(rng, (), (0.3,), (0.3, 0.62))
    return pieces + _dials(rng, [((split + x) / 2, z * each) for each in heights], front)


@category(
    "stove|oven|cooker|range|gas stove",
    "body|top|door|panel",
    "handle|dial|burner|window",
    uses="cook on|bake a cake in",
    large=True,
    finish="white",
    printed=0,
)
def stove(rng: Generator) -> list[Piece]:
    x, y, z = rng.uniform(0.25, 0.42), rng.uniform(0.28, 0.33), rng.uniform(0.84, 0.9)
    low, high, front = rng.uniform(0.05, 0.22), z - rng.uniform(0.1, 0.15), -y - 0.025
    window = slab(
        (0.07 - x, x - 0.07), (front - 0.001, -y), (low + 0.08, high - 0.13), "door", "dark"
    )
    handle = pull_style(rng, knobs=0)(0, 0, 0.2, False)
    pieces = [
        slab((-x, x), (-y, y), (0, z)),
        slab((-x, x), (front, y), (z, z + 0.02), "top", pick(rng, "main", "dark", "metal")),
        slab((-x, x), (front, -y), (low, high - 0.008), "door"),
        window.fine("window"),
        slab((-x, x), (front, -y), (high, z), "panel", pick(rng, "main", "main", "dark", "metal")),
        *within("door", moved(handle, np.diag([x * 8, 1.4, 1.4]), (0, front, high - 0.06))),
    ]
    spots = np.linspace(-0.75 * x, 0.75 * x, rng.integers(3, 7))
    pieces += _dials(rng, [(spot, (high + z) / 2) for spot in spots], front)
    tall, paint = pick(rng, 0.004, 0.012, 0.03), pick(rng, "dark", "dark", "metal")
    for item, (a, b) in enumerate(((-1, -1), (1, -1), (-1, 1), (1, 1))):
        burner = cylinder(rng.uniform(0.065, 0.1), z + 0.02, z + 0.02 + tall, "top", paint)
        pieces.append(burner.moved(offset=(a * x * 0.5, b * y * 0.45, 0)).fine("burner", item))
    if rng.random() < 0.35:
        pieces.append(slab((-x, x), (y - 0.05, y), (z, z + rng.uniform(0.08, 0.22))))
    return pieces


@category(
    "sink|kitchen sink|washbasin|sink unit",
    "body|top|basin|tap|door",
    "handle|knob",
    uses="wash dishes in|wash my hands in",
    large=True,
    finish="white",
    printed=0.03,
)
def sink(rng: Generator) -> list[Piece]:
    x, y, z = rng.uniform(0.3, 0.65), rng.uniform(0.25, 0.31), rng.uniform(0.82, 0.9)
    wide, long, deep = rng.uniform(0.16, 0.25), y - 0.09, rng.uniform(0.12, 0.2)
    at, paint = rng.uniform(-1, 1) * (x - wide - 0.05), pick(rng, "main", "wood", "dark", "metal")
    profile = [(0, z - deep), (wide * 0.8, z - deep), (wide, z + 0.003), (wide + 0.03, z + 0.003)]
    basin = lathe(profile, "basin", pick(rng, "metal", "paper"), depth=long / wide, squareness=9)
    around = [((-x, at - wide), (-y, y)), ((at + wide, x), (-y, y))]
    around += [((-x, x), (-y, -long)), ((-x, x), (long, y))]
    pieces = [slab((-x, x), (0.02 - y, y), (0, z - deep - 0.01)), basin.moved(offset=(at, 0, 0))]
    for across, along in around:
        pieces.append(slab(across, along, (z - 0.03, z), "top", paint))
        pieces.append(
            slab(across, (max(along[0], 0.02 - y), along[1]), (z - deep - 0.01, z - 0.03))
        )
    reach, tall, girth = rng.uniform(0.06, 0.11), rng.uniform(0.06, 0.24), rng.uniform(0.02, 0.035)
    neck = arch(rng, reach, tall, rng.uniform(0.02, 0.1))[:-1] + np.array([reach, 0])
    tap = [
        sweep([(0, 0), *neck], girth, girth, paint="metal"),
        cylinder(0.026, 0, 0.06, paint="metal"),
    ]
    tap.append(rod((0, 0.02, 0.05), (0, 0.1, 0.09), 0.009, paint="metal").fine("handle"))
    pieces += within("tap", moved(tap, turn("z", rng.normal(-np.pi / 2, 0.3)), (at, y - 0.045, z)))
    return pieces + Fronts(rng, 0.02 - y).doors((-x, x), (0.1, z - 0.04), 1 + (x > 0.33))
