"""Desk things and fruit, and names whose shapes come from the props alone."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from par3d_training.scenepart.category import category
from par3d_training.scenepart.components import ALONG, line
from par3d_training.scenepart.meshes import (
    Piece,
    block,
    cylinder,
    moved,
    pad,
    pick,
    rod,
    slab,
    sweep,
    turn,
)

stapler = category("stapler", props="^stapler", frequency=0.15)(None)
wrench = category("wrench|spanner", props="^spanner", frequency=0.25, finish="metal")(None)
vase = category("vase|flower vase|urn", props="vase|pottery|_urn", frequency=0.4)(None)
mouse = category("mouse|computer mouse", props="computer_mouse", frequency=0.2, printed=0)(None)
brush = category("brush|paintbrush", props="^(paint|pastry_|fireplace_)?brush", frequency=0.25)(
    None
)
glass = category("wine glass|goblet", props="(wine|cocktail)_glass|goblet", frequency=0.2)(None)
rolling_pin = category("rolling pin", props="rolling_pin", frequency=0.12, finish="wood")(None)
keyboard = category("keyboard|computer keyboard", props="keyboard", frequency=0.2, printed=0)(None)
bench = category("bench", props="bench", large=True, finish="wood")(None)


@category(
    "laptop|notebook computer|laptop computer",
    "base|lid",
    "screen|keyboard|touchpad",
    uses="write an email on|browse the web on",
    frequency=0.5,
    printed=0,
    finish="metal",
)
def laptop(rng: Generator) -> list[Piece]:
    x, y, z = rng.uniform(0.14, 0.19), rng.uniform(0.19, 0.26), rng.uniform(0.01, 0.026)
    bezel, touch = rng.uniform(0.006, 0.022), rng.uniform(0.035, 0.06)
    keys = slab((0.015 - x, x - 0.015), (-y * 0.58, -y * 0.1), (z, z + 0.002), "base", "dark")
    touchpad = slab((-touch, touch), (-y * 0.95, -y * 0.65), (z, z + 0.0005), "base", "metal")
    paint = pick(rng, "dark", "dark", "label")
    screen = slab((bezel - x, x - bezel), (-0.001, 0), (bezel + 0.008, y - bezel), "lid", paint)
    lid = [slab((-x, x), (0, 0.007), (0, y), "lid"), screen.fine("screen")]
    return [
        slab((-x, x), (-y, 0), (0, z), "base"),
        keys.fine("keyboard"),
        touchpad.fine("touchpad"),
        *moved(lid, turn("x", rng.uniform(-0.7, 0.25)), (0, 0, z)),
    ]


@category(
    "monitor|computer screen|display|tv|television",
    "panel|base",
    "screen",
    uses="watch a film on",
    props="computer_screen",
    large=True,
    printed=0,
)
def monitor(rng: Generator) -> list[Piece]:
    x, low, bezel = rng.uniform(0.19, 0.5), rng.uniform(0.05, 0.18), rng.uniform(0.008, 0.03)
    high, foot = low + x * rng.uniform(1.12, 1.6), rng.uniform(0.08, 0.14)
    screen = slab((bezel - x, x - bezel), (-0.001, 0), (low + bezel, high - bezel), "panel", "dark")
    return [
        slab((-x, x), (0, rng.uniform(0.02, 0.06)), (low, high), "panel"),
        screen.fine("screen"),
        rod((0, 0.06, 0), (0, 0.06, low + 0.1), rng.uniform(0.02, 0.045), "base", sides=4),
        pad(
            (-foot, foot), (0.04 - foot, 0.04 + foot), (0, 0.02), "base", squareness=pick(rng, 2, 8)
        ),
    ]


@category(
    "book|notebook|paperback|textbook", uses="read", props="^book_", frequency=0.8, printed=0.7
)
def book(rng: Generator) -> list[Piece]:
    x, z = rng.uniform(0.16, 0.29), rng.uniform(0.008, 0.036)
    y = x * rng.uniform(0.6, 0.8)
    pages = slab((-x / 2 - 1e-3, x / 2 + 1e-3), (-y / 2 - 1e-3, y / 2 - 0.004), (0.002, z - 0.002))
    return [Piece(pages.vertices, pages.faces, paint="paper"), block(x, y, z)]


@category(
    "pen|marker|pencil|felt pen", uses="write with", props="^pen(_0|cil)|crayon", frequency=0.6
)
def pen(rng: Generator) -> list[Piece]:
    radius, length = rng.uniform(0.004, 0.011), rng.uniform(0.08, 0.12)
    pieces = [
        cylinder(radius, 0, length),
        cylinder(radius * 1.1, length, length * 1.35, paint="accent"),
    ]
    return pieces if radius > 0.008 and rng.random() < 0.3 else moved(pieces, turn("y", np.pi / 2))


@category(
    "fruit|apple|orange|lemon|peach|piece of fruit",
    props="^(apple|lemon)$",
    frequency=0.5,
    printed=0.05,
)
def fruit(rng: Generator) -> list[Piece]:
    """Round fruit, which depth and a randomised colour cannot tell apart."""
    x, y, z = rng.uniform(0.027, 0.044) * rng.uniform((0.95, 0.95, 0.85), (1.25, 1.05, 1.1))
    return [pad((-x, x), (-y, y), (-z, z), squareness=2, plumpness=rng.uniform(0.75, 1))]


@category("banana", frequency=0.3, lying=1, printed=0.05)
def banana(rng: Generator) -> list[Piece]:
    path = line((0, 0), (rng.uniform(0.14, 0.21), 0), rng.uniform(0.02, 0.05))
    girth = rng.uniform(0.03, 0.04) * np.interp(
        ALONG, (0, 0.14, 0.3, 0.8, 1), (0.3, 0.6, 1, 1, 0.3)
    )
    return [sweep(path, girth, girth)]
