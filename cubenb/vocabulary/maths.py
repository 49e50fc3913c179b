"""The math that NumPy has no name for. Each works on scalars and arrays, in ordinary Python too."""

from __future__ import annotations

import math
from typing import Any

import numpy as np


def _unsigned(x: Any) -> Any:
    x = np.asarray(x)
    return x.view(f"u{x.itemsize}")


def _each(function: Any, x: Any) -> Any:
    return np.vectorize(function, otypes=[np.result_type(x, 1.0)])(x)[()]


def erf(x: Any) -> Any:
    """The error function."""
    return _each(math.erf, x)


def erfc(x: Any) -> Any:
    """`1 - erf(x)`, with all its digits for a large `x`."""
    return _each(math.erfc, x)


def _gamma(x: float) -> float:
    try:
        return math.gamma(x)
    except (ValueError, OverflowError):
        return math.copysign(math.inf, x) if x > -1 else math.nan


def _lgamma(x: float) -> float:
    try:
        return math.lgamma(x)
    except (ValueError, OverflowError):
        return math.inf


def gamma(x: Any) -> Any:
    """The gamma function: `(x - 1)!` for a whole `x`."""
    return _each(_gamma, x)


def lgamma(x: Any) -> Any:
    """`log(abs(gamma(x)))`, which stays finite for a large `x`."""
    return _each(_lgamma, x)


def isqrt(n: Any) -> Any:
    """The square root of an integer, rounded down; 0 for a negative one."""
    n = np.maximum(n, 0)
    root = np.minimum(np.sqrt(n.astype(np.float64)), 2**32 - 1).astype(np.uint64)
    return (root - (root * root > n.astype(np.uint64))).astype(n.dtype)


def rsqrt(x: Any) -> Any:
    """`1 / sqrt(x)`."""
    return 1 / np.sqrt(x)


def fma(a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, which the device may round once instead of twice."""
    return a * b + c


def clamp(x: Any, low: Any, high: Any) -> Any:
    """`x` held between `low` and `high`, as `np.clip` does."""
    return np.minimum(np.maximum(x, low), high)


def leading_zeros(x: Any) -> Any:
    """How many zero bits stand above the highest one."""
    bits = _unsigned(x)
    for shift in (1, 2, 4, 8, 16, 32):
        bits = bits | (bits >> shift)
    return np.bitwise_count(~bits).astype(np.int32)


def trailing_zeros(x: Any) -> Any:
    """How many zero bits stand below the lowest one."""
    bits = _unsigned(x)
    return np.bitwise_count(~bits & np.subtract(bits, 1)).astype(np.int32)


def find_first_set(x: Any) -> Any:
    """The place of the lowest one bit, counted from 1; 0 if there is none."""
    return (trailing_zeros(x) + 1) * (x != 0)


def reverse_bits(x: Any) -> Any:
    """The bits of `x` in the opposite order."""
    bits = _unsigned(x)
    width = bits.itemsize * 8
    mirrored: Any = sum(((bits >> place) & 1) << (width - 1 - place) for place in range(width))
    return mirrored.view(np.asarray(x).dtype)


def _exact(a: Any, b: Any) -> tuple[Any, Any, np.dtype[Any]]:
    dtype = np.result_type(a, b)
    wide = object if dtype.itemsize == 8 else f"{dtype.kind}8"
    return np.asarray(a).astype(wide), np.asarray(b).astype(wide), dtype


def mul_hi(a: Any, b: Any) -> Any:
    """The upper half of the full product of two integers."""
    a, b, dtype = _exact(a, b)
    return np.asarray((a * b) >> (dtype.itemsize * 8)).astype(dtype)[()]


def saturating_add(a: Any, b: Any) -> Any:
    """`a + b`, stopping at the ends of the integer type."""
    total = np.add(a, b)
    ends = np.iinfo(total.dtype)
    return np.where(b < 0, np.where(total > a, ends.min, total), np.where(total < a, ends.max, total))[()]


def saturating_sub(a: Any, b: Any) -> Any:
    """`a - b`, stopping at the ends of the integer type."""
    rest = np.subtract(a, b)
    ends = np.iinfo(rest.dtype)
    return np.where(b < 0, np.where(rest < a, ends.max, rest), np.where(rest > a, ends.min, rest))[()]


def magnitude(v: Any) -> Any:
    """The Euclidean length of a vector."""
    return np.sqrt(np.dot(v, v))


def normalize(v: Any) -> Any:
    """The vector scaled to length 1."""
    return v / magnitude(v)
