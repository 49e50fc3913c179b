"""Lesson 9: compile-time values, vectors and local arrays."""

from __future__ import annotations

import numpy as np

from cubenb.learn.cases import Budget, Case, Output
from cubenb.learn.catalogue import exercise
from cubenb.learn.exercises.data import Rng, numbers


@exercise(
    [(5, (2, 0, 1)), (40, (7,)), (100, (1, -3, 0, 2, 5))],
    hints=[
        "`coefficients` is an ordinary tuple while the kernel is compiled, so you can loop over it.",
        "Start from 0. For each coefficient in turn, multiply what you have by `x[i]` and add the "
        "coefficient.",
        "The budget allows one read, so put `x[i]` in a variable before the loop.",
    ],
)
def polynomial(rng: Rng, size: tuple[int, tuple[int, ...]]) -> Case:
    """Evaluate a polynomial at each `x[i]`. The highest power comes first: `(2, 0, 1)` means 2x² + 1."""
    n, coefficients = size
    x = numbers(rng, n, -4, 4)
    values = np.polyval(coefficients, x).astype("f4")
    return Case(n, 32, coefficients=coefficients, x=x, out=Output(values), budget=Budget(reads=1))


@exercise(
    [(8, 4), (256, 32), (600, 64)],
    hints=[
        "`x[i]` is four numbers, and `len(x)` counts vectors. Arithmetic acts on each lane.",
        "An `if` can't ask about four lanes at once, but `maximum(a, b)` works lane by lane.",
        "For a positive number `v` is the larger of `v` and `v / 10`, and for a negative one it is `v / 10`.",
    ],
)
def leaky(rng: Rng, size: tuple[int, int]) -> Case:
    """Copy `x` to `out` four numbers at a time, dividing the negative ones by 10."""
    n, dim = size
    x = numbers(rng, n)
    return Case(
        n // 4, dim, x=x, out=Output(np.maximum(x, x / 10)), lanes=4, budget=Budget(reads=1, writes=1)
    )


@exercise(
    [(3, 3), (20, 5), (70, 7), (9, 1)],
    hints=[
        "Copy the unit's row into `local_array(width, f32)`, reading each element once. Then sort the copy.",
        "Any simple sort will do. For a bubble sort, repeat `width` times: go along the array and swap "
        "each pair that is out of order.",
        "`row[j], row[j + 1] = row[j + 1], row[j]` swaps, as in Python. The median ends up at `width // 2`.",
    ],
)
def medians(rng: Rng, shape: tuple[int, int]) -> Case:
    """Set `out[i]` to the median of row `i` of `x`. Rows have `width` elements, which is odd."""
    rows, width = shape
    x = numbers(rng, shape, 1, 50)
    return Case(rows, 32, x=x, width=width, out=Output(np.median(x, 1)), budget=Budget(reads=width, writes=1))
