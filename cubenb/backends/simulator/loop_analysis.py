"""Proofs about a running `while` loop: that it will never end, or that it will."""

from __future__ import annotations

import functools
from collections import ChainMap
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from cubenb.backends.simulator.plan import kind_of, memory_of, results_of
from cubenb.backends.simulator.units import Data, at
from cubenb.compiler import ir

FORECAST_BLOCK = 2**16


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
        inside = list(ir.walk(loop.body))
        changing = {value for statement in inside for value in results_of(statement)}
        self._computes: list[ir.Compute] = []
        self._exits: list[tuple[ir.Value, bool]] = []
        self._steps: dict[ir.Value, ir.Compute] = {}
        if any(isinstance(each, ir.Jump) and each.again and each.target is loop for each in inside):
            return
        self._find_counters(loop, inside, changing)
        unknown = changing - set(self._steps)
        blocks_inside = {statement for statement in inside if isinstance(statement, ir.Block)}
        for statement in loop.body:
            if isinstance(statement, ir.Assign):
                unknown.update(statement.targets)
            elif isinstance(statement, ir.Compute) and unknown.isdisjoint(statement.args):
                self._computes.append(statement)
                unknown.discard(statement.result)
            elif isinstance(statement, ir.If) and statement.condition not in unknown:
                for arm, when in ((statement.then, True), (statement.otherwise, False)):
                    if arm and isinstance(arm[-1], ir.Jump) and arm[-1].target not in blocks_inside:
                        self._exits.append((statement.condition, when))

    def _find_counters(self, loop: ir.Loop, inside: list[ir.Statement], changing: set[ir.Value]) -> None:
        """Find the variables whose one assignment between passes adds or subtracts a fixed amount."""
        computes = {each.result: each for each in inside if isinstance(each, ir.Compute)}
        on_exit = {
            statement
            for branch in loop.body
            if isinstance(branch, ir.If)
            for arm in branch.bodies()
            if arm and isinstance(arm[-1], ir.Jump)
            for statement in arm
        }
        assigns = [
            each for each in inside if isinstance(each, ir.Assign | ir.Declare) and each not in on_exit
        ]
        targets = [target for assign in assigns for target in results_of(assign)]
        for assign in (each for each in loop.body if isinstance(each, ir.Assign)):
            for var, value in zip(assign.targets, assign.values, strict=True):
                step = computes.get(value)  # type: ignore[call-overload]
                if step is None or not var.dtype.is_integer or targets.count(var) > 1:
                    continue
                moving = [arg for arg in step.args if arg in changing]
                name = step.operation.name
                if moving == [var] and (name == "add" or (name == "subtract" and step.args[0] is var)):
                    self._steps[var] = step

    def passes_left(self, values: Mapping[ir.Value, Data], unit: tuple[int, int], most: int) -> int | None:
        """A number of passes within which the unit surely leaves, if there is one up to `most`."""
        if not self._exits:
            return None
        fixed = _OneUnit(values, unit)
        for first in range(0, most + 1, FORECAST_BLOCK):
            passes = np.arange(first, min(first + FORECAST_BLOCK, most + 1))
            known: ChainMap[ir.Value, Data] = ChainMap({}, fixed)
            for var, step in self._steps.items():
                (amount,) = (fixed[arg] for arg in step.args if arg is not var)
                known[var] = step.operation.evaluate(
                    [fixed[var], passes.astype(var.dtype.numpy) * amount], var.dtype
                )
            for compute in self._computes:
                args = [known[arg] for arg in compute.args]
                known[compute.result] = compute.operation.evaluate(args, compute.result.dtype)
            if any((known[condition] == when).any() for condition, when in self._exits):
                return int(passes[-1])
        return None


class _OneUnit(dict[ir.Value, Data]):
    def __init__(self, values: Mapping[ir.Value, Data], unit: tuple[int, int]) -> None:
        self._values = values
        self._unit = unit

    def __missing__(self, value: ir.Value) -> Data:
        return at(self._values[value], *self._unit)
