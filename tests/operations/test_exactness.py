"""Float results that people rely on to be exact."""

import math

import numpy as np
import pytest

from cubenb import dtypes
from cubenb.lang import *
from tests.operations import samples
from tests.operations.harness import require


@cube
def apply_all(functions: Comptime, a, b, out):
    i = ABSOLUTE_POS
    if i < len(a):
        for k, function in enumerate(functions):
            out[k, i] = function(a[i], b[i])


@pytest.fixture(params=[dtypes.F32, dtypes.F64], ids=str)
def real(request, client):
    require(client, request.param)
    return request.param.numpy


def computed(dtype, a, b, *functions):
    a, b = (np.array(x, dtype) for x in np.broadcast_arrays(a, b))
    out = np.zeros((len(functions), len(a)), dtype)
    apply_all.over(len(a))(functions, a, b, out)
    return out


def assert_equal(got, wanted):
    np.testing.assert_array_equal(got, np.asarray(wanted).astype(got.dtype))


def test_whole_quotients(real):
    quotients, divisors = (grid.ravel() for grid in np.mgrid[-150:150, 1:300])
    got = computed(
        real, quotients * divisors, divisors, lambda a, b: a / b, lambda a, b: int(a / b), lambda a, b: a // b
    )
    assert_equal(got, [quotients] * 3)


def test_whole_quotients_with_a_constant_or_of_integers(real):
    n = np.arange(1, 5000)
    got = computed(real, 21 * n, 49 * n, lambda a, b: a / 3, lambda a, b: i32(a) / 7, lambda a, b: b / 49.0)
    assert_equal(got, [7 * n, 3 * n, n])


def test_whole_roots(real):
    n = np.arange(4096)
    squares = computed(real, n * n, 0.5, lambda a, b: sqrt(a), lambda a, b: a**b)
    assert_equal(squares, [n, n])
    n = n[:256]
    assert_equal(computed(real, 3 * n, 4 * n, hypot)[0], 5 * n)


def test_whole_cube_roots(client):
    """Not for f64, where Python's own `cbrt(27)` depends on the C library."""
    n = np.arange(-256, 256)
    assert_equal(computed("f4", n**3, 0, lambda a, b: cbrt(a))[0], n)


def test_whole_powers(real):
    cases = [(base, k) for base in range(-40, 41) for k in range(25) if abs(base**k) <= 2**24]
    cases += [(base, k) for base in range(41, 4097) for k in range(1, 5) if base**k <= 2**24]
    cases += [(root**2, k / 2) for root in range(2, 257) for k in (3, 5, 7) if root**k <= 2**24]
    cases += [(2, k) for k in range(-120, 120)]
    assert_equal(computed(real, *zip(*cases, strict=True), power)[0], [float(b) ** k for b, k in cases])


def test_whole_logarithms(real):
    k = np.arange(-120, 120)
    got = computed(real, 2.0**k, k, lambda a, b: log2(a), lambda a, b: exp2(b))
    assert_equal(got, [k, 2.0**k])
    k = np.arange(11)
    assert_equal(computed(real, 10.0**k, 0, lambda a, b: log10(a))[0], k)


def test_factorials(real):
    n = np.arange(14 if real == "f4" else 23)
    got = computed(real, n, 0, lambda a, b: math.gamma(a + 1))
    assert_equal(got[0], [float(math.factorial(k)) for k in n])
    assert_equal(computed(real, [1, 2], 0, lambda a, b: math.lgamma(a)), [[0, 0]])


def test_values_at_zero_and_one(real):
    functions = [lambda a, b: exp(a), lambda a, b: cos(a), lambda a, b: cosh(a), lambda a, b: 1 + log(b)]
    assert_equal(computed(real, [0], 1, *functions, lambda a, b: tanh(100 * b)), [[1]] * 5)


def test_angles_beside_multiples_of_a_right_angle(real):
    """The last two are the f32 and the f64 that come nearest to one."""
    counts = np.concatenate([np.arange(1, 6000), np.rint(1.01 ** np.arange(800, 3000))])
    x = np.append(
        counts * (math.pi / 2), [16367173 * 2.0**72, 6381956970095103 * 2.0**797][: real.itemsize // 4]
    )
    wide = x.astype(real).astype(float)
    got = computed(real, x, 0, lambda a, b: sin(a), lambda a, b: cos(a))
    np.testing.assert_allclose(got, [np.sin(wide), np.cos(wide)], rtol=8 * np.finfo(real).eps)


def test_conditions_on_nan(real):
    """Drivers turn these into the opposite comparison, or into their own minimum."""
    functions = (
        lambda a, b: not a < b,
        lambda a, b: not a >= b,
        lambda a, b: 1 if a <= b else 2,
        lambda a, b: a if a < b else b,
        lambda a, b: a if a > b else b,
        lambda a, b: a if a > 0 else 0,
        lambda a, b: 0 if a < 0 else a,
        lambda a, b: max(0, min(a, 1)),
        lambda a, b: min(max(a, 0), 1),
        lambda a, b: abs(a) > 0,
        lambda a, b: a - b < 0,
        lambda a, b: a * a >= 0,
        lambda a, b: -1 < abs(a),
        lambda a, b: -1 if a * b > -1 else a * b,
        lambda a, b: max(a, b) + (a >= b),
        lambda a, b: (a < 0) | (a > 0),
    )
    a, b = (grid.ravel() for grid in np.meshgrid(*[samples.constants(real)] * 2))
    got = computed(real, a, b, *functions)
    with np.errstate(invalid="ignore"):
        wanted = np.array([list(map(function, a, b)) for function in functions], real)
    wrong = (got != wanted) & ~(np.isnan(got) & np.isnan(wanted))
    assert not wrong.any(), [(int(k), float(a[i]), float(b[i])) for k, i in np.argwhere(wrong)]


@cube
def kahan_sum(x, out):
    total, lost = x[0] * 0, x[0] * 0
    for value in x:
        term = value - lost
        larger = total + term
        lost = (larger - total) - term
        total = larger
    out[0] = total


def test_a_kahan_sum_keeps_its_digits(real):
    x, out = np.array([1] + [np.finfo(real).eps / 4] * 1000, real), np.zeros(1, real)
    kahan_sum[1, 1](x, out)
    assert out[0] == 1 + 250 * np.finfo(real).eps


def test_terms_that_cancel_are_rounded_first(real):
    functions = (
        lambda a, b: (a + b) - b,
        lambda a, b: (a + 1e20) - 1e20,
        lambda a, b: (a - b) + b,
        lambda a, b: b - (b - a),
        lambda a, b: a + 1e20 + -1e20,
    )
    assert_equal(computed(real, [1], 1e20, *functions), [[0]] * 5)
