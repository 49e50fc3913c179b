"""Classic kernels, all correct, each with a launch and NumPy's answer.

Comments say how to break them. `mutant A: race` takes that line's barrier or guard away, or replaces the line
with what follows an arrow. The findings of that kind must then name exactly the lines marked `names A`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cubenb.lang import *


@dataclass
class Case:
    """A launch, and what some of its arguments, by number, hold afterwards."""

    cube_count: int | tuple
    cube_dim: int | tuple
    args: tuple
    expected: dict
    normalise: Callable = np.asarray
    """Applied to each result, where the order of its elements is left open."""


CLASSICS = {}


def case_for(*kernels):
    def register(make):
        for kernel in kernels:
            CLASSICS[kernel.name] = kernel, lambda: make(np.random.default_rng(7))
        return make

    return register


def floats(rng, *shape):
    return rng.random(shape, np.float32)


def ints(rng, high, *shape):
    return rng.integers(0, high, shape, np.int32)


def zeros(*shape, dtype="f4"):
    return np.zeros(shape, dtype)


# Maps and stencils


@cube
def axpy(a, x, y):
    i = ABSOLUTE_POS
    if i < len(y):  # mutant A: out-of-bounds
        y[i] += a * x[i]  # names A


@cube
def grid_stride_axpy(a, x, y):
    for first in range(0, len(y), CUBE_COUNT * CUBE_DIM):
        i = first + ABSOLUTE_POS
        if i < len(y):  # mutant A: out-of-bounds
            y[i] += a * x[i]  # names A


@case_for(axpy)
def axpy_case(rng, cubes=16):
    x, y = floats(rng, 1000), floats(rng, 1000)
    return Case(cubes, 64, (2.0, x, y), {2: y + 2 * x})


case_for(grid_stride_axpy)(lambda rng: axpy_case(rng, cubes=3))


@cube
def outer_sum(a, b, out):
    row, column = ABSOLUTE_POS_Y, ABSOLUTE_POS_X
    if row < len(a):  # mutant A: out-of-bounds
        left = a[row]  # names A
        if column < len(b):  # mutant B: out-of-bounds
            out[row, column] = left + b[column]  # names A B


@case_for(outer_sum)
def _(rng):
    a, b = floats(rng, 13), floats(rng, 21)
    return Case((3, 2), (8, 8), (a, b, zeros(13, 21)), {2: a[:, None] + b})


@cube
def adjacent_difference(x, out):
    i = ABSOLUTE_POS
    if i < len(x):
        before = 0.0
        if i > 0:  # mutant A: out-of-bounds
            before = x[i - 1]  # names A
        out[i] = x[i] - before


@case_for(adjacent_difference)
def _(rng):
    x = floats(rng, 150)
    return Case(3, 64, (x, zeros(150)), {1: np.diff(x, prepend=0)})


@cube
def stencil_with_halo(x, out):
    tile = shared_array(CUBE_DIM + 2, f32)
    i, t = ABSOLUTE_POS, UNIT_POS
    tile[t + 1] = x[i] if i < len(x) else 0.0  # names A
    if t < 2:
        j = CUBE_POS * CUBE_DIM - 1 + t * (CUBE_DIM + 1)
        tile[t * (CUBE_DIM + 1)] = x[j] if 0 <= j < len(x) else 0.0  # names A
    sync_cube()  # mutant A: race
    if i < len(x):  # mutant B: out-of-bounds
        out[i] = tile[t] + tile[t + 1] + tile[t + 2]  # names A B


@case_for(stencil_with_halo)
def _(rng):
    x = floats(rng, 150)
    return Case(3, 64, (x, zeros(150)), {1: np.convolve(x, np.ones(3), "same")})


@cube
def box_blur(image, out):
    tile = shared_array((10, 10), f32)
    top, left = CUBE_POS_Y * 8 - 1, CUBE_POS_X * 8 - 1
    for k in range(UNIT_POS, 100, CUBE_DIM):
        row, column = top + k // 10, left + k % 10
        inside = 0 <= row < image.shape[0] and 0 <= column < image.shape[1]
        tile[k // 10, k % 10] = image[row, column] if inside else 0.0  # names A
    sync_cube()  # mutant A: race
    total = 0.0
    for dy in range(3):
        for dx in range(3):
            total += tile[UNIT_POS_Y + dy, UNIT_POS_X + dx]  # names A
    if ABSOLUTE_POS_Y < out.shape[0] and ABSOLUTE_POS_X < out.shape[1]:  # mutant B: out-of-bounds
        out[ABSOLUTE_POS_Y, ABSOLUTE_POS_X] = total / 9  # names B


@case_for(box_blur)
def _(rng):
    image = floats(rng, 13, 21)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 1), (3, 3))
    return Case((3, 2), (8, 8), (image, zeros(13, 21)), {1: windows.mean(axis=(2, 3))})


@cube
def convolve(x, taps, out):
    weights = shared_array(5, f32)
    if UNIT_POS < 5:  # mutant B: out-of-bounds
        weights[UNIT_POS] = taps[UNIT_POS]  # names A B
    sync_cube()  # mutant A: race
    i = ABSOLUTE_POS
    if i < len(out):
        total = 0.0
        for k in range(5):
            total += weights[k] * x[i + k]  # names A
        out[i] = total


@case_for(convolve)
def _(rng):
    x, taps = floats(rng, 104), floats(rng, 5)
    return Case(2, 64, (x, taps, zeros(100)), {2: np.correlate(x, taps)})


@cube
def heat_in_global_memory(u, steps):
    t = UNIT_POS
    for _ in range(steps):
        mean = (u[CUBE_POS, (t + 1) % CUBE_DIM] + u[CUBE_POS, (t - 1) % CUBE_DIM]) / 2  # names A B
        sync_cube()  # mutant A: race
        u[CUBE_POS, t] = mean  # names A B
        sync_cube()  # mutant B: race


@case_for(heat_in_global_memory)
def _(rng):
    u = after = floats(rng, 3, 64)
    for _ in range(4):
        after = (np.roll(after, 1, axis=1) + np.roll(after, -1, axis=1)) / 2
    return Case(3, 64, (u, 4), {0: after})


@cube
def game_of_life(board, steps):
    cells = shared_array((8, 8), i32)
    y, x = UNIT_POS_Y, UNIT_POS_X
    alive = board[y, x]
    for _ in range(steps):
        cells[y, x] = alive  # names A B
        sync_cube()  # mutant A: race
        around = -alive
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                around += cells[(y + dy) % 8, (x + dx) % 8]  # names A B
        alive = 1 if around == 3 or (around == 2 and alive == 1) else 0
        sync_cube()  # mutant B: race
    board[y, x] = alive


@case_for(game_of_life)
def _(rng):
    board = after = ints(rng, 2, 8, 8)
    for _ in range(3):
        around = sum(np.roll(after, (dy, dx), (0, 1)) for dy in (-1, 0, 1) for dx in (-1, 0, 1)) - after
        after = (around == 3) | ((around == 2) & (after == 1))
    return Case(1, (8, 8), (board, 3), {0: after})


@cube
def mandelbrot(counts):
    row, column = ABSOLUTE_POS_Y, ABSOLUTE_POS_X
    cx, cy = (column - 16) * 32, (row - 8) * 32
    x = y = n = 0
    while n < 40 and x * x + y * y <= 4 * 256 * 256:
        x, y = (x * x - y * y) // 256 + cx, 2 * x * y // 256 + cy
        n += 1
    if row < counts.shape[0] and column < counts.shape[1]:  # mutant A: out-of-bounds
        counts[row, column] = n  # names A


@case_for(mandelbrot)
def _(rng):
    counts = zeros(15, 22, dtype="i4")
    cy, cx = (np.indices(counts.shape) - [[[8]], [[16]]]) * 32
    x = y = n = counts.astype("i8")
    for _ in range(40):
        going = x * x + y * y <= 4 * 256 * 256
        x, y = np.where(going, [(x * x - y * y) // 256 + cx, 2 * x * y // 256 + cy], [x, y])
        n = n + going
    return Case((3, 2), (8, 8), (counts,), {0: n})


# Moving data


@cube
def reverse_each_cube(x):
    tile = shared_array(CUBE_DIM, f32)
    tile[UNIT_POS] = x[ABSOLUTE_POS]  # names A
    sync_cube()  # mutant A: race
    x[ABSOLUTE_POS] = tile[CUBE_DIM - 1 - UNIT_POS]  # names A


@case_for(reverse_each_cube)
def _(rng):
    x = floats(rng, 192)
    return Case(3, 64, (x,), {0: x.reshape(3, 64)[:, ::-1].ravel()})


@cube
def reverse_in_place(x):
    i = ABSOLUTE_POS
    if i < len(x) // 2:  # mutant A: race -> if i < len(x):
        j = len(x) - 1 - i
        x[i], x[j] = x[j], x[i]  # names A


@case_for(reverse_in_place)
def _(rng):
    x = floats(rng, 101)
    return Case(2, 64, (x,), {0: x[::-1]})


@cube
def tiled_transpose(a, out):
    tile = shared_array((8, 9), f32)
    y, x = UNIT_POS_Y, UNIT_POS_X
    if ABSOLUTE_POS_Y < a.shape[0] and ABSOLUTE_POS_X < a.shape[1]:  # mutant B: out-of-bounds
        tile[y, x] = a[ABSOLUTE_POS_Y, ABSOLUTE_POS_X]  # names A B
    sync_cube()  # mutant A: race
    row, column = CUBE_POS_X * 8 + y, CUBE_POS_Y * 8 + x
    if row < out.shape[0] and column < out.shape[1]:  # mutant C: uninitialised
        out[row, column] = tile[x, y]  # names A C


@case_for(tiled_transpose)
def _(rng):
    a = floats(rng, 13, 21)
    return Case((3, 2), (8, 8), (a, zeros(21, 13)), {1: a.T})


# Reductions


@cube
def tree_sum(x, sums):
    partial = shared_array(CUBE_DIM, f32)
    t = UNIT_POS
    partial[t] = x[ABSOLUTE_POS] if ABSOLUTE_POS < len(x) else 0.0  # names A
    sync_cube()  # mutant A: race
    stride = CUBE_DIM // 2
    while stride > 0:
        if t < stride:
            partial[t] += partial[t + stride]  # names A B
        sync_cube()  # mutant B: race
        stride //= 2
    if t == 0:
        sums[CUBE_POS] = partial[0]


@cube
def interleaved_sum(x, sums):
    partial = shared_array(CUBE_DIM, f32)
    t = UNIT_POS
    partial[t] = x[ABSOLUTE_POS] if ABSOLUTE_POS < len(x) else 0.0  # names A
    for level in unroll(range(6)):
        sync_cube()  # mutant A: race
        if t % (2 << level) == 0:
            partial[t] += partial[t + (1 << level)]  # names A
    if t == 0:  # mutant B: race
        sums[CUBE_POS] = partial[t]  # names B


@cube
def plane_then_cube_sum(x, sums):
    partial = shared_array(CUBE_DIM // PLANE_DIM_MIN, f32)
    total = plane_sum(x[ABSOLUTE_POS] if ABSOLUTE_POS < len(x) else 0.0)
    if plane_elect():
        partial[PLANE_POS] = total  # names A
    sync_cube()  # mutant A: race
    if UNIT_POS == 0:
        total = 0.0
        for plane in range(CUBE_DIM // PLANE_DIM):
            total += partial[plane]  # names A
        sums[CUBE_POS] = total


@case_for(tree_sum, interleaved_sum, plane_then_cube_sum)
def _(rng):
    x = floats(rng, 150)
    return Case(3, 64, (x, zeros(3)), {1: np.add.reduceat(x, [0, 64, 128])})


@cube
def shuffle_sum(x, out):
    total = x[ABSOLUTE_POS] if ABSOLUTE_POS < len(x) else 0
    offset = PLANE_DIM // 2
    while offset > 0:
        total += plane_shuffle_down(total, offset)
        offset //= 2
    if UNIT_POS_PLANE == 0:
        atomic_add(out, 0, total)  # mutant A: race -> out[0] += total; names A


@case_for(shuffle_sum)
def _(rng):
    x = ints(rng, 100, 150)
    return Case(3, 64, (x, zeros(1, dtype="i4")), {1: [x.sum()]})


@cube
def dot_product(x, y, out):
    partial = shared_array(CUBE_DIM, f32)
    total = 0.0
    for i in range(ABSOLUTE_POS, len(x), CUBE_COUNT * CUBE_DIM):
        total += x[i] * y[i]
    partial[UNIT_POS] = total  # names A
    sync_cube()  # mutant A: race
    if UNIT_POS == 0:
        for t in range(1, CUBE_DIM):
            total += partial[t]  # names A
        atomic_add(out, 0, total)  # mutant B: race -> out[0] += total; names B


@case_for(dot_product)
def _(rng):
    x, y = floats(rng, 1000), floats(rng, 1000)
    return Case(3, 32, (x, y, zeros(1)), {2: [x @ y]})


@cube
def largest(x, out):
    if ABSOLUTE_POS < len(x):
        value = x[ABSOLUTE_POS]
        atomic_max(out, 0, value)  # mutant A: race -> out[0] = max(out[0], value); names A


@case_for(largest)
def _(rng):
    x = ints(rng, 10**6, 150)
    return Case(3, 64, (x, zeros(1, dtype="i4")), {1: [x.max()]})


@cube
def product_by_compare_exchange(x, out):
    if ABSOLUTE_POS < len(x):
        factor = x[ABSOLUTE_POS]
        seen = atomic_load(out, 0)  # mutant A: race -> seen = out[0]; names A
        while True:
            met = atomic_compare_exchange(out, 0, seen, seen * factor)  # names A
            if met == seen:
                break
            seen = met


@case_for(product_by_compare_exchange)
def _(rng):
    x = ints(rng, 50, 40).astype("u4") * 2 + 1
    return Case(3, 16, (x, np.ones(1, "u4")), {1: [x.prod(dtype="u4")]})


@cube
def softmax(x, out):
    scratch = shared_array(CUBE_DIM, f32)
    value = x[CUBE_POS, UNIT_POS]
    scratch[UNIT_POS] = value  # names A
    sync_cube()  # mutant A: race
    top = value
    for t in range(CUBE_DIM):
        top = max(top, scratch[t])  # names A B
    sync_cube()  # mutant B: race
    scratch[UNIT_POS] = exp(value - top)  # names B C
    sync_cube()  # mutant C: race
    total = 0.0
    for t in range(CUBE_DIM):
        total += scratch[t]  # names C
    out[CUBE_POS, UNIT_POS] = exp(value - top) / total


@case_for(softmax)
def _(rng):
    x = floats(rng, 3, 32)
    return Case(3, 32, (x, zeros(3, 32)), {1: np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)})


# Scans and sorts


@cube
def hillis_steele_scan(x, out):
    sums = shared_array(CUBE_DIM, i32)
    t = UNIT_POS
    sums[t] = x[CUBE_POS, t]  # names A
    offset = 1
    while offset < CUBE_DIM:
        sync_cube()  # mutant A: race
        left = sums[t - offset] if t >= offset else 0  # names A B
        sync_cube()  # mutant B: race
        sums[t] += left  # names A B
        offset *= 2
    out[CUBE_POS, t] = sums[t]


@cube
def blelloch_scan(x, out):
    tree = shared_array(CUBE_DIM, i32)
    t = UNIT_POS
    tree[t] = x[CUBE_POS, t]  # names A
    stride = 1
    while stride < CUBE_DIM:
        sync_cube()  # mutant A: race
        if (t + 1) % (2 * stride) == 0:
            tree[t] += tree[t - stride]  # names A
        stride *= 2
    if t == CUBE_DIM - 1:
        tree[t] = 0
    while stride > 1:
        stride //= 2
        if (t + 1) % (2 * stride) == 0:
            tree[t - stride], tree[t] = tree[t], tree[t] + tree[t - stride]  # names A B
        sync_cube()  # mutant B: race
    out[CUBE_POS, t] = tree[t] + x[CUBE_POS, t]  # names B


@cube
def plane_scan(x, out):
    totals = shared_array(CUBE_DIM // PLANE_DIM_MIN, i32)
    running = plane_inclusive_sum(x[CUBE_POS, UNIT_POS])
    if UNIT_POS_PLANE == PLANE_DIM - 1:  # mutant B: race
        totals[PLANE_POS] = running  # names A B
    sync_cube()  # mutant A: race
    for plane in range(PLANE_POS):
        running += totals[plane]  # names A
    out[CUBE_POS, UNIT_POS] = running


@case_for(hillis_steele_scan, blelloch_scan, plane_scan)
def _(rng):
    x = ints(rng, 100, 3, 64)
    return Case(3, 64, (x, np.zeros_like(x)), {1: x.cumsum(axis=1)})


@cube
def bitonic_sort(x):
    keys = shared_array(CUBE_DIM, f32)
    t = UNIT_POS
    keys[t] = x[CUBE_POS, t]  # names A
    sync_cube()  # mutant A: race
    for stage in range(1, 7):
        for level in range(stage - 1, -1, -1):
            partner = t ^ (1 << level)
            if partner > t:
                a, b = keys[t], keys[partner]  # names A
                if (a > b) == (t & (1 << stage) == 0):
                    keys[t], keys[partner] = b, a  # names A
            sync_cube()
    x[CUBE_POS, t] = keys[t]


@cube
def odd_even_sort(x):
    row = x[CUBE_POS]
    for turn in range(CUBE_DIM):
        i = 2 * UNIT_POS + turn % 2
        if i + 1 < len(row):  # mutant B: out-of-bounds
            row[i], row[i + 1] = min(row[i], row[i + 1]), max(row[i], row[i + 1])  # names A B
        sync_cube()  # mutant A: race


@cube
def rank_sort(x):
    mine = x[CUBE_POS, UNIT_POS]
    rank = 0
    for t in range(CUBE_DIM):
        other = x[CUBE_POS, t]  # names A
        if other < mine or (other == mine and t < UNIT_POS):
            rank += 1
    sync_cube()  # mutant A: race
    x[CUBE_POS, rank] = mine  # names A


@case_for(bitonic_sort, odd_even_sort, rank_sort)
def _(rng):
    x = floats(rng, 3, 64)
    return Case(3, 64, (x,), {0: np.sort(x)})


# Scatters


@cube
def histogram(x, bins):
    if ABSOLUTE_POS < len(x):
        atomic_add(bins, x[ABSOLUTE_POS], 1)  # mutant A: race -> bins[x[ABSOLUTE_POS]] += 1; names A


@cube
def private_histogram(x, bins):
    own = shared_array(16, i32)
    t = UNIT_POS
    if t < 16:
        own[t] = 0  # names A
    sync_cube()  # mutant A: race
    if ABSOLUTE_POS < len(x):
        atomic_add(own, x[ABSOLUTE_POS], 1)  # mutant C: race -> own[x[ABSOLUTE_POS]] += 1; names A B C
    sync_cube()  # mutant B: race
    if t < 16:
        count = own[t]  # names B
        atomic_add(bins, t, count)  # mutant D: race -> bins[t] += count; names D


@case_for(histogram, private_histogram)
def _(rng):
    x = ints(rng, 16, 150)
    return Case(3, 64, (x, zeros(16, dtype="i4")), {1: np.bincount(x, minlength=16)})


@cube
def compact(x, count, out):
    if ABSOLUTE_POS < len(x) and x[ABSOLUTE_POS] > 0.5:
        slot = atomic_add(count, 0, 1)  # mutant A: race -> slot = count[0] = count[0] + 1; names A
        out[slot] = x[ABSOLUTE_POS]  # names A


@case_for(compact)
def _(rng):
    x = floats(rng, 150)
    kept = {1: [(x > 0.5).sum()], 2: np.sort(np.where(x > 0.5, x, 0))}
    return Case(3, 64, (x, zeros(1, dtype="i4"), zeros(150)), kept, np.sort)


# Linear algebra and physics


@cube
def naive_matmul(a, b, out):
    row, column = ABSOLUTE_POS_Y, ABSOLUTE_POS_X
    if row < out.shape[0] and column < out.shape[1]:  # mutant A: out-of-bounds
        total = 0.0
        for k in range(a.shape[1]):
            total += a[row, k] * b[k, column]  # names A
        out[row, column] = total  # names A


@cube
def tiled_matmul(a, b, out):
    left, right = shared_array((CUBE_DIM_X, CUBE_DIM_X), f32), shared_array((CUBE_DIM_X, CUBE_DIM_X), f32)
    row, column, y, x = ABSOLUTE_POS_Y, ABSOLUTE_POS_X, UNIT_POS_Y, UNIT_POS_X
    total = 0.0
    for first in range(0, a.shape[1], CUBE_DIM_X):
        left[y, x] = a[row, first + x] if row < a.shape[0] and first + x < a.shape[1] else 0.0  # names A B
        right[y, x] = b[first + y, column] if first + y < len(b) and column < b.shape[1] else 0.0  # names A B
        sync_cube()  # mutant A: race
        for k in range(CUBE_DIM_X):
            total += left[y, k] * right[k, x]  # names A B
        sync_cube()  # mutant B: race
    if row < out.shape[0] and column < out.shape[1]:  # mutant C: out-of-bounds
        out[row, column] = total  # names C


@case_for(naive_matmul, tiled_matmul)
def _(rng):
    a, b = floats(rng, 13, 19), floats(rng, 19, 21)
    return Case((3, 2), (8, 8), (a, b, zeros(13, 21)), {2: a @ b})


@cube
def sparse_matvec(starts, columns, values, x, out):
    row = ABSOLUTE_POS
    if row < len(out):  # mutant A: out-of-bounds
        total = 0.0
        for k in range(starts[row], starts[row + 1]):  # names A
            total += values[k] * x[columns[k]]
        out[row] = total  # names A


@case_for(sparse_matvec)
def _(rng):
    matrix, x = floats(rng, 50, 40) * (floats(rng, 50, 40) < 0.2), floats(rng, 40)
    rows, columns = matrix.nonzero()
    starts = np.searchsorted(rows, np.arange(51)).astype("i4")
    return Case(2, 32, (starts, columns.astype("i4"), matrix[rows, columns], x, zeros(50)), {4: matrix @ x})


@cube
def tiled_nbody(places, forces):
    tile = shared_array(CUBE_DIM, f32)
    here, force = places[ABSOLUTE_POS], 0.0
    for first in range(0, len(places), CUBE_DIM):
        tile[UNIT_POS] = places[first + UNIT_POS]  # names A B
        sync_cube()  # mutant A: race
        for k in range(CUBE_DIM):
            gap = tile[k] - here  # names A B
            force += gap / (gap * gap + 0.5)
        sync_cube()  # mutant B: race
    forces[ABSOLUTE_POS] = force


@case_for(tiled_nbody)
def _(rng):
    places = floats(rng, 96)
    gaps = places.astype("f8") - places[:, None]
    return Case(3, 32, (places, zeros(96)), {1: (gaps / (gaps * gaps + 0.5)).sum(axis=1)})
