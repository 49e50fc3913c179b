"""The cheaper ways of writing loops, checks and shared memory must act just as the plain ways do."""

import numpy as np
import pytest

import cubenb as cb
from cubenb.lang import *

HIGH = 2**31 - 1


def counts_up(start, stop, halt, out):
    i, passes = start, 0
    while i < stop and passes != halt:
        i, passes = i + 1, passes + 1
    out[0], out[1] = i, passes


def counts_down(start, stop, halt, out):
    i, passes = stop, 0
    while start < i:
        if passes == halt:
            break
        i, passes = i - 1, passes + 1
    out[0], out[1] = i, passes


def works_before_its_test(start, stop, halt, out):
    i, tests = start, 0
    while True:
        tests += 1
        if not i < stop:
            break
        i += 1
    out[0], out[1] = i, tests


def skips_and_breaks(start, stop, halt, out):
    i, total = start, 0
    while i < stop:
        i += 1
        if i % 3 == 0:
            continue
        total += 1
        if total == halt:
            break
    out[0], out[1] = i, total


def leaves_a_range(start, stop, halt, out):
    last, passes = 0, 0
    for i in range(start, stop):
        last = i
        if passes == halt:
            break
        passes += 1
    else:
        passes = -passes
    out[0], out[1] = last, passes


@pytest.mark.parametrize(
    "function", [counts_up, counts_down, works_before_its_test, skips_and_breaks, leaves_a_range]
)
def test_loops_in_stints_give_pythons_answer(device, function):
    kernel = cube(function)
    for start, stop in (0, 0), (5, 2), (0, 1024), (-7, 2500), (HIGH - 1500, HIGH), (-HIGH - 1, -HIGH + 1500):
        for halt in -1, 0, 1023, 1024, 1025, 2048:
            got, expected = np.zeros(2, "i4"), [0, 0]
            kernel[1, 1](start, stop, halt, got)
            function(start, stop, halt, expected)
            assert got.tolist() == expected, (start, stop, halt)


@pytest.mark.parametrize("function", [counts_up, counts_down, skips_and_breaks])
@pytest.mark.parametrize("limit", [10, 1024, 3000])
def test_the_limit_is_exact(client, function, limit):
    kernel, out = cube(function, loop_limit=limit), np.zeros(2, "i4")
    kernel[1, 1](0, limit - 1, -1, out)
    with pytest.raises(cb.KernelFault, match="loop budget"):
        kernel[1, 1](0, limit, -1, out)


def test_a_stride_that_halves_is_not_counted_but_one_that_sticks_is(client):
    @cube
    def halving(out, lowest: Comptime):
        stride = 128
        while stride > lowest:
            out[0] += 1
            stride //= 2

    out = np.zeros(1, "i4")
    halving[1, 1](out, 0)
    assert out[0] == 8
    assert "spend" not in halving.compile(out, 0).source
    assert "spend" in halving.compile(out, -1).source


def window(x, out, start, stop, step, shift):
    for i in range(start, stop, step):
        out[0] += x[i + shift]


def from_zero(x, out, start, stop, step, shift):
    for i in range(stop):
        out[0] += x[i - 1 + shift] + x[start]


def backwards(x, out, start, stop, step, shift):
    for i in range(stop, start, -3):
        out[0] += x[i - shift]


def wrapping(x, out, start, stop, step, shift):
    for i in range(4200):
        if i < stop:
            out[0] += x[i + HIGH] if shift == HIGH else x[i]


class Watched:
    """Reads as a kernel does: 0 outside, and the first such index is remembered."""

    def __init__(self, values):
        self.values, self.bad = values, []

    def __getitem__(self, index):
        index = (index + 2**31) % 2**32 - 2**31
        if 0 <= index < len(self.values):
            return self.values[index]
        self.bad.append(index)
        return 0


@pytest.mark.parametrize("function", [window, from_zero, backwards, wrapping])
def test_checks_made_before_a_loop_miss_nothing(device, function):
    kernel, values = cube(function), np.arange(1, 11, dtype="i4")
    x = cb.tensor(np.append(values, [1000] * 50).astype("i4"))[:10]
    ranges = (0, 10, 1), (0, 11, 1), (0, 12, 3), (-1, 5, 2), (9, -1, -1), (10, 0, -1), (4, 4, 1), (0, 9, 1)
    for bounds in ranges:
        for shift in 0, 1, -1, HIGH:
            out, watched, expected = cb.zeros(1, "i4"), Watched(values), [0]
            kernel[1, 1](x, out, *bounds, shift)
            function(watched, expected, *bounds, shift)
            failure = out.failure(seen=True)
            assert (list(failure.root.index) if failure else []) == watched.bad[:1], (bounds, shift)
            assert out.read(check=False).tolist() == expected


def test_both_ends_in_range_is_not_enough_if_the_index_wraps(device):
    @cube
    def far_apart(x, out, start, stop, step, shift):
        for i in range(start, stop, step):
            out[0] += x[i + shift]

    with pytest.raises(cb.KernelFault, match="out of range"):
        far_apart[1, 1](np.ones(9, "i4"), np.zeros(1, "i4"), -HIGH - 1, HIGH, (2**32 - 4) // 4, -HIGH + 4)


@pytest.mark.parametrize(
    ("way", "cleared"), [("all", False), ("some", True), ("larger", True), ("diagonal", True), ("once", True)]
)
def test_shared_memory_is_cleared_unless_it_is_surely_filled(device, way, cleared):
    @cube
    def fill(out, passes, way: Comptime):
        tile = shared_array((5 if way == "larger" else 4, 4), f32)
        y, x = UNIT_POS_Y, UNIT_POS_X
        if way == "once":
            for _ in range(passes):
                tile[y, x] = 1
                sync_cube()
        elif way != "some" or x < passes:
            tile[x if way == "diagonal" else y, x] = 1
        sync_cube()
        out[y, x] = tile[3 - y, x]

    source = fill.compile(cb.zeros((4, 4)), 0, way, cube_dim=(4, 4)).source
    assert ("= f32();" in source) == cleared


@pytest.mark.parametrize("stop", [0, 3, 4, 9, 10, 13])
def test_loads_made_ahead_of_atomics_keep_their_passes_apart(client, stop):
    @cube
    def chain(places, weights, out, stop):
        total = 0
        for i in range(stop):
            total += atomic_add(out, places[i], weights[places[i]] * i + total)

    places, weights = np.array([0, 1, 1, 2, 0, 2, 1, 0, 9, 2], "i4"), np.array([2, 3, 5], "i4")
    out, expected, total = cb.zeros(3, "i4"), [0, 0, 0], 0
    for i in range(stop):
        if (place := places[i] if i < len(places) else 0) < 3:
            expected[place], total = expected[place] + weights[place] * i + total, total + expected[place]
    chain[1, 1](cb.tensor(places), cb.tensor(weights), out, stop)
    failure = out.failure(seen=True)
    assert (failure and failure.root.index) == ((9,) if stop > 8 else None)
    assert out.read(check=False).tolist() == expected


def test_a_tree_written_out_sums_its_cube(device):
    @cube
    def tree(x, out):
        sums = shared_array(CUBE_DIM, i32)
        sums[UNIT_POS] = x[UNIT_POS]
        stride = CUBE_DIM // 2
        while stride > 0:
            sync_cube()
            if UNIT_POS < stride:
                sums[UNIT_POS] += sums[UNIT_POS + stride]
            stride >>= 1
        if UNIT_POS == 0:
            out[0] = sums[0] + stride

    out = np.zeros(1, "i4")
    tree[1, 64](np.arange(64, dtype="i4"), out)
    assert out[0] == 2016
