"""Faults whose wording depends on the values that a unit reports."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import Any

import numpy as np

from cubenb.compiler import ir
from cubenb.dtypes import BOOL, DType
from cubenb.errors import KernelFault, Triple

ONLY_LITERALS = "Only a negative literal, such as x[-1], counts from the end."


@dataclass(frozen=True, slots=True)
class IndexSite(ir.Site):
    """An index out of range. The fix is a guard for the end that it went past, in the user's own words."""

    node: Any = None
    axis: int = 0
    """Which of the node's indices it is."""

    def fault(
        self, kernel: str, unit: Triple, cube: Triple, details: tuple[int, ...], count: int = 1
    ) -> KernelFault:
        fault = ir.Site.fault(self, kernel, unit, cube, details, count)
        index, length = self._spelled()
        if details[0] < 0:
            fault.fix = f"The index fell below 0. Guard that end, as in `if {index} >= 0:`. {ONLY_LITERALS}"
        else:
            fault.fix = f"Guard the access, as in `if {index} < {length}:`."
        return fault

    def _spelled(self) -> tuple[str, str]:
        match self.node:
            case ast.Subscript(value=owner, slice=index) | ast.Call(args=[owner, index, *_]):
                parts = index.elts if isinstance(index, ast.Tuple) else [index]
                if self.axis < len(parts) and not any(map(_is_spread, parts)):
                    part, array = parts[self.axis], ast.unparse(owner)
                    is_loose = isinstance(part, ast.IfExp | ast.BoolOp | ast.Compare)
                    length = f"{array}.shape[{self.axis}]" if len(parts) > 1 else f"len({array})"
                    return f"({ast.unparse(part)})" if is_loose else ast.unparse(part), length
        return "i", "len(x)"


def _is_spread(part: ast.expr) -> bool:
    return isinstance(part, ast.Starred) or getattr(part, "value", None) is Ellipsis


@dataclass(frozen=True, slots=True)
class AssertionSite(ir.Site):
    """A failed assertion, whose details are bools or the bits of numbers of any 32-bit type."""

    types: tuple[DType, ...] = ()

    def fault(
        self, kernel: str, unit: Triple, cube: Triple, details: tuple[int, ...], count: int = 1
    ) -> KernelFault:
        numbers: list[Any] = [
            bool(word) if dtype is BOOL else np.int64(word).astype(np.int32).view(dtype.numpy)
            for word, dtype in zip(details, self.types, strict=False)
        ]
        return ir.Site.fault(self, kernel, unit, cube, tuple(numbers), count)
