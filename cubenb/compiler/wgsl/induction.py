"""`while` loops that count. Knowing how their counter moves spares them a second count for the budget."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from cubenb.compiler import ir
from cubenb.dtypes import I32

MAX_FOLLOWED_PASSES = 64
MAX_FOLLOWED_DEPTH = 4

Starts = Mapping[ir.Value, "ir.Value | None"]
"""What each variable is declared with."""


class Counter(NamedTuple):
    """A variable that goes up or down by 1 in each pass, while `test` finds it short of a fixed `bound`."""

    var: ir.Value
    step: int
    test: ir.Compute
    bound: ir.Value


def made_in(body: ir.Body) -> set[ir.Value]:
    """The values that may differ from one pass to the next."""
    return {value for inner in ir.walk(body) for value in (*inner.defines(), *getattr(inner, "targets", ()))}


def _changes_nothing(statement: ir.Statement) -> bool:
    return isinstance(statement, ir.Assign) and statement.targets == statement.values


class Induction:
    """Looks into a loop that starts with its test, has no `continue`, and updates its variables last."""

    def __init__(self, loop: ir.Loop) -> None:
        self._loop = loop
        self._sources: dict[ir.Value, ir.Compute] = {
            statement.result: statement for statement in loop.body if isinstance(statement, ir.Compute)
        }
        self._updates: dict[ir.Value, ir.Value] = {}
        self._tests: list[ir.Compute] = []
        """A pass goes on only if each of these is true."""
        first = next((statement for statement in loop.body if not isinstance(statement, ir.Compute)), None)
        last, inside = loop.body[-1:], list(ir.walk(loop.body))
        if not isinstance(first, ir.If) or first.then or not isinstance(last[0], ir.Assign):
            return
        leaves = first.otherwise and isinstance(first.otherwise[-1], ir.Jump)
        if not leaves or not all(map(_changes_nothing, first.otherwise[:-1])):
            return
        if any(isinstance(statement, ir.Jump) and statement.again for statement in inside):
            return
        self._updates = dict(zip(last[0].targets, last[0].values, strict=True))
        for other in inside[:-1]:
            if isinstance(other, ir.Assign):
                for target, value in zip(other.targets, other.values, strict=True):
                    if target is not value:
                        self._updates.pop(target, None)
        pending = [first.condition]
        while pending:
            if (source := self._source(pending.pop())) and source.operation.name == "bitwise_and":
                pending += source.args
            elif source:
                self._tests.append(source)

    def _source(self, value: ir.Value) -> ir.Compute | None:
        source = self._sources.get(value)
        return self._source(source.args[0]) if source and source.operation.name == "copy" else source

    def counter(self) -> Counter | None:
        for test in self._tests:
            if test.operation.name not in ("less", "greater") or test.args[0].dtype is not I32:
                continue
            upward = 1 if test.operation.name == "less" else -1
            for (var, bound), step in (test.args, upward), (test.args[::-1], -upward):
                if self._step(var) == step and bound not in made_in(self._loop.body):
                    return Counter(var, step, test, bound)
        return None

    def _step(self, var: ir.Value) -> int | None:
        update = self._source(self._updates[var]) if var in self._updates else None
        if update is None or update.operation.name not in ("add", "subtract") or update.args[0] is not var:
            return None
        change = update.args[1]
        return (
            change.value * (1 if update.operation.name == "add" else -1) if type(change) is ir.Const else None
        )

    def fixed_passes(self, starts: Starts) -> int | None:
        """The most passes that the loop makes, the one that fails the test included, if constants decide."""
        if counter := self.counter():
            start, bound = starts.get(counter.var), counter.bound
            if type(start) is ir.Const and type(bound) is ir.Const:
                return max((bound.value - start.value) * counter.step, 0) + 1
        for var, update in self._updates.items():
            start = starts.get(var)
            if (
                type(start) is ir.Const
                and var.dtype.is_integer
                and (passes := self._follow(var, start, update))
            ):
                return passes
        return None

    def _follow(self, var: ir.Value, now: ir.Const | None, update: ir.Value) -> int | None:
        """Run the loop on one integer, as for a stride that halves."""
        tests = [test.result for test in self._tests]
        for passes in range(1, MAX_FOLLOWED_PASSES):
            if now is None:
                break
            known: dict[ir.Value, ir.Const] = {var: now}
            outcomes = [outcome.value for test in tests if (outcome := self._evaluate(test, known))]
            if not all(outcomes):
                return passes
            now = self._evaluate(update, known) if outcomes else None
        return None

    def _evaluate(self, value: ir.Value, known: dict[ir.Value, ir.Const], depth: int = 0) -> ir.Const | None:
        """Floats are left out, since a driver may round them differently."""
        if value.dtype.kind == "f" or depth > MAX_FOLLOWED_DEPTH:
            return None
        if type(value) is ir.Const:
            return value
        if value in known or value not in self._sources:
            return known.get(value)
        source = self._sources[value]
        args = [self._evaluate(arg, known, depth + 1) for arg in source.args]
        return None if None in args else ir.fold(source.operation, args, value.dtype)
