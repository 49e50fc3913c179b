"""Histograms: each cube counts in shared memory, and adds its counts to the result at the end."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from cubenb.lang import (
    CUBE_DIM,
    UNIT_POS,
    Comptime,
    Vector,
    atomic_add,
    cube,
    f32,
    i32,
    shared_array,
    sync_cube,
    unroll,
)
from cubenb.ops.folding import Fold, fold_lines
from cubenb.ops.lines import as_lines, cut, in_memory_order, my_part, my_places
from cubenb.ops.operands import as_tensor, in_vectors, power_of_two, working_type
from cubenb.runtime.tensor import Tensor, empty, tensor, zeros

MOST_SHARED_BINS = 4096


class Ruler(NamedTuple):
    """Even bins: `(value - low) * scale` is within `slack` of a value's true position among them."""

    low: np.float32
    scale: np.float32
    slack: np.float32


@cube
def bin_by_ruler(value: Any, edges: Any, ruler: Any) -> Any:
    """Arithmetic finds the bin. So near an edge that rounding could mislead it, the edge itself decides."""
    position = (f32(value) - ruler.low) * ruler.scale
    nearest = min(i32(position + 0.5), len(edges) - 1)
    if abs(position - nearest) > ruler.slack:
        return nearest - (position < nearest)
    return nearest - (value < edges[nearest])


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
    index, _, first = my_part(lines, span, team)
    line, lowest = lines[index], edges[0]
    own = shared_array(shared_bins, i32) if shared_bins else counts
    if shared_bins:
        for slot in range(UNIT_POS, shared_bins, CUBE_DIM):
            own[slot] = 0
        sync_cube()
    for done in range(0, span, team.size * team.items):
        places = my_places(first + done, team)
        loaded = [line[at] if 0 <= at < len(line) else line.dtype(0) for at in places]
        for at, lanes in unroll(zip(places, loaded, strict=True)):
            for value in unroll(edges.dtype(lanes)):
                if at < len(line) and lowest <= value <= highest:
                    slot = bin_by_search(value, edges) if ruler is None else bin_by_ruler(value, edges, ruler)
                    atomic_add(own, slot, 1)
    if shared_bins:
        sync_cube()
        for slot in range(UNIT_POS, len(edges), CUBE_DIM):
            if own[slot]:
                atomic_add(counts, slot, own[slot])


@cube
def lane_ends(lanes: Any) -> Any:
    return Vector[lanes[0].dtype, 2](np.min(lanes), np.max(lanes))


@cube
def wider(a: Any, b: Any) -> Any:
    return a.dtype(np.minimum(a[0], b[0]), np.maximum(a[1], b[1]))


def _ends_of_type(dtype: Any) -> tuple[Any, Any]:
    return (-math.inf, math.inf) if np.dtype(dtype).kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def _comparable(edges: np.ndarray, dtype: Any) -> tuple[np.ndarray, Any]:
    """Lower edges and the last edge in the data's type, such that comparisons turn out the same.

    Bins that no value of the type can reach are left off the end.
    """
    if np.dtype(dtype).kind == "f":
        with np.errstate(over="ignore"):
            near = edges.astype(dtype)
        lower = np.where(near < edges, np.nextafter(near, dtype(np.inf)), near)[:-1]
        return lower, near[-1] if near[-1] <= edges[-1] else np.nextafter(near[-1], dtype(-np.inf))
    least, most = _ends_of_type(dtype)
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


def histogram(x: Any, bins: Any = 10, range: Any = None) -> tuple[Tensor, np.ndarray]:
    """A tensor of i32 counts and an array of the bins' edges, both exactly as `np.histogram` gives them.

    `bins` is a number of even bins over `range`, or the edges. With neither edges nor a range, it waits for
    the data's own range.
    """
    x = as_tensor(x)
    if isinstance(bins, str):
        raise TypeError(f"bins is a number or a list of edges: np.histogram_bin_edges(x, {bins!r}) gives those")
    (lines,) = in_vectors(as_lines(x, in_memory_order(x, None)))
    dtype, sample = working_type(x.dtype), np.empty(0, "u1" if x.dtype.kind == "b" else x.dtype)
    if range is None and np.ndim(bins) == 0 and x.size:
        ends = Fold(dtype, _ends_of_type(dtype)[::-1], lane_ends, wider)
        sample = fold_lines(lines, ends, empty(2, sample.dtype, x.client)).read().ravel()
    edges = np.histogram_bin_edges(sample, bins, range)
    if len(edges) < 2 or np.isnan(edges).any():
        raise ValueError(f"bins needs at least two edges, and no NaN, but is {bins!r}")
    counts = zeros(len(edges) - 1, "i4", x.client)
    lower, highest = _comparable(edges, dtype)
    if x.size and len(lower):
        _count(lines, lower, highest, _ruler(edges), counts)
    return counts, edges


def _count(lines: Tensor, lower: np.ndarray, highest: Any, ruler: Ruler | None, counts: Tensor) -> None:
    client, slots = lines.client, max(power_of_two(len(lower)), 256)
    shared_bins = slots if slots <= min(MOST_SHARED_BINS, client.limits.max_shared_bytes // 4) else 0
    edges = tensor(lower, client=client)
    cut(lines, i32).launch(count_parts, lines, edges, highest, counts, ruler, shared_bins)
