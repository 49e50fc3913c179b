"""Lesson 1: one cube, with a unit for each element."""

from __future__ import annotations

import numpy as np

from cubenb.learn.cases import Case, Output
from cubenb.learn.catalogue import exercise
from cubenb.learn.exercises.data import ONE_WRITE, Rng, numbers


@exercise(
    [6, 1, 33, 200],
    hints=[
        "There is no loop to write. Each unit fills in one element, and `UNIT_POS` says which.",
        "Start with `i = UNIT_POS`, and then assign to `out[i]`.",
    ],
)
def squares(rng: Rng, n: int) -> Case:
    """Fill `out` with the square numbers: 0, 1, 4, 9 and so on."""
    return Case(n, n, out=Output(np.arange(n, dtype="i4") ** 2), budget=ONE_WRITE)


@exercise(
    [5, 1, 64, 150],
    hints=[
        "`t` is one number, the same for every unit, so it takes no index. `a` and `b` do.",
        "When `t` is 0 the answer is `a[i]`, and when it is 1 the answer is `b[i]`. Weigh them by `1 - t` "
        "and `t`.",
    ],
)
def crossfade(rng: Rng, n: int) -> Case:
    """Set each element of `out` to the value that lies a fraction `t` of the way from `a` to `b`."""
    t, a, b = (0.25 if n == 5 else float(rng.random())), 4 * numbers(rng, n, 0), 4 * numbers(rng, n, 0)
    return Case(n, n, t=t, a=a, b=b, out=Output((1 - t) * a + t * b, atol=1e-4), budget=ONE_WRITE)


@exercise(
    [6, 1, 7, 128],
    hints=[
        "A unit may read any element, and not only the one at its own position. `len(x)` works in a kernel.",
        "Unit 0 needs the last element, whose index is `len(x) - 1`. Which does unit `i` need?",
    ],
)
def backwards(rng: Rng, n: int) -> Case:
    """Copy `x` into `out` in reverse order."""
    x = rng.permutation(n).astype("f4") + 10
    return Case(n, n, x=x, out=Output(x[::-1]), budget=ONE_WRITE)
