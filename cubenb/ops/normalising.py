"""Softmax. The line's peak is subtracted first, so that no exponential overflows."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np

from cubenb.lang import Comptime, cube, exp
from cubenb.ops.folding import Fold, fold_lines, fold_part
from cubenb.ops.lines import SMALLEST_CUBE, Cut, as_lines, cut, load_round, my_part, side_by_side, store_round
from cubenb.ops.operands import as_tensor, cube_size, divide_up, in_vectors, power_of_two, working_type
from cubenb.ops.recipes import remembered
from cubenb.ops.teams import team_fold, team_of
from cubenb.runtime.tensor import Tensor, empty

USUAL_ITEMS = 4
MOST_HELD = 32
"""Numbers that a unit keeps in its registers."""
WIDEST_TEAM = 1024


@cube
def softmax_held(lines: Tensor, out: Tensor, dtype: Comptime[Any], span: int, team: Comptime[Any]) -> None:
    """A team holds a whole line in its registers, so memory is read once and written once."""
    if not all(lines.shape) or out.shape != lines.shape:
        return
    index, _, first = my_part(lines, span, team)
    held = load_round(lines[index], first, team, dtype, (-np.inf,))
    peak = team_fold(max([max(lanes) for lanes in held]), max, team)
    held = [exp(lanes - peak) for lanes in held]
    scale = 1 / team_fold(sum([sum(lanes) for lanes in held]), operator.add, team)
    store_round(out[index], first, team, [lanes * scale for lanes in held])


@cube
def weigh(state: Any, elements: Any, combine: Any) -> Any:
    """The state is a peak, which stays finite as -inf less -inf is NaN, and a sum relative to it."""
    peak = max(state[0], *[max(lanes) for lanes in elements])
    return state.dtype(peak, state[1] * exp(state[0] - peak) + sum([sum(exp(x - peak)) for x in elements]))


@cube
def merge(a: Any, b: Any) -> Any:
    peak = max(a[0], b[0])
    return a.dtype(peak, a[1] * exp(a[0] - peak) + b[1] * exp(b[0] - peak))


@cube
def softmax_parts(
    lines: Tensor, out: Tensor, weights: Any, fold: Comptime[Any], span: int, team: Comptime[Any]
) -> None:
    """For longer lines. `weights` has their peaks and totals, unless a team has a whole line to itself."""
    if not all(lines.shape) or out.shape != lines.shape:
        return
    index, _, first = my_part(lines, span, team)
    line, target = lines[index], out[index]
    peak, total = fold_part(line, first, span, fold, team) if weights is None else weights[*index, 0]
    scale, step = 1 / total, team.size * team.items
    for done in range(span - step, -1, -step):  # Backwards, since the end is still in the cache.
        held = load_round(line, first + done, team, fold.dtype, (0,))
        store_round(target, first + done, team, [exp(lanes - peak) * scale for lanes in held])


@functools.cache
def _weighing(dtype: Any) -> Fold:
    return Fold(dtype, (np.finfo(dtype).min, 0), (-np.inf,), weigh, merge)


def _held_by_one_team(lines: Tensor, dtype: Any) -> Cut | None:
    length, client = lines.shape[2], lines.client
    widest = 1 if side_by_side(lines) else cube_size(client, WIDEST_TEAM)
    usual = USUAL_ITEMS if lines.width != 1 else 2 * USUAL_ITEMS
    size = min(widest, power_of_two(divide_up(length, usual)))
    if 2 * size == SMALLEST_CUBE <= widest:
        size = SMALLEST_CUBE  # A cube that holds just one line waits for no other at its barriers.
    items = divide_up(length, size)
    if items * (lines.width or 1) > MOST_HELD:
        return None
    return Cut(team_of(client, size, items, dtype), 1, size * items)


@remembered
def _softmax(x: Tensor, axis: int) -> Tensor:
    out, dtype = empty(x.shape, x.dtype, x.client), working_type(x.dtype)
    if not out.size:
        return out
    lines, target = in_vectors(as_lines(x, [axis]), as_lines(out, [axis]))
    if how := _held_by_one_team(lines, dtype):
        how.launch(softmax_held, lines, target, dtype)
        return out
    how, fold, weights = cut(lines, dtype, WIDEST_TEAM), _weighing(dtype), None
    if how.parts > 1:
        how = cut(lines, dtype, usual_rounds=1)
        weights = fold_lines(lines, fold, empty((*lines.shape[:2], 2), dtype, x.client))
    how.launch(softmax_parts, lines, target, weights, fold)
    return out


def softmax(x: Any, axis: int = -1) -> Tensor:
    """`exp(x) / sum(exp(x))` along an axis of a float tensor."""
    x = as_tensor(x)
    if x.dtype.kind != "f":
        raise TypeError(f'softmax takes floats, not {x.dtype}: convert them with cb.tensor(x, "f4")')
    return _softmax(x, np.lib.array_utils.normalize_axis_index(axis, x.ndim))
