"""Lesson 7: trees, planes and atomics."""

from __future__ import annotations

import numpy as np

from cubenb.learn.cases import Budget, Case, Output
from cubenb.learn.catalogue import exercise
from cubenb.learn.exercises.data import Rng, blocks, numbers, with_planes_of


def _tree_reads(dim: int) -> int:
    """Enough for a tree that reads both operands, and too few for one unit to read a large cube's all."""
    return 2 * dim.bit_length() + 2


@exercise(
    [(10, 4), (64, 64), (300, 64), (129, 128)],
    hints=[
        "It is the lesson's tree, with `max` in place of `+`.",
        "Units past the end must load something that can't win. 0 can, when all the numbers are negative: "
        "use `-np.inf`, or `x[len(x) - 1]`.",
    ],
)
def block_max(rng: Rng, size: tuple[int, int]) -> Case:
    """Set `out[c]` to the largest of the elements of `x` that cube `c` covers. Cube sizes are powers of 2."""
    n, dim = size
    x = numbers(rng, n, 1) if n < 64 else numbers(rng, n, -999, -1)
    peaks = np.array([block.max() for block in blocks(x, dim)])
    return Case(n, dim, x=x, out=Output(peaks), budget=Budget(reads=1, shared_reads=_tree_reads(dim)))


@exercise(
    [(12, 4, 4), (500, 10, 64), (70, 100, 32)],
    hints=[
        "`counts[v] += 1` is a read and then a write, and another unit can come between them.",
        "`atomic_add(counts, v, 1)` takes the tensor and the index apart, and does it all in one step.",
    ],
)
def tally(rng: Rng, size: tuple[int, int, int]) -> Case:
    """Count how many times each number appears in `votes`. `counts` starts as zeros."""
    n, bins, dim = size
    votes = numbers(rng, n, 0, bins - 1, "i4")
    return Case(
        n,
        dim,
        votes=votes,
        counts=Output(np.bincount(votes, minlength=bins).astype("i4"), start=0),
        budget=Budget(reads=2),
    )


@exercise(
    [(12, 8, 4), (200, 64, 32), (100, 32, 8), (300, 128, 64)],
    hints=[
        "Give each unit a 1 or a 0, and let `plane_sum` add them up. Units past the end take part too, "
        "with a 0.",
        "Every unit of the plane gets the sum, but only one should add it to `count[0]`: ask "
        "`plane_elect()`.",
        "The check tries planes of 4, 8, 32 and 64 units, so don't assume a size.",
    ],
)
def count_positive(rng: Rng, size: tuple[int, int, int]) -> Case:
    """Add to `count[0]` how many elements of `x` are above 0, with at most one atomic for each plane."""
    n, dim, plane = size
    x = numbers(rng, n, -4)
    count, budget = (
        Output(np.array([(x > 0).sum()], "i4"), start=0),
        Budget(reads=2, atomics_per_cube=dim // plane),
    )
    return Case(n, dim, x=x, count=count, budget=budget, limits=with_planes_of(plane))


@exercise(
    [(6, 4), (64, 64), (1000, 128)],
    hints=[
        "Three stages: each unit multiplies one pair, the cube adds its products up, and one unit adds "
        "that to `out[0]`.",
        "Other cubes are adding to `out[0]` too, so the last stage needs `atomic_add`, under `if UNIT_POS "
        "== 0:`.",
    ],
)
def dot_product(rng: Rng, size: tuple[int, int]) -> Case:
    """Add the sum of all the `a[i] * b[i]` to `out[0]`, with one atomic for each cube. Cube sizes are
    powers of 2.
    """
    n, dim = size
    a, b = numbers(rng, n, 1, 5), numbers(rng, n, 1, 5)
    budget = Budget(reads=2, shared_reads=_tree_reads(dim), atomics_per_cube=1)
    return Case(n, dim, a=a, b=b, out=Output(np.array([a @ b]), start=0), budget=budget)
