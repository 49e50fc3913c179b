"""Exponentials, logarithms, powers, and the functions that are built on them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from cubenb.compiler.operations import native
from cubenb.compiler.polyfills.bits import (
    at_most,
    decompose,
    has_minus,
    is_finite,
    is_infinite,
    is_nan,
    is_positive_finite,
    keep,
    nearest,
    polynomial,
    power_of_two,
    quotient,
    scale,
    shorten,
    times_sign,
)
from cubenb.compiler.polyfills.constants import LN2, LN10, fit, inverse, pieces, series

_LN2 = {4: pieces(LN2, 16), 8: pieces(LN2, 42)}
_LOG10_E = {4: pieces(inverse(LN10), 12), 8: pieces(inverse(LN10), 26)}
_EXP_LIMIT = {4: 110.0, 8: 750.0}
"""Past these, `exp` is 0 or infinite."""
_EXP = fit(series(lambda n: 1 / math.factorial(n + 2)), -0.35, 0.35, 6, 11)
"""`(exp(r) - 1 - r) / r**2`."""
_LOG = fit(series(lambda n: 2 / (2 * n + 3)), 0, 0.0295, 4, 8)
"""`(log((1 + s) / (1 - s)) - 2 * s) / s**3`, in `s**2`."""
_ERF = fit(series(lambda n: (-1) ** n * 2 / math.pi**0.5 / math.factorial(n) / (2 * n + 1)), 0, 1, 7, 12)
"""`erf(x) / x`, in `x**2`."""


def _scaled_erfc(t: float) -> float:
    """`erfc(x) * exp(x**2) * x` at `t = (x - 3) / (x + 3)`, from Laplace's continued fraction."""
    x = rest = 3 * (1 + t) / (1 - t)
    for k in range(12 + int(240 / x / x), 0, -1):
        rest = x + k / 2 / rest
    return x / rest / math.sqrt(math.pi)


def _tanh_excess(square: float) -> float:
    """`(tanh(x) - x) / x**3`, from Lambert's continued fraction."""
    rest = 0.0
    for odd in range(25, 1, -2):
        rest = 1 / (odd + square * rest)
    return -rest / (1 + square * rest)


_TANH = fit(_tanh_excess, 0, 0.36, 5, 11)
_ERFC = fit(_scaled_erfc, -0.72, 0.81, 11, 23)


def _held(x: Any, limit: Any) -> Any:
    return native("clamp({0}, -{1}, {1})", x, type(x)(limit))


def _exp_parts(high: Any, low: Any) -> Any:
    """The `p` and `n` with `exp(high + low) = (1 + p) * 2**n`."""
    n, count = nearest((high + low) * (1 / math.log(2)))
    head = keep(high - n * _LN2[high.itemsize][0])
    tail = keep(low - n * _LN2[high.itemsize][1])
    r = keep(head + tail)
    return keep(head + keep(tail + r * r * polynomial(r, _EXP))), count


def precise_exp(x: Any, doublings: Any) -> Any:
    """`exp(x) * 2**doublings`."""
    p, n = _exp_parts(_held(x, _EXP_LIMIT[x.itemsize]), 0)
    return x if is_nan(x) else scale(keep(1 + p), n + doublings)


def _quick_exp(x: Any) -> Any:
    """The driver's own is good enough for f32, but may lose a NaN."""
    return native("exp({0})", x) if x.itemsize == 4 else np.exp(x)


def exp(x: Any) -> Any:
    return precise_exp(x, 0) if x.itemsize == 8 else x if is_nan(x) else _quick_exp(x)


def exp2(x: Any) -> Any:
    if x.itemsize == 4:
        return x if is_nan(x) else native("exp2({0})", x)
    held = _held(x, 1.5 * _EXP_LIMIT[x.itemsize])
    n, count = nearest(held)
    r = keep(held - n) * math.log(2)
    return x if is_nan(x) else scale(keep(1 + keep(r + r * r * polynomial(r, _EXP))), count)


def expm1(x: Any) -> Any:
    p, n = _exp_parts(_held(x, _EXP_LIMIT[x.itemsize]), 0)
    unit = power_of_two(max(n, -60), x)
    result = scale(keep(1 + p), n) if n > 60 else p * unit + keep(unit - 1)
    return x if is_nan(x) | (abs(x) < 2.0**-60) else result


def sinh(x: Any) -> Any:
    """For a large `x`, `exp(x)` overflows before its half does."""
    is_large = abs(x) > 40
    t = np.expm1(0.5 * abs(x) if is_large else abs(x))
    return times_sign(keep(0.5 * (t + 1)) * (t + 1) if is_large else 0.5 * (t + quotient(t, t + 1)), x)


def cosh(x: Any) -> Any:
    half = precise_exp(abs(x), -1)
    return half + quotient(0.25, half)


def tanh(x: Any) -> Any:
    size = abs(x)
    near_one = 1 - quotient(2, _quick_exp(2 * size) + 1)
    return times_sign(near_one if size > 0.6 else size + size * (x * x) * polynomial(x * x, _TANH), x)


def _logarithm(x: Any, usual: Any) -> Any:
    """`usual`, unless `x` is a number that every logarithm treats alike."""
    return -math.inf if x == 0 else usual if is_positive_finite(x) else math.nan if has_minus(x) else x


def _log_near_one(m: Any) -> Any:
    f = keep(m - 1)
    s = quotient(f, m + 1)
    return f - s * (f - s * s * polynomial(s * s, _LOG))


def log(x: Any) -> Any:
    m, k = decompose(x)
    return _logarithm(x, type(x)(k) * math.log(2) + _log_near_one(m))


def log2(x: Any) -> Any:
    m, k = decompose(x)
    return _logarithm(x, type(x)(k) + _log_near_one(m) * (1 / math.log(2)))


def _long_log(x: Any) -> Any:
    """The logarithm as a short float and a small correction, which together have digits to spare."""
    m, k = decompose(x)
    f, total = keep(m - 1), keep(m + 1)
    s = quotient(f, total)
    s_high, total_high = shorten(s), shorten(total)
    total_low = keep(m - keep(total_high - 1))
    s_low = quotient(keep(f - s_high * total_high) - s_high * total_low, total)
    s = keep(s_high + s_low)
    octaves = keep(type(x)(k) * _LN2[x.itemsize][0])
    rest = keep(2 * s_low + s * s * s * polynomial(s * s, _LOG) + type(x)(k) * _LN2[x.itemsize][1])
    high = shorten(octaves + 2 * s_high + rest)
    return high, keep(rest - keep(keep(high - octaves) - 2 * s_high))


def log10(x: Any) -> Any:
    """Rounded well enough that a power of ten gives a whole number."""
    high, low = _long_log(x)
    first, second = _LOG10_E[x.itemsize]
    return _logarithm(x, high * first + keep(high * second + low * (first + second)))


def log1p(x: Any) -> Any:
    total = keep(1 + x)
    lost = quotient(x - keep(total - 1), total) if (total > 0) & (total < 2.0**60) else 0
    return x if total == 1 else keep(np.log(total)) + lost


def arcsinh(x: Any) -> Any:
    size = abs(x)
    is_large = size > 2.0**60
    above_one = size if is_large else size + quotient(size * size, 1 + np.sqrt(1 + size * size))
    return times_sign(np.log1p(above_one) + (math.log(2) if is_large else 0), x)


def arccosh(x: Any) -> Any:
    t, is_large = keep(x - 1), x > 2.0**30
    result = np.log1p(t if is_large else t + np.sqrt(t * (t + 2))) + (math.log(2) if is_large else 0)
    return math.nan if x < 1 else result


def arctanh(x: Any) -> Any:
    size = abs(x)
    result = times_sign(0.5 * np.log1p(quotient(2 * size, keep(1 - size))), x)
    return math.nan if size > 1 else result


def _positive_power(base: Any, exponent: Any) -> Any:
    """Rounded well enough that a power which the type can hold, such as `10.0 ** 5`, is exact."""
    high, low = _long_log(base)
    y = _held(exponent, 2.0**70)
    y_high = shorten(y)
    product, rest = keep(y_high * high), keep(keep(y - y_high) * high + y * low)
    p, n = _exp_parts(product, rest)
    if abs(product) > _EXP_LIMIT[base.itemsize]:
        return math.inf if product > 0 else 0
    return scale(keep(1 + p), n)


def float_power(base: Any, exponent: Any) -> Any:
    size = _positive_power(abs(base), exponent)
    if (base == 0) | is_infinite(base):
        size = math.inf if (base == 0) == (exponent < 0) else 0
    is_whole = np.floor(exponent) == exponent
    is_odd = is_whole & (np.floor(0.5 * exponent) != 0.5 * exponent)
    if (exponent == 0) | (base == 1):
        return 1
    if is_nan(base) | is_nan(exponent) | ((base < 0) & is_finite(base) & (not is_whole)):
        return math.nan
    return times_sign(size, base) if is_odd else size


def _erfc_factor(x: Any) -> Any:
    """`erfc(x) * exp(x**2)`, for an `x` from 0.5 to 28."""
    return quotient(polynomial(quotient(x - 3, x + 3), _ERFC), x)


def erf(x: Any) -> Any:
    if abs(x) < 1:
        return x * polynomial(x * x, _ERF)
    size = at_most(abs(x), 6)
    return x if is_nan(x) else times_sign(1 - _quick_exp(-size * size) * _erfc_factor(size), x)


def erfc(x: Any) -> Any:
    if abs(x) < 0.5:
        return 1 - x * polynomial(x * x, _ERF)
    size = at_most(abs(x), _EXP_LIMIT[x.itemsize] ** 0.5)
    high = shorten(size)
    p, n = _exp_parts(keep(-high * high), keep(keep(high - size) * (high + size)))
    tail = scale(keep(keep(1 + p) * _erfc_factor(size)), n)
    return x if is_nan(x) else 2 - tail if x < 0 else tail
