"""Small inputs that other kernel tools have got wrong."""

import math

import numpy as np
import pytest

import cubenb as cb
from cubenb.lang import *
from tests.language.support import define, faulting, kernel_of, launched, run_cell


@pytest.mark.parametrize(
    ("expression", "operands", "dtype", "wanted"),
    [
        ("{0} // {1}", (-9, 4), "i4", -3),
        ("{0} // {1}", (9, -4), "i4", -3),
        ("{0} % {1}", (-2, 7), "i4", 5),
        ("{0} >> {1}", (-20, 2), "i4", -5),
        ("{0} >> {1}", (2**31, 30), "u4", 2),
        ("{0} ** {1}", (-3.0, 2), "f4", 9),
        ("tanh({0})", (100,), "f4", 1),
        ("{0} / 2**32", (2**31,), "u4", 0.5),
    ],
)
@pytest.mark.parametrize("form", ["x[{place}]", "({value})", "x.dtype({value})", "scalars[{place}]"])
def test_operators(client, expression, operands, dtype, wanted, form):
    if form.startswith("scalars") and dtype == "u4":
        operands = tuple(map(u32, operands))
    spelled = [form.format(place=place, value=value) for place, value in enumerate(operands)]
    kernel = kernel_of(f"def kernel(x, scalars, out):\n out[0] = {expression.format(*spelled)}")
    assert launched(kernel, np.array(operands, dtype), operands, dtype="f4") == [wanted]


def test_stale_global(client):
    names = run_cell("GAIN = 2\n@cube\ndef kernel(out):\n out[0] = GAIN")
    assert launched(names["kernel"]) == [2]
    names["GAIN"] = 9
    assert launched(names["kernel"]) == [9]


def test_stale_helper(client):
    names = run_cell("@cube\ndef helper(n):\n return 2 * n\n@cube\ndef kernel(n, out):\n out[0] = helper(n)")
    assert launched(names["kernel"], 5) == [10]
    run_cell("@cube\ndef helper(n):\n return 3 * n", names)
    assert launched(names["kernel"], 5) == [15]


def test_a_local_hides_a_global(client):
    kernel = kernel_of("k = 50\ndef kernel(out):\n for k in unroll(range(3)):\n  out[k] = k")
    assert launched(kernel, size=3) == [0, 1, 2]


@cube
def scale(x, factor, out):
    if ABSOLUTE_POS < x.size:
        out.flat[ABSOLUTE_POS] = x.flat[ABSOLUTE_POS] * factor


def test_scalar_width(client):
    assert launched(scale, np.array([2, 4], "f4"), 1.5, size=2, dtype="f4", units=2) == [3, 6]


@pytest.mark.parametrize(
    "view", [lambda m: m[:, :2], lambda m: m.T, lambda m: m[::-1, ::-1], lambda m: m[1], lambda m: m[:, -1]]
)
@pytest.mark.parametrize("place", [np.asarray, cb.tensor])
def test_strides_on_input(client, view, place):
    data = np.array([[1, 2, 3], [4, 5, 6]], "i4")
    assert launched(scale, view(place(data)), 1, size=view(data).shape, units=8) == view(data).tolist()


def test_a_broadcast_input(client):
    data = np.broadcast_to(np.array([1, 2, 3], "i4"), (2, 3))
    assert launched(scale, data, 2, size=(2, 3), units=8) == [[2, 4, 6]] * 2


@pytest.mark.parametrize("place", [np.asarray, cb.tensor])
def test_strides_on_output(client, place):
    out = place(np.zeros(4, "i4"))
    scale[1, 2](np.ones(2, "i4"), 8, out[::2])
    assert np.asarray(out).tolist() == [8, 0, 8, 0]


def test_empty_array(client):
    @cube
    def kernel(x, out):
        for i in range(len(x)):
            x[i] += 1
        out[0] = len(x) - 1

    empty = cb.zeros(0, "f4")
    assert launched(kernel, empty) == [-1]
    assert empty.read().shape == (0,) and empty.read().dtype == "f4"


def test_large_literal(client):
    @cube
    def kernel(out):
        out[0] = 4000000000

    assert launched(kernel, dtype="u4") == [4000000000]
    with pytest.raises(cb.SourceError, match="4000000000 doesn't fit i32"):
        launched(kernel, dtype="i4")


def test_large_argument(client):
    @cube
    def kernel(n, out):
        out[0] = n

    assert launched(kernel, 4000000000, dtype="u4") == [4000000000]
    with pytest.raises(OverflowError, match="n is 4000000000"):
        launched(kernel, 4000000000, dtype="i4")
    assert launched(kernel, 255, dtype="u1") == [255]
    with faulting("assertion", "n is 256, which doesn't fit u8"):
        launched(kernel, 256, dtype="u1")


def test_unsigned_guard(client):
    @cube
    def kernel(x, out):
        out[UNIT_POS] = len(x) - 1 - UNIT_POS >= 0

    assert launched(kernel, np.zeros(3, "u4"), size=5, units=5, dtype=bool) == [True] * 3 + [False] * 2


def test_negative_index(client):
    @cube
    def kernel(m, back, out):
        out[UNIT_POS] = m[UNIT_POS, -1] if back == 0 else m[UNIT_POS, -back]

    m = np.array([[1, 2], [3, 4]], "i4")
    assert launched(kernel, m, 0, size=2, units=2) == [2, 4]
    with faulting("out-of-bounds", "index -1 is out of range for axis 1 of m"):
        launched(kernel, m, 1, size=2, units=2)


@pytest.mark.parametrize("loop", ["range(len(x))", "range(N)", "unroll(range(N))"])
@pytest.mark.parametrize("constant", [False, True])
@pytest.mark.parametrize(
    ("data", "first", "step", "last", "wanted"),
    [
        (np.full(6, 0.25, "f4"), "0", "total + {}", "total", 1.5),
        (np.full(9, 200, "u1"), "0", "total + {}", "total // 9", 200),
        (np.zeros(4, "i4"), "0", "{}", "k", 3),
        (np.array([-8, -3], "f4"), "-math.inf", "max(total, {})", "total", -3),
    ],
    ids=["integer accumulator", "narrow accumulator", "loop variable", "infinity"],
)
def test_accumulators(client, loop, constant, data, first, step, last, wanted):
    kernel = kernel_of(f"""
        N, DATA = {len(data)}, np.array({data.tolist()}, "{data.dtype}")
        def kernel(x, out):
            total = {first}
            for k in {loop}:
                total = {step.format("DATA[k]" if constant else "x[k]")}
            out[0] = {last}
    """)
    assert launched(kernel, data, dtype="f4") == [wanted]


def test_reused_counter(client):
    @cube
    def kernel(out):
        for k in range(3):
            out[0] += k
        k = 0
        while k < 2:
            out[0] += 100
            k += 1

    assert launched(kernel) == [203]


def test_fresh_local(client):
    @cube
    def kernel(out):
        for k in range(len(out)):
            cells = local_array(4, i32)
            cells[k // 3] += 1
            out[k] = cells[0]

    assert launched(kernel, size=3) == [1, 1, 1]


def test_short_circuit(client):
    @cube
    def kernel(x, out):
        i = UNIT_POS
        out[i] = i > 0 and x[i - 1] == 5

    assert launched(kernel, np.array([5, 6], "i4"), size=2, units=2, dtype=bool) == [False, True]


def test_evaluated_once(client):
    @cube
    def kernel(out):
        def bump():
            out[1] += 1
            return 4

        out[0] += bump()

    assert launched(kernel, size=2) == [4, 1]


def test_reserved_names(client):
    @cube
    def main(storage, target, größe, 变量, filter):
        var, let, loop, fn, __x, _, i32_, vec4, launch, cb_report = range(10)
        main = storage[0] + target + größe + 变量
        select = array = f16 = main + 1
        filter[0] = select + array + f16 + var + let + loop + fn + __x + _ + i32_ + vec4 + launch + cb_report

    assert launched(main, np.ones(1, "i4"), 2, 3, 4) == [33 + 45]


def test_cube_too_large(client):
    limit = client.limits.max_units_per_cube
    with pytest.raises(cb.ResourceLimitError) as caught:
        scale[1, (64, limit // 32)](np.ones(1, "i4"), 1, np.zeros(1, "i4"))
    assert (caught.value.requested, caught.value.limit, caught.value.is_refusal) == (2 * limit, limit, True)
    assert launched(scale, np.ones(1, "i4"), 7) == [7]


@pytest.mark.hazard
@pytest.mark.parametrize("units", [1, 4096])
def test_endless_loop(client, units):
    @cube
    def kernel(step, out):
        x = 0.0
        while x < 1:
            x += step
        if ABSOLUTE_POS < len(out):
            out[ABSOLUTE_POS] = x

    out = np.zeros(units, "f4")
    with faulting("loop-limit") as caught:
        kernel.over(units)(0.0, out)
    assert caught.value.span.text.strip() == "while x < 1:"
    kernel.over(units)(0.25, out)
    assert (out == 1).all()


@pytest.mark.hazard
@pytest.mark.parametrize(
    "body",
    [
        "while True: out[0] += 1",
        "while n > 0:\n  sync_cube()",
        "while n > 0:\n  while n > 0: out[0] += 1",
        "while True:\n  if out[0] < 0: return",
        "while n > 0:\n  if n > 0: continue\n  break",
        "out[0] = search(n)",
        "for i in range(2**31 - 1):\n  for j in range(2**31 - 1): out[0] ^= i + j",
        "for i in range(0, 9, n - 1): out[0] += 1",
    ],
)
def test_every_kind_of_endless_loop_ends(client, body):
    source = f"def search(n):\n while True:\n  if n == 0: return 5\ndef kernel(n, out):\n {body}"
    with faulting("loop-limit"):
        launched(cube(define(source).kernel, loop_limit=200), 1)


def test_long_loop(client):
    @cube
    def kernel(n, out):
        count = 0
        while count < n:
            count += 1 + out[0]
        out[0] = count

    n = 100_000 if client.info.kind != "simulator" else 5000
    if client.target.cuts_loops:
        with faulting("loop-limit"):
            launched(kernel, n)
    else:
        assert launched(kernel, n) == [n]


@pytest.mark.parametrize(
    ("body", "kind", "said"),
    [
        ("out[0] = 1 // n", "division-by-zero", "integer division by zero"),
        ("out[0] = 1 % 0", "division-by-zero", "integer division by zero"),
        ("out[0] = 2 ** (n - 1)", "assertion", "negative power"),
        ("if n: late = 1\n out[0] = late", "unassigned", "late is read"),
        ("for k in range(n): pass\n out[0] = k", "unassigned", "k is read"),
        ("def f():\n  if n: return 1\n out[0] = f()", "unassigned", "is None"),
        ("out[0] = out[n - 1]", "out-of-bounds", "index -1"),
        ("out[0] = out[2**30 + n]", "out-of-bounds", "index 1073741824"),
        ("out[0] = out[2**32]", "out-of-bounds", "out of range"),
        ("out[0] = out[u32(n) - 1]", "out-of-bounds", "out of range"),
        ("out[0] = len(out[n - 1 :])", "out-of-bounds", "slice bound -1"),
        ("out[0] = out[:n][0]", "out-of-bounds", "length is 0"),
        ("out[0] = local_array((2, 3), i32)[0, n + 3]", "out-of-bounds", "axis 1"),
        ("out[0] = local_array((2, 3), i32).flat[n + 6]", "out-of-bounds", "length is 6"),
        ("shared_array(4, i32)[n + 4] = 1", "out-of-bounds", "length is 4"),
        ("out[0] = (1, 2)[n + 2]", "out-of-bounds", "length is 2"),
        ("out[0] = Vector[i32, 3](n)[n + 3]", "out-of-bounds", "length is 3"),
        ("atomic_add(out, n + 1, 1)", "out-of-bounds", "length is 1"),
        ("out[0] = max(out[:n])", "assertion", "no items"),
        ("out[0] = max(k for k in range(n))", "assertion", "no items"),
        ("out[:] = (1, 2)[:0]", "assertion", "0 values can't be assigned to 1"),
        ("for pair in zip(out, range(n), strict=True): pass", "assertion", "different lengths"),
        ("out[0] = enum.Enum and Side(n).value", "assertion", "not the value of any Side"),
    ],
)
def test_what_python_raises_on_is_a_fault(client, body, kind, said):
    kernel = kernel_of(f"Side = enum.Enum('Side', 'LEFT RIGHT')\ndef kernel(n, out):\n {body}")
    with faulting(kind, said):
        launched(kernel, 0)


def test_float_division_by_zero_is_no_fault(client):
    @cube
    def kernel(x, out):
        out[0], out[1], out[2] = 1 / x[0], -1 / x[0], x[0] / x[0] != x[0] / x[0]

    assert launched(kernel, np.zeros(1, "f4"), size=3, dtype="f4") == [math.inf, -math.inf, 1]


def test_a_fault_stops_no_unit(client):
    @cube
    def kernel(x, out):
        value = x[UNIT_POS]
        x[UNIT_POS] = 9
        out[UNIT_POS] = value + 1

    x, out = cb.tensor([5, 6]), cb.zeros(4, "i4")
    kernel[1, 4](x, out)
    with pytest.raises(cb.UnwrittenError):
        out.read()
    out.clear_failure()
    assert out.read().tolist() == [6, 7, 1, 1]
