"""The numbers that the polyfills need, worked out in ordinary Python."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

POINT = 1344
"""The long constants are integers with this many bits after the point: enough to reduce any f64 angle."""
ONE = 1 << POINT


def _inverse_series(n: int, sign: int) -> int:
    """The arctangent of `1 / n` if `sign` is -1, and the hyperbolic one if it is 1."""
    total, power, odd = 0, ONE // n, 1
    while power:
        total += sign ** (odd // 2) * (power // odd)
        power, odd = power // (n * n), odd + 2
    return total


PI = 16 * _inverse_series(5, -1) - 4 * _inverse_series(239, -1)
LN2 = 2 * _inverse_series(3, 1)
LN10 = 3 * LN2 + 2 * _inverse_series(9, 1)


def inverse(constant: int) -> int:
    return ONE * ONE // constant


def pieces(constant: int, *widths: int) -> tuple[float, ...]:
    """Floats that add up to a long constant. All but the last are short, so products with them are exact."""
    found = []
    for width in widths:
        dropped = abs(constant).bit_length() - width
        found.append((constant + (1 << dropped - 1)) >> dropped << dropped)
        constant -= found[-1]
    return tuple(piece / ONE for piece in (*found, constant))


def words(constant: int, width: int, count: int) -> tuple[int, ...]:
    """A long constant's digits in base `2**width`, starting with its whole part."""
    return tuple((constant >> POINT - width * place) % 2**width for place in range(count))


def series(coefficient: Callable[[int], float]) -> Callable[[float], float]:
    """The sum of a power series that converges quickly."""
    coefficients = [coefficient(n) for n in range(24)]
    return lambda x: math.fsum(c * x**n for n, c in enumerate(coefficients))


def fit(
    function: Callable[[float], float], low: float, high: float, *terms: int
) -> dict[int, tuple[float, ...]]:
    """The polynomials that meet a function at Chebyshev's nodes, highest power first.

    `terms` are the lengths for f32 and f64, and the result's keys are those types' sizes.
    """

    def coefficients(count: int) -> tuple[float, ...]:
        nodes = [low + (high - low) * math.sin(math.pi * (k + 0.5) / count / 2) ** 2 for k in range(count)]
        return tuple(np.linalg.solve(np.vander(nodes), [function(node) for node in nodes]).tolist())

    return dict(zip((4, 8), map(coefficients, terms), strict=True))
