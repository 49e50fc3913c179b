"""f-strings and `print`."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import Any

from cubenb.compiler import ir, report
from cubenb.compiler.frontend.calls import in_python
from cubenb.compiler.frontend.context import Context, implements, literal_text, syntax
from cubenb.compiler.frontend.iteration import unrolled
from cubenb.compiler.frontend.numbers import lower, type_of
from cubenb.compiler.frontend.objects import as_numeric, kind_of
from cubenb.compiler.frontend.values import Argument, Record, Scalar, Text, View, describe, is_comptime
from cubenb.compiler.function import field_names
from cubenb.dtypes import I32

Parts = list[str | tuple[ir.Value, str]]


def _parts(ctx: Context, value: Any, spec: str = "") -> Parts:
    if is_comptime(value):
        return [in_python(ctx, format, value, spec) if spec else str(value)]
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
        fields = [[f"{name}=", *_parts(ctx, item, spec)] for name, item in zip(names, items, strict=True)]
        return [f"{kind.__name__}(", *_joined(fields, ", "), ")"]
    if isinstance(value, tuple | Record) or (
        isinstance(value, View) and is_comptime(tuple(axis.length for axis in value.axes))
    ):
        inner = _joined([_parts(ctx, item, spec) for item in unrolled(ctx, value)], ", ")
        return (
            ["(", *inner, ",)" if len(value) == 1 else ")"]
            if isinstance(value, tuple)
            else ["[", *inner, "]"]
        )
    raise ctx.error(
        f"{describe(value)} can't be printed from a kernel",
        "Print its numbers: an element, a field or .value.",
    )


def _joined(pieces: Iterable[Parts], separator: str) -> Parts:
    return [part for piece in pieces for part in (separator, *piece)][1:]


def _text(parts: Parts) -> str | Text:
    return "".join(map(str, parts)) if all(isinstance(part, str) for part in parts) else Text(tuple(parts))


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
            value = {"r": repr, "a": ascii, "s": str}[chr(piece.conversion)](value)
        parts += _parts(ctx, value, spec)
    return _text(parts)


@implements(str, format)
def _format(ctx: Context, value: Any, spec: Any = "", /) -> str | Text:
    return _text(_parts(ctx, value, str(spec)))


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
    ctx.emit(
        ir.Print(
            ctx.span, tuple(part if isinstance(part, str) else ir.Field(part[1]) for part in parts), numbers
        )
    )


def fault_message(ctx: Context, message: Any) -> tuple[str, tuple[ir.Value, ...]]:
    """A site's format string and its details. A fault has room for two i32 values; others show as dots."""
    text, details = "", []
    for part in _parts(ctx, message):
        if isinstance(part, str):
            text += literal_text(part)
        elif part[0].dtype is I32 and len(details) < 2:
            text += f"{{{len(details)}:{part[1]}}}"
            details.append(part[0])
        else:
            text += "..."
    return text, tuple(details)
