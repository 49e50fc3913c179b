"""Whole error messages, as a student reads them."""

import textwrap

import numpy as np
import pytest

import cubenb as cb
from tests.language.support import run_cell

CELL = """\
TABLE, SETTINGS, TOTAL = [1, 2, 3], {1: 2}, 0
HELD = cb.zeros(1)
Side, Miss = enum.Enum("Side", "LEFT RIGHT"), dataclasses.make_dataclass("Miss", [])
@dataclass(frozen=True)
class Point:
    x: float
def first(t: Tensor[i32]):
    return t[0]
def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)
def block_sum(value):
    sync_cube()
    return value
@cube
def kernel(x, m, counts, n):
    i = ABSOLUTE_POS
"""

MISTAKES = {
    "typo": "x[i] = sqr(2)",
    "lower case position": "x[unit_pos] = 1",
    "cuda name": "x[threadIdx.x] = 1",
    "local hides a global": "TOTAL += 1",
    "global statement": "global TOTAL\nTOTAL = 1",
    "read before assigned": "y += 1",
    "never assigned in time": "for k in range(n):\n    x[k] = last\n    last = k",
    "barrier not called": "sync_cube",
    "return a value": "return x[i]",
    "float index": "x[i / 2] = 1",
    "float range": "for k in range(n / 2): pass",
    "loop over a number": "for k in n: pass",
    "too many indices": "x[i, 0] = 1",
    "index a number": "x[i][0] = 1",
    "read an index of a number": "m[0, 0] = x[i][0]",
    "too few indices": "x[i] = m[i]",
    "whole array arithmetic": "x += 1",
    "whole array condition": "if x: pass",
    "rebind an argument": "x = 2 * x[i]\nx[i] = 0",
    "call an array": "x[i] = x(i)",
    "call an attribute": "x[i] = x.size()",
    "missing attribute": "x[i] = x.strides[0]",
    "float into an integer": "counts[i] = i / 2",
    "mixed signs": "counts[i] += i32(i)",
    "constant too large": "x[i] = i * 2654435761",
    "negative into unsigned": "counts[i] = -1",
    "caret for power": "x[i] = x[i] ^ 2",
    "ampersand for and": "if x[i] > 0 & x[i] < 1: pass",
    "types clash": "y = counts[0] if i else i32(i)\nx[i] = y",
    "fault on none": "best = None\nif i: best = i\nx[i] = best",
    "choose an array": "source = x\nfor k in range(n):\n    source = m[k]\nx[i] = source[0]",
    "list grows in a loop": "found = []\nfor k in range(4):\n    found.append(k)\nx[i] = found[0]",
    "arrays by run-time index": "for k in range(2):\n    [x, counts][k][0] = 1",
    "run-time comprehension": "y = [x[k] for k in range(n)]",
    "iterator used twice": "pairs = zip(x, x)\nfor k in range(n):\n    for p, q in pairs: pass",
    "change one of two": "p, q = [0], [1]\nr = p if i else q\nr[0] = 2\nx[i] = p[0]",
    "run-time unroll": "for k in unroll(range(n)): pass",
    "run-time shape": "tile = shared_array(n, f32)",
    "missing dtype": "tile = shared_array(8)",
    "swapped shape and dtype": "tile = shared_array(f32, 8)",
    "numpy allocation": "y = np.zeros(3)",
    "random": "x[i] = np.random.rand()",
    "atomic on an element": "atomic_add(counts[i], 1)",
    "atomic on a local": "atomic_add(local_array(1, i32), 0, 1)",
    "atomic bits on floats": "atomic_or(x, i, 1)",
    "run-time broadcast": "x[i] = plane_broadcast(x[i], n)",
    "change a captured list": "TABLE[0] = 5",
    "captured tensor": "x[i] = HELD[0]",
    "dict look-up": "x[i] = SETTINGS[n]",
    "dict": "seen = {}",
    "try": "try:\n    x[i] = 1\nexcept IndexError:\n    pass",
    "raise": "if i >= len(x):\n    raise IndexError",
    "tuple index": "x[i] = x.shape[1]",
    "import": "import math",
    "recursion": "x[i] = factorial(n)",
    "helper's arguments": "x[i] = first(x, i)",
    "helper's annotation": "x[i] = first(x)",
    "mistake in a helper": "x[i] = factorial(x)",
    "helper without a result": "x[i] = print(i)",
    "launch inside a kernel": "kernel[1, 1](x, m, counts, n)",
    "frozen": "p = Point(1)\np.x = 2",
    "missing field": "x[i] = Point(i).y",
    "field of no variant": "p = Point(i) if i else Miss()\nx[i] = p.y",
    "fault on a variant's field": "p = Point(i) if i else Miss()\nx[i] = p.x",
    "linked list": "p = Miss()\nfor k in range(n):\n    p = Point(p)\nx[i] = isinstance(p, Miss)",
    "identity of a variant": "q = comptime(Point(0))\np = q if i else Point(i)\nx[i] = p is q",
    "store a complex number": "x[i] = i * 1j",
    "order complex numbers": "x[i] = i * 1j < 2",
    "math of a complex number": "x[i] = math.floor(i * 1j)",
    "filter": "for v in filter(bool, x): pass",
    "fault on next": "x[i] = next(v for v in x if v > 0)",
    "missing argument": "p = Point()",
    "enum as a number": "x[i] = Side.LEFT if i else Side.RIGHT",
    "vector widths": "v = Vector[f32, 2](0) + Vector[f32, 3](0)",
    "vector into a scalar": "x[i] = Vector[f32, 2](0)",
    "vector component": "x[i] = Vector[f32, 2](0).x",
    "vector without a type": "v = Vector(1, 2)",
    "unpacking": "rows, columns = x.shape",
    "fault on unpacking a row": "p, q = m[0]",
    "percent formatting": "print('%d' % i)",
    "format method": "print('{}'.format(i))",
    "print a tensor": "print(x)",
    "bad format": "print(f'{x[i]:d}')",
    "comptime of a run-time value": "x[i] = comptime(n + 1)",
    "comptime raises": "x[i] = comptime(1 // 0)",
    "barrier in an if": "if UNIT_POS < 2:\n    sync_cube()",
    "barrier after a return": "if i >= len(x):\n    return\nx[i] = block_sum(x[i])",
    "barrier in an uneven loop": "for k in range(i, n, CUBE_DIM):\n    sync_cube()",
    "barrier on a shared flag": "done = shared_array(1, i32)\nwhile not done[0]:\n    sync_cube()",
    "too much unrolling": "for k in unroll(range(10**6)): pass",
    "local array too large": "y = local_array(5000, f32)",
    "fault out of bounds": "x[i] = x[i - 1]",
    "fault past the end": "x[i] = x[i + 1]",
    "fault in a column": "m[0, i] = 1",
    "fault in a helper": "x[i] = first(local_array(4, i32)[:i])",
    "fault on division": "counts[i] = n // i",
    "fault unassigned": "if i > 0:\n    y = 1\nx[i] = y",
    "fault on assert": "assert x[i] > 0, f'x[{i}] is {x[i]}'",
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_message(mistake, snapshot):
    arguments = np.zeros(4, "f4"), np.zeros((2, 3), "f4"), np.zeros(4, "u4"), 3
    with cb.use(cb.client("simulator")), pytest.raises((cb.SourceError, cb.KernelFault)) as caught:
        run_cell(CELL + textwrap.indent(MISTAKES[mistake], "    "))["kernel"][1, 4](*arguments)
    assert isinstance(caught.value, cb.KernelFault) == mistake.startswith("fault")
    assert caught.value.fix
    assert str(caught.value) == snapshot


@pytest.mark.parametrize(("dtype", "feature"), [("f2", "f16"), ("f8", "f64"), ("i8", "i64")])
def test_refusal_for_a_missing_type(dtype, feature, snapshot):
    from cubenb.compiler import compile_program, require_features
    from cubenb.compiler.signature import FEATURES, Signature, Target

    kernel = run_cell(f"@cube\ndef kernel(x: Tensor[{feature}]):\n    x[0] += 1")["kernel"]
    program = compile_program(
        kernel, Signature(kernel.annotated_specs(), (1, 1, 1), Target(FEATURES - {feature}))
    )
    with pytest.raises(cb.CompilationError) as caught:
        require_features(program)
    assert caught.value.is_refusal and str(caught.value) == snapshot
