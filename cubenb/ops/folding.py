"""Reductions: each team folds a part of a line, and the parts' results are folded in turn."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cubenb.lang import UNIT_POS, Comptime, Vector, cube, unroll
from cubenb.ops.lines import Cut, as_lines, cut, in_memory_order, load_round, my_part
from cubenb.ops.operands import as_tensor, ends_of, in_vectors, total_type, working_type
from cubenb.ops.recipes import remembered
from cubenb.ops.teams import team_fold
from cubenb.runtime.tensor import Tensor, empty, zeros


class Fold(NamedTuple):
    """A reduction. Its state is a vector, since softmax needs two numbers."""

    dtype: Any
    start: tuple[Any, ...]
    """The state of no elements."""
    padding: tuple[Any, ...]
    """An element that changes nothing."""
    take: Callable[..., Any]
    """From a state, a list of elements and `combine`, to the next state."""
    combine: Callable[..., Any]
    """From two states to one."""


@cube
def fold_part(line: Any, first: Any, span: Any, fold: Any, team: Any) -> Any:
    """The state of a team's part, which all its units get."""
    state = Vector[fold.dtype, len(fold.start)](*fold.start)
    for done in range(0, span, team.size * team.items):
        state = fold.take(state, load_round(line, first + done, team, fold.dtype, fold.padding), fold.combine)
    return team_fold(state, fold.combine, team)


@cube
def fold_parts(lines: Tensor, out: Tensor, fold: Comptime[Any], span: int, team: Comptime[Any]) -> None:
    """Fold each part of `lines[i, j]` into `out[i, j, part]`."""
    if not all(lines.shape):
        return  # From here on, the compiler can prove most indices right, and drops their checks.
    index, part, first = my_part(lines, span, team)
    state = fold_part(lines[index], first, span, fold, team)
    if UNIT_POS % team.size == 0 and part < out.shape[2]:
        out[*index, part] = state


@cube
def take_states(state: Any, states: Any, combine: Any) -> Any:
    for other in unroll(states):
        state = combine(state, other)
    return state


@cube
def take_numbers(state: Any, elements: Any, combine: Any) -> Any:
    lanes = take_states(elements[0], elements[1:], combine)
    return combine(state, take_states(lanes[0], list(lanes)[1:], combine))


@functools.cache
def adding(dtype: Any) -> Fold:
    return Fold(dtype, (0,), (0,), take_numbers, operator.add)


@functools.cache
def extreme(dtype: Any, combine: Any) -> Fold:
    """For `np.minimum` or `np.maximum`."""
    neutral = (ends_of(dtype)[combine is np.minimum],)
    return Fold(dtype, neutral, neutral, take_numbers, combine)


@functools.cache
def _of_states(fold: Fold) -> Fold:
    return fold._replace(padding=fold.start, take=take_states)


def empty_states(lines: Tensor, fold: Fold, parts: int) -> Tensor:
    """Room for a state for each part, as lines. Neighbouring teams get neighbouring places."""
    (outer, inner, _), width = lines.shape, len(fold.start)
    return empty((parts, outer, inner * width), fold.dtype, lines.client).vectorized(width).transpose(1, 2, 0)


def part_states(lines: Tensor, fold: Fold, how: Cut) -> Tensor:
    states = empty_states(lines, fold, how.parts)
    how.launch(fold_parts, lines, states, fold)
    return states


def fold_lines(lines: Tensor, fold: Fold, out: Tensor) -> Tensor:
    """Fold whole lines of vectors into a dense tensor. Gives that as states, shaped (outer, inner, 1)."""
    while (how := cut(lines, fold.dtype)).parts > 1:
        lines, fold = part_states(lines, fold, how), _of_states(fold)
    states = out.reshape(*lines.shape[:2], len(fold.start)).vectorized(len(fold.start))
    how.launch(fold_parts, lines, states, fold)
    return states


@remembered
def reduce(x: Tensor, axes: tuple[int, ...], keepdims: bool, fold: Fold, dtype: np.dtype) -> Tensor:
    out = empty(_shape_without(x, axes, keepdims), dtype, x.client)
    if out.size:
        fold_lines(in_vectors(as_lines(x, axes))[0], fold, out)
    return out


def _shape_without(x: Tensor, axes: tuple[int, ...], keepdims: bool) -> list[int]:
    return [1 if axis in axes else n for axis, n in enumerate(x.shape) if keepdims or axis not in axes]


def sum(x: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Tensor:
    """The sum over an axis, a tuple of axes or all of them, as `np.sum`."""
    x = as_tensor(x)
    axes, result = in_memory_order(x, axis), total_type(x, dtype)
    if not x.size:
        return zeros(_shape_without(x, axes, keepdims), result, x.client)
    return reduce(x, axes, keepdims, adding(working_type(result)), result)


def max(x: Any, axis: Any = None, *, keepdims: bool = False) -> Tensor:
    """The largest element over an axis, a tuple of axes or all of them, as `np.max`. NaN is passed on."""
    x = as_tensor(x)
    axes = in_memory_order(x, axis)
    if not x.size and not all(x.shape[axis] for axis in axes):
        raise ValueError(f"an empty axis has no largest element, and this tensor's shape is {x.shape}")
    return reduce(x, axes, keepdims, extreme(working_type(x.dtype), np.maximum), x.dtype)
