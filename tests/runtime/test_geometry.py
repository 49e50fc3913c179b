import dataclasses
import math
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cubenb as cb
from cubenb import geometry
from cubenb.limits import PRESET_SOURCES, PRESETS

NVIDIA, WEBGPU = cb.Limits.preset("nvidia"), cb.Limits.preset("webgpu")


def test_each_preset_states_its_source():
    assert PRESETS.keys() == PRESET_SOURCES.keys() == {"webgpu", "apple", "nvidia", "lavapipe"}
    with pytest.raises(ValueError, match="webgpu, apple"):
        cb.Limits.preset("amd")


@pytest.mark.parametrize("change", [{"max_bindings": 0}, {"max_cube_dim": (1, 1)}, {"plane_size_min": 64}])
def test_impossible_limits_are_refused(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        dataclasses.replace(NVIDIA, **change)


def test_a_client_is_held_to_the_smaller_of_each_limit_and_keeps_its_planes(device):
    held = cb.client(limits=WEBGPU)
    assert held is not device
    assert held.limits.max_units_per_cube == min(256, device.limits.max_units_per_cube)
    assert held.limits.plane_size_max == device.limits.plane_size_max
    roomy = dataclasses.replace(NVIDIA, max_shared_bytes=2**30)
    assert cb.client(limits=roomy).limits.max_shared_bytes == device.limits.max_shared_bytes


@pytest.mark.parametrize(("total", "grid"), [(0, (1, 1)), (65535, (65535, 1)), (65536, (65535, 2))])
def test_grid_2d_fills_x_first(total, grid):
    assert geometry.grid_2d(total, NVIDIA) == grid


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        (lambda: geometry.grid_2d(65535**2 + 1, NVIDIA), ("max_cube_count", None, 65535**2 + 1, 65535**2)),
        (
            lambda: geometry.checked_cube_count("k", 1, 65536, 1, NVIDIA),
            ("max_cube_count", "y", 65536, 65535),
        ),
        (lambda: geometry.checked_cube_dim("k", 1, 1, 65, NVIDIA), ("max_cube_dim", "z", 65, 64)),
        (lambda: geometry.checked_cube_dim("k", 64, 32, 1, NVIDIA), ("max_units_per_cube", None, 2048, 1024)),
        (lambda: geometry.fits_binding(2**27 + 1, WEBGPU), ("max_binding_bytes", None, 2**27 + 1, 2**27)),
        (lambda: geometry.fits_shared_memory("k", 16385, WEBGPU), ("max_shared_bytes", None, 16385, 16384)),
    ],
)
def test_an_exceeded_limit_is_named_with_both_numbers(check, expected):
    with pytest.raises(cb.ResourceLimitError) as caught:
        check()
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.resource, error.axis, error.requested, error.limit) == expected
    assert error.is_refusal and error.fix


def test_sizes_at_the_limit_fit():
    assert geometry.fits_binding(2**27, WEBGPU) is None
    assert geometry.fits_shared_memory("k", 16384, WEBGPU) is None


def test_planes():
    assert [geometry.resolve_workgroup_size(n, NVIDIA) for n in (0, 20, 100, 5000)] == [1, 20, 96, 1024]
    assert [geometry.plane_uniform(n, NVIDIA) for n in (16, 32, 64)] == [False, True, False]
    assert [geometry.plane_partitions(n, NVIDIA) for n in (0, 48, 256)] == [None, None, 8]
    assert geometry.plane_partitions(256, WEBGPU) is None and not geometry.plane_uniform(128, WEBGPU)
    assert [geometry.resident_workgroups(n, NVIDIA) for n in (0, 16384, 50000)] == [None, 3, 0]


@given(st.tuples(*[st.integers(1, 5000)] * 3), st.sampled_from(list(PRESETS.values())))
def test_a_fitting_cube_is_legal_and_no_larger(wanted, limits):
    dim = geometry.fitting_cube_dim(wanted, limits)
    assert geometry.checked_cube_dim("k", *dim, limits) == dim
    assert 0 < math.prod(dim) and all(size <= most for size, most in zip(dim, wanted, strict=True))
