"""Integer operations with NumPy's answers. Signed `%` is never emitted: NVIDIA computes it unsigned."""

from __future__ import annotations

from typing import Any

import numpy as np

from cubenb.compiler.operations import native
from cubenb.vocabulary import comptime, f32, i32, maths, u32, u64


def range_length(start: Any, stop: Any, step: Any) -> Any:
    """How many values a range has, wrapped to i32; none if the step is 0."""
    if step > 0 and start < stop:
        return i32(native("{0} / {1}", u32(stop - start - 1), u32(step))) + 1
    if step < 0 and start > stop:
        return i32(native("{0} / {1}", u32(start - stop - 1), u32(-step))) + 1
    return 0


def floor_divide(a: Any, b: Any) -> Any:
    quotient = native("{0} / {1}", a, b)
    rounded_up = ((a ^ b) < 0) & (quotient * b != a)
    return 0 if b == 0 else quotient - rounded_up


def remainder(a: Any, b: Any) -> Any:
    rest = a - native("{0} / {1}", a, b) * b
    return 0 if b == 0 else rest + b if (rest != 0) & ((rest ^ b) < 0) else rest


def truncated_remainder(a: Any, b: Any) -> Any:
    return 0 if b == 0 else a - native("{0} / {1}", a, b) * b


def gcd(a: Any, b: Any) -> Any:
    unsigned = u32 if a.itemsize == 4 else u64
    x, y = unsigned(abs(a)), unsigned(abs(b))
    while y != 0:
        x, y = y, native("{0} % {1}", x, y)
    return type(a)(x)


def isqrt(n: Any) -> Any:
    """An f32 root, made good by a step of Newton's method for every 32 bits, is right or one too large."""
    x = (u32 if n.itemsize == 4 else u64)(max(n, 1))
    root = type(x)(np.sqrt(f32(x)))
    for _ in (1, 2)[: n.itemsize // 4]:
        root = (root + native("{0} / {1}", x, root)) >> 1
    return type(n)(root - (root > native("{0} / {1}", x, root))) if n > 0 else 0


def power(base: Any, exponent: Any) -> Any:
    result = type(base)(1)
    while exponent > 0:
        result = result * base if exponent & 1 else result
        base *= base
        exponent >>= 1
    return result


def left_shift(x: Any, count: Any) -> Any:
    return native("{0} << u32({1})", x, count) if (count >= 0) & (count < 8 * x.itemsize) else 0


def right_shift(x: Any, count: Any) -> Any:
    sign = ~type(x)(0) if x < 0 else 0
    return native("{0} >> u32({1})", x, count) if (count >= 0) & (count < 8 * x.itemsize) else sign


def multiply_add(a: Any, b: Any, c: Any) -> Any:
    return a * b + c


def to_integer(x: Any, result: Any) -> Any:
    """Round towards zero, stop at the type's ends, and give 0 for NaN."""
    low, high = comptime(int(np.iinfo(result).min)), comptime(int(np.iinfo(result).max))
    wide = x if x.itemsize > 2 else np.float32(x)
    inside = native(
        comptime(f"{np.dtype(result).kind}{8 * np.dtype(result).itemsize}({{0}})"), wide, result=result
    )
    return 0 if np.isnan(wide) else high if wide >= high + 1 else low if wide <= low else inside


def _halves(x: Any) -> Any:
    return u32(x >> 32), u32(x)


def wide_leading_zeros(x: Any) -> Any:
    high, low = _halves(x)
    return maths.leading_zeros(high) if high != 0 else 32 + maths.leading_zeros(low)


def wide_trailing_zeros(x: Any) -> Any:
    high, low = _halves(x)
    return maths.trailing_zeros(low) if low != 0 else 32 + maths.trailing_zeros(high)


def find_first_set(x: Any) -> Any:
    return 0 if x == 0 else maths.trailing_zeros(x) + 1


def bitwise_count(x: Any) -> Any:
    """The ones in the absolute value, as in NumPy and Python."""
    if x.itemsize == 4:
        return i32(native("countOneBits({0})", abs(x)))
    high, low = _halves(abs(x))
    return i32(native("countOneBits({0}) + countOneBits({1})", high, low))


def reverse_bits(x: Any) -> Any:
    if x.itemsize == 4:
        return native("reverseBits({0})", x)
    high, low = _halves(x)
    return type(x)((u64(maths.reverse_bits(low)) << 32) | maths.reverse_bits(high))


def mul_hi(a: Any, b: Any) -> Any:
    unsigned = u32 if a.itemsize == 4 else u64
    half = 4 * a.itemsize
    mask = (1 << half) - 1
    a_high, a_low, b_high, b_low = (
        unsigned(a) >> half,
        unsigned(a) & mask,
        unsigned(b) >> half,
        unsigned(b) & mask,
    )
    first = a_high * b_low + ((a_low * b_low) >> half)
    second = a_low * b_high + (first & mask)
    upper = type(a)(a_high * b_high + (first >> half) + (second >> half))
    return upper - (b if a < 0 else 0) - (a if b < 0 else 0)


def saturating_add(a: Any, b: Any) -> Any:
    low, high = comptime(int(np.iinfo(type(a)).min)), comptime(int(np.iinfo(type(a)).max))
    total = a + b
    return (low if total > a else total) if b < 0 else (high if total < a else total)


def saturating_sub(a: Any, b: Any) -> Any:
    low, high = comptime(int(np.iinfo(type(a)).min)), comptime(int(np.iinfo(type(a)).max))
    rest = a - b
    return (high if rest < a else rest) if b < 0 else (low if rest > a else rest)


def sign(x: Any) -> Any:
    return type(x)((x > 0) - (x < 0))
