"""For loops that compile to vector instructions.

Numba's own `max` and `min` are a comparison and a choice. LLVM does not know that for a reduction,
and leaves the whole loop scalar, which is several times slower.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import float32, njit
from numba.extending import intrinsic

kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


def _extreme(name: str) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        single = ir.FloatType()
        kind = ir.FunctionType(single, [single, single])
        function = builder.module.declare_intrinsic(name, [single], kind)
        return builder.call(function, values, fastmath=("fast",))

    return intrinsic(lambda _context, _first, _second: (float32(float32, float32), generate))


larger, smaller = _extreme("llvm.maxnum"), _extreme("llvm.minnum")
"""Of two finite float32s."""
