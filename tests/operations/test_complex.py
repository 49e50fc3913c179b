"""Functions of complex numbers against NumPy's, and complex arguments."""

import cmath
import itertools

import numpy as np
import pytest

import cubenb as cb
from cubenb import dtypes
from cubenb.lang import *
from tests.operations.harness import require

PARTS = [-20, -2.5, -1.25, -0.5, -1e-3, -0.0, 0.0, 1e-3, 0.75, 1.5, 3, 30]
FUNCTIONS = [
    *(np.sqrt, np.exp, np.log, np.log2, np.log10, np.sin, np.cos, np.tan, np.sinh, np.cosh, np.tanh),
    *(np.arcsin, np.arccos, np.arctan, np.arcsinh, np.arccosh, np.arctanh, np.reciprocal, np.abs, np.angle),
]


@cube
def tabulate(functions: Comptime, z, out):
    i = ABSOLUTE_POS
    for k, function in enumerate(functions):
        real, imag = z[i]
        w = function(complex(real, imag))
        out[k, i] = w.real, w.imag


def tabulated(functions, z):
    out = np.zeros((len(functions), len(z)), z.dtype)
    tabulate[len(z), 1](tuple(functions), *(one[..., None].view(z.real.dtype) for one in (z, out)))
    return out


@pytest.mark.parametrize("dtype", [dtypes.F32, dtypes.F64], ids=str)
def test_functions_on_both_sides_of_every_cut(client, dtype):
    require(client, dtype)
    z = np.array([complex(*pair) for pair in itertools.product(PARTS, repeat=2) if any(pair)])
    z = z.astype(f"c{dtype.bits // 4}")
    for function, got in zip(FUNCTIONS, tabulated(FUNCTIONS, z), strict=True):
        tolerance = 64 * np.finfo(dtype.numpy).eps
        np.testing.assert_allclose(got, function(z.astype("c16")), tolerance, err_msg=function.__name__)


def test_cmath_and_powers(client):
    functions = (
        *(cmath.asin, cmath.atanh, cmath.phase, cmath.isfinite),
        lambda z: cmath.sqrt(-abs(z)),
        lambda z: cmath.log(z + 9, 2),
        lambda z: z**0.5 + z**0 + 2**z,
        lambda z: (z + 4) ** (1 - 0.5j),
        lambda z: cmath.isclose(z, z * 1.001, rel_tol=0.01),
    )
    z = np.array([0, 1 + 2j, -3 - 0.5j], "c8")
    wanted = [[function(complex(one)) for one in z] for function in functions]
    np.testing.assert_allclose(tabulated(functions, z), wanted, 1e-5)


def test_division_squares_nothing(client):
    z = np.array([3e30 + 4e30j, 4e-30 - 3e-30j], "c8")
    np.testing.assert_allclose(tabulated([lambda z: z * 2j / z], z), [[2j, 2j]], 1e-6)


@cube
def shifted(c, scale: complex, out):
    z = (c + UNIT_POS) * scale
    out[UNIT_POS] = z.real, z.imag
    if UNIT_POS:
        print(z, f"{z:.1f}")


@pytest.mark.parametrize("kind", [complex, np.complex64])
def test_a_new_argument_needs_no_new_shader(client, kind, capsys):
    out = cb.zeros((2, 2))
    for c in 1 + 2j, 0.5 - 1j, -4j:
        shifted[1, 2](kind(c), 2, out)
        assert out.read().view("c8").ravel().tolist() == [2 * c, 2 * c + 2]
    assert capsys.readouterr().out.splitlines() == ["(4+4j) 4.0+4.0j", "(3-2j) 3.0-2.0j", "(2-8j) 2.0-8.0j"]
    assert shifted.compile(kind(1j), 2, out).source == shifted.compile(kind(7), 3j, out).source


def test_a_complex_array_is_refused_with_the_way_round(client):
    with pytest.raises(TypeError, match=r"z\[\.\.\., None\]\.view\(np\.float32\)"):
        cb.tensor(np.zeros(3, "c8"))


def test_a_fully_annotated_kernel_is_checked_when_it_is_defined():
    with pytest.raises(cb.SourceError, match="a real number is needed"):

        @cube
        def kernel(c: complex, d: np.complex64, out: Tensor[f32]):
            out[0] = c * d
