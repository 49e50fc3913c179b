"""Lesson 4: reading and writing WGSL."""

from __future__ import annotations

import numpy as np

from cubenb.learn.cases import Case, Output
from cubenb.learn.catalogue import exercise
from cubenb.learn.exercises.data import ONE_WRITE, Rng, numbers


@exercise(
    [6, 64, 150],
    hints=[
        "`let` names a value, and `var` makes a variable. In Python both are plain assignments.",
        "`select(a, b, condition)` gives `b` when the condition holds, so it is `b if condition else a`.",
        "Between integers, WGSL's `/` gives an integer. For these positive numbers that is Python's `//`.",
    ],
)
def mystery(rng: Rng, n: int) -> Case:
    """Write in Python the kernel that the lesson gives in WGSL."""
    starts = numbers(rng, n, 1, 12 if n < 10 else 60, "i4")
    steps, now = np.zeros(n, "i4"), starts
    while (going := now != 1).any():
        steps += going
        now = np.where(going, np.where(now % 2, 3 * now + 1, now // 2), 1)
    return Case(n, 64, x=starts, out=Output(steps), budget=ONE_WRITE)


@exercise(
    [6, 64, 201],
    lang="wgsl",
    hints=[
        "Follow the lesson's shader: take `id.x` as the index, and guard it with `arrayLength(&out)`.",
        "WGSL has `sqrt`, and no `**`. Statements end with a semicolon.",
    ],
)
def lengths(rng: Rng, n: int) -> Case:
    """In WGSL, set `out[i]` to the length of the arrow from (0, 0) to (`x[i]`, `y[i]`)."""
    scale = numbers(rng, n, 1, 4)
    x, y = scale * np.resize(np.array([3, -5, 8], "f4"), n), scale * np.resize(np.array([4, 12, -6], "f4"), n)
    return Case(n, 64, x=x, y=y, out=Output(np.hypot(x, y)))


@exercise(
    [8, 64, 201],
    lang="wgsl",
    hints=[
        "WGSL's `/` rounds towards zero, and Python's `//` rounds down. For which numbers do they differ?",
        "Divide first. If the quotient times 3 is more than `x[i]`, it was rounded up: take 1 off.",
    ],
)
def thirds(rng: Rng, n: int) -> Case:
    """In WGSL, set `out[i]` to what Python's `x[i] // 3` gives."""
    x = rng.permutation(np.arange(n, dtype="i4") - n // 2)
    return Case(n, 64, x=x, out=Output(x // 3))
