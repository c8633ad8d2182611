"""Attention for narrow heads on a CPU, where PyTorch's kernel leaves most SIMD lanes idle.

Each innermost loop runs over a block of queries, so it fills the lanes whatever a head's width.
The softmax is accumulated tile by tile (Milakov and Gimelshein, "Online normalizer calculation for
softmax", 2018), which keeps everything in the first-level cache.
"""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from numba import njit
from torch import Tensor

_QUERIES, _KEYS = 128, 16
_NEVER = np.float32(-1e30)
_POWER_OF_TWO = tuple(
    map(np.float32, (1.8775767e-3, 8.9893397e-3, 5.5826318e-2, 0.24015361, 0.69315308, 0.99999994))
)
"""A polynomial for 2 ** x from 0 to 1, highest power first."""
_FAST = {"contract", "reassoc", "nsz", "nnan"}
_step = njit(inline="always")


def attend(query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
    """As `scaled_dot_product_attention`, for (patches, heads, size, head width) each."""
    arrays = [each.contiguous().float().flatten(0, 1).numpy() for each in (query, key, value)]
    mixed, threads = np.empty_like(arrays[0]), torch.get_num_threads()
    channels = (0,) * query.shape[3]  # a tuple's length is known when the kernel is compiled
    to_powers = np.float32(scale * np.log2(np.e))
    shares = zip(*(np.array_split(each, threads) for each in (*arrays, mixed)), strict=True)
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda share: _attend(to_powers, channels, *share), shares))
    return torch.from_numpy(mixed).view(query.shape).to(query.dtype)


@_step
def _exp2(power: np.float32) -> np.float32:
    """2 ** power for a power of at most zero, in arithmetic that vectorises."""
    power = max(power, np.float32(-60))  # lower would give subnormal products, which are slow
    whole, result = np.floor(power), np.float32(0)
    for coefficient in _POWER_OF_TWO:
        result = result * (power - whole) + coefficient
    return result * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def _attend(
    scale: np.float32,
    channels: tuple[int, ...],
    query: np.ndarray,
    key: np.ndarray,
    value: np.ndarray,
    out: np.ndarray,
) -> None:
    """Over (heads, size, width) arrays. The steps are inlined so that their sizes are constants."""
    width, size = len(channels), query.shape[1]
    asking = np.empty((width, _QUERIES), np.float32)
    sums = np.empty((width, _QUERIES), np.float32)
    weights = np.empty((_KEYS, _QUERIES), np.float32)
    values = np.empty((width, _KEYS), np.float32)
    top, total = np.empty(_QUERIES, np.float32), np.empty(_QUERIES, np.float32)
    fade = np.empty(_QUERIES, np.float32)
    for head in range(len(query)):
        for first in range(0, size, _QUERIES):
            _transpose(query[head], first, scale, asking, _QUERIES, width)
            sums[:], total[:], top[:] = 0, 0, _NEVER
            for start in range(0, size, _KEYS):
                _score(asking, key[head], start, weights, width)
                _exponentiate(weights, top, total, fade)
                _transpose(value[head], start, np.float32(1), values, _KEYS, width)
                _accumulate(weights, values, fade, sums, width)
            for lane in range(min(_QUERIES, size - first)):
                for channel in range(width):
                    out[head, first + lane, channel] = sums[channel, lane] / total[lane]


@_step
def _transpose(
    rows: np.ndarray, first: int, scale: np.float32, out: np.ndarray, count: int, width: int
) -> None:
    for row in range(count):
        for channel in range(width):
            out[channel, row] = rows[min(first + row, len(rows) - 1), channel] * scale


@_step
def _score(asking: np.ndarray, keys: np.ndarray, start: int, out: np.ndarray, width: int) -> None:
    for row in range(_KEYS):
        key = min(start + row, len(keys) - 1)
        bias = np.float32(0) if key == start + row else _NEVER
        for lane in range(_QUERIES):
            logit = bias
            for channel in range(width):
                logit += asking[channel, lane] * keys[key, channel]
            out[row, lane] = logit


@_step
def _exponentiate(logits: np.ndarray, top: np.ndarray, total: np.ndarray, fade: np.ndarray) -> None:
    """In place, relative to the `top` logit so far. What was summed before must `fade` to match."""
    for lane in range(_QUERIES):
        highest = top[lane]
        for row in range(_KEYS):
            highest = max(highest, logits[row, lane])
        fade[lane], top[lane] = _exp2(top[lane] - highest), highest
        total[lane] *= fade[lane]
    for row in range(_KEYS):
        for lane in range(_QUERIES):
            logits[row, lane] = _exp2(logits[row, lane] - top[lane])
            total[lane] += logits[row, lane]


@_step
def _accumulate(
    weights: np.ndarray, values: np.ndarray, fade: np.ndarray, sums: np.ndarray, width: int
) -> None:
    for channel in range(width):
        for lane in range(_QUERIES):
            mixed = sums[channel, lane] * fade[lane]
            for row in range(_KEYS):
                mixed += weights[row, lane] * values[channel, row]
            sums[channel, lane] = mixed
