"""Barriers, atomics and plane operations."""

from __future__ import annotations

from functools import partial
from typing import Any

from cubenb import vocabulary
from cubenb.compiler import ir
from cubenb.compiler.frontend import arrays
from cubenb.compiler.frontend.arithmetic import apply, as_index, as_numeric, lanewise, select
from cubenb.compiler.frontend.context import Context, implements
from cubenb.compiler.frontend.names import captured
from cubenb.compiler.frontend.numbers import cast, compute, lower, stored, type_of, wrap
from cubenb.compiler.frontend.values import Record, View, describe, is_comptime
from cubenb.dtypes import BOOL, I32, U32
from cubenb.vocabulary.types import Vector

TAKES_INDEX: list[Any] = [vocabulary.uniform_load]
"""The functions whose second argument is an index, where a negative literal counts from the end."""
_UNFIT_ATOMICS = {"f": ("and", "or", "xor"), "b": ("add", "sub")}


@implements(vocabulary.sync_cube)
def _sync_cube(ctx: Context) -> None:
    ctx.emit(ir.Barrier(ctx.span, "cube"))


@implements(vocabulary.sync_plane)
def _sync_plane(ctx: Context) -> None:
    ctx.emit(ir.Barrier(ctx.span, "plane"))


def _element(ctx: Context, function: str, array: Any, index: Any, spaces: tuple[str, ...]) -> View:
    if not isinstance(array, View) or array.array.space not in spaces:
        given = f"a {array.array.space} array" if isinstance(array, View) else describe(array)
        wanted = "a tensor or a shared array" if "global" in spaces else "a shared array"
        fix = f"Pass the array and the index apart: {function}(t, i, ...)."
        if isinstance(array, View):
            fix = "Index it in the ordinary way, or keep the values in a shared_array."
        raise ctx.error(f"{function}() takes {wanted}, not {given}", fix)
    element = arrays.narrow(ctx, array, index)
    if element.axes:
        raise ctx.error(
            f"{function}() needs an index for every axis", f"Pass a tuple: {function}(t, (i, j), ...)."
        )
    return element


@implements(vocabulary.uniform_load)
def _uniform_load(ctx: Context, shared: Any, index: Any) -> Any:
    element = _element(ctx, "uniform_load", shared, index, ("shared",))
    _sync_cube(ctx)
    value = arrays.load(ctx, element, uniform=True)
    _sync_cube(ctx)
    return value


def _atomic(ctx: Context, action: str, t: Any, index: Any, *values: Any) -> Any:
    element = _element(ctx, f"atomic_{action}", t, index, ("global", "shared"))
    dtype = element.array.dtype
    if element.array.width:
        raise ctx.error("atomics act on numbers, not on vectors", "Pass the tensor without .vectorized().")
    if action in _UNFIT_ATOMICS.get(dtype.kind, ()):
        raise ctx.error(f"atomic_{action}() can't act on {dtype}", "Use an array of i32 or u32.")
    result = ir.Temp(dtype.loaded)
    converted = (cast(ctx, wrap(stored(ctx, as_numeric(ctx, value), dtype)), dtype) for value in values)
    args = tuple(lower(ctx, value, dtype.loaded) for value in converted)
    ctx.emit(ir.Atomic(ctx.span, *arrays.access(ctx, element), action, args, result))
    return wrap(result)


def _register_atomic(action: str) -> None:
    def load(ctx: Context, t: Any, index: Any) -> Any:
        return _atomic(ctx, action, t, index)

    def update(ctx: Context, t: Any, index: Any, value: Any) -> Any:
        return _atomic(ctx, action, t, index, value)

    def compare_exchange(ctx: Context, t: Any, index: Any, expected: Any, value: Any) -> Any:
        return _atomic(ctx, action, t, index, expected, value)

    function = getattr(vocabulary, f"atomic_{action}")
    TAKES_INDEX.append(function)
    handlers: dict[str, Any] = {"load": load, "compare_exchange": compare_exchange}
    implements(function)(handlers.get(action, update))


for _action in "add sub min max and or xor exchange load store compare_exchange".split():
    _register_atomic(_action)


def _plane(ctx: Context, action: str, value: Any, *lane: ir.Value) -> Any:
    dtype, weak = type_of(ctx, value)
    is_vote = action in ("all", "any")
    keeps_bool = dtype is BOOL and action in ("shuffle", "min", "max")
    operand = BOOL if is_vote else I32 if dtype is BOOL else dtype
    result = ir.Temp(operand)
    ctx.emit(ir.Plane(ctx.span, action, (lower(ctx, value, operand), *lane), (result,)))
    return wrap(lower(ctx, wrap(result), BOOL) if keeps_bool else result, weak or dtype is BOOL)


def _register_plane(action: str) -> None:
    def collective(ctx: Context, value: Any) -> Any:
        return lanewise(ctx, partial(_plane, ctx, action), value)

    def vote(ctx: Context, condition: Any) -> Any:
        return collective(ctx, condition)

    implements(getattr(vocabulary, f"plane_{action}"))(vote if action in ("all", "any") else collective)


for _action in "sum prod min max all any inclusive_sum exclusive_sum inclusive_prod exclusive_prod".split():
    _register_plane(_action)


@implements(vocabulary.plane_elect)
def _elect(ctx: Context) -> Any:
    ctx.emit(ir.Plane(ctx.span, "elect", (), (result := ir.Temp(BOOL),)))
    return wrap(result)


@implements(vocabulary.plane_ballot)
def _ballot(ctx: Context, condition: Any) -> Record:
    results = tuple(ir.Temp(U32) for _ in range(4))
    ctx.emit(ir.Plane(ctx.span, "ballot", (lower(ctx, condition, BOOL),), results))
    return Record(Vector, tuple(map(wrap, results)))


@implements(vocabulary.plane_shuffle)
def _shuffle(ctx: Context, value: Any, lane: Any) -> Any:
    """A lane that the plane doesn't have, also at the ragged end of a cube, gives the unit's own value."""
    own, width, unit, size = (
        captured(ctx, getattr(vocabulary, name))
        for name in ("UNIT_POS_PLANE", "PLANE_DIM", "UNIT_POS", "CUBE_DIM")
    )
    if size % ctx.signature.target.plane_size_max:
        width = apply(ctx, "min", width, apply(ctx, "subtract", size, apply(ctx, "subtract", unit, own)))
    lane = as_index(ctx, lane, "a lane")
    exists = wrap(compute(ctx, "in_range", BOOL, lower(ctx, lane, I32), lower(ctx, width, I32)))
    source = lower(ctx, select(ctx, exists, lane, own), I32)
    return lanewise(ctx, lambda number: _plane(ctx, "shuffle", number, source), value)


@implements(vocabulary.plane_broadcast)
def _broadcast(ctx: Context, value: Any, lane: Any) -> Any:
    if not is_comptime(lane):
        raise ctx.error(
            "plane_broadcast() takes a comptime lane", "For a run-time lane, use plane_shuffle()."
        )
    return _shuffle(ctx, value, lane)


def _relative(ctx: Context, operation: str, value: Any, distance: Any) -> Any:
    own = captured(ctx, vocabulary.UNIT_POS_PLANE)
    return _shuffle(ctx, value, apply(ctx, operation, own, as_index(ctx, distance, "a lane")))


implements(vocabulary.plane_shuffle_xor)(lambda ctx, value, mask: _relative(ctx, "bitwise_xor", value, mask))
implements(vocabulary.plane_shuffle_up)(lambda ctx, value, delta: _relative(ctx, "subtract", value, delta))
implements(vocabulary.plane_shuffle_down)(lambda ctx, value, delta: _relative(ctx, "add", value, delta))
