"""The programs of programs.py give plain Python's answers, on run-time values and on constants."""

import numpy as np
import pytest

import cubenb as cb
from cubenb.lang import *
from tests.language.programs import PROGRAMS

X = np.array([1.5, -2.25, 3.0, 0.5, 6.75, -1.0, 2.0, 4.5], "f4")
A, B = (grid.ravel() for grid in np.meshgrid(np.arange(-4, 8, dtype="i4"), np.arange(1, 6, dtype="i4")))


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


@cube
def on_tensors(program, a, b, x, out):
    i = ABSOLUTE_POS
    for place, value in enumerate(as_tuple(program(a[i], b[i], x))):
        out[i, place] = value


@cube
def on_constants(program, a: Comptime, b: Comptime, x, out):
    for place, value in enumerate(as_tuple(program(a, b, x))):
        out[place] = value


def expected(program, a, b):
    return np.array([float(value) for value in as_tuple(program(a, b, X))], "f4")


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.__name__)
def test_operands_from_tensors(client, program):
    wanted = np.array([expected(program, a, b) for a, b in zip(A, B, strict=True)])
    out = np.zeros_like(wanted)
    on_tensors[1, len(A)](program, A, B, X, out)
    np.testing.assert_allclose(out, wanted, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.__name__)
def test_operands_as_constants(program):
    """Constants are folded before either back end sees them, so one is enough."""
    with cb.use(cb.client("simulator")):
        for a, b in ((-3, 2), (4, 5)):
            wanted = expected(program, i32(a), i32(b))
            out = np.zeros_like(wanted)
            on_constants[1, 1](program, i32(a), i32(b), X, out)
            np.testing.assert_allclose(out, wanted, rtol=1e-5, atol=1e-6)
