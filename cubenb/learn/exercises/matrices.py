"""Lesson 10: matrices, and the cost of reaching memory."""

from __future__ import annotations

import numpy as np

from cubenb.learn.cases import Budget, Case, Output
from cubenb.learn.catalogue import exercise
from cubenb.learn.exercises.data import Rng, numbers

TILE = 16
_EDGES = [(2, 3, 2), (16, 16, 16), (20, 37, 9), (33, 5, 40)]


@exercise(
    [(3, 4), (5, 64), (4, 200)],
    hints=[
        "At any moment, the 32 units should be reading 32 neighbouring elements.",
        "Let unit `u` take columns `u`, `u + 32`, `u + 64` and so on: `range(UNIT_POS, width, CUBE_DIM)`.",
    ],
)
def row_sums(rng: Rng, shape: tuple[int, int]) -> Case:
    """Cube `r`, of 32 units, adds row `r` of `x` to `out[r]`. Its reads must be coalesced."""
    x = numbers(rng, shape, 0)
    budget = Budget(reads=-(-shape[1] // 32), coalesced=True)
    return Case(32 * shape[0], 32, x=x, out=Output(x.sum(1), start=0), budget=budget)


@exercise(
    [(2, 3), (32, 32), (40, 72)],
    hints=[
        "Read a tile along its rows into shared memory, wait, and write along the rows of `out`. The turn "
        "happens in the tile: store to `tile[y, x]` and load from `tile[x, y]`.",
        "The cube that reads the tile at (`CUBE_POS_Y`, `CUBE_POS_X`) writes the one at (`CUBE_POS_X`, "
        "`CUBE_POS_Y`). So it writes row `CUBE_POS_X * 16 + y`, and column `CUBE_POS_Y * 16 + x`.",
        "Going down a column of a 16 × 16 tile keeps returning to the same banks. Make each row one "
        "element longer.",
    ],
)
def transpose(rng: Rng, shape: tuple[int, int]) -> Case:
    """Set `out` to the transpose of `a`, in cubes of 16 × 16 that cover `a`. Both reads and writes must
    be coalesced.
    """
    a = rng.permutation(np.prod(shape)).reshape(shape).astype("f4")
    budget = Budget(reads=1, writes=1, bank_conflict=2, coalesced=True)
    return Case(shape[::-1], (TILE, TILE), a=a, out=Output(a.T), budget=budget)


@exercise(
    _EDGES,
    hints=[
        "It is the tiled product, with `min` in place of the sum and `+` in place of the product.",
        "0 was the right padding because adding 0 changes nothing. What never changes a minimum? `np.inf` "
        "works in a kernel.",
    ],
)
def cheapest(rng: Rng, size: tuple[int, int, int]) -> Case:
    """Set `out[i, j]` to the least `a[i, k] + b[k, j]` over all `k`, in cubes of 16 × 16 that work in
    tiles.
    """
    rows, inner, cols = size
    a, b = numbers(rng, (rows, inner), 1, 60), numbers(rng, (inner, cols), 1, 60)
    out, budget = Output((a[:, :, None] + b).min(1)), Budget(reads=2 * -(-inner // TILE), writes=1)
    return Case((cols, rows), (TILE, TILE), a=a, b=b, out=out, budget=budget)
