"""For loops that compile to vector instructions, and the few that Numba has no word for.

Numba's own `max` and `min` are a comparison and a choice. LLVM does not know that for a reduction,
and leaves the whole loop scalar, which is several times slower. Nothing here is tied to one
processor: LLVM splits a vector that is too wide for it.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, float32, intp, njit, uint64, void

intrinsic: Any = extending.intrinsic  # its stubs do not drop the context from a call's arguments
kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
LANES = 16
WORD = 64
"""Flags that are read at once."""
FAR_AWAY = 1e6


def in_rows(points: np.ndarray) -> np.ndarray:
    """(C, P) float32 for (N, C) points, filled up to whole `WORD`s with ones that are far away."""
    rows = np.full((points.shape[1], -(-len(points) // WORD) * WORD), FAR_AWAY, np.float32)
    rows[:, : len(points)] = points.T
    return rows


def _extreme(name: str) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        single = ir.FloatType()
        kind = ir.FunctionType(single, [single, single])
        function = builder.module.declare_intrinsic(name, [single], kind)
        return builder.call(function, values, fastmath=("fast",))

    return intrinsic(lambda _context, _first, _second: (float32(float32, float32), generate))


larger, smaller = _extreme("llvm.maxnum"), _extreme("llvm.minnum")
"""Of two finite float32s."""


def _vector_at(context: Any, builder: Any, kind: Any, place: Any, count: int) -> Any:
    """A pointer to `count` elements of a contiguous array, given as it and a flat index."""
    array, index = place
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(
        first, ir.VectorType(context.get_data_type(kind.dtype), count).as_pointer()
    )


@intrinsic
def copy_lanes(_context: Any, source: Any, _start: Any, target: Any, _place: Any) -> Any:
    """Copy `LANES` elements from one flat index to another. Both arrays must have that room."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        lanes = builder.load(_vector_at(context, builder, source, values[:2], LANES), align=1)
        builder.store(lanes, _vector_at(context, builder, target, values[2:], LANES), align=1)

    return void(source, intp, target, intp), generate


@intrinsic
def _word(_context: Any, flags: Any, _start: Any) -> Any:
    """A bit for each of `WORD` flags."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        lanes = builder.load(_vector_at(context, builder, flags, values, WORD), align=1)
        return builder.bitcast(
            builder.icmp_unsigned("!=", lanes, lanes.type(None)), ir.IntType(WORD)
        )

    return uint64(flags, intp), generate


@intrinsic
def _lowest_bit(_context: Any, _bits: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(1))

    return intp(uint64), generate


@kernel
def list_flagged(flags: np.ndarray, indices: np.ndarray) -> int:
    """Fill `indices` with those of the set flags, of which there are whole `WORD`s. Counts them."""
    count = 0
    for start in range(0, len(flags) - WORD + 1, WORD):
        bits = _word(flags, start)
        while bits:
            indices[np.uint64(count)] = start + _lowest_bit(bits)
            count, bits = count + 1, bits & (bits - np.uint64(1))
    return count


@kernel
def whole_lanes(count: int) -> int:
    return (count + LANES - 1) // LANES * LANES


@kernel
def three(values: np.ndarray) -> tuple:
    """As plain numbers, which stay in registers."""
    return np.float32(values[0]), np.float32(values[1]), np.float32(values[2])


@kernel
def frame_of(rotation: np.ndarray, origin: np.ndarray) -> tuple:
    """The origin and the three axes."""
    return three(origin), three(rotation[:, 0]), three(rotation[:, 1]), three(rotation[:, 2])


@kernel
def in_frame(x: Any, y: Any, z: Any, frame: tuple) -> tuple:
    origin, u, v, w = frame
    a, b, c = x - origin[0], y - origin[1], z - origin[2]
    return (
        a * u[0] + b * u[1] + c * u[2],
        a * v[0] + b * v[1] + c * v[2],
        a * w[0] + b * w[1] + c * w[2],
    )
