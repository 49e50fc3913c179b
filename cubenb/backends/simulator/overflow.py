"""Signed arithmetic that wrapped, and floats that didn't fit the integer that they were cast to."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from cubenb.backends.simulator.plan import Plan
from cubenb.backends.simulator.units import Active, Data
from cubenb.compiler import ir


def _product_wrapped(result: Data, a: Data, b: Data) -> Data:
    """A wrapped product is off by a multiple of 2**bits, far more than a float's rounding."""
    return abs(a.astype(np.float64) * b - result) > 2.0 ** (result.dtype.itemsize * 8 - 1)


def _is_lowest(result: Data, a: Data) -> Data:
    return a == np.iinfo(a.dtype).min


_WRAPPED: dict[str, tuple[str, Callable[..., Data]]] = {
    "add": ("{} + {}", lambda result, a, b: (a ^ result) & (b ^ result) < 0),
    "subtract": ("{} - {}", lambda result, a, b: (a ^ b) & (a ^ result) < 0),
    "multiply": ("{} * {}", _product_wrapped),
    "negative": ("-({})", _is_lowest),
    "absolute": ("abs({})", _is_lowest),
}
_ARMS = {"select": {1: True, 2: False}, "bitwise_and": {1: True}, "bitwise_or": {1: False}}
"""The operands that count only if the first is true, or false."""


class Overflow(NamedTuple):
    site: ir.Site
    units: Active
    details: list[Data]


def overflow_in(
    statement: ir.Compute,
    args: list[Data],
    result: Data,
    active: Active,
    values: Mapping[ir.Value, Data],
    plan: Plan,
) -> Overflow | None:
    """The units whose result doesn't fit, leaving out those that computed it only to throw it away."""
    name, dtype = statement.operation.name, statement.result.dtype
    if name in _WRAPPED and dtype.kind == "i":
        expression, wrapped = _WRAPPED[name]
        units = active.where(wrapped(result, *args))
        detail = f"{expression} doesn't fit {dtype}, so it wraps to {{}}"
        fix = "Cast an operand to a wider type or a float, or to an unsigned type if wrapping is meant."
    elif name == "cast" and dtype.is_integer and args[0].dtype.kind == "f":
        whole = np.trunc(args[0].astype(np.float64))
        units = active.where(~((whole >= float(dtype.low)) & (whole < float(dtype.high + 1))))
        detail, fix = f"{{}} doesn't fit {dtype}, so it becomes {{}}", "Clamp it before the cast."
    else:
        return None
    for condition, when in _matters_when(plan).get(statement.result, ()) if units else ():
        if units and condition in values:
            units = units.where(values[condition] == when)
    if units is None:
        return None
    return Overflow(ir.Site("overflow", statement.span, detail, fix), units, [*args, result])


@functools.lru_cache(maxsize=1)
def _matters_when(plan: Plan) -> dict[ir.Value, frozenset[tuple[ir.Value, bool]]]:
    """The conditions under which each value has any effect.

    The compiler runs both arms of a short conditional, `and` or `or`, yet `x + 1 if x < MAX else x` is sound.
    """
    conditions: dict[ir.Value, frozenset[tuple[ir.Value, bool]]] = {}
    for statement in reversed(list(ir.walk([plan.program.main]))):
        operands = statement.operands()
        inherited: frozenset[tuple[ir.Value, bool]] = frozenset()
        arms: dict[int, bool] = {}
        if isinstance(statement, ir.Compute):
            inherited = conditions.get(statement.result, inherited)
            if operands[0].dtype.kind == "b":
                arms = _ARMS.get(statement.operation.name, arms)
        for place, operand in enumerate(operands):
            here = inherited | {(operands[0], arms[place])} if place in arms else inherited
            conditions[operand] = conditions.get(operand, here) & here
    return conditions
