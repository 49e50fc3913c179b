"""Running sums: total each part, scan the totals, and then scan each part from what precedes it."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from cubenb.lang import Comptime, Vector, cube, unroll
from cubenb.ops.copying import reshaped
from cubenb.ops.folding import adding, empty_states, part_states
from cubenb.ops.lines import as_lines, cut, load_round, my_part, store_round
from cubenb.ops.operands import as_tensor, in_vectors, total_type, working_type
from cubenb.ops.recipes import remembered
from cubenb.ops.teams import team_scan
from cubenb.runtime.tensor import Tensor, empty

WIDEST_TEAM = 32
USUAL_ROUNDS = 1


@cube
def running(lanes: Any) -> Any:
    sums = lanes.copy()
    for lane in unroll(range(1, len(lanes))):
        sums[lane] += sums[lane - 1]
    return sums


@cube
def scan_parts(
    lines: Tensor, out: Tensor, ends: Any, dtype: Comptime[Any], span: int, team: Comptime[Any]
) -> None:
    """`ends[i, j, part]` is the running sum at the end of each part, or None if lines have one part."""
    if not all(lines.shape) or out.shape != lines.shape:
        return
    index, part, first = my_part(lines, span, team)
    line, target = lines[index], out[index]
    carry = dtype(0)
    if ends is not None and 0 < part < ends.shape[2]:
        carry = ends[*index, part - 1][0]
    for done in range(0, span, team.size * team.items):
        sums = [running(lanes) for lanes in load_round(line, first + done, team, dtype, (0,))]
        before, totals = team_scan(Vector[dtype, team.items](*[lanes[-1] for lanes in sums]), team)
        for item in unroll(range(team.items)):
            sums[item] = carry + before[item] + sums[item]
            carry += totals[item]
        store_round(target, first + done, team, sums)


def _scan_lines(lines: Tensor, out: Tensor, dtype: Any) -> None:
    how = cut(lines, dtype, WIDEST_TEAM, USUAL_ROUNDS)
    ends = None
    if how.parts > 1:
        ends = empty_states(lines, adding(dtype), how.parts)
        _scan_lines(part_states(lines, adding(dtype), how), ends, dtype)
    how.launch(scan_parts, lines, out, ends, dtype)


@remembered
def _scan(x: Tensor, axis: int | None, dtype: np.dtype) -> Tensor:
    if axis is None or not x.ndim:
        x = reshaped(x, [x.size])
    axes = [np.lib.array_utils.normalize_axis_index(axis or 0, x.ndim)]
    out = empty(x.shape, dtype, x.client)
    if out.size:
        lines, target = in_vectors(as_lines(x, axes), as_lines(out, axes))
        _scan_lines(lines, target, working_type(dtype))
    return out


def cumsum(x: Any, axis: int | None = None, dtype: Any = None) -> Tensor:
    """The running sum along an axis, or else of the flattened tensor, as `np.cumsum`."""
    x = as_tensor(x)
    return _scan(x, None if axis is None else operator.index(axis), total_type(x, dtype))
