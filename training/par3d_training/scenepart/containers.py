"""Mugs, bowls, pans, bottles, cans and boxes, standing on the origin."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from par3d_training.scenepart.meshes import Piece, block, cylinder, lathe, prism, sweep

_RIM_HEIGHT = 0.012


def _open_vessel(
    rng: Generator, radius: np.ndarray, height: np.ndarray, **shape: float
) -> list[Piece]:
    """A thin wall along an outer profile, whose top band is the rim."""
    wall, top = rng.uniform(0.002, 0.006), height[-1]
    along = np.append(0, np.cumsum(np.hypot(np.diff(radius), np.diff(height))))
    stations = np.append(np.linspace(0, along[-1] - _RIM_HEIGHT, 8), along[-1])
    outer = np.stack([np.interp(stations, along, radius), np.interp(stations, along, height)], 1)
    inner = np.stack([outer[:, 0] - wall, np.maximum(outer[:, 1], 0.006)], 1)
    pieces = [
        lathe([(0, 0), *outer[:-1]], "body", "main", **shape),
        lathe([outer[-2], outer[-1], inner[-1], inner[-2]], "rim", "main", **shape),
        lathe([(0, 0.006), *inner[:-1]], "body", "inside", **shape),
    ]
    if rng.random() < 0.1:  # something to drink or eat
        level = top * rng.uniform(0.3, 0.8)
        surface = [(0, level), (np.interp(level, height, radius) - wall, level)]
        pieces.append(lathe(surface, "body", "dark", **shape))
    return pieces


def _loop(
    rng: Generator, lower: tuple[float, float], upper: tuple[float, float], reach: float
) -> np.ndarray:
    """A handle's path between two (x, z) points on a wall: a C, a D or an ear."""
    angle = np.linspace(-np.pi / 2, np.pi / 2, 13)
    power = rng.uniform(0.45, 1.1)
    along = 0.5 + 0.5 * np.sign(angle) * np.abs(np.sin(angle)) ** power
    out = np.abs(np.cos(angle)) ** power * (1 + rng.uniform(-0.1, 0.8) * (along - 0.5))
    path = np.asarray(lower) + along[:, None] * np.subtract(upper, lower)
    return path + (out * reach)[:, None] * (1, rng.uniform(-0.1, 0.35))


def mug(rng: Generator) -> list[Piece]:
    """A mug, or one time in five a cup without a handle."""
    handled = rng.random() < 0.8
    top = rng.uniform(0.033, 0.054) if handled else rng.uniform(0.03, 0.046)
    tall = float(np.clip(top * rng.uniform(1.6, 3.0 if handled else 3.3), 0.06, 0.145))
    foot = rng.choice(
        [rng.uniform(0.92, 1.08), rng.uniform(0.58, 0.92)],
        p=(0.55, 0.45) if handled else (0.2, 0.8),
    )
    t = np.linspace(0, 1, 10)
    radius = top * (foot + (1 - foot) * (1 - (1 - t) ** rng.choice([1, 1, 2, 3.5])))
    radius += top * rng.choice([0, rng.uniform(-0.08, 0.16)]) * np.sin(np.pi * t)
    radius[-1] += rng.choice([0, 0, rng.uniform(0, 0.004)])
    pieces = _open_vessel(rng, radius, t * tall, squareness=rng.choice([2] * 15 + [3.5]))
    if handled:
        high = rng.uniform(0.75, 0.93)
        low = min(rng.uniform(0.12, 0.52), high - 0.028 / tall)
        lower, upper = ((float(np.interp(z, t, radius)) - 0.001, z * tall) for z in (low, high))
        path = _loop(rng, lower, upper, rng.uniform(0.02, 0.042))
        paint = "main" if rng.random() < 0.85 else "accent"
        section = rng.uniform(0.005, 0.011), rng.uniform(0.009, 0.02)
        pieces.append(sweep(path, *section, "handle", paint, squareness=rng.uniform(2, 3)))
    return pieces


def bowl(rng: Generator) -> list[Piece]:
    top = rng.uniform(0.058, 0.125)
    tall = min(top * rng.uniform(0.5, 1.0), 0.11)
    t, foot = np.linspace(0, 1, 12) ** 1.5, rng.uniform(0.3, 0.6)
    radius = top * (
        foot + (1 - foot) * (1 - (1 - t) ** rng.uniform(1.1, 2.6)) ** rng.uniform(0.6, 1)
    )
    radius[-1] += rng.choice([0, 0, rng.uniform(0, 0.01)])
    return _open_vessel(rng, radius, t * tall, squareness=rng.choice([2] * 9 + [3.5]))


def pan(rng: Generator) -> list[Piece]:
    """A frying pan or a saucepan."""
    frying = rng.random() < 0.6
    top = rng.uniform(0.085, 0.14) if frying else rng.uniform(0.065, 0.1)
    tall = rng.uniform(0.03, 0.06) if frying else rng.uniform(0.06, 0.11)
    t, foot = np.linspace(0, 1, 6), rng.uniform(0.7, 0.9) if frying else rng.uniform(0.9, 1)
    pieces = _open_vessel(rng, top * (1 - (1 - foot) * (1 - t) ** 2), t * tall)
    length = rng.uniform(0.12, 0.21)
    rise = rng.uniform(0, 0.3) * length * t ** rng.uniform(0.5, 1.2)
    path = np.stack([top - 0.003 + t * length, tall - 0.012 + rise], 1)
    width = rng.uniform(0.018, 0.034) * np.interp(
        t, (0, 0.4, 1), (rng.uniform(0.5, 1.1), 1, rng.uniform(0.8, 1.2))
    )
    paint = str(rng.choice(["dark", "metal", "main", "accent"]))
    return [*pieces, sweep(path, rng.uniform(0.006, 0.022), width, "handle", paint, squareness=3)]


def bottle(rng: Generator) -> list[Piece]:
    """A drink, wine, sauce or shampoo bottle, or a detergent bottle with a handle."""
    style = rng.choice(["drink", "wine", "flat", "handled"], p=(0.35, 0.12, 0.33, 0.2))
    radius = rng.uniform(0.05, 0.085) if style == "handled" else rng.uniform(0.026, 0.05)
    trunk = rng.uniform(0.09, 0.19)
    shoulder = rng.uniform(0.05, 0.11) if style == "handled" else rng.uniform(0.015, 0.08)
    neck = rng.uniform(0.05, 0.1) if style == "wine" else rng.uniform(0.003, 0.02)
    mouth = rng.uniform(0.011, 0.017 if style in ("drink", "wine") else min(0.03, radius * 0.6))
    depth = 1.0 if style in ("drink", "wine") else min(1, rng.uniform(0.5, 1.15))
    t = np.linspace(0, 1, 7)
    wall = radius * (1 + rng.uniform(-0.14, 0.1) * np.sin(np.pi * t * rng.choice([0, 1, 2])))
    wall *= 1 + rng.uniform(-0.05, 0.12) * (t - 1)
    taper = mouth + (radius - mouth) * (1 - t[1:] ** rng.uniform(1, 3)) ** rng.uniform(0.6, 1.3)
    profile = [
        (0, 0),
        *zip(wall, t * trunk, strict=True),
        *zip(taper, trunk + t[1:] * shoulder, strict=True),
    ]
    depths = np.append(np.full(8, depth), depth + (1 - depth) * t[1:] ** 3)
    squareness = 2.0 if depth == 1 and rng.random() < 0.85 else rng.uniform(2, 4)
    base, top = trunk + shoulder, trunk + shoulder + neck
    pieces = [
        lathe(profile, depth=depths, squareness=squareness),
        cylinder(mouth, base, top, "neck" if neck > 0.03 else "body"),
    ]
    if rng.random() < 0.93:
        wide, tall = mouth + rng.uniform(0.001, 0.005), rng.uniform(0.013, 0.022 + mouth * 0.8)
        cap = [(0, top), (wide, top), (wide * rng.uniform(0.85, 1), top + tall)]
        if style == "flat" and rng.random() < 0.35:  # a nozzle
            cap += [(0.006, top + tall), (0.003, top + tall + rng.uniform(0.01, 0.025))]
        paint = "accent" if rng.random() < 0.8 else "main"
        pieces.append(lathe([*cap, (0, cap[-1][1])], "cap", paint))
    if style == "handled":
        lower = (radius * 0.88, trunk * rng.uniform(0.7, 1))
        path = _loop(rng, lower, (mouth * 0.8, base - 0.01), rng.uniform(0.02, 0.04))
        pieces.append(sweep(path, rng.uniform(0.014, 0.022), rng.uniform(0.018, 0.03), "handle"))
    return pieces


def can(rng: Generator) -> list[Piece]:
    """A drink can, a food tin (round or oblong) or a tall tube."""
    radius = rng.uniform(0.025, 0.055)
    tall = float(np.clip(radius * rng.uniform(0.9, 4.6), 0.03, 0.23))
    oblong = rng.random() < 0.13 and tall < 0.1
    shape = {"depth": rng.uniform(0.55, 0.75), "squareness": 5.0} if oblong else {}
    lip, sunk = radius * rng.choice([1.0, 1.03, 0.85]), tall - rng.uniform(0, 0.005)
    wall = [
        (0, 0),
        (min(lip, radius), 0),
        (radius, 0.008),
        (radius, tall - 0.012),
        (lip, tall - 0.002),
    ]
    lid = [wall[-1], (lip, tall), (lip - 0.002, tall), (lip - 0.003, sunk), (0, sunk)]
    paint = str(rng.choice(["metal", "metal", "accent", "main"]))
    return [lathe(wall, "body", "main", **shape), lathe(lid, "lid", paint, **shape)]


def box(rng: Generator) -> list[Piece]:
    """A packet on any of its faces, a drink carton, or an open box."""
    style = rng.random()
    if style < 0.15:
        x, y, z = rng.uniform(0.055, 0.1), rng.uniform(0.055, 0.1), rng.uniform(0.1, 0.21)
        gable = z + rng.uniform(0.015, 0.04)
        return [prism([(x, y, 0), (x, y, z), (x, 0.004, gable), (x, 0.004, gable + 0.012)])]
    sizes = rng.uniform(0.08, 0.27), rng.uniform(0.05, 0.18), rng.uniform(0.025, 0.085)
    x, y, z = rng.permutation(sizes) if rng.random() < 0.6 else sizes
    if style < 0.22 and min(x, y) > 0.07:
        return [
            prism([(x, y, 0), (x, y, z), (x - 0.006, y - 0.006, z), (x - 0.006, y - 0.006, 0.004)])
        ]
    return [block(x, y, z)]
