"""Solutions for lesson 2."""

from cubenb.lang import *


@cube
def relu(x: Tensor[f32], out: Tensor[f32]) -> None:
    i = ABSOLUTE_POS
    if i < len(x):
        out[i] = max(x[i], 0)


@cube
def seating(cubes: Tensor[i32], units: Tensor[i32]) -> None:
    i = ABSOLUTE_POS
    if i < len(cubes):
        cubes[i] = CUBE_POS
        units[i] = UNIT_POS


@cube
def changes(x: Tensor[f32], out: Tensor[f32]) -> None:
    i = ABSOLUTE_POS
    if i < len(x):
        earlier = x[i - 1] if i > 0 else x[i]
        out[i] = x[i] - earlier
