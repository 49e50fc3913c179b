"""f-strings and `print`."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from cubenb.compiler import ir, report
from cubenb.compiler.frontend.arithmetic import as_numeric
from cubenb.compiler.frontend.calls import call
from cubenb.compiler.frontend.context import Context, implements, in_python, literal_text, on_captured, syntax
from cubenb.compiler.frontend.iteration import unrolled
from cubenb.compiler.frontend.numbers import lower, type_of
from cubenb.compiler.frontend.objects import bounded, own_method
from cubenb.compiler.frontend.values import (
    Argument,
    Bound,
    Record,
    Scalar,
    Text,
    View,
    describe,
    is_comptime,
    kind_of,
)
from cubenb.compiler.function import field_names
from cubenb.dtypes import I32

Parts = list[str | tuple[ir.Value, str]]


def _parts(ctx: Context, value: Any, spec: str = "") -> Parts:
    ctx.spend(1)
    if re.search(r"\d{4}", spec):
        raise ctx.error(f"the format {spec} is too wide", "Use a width and a precision below 1000.")
    if is_comptime(value) and not isinstance(value, tuple):
        return [on_captured(ctx, format, value, spec) if spec else on_captured(ctx, str, value)]
    if method := own_method(ctx, value, "__str__") or own_method(ctx, value, "__repr__"):
        return _parts(ctx, call(ctx, Bound(method, value), []), spec)
    value = as_numeric(ctx, value)
    if isinstance(value, Scalar | Argument):
        dtype = type_of(ctx, value).dtype
        in_python(ctx, format, dtype.numpy.type(0), spec)
        return [(lower(ctx, value, dtype), spec)]
    if isinstance(value, Text) and not spec:
        return list(value.parts)
    kind = kind_of(value)
    if names := field_names(kind):
        items = ctx.items(value) if isinstance(value, Record) else value
        fields = [[f"{name}=", *_item(ctx, item, spec)] for name, item in zip(names, items, strict=True)]
        return [f"{kind.__name__}(", *_joined(fields, ", "), ")"]
    is_short = isinstance(value, View) and is_comptime(tuple(axis.length for axis in value.axes))
    if isinstance(value, tuple | Record) or is_short:
        inner = _joined([_item(ctx, item, spec) for item in unrolled(ctx, value)], ", ")
        if isinstance(value, tuple):
            return ["(", *inner, ",)" if len(value) == 1 else ")"]
        return ["[", *inner, "]"]
    if isinstance(value, View):
        raise ctx.error("a whole tensor can't be printed from a kernel", "Print an element, as in x[i].")
    raise ctx.error(
        f"{describe(value)} can't be printed from a kernel", "Print a number, such as its .value."
    )


def _item(ctx: Context, value: Any, spec: str) -> Parts:
    return [repr(value)] if isinstance(value, str) else _parts(ctx, value, spec)


def _joined(pieces: Iterable[Parts], separator: str) -> Parts:
    return [part for piece in pieces for part in (separator, *piece)][1:]


def _text(ctx: Context, parts: Parts) -> str | Text:
    if all(isinstance(part, str) for part in parts):
        return bounded(ctx, "".join(map(str, parts)))
    return Text(bounded(ctx, tuple(parts)))


@syntax(ast.JoinedStr)
def _f_string(ctx: Context, node: ast.JoinedStr) -> str | Text:
    parts: Parts = []
    for piece in node.values:
        if not isinstance(piece, ast.FormattedValue):
            parts.append(ctx.evaluate(piece))
            continue
        value, spec = ctx.evaluate(piece.value), ctx.evaluate(piece.format_spec) if piece.format_spec else ""
        if not isinstance(spec, str):
            raise ctx.error("a format spec must be comptime", "Write the width or precision as a constant.")
        if piece.conversion != -1 and is_comptime(value):
            convert: Any = {"r": repr, "a": ascii, "s": str}[chr(piece.conversion)]
            value = on_captured(ctx, str if isinstance(value, np.number | np.bool_) else convert, value)
        parts += _parts(ctx, value, spec)
    return _text(ctx, parts)


@implements(str, format)
def _format(ctx: Context, value: Any = "", spec: Any = "", /) -> str | Text:
    return _text(ctx, _parts(ctx, value, in_python(ctx, str.__str__, spec)))


@implements(print)
def _print(ctx: Context, *values: Any, sep: Any = " ", end: Any = "\n", flush: Any = False) -> None:
    if not isinstance(sep, str) or not isinstance(end, str):
        raise ctx.error("sep and end must be plain strings", "Put run-time values in the arguments.")
    parts = [*_joined([_parts(ctx, value) for value in values], sep), end]
    numbers = tuple(part[0] for part in parts if not isinstance(part, str))
    room = report.LINE_WORDS - report.LINE_HEADER_WORDS
    if sum(2 if number.dtype.bits == 64 else 1 for number in numbers) > room:
        raise ctx.error(
            f"one print shows at most {room} numbers, or half as many of 64 bits", "Split it into several."
        )
    layout = tuple(part if isinstance(part, str) else ir.Field(part[1]) for part in parts)
    ctx.emit(ir.Print(ctx.span, layout, numbers))


def fault_message(ctx: Context, message: Any) -> tuple[str, tuple[ir.Value, ...]]:
    """A site's format string and its details. A fault has room for two i32 values; others show as dots."""
    text = ""
    details: list[ir.Value] = []
    for part in _parts(ctx, message):
        if isinstance(part, str):
            text += literal_text(part)
        elif part[0].dtype is I32 and len(details) < 2:
            text += f"{{{len(details)}:{part[1]}}}"
            details.append(part[0])
        else:
            text += "..."
    return text, tuple(details)
