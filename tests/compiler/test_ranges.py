"""Range analysis drops the checks that can't fail, and only those."""

import itertools
import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cubenb.compiler import compile_program, ir
from cubenb.compiler.function import CubeFunction
from cubenb.compiler.operations import OPERATIONS
from cubenb.compiler.passes.intervals import RULES
from cubenb.compiler.signature import Signature, TensorSpec
from cubenb.compiler.wgsl import write_shader
from cubenb.dtypes import I32
from cubenb.lang import *


def compiled(function, ndim=1, cube_dim=(256, 1, 1)):
    return compile_program(CubeFunction(function), Signature((TensorSpec(I32, ndim, 0),), cube_dim))


def checks(function, **options):
    statements = ir.walk(compiled(function, **options).main.body)
    return [s.span.text[s.span.column : s.span.end_column] for s in statements if isinstance(s, ir.Check)]


def guarded(x):
    i = ABSOLUTE_POS
    if i < len(x):
        x[i] += 1


def returns_early(x):
    i = CUBE_POS_X * CUBE_DIM_X + UNIT_POS_X
    if i >= x.size:
        return
    x[i] += 1


def stencil(x):
    i = ABSOLUTE_POS
    if 0 < i < len(x) - 1:
        x[i] = x[i - 1] + x[i + 1]


def grid_stride(x):
    for i in range(ABSOLUTE_POS, len(x), 4096):
        x[i] += 1


def counts_up(x):
    i = 0
    while i < len(x):
        x[i] = i % 7
        i += 1


def backwards(x):
    for i in range(len(x) - 1, -1, -1):
        x[i] = 0


def walks(x):
    total = 0
    for value in x:
        total += value
    for i, _ in enumerate(x):
        x[i] = total


def tree(x):
    partial = shared_array(CUBE_DIM, i32)
    stride = CUBE_DIM // 2
    while stride > 0:
        if UNIT_POS < stride:
            partial[UNIT_POS] += partial[UNIT_POS + stride]
        sync_cube()
        stride //= 2


def bins(x):
    counts = shared_array(64, i32)
    for value in x:
        atomic_add(counts, value & 63, 1)
        atomic_add(counts, value % 64, 1)
        atomic_add(counts, min(max(value, 0), 63), 1)


@pytest.mark.parametrize(
    "kernel", [guarded, returns_early, stencil, grid_stride, counts_up, backwards, walks, tree, bins]
)
def test_ordinary_kernels_need_no_checks(kernel):
    assert checks(kernel) == []


def test_a_guard_on_two_axes_clears_both():
    def kernel(m):
        row, column = ABSOLUTE_POS_Y, ABSOLUTE_POS_X
        if 1 <= row < m.shape[0] - 1 and 1 <= column < m.shape[1] - 1:
            for dy in range(-1, 2):
                m[row, column] += m[row + dy, column - 1]

    assert checks(kernel, ndim=2, cube_dim=(16, 16, 1)) == []


def test_what_may_be_off_by_one_or_wrap_stays_checked():
    def kernel(x):
        i = ABSOLUTE_POS
        if i <= len(x):
            x[i] = 0
        if i < len(x):
            x[i - 1] = 0
        if i + 1 < len(x):
            x[i + 1] = 0
        if i * 4 < len(x):
            x[i * 4] = 0

    assert checks(kernel) == ["x[i]", "x[i - 1]", "x[i + 1]", "x[i * 4]"]


def test_a_name_that_may_be_unassigned_proves_nothing_about_an_index():
    def kernel(x):
        cells = shared_array(4, i32)
        if UNIT_POS < len(x):
            place = 1000 + UNIT_POS % 4
        cells[place - 1000] = 1

    assert checks(kernel) == ["place", "cells[place - 1000]"]


def test_division_is_plain_only_where_nothing_is_negative():
    def plain(x):
        x[0] = UNIT_POS // 3 + UNIT_POS % 5 + (UNIT_POS >> 1)

    def signed(x):
        x[0] = (UNIT_POS - 1) // 3 + (UNIT_POS - 1) % 5

    assert "cb_floor_divide" not in write_shader(compiled(plain)).text
    assert "cb_remainder" not in write_shader(compiled(plain)).text
    assert "cb_floor_divide" in write_shader(compiled(signed)).text
    assert " % " not in write_shader(compiled(signed)).text


intervals = st.tuples(st.integers(-9, 9), st.integers(0, 5)).map(lambda pair: (pair[0], operator.add(*pair)))


@pytest.mark.parametrize("name", sorted(RULES.keys() - {"select"}))
@given(operands=st.tuples(intervals, intervals, intervals))
def test_each_rule_covers_every_result(name, operands):
    row = OPERATIONS[name]
    operands = operands[: row.arity]
    low, high = RULES[name](*operands) or (I32.low, I32.high)
    grid = np.array(list(itertools.product(*(range(a, b + 1) for a, b in operands))), "i4")
    with np.errstate(all="ignore"):
        results = row.evaluate(list(grid.T), I32)
    assert low <= results.min() and results.max() <= high
