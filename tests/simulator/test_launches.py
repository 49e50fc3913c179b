"""The simulator as a client: stand-in limits, planes, bounded memory, progress and interrupts."""

import signal
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import cubenb as cb
from cubenb.backends.simulator import progress
from cubenb.lang import *
from tests.simulator.classics import axpy


@cube
def across_planes(x, active, out):
    i = ABSOLUTE_POS
    if active[i] == 1:
        out[i, 0] = plane_sum(x[i])
        out[i, 1] = plane_min(x[i])
        out[i, 2] = plane_max(-x[i])
        out[i, 3] = plane_inclusive_sum(x[i])
        out[i, 4] = plane_exclusive_prod(x[i] % 2 * 2 - 1)
        out[i, 5] = i32(plane_elect())
        out[i, 6] = i32(plane_all(x[i] > 1)) + 2 * i32(plane_any(x[i] > 8))
        out[i, 7] = i32(plane_ballot(x[i] > 4)[UNIT_POS_PLANE // 32] >> u32(UNIT_POS_PLANE % 32) & 1)
        out[i, 8] = plane_sum(1)


@pytest.mark.parametrize(("width", "units"), [(4, 10), (8, 8), (32, 70), (64, 40), (128, 200)])
def test_planes_have_the_width_of_the_limits(width, units):
    rng = np.random.default_rng(width)
    x, active = rng.integers(1, 10, 3 * units, np.int32), rng.integers(0, 2, 3 * units, np.int32)
    out, expected = np.zeros((2, 3 * units, 9), "i4").copy()
    plane = np.arange(3 * units) // units * units + np.arange(3 * units) % units // width
    for i in np.flatnonzero(active):
        mates = np.flatnonzero((plane == plane[i]) & (active == 1))
        held, before = x[mates], x[mates[mates < i]]
        votes = all(held > 1) + 2 * any(held > 8)
        scans = before.sum() + x[i], (before % 2 * 2 - 1).prod()
        expected[i] = held.sum(), held.min(), -held.min(), *scans, i == mates[0], votes, x[i] > 4, len(mates)
    limits = replace(cb.Limits.preset("nvidia"), plane_size_min=width, plane_size_max=width)
    with cb.use(cb.client("simulator", limits=limits)):
        across_planes[3, units](x, active, out)
    np.testing.assert_array_equal(out, expected)


def test_it_stands_in_for_a_smaller_device():
    with cb.use(cb.client("simulator", limits=cb.Limits.preset("webgpu"))):
        with pytest.raises(cb.ResourceLimitError) as caught:
            axpy[1, (32, 16)](2.0, np.zeros(4, "f4"), np.zeros(4, "f4"))
    assert (caught.value.requested, caught.value.limit) == (512, 256)


def test_positions_hold_across_chunks(simulator):
    @cube
    def places(out):
        out[ABSOLUTE_POS_Z, ABSOLUTE_POS_Y, ABSOLUTE_POS_X] = ABSOLUTE_POS

    out = np.zeros((7 * 2, 11 * 3, 43 * 5), "i4")
    places[(43, 11, 7), (5, 3, 2)](out)
    np.testing.assert_array_equal(out.ravel(), np.arange(out.size))


def peak_bytes(launch, *args):
    tracemalloc.start()
    try:
        launch(*args)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_16_million_watched_units_need_under_a_gibibyte(simulator):
    @cube
    def increment(x):
        x[CUBE_POS * CUBE_DIM + UNIT_POS] += 1

    x = cb.zeros(2**24, "i4")
    assert peak_bytes(increment.over(2**24), x) < 2**29
    assert (x.read() == 1).all()


def test_chunks_shrink_when_cubes_need_much_memory(simulator):
    @cube
    def roomy(out):
        shared, own = shared_array(12_000, f32), local_array(1000, f32)
        own[CUBE_POS % 1000] = 1.0
        shared[CUBE_POS] = own[CUBE_POS % 1000]
        out[CUBE_POS] = shared[CUBE_POS]

    out = cb.zeros(10_000)
    assert peak_bytes(roomy[10_000, 1], out) < 2**28
    assert (out.read() == 1).all()


def test_only_a_long_launch_shows_progress(simulator, monkeypatch, capsys):
    x, y = cb.zeros(100_000), cb.zeros(100_000)
    axpy.over(100_000)(2.0, x, y)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    axpy.over(100_000)(2.0, x, y)
    assert "Simulating axpy" in capsys.readouterr().err


def test_an_interrupt_stops_a_launch_and_fails_its_outputs(simulator):
    @cube
    def slow(out):
        for k in range(10**8):
            out[0] ^= k

    out, other = cb.zeros(1, "i4"), cb.zeros(4)
    slow.compile(out, cube_dim=1)
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
        with pytest.raises(KeyboardInterrupt):
            slow[1, 1](out)
    finally:
        signal.signal(signal.SIGVTALRM, before)
    with pytest.raises(cb.UnwrittenError):
        out.read()
    axpy[1, 4](2.0, cb.tensor([1.0] * 4), other)
    assert other.read().tolist() == [2] * 4
