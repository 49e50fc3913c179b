"""Complex arithmetic. An operand of an operator may be real, and then takes no part in the imaginary sum."""

from __future__ import annotations

import math
from typing import Any

import numpy as np


def _is_real(z: Any) -> bool:
    return not isinstance(z, (complex, np.complexfloating))


def add(a: Any, b: Any) -> Any:
    return complex(a.real + b.real, b.imag if _is_real(a) else a.imag if _is_real(b) else a.imag + b.imag)


def subtract(a: Any, b: Any) -> Any:
    return complex(a.real - b.real, -b.imag if _is_real(a) else a.imag if _is_real(b) else a.imag - b.imag)


def multiply(a: Any, b: Any) -> Any:
    if _is_real(a):
        return complex(a * b.real, a * b.imag)
    if _is_real(b):
        return complex(a.real * b, a.imag * b)
    return complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


def divide(a: Any, b: Any) -> Any:
    """Smith's method, which squares neither part of the divisor."""
    if _is_real(b):
        return complex(a.real / b, a.imag / b)
    a = complex(a)
    if abs(b.imag) > abs(b.real):
        a, b = complex(a.imag, -a.real), complex(b.imag, -b.real)
    slope = 0 if b.real == 0 else b.imag / b.real
    scale = b.real + b.imag * slope
    return complex((a.real + a.imag * slope) / scale, (a.imag - a.real * slope) / scale)


def known_power(z: Any, n: int) -> Any:
    """For a comptime exponent."""
    if n < 2:
        return z if n == 1 else complex(1) if n == 0 else 1 / known_power(z, -n)
    half = known_power(z, n // 2)
    return half * half * z if n % 2 else half * half


def whole_power(z: Any, n: Any) -> Any:
    result, rest = complex(1), abs(n)
    while rest > 0:
        if rest & 1:
            result *= z
        z, rest = z * z, rest >> 1
    return 1 / result if n < 0 else result


def power(z: Any, exponent: Any) -> Any:
    if exponent == 0:
        return 1
    return 0 if z == 0 and exponent.real > 0 else exp(exponent * log(complex(z)))


def negative(z: Any) -> Any:
    return complex(-z.real, -z.imag)


def conjugate(z: Any) -> Any:
    return z if _is_real(z) else complex(z.real, -z.imag)


def absolute(z: Any) -> Any:
    return np.hypot(z.real, z.imag)


def phase(z: Any) -> Any:
    return np.arctan2(z.imag, z.real)


def polar(z: Any) -> Any:
    return absolute(z), phase(z)


def rect(r: Any, phi: Any) -> Any:
    return complex(r * np.cos(phi), phi if phi == 0 else r * np.sin(phi))


def equal(a: Any, b: Any) -> Any:
    return (a.real == b.real) & (a.imag == b.imag)


def not_equal(a: Any, b: Any) -> Any:
    return not equal(a, b)


def isnan(z: Any) -> Any:
    return np.isnan(z.real) | np.isnan(z.imag)


def isinf(z: Any) -> Any:
    return np.isinf(z.real) | np.isinf(z.imag)


def isfinite(z: Any) -> Any:
    return np.isfinite(z.real) & np.isfinite(z.imag)


def reciprocal(z: Any) -> Any:
    return 1 / z


def sqrt(z: Any) -> Any:
    large = np.sqrt(0.5 * abs(z.real) + 0.5 * absolute(z))
    small = 0 if large == 0 else abs(z.imag) / (2 * large)
    real, imag = (small, large) if z.real < 0 else (large, small)
    return complex(real, np.copysign(imag, z.imag))


def exp(z: Any) -> Any:
    return rect(np.exp(z.real), z.imag)


def log(z: Any) -> Any:
    return complex(np.log(absolute(z)), phase(z))


def log2(z: Any) -> Any:
    return log(z) / math.log(2)


def log10(z: Any) -> Any:
    return log(z) / math.log(10)


def sinh(z: Any) -> Any:
    return complex(np.sinh(z.real) * np.cos(z.imag), np.cosh(z.real) * np.sin(z.imag))


def cosh(z: Any) -> Any:
    return complex(np.cosh(z.real) * np.cos(z.imag), np.sinh(z.real) * np.sin(z.imag))


def tanh(z: Any) -> Any:
    """By the addition formula, in which nothing overflows."""
    across, along = np.tanh(z.real), np.tan(z.imag)
    scale = 1 + (across * along) ** 2
    return complex(across * (1 + along**2) / scale, along * (1 / np.cosh(z.real)) ** 2 / scale)


def _left(z: Any) -> Any:
    """`z * 1j`, keeping the sign of a zero, which tells the sides of a branch cut apart."""
    return complex(-z.imag, z.real)


def _right(z: Any) -> Any:
    return complex(z.imag, -z.real)


def sin(z: Any) -> Any:
    return _right(sinh(_left(z)))


def cos(z: Any) -> Any:
    return cosh(_left(z))


def tan(z: Any) -> Any:
    return _right(tanh(_left(z)))


def arcsin(z: Any) -> Any:
    """This and the other inverses use Kahan's products of roots, in which nothing cancels."""
    below, above = sqrt(1 - z), sqrt(1 + z)
    return complex(np.arctan2(z.real, (below * above).real), np.arcsinh((conjugate(below) * above).imag))


def arccos(z: Any) -> Any:
    below, above = sqrt(1 - z), sqrt(1 + z)
    return complex(2 * np.arctan2(below.real, above.real), np.arcsinh((conjugate(above) * below).imag))


def arccosh(z: Any) -> Any:
    below, above = sqrt(z - 1), sqrt(z + 1)
    return complex(np.arcsinh((conjugate(below) * above).real), 2 * np.arctan2(below.imag, above.real))


def arcsinh(z: Any) -> Any:
    return _right(arcsin(_left(z)))


def arctanh(z: Any) -> Any:
    x, y = abs(z.real), z.imag
    real = 0.25 * np.log1p(4 * x / ((1 - x) ** 2 + y * y))
    return complex(np.copysign(real, z.real), 0.5 * np.arctan2(2 * y, (1 - x) * (1 + x) - y * y))


def arctan(z: Any) -> Any:
    return _right(arctanh(_left(z)))
