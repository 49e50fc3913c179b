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

    @property
    def shape(self) -> tuple[int, int]:
        return 4 * self.down * self.tall, 4 * self.across * self.wide


TILINGS = [Tiling(16, 16, 2, 2, 16), Tiling(16, 16, 1, 1, 16), Tiling(8, 8, 1, 1, 8)]
"""The largest is the fastest, if the result has enough tiles to fill the card."""
BUSY_CUBES = 256
THIN = 8
"""A result with fewer rows or columns would leave a tile nearly empty."""
TILE_SPAN, THIN_SPAN, LONGEST_SPAN = 1024, 256, 2**14
"""The least and the most of the inner axis for one job. A longer axis is split, and the parts are summed."""


@cube
def lanes_of(vectors: Any) -> Any:
    return vectors.dtype.width


@cube
def matrix_of(stack: Any, batch: Any) -> Any:
    """An axis of length 1 is broadcast."""
    return stack[*[min(at, extent - 1) for at, extent in zip(batch, stack.shape[:-2], strict=True)], ...]


@cube
def load_four(matrix: Any, row: Any, quad: Any, dtype: Any) -> Any:
    """Four neighbours in a row, or the nearest that exist. It is one load if elements have four lanes."""
    (height, length), count = matrix.shape, 4 // lanes_of(matrix)
    line = matrix[min(max(row, 0), height - 1)]
    elements = [line[min(max(quad * count + k, 0), length - 1)] for k in range(count)]
    return Vector[dtype, 4](*[dtype(lane) for lanes in elements for lane in lanes])


@cube
def store_four(matrix: Any, row: Any, quad: Any, lanes: Any) -> None:
    height, length = matrix.shape
    width = lanes_of(matrix)
    for k in unroll(range(4 // width)):
        at = quad * (4 // width) + k
        if 0 <= row < height and 0 <= at < length:
            matrix[row, at] = lanes if width == 4 else lanes[k]


@cube
def twisted(lanes: Any) -> Any:
    """Neighbours swapped. A sum and its factor then sit in registers of different banks."""
    return lanes.dtype(lanes[1], lanes[0], lanes[3], lanes[2])


@cube
def my_cells(depth: Any, quads: Any) -> Any:
    """The rows and columns of a slab that this unit fetches."""
    return [divmod(first + UNIT_POS, quads) for first in range(0, depth * quads, CUBE_DIM)]


@cube
def my_seat(across: Any) -> Any:
    """This unit's row and column in the cube. Shared memory serves 32 units fastest as a zigzag of 4 by 8."""
    row, column = divmod(UNIT_POS // 32, across // 8)
    return row * 4 + UNIT_POS // 16 % 2 * 2 + UNIT_POS % 2, column * 8 + UNIT_POS // 2 % 8


@cube
def multiply_tiles(
    a: Tensor, b: Tensor, out: Tensor, span: int, dtype: Comptime[Any], t: Comptime[Any]
) -> None:
    """`out[part] = a.T @ b` over one part of the inner axis. With `a` transposed, both are read by rows."""
    if not all(a.shape) or not all(b.shape):
        return
    quad, quads_a, quads_b = Vector[dtype, 4], t.down * t.tall, t.across * t.wide
    slab_a = shared_array((t.depth, quads_a), quad)
    slab_b = shared_array((t.depth, quads_b), quad)
    cells_a, cells_b = my_cells(t.depth, quads_a), my_cells(t.depth, quads_b)
    y, x = my_seat(t.across)

    height, width = out.shape[-2], out.shape[-1] * lanes_of(out)
    grid = *out.shape[:-2], (height - 1) // t.shape[0] + 1, (width - 1) // t.shape[1] + 1
    part, *batch, tile_row, tile_column = unravel(CUBE_POS, grid)
    left, right = matrix_of(a, batch), matrix_of(b, batch)
    top, first = tile_row * quads_a, tile_column * quads_b

    # The first slab takes the ragged rest of the inner axis, so that the loop has no tests in it.
    start, stop = part * span, min((part + 1) * span, len(left))
    steps = (stop - start + t.depth - 1) // t.depth
    at = stop - steps * t.depth
    next_a = [load_four(left, at + k, top + q, dtype) if at + k >= start else quad(0) for k, q in cells_a]
    next_b = [load_four(right, at + k, first + q, dtype) if at + k >= start else quad(0) for k, q in cells_b]
    sums = [[quad(0) for _ in range(t.wide)] for _ in range(4 * t.tall)]
    for _ in range(steps):
        for (k, q), lanes in unroll(zip(cells_a, next_a, strict=True)):
            slab_a[k, q] = lanes
        for (k, q), lanes in unroll(zip(cells_b, next_b, strict=True)):
            slab_b[k, q] = twisted(lanes)
        at += t.depth  # The next slabs travel during the arithmetic on these.
        next_a = [load_four(left, at + k, top + q, dtype) for k, q in cells_a]
        next_b = [load_four(right, at + k, first + q, dtype) for k, q in cells_b]
        sync_cube()
        for k in unroll(range(t.depth)):
            column = [lane for i in range(t.tall) for lane in slab_a[k, y + i * t.down]]
            row = [twisted(slab_b[k, x + j * t.across]) for j in range(t.wide)]
            sums = [[fma(column[i], row[j], sums[i][j]) for j in range(t.wide)] for i in range(4 * t.tall)]
        sync_cube()
    result = out[part, *batch]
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


def _tiling(out: Tensor, inner: int, dtype: Any) -> Tiling | None:
    *batch, height, width = out.shape
    chosen = None
    for tiling in TILINGS if min(height, width) >= THIN else ():
        rows, columns = tiling.shape
        shared = tiling.depth * (rows + columns) * np.dtype(dtype).itemsize
        units = tiling.down * tiling.across
        if shared <= out.client.limits.max_shared_bytes and units <= cube_size(out.client, units):
            chosen, tiles = tiling, math.prod(batch) * divide_up(height, rows) * divide_up(width, columns)
            if (
                tiles * divide_up(inner, 4 * TILE_SPAN) >= BUSY_CUBES
                and 2 * height > rows
                and 2 * width > columns
            ):
                break
    return chosen


def _split(out: Tensor, inner: int, wanted_parts: int, shortest: int, grain: int) -> tuple[int, Tensor]:
    """How much of the inner axis a job takes, and where the partial products go."""
    span = min(max(divide_up(inner, wanted_parts), shortest), LONGEST_SPAN)
    most_parts = out.client.limits.max_binding_bytes // (out.size * max(out.dtype.itemsize, 4))
    parts = max(min(divide_up(inner, span), most_parts), 1)
    partial = out[None] if parts == 1 else empty((parts, *out.shape), working_type(out.dtype), out.client)
    return divide_up(inner, parts * grain) * grain, partial


def _along_rows(x: Tensor) -> Tensor:
    return in_vectors(x if abs(x.strides[-1]) == 1 else dense_copy(x))[0]


def _multiply(a: Tensor, b: Tensor, out: Tensor) -> None:
    client, dtype, inner = out.client, working_type(out.dtype), a.shape[-1]
    if tiling := _tiling(out, inner, dtype):
        *batch, height, width = out.shape
        tiles = math.prod(batch) * divide_up(height, tiling.shape[0]) * divide_up(width, tiling.shape[1])
        units, flipped = tiling.down * tiling.across, a.transpose(*range(a.ndim - 2), -1, -2)
        span, partial = _split(out, inner, divide_up(BUSY_UNITS // 4, tiles * units), TILE_SPAN, tiling.depth)
        launcher = multiply_tiles.over(len(partial) * tiles * units, units)
        launch(launcher, _along_rows(flipped), _along_rows(b), *in_vectors(partial), span, dtype, tiling)
    else:
        larger = a.strides[-1] if out.shape[-2] >= out.shape[-1] else b.strides[-2]
        size = 1 if abs(larger) >= THIN else min(cube_size(client, 32), power_of_two(divide_up(inner, 8)))
        span, partial = _split(out, inner, divide_up(BUSY_UNITS, out.size * size), THIN_SPAN, size)
        launcher = multiply_thin.over(partial.size * size, cube_size(client))
        launch(launcher, a, b, partial, span, dtype, team_of(client, size, 1, dtype))
    if len(partial) > 1:
        fold_lines(in_vectors(as_lines(partial, [0]))[0], adding(dtype), out)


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
