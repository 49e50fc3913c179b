"""Solutions for lesson 8."""

from cubenb.lang import *


@cube
def records(x: Tensor[f32], out: Tensor[f32]) -> None:
    tile = shared_array(CUBE_DIM, f32)
    i, u = ABSOLUTE_POS, UNIT_POS
    best = x[i] if i < len(x) else 0.0  # Any padding will do, since values only travel to the right.
    step = 1
    while step < CUBE_DIM:
        tile[u] = best
        sync_cube()
        if u >= step:
            best = max(best, tile[u - step])
        sync_cube()
        step *= 2
    if i < len(x):
        out[i] = best


@cube
def compact(x: Tensor[f32], ranks: Tensor[i32], out: Tensor[f32]) -> None:
    i = ABSOLUTE_POS
    if i < len(x) and x[i] > 0:
        out[ranks[i] - 1] = x[i]


@cube
def plane_scan(x: Tensor[i32], out: Tensor[i32]) -> None:
    totals = shared_array(CUBE_DIM // PLANE_DIM_MIN, i32)
    i = ABSOLUTE_POS
    running = plane_inclusive_sum(x[i] if i < len(x) else 0)
    if UNIT_POS_PLANE == PLANE_DIM - 1:
        totals[PLANE_POS] = running
    sync_cube()
    for plane in range(PLANE_POS):
        running += totals[plane]
    if i < len(x):
        out[i] = running
