"""Checks that can be made once, before a loop. If they pass, a copy of the loop without them runs instead.

The loop as it was stays for when they don't, so a fault is still reported where and when it happens.
"""

from __future__ import annotations

import copy
import re
from typing import NamedTuple

from cubenb.compiler import ir
from cubenb.compiler.wgsl.expressions import ValueWriter
from cubenb.compiler.wgsl.induction import made_in
from cubenb.compiler.wgsl.text import Code, fill
from cubenb.dtypes import BOOL

MAX_STATEMENTS = 200
"""A longer loop isn't written twice."""
MAX_CONDITIONS = 32
_TRUE = ir.constant(BOOL, True)


class Walk(NamedTuple):
    """The values that a range's counter takes, if it takes any."""

    counter: ir.Value
    first: Code
    last: Code
    step: Code | None
    """If it isn't known to be positive."""


def precheck(writer: ValueWriter, body: ir.Body, walk: Walk | None) -> tuple[Code, ir.Body] | None:
    """A condition, and what the body comes down to when it holds."""
    statements = list(ir.walk(body))
    guards = [
        statement.guard for statement in statements if isinstance(statement, ir.Access) and statement.guard
    ]
    if not guards or len(statements) > MAX_STATEMENTS:
        return None
    finder = _Finder(writer, statements, made_in(body), walk)
    conditions: dict[str, None] = {}
    sure: set[ir.Value] = set()
    while guards and len(conditions) < MAX_CONDITIONS:
        guard = guards.pop(0)
        source = finder.sources.get(guard)
        if source and source.operation.name == "bitwise_and":
            guards += source.args
        elif guard not in sure and (found := finder.conditions(guard)):
            conditions |= dict.fromkeys(found)
            sure.add(guard)
    return (Code(" & ".join(conditions)), _assuming(body, sure)) if sure else None


class _Finder:
    def __init__(
        self, writer: ValueWriter, statements: ir.Body, varying: set[ir.Value], walk: Walk | None
    ) -> None:
        self._writer, self._varying, self._walk = writer, varying, walk
        self.sources: dict[ir.Value, ir.Compute] = {
            statement.result: statement for statement in statements if isinstance(statement, ir.Compute)
        }

    def _is_fixed(self, value: ir.Value) -> bool:
        return value not in self._varying and not (self._walk and value is self._walk.counter)

    def conditions(self, guard: ir.Value) -> list[str]:
        """What makes a guard true in every pass."""
        if self._is_fixed(guard):
            return [self._writer.use(guard).text]
        source = self.sources.get(guard)
        if not source or source.operation.name != "in_range" or not self._is_fixed(source.args[1]):
            return []
        index, length = source.args[0], self._writer.use(source.args[1])
        if self._is_fixed(index):
            return [_inside(self._writer.use(index), length)]
        if not self._walk or not (ends := self._ends(index, self._walk)):
            return []
        # With both ends inside and in order, nothing between them has wrapped.
        orders = [ends, (Code("1"), self._walk.step)] if self._walk.step else [ends]
        return [
            *(_inside(end, length) for end in ends),
            *(f"({fill('{0} <= {1}', *pair)})" for pair in orders),
        ]

    def _ends(self, index: ir.Value, walk: Walk) -> tuple[Code, Code] | None:
        """The first and last values of an index that is the counter plus things that don't change."""
        if index is walk.counter:
            return _typed(walk.first), _typed(walk.last)
        if not (source := self.sources.get(index)):
            return None
        name, args = source.operation.name, source.args
        if name == "copy":
            return self._ends(args[0], walk)
        if name == "add" and self._is_fixed(args[0]):
            args = args[::-1]
        if name not in ("add", "subtract") or not self._is_fixed(args[1]):
            return None
        if not (ends := self._ends(args[0], walk)):
            return None
        form, offset = "{0} + {1}" if name == "add" else "{0} - {1}", self._writer.use(args[1])
        return fill(form, ends[0], offset), fill(form, ends[1], offset)


def _typed(code: Code) -> Code:
    """WGSL refuses to wrap arithmetic on bare literals."""
    return code if re.search("[A-Za-z]", code.text) else Code(f"i32({code})")


def _inside(index: Code, length: Code) -> str:
    return f"(u32({index}) < u32({length}))"


def _assuming(body: ir.Body, sure: set[ir.Value]) -> ir.Body:
    """A copy of a body, for when some conditions are true. Those that follow from them join `sure`."""
    done: ir.Body = []
    for original in body:
        if isinstance(original, ir.Compute):
            if original.operation.name == "bitwise_and" and sure.issuperset(original.args):
                sure.add(original.result)
            if original.result in sure:
                continue
        if isinstance(original, ir.Check) and original.condition in sure:
            continue
        statement = copy.copy(original)
        for name in statement.reads:
            held = getattr(statement, name)
            if type(held) is tuple:
                setattr(statement, name, tuple(_TRUE if value in sure else value for value in held))
            elif held in sure:
                setattr(statement, name, None if name == "guard" else _TRUE)
        if isinstance(statement, ir.If):
            statement.then, statement.otherwise = (_assuming(arm, sure) for arm in statement.bodies())
        elif isinstance(statement, ir.Block):
            statement.body = _assuming(statement.body, sure)
        done.append(statement)
    return done
