import pickle

import numpy as np
import pytest

import cubenb as cb
from cubenb.backends.simulator import tracer
from cubenb.backends.simulator.records import Counts
from cubenb.lang import *
from tests.simulator.classics import axpy, reverse_each_cube, tiled_matmul


def test_a_trace_runs_on_copies_of_any_clients_tensors(client):
    x, y = cb.tensor(np.arange(6, dtype="f4")), cb.tensor(np.ones(12, "f4"))
    trace = axpy[1, 8].trace(2.0, x, y[::-2])
    assert trace.arrays["y"].result.tolist() == [1, 3, 5, 7, 9, 11]
    assert y.read().tolist() == [1] * 12
    assert trace.plane_dim == client.limits.plane_size_min or client.limits.plane_size_max > trace.plane_dim


def test_every_access_is_recorded_with_its_phase(chunking):
    trace = reverse_each_cube[2, 2].trace(np.float32([10, 11, 12, 13]))
    assert trace.abridged == ""
    assert [step.kind for step in trace.steps] == ["read", "write", "sync_cube", "read", "write"] * 2
    first = trace.steps[0].span.line
    assert [tuple(access) for access in trace.accesses() if (access.cube, access.unit) == (1, 0)] == [
        (1, 0, 0, first, "read", "x", (2,), 12),
        (1, 0, 0, first, "write", "tile", (0,), 12),
        (1, 0, 1, first + 2, "read", "tile", (1,), 13),
        (1, 0, 1, first + 2, "write", "x", (2,), 13),
    ]
    assert "tile[UNIT_POS]" in trace.source.splitlines()[first - 1]


def test_counts_give_totals_and_the_busiest_unit(chunking):
    a = np.ones((16, 16), "f4")
    trace = tiled_matmul[(2, 2), (8, 8)].trace(a, a.copy(), a.copy())
    assert trace.global_counts == Counts(reads=256 * 4, writes=256, reads_per_unit=4, writes_per_unit=1)
    assert trace.shared_counts == Counts(reads=256 * 32, writes=256 * 4, reads_per_unit=32, writes_per_unit=4)
    assert trace.arrays["a"].counts == Counts(reads=512, reads_per_unit=2)
    assert sum(line.counts.reads for line in trace.lines) == 256 * 36


@cube
def gather(x, out, stride, offset):
    out[ABSOLUTE_POS] = x[ABSOLUTE_POS * stride + offset]


@pytest.mark.parametrize(
    ("dtype", "width", "stride", "offset", "segments", "ideal"),
    [
        ("f4", None, 1, 0, 4, 4),
        ("f4", None, 1, 1, 5, 4),
        ("f4", None, 2, 0, 8, 4),
        ("f4", None, 9, 0, 32, 4),
        ("f4", None, 0, 0, 1, 1),
        ("u1", None, 1, 0, 1, 1),
        ("f4", 4, 1, 0, 16, 16),
        ("f4", 3, 1, 0, 12, 12),
        ("f4", 16, 2, 0, 64, 64),
    ],
)
def test_coalescing(chunking, dtype, width, stride, offset, segments, ideal):
    x, out = cb.zeros(4800, dtype), cb.zeros(4800, dtype)
    args = (x.vectorized(width), out.vectorized(width)) if width else (x, out)
    (line,) = (line for line in gather[2, 64].trace(*args, stride, offset).lines if line.array == "x")
    assert (line.requests, line.transactions, line.ideal, line.worst) == (
        4,
        4 * segments,
        4 * ideal,
        segments,
    )


@pytest.mark.parametrize(("stride", "ways"), [(0, 1), (1, 1), (2, 2), (3, 1), (8, 8), (32, 32), (33, 1)])
def test_bank_conflicts(chunking, stride, ways):
    @cube
    def strided(stride):
        tile = shared_array(2200, f32)
        tile[UNIT_POS * stride] = 1.0

    (line,) = strided[3, 64].trace(stride).lines
    assert (line.requests, line.transactions, line.worst, line.efficiency) == (6, 6 * ways, ways, 1 / ways)


def test_divergence_is_counted_in_planes(chunking):
    @cube
    def branchy(out):
        if UNIT_POS < 32:
            out[ABSOLUTE_POS] = 1
        if UNIT_POS % 2 == 0:
            out[ABSOLUTE_POS] += 2
        if ABSOLUTE_POS < 100:
            out[ABSOLUTE_POS] += 4

    branches = branchy[2, 64].trace(cb.zeros(128, "i4")).branches
    assert [(branch.decisions, branch.divergent) for branch in branches] == [(4, 0), (4, 4), (4, 1)]


def test_a_large_launch_keeps_its_counts_and_the_cubes_that_matter(simulator):
    @cube
    def one_slip(x):
        x[ABSOLUTE_POS] = 1 // (ABSOLUTE_POS - 500 * 256)

    x = cb.zeros(1000 * 256, "i4")
    trace = one_slip[1000, 256].trace(x)
    assert trace.global_counts.writes == 256_000
    assert trace.detailed_cubes == (0, 500, 999) == tuple(step.cube for step in trace.steps)
    assert "cubes 0, 500, 999 of 1,000" in trace.abridged
    assert trace.abridged in str(trace)
    assert one_slip[1000, 256].trace(x, detailed_cubes=[7, (3, 0, 0)]).detailed_cubes == (3, 7)
    with pytest.raises(ValueError, match="no cube 1000"):
        one_slip[1000, 256].trace(x, detailed_cubes=[1000])


def test_a_full_log_gives_up_cubes_and_then_steps(chunking, monkeypatch):
    x = np.zeros(16, "f4")
    monkeypatch.setattr(tracer, "MAX_ACCESSES", 40)
    trace = reverse_each_cube[4, 4].trace(x)
    assert (trace.detailed_cubes, len(trace.steps)) == ((0, 3), 10)
    monkeypatch.setattr(tracer, "MAX_ACCESSES", 10)
    trace = reverse_each_cube[4, 4].trace(x)
    assert [step.kind for step in trace.steps] == ["read", "write", "sync_cube"]
    assert "up to the limit" in trace.abridged
    assert trace.global_counts.writes == 16


def test_prints_go_into_the_trace(simulator, capsys):
    @cube
    def chatty():
        print(f"a{ABSOLUTE_POS}")
        print("b")

    assert chatty[2, 1].trace().printed == "a0\nb\na1\nb\n"
    assert capsys.readouterr().out == ""


def test_an_empty_launch_has_an_empty_trace(simulator):
    trace = axpy.over(0).trace(2.0, cb.zeros(0), cb.zeros(0))
    assert (trace.findings, trace.steps, trace.abridged, trace.arrays["y"].result.shape) == ([], [], "", (0,))


def test_a_trace_pickles_and_reads_as_text(simulator):
    trace = pickle.loads(pickle.dumps(axpy[1, 32].trace(2.0, cb.zeros(32), cb.zeros(20))))
    assert str(trace).startswith("Trace of axpy[1, 32]: no findings\n")
    assert "y: reads 20 (up to 1 a unit), writes 20 (up to 1 a unit); segments for each plane: 3" in str(
        trace
    )


def test_a_refused_launch_cannot_be_traced(simulator):
    with pytest.raises(cb.ResourceLimitError):
        axpy[1, 2048].trace(2.0, cb.zeros(4), cb.zeros(4))
