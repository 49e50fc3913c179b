"""Calls. Helpers are inlined, so that each is compiled for the very arguments that it gets."""

from __future__ import annotations

import ast
import dataclasses
import enum
import functools
import inspect
import math
import operator
from collections.abc import Callable, ItemsView, KeysView, ValuesView
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

import numpy as np

from cubenb.compiler.frontend import limits
from cubenb.compiler.frontend.annotations import conform
from cubenb.compiler.frontend.arithmetic import apply, as_numeric, select
from cubenb.compiler.frontend.context import FUNCTIONS, Context, Frame, in_python, on_captured
from cubenb.compiler.frontend.flow import Label, block, value_of
from cubenb.compiler.frontend.names import captured, christen
from cubenb.compiler.frontend.scopes import scope_of
from cubenb.compiler.frontend.values import (
    Bound,
    Closure,
    Keywords,
    Member,
    Partial,
    Record,
    Stream,
    Variant,
    describe,
    is_comptime,
    is_number,
    kind_of,
    rebuild_tuple,
)
from cubenb.compiler.frontend.variants import dispatch, dispatch_all
from cubenb.compiler.function import CubeFunction, field_names, is_struct
from cubenb.compiler.source import is_library, require_unedited
from cubenb.errors import SourceError
from cubenb.vocabulary.types import Vector, VectorType

_PURE_FUNCTIONS: tuple[Any, ...] = (
    *(repr, ord, chr, hex, bin, issubclass, frozenset, slice, operator.index),
    *(np.dtype, np.finfo, np.iinfo, np.issubdtype, np.result_type, np.can_cast),
)
_PURE_METHODS = (
    "get",
    "items",
    "keys",
    "values",
    "index",
    "count",
    "tolist",
    "item",
    "sum",
    "max",
    "min",
    "mean",
)
_TAKE_VARIANTS = (getattr, str, format)
"""Any other builtin is compiled once for each class that an argument may have."""
_ALLOCATORS = ("zeros", "empty", "ones", "array", "full", "zeros_like", "empty_like", "arange")


def call(
    ctx: Context, callee: Any, args: list[Any], kwargs: dict[str, Any] | None = None, method: bool = False
) -> Any:
    """Call anything. A `method` is inlined even if it comes from an installed package."""
    kwargs = kwargs or {}
    if isinstance(callee, Bound):
        return call(ctx, callee.function, [callee.receiver, *args], kwargs, method=True)
    if isinstance(callee, Closure | CubeFunction):
        return inline(ctx, callee, args, kwargs)
    if isinstance(callee, Variant):
        return dispatch(ctx, callee, lambda option: call(ctx, option, args, kwargs))
    if isinstance(callee, VectorType):
        callee, args = VectorType, [callee, *args]
    if handler := handler_of(callee):
        return _call_handler(ctx, callee, handler, args, kwargs)
    if isinstance(callee, functools.partial | Partial):
        return call(ctx, callee.func, [*callee.args, *args], callee.keywords | kwargs)
    if is_struct(callee):
        return construct(ctx, callee, args, kwargs)
    if isinstance(callee, FunctionType):
        is_ours = ctx.is_routine or _is_prelude(callee)
        if method or is_ours or callee.__name__ == "<lambda>" or not is_library(callee):
            return inline(ctx, _wrapped(ctx, callee), args, kwargs)
    elif isinstance(callee, MethodType) and isinstance(callee.__func__, FunctionType | CubeFunction):
        own = is_struct(callee.__self__) or is_struct(type(callee.__self__))
        return call(ctx, callee.__func__, [callee.__self__, *args], kwargs, method=own)
    elif is_struct(kind := kind_of(callee)) or (is_comptime(callee) and not is_library(kind)):
        if isinstance(function := inspect.getattr_static(kind, "__call__", None), FunctionType):
            ctx.captures.watch_attribute(kind, "__call__", function)
            return call(ctx, Bound(function, callee), args, kwargs)
    values, named = as_python(ctx, tuple(args)), as_python(ctx, tuple(kwargs.values()))
    if _is_pure(callee) and is_comptime((values, named)):
        result = on_captured(ctx, callee, *values, **dict(zip(kwargs, named, strict=True)))
        return (
            tuple(result) if isinstance(result, KeysView | ValuesView | ItemsView) else captured(ctx, result)
        )
    if isinstance(callee, enum.EnumType) and len(args) == 1 and not kwargs:
        return _member_with_value(ctx, callee, args[0])
    raise _uncallable(ctx, callee)


def _is_prelude(function: FunctionType) -> bool:
    return str(function.__module__).startswith(f"{__package__}.prelude.")


def handler_of(callee: Any) -> Callable[..., Any] | None:
    """How a function of the vocabulary, of NumPy or of Python itself is compiled."""
    try:
        return FUNCTIONS.get(callee)
    except TypeError:
        return None


def as_python(ctx: Context, value: Any) -> Any:
    """A record of comptime values as the Python object that it stands for."""
    if isinstance(value, Stream) and isinstance(value.length, int) and value.length <= limits.MAX_UNROLL:
        return as_python(ctx, tuple(map(value.item, range(value.length))))
    if not isinstance(value, Record | tuple):
        return value
    ctx.spend(1)
    items = [as_python(ctx, item) for item in (ctx.items(value) if isinstance(value, Record) else value)]
    if isinstance(value, tuple):
        return rebuild_tuple(type(value), items)
    if not is_comptime(tuple(items)):
        return value
    if value.kind in (list, Vector):
        return items if value.kind is list else np.array(items)
    made = object.__new__(value.kind)
    for name, item in zip(field_names(value.kind), items, strict=True):
        object.__setattr__(made, name, item)
    return made


def _member_with_value(ctx: Context, kind: Any, value: Any) -> Any:
    """`Kind(value)` for a run-time value."""
    if kind_of(value) is kind:
        return value
    if issubclass(kind, enum.Flag) or not len(kind) or not all(is_number(member.value) for member in kind):
        raise ctx.error(
            f"{kind.__name__} can't be made from a run-time value", "Use an Enum whose values are numbers."
        )
    place: Any = -1
    for k, member in enumerate(kind):
        place = select(ctx, apply(ctx, "equal", as_numeric(ctx, value), member.value), k, place)
    detail = f"this is not the value of any {kind.__name__}"
    ctx.check(apply(ctx, "greater_equal", place, 0), "assertion", detail, "Test the value first.")
    place = apply(ctx, "max", place, 0)
    return list(kind)[place] if is_comptime(place) else Member(kind, tuple(kind), place)


def _wrapped(ctx: Context, function: FunctionType) -> CubeFunction:
    if function not in ctx.helpers:
        try:
            ctx.helpers[function] = CubeFunction(function)
            require_unedited(function, ctx.helpers[function].source_file)
        except SourceError as error:
            raise ctx.error(error.reason, error.fix) from None
    return ctx.helpers[function]


def _is_pure(callee: Any) -> bool:
    """Whether calling it once at compile time is the same as calling it in every unit."""
    if isinstance(callee, BuiltinFunctionType):
        receiver = callee.__self__
        if receiver is math or isinstance(receiver, int | float | str | tuple | frozenset | np.generic):
            return True
        if isinstance(receiver, dict | list | np.ndarray):
            return callee.__name__ in _PURE_METHODS
    return isinstance(callee, np.ufunc | enum.EnumType) or any(callee is pure for pure in _PURE_FUNCTIONS)


def _uncallable(ctx: Context, callee: Any) -> SourceError:
    if not callable(callee):
        fix = "Index arrays with square brackets, as in x[i]."
        return ctx.error(
            f"{describe(callee)} can't be called", "Leave out the parentheses." if is_number(callee) else fix
        )
    name = getattr(callee, "__name__", type(callee).__name__)
    receiver = getattr(callee, "__self__", None)
    module = f"{getattr(callee, '__module__', '')} {type(receiver).__module__}"
    if "numba" in module:
        fix = "Use cubenb's names: ABSOLUTE_POS for cuda.grid(1), shared_array, sync_cube, atomic_add, @cube."
    elif name in _ALLOCATORS:
        fix = "Use local_array(shape, dtype), shared_array(shape, dtype), a tuple or a Vector."
    elif "random" in module:
        fix = "Fill a tensor with random numbers on the host, or hash ABSOLUTE_POS in the kernel."
    elif isinstance(receiver, str):
        fix = "Use an f-string."
    elif callee is Vector:
        fix = "Give the type and the width, as in Vector[f32, 3](x, y, z)."
    elif isinstance(callee, type):
        fix = "Kernels can make tuples, lists, vectors, named tuples and dataclasses."
    else:
        fix = f"If its arguments are comptime, write comptime({name}(...)). Otherwise write a helper for it."
    return ctx.error(f"{name}() can't run inside a kernel", fix)


@functools.lru_cache(maxsize=1024)
def _signature(function: Callable[..., Any]) -> inspect.Signature:
    return inspect.signature(function)


@functools.lru_cache(maxsize=1024)
def _mismatch(handler: Callable[..., Any], count: int, names: tuple[str, ...]) -> str:
    """What is wrong with calling a handler on so many positional arguments and some named ones."""
    try:
        _signature(handler).bind(*[None] * (count + 1), **dict.fromkeys(names))
    except TypeError as error:
        return str(error)
    return ""


def _call_handler(
    ctx: Context, callee: Any, handler: Callable[..., Any], args: list[Any], kwargs: dict[str, Any]
) -> Any:
    if problem := _mismatch(handler, len(args), tuple(kwargs)):
        name = getattr(callee, "__name__", "this function").lstrip("_")
        bare = [part.replace(annotation=part.empty) for part in _signature(handler).parameters.values()]
        raise ctx.error(f"{name}(): {problem}", f"Call it as {name}({', '.join(map(str, bare[1:]))}).")
    if Variant in map(type, args) and callee not in _TAKE_VARIANTS:
        return dispatch_all(ctx, lambda *chosen: call(ctx, callee, list(chosen), kwargs), *args)
    return handler(ctx, *args, **kwargs)


def construct(ctx: Context, kind: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
    """Make a named tuple or a dataclass."""
    if issubclass(kind, tuple):
        return rebuild_tuple(kind, in_python(ctx, kind, *args, **kwargs))
    fields = dataclasses.fields(kind)
    if not isinstance(kind.__init__, FunctionType) or kind.__init__.__code__.co_filename != "<string>":
        record = Record(kind, tuple(_default(ctx, field) for field in fields))
        if kind.__init__ is not object.__init__:
            call(ctx, Bound(kind.__init__, record), args, kwargs)
        return record
    try:
        bound = _signature(kind).bind(*args, **kwargs)
    except TypeError as error:
        fix = f"Call it as {kind.__name__}({', '.join(_signature(kind).parameters)})."
        raise ctx.error(f"{kind.__name__}(): {error}", fix) from None
    given = dict(bound.arguments)
    record = Record(kind, tuple(given[f.name] if f.name in given else _default(ctx, f) for f in fields))
    if hasattr(kind, "__post_init__"):
        bound.apply_defaults()
        extras = [value for name, value in bound.arguments.items() if name not in field_names(kind)]
        call(ctx, Bound(kind.__post_init__, record), extras)
    return record


def _default(ctx: Context, field: dataclasses.Field[Any]) -> Any:
    return (
        field.default
        if field.default_factory is dataclasses.MISSING
        else call(ctx, field.default_factory, [])
    )


def open_frame(ctx: Context, callee: Closure | CubeFunction) -> tuple[Frame, ast.FunctionDef | ast.Lambda]:
    """The frame for a call from the current one."""
    definition = callee.definition
    name = getattr(definition, "name", "<lambda>")
    parent = callee.parent if isinstance(callee, Closure) else None
    function = callee.parent.function if isinstance(callee, Closure) else callee
    if len(ctx.frame.path) > limits.MAX_CALL_DEPTH:
        raise _too_deep(ctx, name)
    frame = Frame(function, name, scope_of(definition), parent, ctx.span, (*ctx.frame.path, ctx.node))
    frame.hidden = _is_prelude(function.function)
    return frame, definition


def _too_deep(ctx: Context, name: str) -> SourceError:
    return SourceError(
        f"calls are nested more than {limits.MAX_CALL_DEPTH} deep at {name}(): a GPU has no call stack",
        dataclasses.replace(ctx.span, caller=None),
        "Write recursion as a loop, with a local_array for a stack, or end it on a comptime value.",
    )


def inline(ctx: Context, callee: Closure | CubeFunction, args: list[Any], kwargs: dict[str, Any]) -> Any:
    frame, definition = open_frame(ctx, callee)
    frame.receiver = args[0] if args else None
    defaults = callee.defaults if isinstance(callee, Closure) else _defaults(ctx, callee)
    values = _bind(ctx, frame.name, definition.args, args, kwargs, defaults)
    if isinstance(callee, CubeFunction):
        ctx.captures.watch_attribute(callee.function, "__code__", callee.function.__code__)
        frame.result_type = callee.annotation("return")
        for parameter in callee.parameters:
            values[parameter.name] = conform(
                ctx, values[parameter.name], parameter.annotation, parameter.name
            )
    else:
        frame.result_type = callee.annotations.get("return")
        values = {
            name: conform(ctx, value, callee.annotations.get(name), name) for name, value in values.items()
        }
    return value_of(ctx, run(ctx, frame, definition, values))


def run(ctx: Context, frame: Frame, definition: ast.FunctionDef | ast.Lambda, values: dict[str, Any]) -> Any:
    """Compile a function's body in its frame, and give what it returns."""
    lines = frame.function.source_file.lines[definition.lineno - 1 : definition.end_lineno]
    if sum(map(len, lines)) > limits.MAX_SOURCE_CHARACTERS:
        raise ctx.error(
            f"{frame.name} is longer than {limits.MAX_SOURCE_CHARACTERS:,} characters",
            "Pass data as tensors, and use loops.",
        )

    def compile_body(leave: Label) -> Any:
        ctx.frame, ctx.node, frame.exit = frame, definition, leave
        for name, value in values.items():
            christen(value, name)
            ctx.hold((frame, name), value)
        if isinstance(definition, ast.Lambda):
            return ctx.evaluate(definition.body, may_be_none=True)
        return ctx.execute(definition.body)

    result = block(ctx, compile_body, frame)
    close_frame(ctx, frame)
    return result


def close_frame(ctx: Context, frame: Frame) -> None:
    if not frame.has_closures:
        for name in frame.scope.locals:
            ctx.env.pop((frame, name), None)


def _defaults(ctx: Context, callee: CubeFunction) -> dict[str, Any]:
    defaults = {
        found.name: found.default
        for found in callee.parameters
        if found.default is not inspect.Parameter.empty
    }
    ctx.captures.watch_contents(tuple(defaults.values()))
    return {name: captured(ctx, default) for name, default in defaults.items()}


def _bind(
    ctx: Context,
    name: str,
    declared: ast.arguments,
    args: list[Any],
    kwargs: dict[str, Any],
    defaults: dict[str, Any],
) -> dict[str, Any]:
    positional = [arg.arg for arg in (*declared.posonlyargs, *declared.args)]
    named = positional + [arg.arg for arg in declared.kwonlyargs]
    fix = f"Call it as {name}({', '.join(named)})."
    others = {key: value for key, value in kwargs.items() if declared.kwarg and key not in named}
    kwargs = {key: value for key, value in kwargs.items() if key not in others}
    if len(args) > len(positional) and not declared.vararg:
        plural = "" if len(positional) == 1 else "s"
        raise ctx.error(f"{name}() takes {len(positional)} argument{plural}, but gets {len(args)}", fix)
    values = dict(zip(positional, args, strict=False))
    for key in kwargs:
        if key in values or key not in named:
            problem = f"gets {key} twice" if key in values else f"has no parameter {key}"
            raise ctx.error(f"{name}() {problem}", fix)
    values = defaults | values | kwargs
    if missing := [key for key in named if key not in values]:
        raise ctx.error(f"{name}() is missing {', '.join(missing)}", fix)
    if declared.vararg:
        values[declared.vararg.arg] = tuple(args[len(positional) :])
    if declared.kwarg:
        values[declared.kwarg.arg] = Keywords(others)
    return values
