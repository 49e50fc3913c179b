"""Finding the operations that drivers would simplify wrongly, and the operands to hide from them."""

from __future__ import annotations

import math
from collections.abc import Hashable

import numpy as np

from cubenb.compiler import ir

MAX_TERMS = 8
"""A longer sum counts as one term, which keeps the search linear."""

_EXTREMES = ("min", "max", "minimum", "maximum", "fmin", "fmax", "clamp")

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


class FoldingWatch:
    """Drivers take `x * 0` for 0, `0 - x` for `-x`, and `(a + b) - a` for `b`, which undoes a Kahan sum. They
    forget NaN, and take `x * x >= 0` for true and `a if a < b else b` for their own minimum. Hiding one
    operand stops each of these. NVIDIA's also drops the minus in `min(min(a, -b), c)` on integers.
    """

    def __init__(self) -> None:
        self._orderings: set[ir.Value] = set()
        self._computed: set[ir.Value] = set()
        self._sums: dict[ir.Value, Terms] = {}
        self._negations: set[ir.Value] = set()
        """The integers that might simplify to minus some other value."""

    def operands_to_hide(self, statement: ir.Compute) -> list[int]:
        """Their places. Statements must come in their order."""
        if statement.args[-1].dtype.kind != "f":
            return self._integer_operands(statement)
        place = self._float_operand(statement)
        return [] if place is None else [place]

    def _integer_operands(self, statement: ir.Compute) -> list[int]:
        name, args = statement.operation.name, statement.args
        negated = [place for place, arg in enumerate(args) if arg in self._negations]
        if name in _EXTREMES:
            return negated
        constants = [arg.value for arg in args if type(arg) is ir.Const]
        if statement.result.dtype.is_integer and (
            name in ("negative", "invert")
            or (name == "subtract" and type(args[1]) is not ir.Const)
            or (name in ("multiply", "bitwise_xor") and -1 in constants)
            or (name in ("add", "subtract", "copy", "cast") and negated)
        ):
            self._negations.add(statement.result)
        return []

    def _float_operand(self, statement: ir.Compute) -> int | None:
        name, args = statement.operation.name, statement.args
        self._computed.add(statement.result)
        if name in ("less", "less_equal", "greater", "greater_equal"):
            self._orderings.add(statement.result)
            lower = int(name.startswith("greater"))
            bound, other = args[lower], args[1 - lower]
            if type(bound) is ir.Const and other in self._computed:
                return lower if bound.value < 0 or (bound.value == 0 and name.endswith("equal")) else None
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
