"""The functions of `math` and NumPy that are made of rows, against the functions themselves."""

import math

import numpy as np
import pytest

import cubenb as cb
from cubenb.lang import *

OF_FLOATS = [
    lambda a, b: math.fmod(a, b),
    lambda a, b: math.modf(a)[0],
    lambda a, b: math.modf(a)[1],
    lambda a, b: math.floor(a) + 10 * math.ceil(a) + 100 * math.trunc(float(a)),
    lambda a, b: round(a),
    lambda a, b: round(a, 1),
    lambda a, b: np.round(a, -1),
    lambda a, b: math.pow(abs(a), b / 8),
    lambda a, b: math.log(abs(a), abs(b)),
    lambda a, b: math.hypot(a, b, 3),
    lambda a, b: math.atan2(a, b) + math.erfc(b),
    lambda a, b: np.clip(a, -1, 2) + np.clip(a, 0, None) + np.clip(a, None, b),
    lambda a, b: np.deg2rad(a) + np.rad2deg(b),
    lambda a, b: np.square(a),
    lambda a, b: np.where(a < b, a, 7),
    lambda a, b: 2 * np.logical_xor(a > 0, b) + np.logical_not(a > 0),
]
OF_INTEGERS = [
    lambda a, b: math.gcd(a, b, 36) + math.gcd(a) + math.gcd(12, 18),
    lambda a, b: math.isqrt(abs(a)) + math.isqrt(2**40),
    lambda a, b: np.fmod(a, b),
    lambda a, b: math.fmod(a % 100, b) + math.pow(b, 2),
    lambda a, b: math.floor(a) + round(a),
]


@cube
def tabulate(functions: Comptime, a, b, out):
    for k, function in enumerate(functions):
        out[k, UNIT_POS] = function(a[UNIT_POS], b[UNIT_POS])


@pytest.mark.parametrize(
    ("functions", "a", "b"),
    [
        (OF_FLOATS, np.float32([-7.5, 2.5, 0.26, 123.456]), np.float32([2, -3, 0.5, 7.25])),
        (OF_INTEGERS, np.int32([-48, 1_000_000, 0, 99]), np.int32([18, -7, 5, 33])),
    ],
    ids=["floats", "integers"],
)
def test_as_in_python(client, functions, a, b):
    out = np.zeros((len(functions), len(a)), "f4")
    tabulate[1, len(a)](tuple(functions), a, b, out)
    np.testing.assert_allclose(out, [list(map(function, a, b)) for function in functions], rtol=1e-6)


@cube
def products(a, b, out):
    out[UNIT_POS] = dot(a[UNIT_POS], b)


def test_dot_of_rows(client):
    a, b, out = np.arange(6, dtype="f4").reshape(2, 3), np.float32([1, 10, 100]), np.zeros(2, "f4")
    products[1, 2](a, b, out)
    assert out.tolist() == [210, 543]
    with pytest.raises(cb.KernelFault, match="different lengths"):
        products[1, 2](a, b[:2], out)


def test_what_has_no_sensible_answer(client):
    n, out = np.int32([-4]), np.zeros((1, 1), "f4")
    with pytest.raises(cb.KernelFault, match="negative"):
        tabulate[1, 1]((lambda a, b: math.isqrt(a),), n, n, out)
    with pytest.raises(cb.SourceError, match="reciprocal"):
        tabulate[1, 1]((lambda a, b: reciprocal(a),), n, n, out)
