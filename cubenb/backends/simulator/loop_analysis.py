"""Proofs about a running `while` loop: that it will never end, or that it will."""

from __future__ import annotations

import functools
import itertools
from collections import ChainMap
from collections.abc import Hashable, Iterator, Mapping, MutableMapping
from typing import Any

import numpy as np

from cubenb.backends.simulator.plan import kind_of, memory_of, results_of
from cubenb.backends.simulator.units import Data, at
from cubenb.compiler import ir

FORECAST_BLOCK = 2**16

Outcome = tuple[ir.Value, bool]
"""A condition, and whether it holds."""


def _with_context(
    body: ir.Body, around: tuple[ir.Value, ...] = ()
) -> Iterator[tuple[ir.Statement, set[Any]]]:
    """Each statement with all that it depends on: its operands, the conditions around it, and any memory."""
    for statement in body:
        sources: set[Any] = {*around, *statement.operands()}
        if isinstance(statement, ir.Load | ir.Atomic):
            sources.add(memory_of(statement.array))
        yield statement, sources
        for inner in statement.bodies():
            yield from _with_context(inner, (*around, *statement.operands()))


def _changed_by(statement: ir.Statement) -> set[Any]:
    changed: set[Any] = set(results_of(statement))
    writes = isinstance(statement, ir.Access) and kind_of(statement) in ("write", "atomic")
    if isinstance(statement, ir.Allocate) or writes:
        changed.add(memory_of(statement.array))  # type: ignore[attr-defined]
    return changed


@functools.lru_cache(maxsize=64)
def deciding_state(loop: ir.Loop) -> tuple[list[ir.Var], list[Hashable]]:
    """The variables and memories that last from pass to pass and bear on whether the loop ends.

    If they are the same at the start of two passes, the loop is endless, whatever else it counts or stores.
    """
    statements = [(each, sources, _changed_by(each)) for each, sources in _with_context(loop.body)]
    needed: set[Any] = set()
    known = -1
    while known != len(needed):
        known = len(needed)
        for statement, sources, changed in reversed(statements):
            if isinstance(statement, ir.Jump) or not needed.isdisjoint(changed):
                needed |= sources
    declared = {statement.var for statement, _, _ in statements if isinstance(statement, ir.Declare)}
    state = needed & (set().union(*(changed for _, _, changed in statements)) - declared)
    variables = [held for held in state if isinstance(held, ir.Var)]
    return variables, [held for held in state if not isinstance(held, ir.Value)]


class Forecast:
    """Looks ahead in a loop that steps integers by fixed amounts, and has an exit that only they decide."""

    def __init__(self, loop: ir.Loop) -> None:
        self._loop = loop
        self._inside = list(ir.walk(loop.body))
        changing = {value for statement in self._inside for value in results_of(statement)}
        self._fixed = _computable(self._inside, changing)
        """What the loop computes afresh in each pass, always with the same result."""
        changing -= {compute.result for compute in self._fixed}
        self._steps = self._counters(changing)
        unknown = changing - set(self._steps)
        always = list(itertools.takewhile(self._goes_on, loop.body))
        self._computes = _computable(always, unknown)
        unknown -= {compute.result for compute in self._computes}
        exits = {
            (branch.condition, when) for branch, arm, when in _arms(always) if arm and self._leaves(arm[-1])
        }
        for statement in reversed(always):
            exits.update(_causes(statement, exits))
        self._exits = [(condition, when) for condition, when in exits if condition not in unknown]

    def _is_continue(self, statement: ir.Statement) -> bool:
        return isinstance(statement, ir.Jump) and statement.again and statement.target is self._loop

    def _goes_on(self, statement: ir.Statement) -> bool:
        """Whether a unit that stays in the loop surely reaches the next statement."""
        return not any(map(self._is_continue, ir.walk([statement])))

    def _leaves(self, statement: ir.Statement) -> bool:
        return isinstance(statement, ir.Jump) and not statement.again and statement.target not in self._inside

    def _counters(self, changing: set[ir.Value]) -> dict[ir.Value, ir.Compute]:
        """The variables to which every path to the next pass adds one fixed amount, or subtracts it."""
        computes: dict[ir.Value, ir.Compute] = {
            c.result: c for c in self._inside if isinstance(c, ir.Compute)
        }
        bodies = [self._loop.body, *(body for statement in self._inside for body in statement.bodies())]
        ends = [body[:-1] for body in bodies if body and self._is_continue(body[-1])]
        if not self._loop.body or not isinstance(self._loop.body[-1], ir.Jump):
            ends.append(self._loop.body)
        paths = [
            dict(zip(end[-1].targets, end[-1].values, strict=True))
            if end and isinstance(end[-1], ir.Assign)
            else {}
            for end in ends
        ]
        counters: dict[ir.Value, ir.Compute] = {}
        for var in paths[0] if paths else ():
            steps = [computes[path[var]] for path in paths if path.get(var) in computes]
            if len(steps) < len(paths) or len({(step.operation, step.args) for step in steps}) > 1:
                continue
            name, args = steps[0].operation.name, steps[0].args
            is_step = name == "add" or (name == "subtract" and args[0] is var)
            if is_step and var.dtype.is_integer and [arg for arg in args if arg in changing] == [var]:
                counters[var] = steps[0]
        return counters

    def passes_left(self, values: Mapping[ir.Value, Data], unit: tuple[int, int], most: int) -> int | None:
        """A number of passes within which the unit surely leaves, if there is one up to `most`."""
        if not self._exits:
            return None
        now = _OneUnit(values, unit)
        _run(self._fixed, now)
        for first in range(0, most + 1, FORECAST_BLOCK):
            passes = np.arange(first, min(first + FORECAST_BLOCK, most + 1))
            later: ChainMap[ir.Value, Data] = ChainMap({}, now)
            for var, step in self._steps.items():
                (amount,) = (now[arg] for arg in step.args if arg is not var)
                later[var] = step.operation.evaluate(
                    [now[var], passes.astype(var.dtype.numpy) * amount], var.dtype
                )
            _run(self._computes, later)
            if any((later[condition] == when).any() for condition, when in self._exits):
                return int(passes[-1])
        return None


def _arms(statements: list[ir.Statement]) -> Iterator[tuple[ir.If, ir.Body, bool]]:
    for statement in statements:
        if isinstance(statement, ir.If):
            yield statement, statement.then, True
            yield statement, statement.otherwise, False


def _causes(statement: ir.Statement, outcomes: set[Outcome]) -> list[Outcome]:
    """What is enough to bring about one of the outcomes: `a and b` is false if `a` is, whatever `b` is."""
    if isinstance(statement, ir.Compute) and statement.operation.name in ("bitwise_and", "bitwise_or"):
        when = statement.operation.name == "bitwise_or"
        return [(arg, when) for arg in statement.args if (statement.result, when) in outcomes]
    return [
        (branch.condition, when)
        for branch, arm, when in _arms([statement])
        if len(arm) == 1 and isinstance(assign := arm[0], ir.Assign)
        for var, value in zip(assign.targets, assign.values, strict=True)
        if (var, when if value is branch.condition else getattr(value, "value", None)) in outcomes
    ]


def _computable(statements: list[ir.Statement], unknown: set[ir.Value]) -> list[ir.Compute]:
    """The computations that need none of the unknown values, but for each other's results."""
    found, unknown = [], set(unknown)
    for statement in statements:
        if isinstance(statement, ir.Compute) and unknown.isdisjoint(statement.args):
            found.append(statement)
            unknown.discard(statement.result)
    return found


def _run(computes: list[ir.Compute], known: MutableMapping[ir.Value, Data]) -> None:
    for compute in computes:
        known[compute.result] = compute.operation.evaluate(
            [known[arg] for arg in compute.args], compute.result.dtype
        )


class _OneUnit(dict[ir.Value, Data]):
    def __init__(self, values: Mapping[ir.Value, Data], unit: tuple[int, int]) -> None:
        self._values = values
        self._unit = unit

    def __missing__(self, value: ir.Value) -> Data:
        return at(self._values[value], *self._unit)
