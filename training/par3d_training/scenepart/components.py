"""Pieces that several categories are assembled from. Fronts face -y."""

from __future__ import annotations

import itertools
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from par3d_training.scenepart.meshes import (
    Piece,
    Span,
    lathe,
    moved,
    pad,
    pick,
    rod,
    slab,
    sweep,
    turn,
    within,
)

ALONG = np.linspace(0, 1, 8)
"""The stations of a bar."""
HALF_TURN = turn("z", np.pi)
_RIM_HEIGHT = 0.012

Pull = Callable[[float, float, float, bool], list[Piece]]
"""Makes a handle at x and z on the plane y = 0, no longer than a length, upright or not."""


def wavy(rng: Generator, size: float, amount: float) -> np.ndarray:
    """A size that swells and narrows along a bar."""
    return size * np.interp(ALONG, (0, 0.35, 0.7, 1), 1 + rng.uniform(-amount, amount, 4))


def line(start: Span, end: Span, bow: float = 0.0) -> np.ndarray:
    path = np.asarray(start) + ALONG[:, None] * np.subtract(end, start)
    path[:, 1] += bow * np.sin(np.pi * ALONG)
    return path


def loop(rng: Generator, lower: Span, upper: Span, reach: float) -> np.ndarray:
    """A handle's path between two (x, z) points on a wall: a C, a D or an ear."""
    angle = np.linspace(-np.pi / 2, np.pi / 2, 13)
    power = rng.uniform(0.35, 1.1)
    along = 0.5 + 0.5 * np.sign(angle) * np.abs(np.sin(angle)) ** power
    out = np.abs(np.cos(angle)) ** power * (1 + rng.uniform(-0.1, 0.8) * (along - 0.5))
    path = np.asarray(lower) + along[:, None] * np.subtract(upper, lower)
    return path + (out * reach)[:, None] * (1, rng.uniform(-0.1, 0.35))


def arch(rng: Generator, half: float, foot: float, rise: float) -> np.ndarray:
    """A path from (-half, foot) over the top to (half, foot)."""
    angle, power = np.linspace(0, np.pi, 13), rng.uniform(0.4, 1)
    x = -half * np.sign(np.cos(angle)) * np.abs(np.cos(angle)) ** power
    return np.stack([x, foot + rise * np.abs(np.sin(angle)) ** power], 1)


def open_vessel(
    rng: Generator, radius: np.ndarray, height: np.ndarray, rim: float = _RIM_HEIGHT, **shape: float
) -> list[Piece]:
    """A thin wall along an outer profile, whose top band is the rim."""
    wall, top = rng.uniform(0.002, 0.006), height[-1]
    along = np.append(0, np.cumsum(np.hypot(np.diff(radius), np.diff(height))))
    stations = np.append(np.linspace(0, along[-1] - rim, 8), along[-1])
    outer = np.stack([np.interp(stations, along, radius), np.interp(stations, along, height)], 1)
    inner = np.stack([outer[:, 0] - wall, np.maximum(outer[:, 1], 0.006)], 1)
    pieces = [
        lathe([(0, 0), *outer[:-1]], "body", "main", **shape),
        lathe([outer[-2], outer[-1], inner[-1], inner[-2]], "body", "main", **shape).fine("rim"),
        lathe([(0, 0.006), *inner[:-1]], "body", "inside", **shape),
    ]
    if rng.random() < 0.1:  # something to drink or eat
        level = top * rng.uniform(0.3, 0.8)
        surface = [(0, level), (np.interp(level, height, radius) - wall, level)]
        pieces.append(lathe(surface, "body", pick(rng, "dark", "accent"), **shape))
    return pieces


def domed_lid(rng: Generator, radius: float, height: float, knob: float = 0.85) -> list[Piece]:
    """`knob` is the chance of one."""
    rise, t = radius * rng.uniform(0.05, 0.4), np.linspace(1, 0, 5)
    dome = np.stack([radius * t, height + 0.004 + rise * (1 - t**2)], 1)
    pieces = [lathe([(radius, height), *dome], "lid", pick(rng, "main", "main", "metal", "dark"))]
    if rng.random() < knob:
        wide, tall = rng.uniform(0.009, 0.012 + radius * 0.13), rng.uniform(0.014, 0.03)
        stem = wide * rng.uniform(0.4, 0.9)
        profile = np.array([(stem, 0), (stem, 0.4), (wide, 0.6), (wide * 0.9, 0.9), (0, 1)])
        profile = profile * (1, tall) + (0, height + rise)
        pieces.append(lathe(profile, "lid", pick(rng, "main", "dark", "metal")).fine("knob"))
    return pieces


def legs(
    rng: Generator, x: float, y: float, tall: float, paint: str, thickest: float
) -> list[Piece]:
    """Four legs under the corners (±x, ±y), perhaps splayed, tapered and braced."""
    radius, sides = rng.uniform(0.01, thickest), pick(rng, 4, 8)
    splay, taper = pick(rng, 0, rng.uniform(0, 0.16) * tall), pick(rng, 1, rng.uniform(0.5, 1))
    signs = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    tops = np.column_stack([signs * (x - radius, y - radius), np.full(4, tall)])
    feet = np.column_stack([tops[:, :2] + signs * splay, np.zeros(4)])
    pieces = [
        rod(top, foot, radius, "base", paint, taper=taper, sides=sides).fine("leg", item)
        for item, (top, foot) in enumerate(zip(tops, feet, strict=True))
    ]
    if tall > 0.3 and rng.random() < 0.4:
        joints = feet + (tops - feet) * rng.uniform(0.15, 0.5)
        for side in pick(rng, (0, 1, 2, 3), (0, 2), (0, 1, 2)):
            pieces.append(rod(joints[side], joints[side - 1], radius * 0.6, "base", paint))
    return pieces


def pedestal(rng: Generator, radius: float, tall: float, paint: str) -> list[Piece]:
    """A column on a disc or a cross."""
    pieces = [rod((0, 0, 0.01), (0, 0, tall), rng.uniform(0.02, 0.06), "base", paint)]
    if rng.random() < 0.5:
        return [*pieces, lathe([(radius, 0), (radius, 0.015), (0, 0.04)], "base", paint)]
    foot, count = rod((0, 0, rng.uniform(0.03, 0.2)), (radius, 0, 0.02), 0.02, "base", paint), 4
    return pieces + [foot.moved(turn("z", 2 * np.pi * step / count)) for step in range(count)]


def pull_style(rng: Generator, knobs: float = 0.25) -> Pull:
    """One design of handle, for all the fronts of a piece of furniture."""
    paint = pick(rng, "metal", "metal", "metal", "dark", "dark", "accent", "wood", "main")
    out, radius = rng.uniform(0.018, 0.045), rng.uniform(0.004, 0.01)
    style = "knob" if rng.random() < knobs else pick(rng, "bar", "bar", "bow", "bow", "lip")
    usual = pick(rng, rng.uniform(0.08, 0.18), rng.uniform(0.1, 0.25), rng.uniform(0.2, 0.5))
    wide, curve = rng.uniform(0.012, 0.024), arch(rng, 1, 0, out)

    def make(x: float, z: float, longest: float, upright: bool) -> list[Piece]:
        half = min(usual, longest) / 2
        if style == "knob":
            profile = [(wide / 2, 0), (wide / 2, out / 2), (wide, out * 0.7), (wide * 0.7, out)]
            pieces = [lathe([*profile, (0, out)], paint=paint)]
        elif style == "bar":
            pieces = [rod((-half, 0, out), (half, 0, out), radius, paint=paint)]
            for post in (-0.75 * half, 0.75 * half):
                pieces.append(rod((post, 0, 0), (post, 0, out), radius * 0.8, paint=paint))
        elif style == "bow":
            pieces = [sweep(curve * (half, 1), radius * 1.5, radius * 2.4, paint=paint)]
        else:
            pieces = [slab((-half, half), (-wide / 2, wide / 2), (0, out * 0.7), paint=paint)]
        rotation = turn("x", np.pi / 2) @ turn("z", np.pi / 2 * upright)
        name = "knob" if style == "knob" else "handle"
        return [piece.moved(rotation, (x, 0, z)).fine(name) for piece in pieces]

    return make


class Fronts:
    """Numbers the drawers and doors of one piece of furniture, which share a design."""

    def __init__(self, rng: Generator, y: float, knobs: float = 0.25) -> None:
        self.rng, self.y, self.count = rng, y, 0
        self.pull, self.gap = pull_style(rng, knobs), rng.uniform(0.002, 0.008)
        self.paint = pick(rng, "main", "main", "main", "main", "accent")
        self.framed, self.bare = rng.random() < 0.25, rng.random() < 0.06
        self.pull_height = pick(rng, 0.5, 0.5, 0.7, 0.8)

    def drawers(self, x: Span, z: Span, count: int) -> list[Piece]:
        shares = np.ones(count) if self.rng.random() < 0.6 else np.linspace(1.6, 0.8, count)
        edges = z[0] + np.append(0, np.cumsum(shares)) / shares.sum() * (z[1] - z[0])
        wide = x[1] - x[0]
        spots = (0.22, 0.78) if wide > 0.65 and self.rng.random() < 0.4 else (0.5,)
        pieces = []
        for low, high in itertools.pairwise(edges):
            height, front = low + (high - low) * self.pull_height, self._panel(x, (low, high))
            for item, spot in enumerate(spots):
                pull = self.pull(x[0] + wide * spot, height, wide * 0.7 / len(spots), False)
                front += [piece.fine(piece.detail, item) for piece in pull if not self.bare]
            out = self.rng.uniform(0.04, 0.25) if self.rng.random() < 0.04 else 0.0
            if out:
                for side in (x[0] + 0.02, x[1] - 0.03):
                    front.append(slab((side, side + 0.01), (0, out), (low + 0.02, high - 0.03)))
                front.append(slab((x[0] + 0.02, x[1] - 0.02), (0, out), (low + 0.02, low + 0.03)))
            pieces += self._numbered("drawer", moved(front, offset=(0, -out, 0)))
        return pieces

    def doors(self, x: Span, z: Span, count: int, across: float = 0.3) -> list[Piece]:
        """`across` is the chance of level handles."""
        edges, level = np.linspace(*x, count + 1), self.rng.random() < across
        height = float(np.clip(1.1, z[0] + 0.13, z[1] - 0.13))
        hinged_left, pieces = bool(count > 1 or self.rng.integers(2)), []
        for left, right in itertools.pairwise(edges):
            front = self._panel((left, right), z)
            if level:
                pull = self.pull((left + right) / 2, z[1] - 0.06, (right - left) * 0.8, False)
            else:
                room = 2 * min(height - z[0], z[1] - height) - 0.04
                pull = self.pull(right - 0.05 if hinged_left else left + 0.05, height, room, True)
            pieces += self._numbered("door", front + ([] if self.bare else pull))
            hinged_left = not hinged_left
        return pieces

    def _panel(self, x: Span, z: Span) -> list[Piece]:
        (left, right), (low, high) = ((start + self.gap, end - self.gap) for start, end in (x, z))
        framed = self.framed and high - low > 0.2
        pieces = [
            slab((left, right), (0.008 * framed, 0.018), (low, high), paint=self.paint),
            slab(x, (0.016, 0.019), z, paint="dark"),  # the shadow in the gap
        ]
        if framed:
            for span in ((left, left + 0.05), (right - 0.05, right)):
                pieces.append(slab(span, (0, 0.01), (low, high), paint=self.paint))
            for span in ((low, low + 0.05), (high - 0.05, high)):
                pieces.append(slab((left, right), (0, 0.01), span, paint=self.paint))
        return pieces

    def _numbered(self, part: str, pieces: list[Piece]) -> list[Piece]:
        self.count += 1
        return within(part, moved(pieces, offset=(0, self.y - 0.02, 0)), self.count)


def lump(rng: Generator, radius: float, squareness: float, paint: str = "main") -> Piece:
    y, z = radius * rng.uniform(0.6, 1.2), radius * rng.uniform(0.6, 1.4)
    limits = (-radius, radius), (-y, y), (-z, z)
    return pad(*limits, paint=paint, squareness=squareness, plumpness=2 / squareness)
