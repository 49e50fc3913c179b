"""Solutions for lesson 6."""

from cubenb.lang import *


@cube
def pass_left(x: Tensor[f32]) -> None:
    start = CUBE_POS * CUBE_DIM
    value = x[start + (UNIT_POS + 1) % CUBE_DIM]
    sync_cube()  # It orders global memory too, within the cube.
    x[start + UNIT_POS] = value


@cube
def gossip(x: Tensor[f32], rounds: i32, out: Tensor[f32]) -> None:
    ring = shared_array(CUBE_DIM, f32)
    value = x[ABSOLUTE_POS]
    for _ in range(rounds):
        ring[UNIT_POS] = value
        sync_cube()  # All have written, so it is safe to read.
        value += ring[(UNIT_POS + 1) % CUBE_DIM]
        sync_cube()  # All have read, so it is safe to write again.
    out[ABSOLUTE_POS] = value


@cube
def window_sums(x: Tensor[f32], out: Tensor[f32]) -> None:
    tile = shared_array(CUBE_DIM + 3, f32)
    i, u = ABSOLUTE_POS, UNIT_POS
    tile[u] = x[i] if i < len(x) else 0.0
    if u < 3:
        tile[u + CUBE_DIM] = x[i + CUBE_DIM] if i + CUBE_DIM < len(x) else 0.0
    sync_cube()
    if i < len(x):
        out[i] = tile[u] + tile[u + 1] + tile[u + 2] + tile[u + 3]
