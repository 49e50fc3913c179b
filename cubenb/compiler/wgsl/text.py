"""WGSL expressions as text, with just the parentheses that they need."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cubenb.compiler import ir
from cubenb.dtypes import BOOL, F16, F64, I32, DType

ATOM, UNARY, PRODUCT, SUM, OTHER = range(5)
_LEVELS = {"*": PRODUCT, "/": PRODUCT, "%": PRODUCT, "+": SUM, "-": SUM}
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_SUFFIXES = {"i32": "", "u32": "u", "i64": "li", "u64": "lu", "f16": "h", "f32": "f", "f64": "lf"}


class Code(NamedTuple):
    text: str
    level: int = ATOM

    def __str__(self) -> str:
        return self.text

    def within(self, level: int) -> str:
        return self.text if self.level <= level else f"({self.text})"


def literal(constant: ir.Const) -> Code:
    dtype, value = constant.dtype, constant.value
    if dtype is BOOL:
        return Code(str(value).lower())
    if dtype.kind == "f" and (not math.isfinite(value) or (value == 0 and math.copysign(1, value) < 0)):
        return opaque(constant)
    if dtype.kind == "i" and value == dtype.low:
        return Code(f"i32({value})") if dtype is I32 else Code(f"{value + 1}li - 1li", SUM)
    digits = str(dtype.numpy.type(value)) if dtype.kind == "f" else str(value)
    return Code(digits + _SUFFIXES[dtype.name], UNARY if value < 0 else ATOM)


def opaque(constant: ir.Const) -> Code:
    """A float that the driver can't see is a constant, so that it can't fold `x * inf` wrongly."""
    if constant.dtype is F64:
        return Code(f"bitcast<f64>({np.float64(constant.value).view(np.uint64):#x}lu | u64(launch.zero))")
    single = f"bitcast<f32>({np.float32(constant.value).view(np.uint32):#x}u | launch.zero)"
    return Code(f"f16({single})" if constant.dtype is F16 else single)


def zero(dtype: DType) -> str:
    return literal(ir.constant(dtype, 0)).text


class Template(NamedTuple):
    pieces: tuple[str | tuple[int, int], ...]
    """Text, and for each operand its number and the loosest level that it may have there."""
    level: int
    repeated: frozenset[int]


@functools.cache
def template(form: str) -> Template:
    parts = re.split(r"\{(\d+)\}", form)
    pieces: list[str | tuple[int, int]] = []
    for place, part in enumerate(parts):
        pieces.append((int(part), _loosest(parts[place - 1], parts[place + 1])) if place % 2 else part)
    outside = form
    while (shorter := re.sub(r"\([^()]*\)|\[[^][]*\]", "", outside)) != outside:
        outside = shorter
    levels = [_LEVELS.get(symbol, OTHER) for symbol in outside.split(" ")[1::2]]
    numbers = [int(part) for part in parts[1::2]]
    return Template(
        tuple(pieces),
        max(levels, default=UNARY if form[0] in "-!~" else ATOM),
        frozenset(number for number in numbers if numbers.count(number) > 1),
    )


def _loosest(before: str, after: str) -> int:
    """WGSL mixes few operators without parentheses, and reads `f(a < b, c > d)` as a template."""
    if before[-1:] in ("-", "!", "~") or after[:1] in (".", "["):
        return ATOM
    loosest = SUM if after.startswith(",") else OTHER
    for symbol, is_left in (
        (before.split(" ")[-2:-1], False),
        (after.split(" ")[1:2] if after[:1] == " " else [], True),
    ):
        if symbol and before.endswith(" ") | is_left and not symbol[0].endswith(","):
            level = (
                SUM
                if symbol[0] in _COMPARISONS
                else _LEVELS[symbol[0]] - (not is_left)
                if symbol[0] in _LEVELS
                else UNARY
            )
            loosest = min(loosest, level)
    return loosest


def fill(form: str, *operands: Code | str) -> Code:
    """A template with its operands put in. A plain string is taken to need no parentheses."""
    return render(
        template(form), [Code(operand) if isinstance(operand, str) else operand for operand in operands]
    )


def render(shape: Template, operands: Sequence[Code]) -> Code:
    if len(shape.pieces) == 3 and shape.pieces[0] == shape.pieces[2] == "":
        return operands[0]
    text = "".join(
        piece if isinstance(piece, str) else operands[piece[0]].within(piece[1]) for piece in shape.pieces
    )
    return Code(text, shape.level)
