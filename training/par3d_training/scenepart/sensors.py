"""What real depth cameras do to a perfect view. Transfer to real captures depends on this file."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numba import njit
from numpy.random import Generator
from scipy import ndimage

from par3d_training.scenepart.camera import FAR, Camera, View
from par3d_training.scenepart.meshes import pick

NO_PIECE = -1
_FADE_DEPTH = 0.045


Sensor = Callable[[Generator, View, Camera], tuple[np.ndarray, np.ndarray]]
"""Gives the measured depth, and the piece that each pixel then lies on."""


def sense(rng: Generator, view: View, camera: Camera, sensor: Sensor | None = None) -> View:
    """Degrade a view as `sensor`, or one of the three kinds of camera, would. Lost depth is NaN."""
    sensor = sensor or pick(rng, *[structured_light, active_stereo] * 3, time_of_flight)
    depth, piece = sensor(rng, view, camera)
    pitch = _pitch(camera)
    holes = _blobs(rng, depth.shape, rng.uniform(0.003, 0.012) / pitch) > rng.uniform(1.9, 4.5)
    if rng.random() < 0.4:  # black, glossy and clear surfaces return little
        chance = np.where(rng.random(view.piece.max() + 1) < 0.05, rng.uniform(-0.7, 1.2), np.inf)
        glance = view.facing.astype(np.float32) - 0.5
        holes |= _blobs(rng, depth.shape, 0.02 / pitch) > chance[view.piece] + glance
    furthest = FAR / 2 if rng.random() < 0.8 else camera.distance * rng.uniform(1.3, 3)
    depth[holes | (depth > furthest) | (depth < 0.1)] = np.nan
    return replace(view, depth=depth, piece=piece, rgb=_photograph(rng, view.rgb, pitch))


def _pitch(camera: Camera) -> float:
    """Metres for each pixel at arm's length. Faults that are sized by it grow with distance."""
    return min(camera.distance, 1.2) / camera.focal


def time_of_flight(rng: Generator, view: View, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    """Azure Kinect-like, and like a fused scan: sharp, with grain and a few flying pixels."""
    grain = rng.standard_normal(view.depth.shape, np.float32) * rng.uniform(0.0003, 0.0016)
    depth = view.depth + grain * (0.6 + 0.4 * view.depth)
    beside = np.roll(view.depth, 1, axis=1)
    edge = np.abs(beside - view.depth) > 0.03 * camera.binning * view.depth
    flying = edge & (rng.random(depth.shape, np.float32) < pick(rng, 0, 0.1, 0.3))
    depth[flying] += ((beside - depth)[flying]) * rng.random(flying.sum())
    depth[view.facing < rng.uniform(0.02, 0.2)] = np.nan
    return depth.astype(np.float32), np.where(flying, NO_PIECE, view.piece)


def _faded(depth: np.ndarray, width: float) -> np.ndarray:
    """Whatever is thinner than `width` pixels sinks to what is just behind it."""
    behind = ndimage.grey_closing(depth, max(2, round(width)))
    return np.where(behind - depth < _FADE_DEPTH, behind, depth)


def structured_light(rng: Generator, view: View, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    """Kinect-like: ragged outlines, quantised disparity, lost edges and flying pixels."""
    shape, focal, pitch = view.depth.shape, camera.focal, _pitch(camera)
    if rng.random() < 0.35:
        view = replace(view, depth=_faded(view.depth, rng.uniform(0.004, 0.014) / pitch))
    jitter = rng.uniform(0.0003, 0.0016) / pitch
    shifts = np.stack([jitter * _blobs(rng, shape, 0.003 / pitch) for _ in shape])
    last = np.reshape(shape, (2, 1, 1)) - 1
    source = tuple(np.clip(np.rint(np.indices(shape) + shifts), 0, last).astype(int))
    depth, piece, facing = view.depth[source], view.piece[source], view.facing[source]
    if rng.random() < 0.5:  # the matching window fattens what is in front
        nearest = ndimage.minimum_filter(depth, max(2, round(rng.uniform(0.002, 0.006) / pitch)))
        depth = np.where(depth - nearest > 0.012, nearest, depth)
    depth = _smooth(depth, rng.uniform(0.001, 0.003) / pitch, rng.uniform(0.006, 0.015))
    piece = _relabel(depth, view.depth, view.piece, focal, pitch)
    step = ndimage.maximum_filter(depth, 3) - ndimage.minimum_filter(depth, 3)
    edge, chance = (
        step > 0.02 * camera.binning * np.maximum(depth, 1),
        _blobs(rng, shape, 0.004 / pitch),
    )
    lost = (edge & (chance > rng.uniform(-1, 1.5))) | (
        facing < rng.uniform(0.05, 0.3) + 0.05 * chance
    )
    lost |= _shadowed(depth, focal * rng.uniform(0.03, 0.09) * rng.choice([-1, 1]))
    flying = edge & (rng.random(shape, np.float32) < rng.choice([0, 0, 0.15]))
    depth[flying] = ndimage.uniform_filter(depth, 3)[flying]
    piece[flying] = NO_PIECE
    disparity = 1 / depth + rng.uniform(0.0004, 0.0018) * _blobs(
        rng, shape, rng.uniform(1, 4) / camera.binning
    )
    quantum = rng.uniform(0.001, 0.0035)
    depth = 1 / np.maximum(np.rint(disparity / quantum) * quantum, 1 / FAR)
    return np.where(lost, np.nan, depth).astype(np.float32), piece


def active_stereo(rng: Generator, view: View, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    """RealSense-like: small holes are closed, and depth is smooth and wavy."""
    shape, focal, pitch = view.depth.shape, camera.focal, _pitch(camera)
    if rng.random() < 0.35:
        view = replace(view, depth=_faded(view.depth, rng.uniform(0.004, 0.014) / pitch))
    depth = ndimage.grey_opening(view.depth, max(1, round(rng.uniform(0, 0.03) / pitch)))
    patchy = _blobs(rng, shape, 0.03 / pitch) > rng.uniform(0, 2.5)
    depth = np.where(patchy, view.depth, depth)
    if rng.random() < 0.4:  # and thin things fade
        faded = ndimage.grey_closing(depth, max(2, round(rng.uniform(0.002, 0.007) / pitch)))
        depth = np.where(patchy, depth, faded)
    depth = ndimage.minimum_filter(depth, max(1, round(rng.uniform(0, 0.006) / pitch)))
    depth = _smooth(depth, rng.uniform(0.002, 0.01) / pitch, rng.uniform(0.015, 0.1))
    piece = _relabel(depth, view.depth, view.piece, focal, pitch)
    lost = _shadowed(depth, focal * rng.uniform(0.02, 0.06) * rng.choice([-1, 1]))
    lost &= _blobs(rng, shape, 0.015 / pitch) > rng.uniform(-2, 0.7)
    ripple = _blobs(rng, shape, rng.uniform(0.006, 0.022) / pitch) * rng.uniform(0.0006, 0.0035)
    ripple += _blobs(rng, shape, 0.1 / pitch) * rng.uniform(0, 0.003)
    depth = np.rint((depth + ripple * np.minimum(depth, 4) ** 2) * 1000) / 1000
    return np.where(lost, np.nan, depth).astype(np.float32), piece


def _photograph(rng: Generator, rgb: np.ndarray, pitch: float) -> np.ndarray:
    """Exposure, white balance, noise, and a colour camera that is not quite registered."""
    error = rng.choice([0.0015, 0.004, 0.012, 0.03], p=(0.46, 0.44, 0.08, 0.02)) / pitch
    for axis in (0, 1):
        index = np.arange(rgb.shape[axis]) + round(rng.normal(0, error))
        rgb = rgb.take(index, axis, mode="clip")
    grey = rgb @ np.full((3, 1), 1 / 3, np.float32)
    rgb = grey + (rgb - grey) * np.float32(rng.uniform(0.7, 1.15))
    gain = rng.uniform(0.66, 1.28) * np.exp(rng.normal(0, pick(rng, *[0.04] * 7, 0.15), 3))
    noise = 1 + rng.uniform(0, 0.06) * _blobs(rng, rgb.shape[:2], rng.uniform(1, 20))
    return np.clip(rgb * gain.astype(np.float32) * noise[..., None], 0, 1)


def _blobs(rng: Generator, shape: tuple[int, ...], pixels: float) -> np.ndarray:
    """Smooth noise with a deviation near one and features about `pixels` across."""
    pixels = max(pixels, 1.0)
    noise = rng.standard_normal([int(size / pixels) + 2 for size in shape], np.float32)
    for axis, size in enumerate(shape):
        below, fraction = np.divmod(np.arange(size, dtype=np.float32) / np.float32(pixels), 1)
        weight = np.expand_dims(fraction * fraction * (3 - 2 * fraction), 1 - axis)
        index = below.astype(int)
        noise = (
            noise.take(index, axis) * (1 - weight)
            + noise.take(index + 1, axis, mode="clip") * weight
        )
    return noise * np.float32(1.3)


def _smooth(depth: np.ndarray, sigma: float, step: float) -> np.ndarray:
    """Blur by `sigma` pixels, except across steps of more than about `step` metres."""
    for _ in range(2):
        depth = np.ascontiguousarray(_smooth_columns(depth, max(sigma, 0.3), step).T)
    return depth


@njit(cache=True, fastmath=True)
def _smooth_columns(depth: np.ndarray, sigma: float, step: float) -> np.ndarray:
    height, width = depth.shape
    reach, scale = int(2 * sigma) + 1, np.float32(1 / step**2)
    totals, weights = np.zeros_like(depth), np.zeros_like(depth)
    for row in range(height):
        for other in range(max(0, row - reach), min(height, row + reach + 1)):
            near = np.float32(np.exp(-0.5 * ((other - row) / sigma) ** 2))
            for column in range(width):
                rise = depth[other, column] - depth[row, column]
                weight = near * max(np.float32(1) - rise * rise * scale, np.float32(0))
                totals[row, column] += weight * rise
                weights[row, column] += weight
    return depth + totals / weights


@njit(cache=True)
def _shadowed(depth: np.ndarray, focal_baseline: float) -> np.ndarray:
    """Pixels that a second lens, one baseline to the side, cannot see."""
    hidden = np.zeros(depth.shape, np.bool_)
    for row in range(depth.shape[0]):
        furthest = -np.inf
        for step in range(depth.shape[1]):
            column = step if focal_baseline > 0 else depth.shape[1] - 1 - step
            seen_at = step + abs(focal_baseline) / depth[row, column]
            hidden[row, column] = seen_at < furthest - 0.5
            furthest = max(furthest, seen_at)
    return hidden


@njit(cache=True, fastmath=True)
def _relabel(
    depth: np.ndarray, true_depth: np.ndarray, piece: np.ndarray, focal: float, pitch: float
) -> np.ndarray:
    """Labels follow the measured depth: a displaced point belongs to the surface it is nearest."""
    height, width = depth.shape
    labels = piece.copy()
    stride = max(1, round(0.003 / pitch))
    span = int(0.016 / pitch / stride) * stride
    for row in range(height):
        for column in range(width):
            here = depth[row, column]
            best = (here - true_depth[row, column]) ** 2
            reach = 0.016 * max(1, here)
            if best < (reach / 4) ** 2:
                continue
            for r in range(row - span, row + span + 1, stride):
                for c in range(column - span, column + span + 1, stride):
                    if 0 <= r < height and 0 <= c < width:
                        aside = ((r - row) ** 2 + (c - column) ** 2) * (here / focal) ** 2
                        distance = aside + (here - true_depth[r, c]) ** 2
                        if distance < best:
                            best, labels[row, column] = distance, piece[r, c]
            if best > reach**2:
                labels[row, column] = NO_PIECE
    return labels
