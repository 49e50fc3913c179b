"""Float arithmetic with NumPy's answers: order, signs, division, remainders and roots."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from cubenb.compiler.operations import native
from cubenb.compiler.polyfills.bits import (
    FORMATS,
    bits_of,
    decompose,
    has_minus,
    is_finite,
    is_infinite,
    is_nan,
    is_positive_finite,
    keep,
    power_of_two,
    quotient,
    scale,
    size_bits,
    times_sign,
)
from cubenb.vocabulary import bitcast, f32, fma, i32


def opaque(x: Any) -> Any:
    """`x`, for what `wgsl.guards` picks. A product keeps an f16 from staying as wide as it came."""
    return keep(x if x.itemsize > 2 else f32(x * type(x)(keep(f32(1)))))


def distinct(x: Any, way: Any) -> Any:
    """As `opaque`, but the driver can't tell that the results for different ways are equal."""
    wide = x if x.itemsize > 2 else f32(x)
    return native("bitcast<{T}>(bitcast<{U}>({0}) + {U}(u32({1}) * launch.zero))", wide, way)


def isnan(x: Any) -> Any:
    return is_nan(x)


def isinf(x: Any) -> Any:
    return is_infinite(x)


def isfinite(x: Any) -> Any:
    return is_finite(x)


def signbit(x: Any) -> Any:
    return has_minus(x)


def copysign(x: Any, other: Any) -> Any:
    return times_sign(bitcast(size_bits(x), type(x)), other)


def smaller(a: Any, b: Any) -> Any:
    """Without `keep`, drivers see their own minimum here, which treats NaN otherwise."""
    return keep(b) if b < a else a


def larger(a: Any, b: Any) -> Any:
    return keep(b) if b > a else a


def minimum(a: Any, b: Any) -> Any:
    return keep(b) if (b < a) | is_nan(b) else a


def maximum(a: Any, b: Any) -> Any:
    return keep(b) if (b > a) | is_nan(b) else a


def fmin(a: Any, b: Any) -> Any:
    return keep(b) if (b < a) | is_nan(a) else a


def fmax(a: Any, b: Any) -> Any:
    return keep(b) if (b > a) | is_nan(a) else a


def clamp(x: Any, low: Any, high: Any) -> Any:
    return np.minimum(np.maximum(x, low), high)


def float_sign(x: Any) -> Any:
    return x if is_nan(x) else 0 if x == 0 else times_sign(type(x)(1), x)


def trunc(x: Any) -> Any:
    return times_sign(np.floor(abs(x)), x)


def rint(x: Any) -> Any:
    """Mesa's own rounds an f64 half towards zero. A sum that has no room for a fraction rounds to even."""
    room = 2.0 ** FORMATS[x.itemsize].fraction
    return times_sign(keep(abs(x) + room) - room, x) if abs(x) < room else x


def to_half(x: Any) -> Any:
    """Drivers go through f32 and so round twice. Dropped bits that leave a mark make the first harmless."""
    spare = 2 ** (FORMATS[8].fraction - FORMATS[4].fraction) - 1
    marked = (bits_of(x) | (bits_of(x) & spare) + spare) & (2**64 - 1 - spare)
    return keep(f32(bitcast(marked, type(x))))


def _fma_is_fused() -> Any:
    """Whether `fma` rounds once, which a step of refinement needs. Software drivers' results need none."""
    x = keep(f32(1 + 2**-12))
    return fma(x, x, -(1 + 2**-11)) > 0


def divide(a: Any, b: Any) -> Any:
    """GPUs multiply by a rough reciprocal, so that 21 / 7 can fall short of 3. One Newton step mends it."""
    if a.itemsize == 8:
        return quotient(a, keep(b))  # Only a divisor that is seen to be constant is inverted.
    shrink = 0.25 if abs(b) > 2.0**125 else 1.0  # Or the reciprocal would be subnormal.
    a, b = a * shrink, b * shrink
    divisor = keep(b)
    rough = quotient(a, divisor)
    better = fma(fma(-rough, b, a), quotient(1, divisor), rough)
    return better if _fma_is_fused() & is_positive_finite(abs(better)) else rough


def reciprocal(x: Any) -> Any:
    return 1 / x


def inverse_root(x: Any) -> Any:
    return 1 / keep(np.sqrt(x))


def cbrt(x: Any) -> Any:
    fraction, exponent = decompose(abs(x))
    third = (exponent + 3000) // 3 - 1000
    cube = fraction * power_of_two(exponent - 3 * third, x)
    root = type(x)(native("exp2(log2({0}) * 0.33333334f)", f32(cube)))
    for _ in (1, 2)[: x.itemsize // 4]:
        root = keep(root - keep(root - quotient(cube, root * root)) * (1 / 3))
    return times_sign(root * power_of_two(third, x), x) if is_finite(x) & (x != 0) else x


def ldexp(x: Any, n: Any) -> Any:
    form = FORMATS[x.itemsize]
    fraction, octave = decompose(abs(x))
    total = octave + min(max(i32(n), -4 * form.bias), 4 * form.bias)
    result = scale(fraction, min(max(total, -form.bias - form.fraction - 3), form.bias + 3))
    return times_sign(result, x) if is_finite(x) & (x != 0) else x


def exponent(x: Any) -> Any:
    """The `n` with `abs(x)` from `2**(n - 1)` up to `2**n`."""
    fraction, octave = decompose(abs(x))
    return octave + (fraction >= 1) if is_finite(x) & (x != 0) else 0


def _exponent(bits: Any, form: Any) -> Any:
    """The biased exponent in the bits of a size. Subnormal numbers share the smallest."""
    return max(i32(bits >> form.fraction), 1)


def hypot(a: Any, b: Any) -> Any:
    form = FORMATS[a.itemsize]
    exponent = _exponent(max(size_bits(a), size_bits(b)), form) - form.bias
    exponent = min(exponent, form.bias - 1)
    x, y = keep(a * power_of_two(-exponent, a)), keep(b * power_of_two(-exponent, a))
    length = np.sqrt(x * x + y * y) * power_of_two(exponent, a)
    return math.inf if is_infinite(a) | is_infinite(b) else length


def _digits(x: Any) -> Any:
    """A finite float's size as an integer and the biased exponent that goes with it."""
    form = FORMATS[x.itemsize]
    bits = size_bits(keep(x))  # NVIDIA's compiler gets an f64 wrong here if it sees a constant.
    exponent = _exponent(bits, form)
    return bits - (type(bits)(exponent - 1) << form.fraction), exponent


def _modulo(a: Any, b: Any) -> Any:
    return native("{0} % {1}", a, b)


def _product_modulo(a: Any, b: Any, modulus: Any, inverse: Any) -> Any:
    """The product wraps, but floats give the quotient to within 32, and what is left then fits."""
    real = type(inverse)
    estimate = native("{U}({0})", real(a) * real(b) * inverse, result=type(a))
    return _modulo(a * b - (estimate - 32) * modulus, modulus)


def fmod(a: Any, b: Any) -> Any:
    """Exact, in integers. A wide gap between the exponents is crossed by squaring, so there is no loop."""
    form = FORMATS[a.itemsize]
    (top, high), (bottom, low) = _digits(a), _digits(b)
    gap, bottom = form.unsigned(max(high - low, 0)), max(bottom, 1)
    rest = _modulo(top << gap if gap <= 8 else top, bottom)
    if gap > 8:
        inverse = quotient(1, type(a)(bottom))
        places = (2, 1, 0) if a.itemsize == 4 else (4, 3, 2, 1, 0)
        power = _modulo(1 << (gap >> len(places)), bottom)
        for place in places:
            power = _product_modulo(power, power << (gap >> place & 1), bottom, inverse)
        rest = _product_modulo(rest, power, bottom, inverse)
    exact = times_sign(scale(type(a)(rest), low - form.bias - form.fraction), a)
    is_undefined = (b == 0) | is_nan(b) | (not is_finite(a))
    return math.nan if is_undefined else a if size_bits(a) < size_bits(b) else exact


def float_remainder(a: Any, b: Any) -> Any:
    rest = np.fmod(a, b)
    if rest == 0:
        return times_sign(type(a)(0), b)
    return rest + b if has_minus(rest) != has_minus(b) else rest


def float_floor_divide(a: Any, b: Any) -> Any:
    """The steps that Python takes, so that it rounds as Python does."""
    b = keep(b)
    rest = np.fmod(a, b)
    near = keep((a if b == 0 else keep(keep(a) - rest)) / b)
    near = keep(near - 1 if (rest != 0) & (has_minus(rest) != has_minus(b)) else near)
    below = keep(np.floor(near))
    return times_sign(times_sign(abs(below + 1 if near - below > 0.5 else below), a), b)
