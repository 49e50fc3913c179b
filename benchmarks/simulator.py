"""The simulator's rate, with checks on, beside Numba's CUDA simulator; and its memory at 16 million units.

Run `python -m benchmarks simulator`. It needs numba, and no GPU.
"""

import os
import statistics
import time
import tracemalloc

import numpy as np

import cubenb as cb
from cubenb.lang import *

os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
from numba import cuda, float32

TILE = 16


@cube
def axpy(a, x, y):
    i = ABSOLUTE_POS
    if i < len(y):
        y[i] += a * x[i]


@cube
def watched_axpy(a, x, y):
    """The same, with an index that doesn't let the simulator rule out races beforehand."""
    i = CUBE_POS * CUBE_DIM + UNIT_POS
    if i < len(y):
        y[i] += a * x[i]


@cube
def matmul(a, b, out):
    left, right = shared_array((TILE, TILE), f32), shared_array((TILE, TILE), f32)
    row, column, y, x = ABSOLUTE_POS_Y, ABSOLUTE_POS_X, UNIT_POS_Y, UNIT_POS_X
    total = 0.0
    for first in range(0, a.shape[1], TILE):
        left[y, x] = a[row, first + x]
        right[y, x] = b[first + y, column]
        sync_cube()
        for k in range(TILE):
            total += left[y, k] * right[k, x]
        sync_cube()
    out[row, column] = total


@cuda.jit
def numba_axpy(a, x, y):
    i = cuda.grid(1)
    if i < len(y):
        y[i] += a * x[i]


@cuda.jit
def numba_matmul(a, b, out):
    left = cuda.shared.array((TILE, TILE), float32)
    right = cuda.shared.array((TILE, TILE), float32)
    column, row = cuda.grid(2)
    y, x = cuda.threadIdx.y, cuda.threadIdx.x
    total = float32(0)
    for first in range(0, a.shape[1], TILE):
        left[y, x] = a[row, first + x]
        right[y, x] = b[first + y, column]
        cuda.syncthreads()
        for k in range(TILE):
            total += left[y, k] * right[k, x]
        cuda.syncthreads()
    out[row, column] = total


def axpy_problem(units):
    x, y = np.random.default_rng(0).random((2, units), np.float32)
    return (units // 256, 256), (2.0, x, y), y + 2 * x


def matmul_problem(side):
    a, b = np.random.default_rng(0).random((2, side, side), np.float32)
    return ((side // TILE,) * 2, (TILE, TILE)), (a, b, np.zeros_like(a)), a @ b


def copies(args):
    return [arg.copy() if isinstance(arg, np.ndarray) else arg for arg in args]


def seconds(kernel, problem, repeats):
    """The median processor time of a launch on NumPy arrays, whose result is checked."""
    geometry, args, expected = problem
    times = []
    for _ in range(repeats):
        fresh = copies(args)
        start = time.process_time()
        kernel[geometry](*fresh)
        times.append(time.process_time() - start)
        np.testing.assert_allclose(fresh[-1], expected, rtol=1e-4)
    return statistics.median(times)


def compare(problem, peer, *kernels):
    units = problem[2].size
    theirs = seconds(peer, problem, 1)
    for kernel in kernels:
        ours = seconds(kernel, problem, 9)
        print(
            f"{kernel.name:14}{units:12,}{units / ours:14,.0f}{units / theirs:12,.0f}{theirs / ours:9,.0f}x"
        )


def at_scale(kernel, units=2**24):
    """The rate of a large launch and of its trace, and the most that each allocates besides the tensors."""
    _, (a, x, y), _ = axpy_problem(units)
    args, launch = (a, cb.tensor(x), cb.tensor(y)), kernel.over(units)
    for name, run in ("launch", launch), ("trace", launch.trace):
        start = time.process_time()
        run(*args)
        rate = units / (time.process_time() - start)
        tracemalloc.start()
        run(*args)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{kernel.name:14}{name:8}{units:>12,}{rate:>14,.0f}{peak / 2**20:>10,.0f}")
    np.testing.assert_allclose(args[2].read(), y + 2 * a * x, rtol=1e-5)


def main():
    cb.use(cb.client("simulator"))
    print(f"{'kernel':14}{'units':>12}{'units/s':>14}{'Numba':>12}{'ratio':>10}")
    for units in (1024, 32768):
        compare(axpy_problem(units), numba_axpy, axpy, watched_axpy)
    for side in (32, 64, 128):
        compare(matmul_problem(side), numba_matmul, matmul)
    print(f"\n{'kernel':22}{'units':>12}{'units/s':>14}{'peak MiB':>10}")
    for kernel in (axpy, watched_axpy):
        at_scale(kernel)


if __name__ == "__main__":
    main()
