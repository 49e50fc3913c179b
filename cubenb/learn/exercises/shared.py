"""Lesson 6: shared memory and barriers."""

from __future__ import annotations

import numpy as np

from cubenb.learn.cases import Budget, Case, Output
from cubenb.learn.catalogue import exercise
from cubenb.learn.exercises.data import ONE_WRITE, Rng, numbers


@exercise(
    [(8, 4), (64, 64), (96, 32)],
    hints=[
        "Each unit overwrites an element that its neighbour needs. All must read before any writes.",
        "Read the neighbour's element into a variable, call `sync_cube()`, and only then write.",
        "The neighbour of a cube's last unit is its first: `(UNIT_POS + 1) % CUBE_DIM`, from the cube's "
        "own start.",
    ],
)
def pass_left(rng: Rng, size: tuple[int, int]) -> Case:
    """In place, move each cube's block of `x` one step left. The block's first element goes round to
    its end.
    """
    n, dim = size
    x = rng.permutation(n).astype("f4")
    return Case(n, dim, x=Output(np.roll(x.reshape(-1, dim), -1, 1).ravel(), start=x), budget=ONE_WRITE)


@exercise(
    [(8, 4, 2), (32, 32, 1), (96, 32, 7)],
    hints=[
        "One barrier makes a round's writes finish before its reads. What stops the next round's writes "
        "from starting early?",
        "A loop that reads and then overwrites shared memory needs two barriers in each pass.",
    ],
)
def gossip(rng: Rng, size: tuple[int, int, int]) -> Case:
    """In each of `rounds` rounds, all units of a cube at once add the value of the unit on their right,
    in a ring.
    """
    n, dim, rounds = size
    x = numbers(rng, n, 0, 5)
    rings = x.reshape(-1, dim)
    for _ in range(rounds):
        rings = rings + np.roll(rings, -1, 1)
    return Case(n, dim, x=x, rounds=rounds, out=Output(rings.ravel()), budget=Budget(reads=1, writes=1))


@exercise(
    [(10, 4), (64, 32), (3, 8), (150, 32)],
    hints=[
        "A cube needs its own `CUBE_DIM` elements and the 3 after them, so make the tile `CUBE_DIM + 3` "
        "long.",
        "Every unit loads one element. The first 3 units also load `x[i + CUBE_DIM]`, into `tile[UNIT_POS "
        "+ CUBE_DIM]`.",
        "Past the end of `x`, store 0 in the tile. Keep `sync_cube()` outside the guards, and guard the "
        "final write.",
    ],
)
def window_sums(rng: Rng, size: tuple[int, int]) -> Case:
    """Set `out[i]` to the sum of `x[i]` and the 3 elements after it, counting 0 for those past the end."""
    n, dim = size
    x = numbers(rng, n, 1)
    sums = np.convolve(x, np.ones(4, "f4"))[3:]
    return Case(n, dim, x=x, out=Output(sums), budget=Budget(reads=2, writes=1))
