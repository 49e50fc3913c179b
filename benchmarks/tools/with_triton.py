"""Triton, on PyTorch's tensors."""

import torch
import triton
import triton.language as tl

from benchmarks.problems import scalars
from benchmarks.tools import Trial, cells
from benchmarks.tools.with_torch import put

AXPY_CELL = """@triton.jit
def axpy(a, x, y, out, n):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(out + i, GAIN * (a * tl.load(x + i, i < n) + tl.load(y + i, i < n)), i < n)
axpy[(len(x) // 256,)](2.0, x, y, out, len(x))
result = out.cpu().numpy()
"""
MATMUL_CELL = """@triton.jit
def matmul(a, b, out, n):
    k = tl.arange(0, 16)
    row, column = (tl.program_id(1) * 16 + k)[:, None], (tl.program_id(0) * 16 + k)[None, :]
    total = tl.zeros((16, 16), tl.float32)
    for first in range(0, n, 16):
        left = tl.load(a + row * n + first + k[None, :])
        right = tl.load(b + (first + k[:, None]) * n + column)
        total = tl.dot(left, right, total, input_precision="ieee")
    tl.store(out + row * n + column, GAIN * total)
matmul[(4, 4)](a, b, out, len(a))
result = out.cpu().numpy()
"""

sync = torch.cuda.synchronize


def describe():
    sync()
    return f"Triton {triton.__version__}"


def edit_axpy(x, y):
    return cells.edits(AXPY_CELL, triton=triton, tl=tl, x=put(x), y=put(y), out=put(0 * x))


def edit_matmul(a, b):
    return cells.edits(MATMUL_CELL, triton=triton, tl=tl, a=put(a), b=put(b), out=put(0 * a))


@triton.jit
def axpy(a, x, y, n):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(y + i, a * tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)


def launch(x, y):
    x, y, gains = put(x), put(y), scalars()

    def run():
        for a in gains:
            axpy[(1,)](a, x, y, 256)
            axpy[(1,)](-a, y, x, 256)

    return Trial(run, lambda _: y.cpu().numpy())


launch_over = launch
