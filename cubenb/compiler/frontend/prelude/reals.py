"""Functions of `math` and NumPy that are a few operations each."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from cubenb.vocabulary import bitcast, i16, i32, i64


def close_in_math(a: Any, b: Any, rel_tol: Any, abs_tol: Any) -> Any:
    is_near = abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol)
    return (a == b) | (is_near & np.isfinite(a) & np.isfinite(b))


def close_in_numpy(a: Any, b: Any, rtol: Any, atol: Any, equal_nan: Any) -> Any:
    is_near = (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b)
    return (a == b) | is_near | (bool(equal_nan) & np.isnan(a) & np.isnan(b))


def next_after(x: Any, towards: Any) -> Any:
    """Floats of one sign are ordered as their bits are."""
    signed = {2: i16, 4: i32, 8: i64}[x.itemsize]
    start = np.copysign(x.dtype(0), towards) if x == 0 else x
    step = 1 if (x == 0) | ((towards > x) == (x > 0)) else -1
    moved = bitcast(bitcast(start, signed) + step, x.dtype)
    return math.nan if np.isnan(x) | np.isnan(towards) else towards if x == towards else moved


def nearest_remainder(x: Any, y: Any) -> Any:
    """A remainder by twice the divisor tells whether the quotient is odd, which breaks a tie."""
    size = abs(y)
    doubled = np.fmod(abs(x), 2 * size)
    is_odd = doubled >= size
    below = doubled - size if is_odd else doubled
    above = size - below
    rest = -above if (above < below) | ((above == below) & is_odd) else below
    return -rest if np.signbit(x) else rest


def log_of_sum(a: Any, b: Any) -> Any:
    gap = 0 if a == b else abs(a - b)
    return np.maximum(a, b) + np.log1p(np.exp(-gap))


def step(x: Any, at_zero: Any) -> Any:
    return at_zero if x == 0 else x if np.isnan(x) else 1 if x > 0 else 0


def least_multiple(a: Any, b: Any) -> Any:
    return abs(a // max(np.gcd(a, b), 1) * b)
