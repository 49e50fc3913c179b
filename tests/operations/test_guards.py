"""Groups of operations that some driver has rewritten wrongly, each with its right values."""

import math

import numpy as np
import pytest

from cubenb import dtypes
from cubenb.lang import *
from tests.operations.harness import require
from tests.operations.test_exactness import assert_equal, computed


@cube
def apply_one(function: Comptime, a, b, shared, out, spare, divides: Comptime):
    i = ABSOLUTE_POS
    out[i] = function(a[i], b[i], shared)
    if divides:
        spare[i] //= spare[i] + 3


def chosen_cell(a, b, s):
    cells = local_array(5, i32)
    if ABSOLUTE_POS:
        cells[b] = 3
    cells[0 if a > 2 else 2] = a
    return cells[2]


def order(a, b):
    if a < b:
        return -1
    return 0 if a == b else 1


def best_of(best, x):
    if x > best:
        best = x
    return best


def twice_the_later(a, b):
    if a <= b:
        return 2 * b
    return 2 * a


def flipped(a, b, s):
    x = i32(2**31 - 1)
    if a > 2:
        for _ in range(ABSOLUTE_POS % 2):
            x ^= -1
        return x
    return -1


def equals_itself(x):
    return 1 if x == x else 2


CASES = {
    "float through u64": ("f4", [2.0**32 + 512, 7], [0, 0], lambda a, b, s: u32(u64(a)), [512, 7]),
    "widened shift": ("i4", [-1, 3], [0, 0], lambda a, b, s: i64(a) << 31, [-(2**31), 3 << 31]),
    "widened product": ("i4", [-1, 3], [0, 0], lambda a, b, s: i64(i8(a)) * 2**31, [-(2**31), 3 << 31]),
    "widened comparison": ("i8", [-3, 200], [0, 0], lambda a, b, s: i64(i8(a)) >> a, [-1, -1]),
    "shift by a sign": ("i8", [8, 8], [-2, 2], lambda a, b, s: a >> sign(b), [0, 4]),
    "negation in extremes": ("i4", [-9, 2], [-7, -7], lambda a, b, s: max(max(b, -s), a), [-5, 2]),
    "three-way": ("i4", [1, 2, 3], [2, 2, 2], lambda a, b, s: i32(a > b) - i32(a < b), [-1, 0, 1]),
    "three-way by branches": ("u4", [1, 2, 3], [2, 2, 2], lambda a, b, s: order(a, b), [-1, 0, 1]),
    "sign of an inverse": ("i4", [-2, -1, 0], [0, 0, 0], lambda a, b, s: sign(~a), [1, 0, -1]),
    "size of an order": ("u8", [0, 0], [0, 0], lambda a, b, s: abs(i32(order(u64(0), s // 5))), [1, 1]),
    "lowest bit": ("u8", [9, 4], [0, 0], lambda a, b, s: (u32(s) & 1) * u32(a), [9, 4]),
    "lowest bit of a choice": (
        "u8", [3, 1], [7, 7], lambda a, b, s: (u64(5) if a > 2 else u64(2**63)) & sign(b), [1, 0]
    ),
    "chosen cell": ("i4", [7, 1, 7, 1], [2, 2, 2, 0], chosen_cell, [0, 1, 3, 1]),
    "computed NaN": ("f4", [math.inf, 1], [0, 0], lambda a, b, s: equals_itself(a * b), [2, 1]),
    "running maximum": ("f4", [math.nan, 1], [1, math.nan], lambda a, b, s: isnan(best_of(a, b)), [1, 0]),
    "maximum by returns": ("f4", [math.nan, 1], [1, 2], lambda a, b, s: i32(twice_the_later(a, b)), [0, 4]),
    "maximum with NaN": ("f4", [1], [1], lambda a, b, s: i32(twice_the_later(f32(math.nan), a)), [0]),
    "flipped extreme": ("i4", [9, 9, 1], [0, 0, 0], flipped, [2**31 - 1, -(2**31), -1]),
    "computed infinity": ("f4", [1e30, 1], [1e30, 1], lambda a, b, s: isfinite(a * b), [0, 1]),
    "rounded infinity": ("f4", [math.inf, 1], [0, 0], lambda a, b, s: isinf(floor(a)), [1, 0]),
    "minimum of a size": ("f8", [math.nan, 1], [0, 0], lambda a, b, s: isnan(min(abs(a), -1e30)), [1, 0]),
    "one helper twice": ("f2", [math.nan, 1], [2, 2], lambda a, b, s: best_of(a, b) != best_of(a, b), [1, 0]),
    "wide infinity": ("f8", [-math.inf, 1], [0, 0], lambda a, b, s: isfinite(ceil(a)), [0, 1]),
    "f16 overflow": ("i4", [3, 0], [0, 0], lambda a, b, s: i32(f16(i32(65535 if a else 1))), [2**31 - 1, 1]),
    "rounding to f16": ("f4", [2049, 3], [0, 0], lambda a, b, s: i32(f32(f16(a))), [2048, 3]),
}  # fmt: skip


@pytest.mark.parametrize("divides", [False, True], ids=["alone", "beside a 64-bit division"])
@pytest.mark.parametrize(("dtype", "a", "b", "function", "wanted"), CASES.values(), ids=CASES)
def test_a_known_rewrite(client, dtype, a, b, function, wanted, divides):
    """The division makes NVIDIA's driver take its other compiler."""
    require(client, dtypes.I64, dtypes.F16, dtypes.F64)
    out, spare = np.zeros(len(a), "i8"), np.ones(len(a), "i8")
    a, b = np.array(a, dtype), np.array(b, dtype)
    apply_one[1, len(a)](function, a, b, a.dtype.type(5), out, spare, divides)
    assert out.tolist() == wanted


@cube
def shifted_sums(a, b, s, t, out):
    i = ABSOLUTE_POS
    out[i], out[2 + i] = a[i], b[i]
    total, step = a[i], t >> 24
    for _ in range(3):
        total += step
    first, made = t, 0
    while first < s - max(2, s) and made < 5:
        first, made = first + 1, made + 1
    out[4 + i], out[6 + i] = total, made


def test_every_pass_adds_its_shifted_step(client):
    a, out = np.array([1000, 7], "u4"), np.zeros(8, "u4")
    shifted_sums[1, 2](a, a.astype("i4"), u32(1), u32(60 << 24), out)
    assert out.tolist() == [1000, 7, 1000, 7, 1180, 187, 5, 5]


@cube
def in_a_loop(x, out):
    for k in range(len(x)):
        out[k] = -x[k] // 3


def test_the_copy_of_a_loop_without_checks_is_guarded_too(device):
    x, out = np.array([-(2**31), 7], "i4"), np.zeros(2, "i4")
    in_a_loop[1, 1](x, out)
    assert out.tolist() == [-715827883, -3]
    body = in_a_loop.compile(x, out).source.split("@compute")[1].split("\n}")[0]
    assert body.count("cb_floor_divide") == body.count("cb_opaque") == 2


WRAPPING = {
    "abs": lambda a: abs(a),
    "negative": lambda a: -a,
    "max": lambda a: max(a, -a),
    "select": lambda a: -a if a < 0 else a,
    "subtract": lambda a: 0 - a if a < 0 else a,
    "product": lambda a: a * -1 if a < 0 else a,
    "complement": lambda a: ~a + 1 if a < 0 else a,
    "sign mask": lambda a: (a ^ (a >> 8 * a.itemsize - 1)) - (a >> 8 * a.itemsize - 1),
    "distance": lambda a: 1 - (a + 1) if a + 1 < 1 else (a + 1) - 1,
    "square": lambda a: a * a,
}


@pytest.mark.parametrize("dtype", [dtypes.I32, dtypes.I64], ids=str)
@pytest.mark.parametrize("wraps", WRAPPING.values(), ids=WRAPPING)
def test_a_result_that_wraps_keeps_its_sign_in_what_follows(client, dtype, wraps):
    require(client, dtype)
    functions = (
        lambda a, b: wraps(a) // 3,
        lambda a, b: wraps(a) % 7,
        lambda a, b: wraps(a) // b,
        lambda a, b: wraps(a) >> 30,
        lambda a, b: wraps(a) < 0,
        lambda a, b: max(wraps(a), 0),
        lambda a, b: f32(wraps(a)) < 0,
        lambda a, b: abs(wraps(a)) + 1 > wraps(a),
    )
    values = np.array([dtype.low, dtype.low + 1, dtype.high, -5, 46341, 0], dtype.numpy)
    with np.errstate(over="ignore"):
        wanted = [[int(function(a, 3)) for a in values] for function in functions]
    assert_equal(computed(dtype.numpy, values, 3, *functions), wanted)


@cube
def nested_extremes(x, n, out):
    i, k = ABSOLUTE_POS, n - 1
    out[0, i] = min(min(len(x), ~k), x[i])
    out[1, i] = max(max(-len(x), 0 - n), x[i])
    out[2, i] = min(min(x[i], n * -1), len(x))


def test_nested_integer_extremes_keep_a_negation(client):
    x, out = np.array([1, -9, 0, 7], "i4"), np.zeros((3, 4), "i4")
    nested_extremes[1, 4](x, 5, out)
    assert out.tolist() == [[-5, -9, -5, -5], [1, -4, 0, 7], [-5, -9, -5, -5]]
