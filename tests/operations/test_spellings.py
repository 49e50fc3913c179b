"""The functions of `math` and NumPy that are made of rows, against the functions themselves."""

import math
import operator

import numpy as np
import pytest

import cubenb as cb
from cubenb import dtypes
from cubenb.lang import *
from tests.operations import samples
from tests.operations.harness import is_subnormal, require
from tests.operations.test_exactness import computed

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
    lambda a, b: math.dist((a, b, 1), [2, a, b]),
    lambda a, b: math.gamma(b / 4) + math.lgamma(a),
    lambda a, b: math.frexp(a)[0] + math.ldexp(b, math.frexp(a)[1] + 3),
    lambda a, b: math.isclose(a, a * 1.01, rel_tol=0.02) + 2 * math.isclose(a, b, abs_tol=0.5),
    lambda a, b: math.ldexp(1.0, 200) / 2.0**199 + math.frexp(1e300)[1] + math.remainder(1e22, 7),
    lambda a, b: a.real + a.imag + b.conjugate() + np.real(b) + a.view(np.int32) % 7,
]
OF_INTEGERS = [
    lambda a, b: math.gcd(a, b, 36) + math.gcd(a) + math.gcd(12, 18),
    lambda a, b: math.isqrt(abs(a)) + math.isqrt(2**40),
    lambda a, b: np.fmod(a, b),
    lambda a, b: math.fmod(a % 100, b) + math.pow(b, 2),
    lambda a, b: math.floor(a) + round(a),
    lambda a, b: math.lcm(a, b, 4) + np.lcm(a, b) + math.lcm(4, 6),
    lambda a, b: np.ldexp(1.5, b) + math.remainder(a, b) + np.isclose(a, 0),
    lambda a, b: operator.iadd(a, b) + operator.ifloordiv(a, b) + operator.ixor(a, b) + operator.inv(b),
    lambda a, b: operator.pos(a) + operator.abs(b) + operator.truth(a) + np.float_power(b, 2),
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


def remainder_or_nan(a, b):
    return math.nan if b == 0 or math.isinf(a) else math.remainder(a, b)


ON_EDGES = {
    np.nextafter: np.nextafter,
    np.heaviside: np.heaviside,
    np.logaddexp: np.logaddexp,
    np.isclose: np.isclose,
    math.isclose: np.vectorize(math.isclose),
    math.remainder: np.vectorize(remainder_or_nan),
}


@pytest.mark.parametrize("dtype", [dtypes.F16, dtypes.F32, dtypes.F64], ids=str)
@pytest.mark.parametrize("function", ON_EDGES, ids=lambda one: f"{one.__module__}.{one.__name__}")
def test_on_edge_values(client, dtype, function):
    require(client, dtype)
    a, b, _ = samples.operands(dtype.numpy, 600)
    with np.errstate(all="ignore"):
        wanted = ON_EDGES[function](a, b).astype(dtype.numpy)
        kept = ~(is_subnormal(a) | is_subnormal(b) | is_subnormal(a - b) | is_subnormal(wanted))
    got = computed(dtype.numpy, a, b, function)[0]
    slack = 128 * np.finfo(dtype.numpy).eps * (function is np.logaddexp)
    np.testing.assert_allclose(got[kept], wanted[kept], rtol=slack, atol=slack)


def test_the_float_after_zero(client):
    got = computed("f4", [0, 0, -0.0], [1, -1, 1], np.nextafter)[0]
    assert got.view("u4").tolist() == [1, 2**31 + 1, 1]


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
