"""Reductions: each team folds a part of a line, and the parts' results are folded in turn."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cubenb.lang import UNIT_POS, Comptime, Vector, cube, unroll
from cubenb.ops.lines import Cut, as_lines, cut, in_memory_order, my_part, my_places
from cubenb.ops.operands import as_tensor, in_vectors, total_type, working_type
from cubenb.ops.teams import team_fold
from cubenb.runtime.tensor import Tensor, empty


class Fold(NamedTuple):
    """A reduction. Its state is a vector, since softmax needs two numbers."""

    dtype: Any
    start: tuple[Any, ...]
    take: Callable[..., Any]
    """From a vector of the input to a state."""
    combine: Callable[..., Any]
    """From two states to one."""


@cube
def fold_parts(lines: Tensor, out: Tensor, fold: Comptime[Any], span: int, team: Comptime[Any]) -> None:
    """Fold each part of `lines[i, j]` into `out[i, j, part]`."""
    index, part, first = my_part(lines, span, team)
    line = lines[index]
    state = Vector[fold.dtype, len(fold.start)](*fold.start)
    for done in range(0, span, team.size * team.items):
        for at in unroll(my_places(first + done, team)):
            if 0 <= at < len(line):
                state = fold.combine(state, fold.take(fold.dtype(line[at])))
    state = team_fold(state, fold.combine, team)
    if UNIT_POS % team.size == 0 and part < out.shape[2]:
        out[*index, part] = state


@cube
def lane_sum(lanes: Any) -> Any:
    return Vector[lanes[0].dtype, 1](np.sum(lanes))


@cube
def lane_max(lanes: Any) -> Any:
    return Vector[lanes[0].dtype, 1](np.max(lanes))


@cube
def unchanged(state: Any) -> Any:
    return state


@functools.cache
def adding(dtype: Any) -> Fold:
    return Fold(dtype, (0,), lane_sum, operator.add)


@functools.cache
def _maximising(dtype: Any) -> Fold:
    lowest = -np.inf if np.dtype(dtype).kind == "f" else int(np.iinfo(dtype).min)
    return Fold(dtype, (lowest,), lane_max, np.maximum)


@functools.cache
def _of_states(fold: Fold) -> Fold:
    return fold._replace(take=unchanged)


def part_states(lines: Tensor, fold: Fold, how: Cut) -> Tensor:
    """The state of each part, as lines. Neighbouring teams write neighbouring states."""
    outer, inner, _ = lines.shape
    width = len(fold.start)
    states = empty((how.parts, outer, inner * width), fold.dtype, lines.client)
    states = states.vectorized(width).transpose(1, 2, 0)
    how.launch(fold_parts, lines, states, fold)
    return states


def fold_lines(lines: Tensor, fold: Fold, out: Tensor) -> Tensor:
    """Fold whole lines of vectors into a dense tensor. Gives that as states, shaped (outer, inner, 1)."""
    while (how := cut(lines, fold.dtype)).parts > 1:
        lines, fold = part_states(lines, fold, how), _of_states(fold)
    states = out.reshape(*lines.shape[:2], len(fold.start)).vectorized(len(fold.start))
    how.launch(fold_parts, lines, states, fold)
    return states


def _reduce(x: Tensor, axes: list[int], keepdims: bool, fold: Fold, dtype: np.dtype) -> Tensor:
    shape = [1 if axis in axes else n for axis, n in enumerate(x.shape) if keepdims or axis not in axes]
    (lines,) = in_vectors(as_lines(x, axes))
    out = empty(shape, dtype, x.client)
    fold_lines(lines, fold, out)
    return out


def sum(x: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Tensor:
    """The sum over an axis, a tuple of axes or all of them, as `np.sum`."""
    x = as_tensor(x)
    result = total_type(x, dtype)
    return _reduce(x, in_memory_order(x, axis), keepdims, adding(working_type(result)), result)


def max(x: Any, axis: Any = None, *, keepdims: bool = False) -> Tensor:
    """The largest element over an axis, a tuple of axes or all of them, as `np.max`. NaN is passed on."""
    x = as_tensor(x)
    axes = in_memory_order(x, axis)
    if not all(x.shape[axis] for axis in axes):
        raise ValueError(f"an empty axis has no largest element, and this tensor's shape is {x.shape}")
    return _reduce(x, axes, keepdims, _maximising(working_type(x.dtype)), x.dtype)
