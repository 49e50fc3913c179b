"""Running many operations in one shader, and judging their results against NumPy's."""

import itertools
import math
from typing import NamedTuple

import numpy as np
import pytest

import cubenb as cb
from cubenb import dtypes
from cubenb.compiler.operations import OPERATIONS, Operation
from cubenb.dtypes import BOOL, I32
from cubenb.lang import *

BATCH = 16
INTERNAL = {"copy", "cast", "bitcast", "select", "in_range", "range_length"}
"""The rows that no function names. Casts have tests of their own, and the language's tests cover the rest."""
TYPES = [dtype for dtype in dtypes.ALL if dtype.loaded is dtype]
PYTHONS = {"min": min, "max": max}
UNSIGNED_ZEROS = {"minimum", "maximum", "fmin", "fmax", "clamp"}
"""Which of two zeros these pick differs from one NumPy build to the next."""


def rows_for(dtype):
    return [row for row in OPERATIONS.values() if dtype.kind in row.kinds and row.name not in INTERNAL]


def require(client, *types):
    for dtype in types:
        feature = {"u64": "i64"}.get(dtype.name, dtype.name)
        if feature in ("f16", "f64", "i64") and feature not in client.features:
            pytest.skip(f"{client.info.name} has no {feature}")


def allowed(row, second):
    """Where a second operand is no fault."""
    if second.dtype.kind == "f" or row.name not in ("floor_divide", "remainder", "power"):
        return np.True_
    return second >= 0 if row.name == "power" else second != 0


class Call(NamedTuple):
    """An operation, and for each operand a constant or the number of the array that it comes from."""

    row: Operation
    sources: tuple

    def operands(self, arrays):
        chosen = [arrays[source] if type(source) is int else source for source in self.sources]
        return np.broadcast_arrays(*chosen, arrays[0])[:-1]

    def function(self):
        """What the kernel calls. It steps round the faults, which have tests of their own."""
        row = self.row
        function = PYTHONS.get(row.name, row.numpy)
        if row.name == "power":
            return lambda a, b: np.power(a, b) if comptime(np.dtype(type(b)).kind == "f") or b >= 0 else 0
        if row.name in ("floor_divide", "remainder"):
            return lambda a, b: function(a, b) if comptime(np.dtype(type(b)).kind == "f") or b != 0 else 0
        return function


@cube
def call_all(calls: Comptime, a, b, c, out):
    i = ABSOLUTE_POS
    if i < len(a):
        loaded = a[i], b[i], c[i]
        row = out[i * BATCH : (i + 1) * BATCH]
        for k, (function, sources) in enumerate(calls):
            row[k] = function(*[loaded[source] if type(source) is int else source for source in sources])


def run(calls, arrays):
    """Each call with its results. Calls share shaders, but drivers compile a very long one slowly."""
    by_result = [[call for call in calls if call.row.result is result] for result in (None, BOOL, I32)]
    for group in (alike[k : k + BATCH] for alike in by_result for k in range(0, len(alike), BATCH)):
        result = group[0].row.result
        dtype = result.numpy if result else arrays[0].dtype
        # Bools come back as ints, since packed stores are slow to compile.
        out = np.zeros((len(arrays[0]), BATCH), np.int32 if dtype.kind == "b" else dtype)
        lanes = cb.tensor(out.ravel())
        call_all.over(len(out))(tuple((call.function(), call.sources) for call in group), *arrays, lanes)
        yield from zip(group, lanes.read().reshape(out.shape).T.astype(dtype), strict=False)


def ulps(got, wanted):
    """How many floats apart two arrays are. NaN is infinitely far from any number, and so is infinity."""

    def places(x):
        bits = np.abs(x).view(f"u{x.itemsize}").astype(np.uint64)
        return np.where(np.signbit(x), 2**63 - bits, 2**63 + bits)

    a, b = places(got), places(wanted)
    apart = (np.maximum(a, b) - np.minimum(a, b)).astype(float)
    same = (got == wanted) | (np.isnan(got) & np.isnan(wanted))
    near_end = np.minimum(np.abs(got), np.abs(wanted)) >= np.finfo(got.dtype).max * got.dtype.type(0.999)
    return np.where(same, 0, np.where(np.isfinite(got) & np.isfinite(wanted) | near_end, apart, np.inf))


def is_subnormal(x):
    return (x != 0) & (np.abs(x) < np.finfo(x.dtype).tiny) & (x.itemsize > 2)


def flushed(x):
    return np.where(is_subnormal(x), np.copysign(0, x), x) if x.dtype.kind == "f" else x


def answers(row, operands, result):
    """All that an operation may give. A device may take any subnormal f32 or f64 operand for zero."""
    dtype = operands[0].dtype
    ways = [(x, flushed(x)) if dtype.kind == "f" and is_subnormal(x).any() else (x,) for x in operands]
    for args in itertools.product(*ways):
        if row.name == "fma" and dtype.kind == "f":
            yield from (product + args[2] for product in (args[0] * args[1], flushed(args[0] * args[1])))
            once = np.array([fused(*three) for three in zip(*(x.tolist() for x in args), strict=True)])
            # Narrowing rounds a second time, so a tie may go either way.
            yield from (
                (once * nudge).astype(dtype) for nudge in ([1] if dtype == "f8" else [1 - 1e-15, 1 + 1e-15])
            )
        elif row.tolerance(dtypes.BY_NUMPY[dtype]):
            yield row.numpy(*(x.astype(np.float64) for x in args)).astype(dtype)
        else:
            yield row.evaluate(args, dtypes.BY_NUMPY[result])


def fused(a, b, c):
    if not all(map(math.isfinite, (a, b, c))):
        return c if math.isfinite(a) and math.isfinite(b) else a * b + c
    (p, q), (r, s), (t, u) = (x.as_integer_ratio() for x in (a, b, c))
    try:
        return (p * r * u + t * q * s) / (q * s * u)
    except OverflowError:
        return a * b


def errors(row, operands, got):
    """How far each result is from the nearest right one: in ulps for floats, and else 0 or infinity."""
    nearest = np.full(got.shape, np.inf)
    with np.errstate(all="ignore"):
        for wanted in answers(row, operands, got.dtype):
            if got.dtype.kind != "f":
                nearest[got == wanted] = 0
                continue
            apart = np.minimum(ulps(got, wanted), ulps(flushed(got), wanted))
            if row.name == "lgamma":  # It has zeros that no float is near, so a small result counts as 1.
                apart = np.fmin(apart, np.abs(got - wanted) / np.finfo(got.dtype).eps)
            apart[(got == 0) & (np.abs(wanted) <= np.finfo(got.dtype).tiny) & (got.itemsize > 2)] = 0
            if row.name not in UNSIGNED_ZEROS:
                apart[(got == 0) & (wanted == 0) & (np.signbit(got) != np.signbit(wanted))] = np.inf
            nearest = np.minimum(nearest, apart)
        if row.name in ("remainder", "floor_divide") and got.dtype.kind == "f":
            nearest[is_subnormal(np.fmod(*operands))] = 0
        if row.name in ("signbit", "copysign") and operands[-1].dtype == np.float16:
            nearest[np.isnan(operands[-1])] = 0
    return np.where(allowed(row, operands[-1]), nearest, 0)


def mismatches(calls, arrays):
    """A line for each call that gives a wrong result."""
    lines = []
    for call, got in run(calls, arrays):
        operands = call.operands(arrays)
        apart = errors(call.row, operands, got)
        wrong = np.flatnonzero(apart > call.row.tolerance(dtypes.BY_NUMPY[arrays[0].dtype]))
        if len(wrong):
            cases = {
                f"({', '.join(str(x[k]) for x in operands)}) -> {got[k]!s} [{apart[k]:.3g}]": None
                for k in wrong[:: len(wrong) // 4 + 1]
            }
            shown = ", ".join("abc"[s] if type(s) is int else str(s) for s in call.sources)
            lines.append(f"{call.row.name}({shown}): {len(wrong)} wrong: {'; '.join(cases)}")
    return lines


def check(calls, arrays):
    lines = mismatches(calls, arrays)
    assert not lines, "\n".join(["", *lines])
