"""Lesson 8: running totals, and what they are for."""

from __future__ import annotations

import numpy as np

from cubenb.learn.cases import Budget, Case, Output
from cubenb.learn.catalogue import exercise
from cubenb.learn.exercises.data import ONE_WRITE, Rng, blocks, numbers, with_planes_of


@exercise(
    [(8, 8), (5, 8), (64, 64), (150, 64)],
    hints=[
        "It is the lesson's doubling scan, with `max` in place of `+`.",
        "A unit with nobody `step` places to its left keeps what it has. Taking the maximum with 0 would "
        "spoil negative numbers.",
    ],
)
def records(rng: Rng, size: tuple[int, int]) -> Case:
    """Set `out[i]` to the largest element of `x` so far, starting afresh with each cube's block."""
    n, dim = size
    x = numbers(rng, n, 0, 6) + np.arange(n, dtype="f4") - (0 if n == 8 else 40)
    best = np.concatenate([np.maximum.accumulate(block) for block in blocks(x, dim)])
    return Case(n, dim, x=x, out=Output(best), budget=Budget(reads=1, shared_reads=2 * dim.bit_length() + 2))


@exercise(
    [(8, 4), (64, 32), (1, 4), (333, 64)],
    hints=[
        "`ranks[i]` counts the positive elements up to and including `x[i]`. So the first of them has "
        "rank 1.",
        "Only units with a positive element write, and they write to `out[ranks[i] - 1]`.",
    ],
)
def compact(rng: Rng, size: tuple[int, int]) -> Case:
    """Copy the positive elements of `x` to `out`, in order. `ranks` is the inclusive scan of `x > 0`."""
    n, dim = size
    x = numbers(rng, n, 1) * np.resize(np.array([1, -1, 0, 1, 1, -1, 1], "f4"), n)
    return Case(n, dim, x=x, ranks=np.cumsum(x > 0, dtype="i4"), out=Output(x[x > 0]), budget=ONE_WRITE)


@exercise(
    [(8, 8, 4), (64, 64, 32), (100, 64, 8), (200, 128, 32)],
    hints=[
        "`plane_inclusive_sum` scans each plane. What a unit still lacks is the total of all the planes "
        "before its own.",
        "The last unit of each plane, where `UNIT_POS_PLANE == PLANE_DIM - 1`, puts its result in "
        "`totals[PLANE_POS]`.",
        "After one `sync_cube()`, each unit adds `totals[p]` for every `p` in `range(PLANE_POS)`.",
    ],
)
def plane_scan(rng: Rng, size: tuple[int, int, int]) -> Case:
    """Set `out` to the running total of `x` within each cube's block, using planes to spare shared memory."""
    n, dim, plane = size
    x = numbers(rng, n, 1, 9, "i4")
    totals = np.concatenate([block.cumsum(dtype="i4") for block in blocks(x, dim)])
    budget = Budget(reads=1, shared_reads=dim // plane)
    return Case(n, dim, x=x, out=Output(totals), budget=budget, limits=with_planes_of(plane))
