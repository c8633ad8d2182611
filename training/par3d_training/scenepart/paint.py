"""Surface colours: named paints, printed patterns and lighting."""

from __future__ import annotations

import colorsys
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.random import Generator

from par3d_training.scenepart.meshes import pick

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
COLOURS = tuple(_RANGES)
_FIXED_COLOURS = {"dark": "black", "paper": "white", "metal": "grey", "wood": "brown"}


def named_rgb(rng: Generator, name: str) -> np.ndarray:
    hue, saturation, value = (rng.uniform(*each) for each in _RANGES[name])
    return np.array(colorsys.hsv_to_rgb(hue / 360 % 1, saturation, value))


def _any_colour(rng: Generator) -> str:
    return pick(rng, *COLOURS, "white", "white", "black", "black")


def any_rgb(rng: Generator) -> np.ndarray:
    return named_rgb(rng, _any_colour(rng))


def material(rng: Generator, base: np.ndarray, printed: float, subtle: bool = False) -> np.ndarray:
    """A base colour, two inks, three waves that lay the inks out, and the ink threshold.

    `printed` is the chance of a pattern; a subtle one is grain rather than print.
    """
    inks = [base * rng.uniform(0.65, 1.25) if subtle else any_rgb(rng) for _ in range(2)]
    waves = rng.normal(size=(3, 3)) * np.exp(rng.uniform(np.log(15), np.log(250), (3, 1)))
    threshold = rng.uniform(1.1, 2.2) if rng.random() < printed else 9.0
    return np.concatenate([base, *inks, waves.ravel(), [threshold]])


@dataclass(frozen=True)
class Finish:
    """How one thing looks, for each paint that its pieces can name."""

    materials: dict[str, np.ndarray]
    colours: dict[str, str]
    """What a speaker would call each paint. A label does not change what a bottle is called."""


def _wood(rng: Generator) -> tuple[np.ndarray, str]:
    hue, saturation, value = rng.uniform((0.03, 0.25, 0.25), (0.11, 0.72, 0.92))
    return np.array(colorsys.hsv_to_rgb(hue, saturation, value)), "brown"


def draw_finish(rng: Generator, style: str = "any", printed: float = 0.0) -> Finish:
    """`style` is what about half of its kind look like: `wood`, `metal`, `white` or `any`."""
    style = style if rng.random() < 0.55 else "any"
    colour = {"metal": "grey", "white": "white"}.get(style) or _any_colour(rng)
    main, colour = _wood(rng) if style == "wood" else (named_rgb(rng, colour), colour)
    inside = main if rng.random() < 0.75 else named_rgb(rng, "white")
    accent, grained = _any_colour(rng), style in ("wood", "metal")
    materials = {
        "main": material(rng, main, 0.7 if grained else printed, subtle=grained),
        "inside": material(rng, inside * rng.uniform(0.7, 1), 0),
        "label": material(rng, main if rng.random() < 0.25 else any_rgb(rng), 0.9),
        "accent": material(rng, named_rgb(rng, accent), 0),
        "dark": material(rng, named_rgb(rng, "black"), 0),
        "paper": material(rng, named_rgb(rng, "white"), 0),
        "metal": material(rng, np.full(3, rng.uniform(0.3, 0.85)), 0.6, subtle=True),
        "wood": material(rng, _wood(rng)[0], 0.7, subtle=True),
    }
    own = {"main": colour, "inside": colour, "label": colour, "accent": accent}
    return Finish(materials, own | _FIXED_COLOURS)


def backdrop_finish(rng: Generator, style: str) -> Finish:
    """Floors and walls are mostly dull or grained, and sometimes anything."""
    finish = draw_finish(rng, style if rng.random() < 0.7 else "metal")
    base = finish.materials["main"][:3] * rng.uniform(0.8, 1)
    finish.materials["main"] = material(rng, base, 0.6, subtle=rng.random() < 0.85)
    return finish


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
