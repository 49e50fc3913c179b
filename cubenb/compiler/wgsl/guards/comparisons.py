"""Comparisons of the same two values, which drivers merge."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Sequence

from cubenb.compiler import ir
from cubenb.compiler.wgsl.guards.places import EXTREMES, Places

_ASKS = {"less": -1, "greater_equal": -1, "equal": 0, "not_equal": 0, "greater": 1, "less_equal": 1}
"""Whether a comparison asks if its first operand is below, at or above the second."""
_NEAR = range(-2, 3)
"""Constants this close can stand for one: `x <= 4` and `x >= 6` both compare with 5."""


class _Numbering:
    """One number for the values that a driver might find equal."""

    def __init__(self, statements: Sequence[ir.Statement]) -> None:
        self._numbers: dict[Hashable, int] = {}
        for statement in statements:
            self._note(statement)

    def of(self, key: Hashable) -> int:
        key = repr(key.value) if type(key) is ir.Const else key  # As text, NaN equals itself.
        if type(key) is ir.Var and key.dtype.kind == "f":
            key = ir.Var, key.name  # Two calls of one helper may give one value.
        return self._numbers.setdefault(key, len(self._numbers))

    def _note(self, statement: ir.Statement) -> None:
        if isinstance(statement, ir.Load):
            for lane, result in enumerate(statement.results):
                self._numbers[result] = self.of((statement.array, lane, *map(self.of, statement.index)))
        elif isinstance(statement, ir.Compute):
            name, args = statement.operation.name, sorted(map(self.of, statement.args))
            self._numbers[statement.result] = args[0] if name in ("copy", "cast") else self.of((name, *args))


def merged(statements: Sequence[ir.Statement]) -> Places:
    numbering = _Numbering(statements)
    for guard in (_three_way, _forgotten_nan, _extremes):
        yield from guard(statements, numbering)


def _three_way(statements: Sequence[ir.Statement], numbering: _Numbering) -> Places:
    """NVIDIA makes one three-way comparison of `(a > b) - (a < b)`, can't compile it, and loses the device.

    Of integers that are compared in several ways, "below" hides one, "above" both, and "at" neither.
    """
    asked: dict[tuple[int, ...], set[int]] = {}
    orderings = []
    for statement in statements:
        if not isinstance(statement, ir.Compute) or statement.operation.name not in _ASKS:
            continue
        if statement.args[0].dtype.is_integer:
            keys = [
                (True, a.value) if type(a) is ir.Const else (False, numbering.of(a)) for a in statement.args
            ]
            second = int(keys[0] < keys[1])
            pair = keys[1 - second][1], *keys[second]
            question = _ASKS[statement.operation.name] * (1 if second else -1)
            asked.setdefault(pair, set()).add(question)
            orderings += [(statement, pair, second, question)] * (question != 0)
    for statement, (first, is_constant, other), second, question in orderings:
        steps = _NEAR if is_constant else [0]
        if sum(len(asked.get((first, is_constant, other + step), ())) for step in steps) > 1:
            yield statement, second
            if question > 0:
                yield statement, 1 - second


def _forgotten_nan(statements: Sequence[ir.Statement], numbering: _Numbering) -> Places:
    """NVIDIA takes a computed float never to be NaN, and so `y == y` for true, or `y < z or y >= z`.

    Each new question about a pair hides it in a new way, which is none of those of `floats.folded`.
    """
    asked: dict[frozenset[int], list[Hashable]] = {}
    comparisons = []
    for statement in statements:
        if not isinstance(statement, ir.Compute) or statement.args[0].dtype.kind != "f":
            continue
        name, numbers = statement.operation.name, tuple(map(numbering.of, statement.args))
        if name in _ASKS:
            comparisons.append((statement, frozenset(numbers), (name, numbers)))
        elif name in EXTREMES:
            asked |= {frozenset(pair): [name] for pair in itertools.combinations(numbers, 2)}
    for statement, pair, question in comparisons:
        questions = asked.setdefault(pair, [None] * (len(pair) == 1))
        questions += [question] * (question not in questions)
        yield from [(statement, int(type(statement.args[1]) is ir.Const))] * (3 * questions.index(question))


def _extremes(statements: Sequence[ir.Statement], numbering: _Numbering) -> Places:
    """NVIDIA takes `if x > best: best = x` for its own maximum, which treats NaN otherwise.

    That needs both floats to be used elsewhere. `floats.folded` sees to what only a `select` uses.
    """
    used: set[int] = set()
    orderings = []
    for statement in statements:
        name = statement.operation.name if isinstance(statement, ir.Compute) else ""
        if isinstance(statement, ir.Load) and statement.array.space == "local":
            used.update(map(numbering.of, statement.results))
        elif name not in _ASKS and name not in ("copy", "cast"):
            used.update(map(numbering.of, statement.operands()[name == "select" :]))
        elif isinstance(statement, ir.Compute) and _ASKS.get(name) and statement.args[0].dtype.kind == "f":
            orderings.append(statement)
    for statement in orderings:
        if used.issuperset(map(numbering.of, (statement.result, *statement.args))):
            yield from [(statement, int(type(statement.args[1]) is ir.Const))] * 2
