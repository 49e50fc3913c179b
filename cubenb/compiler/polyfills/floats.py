"""Float operations with NumPy's answers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from cubenb.compiler.operations import native
from cubenb.vocabulary import bitcast, f32, u32, u64


def _magnitude_bits(x: Any) -> Any:
    """The bits of `abs(x)`, and those of infinity. Drivers assume that no float is NaN, so ask the bits."""
    if x.itemsize == 8:
        return bitcast(x, u64) & (2**63 - 1), 0x7FF << 52
    return bitcast(f32(x), u32) & (2**31 - 1), 0xFF << 23


def isnan(x: Any) -> Any:
    bits, infinity = _magnitude_bits(x)
    return bits > infinity


def isinf(x: Any) -> Any:
    bits, infinity = _magnitude_bits(x)
    return bits == infinity


def isfinite(x: Any) -> Any:
    bits, infinity = _magnitude_bits(x)
    return bits < infinity


def smaller(a: Any, b: Any) -> Any:
    return b if b < a else a


def larger(a: Any, b: Any) -> Any:
    return b if b > a else a


def minimum(a: Any, b: Any) -> Any:
    return b if np.isnan(b) else min(a, b)


def maximum(a: Any, b: Any) -> Any:
    return b if np.isnan(b) else max(a, b)


def clamp(x: Any, low: Any, high: Any) -> Any:
    return np.minimum(np.maximum(x, low), high)


def sign(x: Any) -> Any:
    return type(x)((x > 0) - (x < 0))


def float_power(base: Any, exponent: Any) -> Any:
    size = native("pow({0}, {1})", abs(base), exponent)
    if exponent == 0:
        return 1
    if base < 0:
        return math.nan if exponent != np.floor(exponent) else -size if exponent % 2 else size
    return size


def float_floor_divide(a: Any, b: Any) -> Any:
    return np.floor(a / b)


def float_remainder(a: Any, b: Any) -> Any:
    return a - np.floor(a / b) * b
