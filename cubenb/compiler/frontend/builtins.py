"""Python's builtins, and the methods of lists, vectors and numbers."""

from __future__ import annotations

import copy
import dataclasses
import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from cubenb.compiler.frontend import arrays
from cubenb.compiler.frontend.arithmetic import COMPARISONS, apply
from cubenb.compiler.frontend.calls import construct
from cubenb.compiler.frontend.context import FUNCTIONS, Context, implements, in_python
from cubenb.compiler.frontend.iteration import unrolled
from cubenb.compiler.frontend.names import look_outside
from cubenb.compiler.frontend.objects import (
    DUNDERS,
    METHODS,
    bounded,
    get_attribute,
    make_list,
    operate,
    overload,
    truth_of,
)
from cubenb.compiler.frontend.subscripts import assign_elements
from cubenb.compiler.frontend.values import (
    Argument,
    Closure,
    Complex,
    Partial,
    Record,
    Scalar,
    Super,
    View,
    describe,
    is_complex,
    is_comptime,
    is_number,
    is_vector,
    kind_of,
)
from cubenb.compiler.function import field_names, is_struct
from cubenb.errors import SourceError
from cubenb.vocabulary import bitcast
from cubenb.vocabulary.types import Tensor, Vector, VectorType


def itself(value: Any) -> Any:
    return value


def method(kinds: tuple[Any, ...], name: str, function: Any) -> None:
    METHODS.update({(kind, name): function for kind in kinds})


@implements(divmod, np.divmod)
def _divmod(ctx: Context, a: Any, b: Any, /) -> Any:
    return operate(ctx, "floor_divide", a, b), operate(ctx, "remainder", a, b)


@implements(tuple)
def _tuple(ctx: Context, items: Any = (), /) -> tuple[Any, ...]:
    return tuple(unrolled(ctx, items))


@implements(list)
def _list(ctx: Context, items: Any = (), /) -> Record:
    return make_list(ctx, unrolled(ctx, items))


@implements(type)
def _type(ctx: Context, value: Any, /) -> Any:
    value = ctx.required(value)
    if isinstance(value, Scalar | Argument) or is_vector(value):
        dtype = get_attribute(ctx, value, "dtype")
        weak = isinstance(value, Argument) or getattr(value, "weak", False)
        return dtype if not weak else float if issubclass(dtype, np.floating) else int
    if isinstance(value, Complex):
        part = _type(ctx, apply(ctx, "add", value.real, value.imag))
        return complex if part is float else np.result_type(part, 1j).type
    return Tensor if isinstance(value, View) else kind_of(value)


@implements(isinstance)
def is_instance(ctx: Context, value: Any, kind: Any, /) -> bool:
    found = _type(ctx, value)
    if isinstance(kind, VectorType):
        return bool(found == kind)
    return in_python(ctx, issubclass, Vector if isinstance(found, VectorType) else found, kind)


@implements(callable)
def _callable(ctx: Context, value: Any, /) -> bool:
    return isinstance(value, Closure) or callable(value)


@implements(getattr)
def _getattr(ctx: Context, value: Any, name: Any, /, *default: Any) -> Any:
    name = in_python(ctx, str.__str__, name)
    return default[0] if default and not _hasattr(ctx, value, name) else get_attribute(ctx, value, name)


@implements(hasattr)
def _hasattr(ctx: Context, value: Any, name: Any, /) -> bool:
    name = in_python(ctx, str.__str__, name)
    if is_comptime(value):
        ctx.captures.watch_reachable(value, frozenset([name]))
        return in_python(ctx, hasattr, value, name)
    if is_struct(kind_of(value)):
        return name in field_names(kind_of(value)) or hasattr(kind_of(value), name)
    node = ctx.node
    try:
        get_attribute(ctx, value, name)
    except SourceError:
        ctx.node = node
        return False
    return True


@implements(functools.partial)
def _partial(ctx: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return Partial(function, args, kwargs)


@implements(functools.wraps)
def _wraps(ctx: Context, wrapped: Any, /) -> Any:
    return itself


@implements(itself)
def _itself(ctx: Context, value: Any, /) -> Any:
    return value


@implements(super)
def _super(ctx: Context) -> Super:
    is_method = "__class__" in ctx.frame.function.function.__code__.co_freevars
    if not is_method or look_outside(ctx, "__class__") not in kind_of(ctx.frame.receiver).__mro__:
        raise ctx.error("super() can't find the object here", "Name the base class, as in Base.method(self).")
    return Super(look_outside(ctx, "__class__"), ctx.frame.receiver)


@implements(dataclasses.replace)
def _replace(ctx: Context, value: Any, /, **changes: Any) -> Any:
    kind = kind_of(value)
    if not is_struct(kind):
        raise ctx.error(f"{describe(value)} has no fields to replace", "Pass a dataclass or a named tuple.")
    kept = (
        field_names(kind) if issubclass(kind, tuple) else [f.name for f in dataclasses.fields(kind) if f.init]
    )
    return construct(ctx, kind, [], {name: get_attribute(ctx, value, name) for name in kept} | changes)


@implements(copy.copy, list.copy)
def _copy(ctx: Context, value: Any, /) -> Any:
    kind = kind_of(value)
    if kind in (list, Vector):
        return Record(kind, tuple(unrolled(ctx, value)))
    if is_struct(kind) and not issubclass(kind, tuple):
        return Record(kind, tuple(get_attribute(ctx, value, name) for name in field_names(kind)))
    if isinstance(value, View):
        raise ctx.error(
            "a kernel can't copy an array this way", "Make a local_array `a`, then write a[:] = ..."
        )
    return value


def _register_list_method(name: str) -> None:
    """A method that only moves a list's items about, which Python can do whatever they are."""
    function = getattr(list, name)

    @implements(function)
    def rearrange(ctx: Context, target: Any, /, *args: Any) -> Any:
        if not isinstance(target, Record):
            raise arrays.read_only(ctx)
        if name in ("pop", "insert") and not is_comptime(args[:1]):
            raise ctx.error(f"{name}() takes a comptime place", "Use a local_array, and move its elements.")
        items = list(ctx.items(target))
        result = in_python(ctx, function, items, *(unrolled(ctx, a) if name == "extend" else a for a in args))
        ctx.change(target, bounded(ctx, tuple(items)))
        return result

    method((list,), name, function)


def _operator(name: str) -> Callable[..., Any]:
    return lambda ctx, a, b, /: operate(ctx, name, a, b)


def _in_place(name: str) -> Callable[..., Any]:
    """`operator.iadd` and the like. What can be changed in place has `+=`."""

    def handler(ctx: Context, a: Any, b: Any, /) -> Any:
        if not (is_number(a) or is_complex(a) or is_vector(a)):
            raise ctx.error(f"this can't change {describe(a)} in place", "Write a statement, such as a += b.")
        return operate(ctx, name, a, b)

    return handler


@implements(operator.pos, np.positive)
def _positive(ctx: Context, value: Any, /) -> Any:
    if bound := overload(ctx, "pos", value):
        return bound()
    return value if is_complex(value) else apply(ctx, "multiply", value, 1)


for _name, _dunder in DUNDERS.items():
    if hasattr(operator, f"__i{_dunder}__"):
        FUNCTIONS[getattr(operator, f"__i{_dunder}__")] = _in_place(_name)
for _name in ("append", "extend", "insert", "pop", "reverse", "clear"):
    _register_list_method(_name)
FUNCTIONS.update({function: _operator(name) for name, function in COMPARISONS.items()})
FUNCTIONS.update({operator.lshift: _operator("left_shift"), operator.rshift: _operator("right_shift")})
FUNCTIONS[operator.truth] = lambda ctx, a, /: truth_of(ctx, a)
FUNCTIONS[operator.not_] = lambda ctx, a, /: apply(ctx, "invert", truth_of(ctx, a))
for _name, _handler in {"stride": arrays.stride, "fill": assign_elements}.items():
    method((View,), _name, implements(_handler)(_handler))
method((list, Vector, View), "copy", list.copy)
method(("number",), "bit_count", int.bit_count)
method(("number",), "item", itself)
method(("number", complex), "conjugate", np.conjugate)
method(("number",), "view", bitcast)
method((Vector, "number"), "dot", np.dot)
