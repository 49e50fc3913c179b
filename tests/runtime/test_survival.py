"""Mistakes that kill or hang a process that drives wgpu directly. Each runs in a process of its own."""

import os
import subprocess
import sys
import textwrap

import pytest

BEFORE = """
import os, signal, threading, timeit
import numpy as np, pytest, cubenb as cb
from cubenb.lang import *

@cube
def bump(values):
    values[UNIT_POS] += 1

earlier = cb.tensor([1, 2])
"""
AFTER = """
bump[1, 2](earlier)
assert earlier.read().tolist() == [2, 3]
print("survived")
"""


@pytest.fixture
def run(tmp_path):
    def run(script, before=BEFORE, after=AFTER, **environment):
        path = tmp_path / "script.py"
        path.write_text(before + textwrap.dedent(script) + after)
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | environment
        done = subprocess.run(
            [sys.executable, path], env=environment, capture_output=True, text=True, timeout=60
        )
        assert done.returncode == 0, done.stderr
        assert not after or done.stdout.endswith("survived\n")
        return done

    return run


def test_importing_loads_nothing_heavy(run):
    script = """
        import sys, cubenb as cb
        from cubenb.lang import *

        @cb.cube
        def checked(x: cb.Tensor[f32]):
            x[0] = 1.0

        assert not {"wgpu", "IPython", "ipywidgets", "anywidget"} & sys.modules.keys()
    """
    run(script, before="", after="")


def test_what_wgpu_would_abort_on(device, run):
    run("""
        @cube
        def length(empty, out):
            out[0] = len(empty)

        out = cb.tensor([5])
        length[1, 1](cb.zeros(0), out)
        assert out.item() == 0

        for _ in range(300):
            bump[1, 1](out)
        bump[65536, 1](dropped := cb.zeros(1))
        assert dropped.failure(seen=True).is_refusal and out.item() == 300

        text = "@group(0) @binding(0) var<storage, read_write> o: array<u32>;"
        text += "@compute @workgroup_size(1) fn main() { let a = o[0]; o[0] = %s; }"
        cb.Source(text % "+".join(["a"] * 3000))[1, 1](total := cb.tensor([1], u32))
        assert total.item() == 3000
        cb.Source(text % "+".join(["a"] * 20000))[1, 1](total)
        assert "split it" in str(total.failure(seen=True))
    """)


@pytest.mark.parametrize("name", ["wgpu", "simulator"])
def test_the_memory_budget(request, run, name):
    if name == "wgpu":
        request.getfixturevalue("device")
    script = """
        client, held = cb.client(), []
        client.memory_budget = client.memory_used + 2**26
        for _ in range(50):
            bump[1, 1](cb.zeros(2**22))
        with pytest.raises(cb.DeviceError, match="out of memory"):
            for _ in range(50):
                held.append(cb.tensor(np.ones(2**20, "f4")))
        assert all(tensor.read().all() for tensor in held) and client.memory_used <= client.memory_budget
        held.clear()
        assert not cb.zeros(2**23).read().any()
    """
    run(script, CUBENB_DEVICE=name)


def test_by_default_more_than_the_machine_has_is_an_error(device, run):
    small_machine = "import psutil, types\npsutil.virtual_memory = lambda: types.SimpleNamespace(total=2**29)"
    script = """
        if cb.client().info.kind == "discrete":
            assert cb.client().memory_budget is None
        else:
            with pytest.raises(cb.DeviceError, match="out of memory"):
                held = [cb.empty(2**24) for _ in range(4)]
    """
    run(script, before=small_machine + BEFORE)


def test_a_lost_device_fails_by_name_and_is_replaced(device, run):
    run("""
        old = cb.client()
        for _ in range(3):
            bump[1, 2](earlier)
        old.sync()
        old.backend.device.destroy()
        with pytest.raises(cb.DeviceError, match="device was lost"):
            bump[1, 2](earlier)
            earlier.read()
        for use in (earlier.read, old.sync, lambda: earlier.write(0), lambda: bump[1, 2](earlier)):
            with pytest.raises(cb.DeviceError, match="device was lost") as caught:
                use()
            assert old.info.name in str(caught.value)
        assert cb.client() is not old
        earlier = cb.tensor([1, 2])
    """)


def test_a_device_that_is_lost_in_compiling_is_replaced_at_once(device, run):
    run("""
        old = cb.client()
        old.backend.device.destroy()
        with pytest.raises(cb.DeviceError, match="device was lost"):
            old.backend.device.create_layout([])
        assert cb.client() is not old
        earlier = cb.tensor([1, 2])
    """)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_a_forked_child_is_told_to_use_spawn_and_exits(device, run):
    run("""
        import sys
        for _ in range(3):
            bump[1, 1](scratch := cb.zeros(1))
        if not (child := os.fork()):
            for use in (earlier.read, lambda: cb.zeros(1), lambda: bump[1, 1](scratch)):
                with pytest.raises(cb.DeviceError, match="spawn"):
                    use()
            sys.exit(0)
        assert os.waitpid(child, 0)[1] == 0
    """)


@pytest.mark.hazard
def test_an_endless_loop_ends_as_a_fault(device, run):
    run("""
        @cube
        def creep(out, step):
            x = 0.0
            while x < 1.0:
                x += step
            out[ABSOLUTE_POS] = x

        for units in (1, 2**20):
            creep.over(units)(out := cb.zeros(max(units, 256)), 0.0)
            assert out.failure(seen=True).root.kind == "loop-limit"
    """)


@pytest.mark.hazard
def test_an_interrupt_ends_any_wait_and_leaves_the_client_usable(device, run):
    run("""
        from cubenb.runtime.failures import take_unseen

        @cube
        def grind(out):
            x = u32(ABSOLUTE_POS)
            for _ in range(60_000):
                x = x * x + 1
            out[ABSOLUTE_POS] = x

        out, big = cb.zeros(2**12, u32), np.ones(2**20, "f4")
        spare = cb.tensor(big)
        grind.over(2**12)(out)
        expected = out.read()
        once = min(timeit.repeat(lambda: (grind.over(2**12)(out), out.read()), number=1, repeat=3))
        for _ in range(int(1.5 / once)):
            grind.over(2**12)(out)
        client = cb.client()
        for wait in (client.backend.drain, out.read, client.sync, lambda: spare.write(big), spare.read):
            for _ in range(int(0.3 / once) + 2):
                grind.over(2**12)(out)
            with pytest.raises(KeyboardInterrupt):
                threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
                wait()
            assert cb.client().backend.stalled()
            assert take_unseen() == []
        assert (out.read() == expected).all() and spare.read().all()
    """)


def test_interrupts_at_any_moment_neither_drop_nor_repeat_a_launch(device, run):
    run("""
        import contextlib, random

        @cube
        def count(total, marks, step):
            total[0] += 1
            marks[step] += 1

        total, marks, big = cb.zeros(1, i32), cb.zeros(2**18, i32), np.arange(2**18, dtype="i4")
        spare, finished, step = cb.tensor(big), [], 0
        spare[::7].write(spare[::7].read())
        count[1, 1](cb.zeros(1, i32), cb.zeros(1, i32), 0)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        random.seed(0)
        for _ in range(600):
            with contextlib.suppress(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-5, 1e-3))
                for work in random.choices(range(6), k=20):
                    step += 1
                    count[1, 1](total, marks, step)
                    finished.append(step)
                    if work < 3:
                        [total, spare, spare[::7]][work].read(check=False)
                    elif work == 3:
                        spare.write(big)
                signal.setitimer(signal.ITIMER_REAL, 0)
        ran = marks.read(check=False)
        assert ran.max() == 1 and ran[finished].all() and ran.sum() == total.read(check=False)[0]
        assert (spare.read() == big).all()
    """)


def test_a_failure_that_nothing_read_is_a_warning_at_exit(device, run):
    done = run("bump[1, 3](cb.zeros(2))", after="")
    assert "RuntimeWarning: bump[1, 3] failed" in done.stderr and "out-of-bounds" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Vulkan's drivers can be hidden")
def test_with_no_vulkan_driver_the_simulator_is_used_and_never_opengl(run):
    script = """
        assert cb.client().info.kind == "simulator"
        with pytest.raises(cb.DeviceError, match="mesa-vulkan-drivers"):
            cb.client("wgpu")
    """
    done = run(script, VK_DRIVER_FILES=os.devnull, CUBENB_DEVICE="")
    assert done.stderr.count("kernels run on the simulator") == 1
