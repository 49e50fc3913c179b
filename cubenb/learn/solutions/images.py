"""Solutions for lesson 5."""

from cubenb.lang import *


@cube
def greyscale(image: Tensor[f32, 3], out: Tensor[f32, 2]) -> None:
    row, col = ABSOLUTE_POS_Y, ABSOLUTE_POS_X
    if row < out.shape[0] and col < out.shape[1]:
        out[row, col] = 0.3 * image[row, col, 0] + 0.6 * image[row, col, 1] + 0.1 * image[row, col, 2]


@cube
def quarter_turn(image: Tensor[f32, 2], out: Tensor[f32, 2]) -> None:
    row, col = ABSOLUTE_POS_Y, ABSOLUTE_POS_X
    if row < out.shape[0] and col < out.shape[1]:
        out[row, col] = image[image.shape[0] - 1 - col, row]


@cube
def dilate(image: Tensor[f32, 2], out: Tensor[f32, 2]) -> None:
    row, col = ABSOLUTE_POS_Y, ABSOLUTE_POS_X
    height, width = image.shape
    if row < height and col < width:
        best = image[row, col]
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                best = max(best, image[clamp(row + dy, 0, height - 1), clamp(col + dx, 0, width - 1)])
        out[row, col] = best
