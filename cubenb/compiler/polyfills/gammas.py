"""The gamma function and its logarithm: a product for small operands, and Stirling's series for large."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from cubenb.compiler.polyfills.bits import at_most, is_infinite, is_nan, keep, polynomial, times_sign
from cubenb.compiler.polyfills.constants import fit
from cubenb.compiler.polyfills.exponentials import precise_exp
from cubenb.vocabulary import unroll

_LARGE = 24
"""The factorials below this are exact in f64, as they are in Python."""
_HUGE = {4: 50.0, 8: 200.0}
"""Past these, the function overflows, or at minus these underflows."""
_INVERSE = fit(lambda t: (1 / math.gamma(1 + t) - 1) / t, 0, 1, 9, 16)
"""`(1 / gamma(1 + t) - 1) / t`."""
_STIRLING = dict.fromkeys((4, 8), (1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12))
"""What the logarithm has beyond Stirling's formula, times `z`, in `1 / z**2`."""


def _small(z: Any) -> Any:
    """`gamma(z)` for `1 <= z < _LARGE`, and `gamma(1 + z)` below that."""
    t = keep(z - np.floor(z))
    product = type(z)(1)
    for k in unroll(range(1, _LARGE - 1)):
        product *= t + k if z >= k + 1 else 1
    return keep(product) / keep(1 + t * polynomial(t, _INVERSE))


def _excess(z: Any) -> Any:
    return polynomial(1 / keep(z * z), _STIRLING) / z


def _mirror(z: Any) -> Any:
    """`1 / (gamma(-z) * gamma(z))`, and `1 / (gamma(-z) * gamma(1 + z))` for a `z` below 1."""
    whole = np.rint(z)
    sine = np.sin(keep(math.pi * keep(z - whole)))
    return keep((sine if np.floor(0.5 * whole) != 0.5 * whole else -sine) * (max(z, 1) * (1 / math.pi)))


def gamma(x: Any) -> Any:
    """It is kept in two factors, since at minus a large operand the result is finite where theirs is not."""
    z = at_most(abs(x), _HUGE[x.itemsize])
    if z < _LARGE:
        first, second = _small(z), type(x)(1)
    else:
        second = z ** keep(0.5 * z - 0.25)
        first = keep(second * precise_exp(-z, 0)) * keep(math.sqrt(2 * math.pi) * precise_exp(_excess(z), 0))
    if x >= 0:
        return first / x if x < 1 else keep(first) * second
    if is_nan(x) | (np.floor(x) == x):
        return math.nan
    mirror = _mirror(abs(x))
    return times_sign(keep(1 / keep(abs(mirror) * first)) / second, mirror)


def lgamma(x: Any) -> Any:
    z = abs(x)
    if z < _LARGE:
        usual = np.log(_small(z))
    else:
        usual = (z - 0.5) * keep(np.log(z) - 1) + keep(0.5 * math.log(2 * math.pi) - 0.5 + _excess(z))
    other = keep(np.log(abs(_mirror(z)) if x < 0 else at_most(z, 1)))
    is_pole = is_infinite(x) | ((x <= 0) & (np.floor(x) == x))
    return x if is_nan(x) else math.inf if is_pole else (-usual if x < 0 else usual) - other
