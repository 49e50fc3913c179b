"""The behaviour of five tests from CubeCL and cubecl-utils-rs."""

import numpy as np
import pytest

import cubenb as cb
from cubenb import geometry
from cubenb.lang import *


@cube
def gather_first(inputs: Sequence[Tensor[u32]], output: Tensor[u32]):
    total = u32(0)
    for i in unroll(range(len(inputs))):
        total += inputs[i][0]
    output[0] = total


def test_too_many_bindings_fail_the_read_as_a_refusal(client):
    small = cb.client(limits=cb.Limits.preset("lavapipe"))
    allowed = small.limits.max_bindings
    inputs = [cb.tensor([1], u32, small) for _ in range(allowed + 8)]
    output = cb.zeros(1, u32, small)

    gather_first[1, 1](inputs, output)
    with pytest.raises(cb.UnwrittenError) as caught:
        output.read()
    assert caught.value.is_refusal
    root = caught.value.root
    assert (root.resource, root.requested, root.limit) == ("max_bindings", allowed + 9, allowed)

    gather_first[1, 1](inputs[: allowed - 1], output)
    assert output.read().tolist() == [allowed - 1]


def test_a_shader_that_only_the_device_rejects_fails_the_read_as_a_refusal(device):
    text = """@group(0) @binding(0) var<storage, read_write> out: array<u32>;
        @compute @workgroup_size(1) fn main() { out[0] = 1.5f; }"""
    output = cb.zeros(1, u32)
    cb.Source(text)[1, 1](output)
    device.sync()
    with pytest.raises(cb.UnwrittenError) as caught:
        output.read()
    assert caught.value.is_refusal
    assert type(caught.value.root) is cb.CompilationError


@cube
def oversized(output: Tensor[u32], size: Comptime[int]):
    shared = shared_array(size, u32)
    shared[output[0]] = output[0]
    sync_cube()
    output[0] = shared[output[0] + 1]


def test_too_much_shared_memory_is_reported_by_the_read_with_exact_sizes(client):
    allowed = client.limits.max_shared_bytes
    size = allowed // 4 + 1
    output = cb.zeros(1, u32)
    oversized[1, 1](output, size)
    client.flush()
    with pytest.raises(cb.UnwrittenError) as caught:
        output.read()
    root = caught.value.root
    assert type(root) is cb.ResourceLimitError
    assert (root.kernel, root.resource) == ("oversized", "max_shared_bytes")
    assert (root.requested, root.limit) == (size * 4, allowed)


def test_limits_are_not_zero_and_the_derived_geometry_is_legal(client):
    limits = client.limits
    assert all(np.min(value) > 0 for value in vars(limits).values())
    assert limits.plane_size_min <= limits.plane_size_max
    for total in (1, 1000, 65535, 65536, 10**6, 10**7):
        x, y = geometry.grid_2d(total, limits)
        assert geometry.checked_cube_count("probe", x, y, 1, limits) == (x, y, 1)
        assert x * y >= total
    size = geometry.resolve_workgroup_size(256, limits)
    assert 0 < size <= min(limits.max_units_per_cube, limits.max_cube_dim[0])


def test_a_local_array_with_computed_indices(client):
    @cube
    def swap(orders: Tensor[u32]):
        if UNIT_POS < 2:
            order = local_array(2, u32)
            order[0], order[1] = 0, 1
            i = ABSOLUTE_POS & 1
            kept = order[i]
            order[i] = 9
            order[i ^ 1] = kept
            orders[2 * ABSOLUTE_POS] = order[0]
            orders[2 * ABSOLUTE_POS + 1] = order[1]

    orders = cb.empty(4, u32)
    swap[1, 2](orders)
    assert orders.read().tolist() == [9, 0, 1, 9]


def test_a_local_array_with_only_constant_indices(client):
    @cube
    def mirror(orders: Tensor[u32]):
        if UNIT_POS == 0:
            order = local_array(4, u32)
            for i in unroll(range(len(order))):
                order[i] = orders[i]
            for i in unroll(range(len(order))):
                order[i] += order[len(order) - i - 1] + i
            for i in unroll(range(len(order))):
                orders[ABSOLUTE_POS + i + 4] = order[i]

    orders = cb.tensor([1, 2, 3, 4, 10, 10, 10, 10], u32)
    mirror[1, 2](orders)
    assert orders.read().tolist() == [1, 2, 3, 4, 5, 6, 11, 12]


def test_text_in_the_clients_language_passes_through(client):
    compiled = cb.Source("fn main() {}", lang="wgsl").compile()
    assert (compiled.source, compiled.lang, compiled.entry_point) == ("fn main() {}", "wgsl", "main")
    assert compiled.ir is None and compiled.io is None


def test_text_in_another_language_is_refused(client):
    with pytest.raises(cb.CompilationError, match="cuda.*wgsl") as caught:
        cb.Source("fn main() {}", lang="cuda").compile()
    assert caught.value.is_refusal
