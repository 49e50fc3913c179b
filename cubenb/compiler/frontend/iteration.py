"""What can be looped over: at run time by a counter, or at compile time item by item."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any

import numpy as np

from cubenb import vocabulary
from cubenb.compiler.frontend import limits
from cubenb.compiler.frontend.arithmetic import apply, as_index
from cubenb.compiler.frontend.calls import call
from cubenb.compiler.frontend.context import Context, implements, in_python, on_captured
from cubenb.compiler.frontend.numbers import type_of
from cubenb.compiler.frontend.objects import bounded, make_list, own_method, sequence
from cubenb.compiler.frontend.subscripts import get_item
from cubenb.compiler.frontend.values import (
    Bound,
    Range,
    Record,
    Scalar,
    Stream,
    View,
    describe,
    is_comptime,
    is_number,
)
from cubenb.dtypes import I32


def wants_loop(value: Any) -> bool:
    """Whether `for` makes a run-time loop of it. Tuples, lists and vectors are unrolled."""
    if isinstance(value, Stream):
        return not value.unrolls
    return isinstance(value, range | Range | View | np.ndarray)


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
    if wants_loop(value):
        return Stream(length(ctx, value), partial(get_item, ctx, value))
    changes = isinstance(value, Record) and sequence(ctx, value) is not None
    source = value if changes else tuple(unrolled(ctx, value))
    return Stream(length(ctx, source), partial(get_item, ctx, source), unrolls=True)


def fixed_stream(ctx: Context, value: Any) -> Stream:
    """The items of something whose length is comptime."""
    stream = as_stream(ctx, value)
    if isinstance(stream.length, Scalar):
        raise ctx.error(
            "this needs a length that is known at compile time",
            "Write a plain `for` loop, or take the length from a constant or a Comptime parameter.",
        )
    bounded(ctx, range(stream.length))
    return Stream(stream.length, stream.item, True, isinstance(value, Stream) and value.is_iterator)


def of_length(ctx: Context, value: Any, count: int) -> Any:
    """What is unpacked into `count` names. If only the launch can tell its length, that is checked then."""
    if not wants_loop(value) or not isinstance((stream := as_stream(ctx, value)).length, Scalar):
        return value
    detail = f"this unpacks into {count} names, but gets {{0}}"
    fits, length = apply(ctx, "equal", stream.length, count), stream.length.value
    ctx.check(fits, "assertion", detail, "Give one name for each value.", length)
    return Stream(count, stream.item, unrolls=True)


def unrolled(ctx: Context, value: Any) -> list[Any]:
    """Every item, of something whose length is comptime."""
    if method := own_method(ctx, value, "__iter__"):
        return unrolled(ctx, call(ctx, Bound(method, value), []))
    if (items := sequence(ctx, value)) is not None:
        return list(bounded(ctx, items))
    if isinstance(value, Range | Stream | View):
        stream = fixed_stream(ctx, value)
        return [stream.item(place) for place in range(stream.length)]
    if not is_comptime(value) or not isinstance(value, Iterable):
        fix = "To count up to n, write range(n)." if is_number(value) else "Use an array, a tuple or a list."
        raise ctx.error(f"{describe(value)} can't be looped over or unpacked", fix)
    if on_captured(ctx, iter, value) is value:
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
    return on_captured(ctx, len, value)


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
def _unroll(ctx: Context, values: Any) -> Stream:
    return fixed_stream(ctx, values)


@implements(enumerate)
def _enumerate(ctx: Context, iterable: Any, start: Any = 0) -> Any:
    stream = as_stream(ctx, iterable)
    return Stream(stream.length, lambda k: (apply(ctx, "add", k, start), stream.item(k)), stream.unrolls)


@implements(zip)
def _zip(ctx: Context, *iterables: Any, strict: Any = False) -> Any:
    streams = [as_stream(ctx, iterable) for iterable in iterables]
    for other in streams[1:] if strict is True else ():
        same = apply(ctx, "equal", streams[0].length, other.length)
        ctx.check(
            same, "assertion", "these have different lengths", "Pass equal lengths, or drop strict=True."
        )
    shortest = reduce(partial(apply, ctx, "min"), [stream.length for stream in streams] or [0])
    unrolls = not isinstance(shortest, Scalar) and any(stream.unrolls for stream in streams)
    return Stream(shortest, lambda k: tuple(stream.item(k) for stream in streams), unrolls)


@implements(map)
def _map(ctx: Context, function: Any, first: Any, /, *rest: Any) -> Stream:
    zipped = _zip(ctx, first, *rest)
    return Stream(zipped.length, lambda k: call(ctx, function, list(zipped.item(k))), zipped.unrolls)


@implements(next, iter, filter)
def _stepwise(ctx: Context, *args: Any) -> Any:
    """`next` of a generator expression never gets here."""
    raise ctx.error(
        "a kernel can't step through an iterator, or filter one",
        "Write a `for` loop with an `if`, or next((x for x in items if ...), default).",
    )


@implements(reversed)
def _reversed(ctx: Context, iterable: Any, /) -> Any:
    if isinstance(iterable, range):
        return iterable[::-1]
    stream = as_stream(ctx, iterable)
    last = apply(ctx, "subtract", stream.length, 1)
    return Stream(stream.length, lambda k: stream.item(apply(ctx, "subtract", last, k)), stream.unrolls)


def _register_combinatoric(function: Any, takes_one: bool) -> None:
    """A function of `itertools` that only arranges items, which Python can do whatever they are."""

    @implements(function)
    def arrange(ctx: Context, *args: Any, **kwargs: Any) -> Record:
        pools = [unrolled(ctx, arg) for arg in (args[:1] if takes_one else args)]
        for count in (*args[len(pools) :], *kwargs.values()):
            bounded(ctx, range(min(in_python(ctx, operator.index, count), limits.MAX_UNROLL + 1)))
        arranged = in_python(ctx, function, *pools, *args[len(pools) :], **kwargs)
        return make_list(ctx, itertools.islice(arranged, limits.MAX_UNROLL + 1))


_function: Any
for _function in (itertools.product, itertools.chain):
    _register_combinatoric(_function, takes_one=False)
for _function in (itertools.combinations, itertools.permutations, itertools.pairwise):
    _register_combinatoric(_function, takes_one=True)
