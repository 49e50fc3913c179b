"""Capture, benchmarks and autotune. No test here depends on how long anything takes."""

import dataclasses

import numpy as np
import pytest

import cubenb as cb
from cubenb.compiler import report
from cubenb.lang import *
from cubenb.runtime import autotune, timing
from cubenb.runtime.failures import take_unseen
from cubenb.runtime.recording import Trial

GAIN = 1


@cube
def add(source, target):
    if ABSOLUTE_POS < len(target):
        target[ABSOLUTE_POS] += GAIN * source[ABSOLUTE_POS]


@cube
def append(items, count):
    items[atomic_add(count, 0, 1)] = UNIT_POS


@cube
def fill(target):
    target[UNIT_POS] = 7


@pytest.fixture(autouse=True)
def brief_and_uncached(monkeypatch, tmp_path):
    monkeypatch.setenv("CUBENB_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(timing, "BENCHMARK_SECONDS", 0.01)
    monkeypatch.setattr(autotune, "SECONDS_EACH", 0.001)


def test_a_replay_repeats_launches_and_writes_and_renews_temporaries(client):
    ones, total = cb.tensor([1] * 4), cb.zeros(4, i32)
    for _ in range(3):
        add[1, 4](ones, cb.zeros(4, i32))
    with client.capture() as recorded:
        ones[:2] = 2
        temporary = cb.zeros(4, i32)
        add[1, 4](ones, temporary)
        add[cb.tensor([1, 1, 1], u32), 4](temporary, total)
    assert len(recorded) == 2 and total.read().tolist() == [2, 2, 1, 1]
    ones.write(10)
    recorded.replay(3)
    assert total.read().tolist() == [8, 8, 31, 31]
    recorded_benchmark = timing.benchmark_call(recorded.replay)
    assert recorded_benchmark.median > 0 and total.read().tolist() == [8, 8, 31, 31]


def test_a_fault_in_a_long_replay_reaches_the_read(device):
    items, count, ones, seen = cb.zeros(4, i32), cb.zeros(1, i32), cb.tensor([1]), cb.zeros(1, i32)
    with device.capture() as recorded:
        append[1, 2](items, count)
        add[1, 1](ones, seen)
    assert items.failure() is None
    recorded.replay(report.RECORDS // 2 + 9)
    assert items.failure().root.kind == "out-of-bounds" and seen.item() == report.RECORDS // 2 + 10


def test_a_capture_refuses_what_it_could_not_replay(client, monkeypatch):
    values = cb.zeros(1)
    with client.capture() as recorded:
        add[1, 1](values, values)
        with pytest.raises(TypeError, match="target is on the host"):
            add[1, 1](values, np.zeros(1, "f4"))
        with pytest.raises(RuntimeError, match="inside another"):
            client.capture().__enter__()
        with pytest.raises(RuntimeError, match="after the end"):
            recorded.replay()
    monkeypatch.setitem(globals(), "GAIN", 2)
    with pytest.raises(RuntimeError, match="add uses has changed"):
        recorded.replay()


def test_a_benchmark_starts_each_run_from_the_same_data_and_leaves_it(client):
    items, count = np.full(4, -1, "i4"), cb.zeros(1, i32)
    result = append[1, 4].benchmark(items, count)
    assert (items == -1).all() and count.item() == 0 and take_unseen() == []
    assert 0 < result.spread[0] <= result.median <= result.spread[1] and len(result.samples) >= 3
    assert result.nbytes == 16 + 2 * 4 and result.compile_seconds > 0 and result.transfer_seconds > 0
    assert result.with_work(flops=8).flop_rate == 8 / result.median and "append[1, 4]" in repr(result)
    assert result.ceilings is None if client.info.kind == "simulator" else min(result.ceilings) > 0


@pytest.mark.parametrize(("cube_dim", "kind"), [(5, cb.KernelFault), (2**20, cb.ResourceLimitError)])
def test_a_benchmark_raises_failures_and_leaves_none(client, cube_dim, kind):
    target = cb.zeros(4)
    with pytest.raises(kind):
        fill[1, cube_dim].benchmark(target)
    assert not target.read().any() and take_unseen() == []


def test_a_benchmark_keeps_a_failure_that_was_there(client):
    target = cb.zeros(4)
    fill[1, 5](target)
    take_unseen()
    fill[1, 4].benchmark(target)
    assert target.failure().root.kind == "out-of-bounds"


def tuned_add(calls):
    @cb.autotune(cube_dim=[2**20, 8, 32], kernel=[add])
    def launch(source, target, cube_dim, kernel):
        calls.append(cube_dim)
        kernel.over(len(target), cube_dim)(source, target)
        return target

    return launch


def test_autotune_skips_refusals_runs_once_and_remembers_by_shape_class(client):
    launch = tuned_add(calls := [])
    for length, times_called in ((100, 4), (101, 1), (300, 4)):
        calls.clear()
        result = launch(cb.tensor([1] * length), np.zeros(length, "i4"))
        assert (result == 1).all() and len(calls) == times_called
    tuning = launch.tunings[0]
    assert "max_units_per_cube" in tuning.candidates[0].skipped and take_unseen() == []
    assert tuning.best.seconds == min(one.seconds for one in tuning.candidates[1:])
    assert "cube_dim=8, kernel=add" in repr(tuning)


def test_autotune_takes_the_fastest(client, monkeypatch):
    times = iter([(3.0,), (1.0,)])
    monkeypatch.setattr(autotune, "sample", lambda *_: next(times))
    tuned_add(calls := [])(cb.zeros(4), cb.zeros(4))
    assert calls[-1] == 32


@pytest.mark.parametrize("damage", [b"", b"\xff{", b"[1]", b'[[0.1, ""]]', b'[["a", ""], [1, ""], [1, ""]]'])
def test_tunings_are_cached_on_disk_and_a_corrupt_one_is_discarded(client, tmp_path, damage):
    arguments = cb.zeros(4), cb.zeros(4)
    assert [tuned_add([]).tune(*arguments).cached for _ in range(2)] == [False, True]
    (path,) = tmp_path.rglob("*.json")
    path.write_bytes(damage)
    assert [tuned_add([]).tune(*arguments).cached for _ in range(2)] == [False, True]


def test_redefining_a_kernel_tunes_again(client, monkeypatch):
    @cb.autotune(cubes=[1])
    def launch(target, cubes):
        fill[cubes, 1](target)

    first = launch.tune(cb.zeros(1))

    @cube
    def other(target):
        target[UNIT_POS] = 8

    monkeypatch.setitem(globals(), "fill", other)
    second = launch.tune(cb.zeros(1))
    assert second is not first and not second.cached


def test_autotune_hides_no_fault_and_no_source_error(client):
    @cube
    def broken(target):
        target[0] = "text"

    for kernels, units, kind in (([fill], [4, 5], cb.KernelFault), ([fill, broken], [4], cb.SourceError)):

        @cb.autotune(kernel=kernels, units=units)
        def launch(target, kernel, units):
            kernel[1, units](target)

        with pytest.raises(kind) as caught:
            launch(target := cb.zeros(4))
        assert "while autotune tried" in caught.value.__notes__[0] and not target.read().any()


def test_a_candidate_may_bow_out_even_after_it_was_chosen(client, monkeypatch):
    @cb.autotune(step=[3, 1])
    def launch(target, step):
        if len(target) % step:
            return NotImplemented
        fill[1, len(target)](target)
        return step

    times = iter([(1.0,), (2.0,), (2.0,)])
    monkeypatch.setattr(autotune, "sample", lambda *_: next(times))
    assert [launch(cb.zeros(length)) for length in (6, 7)] == [3, 1]


def test_when_every_candidate_is_refused_that_raises(client):
    launch = cb.autotune(units=[2**20])(lambda target, units: fill[1, units](target))
    with pytest.raises(cb.ResourceLimitError):
        launch(cb.zeros(1))


def test_wrong_uses_of_autotune():
    with pytest.raises(TypeError, match="plain function that launches fill"):
        cb.autotune(target=[1])(fill)
    with pytest.raises(TypeError, match="parameter for each choice"):
        cb.autotune(tile=[1])(lambda size: None)
    with pytest.raises(ValueError, match="1024 combinations"):
        cb.autotune(tile=range(10**12))


def test_an_idle_gpu_is_warmed_up_and_the_data_kept(device, monkeypatch):
    runs, timed = [], device.backend.timed
    monkeypatch.setattr(device.backend, "timed", lambda work: runs.append(work) or timed(work))
    monkeypatch.setattr(device, "info", dataclasses.replace(device.info, kind="discrete"))
    monkeypatch.setattr(timing, "COLD_WARM_UP", 0.2)
    monkeypatch.setattr(timing, "COLD_AFTER", 1000.0)
    monkeypatch.setattr(timing, "_last_timed", {})
    source, target = cb.tensor([1.0, 2.0]), cb.zeros(2)

    def runs_beyond_the_samples():
        runs.clear()
        with Trial(device) as trial:
            add[1, 2](source, target)
            samples = timing.sample(trial, 0)
        return len(runs) - len(samples)

    assert runs_beyond_the_samples() > 0
    assert runs_beyond_the_samples() == 0
    assert target.read().tolist() == [0, 0]
