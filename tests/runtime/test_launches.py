"""Each case is launched several times where it matters, since later launches take the generated path."""

import dataclasses
import enum
import pickle
import threading
import time
from typing import NamedTuple

import cloudpickle
import numpy as np
import pandas as pd
import pytest

import cubenb as cb
from cubenb import dtypes
from cubenb.compiler import report
from cubenb.lang import *

WARM = 4
GAIN = 2


@cube
def axpy(a: f32, x: Tensor[f32], y: Tensor[f32]):
    i = ABSOLUTE_POS
    if i < len(y):
        y[i] += a * x[i]


@cube
def copy(source, target):
    if ABSOLUTE_POS < len(target):
        target[ABSOLUTE_POS] = source[ABSOLUTE_POS]


@cube
def store(out, value):
    out[0] = value


@cube
def count_cubes(out: Tensor[i32]):
    if UNIT_POS == 0:
        atomic_add(out, 0, 1)
        atomic_max(out, 1, ABSOLUTE_POS)


def test_both_forms_with_changing_scalars_and_swapped_tensors(client):
    hx, hy = np.arange(1000, dtype="f4") % 3, np.zeros(1000, "f4")
    x, y = cb.tensor(hx), cb.tensor(hy)
    for a in range(8):
        (axpy[4, 256] if a % 3 else axpy.over(1000))(a, x, y)
        hy += a * hx
        x, y, hx, hy = y, x, hy, hx
    assert (x.read() == hx).all() and (y.read() == hy).all()


def test_warm_launches_skip_the_general_path(device, monkeypatch):
    x, y = cb.zeros(8), cb.zeros(8)
    for _ in range(WARM):
        axpy[1, 8](1.0, x, y)
    monkeypatch.setattr(axpy, "_plan", None)
    axpy[3, 8](2.0, y=cb.zeros(5), x=cb.zeros(5))


def test_a_warm_launch_notices_every_change_of_kind(client):
    ints, floats = cb.tensor(range(8)), cb.tensor(np.arange(8, dtype="f4"))
    out = cb.zeros(4)
    for source, expected in [
        (ints, [0, 1, 2, 3]),
        (floats[::-2], [7, 5, 3, 1]),
        (floats[2:], [2, 3, 4, 5]),
    ] * 2:
        for _ in range(WARM):
            copy[1, 4](source, out)
            assert out.read().tolist() == expected
    copy[1, 4](floats[4:], floats[:4])
    assert floats.read().tolist() == [4, 5, 6, 7] * 2
    for value in [1, 2.5, True, np.float32(3.5), np.uint8(200), np.bool_(False)] * 2:
        for _ in range(WARM):
            store[1, 1](out, value)
            assert out.read()[0] == value


def test_a_rebound_global_is_used_by_the_next_launch(client, monkeypatch):
    @cube
    def gain(out):
        out[0] = GAIN

    out = cb.zeros(1, i32)
    for value in [2] * WARM + [9] * WARM:
        monkeypatch.setitem(globals(), "GAIN", value)
        gain[1, 1](out)
        assert out.item() == value
    assert len(gain.variants) == 1


def test_host_writes_stay_in_order_among_batched_launches(client):
    x, y = cb.zeros(4), cb.zeros(4)
    for step in range(300):
        if step % 50 == 0:
            (x if step % 100 else x[::-1]).write(step)
        axpy[1, 4](1.0, x, y)
    assert y.read().tolist() == [50 * sum(range(0, 300, 50))] * 4


def test_launches_start_without_a_read(device):
    x, y = cb.zeros(4), cb.zeros(4)
    for _ in range(WARM):
        axpy[1, 4](1.0, x, y)
    deadline = time.monotonic() + 30
    while device.backend.queue.pending:
        assert time.monotonic() < deadline
        time.sleep(0.001)


def test_a_full_log_forgets_nothing(device):
    short, x, spoilt, total = cb.zeros(1), cb.tensor([1.0] * 4), cb.zeros(4), cb.zeros(4)
    axpy[1, 4](1.0, short, spoilt)
    for _ in range(2 * report.RECORDS):
        axpy[1, 4](1.0, x, total)
    assert total.read().tolist() == [2 * report.RECORDS] * 4
    assert spoilt.failure().root.kind == "out-of-bounds"


@pytest.mark.parametrize("dtype", dtypes.ALL, ids=str)
def test_every_dtype_through_strided_views(client, dtype):
    source = np.arange(14).astype(dtype.numpy)
    target = cb.zeros(9, dtype.numpy)
    copy.over(7)(cb.tensor(source)[::-2], target[1:8])
    if dtype.name.replace("u", "i") in {"f16", "f64", "i64"} - client.features:
        assert "astype" in str(target.failure(seen=True))
    else:
        assert target.read().tolist() == [0, *source[::-2].tolist(), 0]


def test_vectorized_tensors_and_arrays(client):
    @cube
    def double(x: Tensor[Vector[f32, 4]]):
        x[UNIT_POS] = x[UNIT_POS] * 2

    tensor, flat, rows = cb.tensor(np.arange(12, dtype="f4")), np.ones(8, "f4"), np.ones((2, 4), "f4")
    for argument in (tensor[4:].vectorized(4), flat, rows):
        double[1, 2](argument)
    assert tensor.read().tolist() == [0, 1, 2, 3, *range(8, 24, 2)]
    assert (flat == 2).all() and (rows == 2).all()
    with pytest.raises(TypeError, match=r"x must hold vectors of 4.*vectorized\(4\)"):
        double[1, 2](tensor)


class Mode(enum.Enum):
    ADD = 1
    SUBTRACT = 2


class Pair(NamedTuple):
    left: f32
    right: f32


@dataclasses.dataclass
class Job:
    out: Tensor[f32]
    pair: Pair
    mode: Mode


def test_structured_keyword_and_default_arguments(client):
    @cube
    def combine(job: Job, extra, lanes: Vector[f32, 2] = (0, 0), *, scale=1.0):
        value = job.pair.left + job.pair.right if job.mode == Mode.ADD else job.pair.left - job.pair.right
        job.out[0] = (value + extra[0] * extra[1] + lanes[1]) * scale

    out = cb.zeros(1)
    for n in range(WARM):
        combine[1, 1](Job(out, Pair(n, 2), Mode.ADD), (3, 4))
        assert out.item() == n + 14
    for n in range(WARM):
        combine[1, 1](Job(out, Pair(n, 2), Mode.SUBTRACT), scale=2.0, lanes=np.array([0, n]), extra=(1, n))
        assert out.item() == (3 * n - 2) * 2


def test_more_inputs_than_immediates_hold(client):
    @cube
    def total(out, values: Sequence[f32]):
        for i in unroll(range(len(values))):
            out[0] += values[i]

    out = cb.zeros(1)
    for n in range(WARM):
        total[1, 1](out, [float(n)] * 100)
    assert out.item() == 100 * sum(range(WARM))


def test_over_folds_a_long_grid_unseen(client):
    narrow = cb.client(limits=dataclasses.replace(client.limits, max_cube_count=(5, 5, 5)))
    for _ in range(WARM):
        for units in (1, 20, 21, 67, 100):
            out = cb.zeros(2, i32, narrow)
            count_cubes.over(units, cube_dim=4)(out)
            assert out.read().tolist() == [-(-units // 4), (units - 1) // 4 * 4]
    count_cubes.over(101, cube_dim=4)(out)
    assert out.failure().root.resource == "max_cube_count"


def test_over_axes_and_zero_counts(client):
    assert count_cubes.over(x=33, y=16).plan(cb.zeros(2, i32)).cube_count == (3, 1, 1)
    out = cb.zeros(2, i32)
    for launcher in (count_cubes[0, 8], count_cubes[(3, 0), 8], count_cubes.over(0)):
        launcher(out)
    assert out.read().tolist() == [0, 0]


def test_a_grid_whose_positions_do_not_fit_is_refused(client):
    for launcher in (count_cubes.over(2**31), count_cubes[(65535, 65535), 1]):
        out = cb.zeros(2, i32)
        launcher(out)
        assert out.failure().is_refusal and "i32" in str(out.failure())


def test_a_cube_count_in_a_tensor(client):
    count = cb.zeros(6, u32)[::2]
    most = client.limits.max_cube_count[1]
    for asked, cubes in [
        ((3, 2, 1), 6),
        ((0, most + 1, 1), 0),
        ((1, most + 1, 1), None),
        ((most, most, 1), None),
    ]:
        count.write(asked)
        out = cb.zeros(2, i32)
        count_cubes[count, 4](out)
        if cubes is None:
            assert out.failure().root.resource == "max_cube_count"
            assert not out.read(check=False).any()
        else:
            assert out.read()[0] == cubes


def test_numpy_arguments_are_written_in_place(client):
    target = np.zeros(4, ">f4")
    store[1, 1](target[::-2], 8)
    axpy.over(4)(2.0, np.broadcast_to(np.float32(1), 4), target)
    axpy.over(4)(1.0, pd.Series([1, 2, 3, 4], dtype="f4"), target)
    axpy.over(1)(1.0, np.zeros(0, "f4"), np.zeros(0, "f4"))
    assert target.tolist() == [3, 4, 5, 14]


def test_numpy_arguments_that_overlap_share_memory(client):
    @cube
    def running(source, target):
        for i in range(len(target)):
            target[i] = source[i] + 1

    array = np.zeros(6, "i4")
    running[1, 1](array[:-1], array[1:])
    assert array.tolist() == [0, 1, 2, 3, 4, 5]
    running[1, 1](array[:0:-1], array[-2::-1])
    assert array.tolist() == [10, 9, 8, 7, 6, 5]


def read_only():
    return np.frombuffer(bytes(16), "f4")


def overlapping_dtypes():
    array = np.zeros(4, "f4")
    return array.view("i4"), array


@pytest.mark.parametrize(
    ("launch", "kind", "message"),
    [
        (lambda t: axpy[1, 4](1.0, t), TypeError, "axpy.* missing .*'y'"),
        (lambda t: axpy[1, 4](1.0, t, t, t), TypeError, r"parameters of axpy are \(a, x, y\)"),
        (lambda t: axpy[1, 4](1.0, t, np.zeros(4)), TypeError, r"y must hold f32, but holds f64.*astype"),
        (lambda t: axpy[1, 4](1.0, t.reshape(2, 2), t), TypeError, r"x must have 1 axis.*Tensor\[f32, 2\]"),
        (lambda t: axpy[1, 4](t, t, t), TypeError, "a takes one f32"),
        (lambda t: axpy[1, 4](1.0, [1.0], t), TypeError, r"x takes a tensor.*cb\.tensor"),
        (lambda t: axpy[1, 4](1e39, t, t), OverflowError, "a is 1e.39, which doesn't fit f32"),
        (lambda t: axpy[1, 4](1.0, t, read_only()), ValueError, "writes y, but the array is read-only"),
        (lambda t: axpy[1, 4](1.0, np.ma.zeros(4, "f4"), t), TypeError, "x is a masked array.*filled"),
        (lambda t: axpy[1, 4](1.0, np.zeros(4, object), t), TypeError, "x can't have dtype object"),
        (
            lambda t: axpy[1, 4](1.0, t, pd.Series(read_only())),
            TypeError,
            "writes y, but its type, pandas.Series",
        ),
        (lambda t: copy[1, 4](*overlapping_dtypes()), ValueError, "writes target, but it overlaps source"),
        (lambda t: store[1, 1](cb.zeros(1, u32), -1), OverflowError, "value is -1, which doesn't fit u32"),
        (lambda t: store[1, 1](t, {}), TypeError, "value is a dict"),
        (
            lambda t: copy[1, 4](t, cb.zeros(4, client=cb.client(limits=t.client.limits))),
            ValueError,
            "another",
        ),
        (lambda t: axpy(1.0, t, t), TypeError, r"axpy\.over\(n\)"),
        (lambda t: axpy[4], TypeError, "cube_count, cube_dim"),
        (lambda t: axpy[2.5, 4], TypeError, "cube_count is an integer"),
        (lambda t: axpy[-1, 4], ValueError, "cube_count must be at least 0"),
        (lambda t: axpy[1, 0], ValueError, "cube_dim must be at least 1"),
        (lambda t: axpy[t, 4], TypeError, "three u32"),
        (lambda t: axpy.over((4, 4)), TypeError, "x=width, y=height"),
    ],
)
def test_a_wrong_call_raises_at_once_and_names_the_fix(client, launch, kind, message):
    tensor = cb.zeros(4)
    for _ in range(WARM):
        axpy[1, 4](1.0, tensor, tensor)
        store[1, 1](cb.zeros(1, u32), 1)
    with pytest.raises(kind, match=message):
        launch(tensor)
    assert not tensor.read().any()


def test_shared_memory_needs_a_given_cube(client):
    @cube
    def staged(out):
        tile = shared_array(1, f32)
        tile[0] = 1.0
        out[0] = tile[0]

    with pytest.raises(ValueError, match=r"staged\.over\(1, cube_dim="):
        staged.over(1)(cb.zeros(1))


def test_printed_lines_come_during_the_launch_with_the_dropped_count(client, capsys):
    @cube
    def greet(n):
        print(f"{ABSOLUTE_POS} of {n}")

    for n in range(WARM):
        greet[2, 2](n)
        assert capsys.readouterr().out == "".join(f"{unit} of {n}\n" for unit in range(4))
    greet[report.MAX_LINES // 4 + 1, 4](0)
    *lines, last = capsys.readouterr().out.splitlines()
    assert len(lines) == report.MAX_LINES and "4 more lines" in last


def test_compile_gives_the_shader_and_what_it_does_to_each_buffer(client):
    compiled = axpy.compile(1.0, cb.zeros(1), cb.zeros(1), cube_dim=64)
    assert (compiled.lang, compiled.io) == ("wgsl", ("read", "both"))
    assert f"fn {compiled.entry_point}" in compiled.source and compiled in axpy.variants
    assert axpy.compile(cube_dim=64) is compiled
    with pytest.raises(cb.ResourceLimitError):
        axpy.compile(cube_dim=2**20)


def test_a_plan_runs_nothing(client):
    out = cb.zeros(2, i32)
    plan = count_cubes[3, 2**12].plan(out)
    assert ("max_units_per_cube", None, 2**12, client.limits.max_units_per_cube) in plan.usage()
    assert plan.refusal.fitting_launch and plan.leaf_io == {0: "both"}
    assert not out.read().any()


@pytest.mark.parametrize("dumps", [pickle.dumps, cloudpickle.dumps])
def test_a_launched_kernel_pickles_with_its_helpers(client, dumps):
    size = 3

    @cube
    def step():
        return size

    @cube(loop_limit=99)
    def bump(out):
        out[0] += step()

    out = cb.zeros(1)
    for _ in range(WARM):
        bump[1, 1](out)
    revived = pickle.loads(dumps(bump))
    revived[1, 1](out)
    assert out.item() == 3 * (WARM + 1) and revived.loop_limit == 99


def test_threads_launch_write_and_read_at_once(client):
    shared, results = cb.zeros(2, i32), {}

    def work(number):
        x, y = cb.zeros(64), cb.zeros(64)
        for step in range(100):
            x.write(number)
            axpy[1, 64](1.0, x, y)
            count_cubes[1, 1](shared)
            if step % 10 == 9:
                results[number] = y.read()[0]

    threads = [threading.Thread(target=work, args=(number,)) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {number: 100 * number for number in range(4)} and shared.read()[0] == 400
