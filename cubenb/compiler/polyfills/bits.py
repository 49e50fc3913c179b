"""Tools for f32 and f64 polyfills, for drivers that regroup arithmetic and take no float to be NaN."""

from __future__ import annotations

from typing import Any, NamedTuple

from cubenb.compiler.operations import native
from cubenb.vocabulary import bitcast, fma, i32, i64, u32, u64


class Format(NamedTuple):
    """The layout of a float type."""

    unsigned: Any
    signed: Any
    fraction: int
    """How many bits follow the exponent."""
    bias: int
    sign: int
    infinity: int


FORMATS = {
    4: Format(u32, i32, 23, 127, 1 << 31, 0xFF << 23),
    8: Format(u64, i64, 52, 1023, 1 << 63, 0x7FF << 52),
}


def bits_of(x: Any) -> Any:
    return bitcast(x, FORMATS[x.itemsize].unsigned)


def _hidden_bits(x: Any) -> Any:
    """NVIDIA recognizes a test of bits that it can see into, and takes no result to be infinite."""
    zero = "launch.zero" if x.itemsize == 4 else "(u64(launch.zero) << 32u)"
    return native("{0} | " + zero, bits_of(x))


def size_bits(x: Any) -> Any:
    """The bits of `abs(x)`. They are ordered as the numbers are, with NaN last."""
    return _hidden_bits(x) & (FORMATS[x.itemsize].sign - 1)


def is_nan(x: Any) -> Any:
    return size_bits(x) > FORMATS[x.itemsize].infinity


def is_infinite(x: Any) -> Any:
    return size_bits(x) == FORMATS[x.itemsize].infinity


def is_finite(x: Any) -> Any:
    return size_bits(x) < FORMATS[x.itemsize].infinity


def is_positive_finite(x: Any) -> Any:
    return _hidden_bits(x) - 1 < FORMATS[x.itemsize].infinity - 1


def has_minus(x: Any) -> Any:
    return bitcast(x, FORMATS[x.itemsize].signed) < 0


def times_sign(x: Any, other: Any) -> Any:
    """`x`, negated if `other` has a minus sign."""
    return bitcast(bits_of(x) ^ (bits_of(other) & FORMATS[x.itemsize].sign), type(x))


def keep(x: Any) -> Any:
    """`x`, rounded here and now: the driver can't merge what made it with what uses it."""
    return native("bitcast<{T}>(bitcast<{U}>({0}) + {U}(launch.zero))", x)


def shorten(x: Any) -> Any:
    """`x` with the first half of its digits, so that the product of two such numbers is exact."""
    dropped = FORMATS[x.itemsize].fraction // 2 + 1
    return bitcast(bits_of(x) >> dropped << dropped, type(x))


def quotient(a: Any, b: Any) -> Any:
    """The driver's own division: good to a few digits in the last place, if `1 / b` is normal."""
    return native("{0} / {1}", type(b)(a), b)


def at_most(x: Any, limit: Any) -> Any:
    """The driver's own minimum, which may give anything for NaN."""
    return native("min({0}, {1})", x, type(x)(limit))


def nearest(x: Any) -> Any:
    """The whole number nearest to a moderate `x`, as a float and as an i32. This beats converting."""
    no_fraction = type(x)(1.5 * 2 ** FORMATS[x.itemsize].fraction)
    total = keep(x + no_fraction)
    return keep(total - no_fraction), i32(bits_of(total) - bits_of(no_fraction))


def power_of_two(n: Any, like: Any) -> Any:
    form = FORMATS[like.itemsize]
    return bitcast(form.unsigned(n + form.bias) << form.fraction, type(like))


def scale(x: Any, n: Any) -> Any:
    """`x * 2**n`, for an `n` up to twice the largest exponent."""
    return keep(x * power_of_two(n >> 1, x)) * power_of_two(n - (n >> 1), x)


def decompose(x: Any) -> Any:
    """For a positive finite `x`, the `m` between sqrt(1/2) and sqrt(2) and the `k` with `x = m * 2**k`."""
    form = FORMATS[x.itemsize]
    is_subnormal = x < 2.0 ** (1 - form.bias)
    normal = bitcast(x * 2.0**form.fraction if is_subnormal else x, form.signed)
    k = (normal - int((form.bias - 2 + 2**0.5) * 2**form.fraction)) >> form.fraction
    return bitcast(normal - (k << form.fraction), type(x)), i32(k) - (form.fraction if is_subnormal else 0)


def polynomial(x: Any, fitted: Any) -> Any:
    """The value of one of `constants.fit`'s polynomials."""
    total = fitted[x.itemsize][0]
    for coefficient in fitted[x.itemsize][1:]:
        total = fma(total, x, coefficient)
    return total
