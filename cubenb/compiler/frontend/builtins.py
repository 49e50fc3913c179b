"""Python's builtins, and the methods of lists, vectors and numbers."""

from __future__ import annotations

import dataclasses
import functools
import math
import operator
from functools import partial
from typing import Any

import numpy as np

from cubenb.compiler.frontend import arrays, prelude
from cubenb.compiler.frontend.arithmetic import apply, truth
from cubenb.compiler.frontend.calls import call, construct, in_python
from cubenb.compiler.frontend.context import FUNCTIONS, Context, implements
from cubenb.compiler.frontend.flow import all_of
from cubenb.compiler.frontend.iteration import as_stream, unrolled, wants_loop
from cubenb.compiler.frontend.objects import METHODS, bounded, get_attribute, kind_of, make_list, operate
from cubenb.compiler.frontend.values import (
    Argument,
    Bound,
    Record,
    Scalar,
    View,
    describe,
    is_number,
    is_vector,
)
from cubenb.compiler.function import field_names
from cubenb.vocabulary.types import Tensor, Vector, VectorType


def method(kinds: tuple[Any, ...], name: str, function: Any) -> None:
    METHODS.update({(kind, name): function for kind in kinds})


def _fold(ctx: Context, combine: Any, items: Any, *start: Any) -> Any:
    """Combine items from the left, beginning with `start` or else with the first."""
    if wants_loop(items):
        first = start or (as_stream(ctx, items).item(0),)
        return call(ctx, Bound(prelude.fold, combine), [items, *first])
    values = [*start, *unrolled(ctx, items)]
    if not values:
        raise ctx.error("there are no items to choose from", "Pass at least one.")
    return functools.reduce(lambda total, item: call(ctx, combine, [total, item]), values)


@implements(sum, np.sum)
def _sum(ctx: Context, items: Any, /, start: Any = 0) -> Any:
    return items if is_number(items) else _fold(ctx, operator.add, items, start)


@implements(math.prod, np.prod)
def _product(ctx: Context, items: Any, /, *, start: Any = 1) -> Any:
    return items if is_number(items) else _fold(ctx, operator.mul, items, start)


def _extreme(builtin: Any, name: str) -> None:
    @implements(builtin)
    def extreme(ctx: Context, first: Any, /, *rest: Any) -> Any:
        if not rest:
            return first if is_number(first) else _fold(ctx, builtin, first)
        return functools.reduce(partial(apply, ctx, name), rest, first)

    @implements(getattr(np, name))
    def numpy_extreme(ctx: Context, items: Any, /) -> Any:
        return items if is_number(items) else _fold(ctx, np.minimum if builtin is min else np.maximum, items)


def _search(*functions: Any, wanted: bool) -> None:
    @implements(*functions)
    def search(ctx: Context, items: Any, /) -> Any:
        if wants_loop(items):
            return call(ctx, Bound(prelude.find, items), [wanted])
        values = [items] if is_number(items) else unrolled(ctx, items)
        return all_of(ctx, [partial(truth, ctx, value) for value in values], stop_at=wanted)


_extreme(min, "min")
_extreme(max, "max")
_search(any, np.any, wanted=True)
_search(all, np.all, wanted=False)


@implements(divmod, np.divmod)
def _divmod(ctx: Context, a: Any, b: Any, /) -> Any:
    return operate(ctx, "floor_divide", a, b), operate(ctx, "remainder", a, b)


@implements(tuple)
def _tuple(ctx: Context, items: Any = (), /) -> tuple[Any, ...]:
    return tuple(unrolled(ctx, items))


@implements(list)
def _list(ctx: Context, items: Any = (), /) -> Record:
    return make_list(ctx, unrolled(ctx, items))


@implements(map)
def _map(ctx: Context, function: Any, *iterables: Any) -> tuple[Any, ...]:
    return tuple(call(ctx, function, list(items)) for items in unrolled(ctx, call(ctx, zip, list(iterables))))


@implements(type)
def _type(ctx: Context, value: Any, /) -> Any:
    if isinstance(value, Scalar | Argument) or is_vector(value):
        dtype = get_attribute(ctx, value, "dtype")
        weak = isinstance(value, Argument) or getattr(value, "weak", False)
        return dtype if not weak else float if issubclass(dtype, np.floating) else int
    return Tensor if isinstance(value, View) else kind_of(value)


@implements(isinstance)
def is_instance(ctx: Context, value: Any, kind: Any, /) -> bool:
    found = _type(ctx, value)
    if isinstance(kind, VectorType):
        return bool(found == kind)
    return in_python(ctx, issubclass, Vector if isinstance(found, VectorType) else found, kind)


@implements(getattr)
def _getattr(ctx: Context, value: Any, name: Any, /) -> Any:
    return get_attribute(ctx, value, in_python(ctx, str.__str__, name))


@implements(dataclasses.replace)
def _replace(ctx: Context, value: Any, /, **changes: Any) -> Any:
    kind = kind_of(value)
    if not field_names(kind):
        raise ctx.error(f"{describe(value)} has no fields to replace", "Pass a dataclass or a named tuple.")
    return construct(
        ctx, kind, [], {name: get_attribute(ctx, value, name) for name in field_names(kind)} | changes
    )


@implements(list.copy)
def _copy(ctx: Context, value: Any, /) -> Record:
    return Record(kind_of(value), tuple(unrolled(ctx, value)))


@implements(list.extend)
def _extend(ctx: Context, target: Any, items: Any, /) -> None:
    if not isinstance(target, Record):
        raise arrays.read_only(ctx)
    ctx.change(target, bounded(ctx, (*ctx.items(target), *unrolled(ctx, items))))


@implements(list.append)
def _append(ctx: Context, target: Any, item: Any, /) -> None:
    _extend(ctx, target, (item,))


FUNCTIONS[arrays.stride] = arrays.stride
method((View,), "stride", arrays.stride)
method((list, Vector), "copy", list.copy)
method((list,), "append", list.append)
method((list,), "extend", list.extend)
method(("number",), "bit_count", int.bit_count)
for _name in ("sum", "prod", "min", "max", "any", "all", "dot"):
    method((Vector, "number"), _name, getattr(np, _name))
