"""Casts, vectors and math functions, under all their spellings."""

from __future__ import annotations

import dataclasses
import functools
import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cubenb import vocabulary
from cubenb.compiler.frontend.arithmetic import IN_PYTHON, apply, lanewise, make_vector, select
from cubenb.compiler.frontend.arrays import dtype_named
from cubenb.compiler.frontend.builtins import method
from cubenb.compiler.frontend.calls import call, in_python
from cubenb.compiler.frontend.context import FUNCTIONS, Context, implements
from cubenb.compiler.frontend.iteration import unrolled
from cubenb.compiler.frontend.numbers import cast, compute, lower, type_of, wrap
from cubenb.compiler.frontend.objects import as_numeric, operate, sequence, truth_of
from cubenb.compiler.frontend.values import (
    Argument,
    Dynamic,
    Record,
    View,
    describe,
    is_comptime,
    is_number,
    is_vector,
)
from cubenb.compiler.function import element_type
from cubenb.compiler.operations import BY_FUNCTION, Operation, native
from cubenb.dtypes import ALL, BOOL, F16, I16, I32, U16, DType
from cubenb.vocabulary.types import Vector, VectorType


def _row_handler(row: Operation) -> Callable[..., Any]:
    def handler(ctx: Context, *args: Any) -> Any:
        if len(args) != row.arity:
            raise ctx.error(
                f"{row.name}() takes {row.arity} arguments, not {len(args)}", "See the language reference."
            )
        if row.name in IN_PYTHON:
            return operate(ctx, row.name, *args)
        return apply(ctx, row.name, *(as_numeric(ctx, arg) for arg in args))

    return handler


def _cast_handler(dtype: DType) -> Callable[..., Any]:
    def handler(ctx: Context, value: Any = 0, /) -> Any:
        value = in_python(ctx, float, value) if isinstance(value, str) else as_numeric(ctx, value)
        return lanewise(ctx, lambda lane: cast(ctx, lane, dtype), value)

    return handler


FUNCTIONS.update({function: _row_handler(row) for function, row in BY_FUNCTION.items()})
FUNCTIONS.update({dtype.numpy.type: _cast_handler(dtype) for dtype in ALL})
FUNCTIONS[pow] = FUNCTIONS[np.power]
FUNCTIONS[np.deg2rad] = FUNCTIONS[np.radians]
FUNCTIONS[np.rad2deg] = FUNCTIONS[np.degrees]
FUNCTIONS[np.fix] = FUNCTIONS[np.trunc]


def _is_weak_constant(value: Any) -> bool:
    return not isinstance(value, Dynamic | np.generic) and is_comptime(value)


@implements(bool)
def _bool(ctx: Context, value: Any = False, /) -> Any:
    return lanewise(ctx, partial(truth_of, ctx), value)


@implements(int)
def _int(ctx: Context, value: Any = 0, /) -> Any:
    def convert(lane: Any) -> Any:
        if is_comptime(lane) and (not isinstance(lane, np.floating) or abs(lane) < I32.high):
            return in_python(ctx, int, lane)
        dtype = type_of(ctx, lane).dtype
        if dtype.is_integer and (dtype is not I32 or isinstance(lane, Argument)):
            return lane
        return wrap(lower(ctx, lane, I32), weak=True)

    return lanewise(ctx, convert, as_numeric(ctx, value))


@implements(float)
def _float(ctx: Context, value: Any = 0.0, /) -> Any:
    def convert(lane: Any) -> Any:
        if _is_weak_constant(lane):
            return in_python(ctx, float, lane)
        dtype = type_of(ctx, lane).dtype
        if dtype.kind == "f" and (dtype.bits > ctx.default_float.bits or isinstance(lane, Argument)):
            return lane
        return wrap(lower(ctx, lane, ctx.default_float), weak=True)

    return lanewise(ctx, convert, as_numeric(ctx, value))


def _is_float(ctx: Context, value: Any) -> bool:
    return type_of(ctx, (sequence(ctx, value) or [value])[0]).dtype.kind == "f"


def _whole(ctx: Context, rounding: str, value: Any) -> Any:
    return _int(ctx, apply(ctx, rounding, value) if _is_float(ctx, value) else value)


def _rounding(name: str) -> None:
    FUNCTIONS[getattr(math, name)] = lambda ctx, x, /: _whole(ctx, name, x)


for _name in ("floor", "ceil", "trunc"):
    _rounding(_name)


@implements(round)
def _round(ctx: Context, number: Any, ndigits: Any = None) -> Any:
    if _is_weak_constant(number) and is_comptime(ndigits):
        return in_python(ctx, round, number, ndigits)
    return _whole(ctx, "rint", number) if ndigits is None else _numpy_round(ctx, number, ndigits)


@implements(np.round, np.around)
def _numpy_round(ctx: Context, a: Any, decimals: Any = 0) -> Any:
    if not isinstance(decimals, int) or abs(decimals) > 30:
        raise ctx.error(
            "the number of digits must be a small comptime integer", "Write it as in round(x, 2)."
        )
    is_float = _is_float(ctx, a)
    if not is_float and decimals < 0:
        raise ctx.error("a kernel can't round an integer to tens", "Use // and *.")
    if not is_float or decimals == 0:
        return apply(ctx, "rint", a) if is_float else a
    into, back = ("multiply", "divide") if decimals > 0 else ("divide", "multiply")
    scale = 10.0 ** abs(decimals)
    return apply(ctx, back, apply(ctx, "rint", apply(ctx, into, a, scale)), scale)


def _real(ctx: Context, value: Any) -> Any:
    """A number as a float, which it stays if it is one."""
    return lanewise(
        ctx, lambda lane: lane if type_of(ctx, lane).dtype.kind == "f" else _float(ctx, lane), value
    )


@implements(math.pow)
def _real_power(ctx: Context, x: Any, y: Any, /) -> Any:
    return apply(ctx, "power", _real(ctx, x), y)


@implements(math.fmod)
def _real_fmod(ctx: Context, x: Any, y: Any, /) -> Any:
    return apply(ctx, "fmod", _real(ctx, x), y)


@implements(np.reciprocal)
def _reciprocal(ctx: Context, x: Any, /) -> Any:
    if not _is_float(ctx, x):
        raise ctx.error("NumPy's reciprocal() of an integer is cut to an integer", "Write 1 / x.")
    return apply(ctx, "reciprocal", x)


@implements(math.modf)
def _modf(ctx: Context, x: Any, /) -> tuple[Any, Any]:
    x = _real(ctx, x)
    fraction = select(ctx, apply(ctx, "isinf", x), 0, apply(ctx, "fmod", x, 1))
    return apply(ctx, "copysign", fraction, x), apply(ctx, "trunc", x)


@implements(math.gcd)
def _gcd(ctx: Context, *integers: Any) -> Any:
    if all(map(_is_weak_constant, integers)):
        return in_python(ctx, math.gcd, *integers)
    return functools.reduce(partial(apply, ctx, "gcd"), integers[1:] or [0], integers[0])


@implements(math.isqrt)
def _isqrt(ctx: Context, n: Any, /) -> Any:
    if _is_weak_constant(n):
        return in_python(ctx, math.isqrt, n)
    type_of(ctx, n)
    is_natural = apply(ctx, "greater_equal", n, 0)
    ctx.check(is_natural, "assertion", "isqrt() was given a negative number", "Test the number first.")
    return apply(ctx, "isqrt", n)


@implements(np.clip)
def _clip(ctx: Context, a: Any, a_min: Any = None, a_max: Any = None) -> Any:
    if a_min is not None and a_max is not None:
        return FUNCTIONS[vocabulary.clamp](ctx, a, a_min, a_max)
    a = a if a_min is None else apply(ctx, "maximum", a, a_min)
    return a if a_max is None else apply(ctx, "minimum", a, a_max)


@implements(math.log)
def _logarithm(ctx: Context, x: Any, base: Any = None, /) -> Any:
    natural = apply(ctx, "log", x)
    return natural if base is None else apply(ctx, "divide", natural, apply(ctx, "log", base))


@implements(math.hypot)
def _hypot(ctx: Context, first: Any, /, *rest: Any) -> Any:
    return functools.reduce(partial(apply, ctx, "hypot"), rest or [0], first)


@implements(np.square)
def _square(ctx: Context, x: Any, /) -> Any:
    return apply(ctx, "multiply", x, x)


@implements(np.where)
def _where(ctx: Context, condition: Any, x: Any, y: Any, /) -> Any:
    return select(ctx, condition, x, y)


@implements(np.logical_not)
def _logical_not(ctx: Context, x: Any, /) -> Any:
    return apply(ctx, "invert", _bool(ctx, x))


def _logical(name: str) -> None:
    @implements(getattr(np, f"logical_{name}"))
    def handler(ctx: Context, a: Any, b: Any, /) -> Any:
        return apply(ctx, f"bitwise_{name}", _bool(ctx, a), _bool(ctx, b))


for _name in ("and", "or", "xor"):
    _logical(_name)


@implements(VectorType)
def _vector(ctx: Context, kind: Any, *lanes: Any) -> Record:
    element = (
        element_type(dataclasses.replace(kind, dtype=dtype_named(ctx, kind.dtype)))
        if isinstance(kind, VectorType)
        else None
    )
    if element is None:
        raise ctx.error("this is not a type of vector", "Write it as in Vector[f32, 4].")
    items = [item for lane in lanes or [0] for item in ([lane] if is_number(lane) else unrolled(ctx, lane))]
    if len(items) not in (1, kind.width):
        raise ctx.error(
            f"{len(items)} values can't fill {kind.width} lanes",
            "Give one value for each lane, or one for all.",
        )
    return Record(Vector, tuple(cast(ctx, item, element[0]) for item in items) * (kind.width // len(items)))


def _matched(ctx: Context, a: Any, b: Any) -> tuple[Any, Any]:
    """Two rows, once it is checked that they are as long as each other."""
    matches = apply(ctx, "equal", call(ctx, len, [a]), call(ctx, len, [b]))
    ctx.check(matches, "assertion", "dot() was given rows of different lengths", "Slice the longer one.")
    return a, b


@implements(np.dot)
def _dot(ctx: Context, a: Any, b: Any, /) -> Any:
    if isinstance(a, View) or isinstance(b, View):
        return call(ctx, sum, [call(ctx, map, [operator.mul, *_matched(ctx, a, b)])])
    a, b = as_numeric(ctx, a), as_numeric(ctx, b)
    products = apply(ctx, "multiply", a, b)
    return call(ctx, sum, [products]) if is_vector(a) and is_vector(b) else products


@implements(np.cross)
def _cross(ctx: Context, a: Any, b: Any, /) -> Any:
    a, b = unrolled(ctx, a), unrolled(ctx, b)
    if len(a) != 3 or len(b) != 3:
        raise ctx.error("a cross product takes vectors of 3 lanes", "Use Vector[f32, 3].")
    times = partial(apply, ctx, "multiply")
    return make_vector(
        ctx, [apply(ctx, "subtract", times(a[k - 2], b[k - 1]), times(a[k - 1], b[k - 2])) for k in range(3)]
    )


@implements(vocabulary.magnitude, np.linalg.norm)
def _magnitude(ctx: Context, v: Any, /) -> Any:
    return apply(ctx, "sqrt", _dot(ctx, v, v))


@implements(vocabulary.normalize)
def _normalize(ctx: Context, v: Any, /) -> Any:
    return apply(ctx, "divide", v, _magnitude(ctx, v))


def _scalar_type(ctx: Context, dtype: Any) -> DType:
    element = element_type(dtype_named(ctx, dtype))
    if element is None:
        raise ctx.error(f"{describe(dtype)} is not a type of number", "Use a type such as f32 or u32.")
    return element[0]


@implements(np.astype)
def _astype(ctx: Context, x: Any, dtype: Any, /) -> Any:
    return call(ctx, _scalar_type(ctx, dtype).numpy.type, [x])


@implements(vocabulary.bitcast)
def _bitcast(ctx: Context, x: Any, dtype: Any) -> Any:
    result = _scalar_type(ctx, dtype)

    def reinterpret(lane: Any) -> Any:
        source = type_of(ctx, lane).dtype
        if source is F16 and result in (I16, U16):
            return cast(ctx, wrap(compute(ctx, "bitcast", I32, lower(ctx, lane, F16))), result)
        if (
            source is not result
            and not (source is I32 and result is F16)
            and (source.bits != result.bits or BOOL in (source, result))
        ):
            raise ctx.error(
                f"{source} and {result} don't have the same width",
                f"To convert the value, write {result}(x).",
            )
        value = lower(ctx, lane, source)
        return wrap(value if source is result else compute(ctx, "bitcast", result, value))

    return lanewise(ctx, reinterpret, x)


@implements(native)
def _native(ctx: Context, template: str, *args: Any, result: Any = None) -> Any:
    values = [lower(ctx, arg, type_of(ctx, arg).dtype) for arg in args]
    row = Operation("native", native, template, len(args))
    return wrap(compute(ctx, row, _scalar_type(ctx, result) if result else values[0].dtype, *values))


method((Vector, "number"), "astype", np.astype)
