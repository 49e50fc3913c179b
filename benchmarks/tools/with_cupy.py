"""CuPy, with kernels in CUDA C."""

import cupy as cp
import numpy as np

from benchmarks.problems import scalars
from benchmarks.tools import Trial, cells

AXPY_CELL = '''axpy = cp.RawKernel("""
extern "C" __global__ void axpy(float a, const float* x, const float* y, float* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = GAINf * (a * x[i] + y[i]);
}""", "axpy")
axpy((len(x) // 256,), (256,), (cp.float32(2), x, y, out, cp.int32(len(x))))
result = out.get()
'''
MATMUL_CELL = '''matmul = cp.RawKernel("""
extern "C" __global__ void matmul(const float* a, const float* b, float* out, int n) {
    __shared__ float left[16][16], right[16][16];
    int y = threadIdx.y, x = threadIdx.x, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
    float total = 0;
    for (int first = 0; first < n; first += 16) {
        left[y][x] = a[row * n + first + x];
        right[y][x] = b[(first + y) * n + column];
        __syncthreads();
        for (int k = 0; k < 16; k++) total += left[y][k] * right[k][x];
        __syncthreads();
    }
    out[row * n + column] = GAINf * total;
}""", "matmul")
matmul((4, 4), (16, 16), (a, b, out, cp.int32(len(a))))
result = out.get()
'''

axpy = cp.RawKernel(
    """extern "C" __global__ void axpy(float a, const float* x, float* y, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] += a * x[i];
    }""",
    "axpy",
)
sync = cp.cuda.runtime.deviceSynchronize


def describe():
    sync()
    return f"CuPy {cp.__version__}"


def edit_axpy(x, y):
    return cells.edits(AXPY_CELL, cp=cp, x=cp.asarray(x), y=cp.asarray(y), out=cp.asarray(0 * x))


def edit_matmul(a, b):
    return cells.edits(MATMUL_CELL, cp=cp, a=cp.asarray(a), b=cp.asarray(b), out=cp.asarray(0 * a))


def launch(x, y):
    x, y, n = cp.asarray(x), cp.asarray(y), np.int32(len(x))
    gains = [(np.float32(a), np.float32(-a)) for a in scalars()]

    def run():
        for a, minus_a in gains:
            axpy((1,), (256,), (a, x, y, n))
            axpy((1,), (256,), (minus_a, y, x, n))

    return Trial(run, lambda _: y.get())


launch_over = replay = launch


def round_trip(x, y):
    args = np.float32(2), cp.asarray(x), cp.asarray(y), np.int32(len(x))

    def run():
        axpy((1,), (256,), args)
        return args[2].get()

    return Trial(run, lambda result: result)


def upload(data):
    return Trial(lambda: (cp.asarray(data), sync())[0], cp.asnumpy)


def read(data):
    return Trial(cp.asarray(data).get, lambda result: result)
