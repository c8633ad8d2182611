"""Surface colours: named paints, printed patterns and lighting."""

from __future__ import annotations

import colorsys

import numpy as np
from numba import njit
from numpy.random import Generator

# Hue in degrees, saturation and value.
_RANGES = {
    "red": ((-12, 8), (0.65, 1), (0.45, 0.95)),
    "orange": ((15, 33), (0.7, 1), (0.8, 1)),
    "yellow": ((43, 62), (0.45, 1), (0.7, 1)),
    "green": ((72, 170), (0.22, 1), (0.3, 0.9)),
    "blue": ((192, 238), (0.35, 1), (0.28, 0.95)),
    "purple": ((262, 305), (0.35, 0.9), (0.35, 0.85)),
    "pink": ((318, 352), (0.25, 0.6), (0.8, 1)),
    "brown": ((16, 38), (0.35, 0.8), (0.25, 0.66)),
    "black": ((0, 360), (0, 0.3), (0.03, 0.18)),
    "grey": ((0, 360), (0, 0.08), (0.33, 0.58)),
    "white": ((0, 360), (0, 0.09), (0.82, 1)),
}


def named_rgb(rng: Generator, name: str) -> np.ndarray:
    hue, saturation, value = (rng.uniform(*each) for each in _RANGES[name])
    return np.array(colorsys.hsv_to_rgb(hue / 360 % 1, saturation, value))


def any_rgb(rng: Generator) -> np.ndarray:
    names = [*_RANGES, "white", "white", "black"]
    return named_rgb(rng, names[rng.integers(len(names))])


def material(rng: Generator, base: np.ndarray, printed: float, subtle: bool = False) -> np.ndarray:
    """A base colour, two inks, three waves that lay the inks out, and the ink threshold.

    `printed` is the chance of a pattern; a subtle one is grain rather than print.
    """
    inks = [base * rng.uniform(0.65, 1.25) if subtle else any_rgb(rng) for _ in range(2)]
    waves = rng.normal(size=(3, 3)) * np.exp(rng.uniform(np.log(15), np.log(250), (3, 1)))
    threshold = rng.uniform(1.1, 2.2) if rng.random() < printed else 9.0
    return np.concatenate([base, *inks, waves.ravel(), [threshold]])


def object_materials(rng: Generator, colour: str, printed: float) -> dict[str, np.ndarray]:
    """A material for each paint that a shape's pieces can name."""
    main = named_rgb(rng, colour)
    inside = main if rng.random() < 0.75 else named_rgb(rng, "white")
    return {
        "main": material(rng, main, printed),
        "inside": material(rng, inside * rng.uniform(0.7, 1), 0),
        "accent": material(rng, any_rgb(rng), 0),
        "dark": material(rng, named_rgb(rng, "black"), 0),
        "metal": material(rng, np.full(3, rng.uniform(0.3, 0.9)), 0.6, subtle=True),
    }


def surrounding_materials(rng: Generator) -> dict[str, np.ndarray]:
    """Tables, floors and walls are mostly wood or dull, and sometimes anything."""
    materials = object_materials(rng, "grey", 0)
    wood = np.array(
        colorsys.hsv_to_rgb(
            rng.uniform(0.04, 0.11), rng.uniform(0.15, 0.65), rng.uniform(0.35, 0.95)
        )
    )
    base = (wood, wood, np.full(3, rng.uniform(0.1, 0.95)), any_rgb(rng))[rng.integers(4)]
    return {**materials, "main": material(rng, base, 0.7, subtle=rng.random() < 0.8)}


@njit(cache=True, fastmath=True)
def albedo(points: np.ndarray, piece: np.ndarray, materials: np.ndarray) -> np.ndarray:
    """(N, 3) colours at points on the given pieces."""
    colours = np.empty((len(points), 3), np.float32)
    for row in range(len(points)):
        paint, field = materials[piece[row]], 0.0
        if paint[18] < 3:
            for wave in (9, 12, 15):
                phase = paint[wave] * points[row, 0] + paint[wave + 1] * points[row, 1]
                field += np.sin(phase + paint[wave + 2] * points[row, 2] + wave)
        ink = 3 if field > paint[18] else 6 if field < -paint[18] else 0
        for channel in range(3):
            colours[row, channel] = paint[ink + channel]
    return colours
