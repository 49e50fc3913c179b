"""Casts and bitcasts between all types."""

import numpy as np
import pytest

from cubenb import dtypes
from cubenb.lang import *
from tests.operations import samples
from tests.operations.harness import TYPES, flushed, require


@cube
def convert(function: Comptime, x, outs):
    i = ABSOLUTE_POS
    if i < len(x):
        for out in outs:
            out[i] = function(x[i], out.dtype)


def converted(client, function, source, results):
    """For each type that the device has, the operands and what they became."""
    require(client, source)
    lacking = {"f16", "f64", "i64"} - set(client.features)
    results = [dtype for dtype in results if dtype.name.replace("u", "i") not in lacking]
    x = np.concatenate([samples.edges(source.numpy), near_ties(source), samples.random(source.numpy, 0)])
    outs = [np.zeros(len(x), dtype.numpy) for dtype in results]
    for start in range(0, len(outs), 6):
        convert.over(len(x))(function, x, outs[start : start + 6])
    return [(x, out) for out in outs]


def near_ties(source):
    """Numbers at and just beside the middle of two narrower floats, which rounding twice gets wrong."""
    if source.bits < 32:
        return np.array([], source.numpy)
    if source.kind == "f":
        ties = np.array([1 + 2.0**-11, 1 + 3 * 2.0**-11, 1 + 2.0**-24, 65520, 2.0**-25], source.numpy)
        return np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    top = source.high.bit_length() - 1
    ties = [2**top + odd * 2 ** (top - digits) for digits in (24, 53) for odd in (1, 3) if digits < top]
    return np.array([tie + step for tie in ties for step in (-1, 0, 1)], source.numpy)


def expected_cast(x, dtype):
    if x.dtype.kind != "f" or dtype.kind not in "iu":
        with np.errstate(over="ignore"):
            return x.astype(dtype)
    ends = np.iinfo(dtype if dtype.itemsize >= 4 else np.int32)
    held = [0 if value != value else int(min(max(value, ends.min), ends.max)) for value in x.tolist()]
    return np.array(held, ends.dtype).astype(dtype)


def same(got, wanted):
    if got.dtype.kind != "f":
        return got == wanted
    return (got == wanted) & (np.signbit(got) == np.signbit(wanted)) | np.isnan(got) & np.isnan(wanted)


def report(x, got, right):
    wrong = np.flatnonzero(~right)
    cases = [f"{x[k]!s} -> {got[k]!s}" for k in wrong[:: len(wrong) // 4 + 1]]
    return [f"{x.dtype} to {got.dtype}: {len(wrong)} wrong: {cases}"] if cases else []


def cast(value, dtype):
    return np.astype(value, dtype)


@pytest.mark.parametrize("source", dtypes.ALL, ids=str)
def test_casts(client, source):
    lines = []
    for x, got in converted(client, cast, source, dtypes.ALL):
        wanted = expected_cast(x, got.dtype)
        right = same(got, wanted) | same(got, flushed(expected_cast(flushed(x), got.dtype)))
        if source is dtypes.U32 and got.dtype == "f4":  # SwiftShader converts the top bit on its own.
            right |= got == (x % 2**31).astype("f4") + (x & 2**31).astype("f4")
        lines += report(x, got, right)
    assert not lines, "\n".join(["", *lines])


@pytest.mark.parametrize("source", [dtype for dtype in dtypes.ALL if dtype.bits > 8], ids=str)
def test_bitcasts(client, source):
    """A 16-bit integer loads as an i32, so the only other type that it can be seen as is f16."""
    twins = [dtype for dtype in dtypes.ALL if dtype.bits == source.bits]
    lines = []
    for x, got in converted(client, bitcast, source, twins if source.loaded is source else [dtypes.F16]):
        lines += report(x, got, same(got, x.view(got.dtype)))
    assert not lines, "\n".join(["", *lines])


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_constants_reach_the_device_unchanged(client, dtype):
    require(client, dtype)

    @cube
    def store(values: Comptime, out):
        for k, value in enumerate(values):
            out[k] = value

    values = samples.edges(dtype.numpy)
    out = np.zeros_like(values)
    store[1, 1](tuple(values), out)
    assert not report(values, out, same(out, values) | same(out, flushed(values)))
