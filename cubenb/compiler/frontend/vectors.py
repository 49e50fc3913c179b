"""Making vectors, and their products and lengths."""

from __future__ import annotations

import dataclasses
import operator
from functools import partial
from typing import Any

import numpy as np

from cubenb import vocabulary
from cubenb.compiler.frontend.arithmetic import apply, make_vector
from cubenb.compiler.frontend.arrays import dtype_named
from cubenb.compiler.frontend.calls import call
from cubenb.compiler.frontend.context import Context, implements
from cubenb.compiler.frontend.iteration import unrolled
from cubenb.compiler.frontend.numbers import cast
from cubenb.compiler.frontend.objects import as_numeric
from cubenb.compiler.frontend.values import Record, View, is_number, is_vector
from cubenb.compiler.function import element_type
from cubenb.vocabulary.types import Vector, VectorType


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
