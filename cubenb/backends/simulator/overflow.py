"""Signed arithmetic that wrapped, and floats that didn't fit the integer that they were cast to."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from cubenb.backends.simulator.findings import Findings
from cubenb.backends.simulator.units import Active, Chunk, Data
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


def check_overflow(
    statement: ir.Compute, args: list[Data], result: Data, chunk: Chunk, active: Active, findings: Findings
) -> None:
    name, dtype = statement.operation.name, statement.result.dtype
    if name in _WRAPPED and dtype.kind == "i":
        expression, wrapped = _WRAPPED[name]
        if units := active.where(wrapped(result, *args)):
            detail = f"{expression} doesn't fit {dtype}, so it wraps to {{}}"
            fix = "Cast an operand to a wider type or a float, or to an unsigned type if wrapping is meant."
            findings.fault(ir.Site("overflow", statement.span, detail, fix), chunk, units, [*args, result])
    elif name == "cast" and dtype.is_integer and args[0].dtype.kind == "f":
        whole = np.trunc(args[0].astype(np.float64))
        if units := active.where(~((whole >= float(dtype.low)) & (whole < float(dtype.high + 1)))):
            site = ir.Site(
                "overflow", statement.span, f"{{}} doesn't fit {dtype}", "Clamp it before the cast."
            )
            findings.fault(site, chunk, units, args)
