"""Work along an axis. A tensor is seen as lines, each line is cut into parts, and a team takes each part."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cubenb.lang import ABSOLUTE_POS, Vector, cube, unroll
from cubenb.ops.copying import reshaped
from cubenb.ops.operands import BUSY_UNITS, cube_size, divide_up, power_of_two
from cubenb.ops.recipes import launch
from cubenb.ops.teams import Team, team_of, unravel
from cubenb.runtime.tensor import Tensor

NUMBERS_IN_FLIGHT = 16
"""For each unit. A software driver gains nothing from so many, and is slow to compile them."""
FEW_ROUNDS = 8
"""Of loads. So few take less time than the further launch that cutting a line would need."""
MOST_ROUNDS = 64
"""In a part. That keeps rounding errors small, and loops within what old drivers run."""
SMALLEST_CUBE = 128
WIDE_AXIS = 16
"""With this many lines side by side in memory, neighbouring units should take neighbouring lines."""


def in_memory_order(x: Tensor, axis: Any) -> tuple[int, ...]:
    """An axis, a tuple of them or None for all, sorted for work whose order doesn't matter."""
    axes = range(x.ndim) if axis is None else np.lib.array_utils.normalize_axis_tuple(axis, x.ndim)
    return tuple(sorted(axes, key=lambda axis: -abs(x.strides[axis])))


def as_lines(x: Tensor, axes: Sequence[int]) -> Tensor:
    """Three axes: what comes before `axes`, what comes after, and `axes` themselves as one."""
    first = min(axes, default=x.ndim)
    after = [axis for axis in range(first, x.ndim) if axis not in axes]
    groups = range(first), after, axes
    shape = [math.prod([x.shape[axis] for axis in group]) for group in groups]
    return reshaped(x.transpose(*range(first), *after, *axes) if after or len(axes) > 1 else x, shape)


class Cut(NamedTuple):
    """How some lines are shared out."""

    team: Team
    parts: int
    """In each line."""
    span: int
    """Elements in a part: a whole number of the team's rounds."""

    def launch(self, kernel: Any, lines: Tensor, *args: Any) -> None:
        units = self.parts * lines.shape[0] * lines.shape[1] * self.team.size
        launcher = kernel.over(units, max(self.team.size, cube_size(lines.client, SMALLEST_CUBE)))
        launch(launcher, lines, *args, self.span, self.team)


def side_by_side(lines: Tensor) -> bool:
    *across, along = (abs(stride) for stride in lines.strides)
    return any(n >= WIDE_AXIS and stride < along for n, stride in zip(lines.shape, across, strict=False))


def cut(lines: Tensor, dtype: Any, widest_team: int = 256, usual_rounds: int = FEW_ROUNDS) -> Cut:
    """Cut lines of vectors into enough parts to fill a card. The teams will exchange `dtype` values."""
    outer, inner, length = lines.shape
    numbers = NUMBERS_IN_FLIGHT // (2 if lines.client.info.kind == "software" else 1)
    items = min(numbers // (lines.width or 1), power_of_two(length))
    size = min(cube_size(lines.client, widest_team), power_of_two(divide_up(length, items)))
    size = 1 if side_by_side(lines) else size
    rounds = needed = divide_up(length, size * items)
    units = outer * inner * size
    if needed > (MOST_ROUNDS if units >= BUSY_UNITS else FEW_ROUNDS):
        rounds = min(max(units * needed // BUSY_UNITS, 2), usual_rounds if size > 1 else FEW_ROUNDS)
    return Cut(team_of(lines.client, size, items, dtype), divide_up(needed, rounds), rounds * size * items)


@cube
def my_part(lines: Any, span: Any, team: Any) -> Any:
    """This team's line and part, and where this unit starts. A surplus team starts past the line's end."""
    job, member = divmod(ABSOLUTE_POS, team.size)
    part, outer, inner = unravel(job, (0, *lines.shape[:2]))
    return (outer, inner), part, part * span + member


@cube
def load_round(line: Any, first: Any, team: Any, dtype: Any, padding: Any) -> Any:
    """A unit's elements, with `padding` past the end. They are a team apart, so neighbours load neighbours.

    Loads that each have an `if` wait for one another, so a whole round is tested just once.
    """
    steps = range(0, team.size * team.items, team.size)
    if 0 <= first < len(line) - steps[-1]:
        return [dtype(line[first + step]) for step in steps]
    spare = Vector[dtype, line.dtype.width](*padding)
    return [dtype(line[first + step]) if 0 <= first + step < len(line) else spare for step in steps]


@cube
def store_round(line: Any, first: Any, team: Any, elements: Any) -> None:
    steps = range(0, team.size * team.items, team.size)
    if 0 <= first < len(line) - steps[-1]:
        for step, element in unroll(zip(steps, elements, strict=True)):
            line[first + step] = element
    else:
        for step, element in unroll(zip(steps, elements, strict=True)):
            if 0 <= first + step < len(line):
                line[first + step] = element
