"""What can be looped over: at run time by a counter, or at compile time item by item."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any

import numpy as np

from cubenb import vocabulary
from cubenb.compiler.frontend import limits
from cubenb.compiler.frontend.arithmetic import apply, as_index
from cubenb.compiler.frontend.calls import call, in_python
from cubenb.compiler.frontend.context import Context, implements
from cubenb.compiler.frontend.numbers import type_of
from cubenb.compiler.frontend.objects import bounded, get_item, own_method, sequence
from cubenb.compiler.frontend.values import Bound, Range, Scalar, Stream, View, describe, is_comptime
from cubenb.dtypes import I32


def wants_loop(value: Any) -> bool:
    """Whether `for` makes a run-time loop of it. Tuples, lists and vectors are unrolled."""
    return isinstance(value, range | Range | Stream | View | np.ndarray)


def counted(ctx: Context, value: Any) -> tuple[tuple[Any, Any, Any], Callable[[Any], Any]]:
    """The bounds of a counter, and the item for each of its values."""
    if isinstance(value, range | Range):
        return (value.start, value.stop, value.step), lambda counter: counter
    stream = as_stream(ctx, value)
    return (0, stream.length, 1), stream.item


def as_stream(ctx: Context, value: Any) -> Stream:
    if isinstance(value, Stream):
        return value
    if isinstance(value, range | Range):
        return Stream(
            length(ctx, value),
            lambda k: apply(ctx, "add", value.start, apply(ctx, "multiply", k, value.step)),
        )
    source = value if wants_loop(value) else tuple(unrolled(ctx, value))
    return Stream(length(ctx, source), partial(get_item, ctx, source))


def unrolled(ctx: Context, value: Any) -> list[Any]:
    """Every item, of something whose length is comptime."""
    if (items := sequence(ctx, value)) is not None:
        return list(bounded(ctx, items))
    if isinstance(value, Range | Stream | View):
        stream = as_stream(ctx, value)
        if isinstance(stream.length, Scalar):
            raise ctx.error(
                "this needs a length that is known at compile time",
                "Write a plain `for` loop, or take the length from a constant or a Comptime parameter.",
            )
        return [stream.item(place) for place in bounded(ctx, range(stream.length))]
    if not is_comptime(value) or not isinstance(value, Iterable):
        raise ctx.error(
            f"{describe(value)} can't be looped over or unpacked", "To count up to n, write range(n)."
        )
    if iter(value) is value:
        raise ctx.error("a captured iterator would be used up by compiling", "Capture a tuple of its items.")
    return bounded(ctx, in_python(ctx, list, itertools.islice(value, limits.MAX_UNROLL + 1)))


@implements(len)
def length(ctx: Context, value: Any, /) -> Any:
    if method := own_method(ctx, value, "__len__"):
        return call(ctx, Bound(method, value), [])
    match value:
        case View(axes=[first, *_]):
            return first.length
        case Stream():
            return value.length
        case Range(start=0, step=1):
            return apply(ctx, "max", value.stop, 0)
        case Range():
            return apply(ctx, "range_length", value.start, value.stop, value.step)
    if (items := sequence(ctx, value)) is not None:
        return len(items)
    if not is_comptime(value):
        raise ctx.error(
            f"{describe(value)} has no length", "len() takes an array, a vector, a tuple or a list."
        )
    return in_python(ctx, len, value)


@implements(range)
def _range(ctx: Context, first: Any, stop: Any = None, step: Any = 1, /) -> range | Range:
    bounds = []
    for bound in (0, first, step) if stop is None else (first, stop, step):
        bounds.append(as_index(ctx, bound, "a range's bound"))
        if isinstance(bound, Scalar) and type_of(ctx, bound).dtype.high > I32.high:
            fits = apply(ctx, "equal", bounds[-1], bound)
            ctx.check(
                fits, "out-of-bounds", "this range's bound doesn't fit i32", "Count with a `while` loop."
            )
    nonzero = apply(ctx, "not_equal", bounds[2], 0)
    ctx.check(nonzero, "loop-limit", "this range's step is 0, so it would never end", "Give it another step.")
    if nonzero is False:
        return Range(0, 0, 1)
    return range(*bounds) if is_comptime(tuple(bounds)) else Range(*bounds)


@implements(vocabulary.unroll)
def _unroll(ctx: Context, values: Any) -> tuple[Any, ...]:
    return tuple(unrolled(ctx, values))


@implements(enumerate)
def _enumerate(ctx: Context, iterable: Any, start: Any = 0) -> Any:
    if not wants_loop(iterable):
        return tuple((apply(ctx, "add", start, k), item) for k, item in enumerate(unrolled(ctx, iterable)))
    stream = as_stream(ctx, iterable)
    return Stream(stream.length, lambda k: (apply(ctx, "add", k, start), stream.item(k)))


@implements(zip)
def _zip(ctx: Context, *iterables: Any, strict: Any = False) -> Any:
    streams = [as_stream(ctx, iterable) for iterable in iterables]
    for other in streams[1:] if strict else ():
        same = apply(ctx, "equal", streams[0].length, other.length)
        ctx.check(
            same, "assertion", "these have different lengths", "Pass equal lengths, or drop strict=True."
        )
    shortest = reduce(partial(apply, ctx, "min"), [stream.length for stream in streams] or [0])
    zipped = Stream(shortest, lambda k: tuple(stream.item(k) for stream in streams))
    return (
        zipped
        if isinstance(shortest, Scalar) or all(map(wants_loop, iterables))
        else tuple(unrolled(ctx, zipped))
    )


@implements(reversed)
def _reversed(ctx: Context, iterable: Any, /) -> Any:
    if isinstance(iterable, range):
        return iterable[::-1]
    if not wants_loop(iterable):
        return tuple(unrolled(ctx, iterable)[::-1])
    stream = as_stream(ctx, iterable)
    last = apply(ctx, "subtract", stream.length, 1)
    return Stream(stream.length, lambda k: stream.item(apply(ctx, "subtract", last, k)))
