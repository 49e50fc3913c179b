"""Reading and assigning `value[index]`, for arrays, containers, users' classes and comptime objects."""

from __future__ import annotations

import ast
import enum
import operator
from functools import partial
from typing import Any

import numpy as np

from cubenb.compiler.frontend import arrays
from cubenb.compiler.frontend.arithmetic import apply, as_index, as_numeric, make_vector, pick
from cubenb.compiler.frontend.calls import call
from cubenb.compiler.frontend.context import Context, in_python, on_captured
from cubenb.compiler.frontend.flow import choose, first_of, given
from cubenb.compiler.frontend.names import captured
from cubenb.compiler.frontend.numbers import cast, require_storable, type_of
from cubenb.compiler.frontend.objects import make_list, own_method, sequence
from cubenb.compiler.frontend.prelude import folds
from cubenb.compiler.frontend.values import (
    Bound,
    FromEnd,
    Keywords,
    Record,
    Variant,
    View,
    complex_of,
    describe,
    is_complex,
    is_comptime,
    is_number,
    is_vector,
    kind_of,
)
from cubenb.compiler.frontend.variants import dispatch
from cubenb.compiler.function import CubeFunction
from cubenb.errors import SourceError


def plain_index(index: Any) -> Any:
    """An index as Python takes it, with negative literals as negative numbers."""
    if isinstance(index, slice):
        return slice(*map(plain_index, (index.start, index.stop, index.step)))
    if type(index) is tuple:
        return tuple(map(plain_index, index))
    return -index.distance if isinstance(index, FromEnd) else index


def get_item(ctx: Context, value: Any, index: Any) -> Any:
    if isinstance(value, View):
        return arrays.load(ctx, arrays.narrow(ctx, value, index))
    if isinstance(value, Variant):
        return dispatch(ctx, value, lambda option: get_item(ctx, option, index))
    if method := own_method(ctx, value, "__getitem__"):
        return call(ctx, Bound(method, value), [plain_index(index)])
    if isinstance(value, Keywords):
        return in_python(ctx, operator.getitem, value.named, index)
    items = sequence(ctx, value)
    if items is None:
        return _captured_item(ctx, value, index)
    if is_comptime(index):
        return _known_item(ctx, value, items, plain_index(index))
    if isinstance(index, slice):
        raise ctx.error(f"a slice of {describe(value)} takes comptime bounds", "Use a local_array instead.")
    if any(map(is_complex, items)) and all(isinstance(item, complex | int | float) for item in items):
        tables = tuple(z.real * 1.0 for z in items), tuple(z.imag * 1.0 for z in items)
        return complex_of(*(get_item(ctx, table, index) for table in tables))
    if not is_vector(value) and (view := arrays.table(ctx, items)):
        return get_item(ctx, view, index)
    if not items:
        raise ctx.error(f"this {kind_of(value).__name__} is empty", "Give it some items before indexing it.")
    if any(isinstance(item, View) for item in items):
        raise ctx.error(
            "a list of arrays takes a comptime index", "Loop with `for i in unroll(range(len(items)))`."
        )
    place = _checked_place(ctx, value, items, index)
    if all(is_number(item) and not isinstance(item, enum.Enum) for item in items):
        return pick(ctx, place, list(items))
    arms = [(partial(apply, ctx, "equal", place, k), given(item)) for k, item in enumerate(items[:-1])]
    return first_of(ctx, arms, given(items[-1]))


def _known_item(ctx: Context, value: Any, items: tuple[Any, ...], index: Any) -> Any:
    if isinstance(index, int | np.integer):
        if not -len(items) <= index < len(items):
            where = f"this {kind_of(value).__name__}, whose length is {len(items)}"
            raise ctx.error(f"index {index} is out of range for {where}", "Indices count from 0.")
        return captured(ctx, items[index])
    found = in_python(ctx, operator.getitem, items, index)
    if not isinstance(index, slice) or isinstance(value, tuple):
        return captured(ctx, found)
    return make_vector(ctx, list(found)) if is_vector(value) and found else make_list(ctx, found)


def _captured_item(ctx: Context, value: Any, index: Any) -> Any:
    """An item of a NumPy array, a dict or any other Python object."""
    if isinstance(value, CubeFunction):
        raise ctx.error("a kernel can't launch a kernel", f"Call it as a helper: {value.name}(...).")
    is_array = isinstance(value, np.ndarray)
    if is_array and not (is_comptime(index) and _in_bounds(index, value.shape)):
        if value.dtype.kind == "c":
            parts = [get_item(ctx, arrays.table(ctx, part), index) for part in (value.real, value.imag)]
            if not isinstance(parts[0], View):
                return complex_of(*parts)
            raise ctx.error("a complex table takes all its indices at once", "Write it as in table[i, j].")
        if view := arrays.table(ctx, value):
            return get_item(ctx, view, index)
    if is_comptime((value, index)) and not is_number(value):
        return captured(ctx, on_captured(ctx, operator.getitem, value, plain_index(index)))
    if isinstance(value, dict):
        raise ctx.error("a dict can't be looked up at run time", "Use `match`, or index a tuple or a tensor.")
    raise _not_indexable(ctx, value)


def _not_indexable(ctx: Context, value: Any) -> SourceError:
    owner = getattr(ctx.node, "value", None) if isinstance(ctx.node, ast.Subscript) else None
    fix = "Only arrays, vectors, tuples and lists take an index."
    if isinstance(owner, ast.Subscript) and is_number(value):
        fix = "A matrix needs a tensor with two axes, which is annotated Tensor[f32, 2]."
    elif isinstance(owner, ast.Name) and is_number(value):
        fix = f"Check what was passed as {owner.id} or assigned to it. A store is written {owner.id}[i] = ..."
    name = ast.unparse(owner) if owner else "this"
    return ctx.error(f"{name} is {describe(value)}, which can't be indexed", fix)


def _in_bounds(index: Any, shape: tuple[int, ...]) -> bool:
    """Whether a comptime index follows the rules for arrays. One that doesn't must fault if it is reached."""
    pairs = zip(index if isinstance(index, tuple) else (index,), shape, strict=False)
    return all(0 <= part < size for part, size in pairs if isinstance(part, int | np.integer))


def _checked_place(ctx: Context, value: Any, items: tuple[Any, ...], index: Any) -> Any:
    place = as_index(ctx, index)
    arrays.check_index(ctx, place, len(items), f"this {kind_of(value).__name__}")
    return place


def set_item(ctx: Context, target: Any, index: Any, value: Any) -> None:
    if isinstance(target, Variant):
        return dispatch(ctx, target, lambda option: set_item(ctx, option, index, value))
    if method := own_method(ctx, target, "__setitem__"):
        call(ctx, Bound(method, target), [plain_index(index), value])
        return
    items = sequence(ctx, target)
    if not isinstance(target, Record) or items is None:
        if isinstance(target, tuple):
            raise ctx.error("a tuple can't be changed", "Use a list, a local_array or a tensor.")
        if not is_comptime(target) or is_number(target):
            raise _not_indexable(ctx, target)
        raise arrays.read_only(ctx)
    if isinstance(index, slice):
        raise ctx.error(f"a kernel can't assign to a slice of {describe(target)}", "Assign each item.")
    if is_vector(target):
        dtype, value = type_of(ctx, items[0]).dtype, as_numeric(ctx, value)
        require_storable(ctx, value, dtype)
        value = cast(ctx, value, dtype)
    changed = list(items)
    if is_comptime(index):
        in_python(ctx, operator.setitem, changed, plain_index(index), value)
    else:
        place = _checked_place(ctx, target, items, index)
        changed = [choose(ctx, apply(ctx, "equal", place, k), value, item) for k, item in enumerate(items)]
    ctx.change(target, tuple(changed))


def assign_elements(ctx: Context, target: View, value: Any) -> None:
    """Store to an element, or to each element of a row or a slice, as NumPy does."""
    if not target.axes:
        return arrays.store(ctx, target, value)
    if isinstance(value, View) and _may_overlap(target, value):
        raise ctx.error(
            f"this copies one part of {arrays.label(target)} to another, which it may overlap",
            "Loop over the elements, in the order that you mean.",
        )
    copies = _rank(ctx, value, target) >= len(target.axes)
    call(ctx, Bound(folds.copy if copies else folds.fill, target), [value])


def _may_overlap(a: View, b: View) -> bool:
    return a.array is b.array or (a.array.space == "global" and a.array.buffer == b.array.buffer)


def _rank(ctx: Context, value: Any, target: View) -> int:
    """How many axes a value has, apart from the lanes of the target's elements."""
    if isinstance(value, View | np.ndarray):
        return len(value.axes) if isinstance(value, View) else value.ndim
    items = None if is_vector(value) and target.array.width else sequence(ctx, value)
    return 0 if items is None else 1 + _rank(ctx, items[0] if items else None, target)
