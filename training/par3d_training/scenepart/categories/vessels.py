"""Things that are open at the top, or poured from."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from par3d_training.scenepart.category import category
from par3d_training.scenepart.components import (
    ALONG,
    HALF_TURN,
    arch,
    domed_lid,
    loop,
    open_vessel,
    wavy,
)
from par3d_training.scenepart.meshes import Piece, lathe, moved, pick, sweep, turn, within

_T = np.linspace(0, 1, 10)


def _side_handle(
    rng: Generator, radius: np.ndarray, tall: float, reach: float, girth: float, paint: str
) -> Piece:
    high = rng.uniform(0.75, 0.93)
    low = min(rng.uniform(0.12, 0.52), high - 0.028 / tall)
    lower, upper = ((float(np.interp(z, _T, radius)) - 0.001, z * tall) for z in (low, high))
    section = girth * rng.uniform(0.005, 0.011), girth * rng.uniform(0.009, 0.02)
    path = loop(rng, lower, upper, reach)
    return sweep(path, *section, "handle", paint, squareness=rng.uniform(2, 3))


def _beak(rng: Generator, radius: float, tall: float, part: str) -> Piece:
    size = rng.uniform(0.03, 0.06)
    path = np.stack([radius - 0.01 + ALONG * size * 0.45, tall - size + ALONG * size * 0.9], 1)
    return sweep(path, 0.008 + 0.016 * ALONG, 0.012 + 0.02 * ALONG, part).moved(HALF_TURN)


def _spout(rng: Generator, radius: float, tall: float) -> Piece:
    reach, start = rng.uniform(0.035, 0.085), tall * rng.uniform(0.2, 0.55)
    bend = pick(rng, 0, rng.uniform(0, 0.13)) * np.sin(2 * np.pi * ALONG)
    rise = (tall * rng.uniform(0.8, 1.05) - start) * (ALONG - bend)
    path = np.stack([radius * 0.85 + (ALONG + bend) * (reach + radius * 0.15), start + rise], 1)
    girth = np.interp(ALONG, (0, 0.5, 1), (rng.uniform(0.02, 0.045), 0.02, rng.uniform(0.01, 0.02)))
    return sweep(path, girth, girth, "spout").moved(HALF_TURN)


@category(
    "mug|coffee mug|tea mug|ceramic mug|mug of coffee|mug of tea",
    "body|handle",
    "rim",
    uses="drink from|drink coffee from|drink tea from",
    props="coffee_cup",
    frequency=3.2,
    lying=0.06,
    upturned=0.05,
    printed=0.4,
)
def mug(rng: Generator) -> list[Piece]:
    """A mug whose handle is hidden looks like a cup, so the two are one class."""
    handled = rng.random() < 0.8
    top = rng.uniform(0.033, 0.058) if handled else rng.uniform(0.03, 0.046)
    tall = float(np.clip(top * rng.uniform(1.3, 3.0 if handled else 3.3), 0.055, 0.145))
    foot = rng.uniform(0.92, 1.1) if rng.random() < 0.2 + 0.3 * handled else rng.uniform(0.5, 0.92)
    radius = top * (foot + (1 - foot) * (1 - (1 - _T) ** pick(rng, 1, 1, 2, 3.5)))
    radius += top * pick(rng, 0, rng.uniform(-0.1, 0.18)) * np.sin(np.pi * _T)
    radius[-1] += pick(rng, 0, 0, rng.uniform(0, 0.004))
    pieces = open_vessel(rng, radius, _T * tall, squareness=3.5 if rng.random() < 0.06 else 2)
    if handled:
        paint = "main" if rng.random() < 0.85 else "accent"
        pieces.append(_side_handle(rng, radius, tall, rng.uniform(0.02, 0.044), 1, paint))
    return pieces


@category(
    "bowl|cereal bowl|soup bowl|salad bowl|mixing bowl|fruit bowl|rice bowl",
    details="rim",
    uses="eat soup from|mix a salad in|eat cereal from",
    props="^(wooden_|fruit_|dog_food_)?bowl(_0|$)",
    frequency=1.3,
    upturned=0.05,
    printed=0.2,
)
def bowl(rng: Generator) -> list[Piece]:
    top = rng.uniform(0.055, 0.135)
    tall = min(top * rng.uniform(0.45, 1.0), 0.115)
    t, foot = np.linspace(0, 1, 12) ** 1.5, rng.uniform(0.3, 0.65)
    swell = (1 - (1 - t) ** rng.uniform(1.1, 2.6)) ** rng.uniform(0.6, 1)
    radius = top * (foot + (1 - foot) * swell)
    radius[-1] += pick(rng, 0, 0, rng.uniform(0, 0.012))
    return open_vessel(rng, radius, t * tall, squareness=3.5 if rng.random() < 0.1 else 2)


@category(
    "plate|dinner plate|dish|saucer",
    details="rim",
    uses="eat dinner from|serve food on",
    props="^(decorative_)?plate$",
    frequency=0.5,
    finish="white",
)
def plate(rng: Generator) -> list[Piece]:
    top, foot = rng.uniform(0.07, 0.135), rng.uniform(0.5, 0.8)
    radius = top * (foot + (1 - foot) * _T ** rng.uniform(0.7, 1.6))
    shape = 5 if rng.random() < 0.12 else 2
    return open_vessel(rng, radius, _T * rng.uniform(0.012, 0.028), 0.018, squareness=shape)


@category(
    "pan|frying pan|saucepan|skillet|frypan|cooking pan",
    "body|handle",
    "rim",
    uses="fry an egg in|fry things in",
    held_by="handle",
    frequency=0.7,
    printed=0.03,
    finish="metal",
)
def pan(rng: Generator) -> list[Piece]:
    frying = rng.random() < 0.6
    top = rng.uniform(0.085, 0.145) if frying else rng.uniform(0.06, 0.1)
    tall = rng.uniform(0.025, 0.07) if frying else rng.uniform(0.06, 0.12)
    foot = rng.uniform(0.6, 0.9) if frying else rng.uniform(0.85, 1)
    radius = top * (1 - (1 - foot) * (1 - _T) ** 2)
    pieces = open_vessel(rng, radius, _T * tall, squareness=5 if rng.random() < 0.08 else 2)
    length = rng.uniform(0.11, 0.22)
    rise = rng.uniform(0, 0.35) * length * ALONG ** rng.uniform(0.5, 1.2)
    path = np.stack([top - 0.003 + ALONG * length, tall - 0.012 + rise], 1)
    width = wavy(rng, rng.uniform(0.018, 0.034), 0.3)
    paint = pick(rng, "dark", "dark", "metal", "main", "accent", "wood")
    return [*pieces, sweep(path, rng.uniform(0.006, 0.024), width, "handle", paint, squareness=3)]


@category(
    "pot|cooking pot|stockpot|casserole|stew pot|soup pot",
    "body|handle|lid",
    "rim|knob",
    uses="cook pasta in|cook soup in",
    frequency=0.7,
    printed=0.05,
    finish="metal",
)
def pot(rng: Generator) -> list[Piece]:
    top = rng.uniform(0.075, 0.135)
    tall = top * rng.uniform(0.7, 1.6)
    radius = top * (
        1 - rng.uniform(0, 0.25) * (1 - _T) ** 3 + rng.uniform(0, 0.06) * np.sin(3 * _T)
    )
    pieces, paint = open_vessel(rng, radius, _T * tall), pick(rng, "main", "dark", "metal")
    path, girth = arch(rng, rng.uniform(0.028, 0.05), top * 0.92, rng.uniform(0.03, 0.05)), 0.012
    ear = sweep(path, girth * rng.uniform(0.6, 1.6), girth * rng.uniform(0.6, 1.2), paint=paint)
    ear = ear.moved(turn("x", np.pi / 2), (0, 0, tall * rng.uniform(0.75, 0.92)))
    pieces += within("handle", [ear]) + within("handle", [ear.moved(HALF_TURN)], 1)
    return pieces + (domed_lid(rng, radius[-1] + 0.002, tall, 1) if rng.random() < 0.55 else [])


@category(
    "jug|pitcher|water jug|milk jug|measuring jug|carafe",
    "body|handle",
    "rim|spout",
    uses="pour water from|pour juice from",
    frequency=0.8,
)
def jug(rng: Generator) -> list[Piece]:
    wide, tall = rng.uniform(0.048, 0.085), rng.uniform(0.14, 0.26)
    waist = pick(rng, (0.85, 0.9, 0.95, 1), (1, 1, 0.9, 0.85), (0.7, 1, 0.62, 0.72), (1, 1, 1, 1))
    knots = np.array(waist) * rng.uniform(0.92, 1.08, 4)
    radius = wide * np.polyval(np.polyfit((0, 0.3, 0.8, 1), knots, 3), _T)
    paint = pick(rng, "main", "main", "main", "dark", "accent")
    handle = _side_handle(rng, radius, tall, rng.uniform(0.035, 0.062), 1.6, paint)
    pieces = [
        *open_vessel(rng, radius, _T * tall),
        _beak(rng, radius[-1], tall, "body").fine("spout"),
    ]
    if rng.random() < 0.2:
        pieces += within("body", domed_lid(rng, radius[-1], tall, 0))
    return [*pieces, handle]


@category(
    "teapot|tea pot|china teapot|pot of tea",
    "body|handle|lid|spout",
    "knob",
    uses="brew tea in|serve tea from",
    frequency=0.8,
    printed=0.3,
    finish="white",
)
def teapot(rng: Generator) -> list[Piece]:
    wide = rng.uniform(0.052, 0.095)
    tall, mouth = wide * rng.uniform(1.0, 1.9), wide * rng.uniform(0.4, 0.65)
    foot = wide * rng.uniform(0.5, 0.9)
    chord = foot + (mouth - foot) * _T
    belly = np.abs(np.sin(np.pi * _T ** rng.uniform(0.6, 1.2))) ** rng.uniform(0.4, 0.9)
    radius = chord + (wide - chord) * belly
    body = lathe([(0, 0), *zip(radius, _T * tall, strict=True)])
    if rng.random() < 0.8:
        handle = _side_handle(rng, radius, tall, rng.uniform(0.035, 0.06), 1.2, "main")
    else:
        path = arch(rng, mouth + 0.012, tall * 0.9, rng.uniform(0.07, 0.1))
        handle = sweep(path, 0.009, 0.012, "handle", pick(rng, "wood", "dark", "metal"))
    return [body, handle, _spout(rng, wide, tall), *domed_lid(rng, mouth, tall, 0.95)]


@category(
    "kettle|electric kettle|tea kettle|water kettle",
    "body|handle|lid|spout",
    "knob",
    uses="boil water in|boil water with",
    held_by="handle",
    frequency=0.8,
    printed=0.03,
    finish="metal",
)
def kettle(rng: Generator) -> list[Piece]:
    """An electric jug, or a dome for the stove."""
    electric, paint = rng.random() < 0.6, pick(rng, "dark", "dark", "main", "metal")
    wide = rng.uniform(0.065, 0.085) if electric else rng.uniform(0.085, 0.11)
    tall = rng.uniform(0.17, 0.24) if electric else rng.uniform(0.1, 0.15)
    mouth = wide * (rng.uniform(0.65, 0.95) if electric else rng.uniform(0.4, 0.55))
    radius = wide + (mouth - wide) * _T ** rng.uniform(1, 3)
    pieces = [lathe([(0, 0), *zip(radius, _T * tall, strict=True)])]
    pieces += domed_lid(rng, mouth, tall, 0.4 if electric else 1)
    if not electric:
        path = arch(rng, mouth + 0.02, tall * 0.8, rng.uniform(0.09, 0.13))
        handle = sweep(path, rng.uniform(0.01, 0.02), rng.uniform(0.016, 0.028), "handle", paint)
        return [*pieces, handle, _spout(rng, wide * 0.9, tall)]
    pieces.append(lathe([(wide + 0.003, 0), (wide + 0.002, rng.uniform(0.01, 0.03))], paint=paint))
    spout = _beak(rng, mouth, tall, "spout") if rng.random() < 0.85 else _spout(rng, wide, tall)
    return [*pieces, spout, _side_handle(rng, radius, tall, rng.uniform(0.045, 0.07), 2.1, paint)]


@category(
    "bucket|pail|mop bucket",
    "body|handle",
    "rim",
    uses="carry water in",
    props="^bucket$",
    frequency=0.3,
    upturned=0.05,
)
def bucket(rng: Generator) -> list[Piece]:
    top, foot = rng.uniform(0.09, 0.16), rng.uniform(0.68, 0.92)
    tall, radius = top * rng.uniform(1.5, 2.1), top * (foot + (1 - foot) * _T)
    radius[-1] += rng.uniform(0, 0.01)
    path = arch(rng, radius[-1] + 0.004, 0, top * rng.uniform(1.1, 1.25))
    girth, paint = rng.uniform(0.005, 0.014), pick(rng, "metal", "main", "dark", "accent")
    bail = [sweep(path, min(girth, 0.007), girth, "handle", paint)]
    swing = turn("x", pick(rng, rng.uniform(-0.4, 0.4), rng.uniform(1.4, 1.9)))
    return open_vessel(rng, radius, _T * tall, 0.018) + moved(bail, swing, (0, 0, tall - 0.02))
