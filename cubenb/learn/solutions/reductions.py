"""Solutions for lesson 7."""

import numpy as np

from cubenb.lang import *


@cube
def block_max(x: Tensor[f32], out: Tensor[f32]) -> None:
    tile = shared_array(CUBE_DIM, f32)
    i, u = ABSOLUTE_POS, UNIT_POS
    tile[u] = x[i] if i < len(x) else -np.inf
    half = CUBE_DIM // 2
    while half > 0:
        sync_cube()
        if u < half:
            tile[u] = max(tile[u], tile[u + half])
        half //= 2
    if u == 0:
        out[CUBE_POS] = tile[0]


@cube
def tally(votes: Tensor[i32], counts: Tensor[i32]) -> None:
    i = ABSOLUTE_POS
    if i < len(votes):
        atomic_add(counts, votes[i], 1)


@cube
def count_positive(x: Tensor[f32], count: Tensor[i32]) -> None:
    i = ABSOLUTE_POS
    found = plane_sum(1 if i < len(x) and x[i] > 0 else 0)
    if plane_elect():
        atomic_add(count, 0, found)


@cube
def dot_product(a: Tensor[f32], b: Tensor[f32], out: Tensor[f32]) -> None:
    tile = shared_array(CUBE_DIM, f32)
    i, u = ABSOLUTE_POS, UNIT_POS
    tile[u] = a[i] * b[i] if i < len(a) else 0.0
    half = CUBE_DIM // 2
    while half > 0:
        sync_cube()
        if u < half:
            tile[u] += tile[u + half]
        half //= 2
    if u == 0:
        atomic_add(out, 0, tile[0])
