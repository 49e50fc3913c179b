"""f-strings and `print`."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, cast

import numpy as np

from cubenb.compiler import ir, report
from cubenb.compiler.frontend.arithmetic import apply
from cubenb.compiler.frontend.calls import call
from cubenb.compiler.frontend.context import Context, implements, in_python, literal_text, on_captured, syntax
from cubenb.compiler.frontend.flow import first_of
from cubenb.compiler.frontend.iteration import unrolled
from cubenb.compiler.frontend.numbers import compute, lower, type_of, wrap
from cubenb.compiler.frontend.objects import bounded, own_method
from cubenb.compiler.frontend.sites import AssertionSite
from cubenb.compiler.frontend.values import (
    Argument,
    Bound,
    Complex,
    Member,
    OrNone,
    Record,
    Scalar,
    Text,
    Variant,
    View,
    describe,
    is_comptime,
    kind_of,
)
from cubenb.compiler.frontend.variants import dispatch
from cubenb.compiler.function import field_names, is_struct
from cubenb.dtypes import F32, I32

Parts = list[str | tuple[Any, str]]
"""Text, and each run-time number or choice with its format spec."""


def _parts(ctx: Context, value: Any, spec: str = "") -> Parts:
    ctx.spend(4)
    if re.search(r"\d{4}|[{}]", spec):
        raise ctx.error(
            f"a kernel can't use the format {spec}", "Keep widths below 1000, and pad with spaces."
        )
    if is_comptime(value) and not isinstance(value, tuple):
        return [on_captured(ctx, format, value, spec) if spec else on_captured(ctx, str, value)]
    if method := own_method(ctx, value, "__str__") or own_method(ctx, value, "__repr__"):
        return _parts(ctx, call(ctx, Bound(method, value), []), spec)
    if isinstance(value, Member | OrNone | Variant):
        return [(value, spec)]
    if isinstance(value, Scalar | Argument):
        dtype = type_of(ctx, value).dtype
        in_python(ctx, format, dtype.numpy.type(0), spec)
        return [(lower(ctx, value, dtype), spec)]
    if isinstance(value, Complex):
        if not re.fullmatch(r"(\.\d+)?[efg]?", spec):
            raise ctx.error(f"a complex number can't take the format {spec}", "Format .real and .imag apart.")
        both = [*_parts(ctx, value.real, spec or "g"), *_parts(ctx, value.imag, "+" + (spec or "g")), "j"]
        return both if spec else ["(", *both, ")"]
    if isinstance(value, Text) and not spec:
        return list(value.parts)
    kind = kind_of(value)
    if is_struct(kind):
        names = field_names(kind)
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
    raise ctx.error(f"{describe(value)} can't be printed from a kernel", "Print numbers, or groups of them.")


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
        value = ctx.evaluate(piece.value, may_be_none=not piece.format_spec)
        spec = ctx.evaluate(piece.format_spec) if piece.format_spec else ""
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
    _each_wording(ctx, [*_joined([_parts(ctx, value) for value in values], sep), end], _emit_line)


def _each_wording(ctx: Context, parts: Parts, emit: Callable[[Context, Parts], None]) -> None:
    """Only numbers leave a device, so each string that may be chosen gets a branch of its own."""
    places = (k for k, part in enumerate(parts) if type(part) is tuple and not isinstance(part[0], ir.Value))
    if (place := next(places, None)) is None:
        return emit(ctx, parts)
    choice, spec = cast(tuple[Any, str], parts[place])

    def worded_with(option: Any) -> None:
        _each_wording(ctx, [*parts[:place], *_parts(ctx, option, spec), *parts[place + 1 :]], emit)

    if isinstance(choice, Variant):
        return dispatch(ctx, choice, worded_with)
    chosen = choice.place if isinstance(choice, Member) else choice.present
    *first, last = choice.options if isinstance(choice, Member) else (None, choice.value)
    arms = [
        (partial(apply, ctx, "equal", chosen, k), partial(worded_with, one)) for k, one in enumerate(first)
    ]
    return first_of(ctx, arms, partial(worded_with, last))


def _emit_line(ctx: Context, parts: Parts) -> None:
    numbers = tuple(part[0] for part in parts if not isinstance(part, str))
    room = report.LINE_WORDS - report.LINE_HEADER_WORDS
    if sum(2 if number.dtype.bits == 64 else 1 for number in numbers) > room:
        raise ctx.error(
            f"one print shows at most {room} numbers, or half as many of 64 bits", "Split it into several."
        )
    layout = tuple(part if isinstance(part, str) else ir.Field(part[1]) for part in parts)
    ctx.emit(ir.Print(ctx.span, layout, numbers))


def fail_assertion(ctx: Context, message: Any, fix: str) -> None:
    """Report a failed assertion. A fault has room for two numbers of 32 bits; others show as dots."""

    def emit(ctx: Context, parts: Parts) -> None:
        text = ""
        shown: list[ir.Value] = []
        for part in parts:
            if isinstance(part, str):
                text += literal_text(part)
            elif len(shown) == 2 or (part[0].dtype.bits == 64 and part[0].dtype.is_integer):
                text += "..."
            else:
                value, spec = part
                text += f"{{{len(shown)}:{spec}}}" if spec else f"{{{len(shown)}!s}}"
                shown.append(lower(ctx, wrap(value), F32) if value.dtype.kind == "f" else value)
        words = tuple(compute(ctx, "bitcast" if v.dtype is F32 else "cast", I32, v) for v in shown)
        site = AssertionSite("assertion", ctx.span, text, fix, types=tuple(value.dtype for value in shown))
        ctx.check_at(site, False, words)

    _each_wording(ctx, _parts(ctx, message), emit)
