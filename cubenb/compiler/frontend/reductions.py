"""The builtins that boil many items down: sums, extremes, searches and sorting."""

from __future__ import annotations

import functools
import math
import operator
from functools import partial
from typing import Any

import numpy as np

from cubenb.compiler.frontend import arrays
from cubenb.compiler.frontend.arithmetic import apply, truth
from cubenb.compiler.frontend.builtins import itself, method
from cubenb.compiler.frontend.calls import as_python, call
from cubenb.compiler.frontend.context import Context, implements, on_captured
from cubenb.compiler.frontend.flow import all_of, choose
from cubenb.compiler.frontend.iteration import as_stream, length, unrolled, wants_loop
from cubenb.compiler.frontend.objects import make_list, operate, truth_of
from cubenb.compiler.frontend.prelude import folds
from cubenb.compiler.frontend.values import Bound, Record, Stream, View, is_comptime, is_number, is_vector
from cubenb.vocabulary.types import Vector


def _first_and_rest(ctx: Context, items: Any) -> tuple[Any, Stream]:
    stream = as_stream(ctx, items)
    has_items = apply(ctx, "greater", stream.length, 0)
    if has_items is False:
        raise ctx.error("there are no items to choose from", "Pass at least one.")
    ctx.check(has_items, "assertion", "there are no items to choose from", "Test the length first.")
    fewer = apply(ctx, "subtract", stream.length, 1)
    return stream.item(0), Stream(fewer, lambda k: stream.item(apply(ctx, "add", k, 1)), stream.unrolls)


@implements(functools.reduce)
def _fold(ctx: Context, function: Any, items: Any, /, *initial: Any) -> Any:
    """Combine items from the left, beginning with `initial` or else with the first."""
    total, items = (initial[0], items) if initial else _first_and_rest(ctx, items)
    if wants_loop(items):
        return call(ctx, Bound(folds.fold, function), [items, total])
    return functools.reduce(
        lambda total, item: call(ctx, function, [total, item]), unrolled(ctx, items), total
    )


@implements(sum)
def _sum(ctx: Context, items: Any, /, start: Any = 0) -> Any:
    return items if is_number(items) else _fold(ctx, operator.add, items, start)


@implements(math.prod)
def _product(ctx: Context, items: Any, /, *, start: Any = 1) -> Any:
    return items if is_number(items) else _fold(ctx, operator.mul, items, start)


def _register_extreme(builtin: Any, beats: Any) -> None:
    @implements(builtin)
    def extreme(ctx: Context, first: Any, /, *rest: Any, key: Any = None) -> Any:
        items = (first, *rest) if rest or is_number(first) else first
        if key is None and isinstance(items, tuple) and items and all(map(_is_lanewise, items)):
            return functools.reduce(partial(apply, ctx, builtin.__name__), items)
        if key is None and (is_vector(items) or (isinstance(items, View) and len(items.axes) == 1)):
            return _fold(ctx, builtin, items)
        chosen, others = _first_and_rest(ctx, items)
        return call(ctx, Bound(folds.best, beats), [itself if key is None else key, others, chosen])


def _is_lanewise(value: Any) -> bool:
    return is_number(value) or is_vector(value)


def _search(ctx: Context, items: Any, wanted: bool) -> Any:
    if wants_loop(items):
        return call(ctx, Bound(folds.find, items), [wanted])
    values = [items] if is_number(items) else unrolled(ctx, items)
    return all_of(ctx, [partial(truth_of, ctx, value) for value in values], stop_at=wanted)


@implements(any)
def _any(ctx: Context, items: Any, /) -> Any:
    return _search(ctx, items, True)


@implements(all)
def _all(ctx: Context, items: Any, /) -> Any:
    return _search(ctx, items, False)


@implements(sorted)
def _sorted(ctx: Context, items: Any, /, *, key: Any = None, reverse: Any = False) -> Record:
    """An insertion network, which keeps equal items in their order."""
    values = unrolled(ctx, items)
    keys = values if key is None else [call(ctx, key, [value]) for value in values]
    descending = truth(ctx, reverse)
    if not isinstance(descending, bool):
        raise ctx.error("reverse must be comptime", "Sort, and then index from the end.")
    if is_comptime(known := as_python(ctx, tuple(keys))):
        order = on_captured(
            ctx, lambda keys: sorted(range(len(keys)), key=keys.__getitem__, reverse=descending), known
        )
        return make_list(ctx, [values[place] for place in order])
    for end in range(1, len(values)):
        for k in range(end, 0, -1):
            swap = truth(ctx, operate(ctx, "greater" if descending else "less", keys[k], keys[k - 1]))
            for row in [values] if key is None else [values, keys]:
                row[k - 1], row[k] = (
                    choose(ctx, swap, row[k], row[k - 1]),
                    choose(ctx, swap, row[k - 1], row[k]),
                )
    return make_list(ctx, values)


@implements(list.sort)
def _sort(ctx: Context, target: Any, /, *, key: Any = None, reverse: Any = False) -> None:
    if not isinstance(target, Record):
        raise arrays.read_only(ctx)
    ctx.change(target, ctx.items(_sorted(ctx, target, key=key, reverse=reverse)))


def _register_numpy(name: str, reduce: Any) -> None:
    """NumPy's function and method of a name, which take every element of an array of any rank."""

    @implements(getattr(np, name))
    def over_elements(ctx: Context, a: Any, /) -> Any:
        if isinstance(a, np.ndarray):
            return on_captured(ctx, getattr(np, name), a)
        return reduce(ctx, arrays.flat(ctx, a) if isinstance(a, View) else (a,) if is_number(a) else a)

    method((View, Vector, "number"), name, getattr(np, name))


_register_extreme(min, operator.lt)
_register_extreme(max, operator.gt)
for _name, _reduce in {
    "sum": _sum,
    "prod": _product,
    "any": _any,
    "all": _all,
    "min": lambda ctx, items: _fold(ctx, np.minimum, items),
    "max": lambda ctx, items: _fold(ctx, np.maximum, items),
    "mean": lambda ctx, items: apply(ctx, "divide", _sum(ctx, items, 0.0), length(ctx, items)),
    "argmin": lambda ctx, items: call(ctx, Bound(folds.best_place, operator.lt), [items]),
    "argmax": lambda ctx, items: call(ctx, Bound(folds.best_place, operator.gt), [items]),
}.items():
    _register_numpy(_name, _reduce)
method((list,), "sort", list.sort)
