import numpy as np
import pytest

import cubenb as cb
from cubenb.backends.simulator import loops
from cubenb.lang import *


@pytest.fixture
def impatient(monkeypatch, simulator):
    """Gives up on a loop at the first look, unless it can be shown to end."""
    monkeypatch.setattr(loops, "PATIENCE_SECONDS", 0)


def fault_of(launch, *args):
    with pytest.raises(cb.KernelFault) as caught:
        launch(*args)
    assert caught.value.kind == "loop-limit"
    return caught.value


@cube
def approach(steps, passes):
    x = 0.0
    while x < 1:
        x += steps[ABSOLUTE_POS]
        passes[ABSOLUTE_POS] += 1


@pytest.mark.parametrize(("units", "stuck"), [(1, 0), (2**20, slice(None)), (2**20, 777_777)])
def test_a_repeated_state_ends_a_loop_whatever_else_it_counts(simulator, units, stuck):
    steps = np.full(units, 0.25, "f4")
    steps[stuck] = 0
    fault = fault_of(approach.over(units, cube_dim=min(units, 256)), steps, np.zeros(units, "i4"))
    assert "never ends" in fault.detail
    assert fault.cube[0] * 256 + fault.unit[0] == np.flatnonzero(steps == 0)[0]


def test_a_cycle_of_any_length_is_found(simulator):
    @cube
    def circle(out, n):
        k = 0
        while k != n:
            k = (k + 1) % 37
        out[0] = k

    assert "never ends" in fault_of(circle[1, 1], np.zeros(1, "i4"), 50).detail


@pytest.mark.parametrize("where", ["global", "shared", "local"])
def test_state_that_lives_in_memory_is_not_taken_for_a_repeat(simulator, where):
    @cube
    def count(out, where: Comptime):
        cell = (
            out if where == "global" else shared_array(1, i32) if where == "shared" else local_array(1, i32)
        )
        cell[0] = 0
        while cell[0] < 300:
            cell[0] += 1
        out[0] = cell[0]

    out = np.zeros(1, "i4")
    count[1, 1](out, where)
    assert out[0] == 300


def test_state_that_only_steers_a_branch_is_not_taken_for_a_repeat(simulator):
    @cube
    def count(out):
        done, k = False, 0
        while not done:
            for _ in range(2):
                k += 1
                if k == 600:
                    done = True
        out[0] = k

    out = np.zeros(1, "i4")
    count[1, 1](out)
    assert out[0] == 600


@cube
def count_to(out, n, step):
    k = 0
    while k != n:
        k += step
    out[ABSOLUTE_POS] = k


def test_one_unit_counts_to_100_000(impatient):
    out = np.zeros(1, "i4")
    count_to[1, 1](out, 100_000, 1)
    assert out[0] == 100_000


@cube
def counting(how: Comptime, out, n):
    k = ABSOLUTE_POS
    if how == "grid stride":
        while k < n:
            k += CUBE_COUNT * CUBE_DIM
    elif how == "continue":
        while k < n:
            k += 1
            if k % 3 == 0:
                continue
            out[ABSOLUTE_POS] += 1
    elif how == "and":
        x = 0.5
        while k < n and x < 2:
            x, k = 3.9 * x * (1 - x), k + 1
    elif how == "and with a load":
        while k < n and out[ABSOLUTE_POS] >= 0:
            out[ABSOLUTE_POS] += 1
            k += 1
    elif how == "or keeps it going":
        while k < n or out[ABSOLUTE_POS] >= 0:
            out[ABSOLUTE_POS] += 1
            k += 1
    elif how == "down to a return":
        while True:
            if k * k > n * n:
                out[ABSOLUTE_POS] = -k
                return
            k -= 1
    elif how == "continue skips the step":
        while k < n:
            out[ABSOLUTE_POS] += 1
            if out[ABSOLUTE_POS] > 3:
                continue
            k += 1
    elif how == "continue skips the exit":
        while True:
            k += 1
            if k > 3:
                continue
            if k > n:
                break
    out[ABSOLUTE_POS] = k


@pytest.mark.parametrize("how", ["grid stride", "continue", "and", "and with a load", "down to a return"])
def test_loops_that_count_may_take_as_long_as_they_need(impatient, how):
    out = np.zeros(4, "i4")
    counting[2, 2](how, out, 400)
    assert out.min() >= 400


@pytest.mark.parametrize("how", ["continue skips the step", "continue skips the exit", "or keeps it going"])
def test_loops_that_only_seem_to_count_are_given_up(impatient, how):
    assert "gave up" in fault_of(counting[2, 2], how, np.zeros(4, "i4"), 400).detail


@pytest.mark.parametrize("geometry", [(1, 1), (4096, 256)])
def test_a_loop_that_misses_its_end_is_given_up(impatient, geometry):
    fault = fault_of(count_to[geometry], np.zeros(np.prod(geometry), "i4"), 7, 2)
    assert "gave up" in fault.detail
    assert "loop_limit=" in fault.fix


def test_a_for_loop_is_given_up_only_if_it_would_pass_the_budget(impatient):
    @cube
    def nest(out, n):
        total = 0
        for _ in range(n):
            for k in range(n):
                total ^= k
        out[0] = total

    nest[1, 1](np.zeros(1, "i4"), 100)
    fault_of(nest[1, 1], np.zeros(1, "i4"), 2**31 - 1)


def test_the_budget_is_each_units_own(simulator):
    @cube(loop_limit=100)
    def two_loops(first, second, out):
        k = 0
        while k < first[UNIT_POS]:
            k += 1
        while k < first[UNIT_POS] + second[UNIT_POS]:
            k += 1
        out[UNIT_POS] = k

    out = np.zeros(3, "i4")
    two_loops[1, 3](np.int32([90, 5, 45]), np.int32([5, 90, 45]), out)
    assert out.tolist() == [95, 95, 90]
    assert fault_of(two_loops[1, 3], np.int32([90, 5, 60]), np.int32([5, 90, 60]), out).unit == (2, 0, 0)


def test_a_cut_loop_is_the_only_finding(simulator):
    @cube
    def stuck(out, step):
        slots = shared_array(4, i32)
        k = 0
        while k < 4:
            slots[k] = 1
            sync_cube()
            k += step
        out[UNIT_POS] = slots[UNIT_POS]

    assert [error.kind for error in stuck[1, 4].trace(cb.zeros(4, "i4"), 0).errors] == ["loop-limit"]


def test_a_cube_may_wait_for_an_earlier_one(simulator):
    @cube
    def chain(totals):
        before = 0
        if CUBE_POS > 0:
            while before == 0:
                before = atomic_load(totals, CUBE_POS - 1)
        atomic_store(totals, CUBE_POS, before + 1)

    totals = np.zeros(5, "i4")
    chain[5, 1](totals)
    assert totals.tolist() == [1, 2, 3, 4, 5]


def test_trip_counts_are_pythons_at_the_ends_of_the_type():
    edges = [-(2**31), 1 - 2**31, -3, -1, 0, 1, 7, 2**31 - 2, 2**31 - 1]
    triples = [(a, b, c) for a in edges for b in edges for c in edges]
    with np.errstate(all="ignore"):
        counts = loops.trip_counts(*np.int32(triples).T)
    assert counts.tolist() == [len(range(a, b, c)) if c else 0 for a, b, c in triples]


@pytest.mark.parametrize(("whiles", "fors", "fits"), [(9, 160, True), (10, 1, False), (1, 161, False)])
def test_the_budget_ends_where_a_devices_does(client, whiles, fors, fits):
    @cube(loop_limit=10)
    def repeat(out, whiles, fors):
        while out[0] < whiles:
            out[0] += 1
        for _ in range(fors):
            out[1] += 1
        for _ in range(1000):
            out[2] += 1

    out = np.zeros(3, "i4")
    if fits:
        repeat[1, 1](out, whiles, fors)
        assert out.tolist() == [whiles, fors, 1000]
    else:
        fault_of(repeat[1, 1], out, whiles, fors)
