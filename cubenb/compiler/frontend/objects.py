"""Attributes and operators on anything: arrays, containers, users' classes and comptime objects."""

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
    about_member,
    apply,
    as_numeric,
    truth,
)
from cubenb.compiler.frontend.calls import call
from cubenb.compiler.frontend.complexes import on_complex, part
from cubenb.compiler.frontend.context import Context, implements, on_captured
from cubenb.compiler.frontend.flow import all_of, branch, first_of, given
from cubenb.compiler.frontend.names import captured_attribute, christen
from cubenb.compiler.frontend.numbers import type_of
from cubenb.compiler.frontend.values import (
    Bound,
    Member,
    OrNone,
    Partial,
    Range,
    Record,
    Scalar,
    Super,
    Text,
    Variant,
    View,
    describe,
    is_complex,
    is_comptime,
    is_number,
    is_vector,
    kind_of,
)
from cubenb.compiler.frontend.variants import dispatch, dispatch_all, is_one_of, narrowed
from cubenb.compiler.function import CubeFunction, field_names, is_struct, part_names
from cubenb.dtypes import BOOL
from cubenb.vocabulary.types import Vector, VectorType

METHODS: dict[tuple[Any, str], Any] = {}
"""The function behind each method of a built-in kind of value. It takes the receiver first."""

DUNDERS = {name: function.__name__.rstrip("_") for name, function in IN_PYTHON.items()} | {"invert": "invert"}
_MIRRORS = {"eq": "eq", "ne": "ne", "lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}


def own_method(ctx: Context, value: Any, name: str) -> Any:
    """A method that the user wrote for a dataclass, named tuple or enum, or None."""
    kind = kind_of(value)
    if not is_struct(kind) and not isinstance(value, Member):
        return None
    found = getattr(kind, name, None)
    function = getattr(found, "__wrapped__", found)
    if not isinstance(function, FunctionType) or function.__module__ in ("enum", "collections"):
        return None
    if function.__code__.co_filename == "<string>":  # The dataclass decorator wrote it.
        return None
    ctx.captures.watch_attribute(kind, name, found)
    return found


def truth_of(ctx: Context, value: Any) -> Scalar | bool:
    """As `truth`, for users' objects too."""
    if type(value) is Scalar:
        return truth(ctx, value)
    if isinstance(value, OrNone):
        return all_of(ctx, [given(value.present), partial(truth_of, ctx, value.value)])
    if isinstance(value, Variant):
        return dispatch(ctx, value, partial(truth_of, ctx))
    if is_complex(value):
        return on_complex(ctx, "not_equal", value, 0)
    if method := own_method(ctx, value, "__bool__") or own_method(ctx, value, "__len__"):
        return truth(ctx, call(ctx, Bound(method, value), []))
    return (isinstance(value, Record) and is_struct(value.kind)) or truth(ctx, value)


def sequence(ctx: Context, value: Any) -> tuple[Any, ...] | None:
    """The items of a tuple, a list or a vector."""
    if isinstance(value, Record) and value.kind in (list, Vector):
        return ctx.items(value)
    return tuple(value) if isinstance(value, tuple | list) else None


def make_list(ctx: Context, items: Any) -> Record:
    return Record(list, bounded(ctx, tuple(items)))


def bounded(ctx: Context, items: Any, repeats: int = 1) -> Any:
    """Some items, unless there are too many of them, counting those of the tuples among them."""
    count = len(items)
    pending = [items] if isinstance(items, tuple | list) else []
    while pending and count <= limits.MAX_NESTED_ITEMS:
        inner = [item for item in pending.pop() if isinstance(item, tuple)]
        count += sum(map(len, inner))
        pending += inner
    if len(items) * repeats > limits.MAX_UNROLL or count * repeats > limits.MAX_NESTED_ITEMS:
        raise ctx.error(
            f"this makes more than {limits.MAX_UNROLL} items at compile time",
            "Use a plain loop over an array.",
        )
    ctx.spend(count // 256)
    return items


def get_attribute(ctx: Context, value: Any, name: str) -> Any:
    kind = "number" if is_number(value) and not isinstance(value, enum.Enum) else kind_of(value)
    if (kind == "number" or is_complex(value)) and name in ("real", "imag"):
        return part(ctx, value, name)
    if (kind, name) in METHODS:
        return Bound(METHODS[kind, name], value)
    if isinstance(value, Variant):
        return _variant_attribute(ctx, value, name)
    if isinstance(value, Super):
        return _inherited(ctx, value, name)
    if isinstance(value, View):
        return arrays.attribute(ctx, value, name)
    if (kind == "number" or kind is Vector) and name in ("dtype", "itemsize", "size", "width"):
        return _number_attribute(ctx, value, name)
    if is_comptime(value):
        return _comptime_attribute(ctx, value, name)
    if name in field_names(kind):
        item = (ctx.items(value) if isinstance(value, Record) else value)[field_names(kind).index(name)]
        if item is dataclasses.MISSING:
            raise ctx.error(f"{name} has no value yet", "Assign it in __post_init__, or give it a default.")
        return item
    if isinstance(value, Member) and (kind is str or name in ("value", "name", *vars(value.options[0]))):
        return about_member(ctx, value, operator.attrgetter(name))
    if (is_struct(kind) or isinstance(value, Member)) and hasattr(kind, name):
        return _class_attribute(ctx, value, name)
    if isinstance(value, Range) and name in ("start", "stop", "step"):
        return getattr(value, name)
    known = part_names(kind) or sorted(method for owner, method in METHODS if owner == kind)
    fix = f"It has: {', '.join(known)}." if known else "Use a function."
    raise ctx.error(
        f"{describe(value)} has no attribute {name}",
        "Index a lane, as in v[0]." if kind is Vector else fix,
    )


def _having(ctx: Context, variant: Variant, name: str) -> Any:
    """The object, once it is checked that its class has an attribute."""
    kinds = [kind_of(option) for option in variant.options]
    lacking = [kind for kind in kinds if name not in field_names(kind) and not hasattr(kind, name)]
    options = tuple(option for option in variant.options if kind_of(option) not in lacking)
    if not options:
        known = dict.fromkeys(field for kind in kinds for field in field_names(kind))
        raise ctx.error(f"{describe(variant)} has no attribute {name}", f"They have: {', '.join(known)}.")
    names = " or ".join(kind.__name__ for kind in lacking)
    fix = "Test its class first, with `match` or isinstance()."
    ctx.check(is_one_of(ctx, variant, options), "assertion", f"this {names} has no attribute {name}", fix)
    return narrowed(variant, options)


def _variant_attribute(ctx: Context, variant: Variant, name: str) -> Any:
    value = _having(ctx, variant, name)
    if any(callable(getattr(kind_of(option), name, None)) for option in variant.options):
        return Partial(_call_method, (value, name), {})
    return dispatch(ctx, value, lambda option: get_attribute(ctx, option, name))


def _call_method(ctx: Context, receiver: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    return call(ctx, get_attribute(ctx, receiver, name), list(args), kwargs)


implements(_call_method)(_call_method)


def _number_attribute(ctx: Context, value: Any, name: str) -> Any:
    lanes = sequence(ctx, value) or (value,)
    dtype = type_of(ctx, lanes[0]).dtype
    if name == "dtype":
        scalar = bool if dtype is BOOL else dtype.numpy.type
        return VectorType(scalar, len(lanes)) if is_vector(value) else scalar
    return dtype.bits // 8 if name == "itemsize" else len(lanes)


def _comptime_attribute(ctx: Context, value: Any, name: str) -> Any:
    is_scalar_type = value is bool or (isinstance(value, type) and issubclass(value, np.number))
    if is_scalar_type and name in ("type", "itemsize", "kind", "name"):
        return on_captured(ctx, lambda: getattr(np.dtype(value), name))  # A kernel's `t.dtype` is this class.
    if not isinstance(value, type) and isinstance(
        inspect.getattr_static(type(value), name, None), CubeFunction
    ):
        return _class_attribute(ctx, value, name)
    if (
        is_struct(type(value))
        and isinstance(getattr(type(value), name, None), property)
        or name == "_replace"
    ):
        return _class_attribute(ctx, value, name)
    return captured_attribute(ctx, value, name)


def _inherited(ctx: Context, parent: Super, name: str) -> Any:
    order = kind_of(parent.receiver).__mro__
    for base in order[order.index(parent.kind) + 1 : -1]:
        if name in vars(base):
            return _class_attribute(ctx, parent.receiver, name, base)
    raise ctx.error(f"no base class of {parent.kind.__name__} has {name}", "Leave this call out.")


def _class_attribute(ctx: Context, value: Any, name: str, kind: type | None = None) -> Any:
    """A method, a property or a constant of a user's class."""
    if name == "_replace":
        return Bound(dataclasses.replace, value)
    kind = kind or kind_of(value)
    found, static = captured_attribute(ctx, kind, name), inspect.getattr_static(kind, name, None)
    if isinstance(static, property):
        return call(ctx, Bound(static.fget, value), [])
    return Bound(static, value) if isinstance(static, FunctionType | CubeFunction) else found


def set_attribute(ctx: Context, target: Any, name: str, value: Any) -> None:
    if isinstance(target, Variant):
        dispatch(ctx, _having(ctx, target, name), lambda option: set_attribute(ctx, option, name, value))
        return
    kind = kind_of(target)
    if not isinstance(target, Record | tuple) and is_comptime(target) and not is_number(target):
        raise arrays.read_only(ctx)
    if setter := is_struct(kind) and getattr(getattr(kind, name, None), "fset", None):
        call(ctx, Bound(setter, target), [value])
        return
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


def operate(ctx: Context, name: str, *operands: Any) -> Any:
    """An operator, by the name of its row in the table."""
    if all(map(is_number, operands)) and not all(isinstance(operand, enum.Enum) for operand in operands):
        return apply(ctx, name, *operands)
    if Variant in map(type, operands):
        return dispatch_all(ctx, partial(operate, ctx, name), *operands)
    if bound := overload(ctx, DUNDERS[name], *operands):
        return bound()
    if any(map(is_complex, operands)) and all(is_complex(one) or is_number(one) for one in operands):
        return on_complex(ctx, name, *operands)
    if name in ("add", "multiply") and (joined := _join_or_repeat(ctx, name, *operands)) is not None:
        return joined
    if is_comptime(operands):
        result = on_captured(ctx, IN_PYTHON[name], *operands)
        return bounded(ctx, result) if isinstance(result, str | bytes) else result
    if name in ("equal", "not_equal") and (same := _equal(ctx, *operands)) is not None:
        return same if name == "equal" else apply(ctx, "invert", same)
    if name in COMPARISONS and (ordered := _order(ctx, name, *operands)) is not None:
        return ordered
    return apply(ctx, name, *(as_numeric(ctx, operand) for operand in operands))


def overload(ctx: Context, dunder: str, *operands: Any) -> Callable[[], Any] | None:
    """The call of a user's method for an operator, on the left operand or else on the right."""
    if method := own_method(ctx, operands[0], f"__{dunder}__"):
        return partial(call, ctx, Bound(method, operands[0]), list(operands[1:]))
    mirror = f"__{_MIRRORS.get(dunder, 'r' + dunder)}__"
    if len(operands) == 2 and (method := own_method(ctx, operands[1], mirror)):
        return partial(call, ctx, Bound(method, operands[1]), [operands[0]])
    return None


def _container(ctx: Context, value: Any) -> tuple[Any, ...] | None:
    """The items of a tuple or a list."""
    return None if is_vector(value) else sequence(ctx, value)


def _join_or_repeat(ctx: Context, name: str, left: Any, right: Any) -> Any:
    """`+` or `*` on tuples, lists and strings, or None."""
    if name == "multiply" and isinstance(left, int | np.integer):
        left, right = right, left
    first, second = _container(ctx, left), _container(ctx, right)
    remake: Callable[[Any], Any] = tuple if isinstance(left, tuple) else partial(make_list, ctx)
    if name == "multiply":
        if not isinstance(right, int | np.integer) or (first is None and not isinstance(left, str | bytes)):
            return None
        repeats = min(max(int(right), 0), limits.MAX_UNROLL + 1)
        repeated = bounded(ctx, left if first is None else first, repeats) * repeats
        return repeated if first is None else remake(repeated)
    if first is not None and second is not None and isinstance(left, tuple) == isinstance(right, tuple):
        return remake(bounded(ctx, first + second))
    if not is_comptime((left, right)) and {kind_of(left), kind_of(right)} <= {str, Text}:
        return Text(bounded(ctx, (*_text_parts(left), *_text_parts(right))))
    return None


def _text_parts(text: Any) -> tuple[Any, ...]:
    return text.parts if isinstance(text, Text) else (text if isinstance(text, str) else (text, ""),)


def _order(ctx: Context, name: str, left: Any, right: Any) -> Any:
    """`<` and the like on tuples, lists and ordered dataclasses, or None."""
    kind = kind_of(left)
    if kind is kind_of(right) and dataclasses.is_dataclass(kind) and is_struct(kind):
        if kind_of(left).__dataclass_params__.order:
            left, right = _compared_fields(ctx, left), _compared_fields(ctx, right)
    first, second = _container(ctx, left), _container(ctx, right)
    if first is None or second is None:
        return None
    pairs = zip(first, second, strict=False)
    arms = [(partial(_differ, ctx, *pair), partial(operate, ctx, name, *pair)) for pair in pairs]
    return first_of(ctx, arms, partial(COMPARISONS[name], len(first), len(second)), speculate=True)


def _compared_fields(ctx: Context, value: Any) -> tuple[Any, ...]:
    return tuple(get_attribute(ctx, value, f.name) for f in dataclasses.fields(kind_of(value)) if f.compare)


def same_object(ctx: Context, left: Any, right: Any) -> bool:
    """`is`, for values that are not numbers."""
    may_be_same = [isinstance(side, Record) and side.is_chosen for side in (left, right)]
    if left is not right and any(may_be_same) and kind_of(left) is kind_of(right):
        raise ctx.error("`is` can't compare objects that are chosen at run time", "Use ==, or isinstance().")
    return left is right


def _differ(ctx: Context, left: Any, right: Any) -> Any:
    return truth(ctx, operate(ctx, "not_equal", left, right))


def _equal(ctx: Context, left: Any, right: Any) -> Any:
    """`==` for what is not compared as numbers, or None."""
    if isinstance(left, OrNone) or isinstance(right, OrNone):
        return compare_or_none(ctx, equals, left, right)
    if method := own_method(ctx, left, "__eq__"):
        return truth(ctx, call(ctx, Bound(method, left), [right]))
    kinds = kind_of(left), kind_of(right)
    if isinstance(right, Member):
        left, right = right, left
    if isinstance(left, Member) and is_comptime(right):
        return about_member(ctx, left, lambda option: bool(option == right))
    if isinstance(left, Member) and isinstance(right, Member):
        distinct = list(dict.fromkeys(left.options + right.options))
        return apply(ctx, "equal", *(about_member(ctx, side, distinct.index) for side in (left, right)))
    if any(issubclass(kind, enum.Enum) and not issubclass(kind, int | float) for kind in kinds):
        return False
    if Text in kinds:
        raise ctx.error("a kernel can't compare strings that it makes at run time", "Compare the numbers.")
    if str in kinds or any(side is None or isinstance(side, type) for side in (left, right)):
        return False
    if kinds[0] is kinds[1] and is_struct(kinds[0]) and not isinstance(left, tuple):
        if not kinds[0].__dataclass_params__.eq:
            return same_object(ctx, left, right)
        left, right = _compared_fields(ctx, left), _compared_fields(ctx, right)
    a, b = sequence(ctx, left), sequence(ctx, right)
    if a is None or b is None or Vector in kinds:
        return False if all(map(is_struct, kinds)) else None
    if len(a) != len(b) or isinstance(left, tuple) != isinstance(right, tuple):
        return False
    return all_of(ctx, [partial(equals, ctx, *pair) for pair in zip(a, b, strict=True)])


def compare_or_none(ctx: Context, same: Callable[..., Any], left: Any, right: Any) -> Any:
    """`is` or `==`, where one side is None on some paths."""
    maybe, other = (left, right) if isinstance(left, OrNone) else (right, left)
    present, absent = partial(same, ctx, maybe.value, other), partial(same, ctx, None, other)
    return branch(ctx, maybe.present, present, absent, speculate=True)


def equals(ctx: Context, left: Any, right: Any) -> Any:
    return truth(ctx, operate(ctx, "equal", left, right))
