"""Knives, hammers and drills, drawn in the x-z plane with their thin side along y."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from par3d_training.scenepart.meshes import Piece, lathe, loft, sweep

_ALONG = np.linspace(0, 1, 8)


def _wavy(rng: Generator, size: float, amount: float) -> np.ndarray:
    """A size that swells and narrows along a bar."""
    return size * np.interp(_ALONG, (0, 0.35, 0.7, 1), 1 + rng.uniform(-amount, amount, 4))


def _line(start: tuple[float, float], end: tuple[float, float], bow: float = 0.0) -> np.ndarray:
    path = np.asarray(start) + _ALONG[:, None] * np.subtract(end, start)
    path[:, 1] += bow * np.sin(np.pi * _ALONG)
    return path


def knife(rng: Generator) -> list[Piece]:
    grip, length = rng.uniform(0.085, 0.135), rng.uniform(0.08, 0.22)
    grip_height, thick = rng.uniform(0.016, 0.03), rng.uniform(0.01, 0.022)
    height = float(np.clip(length * rng.uniform(0.13, 0.36), 0.016, 0.07))
    path = _line((-grip, rng.uniform(-0.012, 0.003)), (0, 0), rng.uniform(0, 0.005))
    handle = sweep(
        path, _wavy(rng, grip_height, 0.18), thick, "handle", squareness=rng.uniform(2, 5)
    )
    t = 1 - (1 - _ALONG) ** 1.5
    fullness = 1 - t ** rng.choice([2, 3, 5, 25], p=(0.3, 0.35, 0.27, 0.08))
    tip = grip_height / 2 - height * rng.uniform(0, 0.6)
    spine = tip + (grip_height / 2 - tip) * fullness
    edge = tip + (grip_height / 2 - height - tip) * fullness
    half = rng.choice([0.001, 0.0015, 0.004]) * (1 - 0.7 * t)
    corners = [(half, spine), (-half, spine), (0 * t, edge)]
    rings = np.stack([np.stack([t * length, y, z], 1) for y, z in corners], 1)
    return [handle, loft(rings, "blade", str(rng.choice(["metal"] * 4 + ["main", "accent"])))]


def hammer(rng: Generator) -> list[Piece]:
    """A claw, cross-peen or club hammer, or a mallet."""
    length, grip = rng.uniform(0.2, 0.33), rng.uniform(0.024, 0.036)
    slim = np.interp(_ALONG, (0.5, 0.7), (1, rng.uniform(0.5, 1)))
    girth = _wavy(rng, grip, 0.1) * slim
    pieces = [sweep(_line((-length, 0), (0, 0)), girth, girth * rng.uniform(0.7, 0.9), "handle")]
    style = rng.choice(["claw", "peen", "mallet"], p=(0.5, 0.25, 0.25))
    half = rng.uniform(0.045, 0.07)
    size = rng.uniform(0.035, 0.06) if style == "mallet" else rng.uniform(0.022, 0.034)
    path, thickness = _line((0, -half), (0, half)), np.full(8, size)
    if style != "mallet":
        thickness *= np.interp(
            _ALONG, (0, 0.15, 0.3, 0.55, 1), (1, 1, rng.uniform(0.65, 1), 1, 0.15)
        )
    if style == "claw":
        path[:, 0] -= rng.uniform(0.01, 0.035) * np.clip(2 * _ALONG - 1, 0, 1) ** 2
    paint = str(rng.choice(["metal", "dark", "dark", "main"]))
    return [*pieces, sweep(path, thickness, size, "head", paint, squareness=rng.choice([2, 6]))]


def drill(rng: Generator) -> list[Piece]:
    """A pistol-grip drill that stands on its battery, if it has one."""
    motor, grip = rng.uniform(0.046, 0.068), rng.uniform(0.08, 0.115)
    back, front = rng.uniform(0.035, 0.075), rng.uniform(0.06, 0.11)
    pack = rng.uniform(0.025, 0.06)
    axis, rake = pack + grip + motor / 2, rng.uniform(0.005, 0.035)
    nose = motor * np.interp(_ALONG, (0, 0.12, 0.65, 1), (0.75, 1, 1, rng.uniform(0.7, 0.95)))
    handle_path = _line((-rake, pack - 0.004), (0, axis - motor * 0.4))
    chuck, tip = rng.uniform(0.03, 0.046), front + rng.uniform(0.03, 0.06)
    chuck_girth = chuck * np.interp(_ALONG, (0.6, 1), (1, rng.uniform(0.5, 0.9)))
    trigger = _line((0.015, axis - motor / 2 - 0.013), (0.038, axis - motor / 2 - 0.011))
    grip_paint = str(rng.choice(["main", "dark"]))
    pieces = [
        sweep(
            _line((-back, axis), (front, axis)),
            nose * rng.uniform(1, 1.15),
            nose,
            squareness=rng.uniform(2, 3),
        ),
        sweep(
            handle_path,
            _wavy(rng, rng.uniform(0.038, 0.05), 0.1),
            rng.uniform(0.03, 0.04),
            "handle",
            grip_paint,
        ),
        sweep(trigger, 0.022, 0.015, "handle", "dark"),
        sweep(_line((front, axis), (tip, axis)), chuck_girth, chuck_girth, "chuck", "dark"),
    ]
    if rng.random() < 0.35:
        bit = _line((tip, axis), (tip + rng.uniform(0.02, 0.08), axis))
        pieces.append(sweep(bit, 0.006, 0.006, "chuck", "metal"))
    half = rng.uniform(0.038, 0.062) if rng.random() < 0.85 else 0.028
    profile = [(0, 0), (half, 0), (half, pack * 0.7), (half * 0.75, pack), (0, pack)]
    paint = str(rng.choice(["main", "dark"]))
    battery = lathe(profile, "battery", paint, depth=rng.uniform(0.6, 0.8), squareness=6)
    return [*pieces, battery.moved(offset=(half * rng.uniform(0.1, 0.45) - rake, 0, 0))]
