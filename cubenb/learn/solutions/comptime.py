"""Solutions for lesson 9."""

from cubenb.lang import *


@cube
def polynomial(coefficients: Comptime[tuple], x: Tensor[f32], out: Tensor[f32]) -> None:
    i = ABSOLUTE_POS
    if i < len(x):
        point, value = x[i], 0.0
        for coefficient in coefficients:
            value = value * point + coefficient
        out[i] = value


@cube
def leaky(x: Tensor[Vector[f32, 4]], out: Tensor[Vector[f32, 4]]) -> None:
    i = ABSOLUTE_POS
    if i < len(x):
        v = x[i]
        out[i] = maximum(v, v / 10)


@cube
def medians(x: Tensor[f32, 2], width: Comptime[int], out: Tensor[f32]) -> None:
    i = ABSOLUTE_POS
    if i < len(x):
        row = local_array(width, f32)
        for j in range(width):
            row[j] = x[i, j]
        for _ in range(width):
            for j in range(width - 1):
                if row[j] > row[j + 1]:
                    row[j], row[j + 1] = row[j + 1], row[j]
        out[i] = row[width // 2]
