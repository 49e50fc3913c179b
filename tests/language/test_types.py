"""Weak and strong numbers, casts, packed tensors and vectors."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

import cubenb as cb
from cubenb.lang import *
from tests.language.support import kernel_of, launched, needing

DTYPES = [bool, i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64]
NARROW = [bool, i8, u8, i16, u16]


@pytest.mark.parametrize(
    ("expression", "wanted"),
    [
        ("UNIT_POS - 1", "int"),
        ("len(i) + n", "int"),
        ("n * 0.5", "float"),
        ("n / 2", "float"),
        ("u[0] + n", "u32"),
        ("u[0] + UNIT_POS", "u32"),
        ("i[0] + 1", "i32"),
        ("i[0] / 2", "f32"),
        ("i[0] * 0.5", "f32"),
        ("i[0] + f[0]", "f32"),
        ("byte[0] + byte[0]", "i32"),
        ("(n > 0) + (n > 1)", "int"),
        ("(n > 0) & (n > 1)", "bool"),
        ("i[0] < u[0]", "bool"),
        ("u[0] << i[0]", "u32"),
        ("f16(f[0]) * 2", "f16"),
        ("f16(f[0]) * 2.5", "f16"),
        ("f16(f[0]) * n", "f32"),
        ("f16(f[0]) + f[0]", "f32"),
        ("i64(n) + u[0]", "i64"),
        ("f64(n) + f[0]", "f64"),
        ("f[0] if n else 1", "f32"),
        ("int(f[0])", "int"),
    ],
)
def test_result_types(expression, wanted):
    kernel = kernel_of(f"def kernel(i, u, f, byte, n, out):\n out[0] = type({expression}) is {wanted}")
    with cb.use(cb.client("simulator")):
        assert launched(kernel, *(np.ones(1, dtype) for dtype in (i32, u32, f32, u8)), 3) == [1]


def test_weak_floats_are_f64_beside_an_f64_tensor(client):
    @cube
    def kernel(a, out):
        total = 0.0
        for k in range(1, 4):
            total += 0.1 / k + a
        out[0] = total

    with needing(client, f64):
        assert launched(kernel, 1e-9, dtype="f8") == pytest.approx(
            [0.1 * (1 + 1 / 2 + 1 / 3) + 3e-9], rel=1e-14
        )


def test_weak_ints_wrap_and_hashes_start_from_u32(client):
    @cube
    def kernel(n, out):
        h = u32(2166136261)
        for k in range(n):
            h = (h ^ k) * 16777619
        out[0], out[1] = h, u32(n * 2**30)

    h = 2166136261
    for k in range(5):
        h = (h ^ k) * 16777619 % 2**32
    assert launched(kernel, 5, size=2, dtype="u4") == [h, 2**30]


def test_signed_and_unsigned_compare_exactly(client):
    @cube
    def kernel(signed, unsigned, out):
        a, b = signed[UNIT_POS_X], unsigned[UNIT_POS_Y]
        out[UNIT_POS_Y, UNIT_POS_X] = a < b, a <= b, a == b, b != a, b < a, b <= a, b > -1, a < 2**31

    signed, unsigned = np.array([-(2**31), -1, 0, 2**31 - 1], i32), np.array([0, 2**31 - 1, 2**32 - 1], u32)
    wanted = [
        [[a < b, a <= b, a == b, b != a, b < a, b <= a, True, True] for a in signed.tolist()]
        for b in unsigned.tolist()
    ]
    assert launched(kernel, signed, unsigned, size=(3, 4, 8), units=(4, 3), dtype=bool) == wanted


@pytest.mark.parametrize("source", DTYPES)
def test_casts(client, source):
    @cube
    def kernel(x, targets: Comptime, out):
        for place, target in enumerate(targets):
            out[place, UNIT_POS] = target(x[UNIT_POS])

    values = [0, 1, 2.75, 100] if np.dtype(source).kind == "f" else [0, 1, 100, 127, 200, 300, -1, -129]
    x = np.array(values).astype(source)
    features = client.target.features
    wide = [i64, u64] * ("i64" in features) + [f64] * ("f64" in features)
    targets = (*NARROW, i32, u32, f32, *wide)
    with needing(client, source):
        out = launched(kernel, x, targets, size=(len(targets), len(x)), units=len(x), dtype="f4")
        np.testing.assert_allclose(out, [x.astype(target).astype("f4") for target in targets], rtol=1e-6)


@pytest.mark.parametrize("dtype", DTYPES)
def test_neighbouring_stores_leave_each_other_alone(client, dtype):
    @cube
    def kernel(x, out):
        tile = shared_array(CUBE_DIM, x.dtype)
        own = local_array(3, x.dtype)
        own[UNIT_POS % 3] = x[ABSOLUTE_POS]
        tile[UNIT_POS] = own[UNIT_POS % 3]
        sync_cube()
        if ABSOLUTE_POS % 7:
            out[ABSOLUTE_POS] = tile[CUBE_DIM - 1 - UNIT_POS]

    x = np.random.default_rng(0).integers(-128, 128, 33 * 31).astype(i8)
    x = (x > 0 if dtype is bool else x).astype(dtype)
    out, wanted = np.ones(len(x) + 2, dtype), np.ones(len(x) + 2, dtype)
    wanted[1:-1] = np.where(np.arange(len(x)) % 7, x.reshape(33, 31)[:, ::-1].ravel(), dtype(1))
    with needing(client, dtype):
        kernel[33, 31](x, out[1:-1])
        np.testing.assert_array_equal(out, wanted)


@pytest.mark.parametrize("dtype", NARROW)
def test_narrow_stores_wrap_in_every_kind_of_memory(client, dtype):
    @cube
    def kernel(x, narrow, out):
        i = UNIT_POS
        tile, own = shared_array(CUBE_DIM, narrow.dtype), local_array(1, narrow.dtype)
        narrow[i] = tile[i] = own[0] = x[i]
        out[i] = narrow[i], tile[i], own[0]

    x = np.array([0, 1, -1, 127, 128, 255, 256, -129, 32768, 65537], i32)
    out = launched(kernel, x, np.zeros(len(x), dtype), size=(len(x), 3), units=len(x))
    assert out == [[int(value)] * 3 for value in x.astype(dtype)]


@cube
def blend(x, y, out, totals):
    i = ABSOLUTE_POS
    total = 0
    for k in range(3):
        total += np.where(x[i] > y[i], x[i] * k, abs(y[i] - 1))
    out[i] = max(total, 2) + len(total)
    totals[i] = dot(x[i], y[i]) + sum(x[i]) + y[i].max() + x[i][i % len(total)] + any(x[i] == 3)


@pytest.mark.parametrize(
    ("dtype", "width"),
    [(f32, width) for width in range(1, 17)] + [(dtype, w) for dtype in DTYPES[1:] for w in (2, 3, 4, 8)],
)
def test_one_kernel_serves_every_width(client, dtype, width):
    x, y = np.random.default_rng(width).integers(1, 5, (2, 5, width))
    out, totals = cb.zeros(5 * width, dtype), np.zeros(5, f32)
    with needing(client, dtype):
        vectors = [cb.tensor(data.ravel(), dtype).vectorized(width) for data in (x, y)]
        blend[1, 5](*vectors, out.vectorized(width), totals)
        wanted = np.maximum(sum(np.where(x > y, x * k, abs(y - 1)) for k in range(3)), 2) + width
        np.testing.assert_array_equal(out.read(), wanted.ravel())
        picked = x[range(5), np.arange(5) % width]
        np.testing.assert_array_equal(totals, (x * y).sum(1) + x.sum(1) + y.max(1) + picked + (x == 3).any(1))


def test_lanes(client):
    @cube
    def kernel(v: Vector[f32, 3], t: Tensor[Vector[f32, 4]], out: Tensor[f32]):
        i = UNIT_POS
        w = Vector[f32, 4](v[:2], i, 7)
        alias, kept = w, w.copy()
        alias[i] += 100
        x, y, _, last = w
        t[i] = w
        t[i][-1] = kept[i]
        tile = shared_array(2, Vector[f32, 4])
        tile[i] = i
        sync_cube()
        out[i] = x + y + last + tile[1 - i][3] + i32(w).sum() + (v @ v)

    t = cb.zeros(8, f32)
    assert launched(kernel, (1, 2, 3), t.vectorized(4), size=2, units=2, dtype="f4") == [235, 235]
    assert t.read().tolist() == [101, 2, 0, 1, 1, 102, 1, 2]


class Box(NamedTuple):
    low: f32
    high: f32

    def holds(self, value):
        return self.low <= value < self.high


@dataclass
class Job:
    data: Tensor[f32]
    box: Box
    repeats: Comptime[int]
    hits: int = 0

    @cube
    def count(self):
        for _ in unroll(range(self.repeats)):
            self.hits += sum(self.box.holds(value) for value in self.data)


def test_dataclasses_as_arguments(client):
    @cube
    def kernel(job: Job, out):
        job.count()
        out[UNIT_POS] = job.hits

    job = Job(cb.tensor([0.5, 1.5, 2.5, 3.5]), Box(1, 3), repeats=2, hits=10)
    assert launched(kernel, job, size=2, units=2) == [14, 14]
    job.box, job.repeats = Box(0, 3), 3
    assert launched(kernel, job, size=2, units=2) == [19, 19]
    assert job.hits == 10


def test_sequences(client):
    @cube
    def kernel(inputs: Sequence[Tensor[u32]], weights: Sequence[u32], out: Tensor[u32]):
        for k in unroll(range(len(inputs))):
            out[UNIT_POS] += inputs[k][UNIT_POS] * weights[k]
        for tensor in reversed(inputs):
            out[UNIT_POS] += len(tensor)

    tensors = [cb.tensor(np.arange(2 + k, dtype=u32)) for k in range(3)]
    assert launched(kernel, tensors, [1, 10, 100], size=2, units=2, dtype="u4") == [9, 120]
    assert launched(kernel, [], [], size=2, units=2, dtype="u4") == [0, 0]


def test_a_helpers_annotations_convert(client):
    @cube
    def low_byte(n: u8) -> f32:
        return n

    @cube
    def spread(v: Vector[f32, 3]):
        return v

    @cube
    def kernel(x, out):
        out[0] = low_byte(x[0]) / 8 + sum(spread(x[0]))

    assert launched(kernel, np.array([260], i32), dtype="f4") == [780.5]
