"""What is known of integers and bools at one point of a kernel: intervals, and bounds on differences."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cubenb.compiler import ir
from cubenb.compiler.passes.intervals import Interval
from cubenb.compiler.signature import MAX_EXTENT, Signature
from cubenb.dtypes import I32

ORDERS = {"less": (False, -1), "less_equal": (False, 0), "greater": (True, -1), "greater_equal": (True, 0)}
"""Each comparison as `a - b <= gap`: whether its operands swap, and the gap."""
MAX_GAPS = 8


class Facts:
    def __init__(self, signature: Signature) -> None:
        self.signature = signature
        self.intervals: dict[ir.Value, Interval] = {}
        self.offsets: dict[ir.Value, tuple[ir.Value, int]] = {}
        """Values that are exactly another one plus a constant."""
        self.gaps: dict[ir.Value, tuple[tuple[ir.Value, int], ...]] = {}
        """For a value `a`, each `(b, gap)` with `a - b <= gap`."""
        self.definitions: dict[ir.Value, tuple[str, tuple[ir.Value, ...]]] = {}
        self._undo: list[tuple[dict[Any, Any], Any, Any]] = []

    def note(self, table: dict[Any, Any], key: Any, value: Any) -> None:
        """Set an entry until the current scope ends."""
        self._undo.append((table, key, table.get(key, self)))
        table[key] = value

    @contextmanager
    def scope(self) -> Iterator[None]:
        depth = len(self._undo)
        yield
        while len(self._undo) > depth:
            table, key, old = self._undo.pop()
            if old is self:
                del table[key]
            else:
                table[key] = old

    def interval(self, value: ir.Value) -> Interval:
        if type(value) is ir.Const:
            return int(value.value), int(value.value)
        low, high = self.intervals.get(value) or self._given(value)
        if value in self.offsets:
            base, offset = self.offsets[value]
            base_low, base_high = self.interval(base)
            if base_low + offset <= high and base_high + offset >= low:
                return max(low, base_low + offset), min(high, base_high + offset)
        return low, high

    def _given(self, value: ir.Value) -> Interval:
        if type(value) is ir.Input and value.role == "shape":
            return 0, MAX_EXTENT
        if type(value) is not ir.Position:
            return value.dtype.low, value.dtype.high
        cube_dim, target = self.signature.cube_dim, self.signature.target
        family, _, axis = value.name.rpartition("_")
        family, units = (
            (family, cube_dim["XYZ".index(axis)]) if axis in "XYZ" else (value.name, math.prod(cube_dim))
        )
        cubes = min(2**31 // units, I32.high)
        return {
            "UNIT_POS": (0, units - 1),
            "CUBE_POS": (0, 2**31 // units - 1),
            "CUBE_COUNT": (1, cubes),
            "ABSOLUTE_POS": (0, I32.high),
            "PLANE_DIM": (target.plane_size_min, target.plane_size_max),
            "PLANE_POS": (0, (units - 1) // target.plane_size_min),
            "UNIT_POS_PLANE": (0, target.plane_size_max - 1),
        }[family]

    def restrict(self, value: ir.Value, low: float, high: float) -> None:
        """Learn that a value lies in an interval. A contradiction means dead code, and teaches nothing."""
        old = self.interval(value)
        new = int(max(low, old[0])), int(min(high, old[1]))
        if new != old and new[0] <= new[1]:
            self.note(self.intervals, value, new)
            if value in self.offsets:
                base, offset = self.offsets[value]
                self.restrict(base, new[0] - offset, new[1] - offset)

    def split(self, value: ir.Value) -> tuple[ir.Value, int]:
        return self.offsets.get(value) or (value, 0)

    def order(self, a: ir.Value, b: ir.Value, gap: int) -> None:
        """Learn that `a - b <= gap`."""
        self.restrict(a, -math.inf, self.interval(b)[1] + gap)
        self.restrict(b, self.interval(a)[0] - gap, math.inf)
        if type(a) is not ir.Const and type(b) is not ir.Const:
            (a, a_offset), (b, b_offset) = self.split(a), self.split(b)
            self.note(self.gaps, a, (*self.gaps.get(a, ())[-MAX_GAPS:], (b, gap - a_offset + b_offset)))

    def gap(self, a: ir.Value, b: ir.Value, hops: int = 2) -> int:
        """A bound that `a - b` is known not to pass."""
        best = self.interval(a)[1] - self.interval(b)[0]
        (a, a_offset), (b_base, b_offset) = self.split(a), self.split(b)
        if a is b_base:
            return a_offset - b_offset
        for other, gap in self.gaps.get(a, ()) if hops else ():
            best = min(best, a_offset + gap + self.gap(other, b, hops - 1))
        return best

    def decide(self, name: str, a: ir.Value, b: ir.Value) -> bool | None:
        """The outcome of a comparison of integers, if it is certain."""
        if name == "in_range":
            low, high = self.interval(a)
            return (
                False
                if high < 0 or self.gap(b, a) <= 0
                else True
                if low >= 0 and self.gap(a, b) < 0
                else None
            )
        if name in ORDERS:
            swapped, gap = ORDERS[name]
            a, b = (b, a) if swapped else (a, b)
            return True if self.gap(a, b) <= gap else False if self.gap(b, a) < -gap else None
        gaps = self.gap(a, b), self.gap(b, a)
        return name != "equal" if min(gaps) < 0 else name == "equal" if max(gaps) == 0 else None

    def assume(self, condition: ir.Value, holds: bool) -> None:
        """Learn all that follows from a condition's outcome."""
        pending = [(condition, holds)]
        while pending:
            condition, holds = pending.pop()
            if self.interval(condition) != (0, 1):
                continue
            self.restrict(condition, holds, holds)
            name, args = self.definitions.get(condition, ("", ()))
            if name == "invert":
                pending.append((args[0], not holds))
            elif name == ("bitwise_and" if holds else "bitwise_or"):
                pending += [(arg, holds) for arg in args[::-1]]
            elif args and args[0].dtype.is_integer:
                self._assume_comparison(name, args, holds)

    def _assume_comparison(self, name: str, args: tuple[ir.Value, ...], holds: bool) -> None:
        a, b = args
        if name in ORDERS:
            swapped, gap = ORDERS[name]
            self.order(*((b, a) if swapped == holds else (a, b)), gap if holds else -1 - gap)
        elif name == ("equal" if holds else "not_equal"):
            self.order(a, b, 0)
            self.order(b, a, 0)
        elif name in ("equal", "not_equal"):
            for low, high in ((a, b), (b, a)):
                if self.gap(low, high) == 0:
                    self.order(low, high, -1)
