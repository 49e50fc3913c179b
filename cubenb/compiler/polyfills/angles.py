"""Trigonometry. Drivers' own functions lose tiny and huge angles, and some are good to three digits only."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from cubenb.compiler.polyfills.bits import (
    FORMATS,
    has_minus,
    is_finite,
    is_infinite,
    is_nan,
    keep,
    nearest,
    polynomial,
    quotient,
    size_bits,
    times_sign,
)
from cubenb.compiler.polyfills.constants import PI, fit, inverse, pieces, series, words
from cubenb.vocabulary import fma, i32, mul_hi

_RIGHT_ANGLE = {4: pieces(PI // 2, 11, 11, 11), 8: pieces(PI // 2, 27, 27, 27)}
_MODERATE = {4: 2.0**13, 8: 2.0**26}
"""Up to these angles, the count of right angles times a short piece of one is exact."""
_TURNS = {4: words(inverse(2 * PI), 32, 8), 8: words(inverse(2 * PI), 64, 20)}
_SINE = fit(series(lambda n: (-1) ** (n + 1) / math.factorial(2 * n + 3)), 0, 0.62, 3, 6)
"""`(sin(r) - r) / r**3`, in `r**2`."""
_COSINE = fit(series(lambda n: (-1) ** (n + 1) / math.factorial(2 * n + 2)), 0, 0.62, 4, 7)
"""`(cos(r) - 1) / r**2`, in `r**2`."""
_ARCTANGENT = fit(series(lambda n: (-1) ** (n + 1) / (2 * n + 3)), 0, 0.172, 5, 11)
"""`(arctan(t) - t) / t**3`, in `t**2`."""


def _window(table: Any, start: Any, word: Any) -> Any:
    """Four words of a table, from a run-time place. Choosing by halves keeps the table out of memory."""
    held = [word(entry) for entry in table]
    for step in (16, 8, 4, 2, 1):
        if step + 4 <= len(held):
            moves = start & step != 0
            held = [
                held[min(k + step, len(held) - 1)] if moves else held[k] for k in range(step + 3)
            ]  # fmt: skip
    return held


def _reduce_huge(size: Any) -> Any:
    """Payne and Hanek's reduction: multiply by just the bits of 1 / 2pi that give the fraction of a turn."""
    form, width = FORMATS[size.itemsize], 8 * size.itemsize
    digits = size_bits(size) & (2**form.fraction - 1) | 2**form.fraction
    place = i32(size_bits(size) >> form.fraction) - form.bias - form.fraction + width
    table = _window(_TURNS[size.itemsize], place >> (width.bit_length() - 1), form.unsigned)
    shift = form.unsigned(place & (width - 1))
    first, second, third = [table[k] << shift | table[k + 1] >> 1 >> (width - 1 - shift) for k in range(3)]
    low = digits * second + mul_hi(digits, third)
    high = digits * first + mul_hi(digits, second) + (low < digits * second)
    quadrant = (high + 2 ** (width - 3)) >> (width - 2)
    # The low word counts as signed too, so that a remainder just below zero keeps its digits.
    upper = form.signed(high - (quadrant << (width - 2)) + (low >> (width - 1)))
    turns = type(size)(upper) + type(size)(form.signed(low)) * 2.0**-width
    return keep(turns) * (2 * math.pi * 2.0**-width) if is_finite(size) else math.nan, i32(quadrant)


def _reduce(x: Any) -> Any:
    """The `r` within pi / 4 of zero and the `n` with `abs(x) = r + n * pi / 2`. Only `n % 4` is right."""
    r = abs(x)
    if r > _MODERATE[x.itemsize]:
        return _reduce_huge(r)
    n, count = nearest(r * (2 / math.pi))
    for piece in _RIGHT_ANGLE[x.itemsize]:
        r = keep(fma(n, -piece, r))
    return r, count


def _sine_and_cosine(r: Any) -> Any:
    square = r * r
    return fma(r * square, polynomial(square, _SINE), r), fma(square, polynomial(square, _COSINE), 1)


def _sine(r: Any, n: Any) -> Any:
    sine, cosine = _sine_and_cosine(r)
    value = cosine if n & 1 else sine
    return -value if n & 2 else value


def sin(x: Any) -> Any:
    return times_sign(_sine(*_reduce(x)), x)


def cos(x: Any) -> Any:
    r, n = _reduce(x)
    return _sine(r, n + 1)


def tan(x: Any) -> Any:
    r, n = _reduce(x)
    sine, cosine = _sine_and_cosine(r)
    return times_sign((-cosine if n & 1 else sine) / (sine if n & 1 else cosine), x)


def arctan2(y: Any, x: Any) -> Any:
    is_steep = abs(y) > abs(x)
    small, large = (abs(x), abs(y)) if is_steep else (abs(y), abs(x))
    slope = 0 if large == 0 else 1 if is_infinite(small) else keep(small / large)
    is_past_eighth = slope > math.tan(math.pi / 8)
    t = quotient(keep(slope - 1), slope + 1) if is_past_eighth else slope
    angle = keep(fma(t * t * t, polynomial(t * t, _ARCTANGENT), t))
    angle = angle + math.pi / 4 if is_past_eighth else angle
    angle = math.pi / 2 - angle if is_steep else angle
    angle = math.pi - angle if has_minus(x) else angle
    return math.nan if is_nan(x) | is_nan(y) else times_sign(angle, y)


def arctan(x: Any) -> Any:
    return np.arctan2(x, 1)


def _other_side(x: Any) -> Any:
    return np.sqrt(keep(1 - x) * keep(1 + x))


def arcsin(x: Any) -> Any:
    return np.arctan2(x, _other_side(x))


def arccos(x: Any) -> Any:
    return np.arctan2(_other_side(x), x)
