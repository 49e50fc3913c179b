"""Solutions for lesson 1."""

from cubenb.lang import *


@cube
def squares(out: Tensor[i32]) -> None:
    i = UNIT_POS
    out[i] = i * i


@cube
def crossfade(t: f32, a: Tensor[f32], b: Tensor[f32], out: Tensor[f32]) -> None:
    i = UNIT_POS
    out[i] = (1 - t) * a[i] + t * b[i]


@cube
def backwards(x: Tensor[f32], out: Tensor[f32]) -> None:
    i = UNIT_POS
    out[i] = x[len(x) - 1 - i]
