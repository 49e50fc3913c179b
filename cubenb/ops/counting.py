"""Histograms: each cube counts in shared memory, and adds its counts to the result at the end."""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from cubenb.lang import (
    CUBE_DIM,
    UNIT_POS,
    Comptime,
    atomic_add,
    bitcast,
    cube,
    f32,
    floor,
    i32,
    shared_array,
    sync_cube,
    unroll,
)
from cubenb.ops.folding import extreme, reduce
from cubenb.ops.lines import as_lines, cut, in_memory_order, load_round, my_part
from cubenb.ops.operands import as_tensor, ends_of, in_vectors, power_of_two, working_type
from cubenb.ops.recipes import remembered
from cubenb.runtime.tensor import Tensor, tensor, zeros

FEWEST_SHARED_BINS, MOST_SHARED_BINS = 256, 4096
MOST_REMEMBERED_BINS = 2**16


class Ruler(NamedTuple):
    """Even bins: `(value - low) * scale` is within `slack` of a value's true position among them."""

    low: np.float32
    scale: np.float32
    slack: np.float32


class Bins(NamedTuple):
    edges: np.ndarray
    lower: np.ndarray
    """Each bin's lower edge, in the type that the kernel compares."""
    highest: Any
    ruler: Ruler | None


@cube
def bin_by_ruler(value: Any, edges: Any, ruler: Any) -> Any:
    """Arithmetic finds the bin. So near an edge that rounding could mislead it, the edge itself decides."""
    position = (f32(value) - ruler.low) * ruler.scale
    whole = floor(position + 0.5)
    nearest = bitcast(whole + 2**23, i32) & 0x7FFFFF  # As i32(whole), which also has to think of NaN.
    below = position < whole
    if abs(position - whole) <= ruler.slack:
        below = nearest >= len(edges) or value < edges[nearest]
    return nearest - below


@cube
def bin_by_search(value: Any, edges: Any) -> Any:
    """The last bin whose lower edge is at most `value`."""
    low, high = 0, len(edges)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if edges[middle] <= value else (low, middle)
    return low


@cube
def count_parts(
    lines: Tensor,
    edges: Tensor,
    highest: Any,
    counts: Tensor,
    ruler: Any,
    shared_bins: Comptime[int],
    span: int,
    team: Comptime[Any],
) -> None:
    """`edges` has each bin's lower edge. Too many bins for shared memory are counted in `counts` itself."""
    if not all(lines.shape) or len(edges) == 0:
        return
    index, _, first = my_part(lines, span, team)
    line, lowest = lines[index], edges[0]
    own = shared_array(shared_bins, i32) if shared_bins else counts
    if shared_bins:
        for slot in range(UNIT_POS, shared_bins, CUBE_DIM):
            own[slot] = 0
        sync_cube()
    for done in range(0, span, team.size * team.items):
        loaded = load_round(line, first + done, team, edges.dtype, (0,))
        for item, lanes in unroll(enumerate(loaded)):
            for value in unroll(lanes):
                if first + done + item * team.size < len(line) and lowest <= value <= highest:
                    slot = bin_by_search(value, edges) if ruler is None else bin_by_ruler(value, edges, ruler)
                    atomic_add(own, min(max(slot, 0), len(own) - 1), 1)
    if shared_bins:
        sync_cube()
        for slot in range(UNIT_POS, len(edges), CUBE_DIM):
            if own[slot]:
                atomic_add(counts, slot, own[slot])


def _comparable(edges: np.ndarray, dtype: Any) -> tuple[np.ndarray, Any]:
    """Lower edges and the last edge in the data's type, such that comparisons turn out the same.

    Bins that no value of the type can reach are left off the end.
    """
    if np.dtype(dtype).kind == "f":
        with np.errstate(over="ignore"):
            near = edges.astype(dtype)
        lower = np.where(near < edges, np.nextafter(near, dtype(np.inf)), near)[:-1]
        return lower, near[-1] if near[-1] <= edges[-1] else np.nextafter(near[-1], dtype(-np.inf))
    least, most = ends_of(dtype)
    *lower_edges, last = edges.tolist()
    if last < least:
        return np.empty(0, dtype), None
    whole = [math.ceil(max(edge, least)) for edge in lower_edges if edge <= most]
    return np.array(whole, dtype), dtype(math.floor(min(last, most)))


def _ruler(edges: np.ndarray) -> Ruler | None:
    """None unless the bins are even, and wide enough for f32 arithmetic to tell them apart."""
    edges, bins = edges.astype("f8"), len(edges) - 1
    reach = max(abs(edges[0]), abs(edges[-1]))
    if not (reach < 1e30 and edges[-1] - edges[0] > 1e-25):
        return None
    scale = bins / (edges[-1] - edges[0])
    unevenness = np.abs((edges - edges[0]) * scale - np.arange(bins + 1)).max()
    slack = unevenness + 2**-21 * (reach * scale + bins)
    return Ruler(f32(edges[0]), f32(scale), f32(slack)) if slack < 0.25 else None


def _bins(sample: np.ndarray, bins: Any, range: Any) -> Bins:
    edges = np.histogram_bin_edges(sample, bins, range)
    if len(edges) < 2 or np.isnan(edges).any():
        raise ValueError(f"bins needs at least two edges, and no NaN, but is {bins!r}")
    return Bins(edges, *_comparable(edges, working_type(sample.dtype)), _ruler(edges))


@functools.lru_cache(maxsize=16, typed=True)
def _even_bins(dtype: np.dtype, count: int, *ends: Any) -> Bins:
    return _bins(np.empty(0, dtype), count, ends)


@remembered
def _count(x: Tensor, edges: Tensor, highest: Any, counts: Tensor, ruler: Ruler | None) -> Tensor:
    slots = max(power_of_two(len(edges)), FEWEST_SHARED_BINS)
    shared_bins = slots if slots <= min(MOST_SHARED_BINS, x.client.limits.max_shared_bytes // 4) else 0
    (lines,) = in_vectors(as_lines(x, in_memory_order(x, None)))
    cut(lines, i32).launch(count_parts, lines, edges, highest, counts, ruler, shared_bins)
    return counts


def histogram(x: Any, bins: Any = 10, range: Any = None) -> tuple[Tensor, np.ndarray]:
    """A tensor of i32 counts and an array of the bins' edges, as `np.histogram` gives them.

    `bins` is a number of even bins over `range`, or the edges. With neither edges nor a range, it waits for
    the data's own range.
    """
    x = as_tensor(x)
    if isinstance(bins, str):
        raise TypeError(
            f"bins is a number or a list of edges: np.histogram_bin_edges(x, {bins!r}) gives those"
        )
    dtype = np.dtype("u1") if x.dtype.kind == "b" else x.dtype
    if (
        isinstance(bins, int)
        and bins <= MOST_REMEMBERED_BINS
        and range is not None
        and all(map(np.isscalar, range))
    ):
        found = _even_bins(dtype, bins, *range)
    else:
        wanted = (np.minimum, np.maximum) if range is None and np.ndim(bins) == 0 and x.size else ()
        axes = in_memory_order(x, None)
        ends = [reduce(x, axes, False, extreme(working_type(dtype), end), dtype) for end in wanted]
        found = _bins(np.array([end.read() for end in ends], dtype), bins, range)
    counts = zeros(len(found.edges) - 1, "i4", x.client)
    if x.size and len(found.lower):
        _count(x, tensor(found.lower, client=x.client), found.highest, counts, found.ruler)
    return counts, found.edges.copy()
