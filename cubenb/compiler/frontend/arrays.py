"""Tensors, local and shared arrays and captured tables: views of them, and checked loads and stores."""

from __future__ import annotations

import dataclasses
import enum
import math
from functools import partial, reduce
from typing import Any

import numpy as np

from cubenb import vocabulary
from cubenb.compiler import ir
from cubenb.compiler.frontend import limits
from cubenb.compiler.frontend.arithmetic import apply, as_index, as_numeric
from cubenb.compiler.frontend.context import Context, implements
from cubenb.compiler.frontend.numbers import common_type, compute, fit, lower, stored, wrap
from cubenb.compiler.frontend.sites import ONLY_LITERALS, IndexSite
from cubenb.compiler.frontend.values import (
    Axis,
    FromEnd,
    Record,
    Scalar,
    View,
    describe,
    is_comptime,
    is_number,
    is_vector,
)
from cubenb.compiler.function import element_type
from cubenb.compiler.signature import MAX_EXTENT, TensorSpec
from cubenb.dtypes import BOOL, BY_NUMPY, I32, U32
from cubenb.vocabulary.types import Vector, VectorType

MAX_PICKED_ROWS = 64
"""Up to this many tuples such as `(index, weight)` keep a type for each column."""


def whole(array: ir.Array, weak: bool = False) -> View:
    return View(array, tuple(Axis(k, wrap(extent, True)) for k, extent in enumerate(array.shape)), weak=weak)


def tensor(ctx: Context, name: str, spec: TensorSpec, leaf: int) -> View:
    shape = tuple(
        ctx.input(f"{name}_len" if spec.ndim == 1 else f"{name}_shape{k}", I32, "shape", leaf, k)
        for k in range(spec.ndim)
    )
    array = ir.Array(name, "global", spec.dtype, shape, ctx.span, spec.width, leaf=leaf, buffer=spec.buffer)
    if not spec.dense:
        array.strides = tuple(
            ctx.input(f"{name}_stride{k}", I32, "stride", leaf, k) for k in range(spec.ndim)
        )
        array.offset = ctx.input(f"{name}_offset", I32, "offset", leaf)
    ctx.arrays[leaf] = array
    return whole(array)


def _declare(ctx: Context, space: Any, shape: Any, dtype: Any) -> ir.Array:
    extents = ctx.items(shape) if isinstance(shape, Record) else shape
    if not isinstance(extents, tuple | list):
        extents = (extents,)
    if not is_comptime(tuple(extents)):
        raise ctx.error(
            f"the shape of a {space} array must be known at compile time",
            "Use a constant, CUBE_DIM, a global, or a parameter annotated Comptime[int].",
        )
    if isinstance(shape, type):
        raise ctx.error("the shape comes before the type", f"Write it as in {space}_array(256, f32).")
    sizes = [as_index(ctx, extent, "an array's length") for extent in extents]
    if not sizes or min(sizes) < 1 or math.prod(sizes) > MAX_EXTENT:
        raise ctx.error(
            f"an array can't have the shape {tuple(sizes)}",
            "Give each axis a length of 1 or more that fits in memory.",
        )
    element = element_type(dtype_named(ctx, dtype))
    if element is None:
        raise ctx.error(
            f"{describe(dtype)} is not a type of array elements", "Use a type such as f32 or Vector[f32, 4]."
        )
    return ir.Array(
        "", space, element[0], tuple(ir.constant(I32, size) for size in sizes), ctx.span, element[1]
    )


def dtype_named(ctx: Context, dtype: Any) -> Any:
    """The type that `int`, `float` or a string such as "f4" stands for."""
    if dtype is int or dtype is float:
        return I32 if dtype is int else ctx.default_float
    if isinstance(dtype, str):
        return next((known for known in BY_NUMPY if dtype in (known.name, known.str[1:])), None)
    return dtype


@implements(vocabulary.local_array)
def _local_array(ctx: Context, shape: Any, dtype: Any) -> View:
    array = _declare(ctx, "local", shape, dtype)
    scalars = ctx.local_scalars[ctx.node, ctx.frame.path, ctx.unrolled] = (
        math.prod(array.extents) * array.lanes
    )
    _limit_scalars(ctx, scalars, "a local array")
    if sum(ctx.local_scalars.values()) > limits.MAX_TOTAL_LOCAL_SCALARS:
        raise ctx.too_large(f"{limits.MAX_TOTAL_LOCAL_SCALARS:,} numbers in local arrays")
    ctx.emit(ir.Allocate(ctx.span, array))
    return whole(array)


@implements(vocabulary.shared_array)
def _shared_array(ctx: Context, shape: Any, dtype: Any) -> View:
    array = _declare(ctx, "shared", shape, dtype)
    return whole(
        ctx.arrays.setdefault((ctx.node, ctx.frame.path, array.extents, array.dtype, array.width), array)
    )


def _limit_scalars(ctx: Context, count: int, what: str) -> None:
    if count > limits.MAX_LOCAL_SCALARS:
        raise ctx.error(
            f"{what} holds at most {limits.MAX_LOCAL_SCALARS} numbers, and this one has {count}",
            "Every unit gets its own copy. Pass a tensor instead, or use a shared_array.",
        )


def table(ctx: Context, data: Any) -> View | None:
    """Captured numbers as an array that a run-time index can reach, if they are a rectangle of numbers."""
    if isinstance(data, np.ndarray):
        dtype, weak = BY_NUMPY.get(data.dtype.newbyteorder("=")), False
    else:
        if not _is_table(data):
            return None
        cells = np.array(data, dtype=object)
        dtype, weak = common_type(ctx, list(cells.flat))
        if dtype is I32 and weak and cells.max() > I32.high:
            dtype, weak = U32, False
        for cell in cells.flat:
            fit(ctx, cell.item() if isinstance(cell, np.generic) else cell, dtype)
    if dtype is None or not np.size(data):
        return None
    _limit_scalars(ctx, np.size(data), "a captured table")
    values = np.array(data, dtype.loaded.numpy)
    shape = tuple(ir.constant(I32, size) for size in values.shape)
    array = ir.Array("table", "constant", dtype.loaded, shape, ctx.span, data=values)
    return whole(ctx.arrays.setdefault((values.tobytes(), values.shape, dtype), array), weak)


def _is_table(data: Any) -> bool:
    """Whether nested tuples and lists are a rectangle of numbers that loses nothing by having one type."""
    level = list(data)
    columns = 1
    while level and all(
        type(row) in (tuple, list, np.ndarray) and len(row) == len(level[0]) for row in level
    ):
        columns, level = len(level[0]), [item for row in level for item in row]
    if not level or not all(is_comptime(item) and is_number(item) for item in level):
        return False
    is_float = [isinstance(item, float | np.floating) for item in level]
    has_int_column = any(not any(is_float[k::columns]) for k in range(columns))
    is_short = len(data) <= MAX_PICKED_ROWS and all(type(row) is tuple for row in data)
    return not (is_short and has_int_column and any(is_float)) and not isinstance(level[0], enum.Enum)


def flat(ctx: Context, view: View) -> View:
    """A view with one axis that runs through all the elements, in C order."""
    if len(view.axes) == 1:
        return view
    return View(view.array, (Axis(0, attribute(ctx, view, "size")),), (), view.guard, view.weak, view)


def _unflattened(ctx: Context, element: View) -> list[tuple[int, Any]]:
    """The index along each axis of the array, for an element of a flat view."""
    assert element.flattened
    fixed, (_, rest) = list(element.flattened.fixed), element.fixed[0]
    for axis in element.flattened.axes[:0:-1]:
        extent = apply(ctx, "max", axis.length, 1)
        fixed.append((axis.root, _along(ctx, axis, apply(ctx, "remainder", rest, extent))))
        rest = apply(ctx, "floor_divide", rest, extent)
    return fixed + [(axis.root, _along(ctx, axis, rest)) for axis in element.flattened.axes[:1]]


def narrow(ctx: Context, view: View, index: Any) -> View:
    """The view that an index or a slice picks. A single element is a view with no axes."""
    parts = list(index) if isinstance(index, tuple) else [index]
    for place in [place for place, part in enumerate(parts) if part is Ellipsis][:1]:
        parts[place : place + 1] = [slice(None)] * (len(view.axes) - len(parts) + 1)
    if len(parts) > len(view.axes):
        axes_had = "1 axis" if len(view.axes) == 1 else f"{len(view.axes)} axes"
        indices = "an index" if len(parts) == 1 else f"{len(parts)} indices"
        raise ctx.error(
            f"{label(view)} has {axes_had}, but gets {indices}",
            "Give one index for each axis. A tensor with two axes is annotated Tensor[f32, 2].",
        )
    axes, fixed, guard = [], list(view.fixed), view.guard
    for k, (axis, part) in enumerate(zip(view.axes, parts, strict=False)):
        if isinstance(part, slice):
            axes.append(_slice(ctx, axis, part))
            continue
        place = apply(ctx, "subtract", axis.length, part.distance) if isinstance(part, FromEnd) else part
        place = as_index(ctx, place)
        where = f"axis {axis.root} of {label(view)}" if len(view.array.shape) > 1 else label(view)
        where = f"{label(view)}.flat" if view.flattened else where
        sliced = "" if axis.step == 1 and axis.start == 0 else "a slice of "
        inside = check_index(ctx, place, axis.length, sliced + where, label(view), k)
        guard = inside if guard is True else apply(ctx, "bitwise_and", guard, inside)
        fixed.append((axis.root, _along(ctx, axis, _held(place))))
    return View(view.array, (*axes, *view.axes[len(parts) :]), tuple(fixed), guard, view.weak, view.flattened)


def label(view: View) -> str:
    return view.array.name or f"the {view.array.space} array"


def _held(number: Any) -> Any:
    """A constant that is too large for i32, as one that is just as far out of range."""
    return min(max(number, I32.low), I32.high) if isinstance(number, int) else number


def check_index(
    ctx: Context, place: Any, length: Any, what: str, array: str | None = None, axis: int = 0
) -> Any:
    values = lower(ctx, _held(place), I32), lower(ctx, length, I32)
    inside = wrap(compute(ctx, "in_range", BOOL, *values))
    detail = f"index {{0}} is out of range for {what}, whose length is {{1}}"
    if inside is not True:
        ctx.check_at(IndexSite("out-of-bounds", ctx.span, detail, "", array, ctx.node, axis), inside, values)
    return inside


def _along(ctx: Context, axis: Axis, place: Any) -> Any:
    if axis.start == 0 and axis.step == 1:
        return place
    return _held(apply(ctx, "add", axis.start, _held(apply(ctx, "multiply", place, axis.step))))


def _slice(ctx: Context, axis: Axis, part: slice) -> Axis:
    if part.start is None and part.stop is None and part.step is None:
        return axis
    do = partial(apply, ctx)
    step = 1 if part.step is None else _held(as_index(ctx, part.step, "a slice's step"))
    if isinstance(step, Scalar) or step == 0:
        detail = "this slice's step is {0}"
        fix = "A step is never 0, and only a constant one can be negative."
        ctx.check(do("greater", step, 0), "out-of-bounds", detail, fix, lower(ctx, step, I32))
        step = do("max", step, 1)
    backwards = isinstance(step, int) and step < 0
    lowest, highest = (-1, do("subtract", axis.length, 1)) if backwards else (0, axis.length)

    def bound(given: Any, default: Any) -> Any:
        if given is None:
            return default
        if isinstance(given, FromEnd):
            return do("max", do("subtract", axis.length, _held(given.distance)), lowest)
        given = _held(as_index(ctx, given, "a slice's bound"))
        detail, fix = "the slice bound {0} is negative", f"Hold it at 0 with max(). {ONLY_LITERALS}"
        ctx.check(do("greater_equal", given, 0), "out-of-bounds", detail, fix, lower(ctx, given, I32))
        return do("min", do("max", given, 0), highest)

    start = bound(part.start, highest if backwards else lowest)
    stop = bound(part.stop, lowest if backwards else highest)
    length = do("max", do("subtract", *((start, stop) if backwards else (stop, start))), 0)
    if not (isinstance(step, int) and abs(step) == 1):
        length = do("add", do("floor_divide", do("subtract", length, 1), _held(do("absolute", step))), 1)
    return Axis(axis.root, length, _along(ctx, axis, start), _held(do("multiply", axis.step, step)))


def access(ctx: Context, element: View) -> tuple[ir.Array, tuple[ir.Value, ...], ir.Value | None]:
    """The operands that every touch of an element has."""
    places = dict(_unflattened(ctx, element) if element.flattened else element.fixed)
    index = tuple(lower(ctx, places[root], I32) for root in range(len(places)))
    return element.array, index, None if element.guard is True else lower(ctx, element.guard, BOOL)


def load(ctx: Context, view: View, uniform: bool = False) -> Any:
    """The element that a view has come down to, or the view itself while it still has axes."""
    if view.axes:
        return view
    results = tuple(ir.Temp(view.array.dtype.loaded) for _ in range(view.array.lanes))
    ctx.emit(ir.Load(ctx.span, *access(ctx, view), results, uniform))
    lanes = tuple(wrap(result, view.weak) for result in results)
    return Record(Vector, lanes) if view.array.width else lanes[0]


def store(ctx: Context, view: View, value: Any) -> None:
    array = view.array
    if array.space == "constant":
        raise read_only(ctx)
    value = as_numeric(ctx, value)
    lanes = ctx.items(value) if is_vector(value) else (value,)
    if array.width and isinstance(value, tuple):
        lanes = value
    if len(lanes) not in (1, array.lanes):
        raise ctx.error(
            f"{len(lanes)} lanes don't fit an element of {label(view)}, which has {array.lanes}",
            f"Pass the tensor as t.vectorized({len(lanes)}), or store one lane or sum(v).",
        )
    values = tuple(stored(ctx, lane, array.dtype) for lane in lanes) * (array.lanes // len(lanes))
    ctx.emit(ir.Store(ctx.span, *access(ctx, view), values))


def read_only(ctx: Context) -> Exception:
    return ctx.error(
        "a kernel can't change a value that it captured",
        "Pass it as a tensor argument, or make a copy inside the kernel and change that.",
    )


def attribute(ctx: Context, view: View, name: str) -> Any:
    array, shape = view.array, tuple(axis.length for axis in view.axes)
    scalar = bool if array.dtype is BOOL else array.dtype.numpy.type
    match name:
        case "shape":
            return shape
        case "size":
            return reduce(partial(apply, ctx, "multiply"), shape, 1)
        case "ndim":
            return len(shape)
        case "dtype":
            return VectorType(scalar, array.width) if array.width else scalar
        case "T":
            return dataclasses.replace(view, axes=view.axes[::-1])
        case "flat":
            return flat(ctx, view)
    raise ctx.error(
        f"an array has no attribute {name} inside a kernel",
        "It has shape, size, ndim, dtype, T, flat, stride(axis), fill(x), and reductions such as sum().",
    )


def stride(ctx: Context, view: View, axis: Any) -> Any:
    if not isinstance(axis, int | np.integer) or not -len(view.axes) <= axis < len(view.axes):
        raise ctx.error(
            f"stride() takes a comptime axis below {len(view.axes)}", "Write it as in t.stride(0)."
        )
    if view.flattened:
        raise ctx.error("a flat view has no stride", "Ask the array itself.")
    array, chosen = view.array, view.axes[axis]
    factors = array.shape[chosen.root + 1 :] if array.dense else [array.strides[chosen.root]]
    return reduce(partial(apply, ctx, "multiply"), [wrap(factor, True) for factor in factors], chosen.step)
