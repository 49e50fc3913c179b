"""Findings other than races."""

import numpy as np
import pytest

import cubenb as cb
from cubenb.lang import *


@cube
def copy_some(x, out, n):
    if ABSOLUTE_POS < n:
        out[ABSOLUTE_POS] = x[ABSOLUTE_POS]


def test_shared_memory_is_unwritten_in_every_cube(chunking):
    @cube
    def first_cube_only(out):
        slots = shared_array(4, f32)
        if CUBE_POS == 0 or UNIT_POS < 3:
            slots[UNIT_POS] = 1.0
        sync_cube()
        out[ABSOLUTE_POS] = slots[3 - UNIT_POS]

    (finding,) = first_cube_only[3, 4].trace(cb.zeros(12)).findings
    assert (finding.kind, finding.array, finding.index) == ("uninitialised", "slots", (3,))
    assert (finding.unit, finding.cube, finding.count) == ((0, 0, 0), (1, 0, 0), 2)


def test_an_empty_tensor_is_unwritten_until_the_host_or_a_kernel_writes_it(simulator):
    x, out = cb.empty(8), cb.zeros(8)
    x[:2].write([1, 2])
    copy_some[1, 8](cb.zeros(3), x[2:], 3)
    assert copy_some[1, 8].trace(x, out, 5).findings == []
    copy_some[1, 8].trace(out, x, 8)
    copy_some[1, 8](x, out, 7)
    with pytest.raises(cb.UnwrittenError) as caught:
        out.read()
    root = caught.value.root
    assert (root.kind, root.array, root.index, root.count) == ("uninitialised", "x", (5,), 2)


def test_an_atomic_update_reads_but_an_atomic_store_does_not(simulator):
    @cube
    def tally(total, reset: Comptime):
        if reset and UNIT_POS == 0:
            atomic_store(total, 0, 0)
        sync_cube()
        atomic_add(total, 0, 1)

    assert tally[1, 4].trace(cb.empty(1, "i4"), True).findings == []
    assert [finding.kind for finding in tally[1, 4].trace(cb.empty(1, "i4"), False).findings] == [
        "uninitialised"
    ]


def test_repeats_of_a_fault_fold_into_its_first_case(chunking):
    (finding,) = copy_some[5, 4].trace(cb.zeros(20), cb.zeros(6), 20).findings
    assert (finding.kind, finding.array, finding.index) == ("out-of-bounds", "out", (6,))
    assert (finding.unit, finding.cube, finding.count) == ((2, 0, 0), (1, 0, 0), 14)


def test_a_fault_that_a_device_reports_is_the_root(simulator):
    @cube
    def both(out):
        out[0] = UNIT_POS
        assert UNIT_POS != 2

    assert [finding.kind for finding in both[1, 4].trace(cb.zeros(1, "i4")).findings] == ["race", "assertion"]
    with pytest.raises(cb.KernelFault, match="assertion"):
        both[1, 4](np.zeros(1, "i4"))


def test_a_shuffle_from_an_inactive_unit_is_found(simulator):
    @cube
    def take_next(out, n):
        if UNIT_POS < n:
            out[UNIT_POS] = plane_shuffle_down(UNIT_POS, 1)

    assert take_next[1, 32].trace(cb.zeros(32, "i4"), 32).findings == []
    assert take_next[1, 5].trace(cb.zeros(32, "i4"), 5).findings == []
    (finding,) = take_next[1, 32].trace(cb.zeros(32, "i4"), 5).findings
    assert (finding.kind, finding.unit, finding.count) == ("inactive-shuffle", (4, 0, 0), 1)


@cube
def arithmetic(how: Comptime, a, b, out):
    i = UNIT_POS
    if i > 0:
        if how == "+":
            out[i] = a[i] + b[i]
        elif how == "-":
            out[i] = a[i] - b[i]
        elif how == "*":
            out[i] = a[i] * b[i]
        elif how == "neg":
            out[i] = -a[i]
        else:
            out[i] = abs(a[i])


@pytest.mark.parametrize("dtype", ["i4", "i8"])
@pytest.mark.parametrize(
    ("how", "exact"),
    [
        ("+", int.__add__),
        ("-", int.__sub__),
        ("*", int.__mul__),
        ("neg", lambda a, b: -a),
        ("abs", lambda a, b: abs(a)),
    ],
)
def test_signed_overflow_is_counted_exactly_for_active_units(simulator, dtype, how, exact):
    ends = np.iinfo(dtype)
    edges = [
        ends.min,
        ends.min + 1,
        ends.min // 2,
        -2,
        -1,
        0,
        1,
        2,
        1 << ends.bits // 2,
        ends.max // 2,
        ends.max,
    ]
    pairs = [(a, b) for a in edges for b in edges]
    a, b = np.array(pairs, dtype).T.copy()
    (finding,) = arithmetic[1, len(a)].trace(how, a, b, np.zeros_like(a)).findings
    assert finding.kind == "overflow"
    assert finding.count == sum(not ends.min <= exact(*pair) <= ends.max for pair in pairs[1:])


def test_overflow_fails_no_launch_and_unsigned_arithmetic_has_none(simulator):
    a, out = np.full(2, 2**31 - 1, "i4"), np.zeros(2, "i4")
    arithmetic[1, 2]("+", a, a, out)
    assert out[1] == -2
    assert arithmetic[1, 2].trace("*", a.view("u4"), a.view("u4"), out.view("u4")).findings == []


def test_an_arm_that_is_not_taken_does_not_overflow(simulator):
    @cube
    def careful(x, out):
        value = x[UNIT_POS]
        out[UNIT_POS] = value + 1 if value < 2**31 - 1 else value
        if abs(value) < 1000 and value * value > 50:
            out[UNIT_POS] = value * 2**30 if value > 8 else 0

    (finding,) = careful[1, 3].trace(np.int32([2**31 - 1, 8, 9]), cb.zeros(3, "i4")).findings
    assert (finding.unit, finding.count) == ((2, 0, 0), 1)


def test_a_float_that_does_not_fit_its_cast_overflows(simulator):
    @cube
    def convert(x, out):
        out[UNIT_POS] = i32(x[UNIT_POS])

    x = np.array([-(2.0**31), 2.0**31 - 128, 2.0**31, np.nan, -np.inf], "f4")
    (finding,) = convert[1, 5].trace(x, cb.zeros(5, "i4")).findings
    assert (finding.kind, finding.unit, finding.count) == ("overflow", (2, 0, 0), 3)
