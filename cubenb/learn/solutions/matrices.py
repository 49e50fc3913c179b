"""Solutions for lesson 10."""

import numpy as np

from cubenb.lang import *


@cube
def row_sums(x: Tensor[f32, 2], out: Tensor[f32]) -> None:
    total = 0.0
    for col in range(UNIT_POS, x.shape[1], CUBE_DIM):
        total += x[CUBE_POS, col]
    atomic_add(out, CUBE_POS, total)


@cube
def transpose(a: Tensor[f32, 2], out: Tensor[f32, 2]) -> None:
    tile = shared_array((16, 17), f32)  # The spare column spreads each column over the banks.
    y, x = UNIT_POS_Y, UNIT_POS_X
    row, col = CUBE_POS_Y * 16 + y, CUBE_POS_X * 16 + x
    if row < a.shape[0] and col < a.shape[1]:
        tile[y, x] = a[row, col]
    sync_cube()
    row, col = CUBE_POS_X * 16 + y, CUBE_POS_Y * 16 + x
    if row < out.shape[0] and col < out.shape[1]:
        out[row, col] = tile[x, y]


@cube
def cheapest(a: Tensor[f32, 2], b: Tensor[f32, 2], out: Tensor[f32, 2]) -> None:
    a_tile = shared_array((16, 16), f32)
    b_tile = shared_array((16, 16), f32)
    row, col = ABSOLUTE_POS_Y, ABSOLUTE_POS_X
    y, x = UNIT_POS_Y, UNIT_POS_X
    rows, inner, cols = a.shape[0], a.shape[1], b.shape[1]
    best = np.inf
    for start in range(0, inner, 16):
        a_tile[y, x] = a[row, start + x] if row < rows and start + x < inner else np.inf
        b_tile[y, x] = b[start + y, col] if start + y < inner and col < cols else np.inf
        sync_cube()
        for k in range(16):
            best = min(best, a_tile[y, k] + b_tile[k, x])
        sync_cube()
    if row < rows and col < cols:
        out[row, col] = best
