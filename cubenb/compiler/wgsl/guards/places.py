"""What a guard says: which statements to guard, and which of their values to hide."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence

from cubenb.compiler import ir

RESULT = -1
EXTREMES = ("min", "max", "minimum", "maximum", "fmin", "fmax", "clamp")
Guarded = ir.Compute | ir.Access
Places = Iterator[tuple[Guarded, int]]
"""Statements, each with the place of an operand or of an index, or with `RESULT`.

A value that is hidden the same number of times in two places is still seen to be one value.
"""
Guard = Callable[[Sequence[ir.Statement]], Places]
"""It takes all the statements of a function, in order."""


class Hidden:
    """The places that some guards ask for. They hold for the copies that are made of a statement, too."""

    def __init__(self, body: ir.Body, guards: Sequence[Guard]) -> None:
        statements = list(ir.walk(body))
        self._places: dict[Hashable, list[int]] = {}
        for guard in guards:
            for statement, place in guard(statements):
                self._places.setdefault(_key(statement), []).append(place)

    def of(self, statement: Guarded) -> list[int]:
        return self._places.get(_key(statement), [])


def _key(statement: Guarded) -> Hashable:
    return statement.result if isinstance(statement, ir.Compute) else (statement.array, statement.index)
