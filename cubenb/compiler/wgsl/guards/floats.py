"""The float operations that drivers would simplify wrongly."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence

import numpy as np

from cubenb.compiler import ir
from cubenb.compiler.wgsl.guards.places import EXTREMES, RESULT, Places
from cubenb.dtypes import BOOL, F16, F32, F64

MAX_TERMS = 8
"""A longer sum counts as one term, which keeps the search linear."""

Terms = frozenset[tuple[Hashable, bool]]
"""What a sum is made of, each with whether it is subtracted."""


def _negated(terms: Terms) -> Terms:
    return frozenset((term, not minus) for term, minus in terms)


def has_exact_inverse(divisor: ir.Value) -> bool:
    """Whether it is a constant power of two, for which a driver's multiplying by the inverse is right."""
    if type(divisor) is not ir.Const:
        return False
    fraction, exponent = math.frexp(divisor.value)
    return abs(fraction) == 0.5 and abs(exponent) < -np.finfo(divisor.dtype.numpy).minexp


def narrowed(statements: Sequence[ir.Statement]) -> Places:
    """Mesa takes `f32(f16(x))` for `x`. NVIDIA takes it that a cast which it can see into never overflows."""
    for statement in statements:
        if isinstance(statement, ir.Compute) and statement.operation.name == "cast":
            source, result = statement.args[0].dtype, statement.result.dtype
            if (result is F16 and source is not BOOL) or (result is F32 and source is F64):
                yield statement, 0
            if result is F16:
                yield statement, RESULT


def folded(statements: Sequence[ir.Statement]) -> Places:
    """Drivers take `x * 0` for 0, `0 - x` for `-x`, and `(a + b) - a` for `b`, which undoes a Kahan sum. They
    forget NaN, and take `x * x >= 0` for true and `a if a < b else b` for their own minimum. Hiding one
    operand stops each of these.
    """
    watch = _Watch()
    for statement in statements:
        if isinstance(statement, ir.Compute) and statement.args[-1].dtype.kind == "f":
            place = watch.operand_to_hide(statement)
            if place is not None:
                # A comparison and the choice that it makes must not meet in one hidden value.
                yield from [(statement, place)] * (2 if statement.result.dtype is BOOL else 1)


class _Watch:
    def __init__(self) -> None:
        self._orderings: set[ir.Value] = set()
        self._computed: set[ir.Value] = set()
        self._sums: dict[ir.Value, Terms] = {}

    def operand_to_hide(self, statement: ir.Compute) -> int | None:
        name, args = statement.operation.name, statement.args
        self._computed.add(statement.result)
        if name in ("less", "less_equal", "greater", "greater_equal"):
            self._orderings.add(statement.result)
            lower = int(name.startswith("greater"))
            bound, other = args[lower], args[1 - lower]
            if type(bound) is ir.Const and other in self._computed:
                return lower if bound.value < 0 or (bound.value == 0 and name.endswith("equal")) else None
        elif name in EXTREMES and not self._computed.isdisjoint(args):
            return next((k for k, arg in enumerate(args) if type(arg) is ir.Const and arg.value < 0), None)
        elif name == "copy":
            self._sums[statement.result] = self._terms(args[0])
        elif name == "select" and args[0] in self._orderings:
            return 2 if type(args[2]) is ir.Const else 1
        elif name in ("add", "subtract") and self._cancels(statement):
            return int(len(self._terms(args[1])) > len(self._terms(args[0])))
        elif name in ("add", "subtract", "multiply", "divide", "fma"):
            return next((k for k, arg in enumerate(args) if type(arg) is ir.Const and arg.value == 0), None)
        return None

    def _terms(self, value: ir.Value) -> Terms:
        if type(value) is ir.Const:
            return frozenset([(abs(value.value), value.value < 0)])
        return self._sums.get(value) or frozenset([(value, False)])

    def _cancels(self, statement: ir.Compute) -> bool:
        """Note the terms of a sum or difference, and say whether one of them is both added and subtracted."""
        left, right = map(self._terms, statement.args)
        right = _negated(right) if statement.operation.name == "subtract" else right
        if len(left | right) <= MAX_TERMS:
            self._sums[statement.result] = left | right
        return not left.isdisjoint(_negated(right))
