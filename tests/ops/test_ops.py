"""Every operation against NumPy. On the simulator, a race or a read of unwritten memory fails the read."""

import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cubenb as cb
from cubenb import ops
from cubenb.lang import *
from cubenb.limits import PRESETS
from cubenb.ops import lines, multiplying

DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
VIEWS = {
    "transposed": lambda x: x.T,
    "unaligned": lambda x: x[1:, :, 1:-3],
    "aligned": lambda x: x[1:, :, 4:],
    "reversed": lambda x: x[::-1, ::2, ::-3],
}


def data(shape, dtype="f4", seed=0):
    """Small whole numbers, whose sums and products are exact in any order."""
    low = -3 if np.dtype(dtype).kind in "if" else 0
    return np.random.default_rng(seed).integers(low, 4, shape).astype(dtype)


def same(tensor, expected):
    assert_array_equal(tensor.read(), expected, strict=True)


def softmax(x, axis=-1):
    with np.errstate(invalid="ignore"):
        weights = np.exp(x.astype("f8") - x.max(axis, keepdims=True, initial=-np.inf))
        return weights / weights.sum(axis, keepdims=True)


def check_along(tensor, x, axis):
    same(ops.sum(tensor, axis), x.sum(axis))
    same(ops.max(tensor, axis), x.max(axis))
    same(ops.cumsum(tensor, axis), x.cumsum(axis))
    if axis is not None:
        assert_allclose(ops.softmax(tensor, axis).read(), softmax(x, axis), rtol=2e-5)


def check_histogram(x, *args, tensor=None):
    counts, edges = ops.histogram(x if tensor is None else tensor, *args)
    expected, expected_edges = np.histogram(x.astype("u1") if x.dtype == bool else x, *args)
    same(counts, expected.astype("i4"))
    assert_array_equal(edges, expected_edges, strict=True)


def check_all(client):
    x = data((20, 4100))
    tensor = cb.tensor(x, client=client)
    check_along(tensor, x, 1)
    check_histogram(x, 4096, tensor=tensor)
    same(ops.matmul(tensor, tensor.T), x @ x.T)
    same(ops.matmul(tensor, tensor[0]), x @ x[0])


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((1,), 0),
        ((70001,), 0),
        ((40000,), 0),
        ((33, 100), -1),
        ((300, 20), 0),
        ((2, 900, 3), 1),
        ((5, 7), None),
    ],
)
def test_along_an_axis(client, shape, axis):
    x = data(shape)
    check_along(cb.tensor(x), x, axis)


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_views(client, view):
    whole = data((3, 18, 20))
    tensor, x = view(cb.tensor(whole)), view(whole)
    check_along(tensor, x, 2)
    same(ops.sum(tensor), x.sum())
    same(ops.cumsum(tensor), x.cumsum())
    same(ops.max(tensor, (2, 0), keepdims=True), x.max((2, 0), keepdims=True))
    same(ops.transpose(tensor, (0, 2, 1)), x.transpose(0, 2, 1))
    same(ops.matmul(tensor, tensor.transpose(0, 2, 1)), x @ x.transpose(0, 2, 1))
    check_histogram(x, 5, (-3, 3), tensor=tensor)


@pytest.mark.parametrize("dtype", DTYPES)
def test_dtypes(client, dtype):
    x = data((9, 12), dtype)
    needs = {"f16": dtype == "f2", "f64": dtype == "f8", "i64": x.dtype.kind != "f"}
    if missing := [feature for feature, needed in needs.items() if needed and feature not in client.features]:
        pytest.skip(f"this device has no {missing[0]}")
    same(ops.sum(x), x.sum())
    same(ops.max(x, 1), x.max(1))
    same(ops.cumsum(x), x.cumsum())
    same(ops.transpose(x), x.T)
    same(ops.matmul(x, x.T), x @ x.T)
    check_histogram(x, 4)
    if x.dtype.kind == "f":
        got = ops.softmax(x).read()
        assert got.dtype == x.dtype
        assert_allclose(got, softmax(x), rtol=16 * np.finfo(dtype).eps)


def test_totals_are_wider_than_their_elements(client):
    same(ops.sum(np.full(5000, 200, "u1"), dtype="i4"), np.int32(1_000_000))
    if "i64" in client.features:
        same(ops.cumsum(np.full(3, 2**31 - 1, "i4")), np.arange(1, 4) * (2**31 - 1))
    if "f16" in client.features:
        same(ops.sum(np.ones(5000, "f2")), np.float16(5000))


def test_a_long_sum_stays_accurate(device):
    x = np.full(2**24 + 2**20, 0.1, "f4")
    tensor = cb.tensor(x)
    assert_allclose(ops.sum(tensor).read(), x.sum(dtype="f8"), rtol=1e-6)
    assert_allclose(ops.cumsum(tensor)[::4099].read(), x.cumsum(dtype="f8")[::4099], rtol=1e-5)


def test_loops_stay_within_what_old_drivers_run(device):
    a = data((8, 600_000))
    tensor = cb.tensor(a)
    same(ops.matmul(tensor, tensor.T), a @ a.T)
    same(ops.matmul(tensor.reshape(-1), cb.tensor(np.ones(a.size, "f4"))), a.sum())


def test_many_long_lines_each_get_one_team(client, monkeypatch):
    monkeypatch.setattr(lines, "BUSY_UNITS", 1)
    x = data((2, 33001))
    check_along(cb.tensor(x), x, 1)


def test_empty_and_scalar_tensors(client):
    none, one = np.zeros((3, 0), "f4"), np.array(2, "f4")
    for _ in range(2):
        same(ops.sum(none, 1), none.sum(1))
        same(ops.max(none, 0), none.max(0))
        same(ops.cumsum(none), none.cumsum())
        same(ops.softmax(none), none)
        same(ops.transpose(none), none.T)
        same(ops.matmul(none, none.T), none @ none.T)
        same(ops.matmul(none.T, none), none.T @ none)
        check_histogram(none)
    same(ops.sum(one), one)
    same(ops.cumsum(one, 0), one.cumsum(0))
    same(ops.transpose(one), one)
    check_histogram(one)


@pytest.mark.parametrize("length", [100, 40000])
def test_infinities_and_nan(client, length):
    x = np.tile(data(length) * 1000 - 5000, (5, 1))
    x[1, 3:], x[2], x[3, -1], x[4, 7] = -np.inf, -np.inf, np.nan, np.inf
    same(ops.max(x, 1), x.max(1))
    assert_allclose(ops.softmax(x).read(), softmax(x), rtol=1e-5, atol=1e-30)
    assert_allclose(ops.cumsum(x, 1).read(), x.cumsum(1, dtype="f8"), rtol=1e-5)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((70, 33), (33, 131)),
        ((64, 2100), (2100, 64)),
        ((50, 300), (300,)),
        ((300,), (2, 300, 50)),
        ((5000,), (5000,)),
        ((2, 1, 9, 5), (3, 5, 10)),
        ((40, 3, 3), (40, 3, 3)),
    ],
)
def test_matmul_shapes(client, left, right):
    a, b = data(left), data(right, seed=1)
    same(ops.matmul(a, b), a @ b)


@pytest.mark.parametrize("tiling", multiplying.TILINGS, ids=str)
@pytest.mark.parametrize("ragged", [0, 1])
def test_each_tiling_keeps_infinities_in_their_rows(client, tiling, ragged, monkeypatch):
    monkeypatch.setattr(multiplying, "TILINGS", [tiling])
    rows, columns = tiling.shape
    a, b = data((rows + 4 + ragged, 37)), np.abs(data((37, columns + 8 + ragged), seed=1)) + 1
    a[-1, -1] = np.inf
    same(ops.matmul(a, b), (a[..., None] * b).sum(1))


@pytest.mark.parametrize(
    ("bins", "span"),
    [
        (7, (0.1, 0.9)),
        (1000, (-1, 2)),
        (5000, (0, 1)),
        ([-np.inf, 0.1, 0.1, 1 / 3, 0.7], None),
        (9, (999, 999.001)),
    ],
)
def test_histogram_is_exact_at_the_edges(client, bins, span):
    edges = np.histogram_bin_edges(np.empty(0, "f4"), bins, span).astype("f4")
    edges = edges[np.abs(edges) > 1e-30]  # Drivers may treat the neighbours of 0 as 0.
    beside = [np.nextafter(edges, np.float32(way)) for way in (-np.inf, np.inf)]
    x = np.concatenate([edges, *beside, np.random.default_rng(0).random(999, "f4"), np.float32([np.inf])])
    check_histogram(x, bins, span)
    same(
        ops.histogram(np.append(x, np.float32(np.nan)), bins, span)[0],
        np.histogram(x, bins, span)[0].astype("i4"),
    )


@pytest.mark.parametrize(
    ("dtype", "bins", "span"),
    [
        ("u1", 256, (0, 256)),
        ("i4", 7, (-2.5, 100)),
        ("u4", 6, (-(2**33), 2**33)),
        ("u4", 3, (-9, -1)),
        ("i4", 5, None),
    ],
)
def test_histogram_of_integers(client, dtype, bins, span):
    ends = np.iinfo(dtype)
    check_histogram(np.concatenate([np.arange(256), [ends.min, ends.max]]).astype(dtype), bins, span)


@pytest.mark.parametrize("preset", PRESETS)
def test_presets_on_the_simulator(preset):
    check_all(cb.client("simulator", limits=cb.Limits.preset(preset)))


def test_the_smallest_preset_on_a_device(device):
    check_all(cb.client("wgpu", limits=cb.Limits.preset("webgpu")))


def test_a_device_with_no_optional_features():
    client = cb.client("simulator", limits=dataclasses.replace(PRESETS["nvidia"], max_units_per_cube=96))
    client.target = dataclasses.replace(client.target, features=frozenset())
    check_all(client)
    whole = cb.tensor([1, 2, 3], client=client)
    with pytest.raises(cb.CompilationError, match='dtype="i4"'):
        ops.sum(whole)
    same(ops.sum(whole, dtype="i4"), np.int32(6))


def test_repeated_calls_use_their_own_data(client):
    kept = []
    for seed in range(3):
        x, y = data((2, 24, 24), seed=seed), data((24, 24), seed=seed + 9)
        tensor = cb.tensor(x)
        kept += [
            (ops.matmul(tensor[0], tensor[0]), x[0] @ x[0]),
            (ops.matmul(tensor[0], y), x[0] @ y),
            (ops.sum(tensor[seed % 2], 0), x[seed % 2].sum(0)),
            (ops.sum(tensor[0].T, 0), x[0].sum(1)),
            (ops.histogram(tensor, 3, (0, seed + 1))[0], np.histogram(x, 3, (0, seed + 1))[0].astype("i4")),
        ]
    for tensor, expected in kept:
        same(tensor, expected)


def test_a_failure_passes_through(client):
    @cube
    def overrun(x):
        x[len(x)] = 1.0

    x = cb.zeros(8)
    ops.sum(x)
    overrun[1, 1](x)
    with pytest.raises(cb.UnwrittenError, match="out of range"):
        ops.sum(x).read()


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda x: ops.max(x[:0]), ValueError, "empty axis"),
        (lambda x: ops.sum(x, 2), np.exceptions.AxisError, "axis 2"),
        (lambda x: ops.sum(x, dtype=bool), TypeError, "ops.max"),
        (lambda x: ops.sum(x.vectorized(4)), TypeError, "vectorized"),
        (lambda x: ops.softmax([1, 2]), TypeError, "takes floats"),
        (lambda x: ops.matmul(x, x), ValueError, r"\(2, 4\) and \(2, 4\)"),
        (lambda x: ops.matmul(x, np.ones((4, 2))), TypeError, "one dtype"),
        (lambda x: ops.histogram(x, "auto"), TypeError, "histogram_bin_edges"),
        (lambda x: ops.histogram(x, [1]), ValueError, "two edges"),
        (lambda x: ops.histogram([1.0, np.nan]), ValueError, "not finite"),
        (lambda x: ops.transpose(x, (0, 0)), ValueError, "repeated"),
    ],
)
def test_mistakes(client, call, kind, message):
    with pytest.raises(kind, match=message):
        call(cb.zeros((2, 4)))
