"""Matrix products. A cube makes a tile of the result, and each unit keeps its share in registers."""

from __future__ import annotations

import math
import operator
from typing import Any, NamedTuple

import numpy as np

from cubenb.lang import (
    ABSOLUTE_POS,
    CUBE_DIM,
    CUBE_POS,
    UNIT_POS,
    Comptime,
    Vector,
    cube,
    fma,
    shared_array,
    sync_cube,
    unroll,
)
from cubenb.ops.copying import dense_copy
from cubenb.ops.folding import adding, fold_lines
from cubenb.ops.lines import as_lines
from cubenb.ops.operands import (
    BUSY_UNITS,
    as_tensor,
    cube_size,
    divide_up,
    in_vectors,
    power_of_two,
    working_type,
)
from cubenb.ops.recipes import launch, remembered
from cubenb.ops.teams import team_fold, team_of, unravel
from cubenb.runtime.tensor import Tensor, empty, zeros


class Tiling(NamedTuple):
    """A cube of `down` by `across` units, each of which makes `tall` by `wide` blocks of 4 by 4."""

    down: int
    across: int
    tall: int
    wide: int
    depth: int
    """How much of the inner axis is in shared memory at a time."""
    stages: int = 2
    """With two, the next slabs arrive while these are in use, which saves a barrier."""
    zigzag: bool = True
    deep: bool = False
    pad: int = 0
    prefetch: bool = True
    burst: int = 0
    clamp: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return 4 * self.down * self.tall, 4 * self.across * self.wide


TILINGS = [Tiling(16, 16, 2, 2, 8), Tiling(16, 16, 1, 1, 16), Tiling(8, 8, 1, 1, 8)]
"""The largest is the fastest, if the result has enough tiles to fill the card."""
BUSY_CUBES = 256
THIN = 8
"""A result with fewer rows or columns would leave a tile nearly empty."""
SHORTEST_SPAN, LONGEST_SPAN = 256, 2**14
"""Of the inner axis, for one unit. A longer axis is split, and the partial products are summed."""
PRETRANSPOSE = True


@cube
def matrix_of(stack: Any, batch: Any) -> Any:
    """An axis of length 1 is broadcast."""
    return stack[*[min(at, extent - 1) for at, extent in zip(batch, stack.shape[:-2], strict=True)], ...]


@cube
def load_four(matrix: Any, row: Any, quad: Any, dtype: Any, clamp: Any) -> Any:
    """Four neighbours in a row, with zeros outside the matrix. It is one load if elements have four lanes."""
    height, length = matrix.shape
    count = 4 // matrix.dtype.width
    lanes: list[Any] = []
    for at in unroll([quad * count + k for k in range(count)]):
        if clamp:
            got = matrix[min(max(row, 0), height - 1), min(max(at, 0), length - 1)]
            lanes.extend(got if clamp == 2 or row < height else matrix.dtype(0))
        else:
            lanes.extend(matrix[row, at] if 0 <= row < height and 0 <= at < length else matrix.dtype(0))
    return dtype(Vector[matrix.dtype.dtype, 4](*lanes))


@cube
def store_four(matrix: Any, row: Any, quad: Any, lanes: Any) -> Any:
    height, length = matrix.shape
    width = matrix.dtype.width
    for k in unroll(range(4 // width)):
        at = quad * (4 // width) + k
        if 0 <= row < height and 0 <= at < length:
            matrix[row, at] = lanes if width == 4 else lanes[k]


@cube
def my_slots(depth: Any, quads: Any, deep: Any) -> Any:
    """Which elements of a slab this unit fetches."""
    if deep:
        return [divmod(first + UNIT_POS, depth)[::-1] for first in range(0, depth * quads, CUBE_DIM)]
    return [divmod(first + UNIT_POS, quads) for first in range(0, depth * quads, CUBE_DIM)]


@cube
def multiply_tiles(
    a: Tensor, b: Tensor, out: Tensor, span: int, dtype: Comptime[Any], t: Comptime[Any]
) -> None:
    """`out[part] = a.T @ b` over one part of the inner axis. With `a` transposed, both are read by rows."""
    if not all(a.shape) or not all(b.shape):
        return
    quads_down, quads_across, quad = t.down * t.tall, t.across * t.wide, Vector[dtype, 4]
    slabs_a = shared_array((t.stages, t.depth, quads_down + t.pad), quad)
    slabs_b = shared_array((t.stages, t.depth, quads_across), quad)
    slots_a, slots_b = my_slots(t.depth, quads_down, t.deep), my_slots(t.depth, quads_across, False)

    height, width = out.shape[-2], out.shape[-1] * out.dtype.width
    grid = *out.shape[:-2], (height - 1) // t.shape[0] + 1, (width - 1) // t.shape[1] + 1
    part, *batch, tile_row, tile_column = unravel(CUBE_POS, grid)
    left, right, result = matrix_of(a, batch), matrix_of(b, batch), out[part, *batch]
    top, first, start = tile_row * quads_down, tile_column * quads_across, part * span
    if t.zigzag:
        plane_row, plane_column = divmod(UNIT_POS // 32, t.across // 8)
        y, x = plane_row * 4 + UNIT_POS // 16 % 2 * 2 + UNIT_POS % 2, plane_column * 8 + UNIT_POS // 2 % 8
    else:
        y, x = divmod(UNIT_POS, t.across)

    sums = [[quad(0) for _ in range(t.wide)] for _ in range(4 * t.tall)]
    next_a = [load_four(left, start + k, top + q, dtype, t.clamp) for k, q in slots_a]
    next_b = [load_four(right, start + k, first + q, dtype, t.clamp) for k, q in slots_b]
    for step in range(span // t.depth):
        stage = step % t.stages
        if not t.prefetch:
            next_a = [
                load_four(left, start + step * t.depth + k, top + q, dtype, t.clamp) for k, q in slots_a
            ]
            next_b = [
                load_four(right, start + step * t.depth + k, first + q, dtype, t.clamp) for k, q in slots_b
            ]
        for (k, q), lanes in unroll(zip(slots_a, next_a, strict=True)):
            slabs_a[stage, k, q] = lanes
        for (k, q), lanes in unroll(zip(slots_b, next_b, strict=True)):
            slabs_b[stage, k, q] = lanes
        sync_cube()
        ahead = start + (step + 1) * t.depth
        if t.prefetch:
            next_a = [load_four(left, ahead + k, top + q, dtype, t.clamp) for k, q in slots_a]
            next_b = [load_four(right, ahead + k, first + q, dtype, t.clamp) for k, q in slots_b]
        for k in range(t.depth) if t.burst else unroll(range(t.depth)):
            column = [lane for i in range(t.tall) for lane in slabs_a[stage, k, i * t.down + y]]
            row = [slabs_b[stage, k, j * t.across + x] for j in range(t.wide)]
            sums = [[fma(column[i], row[j], sums[i][j]) for j in range(t.wide)] for i in range(4 * t.tall)]
        if t.stages == 1:
            sync_cube()
    for i in unroll(range(4 * t.tall)):
        for j in unroll(range(t.wide)):
            store_four(result, (top + i // 4 * t.down + y) * 4 + i % 4, first + j * t.across + x, sums[i][j])


@cube
def multiply_thin(
    a: Tensor, b: Tensor, out: Tensor, span: int, dtype: Comptime[Any], team: Comptime[Any]
) -> None:
    """`out[part] = a @ b` over one part of the inner axis, with a team for each element."""
    job, member = divmod(ABSOLUTE_POS, team.size)
    part, *batch, i, j = unravel(job, out.shape)
    row, column = matrix_of(a, batch)[i], matrix_of(b, batch)[:, j]
    total = dtype(0)
    for k in range(part * span + member, min((part + 1) * span, len(row)), team.size):
        total = fma(dtype(row[k]), dtype(column[k]), total)
    total = team_fold(total, operator.add, team)
    if member == 0 and part < len(out):
        out[part, *batch, i, j] = total


def _tiling(out: Tensor, dtype: Any) -> Tiling | None:
    *batch, height, width = out.shape
    chosen = None
    for tiling in TILINGS if min(height, width) >= THIN else ():
        rows, columns = tiling.shape
        shared = tiling.stages * tiling.depth * (rows + columns) * np.dtype(dtype).itemsize
        units = tiling.down * tiling.across
        if shared <= out.client.limits.max_shared_bytes and units <= cube_size(out.client, units):
            chosen, tiles = tiling, math.prod(batch) * divide_up(height, rows) * divide_up(width, columns)
            if tiles >= BUSY_CUBES and 2 * height > rows and 2 * width > columns:
                break
    return chosen


def _split(out: Tensor, inner: int, jobs: int, busy: int, grain: int) -> tuple[int, Tensor]:
    """How much of the inner axis a job takes, and where the partial products go."""
    span = min(max(divide_up(inner, divide_up(busy, jobs)), SHORTEST_SPAN), LONGEST_SPAN)
    most_parts = out.client.limits.max_binding_bytes // (out.size * max(out.dtype.itemsize, 4))
    parts = max(min(divide_up(inner, span), most_parts), 1)
    partial = out[None] if parts == 1 else empty((parts, *out.shape), working_type(out.dtype), out.client)
    return divide_up(inner, parts * grain) * grain, partial


def _along_rows(x: Tensor) -> Tensor:
    return in_vectors(x if abs(x.strides[-1]) == 1 else dense_copy(x))[0]


def _multiply(a: Tensor, b: Tensor, out: Tensor) -> None:
    client, dtype, inner = out.client, working_type(out.dtype), a.shape[-1]
    if tiling := _tiling(out, dtype):
        *batch, height, width = out.shape
        tiles = math.prod(batch) * divide_up(height, tiling.shape[0]) * divide_up(width, tiling.shape[1])
        span, partial = _split(out, inner, tiles, BUSY_CUBES, tiling.depth)
        units, flipped = tiling.down * tiling.across, a.transpose(*range(a.ndim - 2), -1, -2)
        left = flipped.vectorized(1) if tiling.deep else _along_rows(flipped)
        launcher = multiply_tiles.over(len(partial) * tiles * units, units)
        launch(launcher, left, _along_rows(b), *in_vectors(partial), span, dtype, tiling)
    else:
        larger = a.strides[-1] if out.shape[-2] >= out.shape[-1] else b.strides[-2]
        size = 1 if abs(larger) >= THIN else min(cube_size(client, 32), power_of_two(divide_up(inner, 8)))
        span, partial = _split(out, inner, out.size * size, BUSY_UNITS, size)
        launcher = multiply_thin.over(partial.size * size, cube_size(client))
        launch(launcher, a, b, partial, span, dtype, team_of(client, size, 1, dtype))
    if len(partial) > 1:
        fold_lines(*in_vectors(as_lines(partial, [0])), adding(dtype), out)


def _shape_of_product(a: Tensor, b: Tensor) -> tuple[int, ...]:
    return *np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *a.shape[-2:-1], *b.shape[1:][-1:]


@remembered
def _product(a: Tensor, b: Tensor) -> Tensor:
    out = empty(_shape_of_product(a, b), a.dtype, a.client)
    if out.size:
        batch, b = np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), b[:, None] if b.ndim == 1 else b
        a, b = (x[(None,) * (len(batch) + 2 - x.ndim)] for x in (a, b))
        _multiply(a, b, out.reshape(*batch, a.shape[-2], b.shape[-1]))
    return out


def matmul(a: Any, b: Any) -> Tensor:
    """`a @ b`, as `np.matmul`: for matrices, vectors, and stacks of matrices that broadcast."""
    client = next((one.client for one in (a, b) if isinstance(one, Tensor)), None)
    a, b = as_tensor(a, client), as_tensor(b, client)
    if a.dtype != b.dtype:
        raise TypeError(
            f"matmul takes one dtype, not {a.dtype} and {b.dtype}: convert with cb.tensor(x, dtype)"
        )
    if a.client is not b.client:
        raise ValueError(f"a is on {a.client!r}, but b is on {b.client!r}: use cb.tensor(b, client=a.client)")
    if not a.ndim or not b.ndim or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise ValueError(
            f"the shapes {a.shape} and {b.shape} don't meet: a's rows must be as long as b's columns"
        )
    if not a.shape[-1]:
        return zeros(_shape_of_product(a, b), a.dtype, a.client)
    return _product(a, b)
