"""Small kernels with known answers, which show whether a device works and which faults its driver has."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from cubenb.errors import CubeError, KernelFault
from cubenb.lang import (
    ABSOLUTE_POS,
    CUBE_DIM,
    UNIT_POS,
    Comptime,
    Tensor,
    atomic_add,
    cube,
    plane_elect,
    plane_sum,
    shared_array,
    sync_cube,
)
from cubenb.runtime.clients import Client, use
from cubenb.runtime.source import Source

_PROBE = """
@group(0) @binding(0) var<storage, read_write> v: array<f32>;

@compute @workgroup_size(1)
fn main() {
    v[0] = f32(i32(v[0]) % i32(v[1]));
    v[2] = f32(v[2] != v[2]);
    v[3] = tanh(v[3]);
}
"""
_NUMBERS = np.arange(-500, 500, dtype="i4")


def driver_faults(device: Client) -> list[str]:
    """The known faults that this device's driver turns out to have."""
    if device.info.kind == "simulator":
        return []
    values = np.array([-2, 7, np.nan, 100], "f4")
    with use(device):
        Source(_PROBE, name="probe")[1, 1](values)
    wrong = {
        "`%` is wrong for negative integers": values[0] != -2,
        "`NaN != NaN` is false": values[2] != 1,
        "`tanh` overflows for large numbers": not np.isclose(values[3], 1),
    }
    faults = [
        f"in hand-written WGSL, {what}. Python kernels are unaffected." for what in wrong if wrong[what]
    ]
    if device.target.cuts_loops:
        faults.append("long loops are cut short. To mend that, install conda-forge's mesa-lavapipe.")
    return faults


@cube
def _remainders(x: Tensor, out: Tensor) -> None:
    if ABSOLUTE_POS < len(x):
        out[ABSOLUTE_POS] = x[ABSOLUTE_POS] % 7


@cube
def _reverse(x: Tensor) -> None:
    tile = shared_array(CUBE_DIM, x.dtype)
    tile[UNIT_POS] = x[UNIT_POS]
    sync_cube()
    x[UNIT_POS] = tile[CUBE_DIM - 1 - UNIT_POS]


@cube
def _total(x: Tensor, total: Tensor, by_planes: Comptime) -> None:
    value = x[ABSOLUTE_POS] if ABSOLUTE_POS < len(x) else 0
    if by_planes:
        value = plane_sum(value)
        if plane_elect():
            atomic_add(total, 0, value)
    else:
        atomic_add(total, 0, value)


def _arithmetic() -> bool:
    out = np.zeros_like(_NUMBERS)
    _remainders.over(len(out))(_NUMBERS, out)
    return np.array_equal(out, _NUMBERS % 7)


def _barriers() -> bool:
    x = _NUMBERS[:256].copy()
    _reverse[1, 256](x)
    return np.array_equal(x, _NUMBERS[255::-1])


def _sums(by_planes: bool) -> bool:
    total = np.zeros(1, "i4")
    _total.over(len(_NUMBERS), cube_dim=128)(_NUMBERS, total, by_planes)
    return total[0] == _NUMBERS.sum()


def _reporting() -> bool:
    try:
        _remainders[1, 8](_NUMBERS, np.zeros(7, "i4"))
    except KernelFault as fault:
        return (fault.kind, fault.unit) == ("out-of-bounds", (7, 0, 0))
    return False


def run(device: Client) -> dict[str, str]:
    """For each test, what went wrong, or "" if it passed."""
    tests: dict[str, Callable[[], bool]] = {
        "arithmetic": _arithmetic,
        "shared memory": _barriers,
        "atomics": lambda: _sums(False),
        "fault reports": _reporting,
    }
    if "planes" in device.features:
        tests["planes"] = lambda: _sums(True)
    outcomes = {}
    for title, test in tests.items():
        try:
            with use(device):
                outcomes[title] = "" if test() else "the answer is wrong"
        except CubeError as error:
            outcomes[title] = str(error)
    return outcomes
