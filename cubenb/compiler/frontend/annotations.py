"""What annotations do inside a kernel: a scalar or vector type converts, and the others check."""

from __future__ import annotations

from functools import partial
from typing import Any

from cubenb.compiler.frontend.arithmetic import as_numeric, lanewise
from cubenb.compiler.frontend.context import Context, NeedsF64
from cubenb.compiler.frontend.numbers import Number, cast, require_storable, type_of
from cubenb.compiler.frontend.values import (
    Argument,
    Member,
    OrNone,
    Record,
    Scalar,
    View,
    describe,
    is_vector,
)
from cubenb.compiler.function import element_type
from cubenb.dtypes import F64, DType
from cubenb.vocabulary.types import ComptimeType, TensorType, Vector


def conform(ctx: Context, value: Any, annotation: Any, name: str) -> Any:
    if annotation is None:
        return value
    if isinstance(annotation, ComptimeType) and isinstance(value, Scalar | Argument | Member | View):
        raise ctx.error(
            f"{name} is annotated Comptime, but this value is known only at run time",
            "Pass a constant, a variable of an unrolled loop, or another Comptime parameter.",
        )
    if isinstance(annotation, TensorType):
        _check_tensor(ctx, value, annotation, name)
    element = element_type(annotation)
    if element is None:
        return value
    if isinstance(value, OrNone):
        return OrNone(conform(ctx, value.value, annotation, name), value.present)
    dtype, width = element
    if dtype is F64 and ctx.default_float is not F64:
        raise NeedsF64
    value = as_numeric(ctx, value)
    if is_vector(value) and all(type_of(ctx, lane) == Number(dtype) for lane in ctx.items(value)):
        converted = value
    else:
        converted = lanewise(ctx, partial(_convert, ctx, dtype), value)
    if width is None:
        return converted
    if not is_vector(converted):
        return Record(Vector, (converted,) * width)
    if len(ctx.items(converted)) != width:
        raise ctx.error(
            f"{name} has {width} lanes, but gets {len(ctx.items(converted))}",
            "Annotate it with a bare Vector to take any width.",
        )
    return converted


def _check_tensor(ctx: Context, value: Any, annotation: TensorType, name: str) -> None:
    wanted = element_type(annotation.dtype)
    if isinstance(value, View):
        if len(value.axes) == annotation.ndim and wanted in (None, (value.array.dtype, value.array.width)):
            return
        found = _spelled((value.array.dtype, value.array.width), len(value.axes))
    else:
        found = describe(value)
    raise ctx.error(
        f"{name} is annotated {_spelled(wanted, annotation.ndim)}, but gets {found}",
        "Change the annotation, or use a bare Tensor, which takes any array.",
    )


def _spelled(element: tuple[DType, int | None] | None, ndim: int) -> str:
    inner = "Vector" if element is None else "Vector[{}, {}]".format(*element) if element[1] else element[0]
    return f"Tensor[{inner}]" if ndim == 1 else f"Tensor[{inner}, {ndim}]"


def _convert(ctx: Context, dtype: DType, number: Any) -> Any:
    if isinstance(number, Scalar) and number.value.dtype is dtype and not number.weak:
        return number
    require_storable(ctx, number, dtype)
    return cast(ctx, number, dtype)
