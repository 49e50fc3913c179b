"""cubenb's own compile time, from source text to WGSL, and how it grows with a kernel's size.

Run `python benchmarks/compiler.py`. It needs no GPU. Times are CPU times, the least of several runs, each on
source that was never seen before. The peer is Python's own `compile()` of the same text.
"""

import itertools
import linecache
import time

from cubenb import lang
from cubenb.compiler import compile_program
from cubenb.compiler.function import CubeFunction
from cubenb.compiler.signature import Signature
from cubenb.compiler.wgsl import write_shader

AXPY = """
def kernel(a: f32, x: Tensor[f32], y: Tensor[f32]):
    i = ABSOLUTE_POS
    if i < len(y):
        y[i] += a * x[i]
"""
MATMUL = """
TILE = 16
def kernel(a: Tensor[f32, 2], b: Tensor[f32, 2], out: Tensor[f32, 2]):
    left, right = shared_array((TILE, TILE), f32), shared_array((TILE, TILE), f32)
    row, column, y, x = ABSOLUTE_POS_Y, ABSOLUTE_POS_X, UNIT_POS_Y, UNIT_POS_X
    rows, inner = a.shape
    total = 0.0
    for start in range(0, inner, TILE):
        left[y, x] = a[row, start + x] if row < rows and start + x < inner else 0.0
        right[y, x] = b[start + y, column] if start + y < inner and column < b.shape[1] else 0.0
        sync_cube()
        for k in range(TILE):
            total += left[y, k] * right[k, x]
        sync_cube()
    if row < rows and column < out.shape[1]:
        out[row, column] = total
"""
HEAD = """
def helper(n):
 return n * n + 1
def kernel(x: Tensor[f32], out: Tensor[f32]):
 i = ABSOLUTE_POS
 v = 0.0
"""
GROWING = {
    "statements": " v# = x[i + #] * v\n v += v#\n",
    "branches": " v# = x[#]\n if v# > v:\n  v = v#\n",
    "early returns": " v# = x[#]\n if v# > v:\n  return\n",
    "loops": " for k# in range(i):\n  v += x[k#]\n",
    "helper calls": " v += helper(x[#])\n",
    "barriers": " out[i + #] = v\n sync_cube()\n",
    "vectors": " w# = Vector[f32, 2](v)\n if v > #:\n  w#[0] = x[#]\n v = sum(w#)\n",
}
SIZES = 10, 100, 1000
_numbers = itertools.count()


def once(source):
    """Milliseconds for cubenb and for Python."""
    file = f"<benchmark {next(_numbers)}>"
    source = f"{source}# {file}\n"
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    start = time.process_time()
    code = compile(source, file, "exec")
    python = time.process_time() - start
    exec(code, names := dict(vars(lang)))
    start = time.process_time()
    function = CubeFunction(names["kernel"])
    write_shader(compile_program(function, Signature(function.annotated_specs(), (16, 16, 1))))
    return (time.process_time() - start) * 1e3, python * 1e3


def least(source, runs):
    return [min(times) for times in zip(*(once(source) for _ in range(runs)), strict=True)]


def grown(piece, size):
    return HEAD + "".join(piece.replace("#", str(k)) for k in range(size)) + " out[i] = v\n"


def main():
    print(f"first kernel of a process, which loads the compiler: {once(AXPY)[0]:.0f} ms")
    for name, source in {"axpy": AXPY, "tiled matmul": MATMUL}.items():
        ours, python = least(source, 30)
        print(f"{name}: {ours:.2f} ms, {ours / python:.0f} times Python's compile()")
    print(f"\nmilliseconds for each piece, in a kernel of {SIZES} pieces")
    for name, piece in GROWING.items():
        costs = [least(grown(piece, size), max(1, 100 // size))[0] / size for size in SIZES]
        print(f"{name:>14}:", *(f"{cost:6.2f}" for cost in costs))


if __name__ == "__main__":
    main()
