"""Chairs, stools and sofas. They face -y."""

from __future__ import annotations

import itertools
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from par3d_training.scenepart.category import category
from par3d_training.scenepart.components import legs, line, pedestal
from par3d_training.scenepart.meshes import (
    Piece,
    moved,
    pad,
    pick,
    rod,
    slab,
    sweep,
    turn,
    within,
)


def _upright_pad(rng: Generator, x: float, z: tuple[float, float], thick: float) -> Piece:
    """A board or cushion in the x-z plane, from oval to square."""
    shape = pick(rng, rng.uniform(2.3, 4), rng.uniform(4, 12))
    flat = pad((-x, x), z, (-thick / 2, thick / 2), squareness=shape, plumpness=0.15)
    return flat.moved(turn("x", np.pi / 2))


def _leaning_back(
    rng: Generator, pieces: list[Piece], x: float, at: tuple[float, float]
) -> list[Piece]:
    """Curve, taper and rake a back that is drawn flat on the origin, and set it at (y, z)."""
    curve, taper = pick(rng, 0, rng.uniform(0, 0.08)), rng.uniform(-0.45, 0.25)
    shaped = []
    for piece in pieces:
        across, depth, up = piece.vertices.T
        bent = [across * (1 + taper * up * 0.7), depth + curve * (1 - (across / x) ** 2), up]
        shaped.append(replace(piece, vertices=np.stack(bent, 1)))
    return within("back", moved(shaped, turn("x", -rng.uniform(0, 0.28)), (0, *at)))


def _open_back(rng: Generator, x: float, tall: float, paint: str) -> list[Piece]:
    """Two posts with rails, slats, a splat or a panel between them."""
    post, sides = rng.uniform(0.01, 0.026), pick(rng, 4, 4, 8)
    pieces = [
        rod((side * x, 0, -0.02), (side * x, 0, tall), post, paint=paint, sides=sides)
        for side in (-1, 1)
    ]

    def rail(z: float, height: float, bow: float = 0.0) -> Piece:
        return sweep(line((-x, z), (x, z), bow), height, 0.02, paint=paint, squareness=6)

    style = pick(rng, "ladder", "slats", "slats", "splat", "panel", "panel", "cross")
    if style == "panel":
        low = tall * rng.uniform(0.1, 0.65)
        return [*pieces, _upright_pad(rng, x + post, (low, tall + 0.02), rng.uniform(0.015, 0.06))]
    low, high = tall * rng.uniform(0.08, 0.3), tall - 0.03
    pieces += [rail(high, rng.uniform(0.035, 0.12), rng.uniform(0, 0.03)), rail(low, 0.035)]
    if style == "ladder" or rng.random() < 0.2:
        height = rng.uniform(0.02, 0.05)
        pieces += [rail(z, height) for z in np.linspace(low, high, rng.integers(3, 7))[1:-1]]
    if style in ("slats", "splat"):
        count = 1 if style == "splat" else rng.integers(2, 7)
        half = x / (count + 1) * rng.uniform(0.25, 0.7)
        for spot in np.linspace(-x, x, count + 2)[1:-1]:
            pieces.append(
                slab((spot - half, spot + half), (-0.007, 0.007), (low, high), paint=paint)
            )
    if style == "cross":
        pieces += [rod((s * x, 0, low), (-s * x, 0, high), 0.016, paint=paint) for s in (-1, 1)]
    return pieces


def _armrests(rng: Generator, x: float, y: float, seat: float, paint: str) -> list[Piece]:
    top, half = seat + rng.uniform(0.17, 0.25), rng.uniform(0.015, 0.04)
    posts = pick(rng, (0.0,), (-0.6,), (-0.6, 0.7))
    front, back = -y * rng.uniform(0.5, 0.9), y * pick(rng, 0.6, 1.1)
    arm = [pad((x - half, x + half), (front, back), (top - 0.015, top + 0.015), paint=paint)]
    arm += [
        rod((x - 0.01, y * at, seat - 0.03), (x, y * at, top), 0.015, paint=paint) for at in posts
    ]
    return within("armrest", arm) + within("armrest", moved(arm, np.diag([-1, 1, 1])), 1)


@category(
    "chair|dining chair|kitchen chair|wooden chair",
    "seat|back|base|armrest",
    "leg",
    uses="sit on",
    props="folding_chair|bog_chair",
    large=True,
    finish="wood",
)
def chair(rng: Generator) -> list[Piece]:
    x, y, z = rng.uniform(0.18, 0.26), rng.uniform(0.18, 0.25), rng.uniform(0.41, 0.5)
    frame, thick = (
        pick(rng, "main", "main", "main", "wood", "metal", "dark"),
        rng.uniform(0.02, 0.09),
    )
    shape, tall = pick(rng, 2.3, 4, 8, 14), rng.uniform(0.3, 0.62)
    paint = pick(rng, "main", "main", "main", "accent")
    pieces = [
        pad((-x, x), (-y, y), (z - thick, z), "seat", paint, squareness=shape, plumpness=0.12)
    ]
    inset, under = 0.78 if shape < 3 else 0.95, z - thick * 0.7
    style = rng.random()
    if style < 0.84:
        pieces += legs(rng, x * inset, y * inset, under, frame, 0.03)
        if rng.random() < 0.4:
            apron = (-x * 0.85, x * 0.85), (-y * 0.85, y * 0.85), (under - 0.05, under)
            pieces.append(slab(*apron, "seat", frame))
    elif style < 0.94:  # on runners
        for side in (-x * 0.9, x * 0.9):
            bends = [(side, y, 0.012), (side, -y, 0.012), (side, -y, under), (side, y, under)]
            pieces += [rod(bends[at], bends[at + 1], 0.012, "base", "metal") for at in range(3)]
    else:
        pieces += pedestal(rng, 0.24, under, frame)
    if rng.random() < 0.65:
        back = _open_back(rng, x * inset - 0.01, tall, frame)
    else:
        back = [_upright_pad(rng, x, (-0.05, tall), rng.uniform(0.012, 0.07))]
    pieces += _leaning_back(rng, back, x, (y * inset - 0.015, z))
    return pieces + (_armrests(rng, x + 0.02, y, z, frame) if rng.random() < 0.2 else [])


@category(
    "office chair|swivel chair|desk chair|computer chair",
    "seat|back|base|armrest",
    "wheel|headrest",
    kind_of="chair",
    large=True,
)
def office_chair(rng: Generator) -> list[Piece]:
    x, y, z = rng.uniform(0.21, 0.28), rng.uniform(0.2, 0.26), rng.uniform(0.42, 0.56)
    frame, thick = pick(rng, "dark", "dark", "dark", "metal"), rng.uniform(0.05, 0.11)
    reach, hub, girth = rng.uniform(0.26, 0.35), rng.uniform(0.09, 0.19), rng.uniform(0.016, 0.028)
    pieces = [
        pad((-x, x), (-y, y), (z - thick, z), "seat", squareness=rng.uniform(2.5, 6)),
        rod((0, 0, hub - 0.04), (0, 0, z - thick), rng.uniform(0.022, 0.036), "base", frame),
        slab((-0.08, 0.08), (-0.1, 0.14), (z - thick - 0.06, z - thick + 0.01), "base", "dark"),
    ]
    spoke = rod((0, 0, hub), (reach, 0, 0.075), girth, "base", frame, taper=0.7)
    wheel = rod((reach, -0.025, 0.03), (reach, 0.025, 0.03), 0.03, "base", "dark")
    for item, angle in enumerate(rng.uniform(0, 1.3) + np.arange(5) * 0.4 * np.pi):
        pieces += moved([spoke, wheel.fine("wheel", item)], turn("z", angle))
    low, wide = pick(rng, 0, rng.uniform(0.03, 0.16)), x * rng.uniform(0.8, 1.02)
    tall = low + rng.uniform(0.3, 0.62)
    back = [
        _upright_pad(rng, wide, (low, tall), rng.uniform(0.04, 0.1)),
        slab((-0.035, 0.035), (0.03, 0.06), (-thick - 0.03, low + 0.2), paint="dark"),
    ]
    if tall > 0.5 and rng.random() < 0.35:
        back.append(_upright_pad(rng, 0.14, (tall + 0.02, tall + 0.18), 0.06).fine("headrest"))
    pieces += _leaning_back(rng, back, wide, (y, z))
    return pieces + (_armrests(rng, x + 0.035, y, z, "dark") if rng.random() < 0.6 else [])


@category(
    "stool|bar stool|footstool",
    "seat|base",
    "leg",
    props="stool(_0|$)",
    large=True,
    finish="wood",
)
def stool(rng: Generator) -> list[Piece]:
    x, z, shape = rng.uniform(0.14, 0.21), rng.uniform(0.38, 0.78), pick(rng, 2, 2, 8)
    thick, frame = rng.uniform(0.025, 0.08), pick(rng, "main", "metal", "wood", "dark")
    seat = pad((-x, x), (-x, x), (z - thick, z), "seat", squareness=shape, plumpness=0.15)
    if rng.random() < 0.25:
        return [seat, *pedestal(rng, x * 1.1, z - thick, frame)]
    return [seat, *legs(rng, x * 0.72, x * 0.72, z - thick / 2, frame, 0.024)]


def _upholstered(rng: Generator, x: float, places: int, tall: float) -> list[Piece]:
    y, z, floor = (
        rng.uniform(0.33, 0.48),
        rng.uniform(0.38, 0.48),
        pick(rng, 0.04, rng.uniform(0.06, 0.24)),
    )
    soft = {"squareness": rng.uniform(5, 14), "plumpness": rng.uniform(0.08, 0.35)}
    arm, thick, top = rng.uniform(0.07, 0.22), rng.uniform(0.1, 0.22), z + rng.uniform(0.1, 0.27)
    frame, edges = pick(rng, "wood", "dark", "metal"), np.linspace(-x, x, places + 1)
    pieces = [slab((-x, x), (0.02 - y, y), (floor, z - 0.12), "seat")]
    pieces += legs(rng, x + arm / 2, y * 0.92, floor + 0.02, frame, 0.035)
    back = [_upright_pad(rng, x + arm * 0.7, (floor - z, tall), thick)]
    if rng.random() < 0.6:
        back = [
            pad(
                (-x - arm, x + arm),
                (-thick / 2, thick / 2),
                (floor - z, tall),
                "back",
                "main",
                **soft,
            )
        ]
    plump = rng.random() < 0.5
    for left, right in itertools.pairwise(edges):
        pieces.append(pad((left, right), (-y, y - 0.05), (z - 0.16, z), "seat", "main", **soft))
        if plump:
            back.append(pad((left, right), (-thick / 2 - 0.12, 0), (0, tall + 0.03)))
    if places == 1 and tall > 0.5 and rng.random() < 0.6:  # wings
        for side in (-x - 0.04, x + 0.04):
            back.append(pad((side - 0.04, side + 0.04), (-0.26, 0), (top - z, tall - 0.02)))
    pieces += within("back", moved(back, turn("x", -rng.uniform(0, 0.2)), (0, y, z)))
    if rng.random() < 0.15:
        return pieces + _armrests(rng, x + 0.03, y, z, frame)
    rest = [pad((x - 0.02, x + arm), (-y, y + 0.05), (floor, top), "armrest", "main", **soft)]
    if rng.random() < 0.3:  # rolled
        rest.append(rod((x + arm * 0.6, -y, top - 0.04), (x + arm * 0.6, y, top - 0.04), arm * 0.6))
    return pieces + within("armrest", rest) + within("armrest", moved(rest, np.diag([-1, 1, 1])), 1)


@category(
    "armchair|easy chair|lounge chair|arm chair",
    "seat|back|base|armrest",
    "leg",
    kind_of="chair",
    props="lounge_chair",
    large=True,
    printed=0.25,
)
def armchair(rng: Generator) -> list[Piece]:
    return _upholstered(rng, rng.uniform(0.23, 0.33), 1, rng.uniform(0.3, 0.72))


@category(
    "sofa|couch|settee",
    "seat|back|base|armrest",
    "leg",
    uses="lounge on",
    large=True,
    printed=0.25,
)
def sofa(rng: Generator) -> list[Piece]:
    return _upholstered(rng, rng.uniform(0.55, 1.0), pick(rng, 1, 2, 2, 3), rng.uniform(0.28, 0.5))
