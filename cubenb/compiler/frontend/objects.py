"""Attributes, subscripts and operators on anything: arrays, containers, users' classes and comptime objects."""

from __future__ import annotations

import dataclasses
import enum
import inspect
import operator
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from cubenb.compiler.frontend import arrays, limits
from cubenb.compiler.frontend.arithmetic import (
    COMPARISONS,
    IN_PYTHON,
    apply,
    as_index,
    make_vector,
    member_attribute,
    pick,
    select,
    truth,
)
from cubenb.compiler.frontend.calls import call, in_python
from cubenb.compiler.frontend.context import Context
from cubenb.compiler.frontend.flow import all_of, first_of
from cubenb.compiler.frontend.names import captured, christen
from cubenb.compiler.frontend.numbers import cast, require_storable, type_of
from cubenb.compiler.frontend.values import (
    Bound,
    FromEnd,
    Member,
    Record,
    View,
    describe,
    is_comptime,
    is_number,
    is_vector,
)
from cubenb.compiler.function import CubeFunction, field_names
from cubenb.dtypes import BOOL
from cubenb.vocabulary.types import MAX_VECTOR_WIDTH, Vector, VectorType

METHODS: dict[tuple[Any, str], Any] = {}
"""The function behind each method of a built-in kind of value. It takes the receiver first."""

DUNDERS = {name: function.__name__.rstrip("_") for name, function in IN_PYTHON.items()} | {"invert": "invert"}
_MIRRORS = {"eq": "eq", "ne": "ne", "lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}


def kind_of(value: Any) -> Any:
    return value.kind if isinstance(value, Record | Member) else type(value)


def own_method(ctx: Context, value: Any, name: str) -> Any:
    """A method that the user wrote for a dataclass, named tuple or enum, or None."""
    kind = kind_of(value)
    if not field_names(kind) and not isinstance(value, Member):
        return None
    found = getattr(kind, name, None)
    code = (
        getattr(inspect.unwrap(found), "__code__", None)
        if isinstance(found, FunctionType | CubeFunction)
        else None
    )
    if code is None or code.co_filename == "<string>" or found.__module__ in ("enum", "collections"):
        return None
    ctx.captures.watch_attribute(kind, name, found)
    return found


def sequence(ctx: Context, value: Any) -> tuple[Any, ...] | None:
    """The items of a tuple, a list or a vector."""
    if isinstance(value, Record) and value.kind in (list, Vector):
        return ctx.items(value)
    return tuple(value) if isinstance(value, tuple | list) else None


def make_list(ctx: Context, items: Any) -> Record:
    return Record(list, bounded(ctx, tuple(items)))


def bounded(ctx: Context, items: Any, repeats: int = 1) -> Any:
    if len(items) * repeats > limits.MAX_UNROLL:
        raise ctx.error(
            f"this makes more than {limits.MAX_UNROLL} items at compile time",
            "Use a plain loop over an array.",
        )
    return items


def get_attribute(ctx: Context, value: Any, name: str) -> Any:
    kind = "number" if is_number(value) and not isinstance(value, enum.Enum) else kind_of(value)
    if (kind, name) in METHODS:
        return Bound(METHODS[kind, name], value)
    if isinstance(value, View):
        return arrays.attribute(ctx, value, name)
    if (kind == "number" or kind is Vector) and name in ("dtype", "itemsize", "size", "width"):
        lanes = sequence(ctx, value) or (value,)
        dtype = type_of(ctx, lanes[0]).dtype
        scalar = bool if dtype is BOOL else dtype.numpy.type
        return {
            "dtype": VectorType(scalar, len(lanes)) if kind is Vector else scalar,
            "itemsize": dtype.bits // 8,
        }.get(name, len(lanes))
    if is_comptime(value):
        found = in_python(ctx, getattr, value, name)
        if not isinstance(value, tuple):
            ctx.captures.watch_attribute(value, name, found)
        if isinstance(found, CubeFunction) and inspect.getattr_static(type(value), name, None) is found:
            return Bound(found, value)
        return captured(ctx, found)
    if name in field_names(kind):
        item = (ctx.items(value) if isinstance(value, Record) else value)[field_names(kind).index(name)]
        if item is dataclasses.MISSING:
            raise ctx.error(f"{name} has no value yet", "Assign it in __post_init__, or give it a default.")
        return item
    if isinstance(value, Member) and (name == "value" or name in vars(next(iter(kind)))):
        return member_attribute(ctx, value, operator.attrgetter(name))
    if (field_names(kind) or isinstance(value, Member)) and hasattr(kind, name):
        if name == "_replace":
            return Bound(dataclasses.replace, value)
        ctx.captures.watch_attribute(kind, name, getattr(kind, name))
        static = inspect.getattr_static(kind, name)
        if isinstance(static, property):
            return call(ctx, Bound(static.fget, value), [])
        return (
            Bound(static, value) if isinstance(static, FunctionType | CubeFunction) else getattr(kind, name)
        )
    known = field_names(kind) or sorted(method for owner, method in METHODS if owner == kind)
    fix = (
        "Index a lane, as in v[0]."
        if kind is Vector
        else f"It has: {', '.join(known)}."
        if known
        else "Use a function."
    )
    raise ctx.error(f"{describe(value)} has no {name} inside a kernel", fix)


def set_attribute(ctx: Context, target: Any, name: str, value: Any) -> None:
    kind = kind_of(target)
    if not isinstance(target, Record | tuple) and is_comptime(target):
        raise arrays.read_only(ctx)
    if name not in field_names(kind):
        raise ctx.error(
            f"{describe(target)} has no field {name} to assign", "Declare it as a field of a dataclass."
        )
    if not isinstance(target, Record) or kind.__dataclass_params__.frozen:
        raise ctx.error(
            f"{describe(target)} can't be changed", f"Make a new one: dataclasses.replace(old, {name}=...)."
        )
    items = list(ctx.items(target))
    items[field_names(kind).index(name)] = value
    christen(value, f"{target.name}_{name}")
    ctx.change(target, tuple(items))


def plain_index(index: Any) -> Any:
    """An index as Python takes it, with negative literals as negative numbers."""
    if isinstance(index, slice):
        return slice(*map(plain_index, (index.start, index.stop, index.step)))
    return (
        tuple(map(plain_index, index))
        if isinstance(index, tuple)
        else -index.distance
        if isinstance(index, FromEnd)
        else index
    )


def _is_static(index: Any) -> bool:
    if isinstance(index, slice):
        return is_comptime((index.start, index.stop, index.step))
    return all(map(_is_static, index)) if isinstance(index, tuple) else is_comptime(index)


def _in_bounds(index: Any, shape: tuple[int, ...]) -> bool:
    """Whether a comptime index follows the rules for arrays. One that doesn't must fault if it is reached."""
    parts = index if isinstance(index, tuple) else (index,)
    return all(
        0 <= part < size
        for part, size in zip(parts, shape, strict=False)
        if isinstance(part, int | np.integer)
    )


def get_item(ctx: Context, value: Any, index: Any) -> Any:
    if isinstance(value, View):
        return arrays.load(ctx, arrays.narrow(ctx, value, index))
    if method := own_method(ctx, value, "__getitem__"):
        return call(ctx, Bound(method, value), [plain_index(index)])
    items = sequence(ctx, value)
    if _is_static(index) and (not isinstance(value, np.ndarray) or _in_bounds(index, value.shape)):
        if items is None and is_comptime(value):
            return captured(ctx, in_python(ctx, operator.getitem, value, plain_index(index)))
        if items is not None:
            found = in_python(ctx, operator.getitem, items, plain_index(index))
            if not isinstance(index, slice) or isinstance(value, tuple):
                return captured(ctx, found)
            return make_vector(ctx, list(found)) if is_vector(value) and found else make_list(ctx, found)
    if isinstance(value, np.ndarray) or (items and is_comptime(items) and not is_vector(value)):
        if view := arrays.table(ctx, value if items is None else items):
            return get_item(ctx, view, index)
    if isinstance(value, dict):
        raise ctx.error("a dict can't be looked up at run time", "Use `match`, or index a tuple or a tensor.")
    if not items or isinstance(index, slice):
        fix = (
            "Give the slice comptime bounds."
            if items
            else "Only arrays, vectors, tuples and lists take an index."
        )
        raise ctx.error(f"{describe(value)} can't be indexed like this", fix)
    place = _checked_place(ctx, value, items, index)
    if all(is_number(item) and not isinstance(item, enum.Enum) for item in items):
        return pick(ctx, place, list(items))
    if any(isinstance(item, View) for item in items):
        raise ctx.error(
            "a list of arrays takes a comptime index", "Loop with `for i in unroll(range(len(items)))`."
        )
    arms = [
        (partial(apply, ctx, "equal", place, k), partial(items.__getitem__, k)) for k in range(len(items) - 1)
    ]
    return first_of(ctx, arms, lambda: items[-1])


def _checked_place(ctx: Context, value: Any, items: tuple[Any, ...], index: Any) -> Any:
    place = as_index(ctx, index)
    arrays.check_index(ctx, place, len(items), f"this {kind_of(value).__name__}")
    return place


def set_item(ctx: Context, target: Any, index: Any, value: Any) -> None:
    if method := own_method(ctx, target, "__setitem__"):
        call(ctx, Bound(method, target), [plain_index(index), value])
        return
    items = sequence(ctx, target)
    if not isinstance(target, Record) or items is None:
        if isinstance(target, tuple) or not is_comptime(target) or is_number(target):
            raise ctx.error(
                f"{describe(target)} has no elements to assign", "Use a list, a local_array or a tensor."
            )
        raise arrays.read_only(ctx)
    if isinstance(index, slice):
        raise ctx.error("a kernel can't assign to a slice", "Assign the items one at a time.")
    if is_vector(target):
        dtype = type_of(ctx, items[0]).dtype
        require_storable(ctx, value, dtype)
        value = cast(ctx, value, dtype)
    changed = list(items)
    if _is_static(index):
        in_python(ctx, operator.setitem, changed, plain_index(index), value)
    else:
        place = _checked_place(ctx, target, items, index)
        changed = [select(ctx, apply(ctx, "equal", place, k), value, item) for k, item in enumerate(items)]
    ctx.change(target, tuple(changed))


def operate(ctx: Context, name: str, *operands: Any) -> Any:
    """An operator, by the name of its row in the table."""
    if all(map(is_number, operands)) and not all(isinstance(operand, enum.Enum) for operand in operands):
        return apply(ctx, name, *operands)
    dunder = DUNDERS[name]
    if method := own_method(ctx, operands[0], f"__{dunder}__"):
        return call(ctx, Bound(method, operands[0]), list(operands[1:]))
    if len(operands) == 2 and (
        method := own_method(ctx, operands[1], f"__{_MIRRORS.get(dunder, 'r' + dunder)}__")
    ):
        return call(ctx, Bound(method, operands[1]), [operands[0]])
    sizes = [operand for operand in operands if isinstance(operand, int | np.integer)]
    if name == "multiply" and sizes and hasattr(other := operands[operands[0] is sizes[0]], "__len__"):
        bounded(ctx, other, int(sizes[0]))
    if is_comptime(operands):
        return in_python(ctx, IN_PYTHON[name], *operands)
    if name in ("equal", "not_equal") and (same := _equal(ctx, *operands)) is not None:
        return same if name == "equal" else apply(ctx, "invert", same)
    first, last = operands[0], operands[-1]
    groups = [None if is_vector(operand) else sequence(ctx, operand) for operand in operands]
    remake: Callable[[Any], Any] = partial(make_list, ctx) if list in map(kind_of, operands) else tuple
    if (
        name == "add"
        and groups[0] is not None
        and groups[1] is not None
        and isinstance(first, tuple) == isinstance(last, tuple)
    ):
        return remake(bounded(ctx, groups[0] + groups[1]))
    if name == "multiply" and sizes and (items := groups[0] or groups[1]):
        return remake(bounded(ctx, items, int(sizes[0])) * int(sizes[0]))
    if name in COMPARISONS and groups[0] is not None and groups[1] is not None:
        pairs = list(zip(groups[0], groups[1], strict=False))
        arms = [(partial(_differ, ctx, *pair), partial(operate, ctx, name, *pair)) for pair in pairs]
        return first_of(ctx, arms, partial(COMPARISONS[name], len(groups[0]), len(groups[1])), speculate=True)
    return apply(ctx, name, *(as_numeric(ctx, operand) for operand in operands))


def as_numeric(ctx: Context, value: Any) -> Any:
    """An integer enum as its value, and a short captured array as a vector."""
    if isinstance(value, Member) and issubclass(value.kind, int):
        return member_attribute(ctx, value, lambda member: member.value)
    if isinstance(value, np.ndarray) and value.ndim == 1 and 0 < len(value) <= MAX_VECTOR_WIDTH:
        return make_vector(ctx, list(value))
    return value


def _differ(ctx: Context, left: Any, right: Any) -> Any:
    return truth(ctx, operate(ctx, "not_equal", left, right))


def _equal(ctx: Context, left: Any, right: Any) -> Any:
    """`==` for what is not compared as numbers, or None."""
    if method := own_method(ctx, left, "__eq__"):
        return truth(ctx, call(ctx, Bound(method, left), [right]))
    kinds = kind_of(left), kind_of(right)
    if any(issubclass(kind, enum.Enum) for kind in kinds):
        if kinds[0] is not kinds[1]:
            return None if all(is_number(as_numeric(ctx, side)) for side in (left, right)) else False
        places = [
            side.place if isinstance(side, Member) else list(kinds[0]).index(side) for side in (left, right)
        ]
        return apply(ctx, "equal", *places)
    if any(side is None or isinstance(side, str | type) for side in (left, right)):
        return False
    if kinds[0] is kinds[1] and field_names(kinds[0]) and not isinstance(left, tuple):
        names = [field.name for field in dataclasses.fields(kinds[0]) if field.compare]
        left, right = (tuple(get_attribute(ctx, side, name) for name in names) for side in (left, right))
    a, b = sequence(ctx, left), sequence(ctx, right)
    if a is None or b is None or Vector in kinds:
        return None
    if len(a) != len(b) or isinstance(left, tuple) != isinstance(right, tuple):
        return False
    return all_of(ctx, [partial(equals, ctx, *pair) for pair in zip(a, b, strict=True)])


def equals(ctx: Context, left: Any, right: Any) -> Any:
    return truth(ctx, operate(ctx, "equal", left, right))
