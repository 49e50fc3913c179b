"""Solutions for lesson 3."""

from cubenb.lang import *


@cube
def folded(x: Tensor[f32], out: Tensor[f32]) -> None:
    i = ABSOLUTE_POS
    if i < len(x):
        out[i] = x[i] + 1


@cube
def grid_stride(x: Tensor[f32], out: Tensor[f32]) -> None:
    for i in range(ABSOLUTE_POS, len(x), CUBE_COUNT * CUBE_DIM):
        out[i] = 2 * x[i]


@cube
def downsample(x: Tensor[f32], width: i32, out: Tensor[f32]) -> None:
    i = ABSOLUTE_POS
    if i < len(out):
        start = i * width
        stop = min(start + width, len(x))
        total = 0.0
        for j in range(start, stop):
            total += x[j]
        out[i] = total / (stop - start)
