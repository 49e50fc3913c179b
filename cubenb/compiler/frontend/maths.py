"""Casts, rounding and the rows of the table, under all their spellings."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cubenb import vocabulary
from cubenb.compiler.frontend.arithmetic import IN_PYTHON, apply, lanewise
from cubenb.compiler.frontend.arrays import dtype_named
from cubenb.compiler.frontend.builtins import method
from cubenb.compiler.frontend.calls import call, in_python
from cubenb.compiler.frontend.complexes import on_complex
from cubenb.compiler.frontend.context import FUNCTIONS, Context, implements
from cubenb.compiler.frontend.numbers import cast, compute, lower, type_of, wrap
from cubenb.compiler.frontend.objects import as_numeric, operate, sequence, truth_of
from cubenb.compiler.frontend.values import Argument, Dynamic, describe, is_complex, is_comptime
from cubenb.compiler.function import element_type
from cubenb.compiler.operations import BY_FUNCTION, Operation, native
from cubenb.dtypes import ALL, BOOL, F16, I16, I32, U16, DType
from cubenb.vocabulary.types import Vector


def _row_handler(row: Operation) -> Callable[..., Any]:
    def handler(ctx: Context, *args: Any) -> Any:
        if len(args) != row.arity:
            raise ctx.error(
                f"{row.name}() takes {row.arity} arguments, not {len(args)}", "See the language reference."
            )
        if row.name in IN_PYTHON:
            return operate(ctx, row.name, *args)
        if any(map(is_complex, args)):
            return on_complex(ctx, row.name, *args)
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


def is_python_value(value: Any) -> bool:
    return not isinstance(value, Dynamic | np.generic) and is_comptime(value)


@implements(bool)
def as_bool(ctx: Context, value: Any = False, /) -> Any:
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
def as_float(ctx: Context, value: Any = 0.0, /) -> Any:
    def convert(lane: Any) -> Any:
        if is_python_value(lane):
            return in_python(ctx, float, lane)
        dtype = type_of(ctx, lane).dtype
        if dtype.kind == "f" and (dtype.bits > ctx.default_float.bits or isinstance(lane, Argument)):
            return lane
        return wrap(lower(ctx, lane, ctx.default_float), weak=True)

    return lanewise(ctx, convert, as_numeric(ctx, value))


def holds_floats(ctx: Context, value: Any) -> bool:
    return type_of(ctx, (sequence(ctx, value) or [value])[0]).dtype.kind == "f"


def _whole(ctx: Context, rounding: str, value: Any) -> Any:
    return _int(ctx, apply(ctx, rounding, value) if holds_floats(ctx, value) else value)


def _rounding(name: str) -> None:
    FUNCTIONS[getattr(math, name)] = lambda ctx, x, /: _whole(ctx, name, x)


for _name in ("floor", "ceil", "trunc"):
    _rounding(_name)


@implements(round)
def _round(ctx: Context, number: Any, ndigits: Any = None) -> Any:
    if is_python_value(number) and is_comptime(ndigits):
        return in_python(ctx, round, number, ndigits)
    return _whole(ctx, "rint", number) if ndigits is None else _numpy_round(ctx, number, ndigits)


@implements(np.round, np.around)
def _numpy_round(ctx: Context, a: Any, decimals: Any = 0) -> Any:
    if not isinstance(decimals, int) or abs(decimals) > 30:
        raise ctx.error(
            "the number of digits must be a small comptime integer", "Write it as in round(x, 2)."
        )
    is_float = holds_floats(ctx, a)
    if not is_float and decimals < 0:
        raise ctx.error("a kernel can't round an integer to tens", "Use // and *.")
    if not is_float or decimals == 0:
        return apply(ctx, "rint", a) if is_float else a
    into, back = ("multiply", "divide") if decimals > 0 else ("divide", "multiply")
    scale = 10.0 ** abs(decimals)
    return apply(ctx, back, apply(ctx, "rint", apply(ctx, into, a, scale)), scale)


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
