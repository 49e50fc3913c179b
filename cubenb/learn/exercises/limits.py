"""Lesson 3: problems that are larger than a launch may be."""

from __future__ import annotations

import numpy as np

from cubenb.learn.cases import Budget, Case, Output
from cubenb.learn.catalogue import exercise
from cubenb.learn.exercises.data import ONE_WRITE, Rng, blocks, numbers


@exercise(
    [(10, (4, 3), 2), (7, (8, 1), 4), (500, (96, 6), 32)],
    hints=[
        "`ABSOLUTE_POS_X` counts along one row of the grid, so it starts again from 0 in each row.",
        "`ABSOLUTE_POS`, with no axis, numbers all the units of the grid, row after row.",
    ],
)
def folded(rng: Rng, size: tuple[int, tuple[int, int], int]) -> Case:
    """Set `out` to `x` plus 1, although the cubes come in several rows."""
    n, units, dim = size
    x = numbers(rng, n, 0)
    return Case(units, dim, x=x, out=Output(x + 1), budget=ONE_WRITE)


@exercise(
    [(10, 4, 2), (3, 8, 4), (256, 64, 32), (1000, 96, 32)],
    hints=[
        "The launch has `CUBE_COUNT * CUBE_DIM` units in all. After doing one element, a unit can jump "
        "that far ahead.",
        "`range` takes a start, a stop and a step. With `len(x)` as the stop, it is the guard as well.",
    ],
)
def grid_stride(rng: Rng, size: tuple[int, int, int]) -> Case:
    """Set `out` to twice `x`, with fewer units than elements. Share the work out evenly."""
    n, units, dim = size
    x = numbers(rng, n)
    return Case(units, dim, x=x, out=Output(2 * x), budget=Budget(writes=-(-n // units)))


@exercise(
    [(8, 3, 4), (12, 4, 2), (5, 9, 4), (700, 7, 32)],
    hints=[
        "There is one unit for each element of `out`. Unit `i` starts at `x[i * width]`, and loops.",
        "The last group may be short. It stops at `min(start + width, len(x))`, and its mean divides by "
        "its own length.",
    ],
)
def downsample(rng: Rng, size: tuple[int, int, int]) -> Case:
    """Cut `x` into groups of `width`, of which the last may be short, and put their means in `out`."""
    n, width, dim = size
    x = 3 * numbers(rng, n, 1)
    means = np.array([group.mean() for group in blocks(x, width)], "f4")
    return Case(len(means), dim, x=x, width=width, out=Output(means), budget=ONE_WRITE)
