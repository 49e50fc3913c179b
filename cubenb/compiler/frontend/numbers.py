"""The types of numbers: weak and strong, how they join, and how one becomes another."""

from __future__ import annotations

import enum
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cubenb.compiler import ir
from cubenb.compiler.frontend.context import Context
from cubenb.compiler.frontend.values import Argument, Scalar, describe, is_complex, is_number, kind_of
from cubenb.compiler.operations import OPERATIONS, Operation
from cubenb.dtypes import BOOL, BY_NUMPY, F16, F32, I32, I64, U32, U64, DType


class Number(NamedTuple):
    """The type of a number."""

    dtype: DType
    weak: bool = False


def type_of(ctx: Context, value: Any) -> Number:
    if type(value) is Scalar:
        return Number(value.value.dtype, value.weak)
    if isinstance(value, np.generic) and value.dtype in BY_NUMPY:
        return Number(BY_NUMPY[value.dtype].loaded)
    if isinstance(value, bool):
        return Number(BOOL)
    if isinstance(value, int | float | Argument):
        is_float = value.is_float if isinstance(value, Argument) else isinstance(value, float)
        return Number(ctx.default_float if is_float else I32, weak=True)
    fix = _NOT_A_NUMBER.get("an enum" if issubclass(kind_of(value), enum.Enum) else describe(value))
    wanted = "a real number" if is_complex(value) else "a number"
    raise ctx.error(f"{wanted} is needed here, not {describe(value)}", fix or _USE_NUMBERS)


_USE_NUMBERS = "Kernels compute with ints, floats, bools and vectors."
_NOT_A_NUMBER = {
    "an array": "Index it, as in x[i]: a unit works on one element at a time.",
    "None": "Give it a number first, or test it with `is None`. A helper needs a `return` to give a value.",
    "an enum": "Take its .value.",
    "a tuple": "Unpack it, as in `a, b = ...`, or make it a Vector.",
    "a list": "Index it, or make it a Vector.",
    "a Vector": "Index a lane, as in v[0], or reduce it with sum(v).",
    "a string": "Strings are only for print() and assert. Put numbers in one with an f-string.",
    "a function": "Call it, with parentheses.",
    "a complex number": "Use .real, .imag or abs().",
}


def join(a: Number, b: Number) -> Number | None:
    """The type that two numbers share, or None if it takes a cast."""
    if a == b or b.dtype is BOOL:
        return a
    if a.dtype is BOOL:
        return b
    if (a.dtype.kind == "f") != (b.dtype.kind == "f"):
        real, whole = (a, b) if a.dtype.kind == "f" else (b, a)
        return Number(F32 if real.dtype is F16 else real.dtype, real.weak and whole.weak)
    if a.weak or b.weak:
        return b if a.weak else a
    wide, narrow = (a, b) if a.dtype.bits > b.dtype.bits else (b, a)
    same_kind = a.dtype.kind == b.dtype.kind
    return wide if same_kind or (wide.dtype.kind == "i" and wide.dtype.bits > narrow.dtype.bits) else None


def common_type(ctx: Context, values: Sequence[Any]) -> Number:
    """The type in which some numbers are combined."""
    types = [type_of(ctx, value) for value in values]
    if types.count(types[0]) == len(types):
        return types[0]
    if any(found.dtype is F16 for found in types):
        types = [found for found, value in zip(types, values, strict=True) if not isinstance(value, int)]
    shared = types[0]
    for other in types[1:]:
        joined = join(shared, other)
        if joined is None:
            raise ctx.error(
                f"{shared.dtype} and {other.dtype} can't be mixed: neither holds all the values of the other",
                f"Cast one side, with {shared.dtype}(...) or {other.dtype}(...).",
            )
        shared = joined
    return shared


def wrap(value: ir.Value, weak: bool = False) -> Any:
    """An IR value as the front end holds it. Constants are comptime."""
    if type(value) is not ir.Const:
        return Scalar(value, weak and value.dtype is not BOOL)
    return value.value if weak or value.dtype is BOOL else value.dtype.numpy.type(value.value)


def compute(ctx: Context, operation: Operation | str, result: DType, *args: ir.Value) -> ir.Value:
    """Emit an operation on values that have the right types. Constants fold, as WGSL rejects many of them."""
    row = OPERATIONS[operation] if isinstance(operation, str) else operation
    if row.name != "native" and all(type(arg) is ir.Const for arg in args):
        return ir.fold(row, args, result)
    temp = ir.Temp(result)
    ctx.emit(ir.Compute(ctx.span, temp, row, args))
    return temp


def lower(ctx: Context, value: Any, dtype: DType) -> ir.Value:
    """A number as an IR value of some type. Weak constants must fit; typed values wrap or round."""
    if type(value) is Scalar:
        source = value.value
    elif isinstance(value, Argument):
        wanted = dtype if dtype.kind == "f" or (dtype.is_integer and not value.is_float) else None
        source = ctx.input(value.name, wanted or type_of(ctx, value).dtype, "scalar", value.leaf)
    elif isinstance(value, np.generic) or not is_number(value):
        source = ir.constant(type_of(ctx, value).dtype, value.item())
    else:
        return ir.constant(dtype, fit(ctx, value, dtype))
    if source.dtype is dtype:
        return source
    if dtype is BOOL:
        return compute(ctx, "not_equal", BOOL, source, ir.constant(source.dtype, 0))
    return compute(ctx, "cast", dtype, source)


def fit(ctx: Context, value: int | float, dtype: DType) -> int | float:
    """A Python number as the nearest value of a type, which must hold it."""
    if dtype is BOOL:
        return bool(value)
    if dtype.is_integer and dtype.low - 1 < value < dtype.high + 1:
        return int(value)
    if dtype.kind == "f" and (isinstance(value, float) or value.bit_length() < 1024):
        with np.errstate(over="ignore"):
            rounded = float(dtype.numpy.type(float(value)))
        if math.isfinite(rounded) or not math.isfinite(value):
            return rounded
    if dtype.kind == "f":
        raise ctx.error(f"{_brief(value)} is too large for {dtype}", "Use a wider float, or math.inf.")
    holder = next((other for other in (I32, U32, I64, U64) if other.low <= value <= other.high), None)
    raise ctx.error(
        f"{_brief(value)} doesn't fit {dtype}, which holds {dtype.low} to {dtype.high}",
        f"Work in a type that holds it, such as {holder}: change the tensor, or cast with {holder}(...)."
        if holder
        else "Use a float.",
    )


def _brief(value: int | float) -> str:
    is_long = isinstance(value, int) and value.bit_length() > 80
    return f"an integer of {int(value).bit_length()} bits" if is_long else str(value)


def cast(ctx: Context, value: Any, dtype: DType) -> Any:
    """What `dtype(value)` gives. An 8- or 16-bit integer wraps, and is then an i32."""
    if dtype.loaded is dtype:
        return wrap(lower(ctx, value, dtype))
    if isinstance(value, int | float) and not isinstance(value, np.generic):
        return np.int32(fit(ctx, value, dtype))
    shifted = lower(ctx, value, I32)
    if dtype.low:
        shifted = compute(ctx, "subtract", I32, shifted, ir.constant(I32, dtype.low))
    masked = compute(ctx, "bitwise_and", I32, shifted, ir.constant(I32, 2**dtype.bits - 1))
    return wrap(compute(ctx, "add", I32, masked, ir.constant(I32, dtype.low)) if dtype.low else masked)


def require_storable(ctx: Context, value: Any, dtype: DType) -> None:
    """A store converts anything but a float to an integer, and a constant or argument that doesn't fit."""
    if type_of(ctx, value).dtype.kind == "f" and dtype.is_integer:
        raise ctx.error(
            f"{describe(value)} can't be stored as {dtype} without losing its fraction",
            f"Say how to round: {dtype}(x) cuts the fraction off, round(x) takes the nearest, // floors.",
        )
    if isinstance(value, int):
        fit(ctx, value, dtype)
    elif isinstance(value, Argument) and dtype.loaded is not dtype:
        whole = lower(ctx, value, I32)
        fits = wrap(compute(ctx, "equal", BOOL, whole, cast(ctx, value, dtype).value))
        detail = f"{value.name} is {{0}}, which doesn't fit {dtype}"
        ctx.check(fits, "assertion", detail, f"Pass a value from {dtype.low} to {dtype.high}.", whole)


def stored(ctx: Context, value: Any, dtype: DType) -> ir.Value:
    """A number as it goes into an element of some type."""
    require_storable(ctx, value, dtype)
    return lower(ctx, value, dtype.loaded)
