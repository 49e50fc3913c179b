"""Numba CUDA. Its kernels are cubenb's line for line, with f32 constants throughout."""

import math
import warnings

import numpy as np

from benchmarks.problems import BINS, PASSES, SOFTENING, scalars
from benchmarks.tools import Trial, cells

np.row_stack = np.vstack  # numba-cuda still uses this name, which NumPy has dropped.
warnings.simplefilter("ignore")  # It warns of every small grid.

import numba  # noqa: E402
from numba import cuda  # noqa: E402
from numba import float32 as f32  # noqa: E402
from numba import int32 as i32  # noqa: E402

AXPY_CELL = """@cuda.jit
def axpy(a, x, y, out):
    i = cuda.grid(1)
    if i < len(out):
        out[i] = f32(GAIN) * (a * x[i] + y[i])
axpy[len(x) // 256, 256](np.float32(2), x, y, out)
result = out.copy_to_host()
"""
MATMUL_CELL = """@cuda.jit
def matmul(a, b, out):
    left, right = cuda.shared.array((16, 16), f32), cuda.shared.array((16, 16), f32)
    column, row = cuda.grid(2)
    y, x = cuda.threadIdx.y, cuda.threadIdx.x
    total = f32(0)
    for first in range(0, a.shape[1], 16):
        left[y, x] = a[row, first + x]
        right[y, x] = b[first + y, column]
        cuda.syncthreads()
        for k in range(16):
            total += left[y, k] * right[k, x]
        cuda.syncthreads()
    out[row, column] = f32(GAIN) * total
matmul[(4, 4), (16, 16)](a, b, out)
result = out.copy_to_host()
"""

put, sync = cuda.to_device, cuda.synchronize


def describe():
    sync()
    return f"Numba {numba.__version__}"


def edit_axpy(x, y):
    return cells.edits(AXPY_CELL, cuda=cuda, f32=f32, np=np, x=put(x), y=put(y), out=put(0 * x))


def edit_matmul(a, b):
    return cells.edits(MATMUL_CELL, cuda=cuda, f32=f32, a=put(a), b=put(b), out=put(0 * a))


@cuda.jit
def axpy(a, x, y):
    i = cuda.grid(1)
    if i < len(y):
        y[i] += a * x[i]


def launch(x, y):
    x, y, gains = put(x), put(y), [(np.float32(a), np.float32(-a)) for a in scalars()]

    def run():
        for a, minus_a in gains:
            axpy[1, 256](a, x, y)
            axpy[1, 256](minus_a, y, x)

    return Trial(run, lambda _: y.copy_to_host())


launch_over = launch  # `forall` is its nearest form, and is slower.


def round_trip(x, y):
    a, x, y = np.float32(2), put(x), put(y)

    def run():
        axpy[1, 256](a, x, y)
        return y.copy_to_host()

    return Trial(run, lambda result: result)


def upload(data):
    return Trial(lambda: (put(data), sync())[0], lambda array: array.copy_to_host())


def read(data):
    return Trial(put(data).copy_to_host, lambda result: result)


def _launches(launcher, *args):
    return Trial(lambda: launcher(*args), lambda _: args[-1].copy_to_host())


def plain_axpy(x, y):
    return _launches(axpy[len(x) // 256, 256], np.float32(2), put(x), put(y))


@cuda.jit
def stencil(x, out):
    j, i = cuda.grid(2)
    if 0 < i < x.shape[0] - 1 and 0 < j < x.shape[1] - 1:
        out[i, j] = f32(0.25) * (x[i - 1, j] + x[i + 1, j] + x[i, j - 1] + x[i, j + 1])


def plain_stencil(x):
    return _launches(stencil[(len(x) // 32, len(x) // 8), (32, 8)], put(x), put(np.zeros_like(x)))


@cuda.jit
def tiled_matmul(a, b, out):
    left, right = cuda.shared.array((16, 16), f32), cuda.shared.array((16, 16), f32)
    column, row = cuda.grid(2)
    y, x = cuda.threadIdx.y, cuda.threadIdx.x
    total = f32(0)
    for first in range(0, a.shape[1], 16):
        left[y, x] = a[row, first + x]
        right[y, x] = b[first + y, column]
        cuda.syncthreads()
        for k in range(16):
            total += left[y, k] * right[k, x]
        cuda.syncthreads()
    out[row, column] = total


def plain_tiled_matmul(a, b):
    return _launches(tiled_matmul[(len(a) // 16,) * 2, (16, 16)], put(a), put(b), put(np.zeros_like(a)))


@cuda.jit
def reduction(x, out):
    sums, t, i = cuda.shared.array(256, f32), cuda.threadIdx.x, cuda.grid(1)
    sums[t] = x[i] if i < len(x) else f32(0)
    cuda.syncthreads()
    stride = 128
    while stride > 0:
        if t < stride:
            sums[t] += sums[t + stride]
        cuda.syncthreads()
        stride //= 2
    if t == 0:
        out[cuda.blockIdx.x] = sums[0]


def plain_reduction(x):
    return _launches(reduction[len(x) // 256, 256], put(x), put(np.zeros(len(x) // 256, "f4")))


@cuda.jit
def mandelbrot(step, most, out):
    j, i = cuda.grid(2)
    if i < out.shape[0] and j < out.shape[1]:
        real, imaginary = f32(j) * step - f32(2), f32(i) * step - f32(1.5)
        x, y, passes = f32(0), f32(0), 0
        while passes < most and x * x + y * y <= f32(4):
            x, y = x * x - y * y + real, f32(2) * x * y + imaginary
            passes += 1
        out[i, j] = passes


def plain_mandelbrot(side):
    launcher = mandelbrot[(side // 16,) * 2, (16, 16)]
    return _launches(launcher, np.float32(3 / side), np.int32(PASSES), put(np.zeros((side, side), "i4")))


@cuda.jit
def count(x, out):
    own, t = cuda.shared.array(BINS, i32), cuda.threadIdx.x
    own[t] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), len(x), cuda.gridsize(1)):
        cuda.atomic.add(own, x[i], 1)
    cuda.syncthreads()
    cuda.atomic.add(out, t, own[t])


def plain_histogram(x):
    return _launches(count[2048, BINS], put(x), put(np.zeros(BINS, "i4")))


def gravity(bodies, out):
    i = cuda.grid(1)
    if i < len(bodies):
        x, y, z = bodies[i, 0], bodies[i, 1], bodies[i, 2]
        ax, ay, az = f32(0), f32(0), f32(0)
        for j in range(len(bodies)):
            dx, dy, dz = bodies[j, 0] - x, bodies[j, 1] - y, bodies[j, 2] - z
            inverse = f32(1) / math.sqrt(dx * dx + dy * dy + dz * dz + f32(SOFTENING))
            pull = bodies[j, 3] * inverse * inverse * inverse
            ax, ay, az = ax + dx * pull, ay + dy * pull, az + dz * pull
        out[i, 0], out[i, 1], out[i, 2] = ax, ay, az


def plain_n_body(bodies, fastmath=False):
    """By default its roots and quotients are exact, as cubenb's are. `fastmath` makes them an `rsqrt`."""
    launcher = cuda.jit(gravity, fastmath=fastmath)[len(bodies) // 256, 256]
    return _launches(launcher, put(bodies), put(np.zeros((len(bodies), 3), "f4")))


def rough_n_body(bodies):
    return plain_n_body(bodies, fastmath=True)
