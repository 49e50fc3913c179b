"""Solutions for lesson 11."""

from cubenb.lang import *


@cube
def life(board: Tensor[i32, 2], out: Tensor[i32, 2]) -> None:
    row, col = ABSOLUTE_POS_Y, ABSOLUTE_POS_X
    height, width = board.shape
    if row < height and col < width:
        alive = board[row, col]
        neighbours = -alive
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                neighbours += board[(row + dy) % height, (col + dx) % width]
        out[row, col] = neighbours == 3 or (neighbours == 2 and alive == 1)


@cube
def ripple(now: Tensor[f32, 2], other: Tensor[f32, 2]) -> None:
    row, col = ABSOLUTE_POS_Y, ABSOLUTE_POS_X
    height, width = now.shape
    if 0 < row < height - 1 and 0 < col < width - 1:
        here = now[row, col]
        pull = now[row - 1, col] + now[row + 1, col] + now[row, col - 1] + now[row, col + 1] - 4 * here
        other[row, col] = 2 * here - other[row, col] + pull / 4
    elif row < height and col < width:
        other[row, col] = 0
