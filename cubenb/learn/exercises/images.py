"""Lesson 5: a unit for each pixel."""

from __future__ import annotations

import numpy as np

from cubenb.learn.cases import Case, Output
from cubenb.learn.catalogue import exercise
from cubenb.learn.exercises.data import ONE_WRITE, Rng, numbers

SHAPES = [(3, 4), (8, 8), (1, 5), (21, 13), (10, 35)]


def _tile(shape: tuple[int, int]) -> tuple[int, int]:
    return (2, 2) if max(shape) < 8 else (8, 4)


@exercise(
    [(2, 3), *SHAPES[1:]],
    hints=[
        "The row is `ABSOLUTE_POS_Y` and the column is `ABSOLUTE_POS_X`. Guard both, against `out.shape`.",
        "A pixel's red, green and blue are `image[row, col, 0]`, `image[row, col, 1]` and `image[row, "
        "col, 2]`.",
    ],
)
def greyscale(rng: Rng, shape: tuple[int, int]) -> Case:
    """Set each pixel of `out` to 0.3 of the red, plus 0.6 of the green, plus 0.1 of the blue in `image`."""
    image = 10 * numbers(rng, (*shape, 3), 0)
    return Case(
        shape[::-1],
        _tile(shape),
        image=image,
        out=Output(image @ np.array([0.3, 0.6, 0.1], "f4")),
        budget=ONE_WRITE,
    )


@exercise(
    SHAPES,
    hints=[
        "The launch covers `out`, so work backwards: where in `image` does `out[row, col]` come from?",
        "The top row of `out` is the left column of `image`, read from the bottom up.",
        "`out[row, col]` comes from column `row` of `image`, and from the row that is `col` above its last.",
    ],
)
def quarter_turn(rng: Rng, shape: tuple[int, int]) -> Case:
    """Turn `image` a quarter of a turn clockwise, into `out`. There is a unit for each pixel of `out`."""
    image = np.arange(np.prod(shape), dtype="f4").reshape(shape) + numbers(rng, 1, 1)
    return Case(shape, _tile(shape), image=image, out=Output(np.rot90(image, -1)), budget=ONE_WRITE)


@exercise(
    SHAPES,
    hints=[
        "Loop over the nine neighbours as the lesson's blur does, but keep the largest in place of the sum.",
        "Clamp each neighbour's row and column into the image. A repeated pixel can't change a maximum.",
        "Pixels may be negative, so don't start from 0. The unit's own pixel is a safe start.",
    ],
)
def dilate(rng: Rng, shape: tuple[int, int]) -> Case:
    """Set each pixel of `out` to the brightest in the 3 × 3 square around it, ignoring what is off the
    image.
    """
    image = numbers(rng, shape, 0) if shape == SHAPES[0] else numbers(rng, shape, -40, 5)
    squares = np.lib.stride_tricks.sliding_window_view(np.pad(image, 1, "edge"), (3, 3))
    return Case(shape[::-1], _tile(shape), image=image, out=Output(squares.max((2, 3))), budget=ONE_WRITE)
