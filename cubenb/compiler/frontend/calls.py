"""Calls. Helpers are inlined, so that each is compiled for the very arguments that it gets."""

from __future__ import annotations

import ast
import dataclasses
import enum
import functools
import inspect
import math
import operator
import sysconfig
from collections.abc import Callable, Hashable
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

import numpy as np

from cubenb.compiler.frontend import limits
from cubenb.compiler.frontend.annotations import conform
from cubenb.compiler.frontend.context import FUNCTIONS, Context, Frame
from cubenb.compiler.frontend.flow import Label, block, value_of
from cubenb.compiler.frontend.names import christen
from cubenb.compiler.frontend.scopes import scope_of
from cubenb.compiler.frontend.values import Bound, Closure, Record, describe, is_comptime, rebuild_tuple
from cubenb.compiler.function import CubeFunction, field_names
from cubenb.errors import SourceError
from cubenb.vocabulary.types import VectorType

_LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")})
_PURE_BUILTINS = (
    sorted,
    repr,
    ord,
    chr,
    hex,
    bin,
    issubclass,
    callable,
    frozenset,
    slice,
    np.dtype,
    np.finfo,
    np.iinfo,
)
_PURE_METHODS = {
    "get",
    "items",
    "keys",
    "values",
    "index",
    "count",
    "copy",
    "tolist",
    "item",
    "sum",
    "max",
    "min",
    "mean",
}


def in_python(ctx: Context, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Run ordinary Python at compile time. What it raises is the kernel's mistake."""
    try:
        with np.errstate(all="ignore"):
            return function(*args, **kwargs)
    except Exception as error:
        raise ctx.error(
            f"{type(error).__name__}: {error}",
            "This is evaluated by Python when the kernel is compiled, so fix it as you would in plain Python.",
        ) from None


def call(
    ctx: Context, callee: Any, args: list[Any], kwargs: dict[str, Any] | None = None, method: bool = False
) -> Any:
    kwargs = kwargs or {}
    if isinstance(callee, Bound):
        return call(ctx, callee.function, [callee.receiver, *args], kwargs, method=True)
    if isinstance(callee, Closure | CubeFunction):
        return inline(ctx, callee, args, kwargs)
    if isinstance(callee, VectorType):
        callee, args = VectorType, [callee, *args]
    if (
        callable(callee)
        and isinstance(callee, Hashable)
        and not field_names(type(callee))
        and callee in FUNCTIONS
    ):
        return _call_handler(ctx, callee, args, kwargs)
    if isinstance(callee, functools.partial):
        return call(ctx, callee.func, [*callee.args, *args], callee.keywords | kwargs)
    if isinstance(callee, MethodType) and isinstance(callee.__func__, FunctionType | CubeFunction):
        own = field_names(callee.__self__) or field_names(type(callee.__self__))
        if not _is_pure(callee) or not is_comptime((*args, *kwargs.values())):
            return call(ctx, callee.__func__, [callee.__self__, *args], kwargs, method=bool(own))
    if isinstance(callee, type) and field_names(callee):
        return construct(ctx, callee, args, kwargs)
    if isinstance(callee, FunctionType):
        code = callee.__code__
        if method or code.co_name == "<lambda>" or not code.co_filename.startswith(_LIBRARIES):
            return inline(ctx, _wrapped(ctx, callee), args, kwargs)
    elif field_names(
        kind := callee.kind if isinstance(callee, Record) else type(callee)
    ) and "__call__" in dir(kind):
        return call(ctx, Bound(kind.__call__, callee), args, kwargs)
    if _is_pure(callee) and is_comptime((*args, *kwargs.values())):
        return in_python(ctx, callee, *args, **kwargs)
    raise _uncallable(ctx, callee)


def _wrapped(ctx: Context, function: FunctionType) -> CubeFunction:
    if function not in ctx.helpers:
        try:
            ctx.helpers[function] = CubeFunction(function)
        except SourceError as error:
            raise ctx.error(error.reason, error.fix) from None
    return ctx.helpers[function]


def _is_pure(callee: Any) -> bool:
    """Whether calling it once at compile time is the same as calling it in every unit."""
    if isinstance(callee, BuiltinFunctionType | MethodType):
        receiver = callee.__self__
        if receiver is math or isinstance(receiver, int | float | str | tuple | frozenset | np.generic):
            return isinstance(callee, BuiltinFunctionType) or callee.__name__.startswith("_")
        if isinstance(receiver, dict | list | np.ndarray):
            return callee.__name__ in _PURE_METHODS
    return (
        isinstance(callee, np.ufunc | enum.EnumType)
        or any(callee is pure for pure in _PURE_BUILTINS)
        or callee is operator.index
    )


def _uncallable(ctx: Context, callee: Any) -> SourceError:
    if not callable(callee):
        return ctx.error(
            f"{describe(callee)} can't be called", "Index arrays with square brackets, as in x[i]."
        )
    name, module = (
        getattr(callee, "__name__", type(callee).__name__),
        getattr(callee, "__module__", None) or "",
    )
    if name in ("zeros", "empty", "ones", "array", "full", "zeros_like"):
        fix = "Use local_array(shape, dtype), shared_array(shape, dtype), or a Vector."
    elif "random" in module + type(getattr(callee, "__self__", None)).__module__:
        fix = "Fill a tensor with random numbers on the host, or hash ABSOLUTE_POS in the kernel."
    elif isinstance(callee, type):
        fix = "Kernels can make dataclasses and named tuples."
    else:
        fix = f"If its arguments are known at compile time, write comptime({name}(...)). Otherwise write it as a cube function."
    return ctx.error(f"{name}() can't run inside a kernel", fix)


@functools.cache
def _signature(handler: Callable[..., Any]) -> inspect.Signature:
    return inspect.signature(handler)


def _call_handler(ctx: Context, callee: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
    handler = FUNCTIONS[callee]
    try:
        _signature(handler).bind(ctx, *args, **kwargs)
    except TypeError as error:
        name = getattr(callee, "__name__", "this function").lstrip("_")
        parameters = [
            part.replace(annotation=part.empty) for part in _signature(handler).parameters.values()
        ][1:]
        raise ctx.error(
            f"{name}(): {error}", f"Call it as {name}({', '.join(map(str, parameters))})."
        ) from None
    return handler(ctx, *args, **kwargs)


def construct(ctx: Context, kind: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
    """Make a named tuple or a dataclass."""
    if issubclass(kind, tuple):
        return rebuild_tuple(kind, in_python(ctx, kind, *args, **kwargs))
    fields = dataclasses.fields(kind)
    if kind.__init__.__code__.co_filename != "<string>":
        record = Record(kind, (dataclasses.MISSING,) * len(fields))
        call(ctx, Bound(kind.__init__, record), args, kwargs)
        return record
    given = in_python(ctx, _signature(kind).bind, *args, **kwargs).arguments
    items = [
        given[field.name]
        if field.name in given
        else field.default
        if field.default_factory is dataclasses.MISSING
        else call(ctx, field.default_factory, [])
        for field in fields
    ]
    record = Record(kind, tuple(items))
    if hasattr(kind, "__post_init__"):
        call(
            ctx,
            Bound(kind.__post_init__, record),
            [value for name, value in given.items() if name not in field_names(kind)],
        )
    return record


def open_frame(ctx: Context, callee: Closure | CubeFunction) -> tuple[Frame, ast.FunctionDef | ast.Lambda]:
    """The frame for a call from the current one."""
    definition = callee.definition
    name = getattr(definition, "name", "<lambda>")
    function, parent = (
        (callee.parent.function, callee.parent) if isinstance(callee, Closure) else (callee, None)
    )
    if len(ctx.frame.path) > limits.MAX_CALL_DEPTH:
        raise _too_deep(ctx, name)
    frame = Frame(function, name, scope_of(definition), parent, ctx.span, (*ctx.frame.path, ctx.node))
    frame.hidden = function.function.__module__ == f"{__package__}.prelude"
    return frame, definition


def _too_deep(ctx: Context, name: str) -> SourceError:
    return SourceError(
        f"calls are nested more than {limits.MAX_CALL_DEPTH} deep at {name}(): a GPU has no stack for recursion",
        dataclasses.replace(ctx.span, caller=None),
        "Write it as a loop, with a local_array for a stack if it needs one. Recursion that comptime values end does work.",
    )


def inline(ctx: Context, callee: Closure | CubeFunction, args: list[Any], kwargs: dict[str, Any]) -> Any:
    frame, definition = open_frame(ctx, callee)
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
            ctx.env[frame, name] = value
        if isinstance(definition, ast.Lambda):
            return ctx.evaluate(definition.body)
        return ctx.execute(definition.body)

    result = block(ctx, compile_body)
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
    return defaults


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
    if declared.kwarg:
        raise ctx.error(
            f"{name} takes **{declared.kwarg.arg}, which a kernel can't build", "Name each parameter."
        )
    if len(args) > len(positional) and not declared.vararg:
        raise ctx.error(f"{name}() takes {len(positional)} positional arguments, not {len(args)}", fix)
    values = dict(zip(positional, args, strict=False))
    for key in kwargs:
        if key in values or key not in named:
            raise ctx.error(
                f"{name}() gets {key} twice" if key in values else f"{name}() has no parameter {key}", fix
            )
    values = defaults | values | kwargs
    if missing := [key for key in named if key not in values]:
        raise ctx.error(f"{name}() is missing {', '.join(missing)}", fix)
    return values | ({declared.vararg.arg: tuple(args[len(positional) :])} if declared.vararg else {})
