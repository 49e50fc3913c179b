"""What annotations do inside a kernel: a scalar or vector type converts, and the others check."""

from __future__ import annotations

from functools import partial
from typing import Any

from cubenb.compiler.frontend.arithmetic import lanewise
from cubenb.compiler.frontend.context import Context, NeedsF64
from cubenb.compiler.frontend.numbers import cast, require_storable
from cubenb.compiler.frontend.values import Argument, Member, Record, Scalar, View, describe, is_vector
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
        wanted = element_type(annotation.dtype)
        fits = isinstance(value, View) and len(value.axes) == annotation.ndim
        if not fits or (wanted and wanted[0] is not value.array.dtype):
            found = (
                f"Tensor[{value.array.dtype}, {len(value.axes)}]"
                if isinstance(value, View)
                else describe(value)
            )
            raise ctx.error(
                f"{name} is annotated Tensor[{wanted[0] if wanted else 'Vector'}, {annotation.ndim}], but gets {found}",
                "Change the annotation, or use a bare Tensor, which takes any array.",
            )
    element = element_type(annotation)
    if element is None:
        return value
    dtype, width = element
    if dtype is F64 and ctx.default_float is not F64:
        raise NeedsF64
    converted = lanewise(ctx, partial(_convert, ctx, dtype), value)
    if width is None:
        return converted
    lanes = ctx.items(converted) if is_vector(converted) else (converted,) * width
    if len(lanes) != width:
        raise ctx.error(
            f"{name} has {width} lanes, but gets {len(lanes)}",
            "Annotate it with a bare Vector to take any width.",
        )
    return (
        value
        if is_vector(value) and all(a is b for a, b in zip(lanes, ctx.items(value), strict=True))
        else Record(Vector, lanes)
    )


def _convert(ctx: Context, dtype: DType, number: Any) -> Any:
    if isinstance(number, Scalar) and number.value.dtype is dtype and not number.weak:
        return number
    require_storable(ctx, number, dtype)
    return cast(ctx, number, dtype)
