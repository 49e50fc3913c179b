"""Lesson 2: several cubes, and more units than elements."""

from __future__ import annotations

import numpy as np

from cubenb.learn.cases import Budget, Case, Output
from cubenb.learn.catalogue import exercise
from cubenb.learn.exercises.data import ONE_WRITE, Rng, numbers

RAGGED = [(6, 4), (64, 32), (1, 8), (333, 64)]
"""Lengths with cube sizes."""


@exercise(
    RAGGED,
    hints=[
        "There are several cubes now, so `UNIT_POS` repeats. Use `ABSOLUTE_POS`.",
        "The last cube may have units to spare. Put the work under `if i < len(x):`.",
        "Every element of `out` must be written, the zeros too. `max` works in a kernel.",
    ],
)
def relu(rng: Rng, size: tuple[int, int]) -> Case:
    """Copy `x` into `out`, with 0 in place of each negative number."""
    n, dim = size
    x = np.abs(numbers(rng, n, 1)) * np.resize(np.array([1, -1, -1, 1, 1], "f4"), n)
    return Case(n, dim, x=x, out=Output(np.maximum(x, 0)), budget=ONE_WRITE)


@exercise(
    [(10, 4), (9, 3), (5, 8), (200, 32)],
    hints=[
        "Three positions are in play: one says which element to write, and the other two are what to "
        "write there.",
        "The index is `ABSOLUTE_POS`, with a guard. The values are `CUBE_POS` and `UNIT_POS`.",
    ],
)
def seating(rng: Rng, size: tuple[int, int]) -> Case:
    """For each element, record which cube looks after it in `cubes`, and which unit of that cube in
    `units`.
    """
    n, dim = size
    cubes, units = np.divmod(np.arange(n, dtype="i4"), dim)
    return Case(n, dim, cubes=Output(cubes), units=Output(units), budget=Budget(writes=2))


@exercise(
    RAGGED,
    hints=[
        "Two kinds of unit need care: those past the end, and the very first, which has no left neighbour.",
        "In a kernel, `x[i - 1]` with `i` at 0 is an error, and not the last element. Try `x[i - 1] if i "
        "> 0 else x[i]`.",
    ],
)
def changes(rng: Rng, size: tuple[int, int]) -> Case:
    """Set `out[i]` to how much `x[i]` has risen since `x[i - 1]`. The first element hasn't changed: it
    gets 0.
    """
    n, dim = size
    x = numbers(rng, n, 10, 30)
    return Case(n, dim, x=x, out=Output(np.diff(x, prepend=x[:1])), budget=ONE_WRITE)
