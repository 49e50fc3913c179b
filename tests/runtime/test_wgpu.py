import gc
import inspect
import re
import time

import pytest

import cubenb as cb

SPIN = cb.Source("""@group(0) @binding(0) var<storage, read_write> out: array<u32>;
@compute @workgroup_size(1) fn main() {
    for (var i = 0u; i < 1000u; i++) { out[0] = out[0] * out[0] + i; }
}""")


def test_every_private_name_that_is_relied_on_exists():
    from cubenb.backends.wgpu import native

    source = inspect.getsource(native)
    names = set(re.findall(r"\b(?:lib|_holding_gil)\.(\w+)", source))
    assert len(names) > 30 and [name for name in names if not hasattr(native.lib, name)] == []
    for kind in re.findall(r'ffi\.(?:new|cast|callback)\("(WGPU[^"]+)"', source):
        native.ffi.typeof(kind)


def test_an_adapter_is_found_by_its_name_or_a_part_of_it(device):
    assert cb.client(device.info.name) is cb.client(device.info.name[1:6].upper()) is device
    with pytest.raises(cb.DeviceError, match="no device called 'abacus'"):
        cb.client("abacus")


def test_gpus_come_first_and_then_the_newest_software_driver():
    from cubenb.backends.base import DeviceInfo
    from cubenb.backends.wgpu.adapters import rank

    best_first = [
        DeviceInfo("card", "discrete", "Vulkan", "Mesa 21.0.1"),
        DeviceInfo("chip", "integrated", "Vulkan", "Mesa 25.0.1"),
        DeviceInfo("llvmpipe", "software", "Vulkan", "Mesa 26.2.0 (LLVM 22.1.0)"),
        DeviceInfo("llvmpipe", "software", "Vulkan", "Mesa 22.3.6 (LLVM 15.0.6)"),
        DeviceInfo("SwiftShader", "software", "Vulkan"),
    ]
    assert sorted(set(best_first), key=rank) == best_first


def test_the_devices_clock_times_launches(device):
    out = cb.zeros(1, "u4")
    start = time.perf_counter()
    with device.lock():
        seconds = device.backend.timed(lambda: SPIN[1, 1](out))
    assert 0 < seconds < time.perf_counter() - start


def test_a_buffer_freed_from_a_cycle_can_be_reused(device):
    cycle = [cb.zeros(777, "u4")]
    cycle.append(cycle)
    del cycle
    gc.collect()
    assert cb.tensor(range(777)).read().tolist() == list(range(777))


def test_freed_buffers_go_back_to_the_budget(device):
    before = device.memory_used
    for size in range(1, 2000):
        SPIN[0, 1](cb.zeros(64 * size, "u4"))
    assert device.memory_used <= before
