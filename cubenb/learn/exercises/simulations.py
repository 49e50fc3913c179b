"""Lesson 11: one step of a simulation."""

from __future__ import annotations

import numpy as np

from cubenb.learn.cases import Case, Output
from cubenb.learn.catalogue import exercise
from cubenb.learn.exercises.data import ONE_WRITE, Rng, numbers


@exercise(
    [(4, 5), (8, 8), (19, 30)],
    hints=[
        "Count the 8 neighbours with two small loops. If they take in the cell itself, subtract it "
        "afterwards.",
        "`(row + dy) % height` wraps round, for -1 too, just as in Python.",
        "The new cell is `neighbours == 3 or (neighbours == 2 and alive == 1)`. Write the dead cells as "
        "well.",
    ],
)
def life(rng: Rng, shape: tuple[int, int]) -> Case:
    """One step of the Game of Life, on a board whose edges wrap round. Read `board`, and write `out`."""
    board = (rng.random(shape) < 0.4).astype("i4")
    around = sum(np.roll(board, (dy, dx), (0, 1)) for dy in (-1, 0, 1) for dx in (-1, 0, 1)) - board
    after = (around == 3) | ((around == 2) & (board == 1))
    return Case(shape[::-1], (8, 8), board=board, out=Output(after.astype("i4")), budget=ONE_WRITE)


@exercise(
    [(3, 4), (8, 8), (19, 30)],
    hints=[
        "Cells on the border are set to 0, and read nothing. Every other cell has four neighbours, with "
        "no wrapping.",
        "`pull` is the sum of the four neighbours in `now`, less 4 times the cell itself.",
        "A unit reads and writes only its own cell of `other`, so that one tensor can be both the past "
        "and the future.",
    ],
)
def ripple(rng: Rng, shape: tuple[int, int]) -> Case:
    """One step of a wave. `other` holds the previous heights, and becomes `2 * now - other + pull / 4`,
    or 0 on the border.
    """
    now, past = numbers(rng, shape, 0), numbers(rng, shape, 1)
    pull = sum(np.roll(now, shift, axis) for shift in (-1, 1) for axis in (0, 1)) - 4 * now
    future = np.pad((2 * now - past + pull / 4)[1:-1, 1:-1], 1)
    return Case(shape[::-1], (8, 8), now=now, other=Output(future, start=past), budget=ONE_WRITE)
