"""Dense copies of views, and so transposes."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence
from typing import Any

from cubenb.lang import (
    ABSOLUTE_POS,
    CUBE_DIM,
    CUBE_POS,
    UNIT_POS,
    Comptime,
    cube,
    shared_array,
    sync_cube,
    unroll,
)
from cubenb.ops.operands import as_tensor, cube_size, divide_up, working_type
from cubenb.ops.recipes import launch, remembered
from cubenb.ops.teams import unravel
from cubenb.runtime.tensor import Tensor, empty

TILE = 32
FEWEST_FOR_TILES = 8
"""Along each of the two axes. With fewer, most of a tile would be empty."""


@cube
def copy_elements(source: Tensor, out: Tensor) -> None:
    """One unit for each element."""
    if ABSOLUTE_POS < out.size:
        index = unravel(ABSOLUTE_POS, out.shape)
        out[index] = source[index]


@cube
def copy_tiles(source: Tensor, out: Tensor, side: Comptime[int], dtype: Comptime[Any]) -> None:
    """Read a tile down its columns and write it along its rows, so that both run along memory."""
    if not all(source.shape):
        return
    tile = shared_array((side, side + 1), dtype)  # The spare column spreads a column over all the banks.
    height, width = source.shape[-2:]
    grid = *source.shape[:-2], (height + side - 1) // side, (width + side - 1) // side
    *batch, tile_row, tile_column = unravel(CUBE_POS, grid)
    matrix, target, top, left = source[*batch, ...], out[*batch, ...], tile_row * side, tile_column * side
    cells = [divmod(first + UNIT_POS, side) for first in range(0, side * side, CUBE_DIM)]
    for x, y in unroll(cells):
        tile[y, x] = dtype(matrix[min(top + y, height - 1), min(left + x, width - 1)])
    sync_cube()
    for y, x in unroll(cells):
        if top + y < target.shape[0] and left + x < target.shape[1]:
            target[top + y, left + x] = tile[y, x]


@remembered
def dense_copy(x: Tensor) -> Tensor:
    out = empty(x.shape, x.dtype, x.client)
    if not out.size:
        return out
    shape = [extent for extent, _ in x.region.runs()] or [1]
    source, target, units = x.reshape(shape), out.reshape(shape), cube_size(x.client)
    *others, last = range(len(shape))
    nearest = min(range(len(shape)), key=lambda axis: abs(source.strides[axis]))
    if nearest == last or min(shape[nearest], shape[last]) < FEWEST_FOR_TILES:
        launch(copy_elements.over(out.size), source, target)
        return out
    others.remove(nearest)
    source, target = (view.transpose(*others, nearest, last) for view in (source, target))
    *batch, height, width = source.shape
    tiles = math.prod(batch) * divide_up(height, TILE) * divide_up(width, TILE)
    launch(copy_tiles.over(tiles * units, units), source, target, TILE, working_type(x.dtype))
    return out


def reshaped(x: Tensor, shape: Sequence[int]) -> Tensor:
    """A view under another shape, of a copy if the strides allow no other."""
    with contextlib.suppress(ValueError):
        return x.reshape(shape)
    return dense_copy(x).reshape(shape)


def transpose(x: Any, axes: Sequence[int] | None = None) -> Tensor:
    """A dense copy with the axes in the order given, or reversed. `x.T` is the same as a view."""
    x = as_tensor(x)
    return dense_copy(x.T if axes is None else x.transpose(axes))
