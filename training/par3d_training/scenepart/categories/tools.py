"""Hand tools, drawn in the x-z plane with their thin side along y."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from par3d_training.scenepart.category import category
from par3d_training.scenepart.components import ALONG, line, wavy
from par3d_training.scenepart.meshes import Piece, lathe, moved, pick, sweep, turn


def _crossed(half: list[Piece], opening: float) -> list[Piece]:
    """Two like halves on a pivot at the origin."""
    one = moved(half, turn("y", opening / 2))
    return one + moved(one, turn("x", np.pi))


@category(
    "hammer|claw hammer|mallet|rubber mallet|club hammer",
    "handle|head",
    uses="drive a nail with|hit a nail with",
    held_by="handle",
    props="brick_hammer|wooden_mallet",
    frequency=0.9,
    lying=1,
    finish="wood",
)
def hammer(rng: Generator) -> list[Piece]:
    """A claw, cross-peen or club hammer, or a mallet."""
    length, grip = rng.uniform(0.2, 0.33), rng.uniform(0.024, 0.036)
    slim = np.interp(ALONG, (0.5, 0.7), (1, rng.uniform(0.5, 1)))
    girth = wavy(rng, grip, 0.1) * slim
    pieces = [sweep(line((-length, 0), (0, 0)), girth, girth * rng.uniform(0.7, 0.9), "handle")]
    style = pick(rng, "claw", "claw", "peen", "mallet")
    half = rng.uniform(0.045, 0.07)
    size = rng.uniform(0.035, 0.06) if style == "mallet" else rng.uniform(0.022, 0.034)
    path, thickness = line((0, -half), (0, half)), np.full(8, size)
    if style != "mallet":
        thickness *= np.interp(
            ALONG, (0, 0.15, 0.3, 0.55, 1), (1, 1, rng.uniform(0.65, 1), 1, 0.15)
        )
    if style == "claw":
        path[:, 0] -= rng.uniform(0.01, 0.035) * np.clip(2 * ALONG - 1, 0, 1) ** 2
    paint = pick(rng, "metal", "metal", "dark", "dark", "main")
    return [*pieces, sweep(path, thickness, size, "head", paint, squareness=pick(rng, 2, 6))]


@category(
    "drill|power drill|cordless drill|electric drill|drill driver|hand drill",
    "body|handle|battery|chuck",
    "trigger",
    uses="make a hole with|bore holes with",
    lying=0.5,
    printed=0.5,
)
def drill(rng: Generator) -> list[Piece]:
    """A pistol-grip drill that stands on its battery, if it has one."""
    motor, grip = rng.uniform(0.046, 0.068), rng.uniform(0.08, 0.115)
    back, front = rng.uniform(0.035, 0.075), rng.uniform(0.06, 0.11)
    pack = rng.uniform(0.025, 0.06)
    axis, rake = pack + grip + motor / 2, rng.uniform(0.005, 0.035)
    nose = motor * np.interp(ALONG, (0, 0.12, 0.65, 1), (0.75, 1, 1, rng.uniform(0.7, 0.95)))
    handle_path = line((-rake, pack - 0.004), (0, axis - motor * 0.4))
    chuck, tip = rng.uniform(0.03, 0.046), front + rng.uniform(0.03, 0.06)
    chuck_girth = chuck * np.interp(ALONG, (0.6, 1), (1, rng.uniform(0.5, 0.9)))
    trigger = line((0.015, axis - motor / 2 - 0.013), (0.038, axis - motor / 2 - 0.011))
    grip_paint = pick(rng, "main", "dark")
    pieces = [
        sweep(
            line((-back, axis), (front, axis)),
            nose * rng.uniform(1, 1.15),
            nose,
            squareness=rng.uniform(2, 3),
        ),
        sweep(
            handle_path,
            wavy(rng, rng.uniform(0.038, 0.05), 0.1),
            rng.uniform(0.03, 0.04),
            "handle",
            grip_paint,
        ),
        sweep(trigger, 0.022, 0.015, "handle", "dark").fine("trigger"),
        sweep(line((front, axis), (tip, axis)), chuck_girth, chuck_girth, "chuck", "dark"),
    ]
    if rng.random() < 0.35:
        bit = line((tip, axis), (tip + rng.uniform(0.02, 0.08), axis))
        pieces.append(sweep(bit, 0.006, 0.006, "chuck", "metal"))
    half = rng.uniform(0.038, 0.062) if rng.random() < 0.85 else 0.028
    profile = [(0, 0), (half, 0), (half, pack * 0.7), (half * 0.75, pack), (0, pack)]
    paint = pick(rng, "main", "dark")
    battery = lathe(profile, "battery", paint, depth=rng.uniform(0.6, 0.8), squareness=6)
    return [*pieces, battery.moved(offset=(half * rng.uniform(0.1, 0.45) - rake, 0, 0))]


@category(
    "screwdriver|screw driver|phillips screwdriver|flathead screwdriver",
    "handle|shaft",
    "tip",
    uses="turn a screw with|tighten a screw with",
    held_by="handle",
    props="screwdriver",
    frequency=0.8,
    lying=1,
    printed=0.5,
)
def screwdriver(rng: Generator) -> list[Piece]:
    grip, length = rng.uniform(0.07, 0.125), rng.uniform(0.06, 0.17)
    girth = wavy(rng, rng.uniform(0.02, 0.037), 0.2) * np.array([0.75, 1, 1, 1, 1, 0.9, 0.8, 0.7])
    thin, paint = rng.uniform(0.005, 0.009), pick(rng, "metal", "metal", "dark")
    tip = line((length - 0.02, 0), (length, 0))
    return [
        sweep(line((-grip, 0), (0, 0)), girth, girth, "handle"),
        sweep(line((0, 0), (length - 0.02, 0)), thin, thin, "shaft", paint),
        sweep(tip, thin * 1.2, thin * (1 - 0.7 * ALONG), "shaft", paint).fine("tip"),
    ]


@category(
    "scissors|pair of scissors|shears|kitchen scissors",
    "handle|blade",
    uses="cut paper with",
    held_by="handle",
    frequency=0.8,
    lying=1,
    printed=0,
)
def scissors(rng: Generator) -> list[Piece]:
    length, shank = rng.uniform(0.06, 0.125), rng.uniform(0.015, 0.04)
    long, wide, girth = (
        rng.uniform(0.016, 0.036),
        rng.uniform(0.012, 0.02),
        rng.uniform(0.006, 0.012),
    )
    angle = np.linspace(0, 2 * np.pi, 14)
    ring = np.stack([long * (np.cos(angle) - 1) - shank, wide * (np.sin(angle) + 1) + 0.003], 1)
    breadth = rng.uniform(0.011, 0.02) * (1 - 0.8 * ALONG**2)
    half = [
        sweep(line((-0.008, 0), (length, 0)), breadth, 0.003, "blade", "metal"),
        sweep(line((-0.008, 0), (-shank - 0.004, wide * 0.6)), girth * 1.2, girth, "handle"),
        sweep(ring, girth, girth * rng.uniform(1, 1.4), "handle"),
    ]
    return _crossed(half, pick(rng, 0, 0, rng.uniform(0, 0.8)))


@category(
    "pliers|pair of pliers|pincers|wire cutters|needle-nose pliers",
    "handle|jaws",
    uses="bend wire with|pull a nail with",
    held_by="handle",
    props="^pliers",
    frequency=0.7,
    lying=1,
    printed=0.3,
)
def pliers(rng: Generator) -> list[Piece]:
    length, nose = rng.uniform(0.095, 0.16), rng.uniform(0.028, 0.075)
    girth, paint = rng.uniform(0.009, 0.017), pick(rng, "metal", "dark")
    arm = line((-0.018, 0.008), (-length, rng.uniform(0.016, 0.04)), rng.uniform(0.004, 0.014))
    jaw = rng.uniform(0.018, 0.028) * (1 - rng.uniform(0.4, 0.85) * ALONG**1.5)
    half = [
        sweep(line((-0.02, 0.005), (nose, -0.003)), jaw, 0.011, "jaws", paint, squareness=4),
        sweep(arm, girth, girth * rng.uniform(1, 1.4), "handle"),
    ]
    return _crossed(half, pick(rng, 0, rng.uniform(0, 0.45)))
