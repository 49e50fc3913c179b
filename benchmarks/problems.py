"""The inputs of each kind of work, and checks of its result against NumPy. Every tool gets the same."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

LAUNCHES = 2000
"""In one run of the launch loop."""
BINS = 256
PASSES = 256
"""The most for a Mandelbrot pixel."""
SOFTENING = 0.01


class Problem(NamedTuple):
    inputs: tuple
    is_right: Callable[[np.ndarray], bool]
    amount: float = 1
    """What one run does, in the units of its row: bytes, operations, pixels or pairs."""


@functools.cache
def _uniform(size, seed):
    return np.random.default_rng(seed).random(size, "f4")


def uniform(*shape, seed=0):
    return _uniform(int(np.prod(shape)), seed).reshape(shape)


def near(expected, part=..., tolerance=1e-5):
    """Compares one part of a result, by the norm of the error. NaN never passes."""

    def is_right(got):
        wanted = np.asarray(expected(), "f8")
        got = np.asarray(got)[part]
        return got.shape == wanted.shape and np.linalg.norm(got - wanted) <= tolerance * np.linalg.norm(
            wanted
        )

    return is_right


def equal(expected):
    return lambda got: np.array_equal(got, expected())


SAMPLE = np.s_[::-61]
"""Large results are checked here, which includes their last element or row."""


def edit_axpy(n):
    x, y = uniform(n), uniform(n, seed=1)
    return Problem((x, y), near(lambda: 2 * x + y))


def matmul(m, k, n):
    a, b = uniform(m, k) - 0.5, uniform(k, n, seed=1) - 0.5
    return Problem((a, b), near(lambda: a[SAMPLE].astype("f8") @ b, SAMPLE), 2 * m * k * n)


def scalars():
    """The changing scalar of the launch loop."""
    return [k / LAUNCHES**2 for k in range(LAUNCHES // 2)]


def launch(n):
    def expected():
        u, v = x.astype("f8"), y.astype("f8")
        for a in scalars():
            v += a * u
            u -= a * v
        return v

    x, y = uniform(n), uniform(n, seed=1)
    return Problem((x, y), near(expected, tolerance=1e-4))


def axpy(n):
    x, y = uniform(n), uniform(n, seed=1)
    return Problem((x, y), near(lambda: 2 * x[SAMPLE] + y[SAMPLE], SAMPLE), 12 * n)


def transfer(nbytes):
    data = uniform(nbytes // 4)
    return Problem((data,), equal(lambda: data), nbytes)


def stencil(side):
    def expected():
        rows = np.arange(1, side - 1)[SAMPLE]
        return (x[rows - 1, 1:-1] + x[rows + 1, 1:-1] + x[rows, :-2] + x[rows, 2:]) / 4

    x = uniform(side, side)
    return Problem((x,), near(expected, np.s_[-2:0:-61, 1:-1]), 2 * x.nbytes)


def cube_sums(n):
    x = uniform(n)
    return Problem((x,), near(lambda: x.reshape(-1, 256)[SAMPLE].sum(1), SAMPLE), x.nbytes)


def mandelbrot(side):
    def is_right(got):
        step = np.float32(3 / side)
        c = (
            np.arange(side, dtype="f4") * step
            - 2
            + 1j * (np.arange(side, dtype="f4")[SAMPLE, None] * step - 1.5)
        )
        z, passes = np.zeros_like(c), np.zeros(c.shape, "i4")
        for _ in range(PASSES):
            going = abs(z) <= 2
            z, passes = np.where(going, z * z + c, z), passes + going
        return (got[SAMPLE] == passes).mean() > 0.99  # The boundary is chaotic, so rounding shows there.

    return Problem((side,), is_right, side * side)


def counts(n):
    x = (uniform(n) * BINS).astype("i4")
    return Problem((x,), equal(lambda: np.bincount(x, minlength=BINS)), x.nbytes)


def bodies(n):
    def expected():
        some = state[::-997, None, :3].astype("f8")
        apart = state[:, :3] - some
        return (apart * (state[:, 3] * ((apart**2).sum(2) + SOFTENING) ** -1.5)[..., None]).sum(1)

    state = uniform(n, 4)
    return Problem((state,), near(expected, np.s_[::-997], 1e-4), n * n)


def total(n):
    x = uniform(n)
    return Problem((x,), near(lambda: x.sum(dtype="f8")), x.nbytes)


def column_sums(rows, length):
    x = uniform(rows, length)
    return Problem((x,), near(lambda: x.sum(0, dtype="f8")))


def row_cumsums(rows, length):
    x = uniform(rows, length)
    return Problem((x,), near(lambda: x[SAMPLE].cumsum(1, dtype="f8"), SAMPLE))


def largest(n):
    x = uniform(n) * uniform(n, seed=1)
    return Problem((x,), equal(x.max), x.nbytes)


def cumsum(n):
    x = uniform(n)
    return Problem((x,), near(lambda: x.cumsum(dtype="f8")[SAMPLE], SAMPLE), 2 * x.nbytes)


def softmax(rows, length):
    def expected():
        weights = np.exp(x[SAMPLE].astype("f8"))
        return weights / weights.sum(1, keepdims=True)

    x = uniform(rows, length) * 8
    return Problem((x,), near(expected, SAMPLE), 2 * x.nbytes)


def transpose(rows, length):
    x = uniform(rows, length)
    return Problem((x,), near(lambda: x.T[SAMPLE], SAMPLE, 0), 2 * x.nbytes)


def histogram(n):
    x = uniform(n)
    return Problem((x,), equal(lambda: np.bincount((x * BINS).astype("u1"), minlength=BINS)), x.nbytes)
