"""The analyses that safety rests on are sound: random kernels can't slip a bad index or barrier past them."""

import sys

import numpy as np
from hypothesis import given, note, settings
from hypothesis import strategies as st

import cubenb as cb
from tests.fuzz.compare import CUBE_DIM, CUBES, UNITS, arguments, load, outputs
from tests.fuzz.programs import COMPARISONS, Author, indented


class Indexer(Author):
    """Writes kernels that are all index arithmetic, guards and reads, with no care for the bounds."""

    SHAPES = 0

    def weak(self, depth):
        leaves = ["m", "k", "m", "k", "i", "n", "len(ints)", "UNIT_POS", *self.counters * 3, self.small]
        forms = ["({weak} + {small})", "({weak} + {small})", "({weak} + {weak})", "({weak} - {weak})"]
        forms += ["min({weak}, {weak})", "max({weak}, {weak})", "({weak} // 2)", "({weak} % {divisor})"]
        forms += ["({weak} * {small})", "({weak} & 7)", "({weak} >> 1)", "({weak} if {bool} else {weak})"]
        return self.expression(min(depth, 2) - self.chance(0.4), leaves, [*forms, "abs({weak})"])

    def bool(self, depth):
        limit = self.choose("len(ints)", "len(ints) - 1", "0", "4", "5", "{weak}", "{weak}")
        test = f"{{weak}} {self.choose(*COMPARISONS)} {limit}"
        forms = [f"({test})", f"(0 <= {test})", f"(not {test})"]
        return self.expand(
            self.choose(*forms, *["({bool} and {bool})", "({bool} or {bool})"] * (depth > 1)), 1
        )

    def i32(self, depth):
        return self.weak(depth)

    def simple(self):
        reads = ["ints[{weak}]", "cells[{weak}]", "ints[{weak}]", "ints[1:][{weak}]", "10 // {weak}"]
        updates = ["m = {weak} % 13 - 1", "k = min({weak}, 20)", "m += 1", "k -= 1", "k //= 2", "m, k = k, m"]
        return [self.expand(self.choose(*(f"out[i, 0] ^= {read}" for read in reads * 2), *updates), 2)]

    def module(self):
        self.in_kernel = True
        body = ["i = ABSOLUTE_POS", "m, k, cells = i, n + 1, local_array(5, i32)", *self.block(3, length=2)]
        head = ["from cubenb.lang import *", "def kernel(ints, words, reals, grid, n, narrow, out):"]
        return "\n".join([*head, *indented(body), ""])


class Forgiving:
    """An array that notes a bad index and gives zero, as a kernel's does."""

    def __init__(self, items, report):
        self.items, self.report = items, report

    def __len__(self):
        return len(self.items)

    def __iter__(self):
        return iter(self.items)

    def __reversed__(self):
        return reversed(self.items)

    def __getitem__(self, index):
        if isinstance(index, slice):
            return Forgiving(self.items[index], self.report)
        if 0 <= index < len(self.items):
            return self.items[index]
        self.report(index, len(self.items))
        return 0


def check_indices(random):
    """Where a unit first meets each bad index in Python is a finding, and no line that meets none is."""
    source, inputs = Indexer(random).module().replace("[(-", "[0 + (-"), arguments(random)
    lines, firsts = set(), {}
    note(source)
    module, cut_short = load(source), False

    def report(index, length):
        place = "out-of-bounds", sys._getframe(2).f_lineno
        lines.add(place)
        firsts.setdefault((unit, index, length), place)

    module.local_array = lambda size, dtype: Forgiving([0] * size, report)
    for unit in range(UNITS):
        module.ABSOLUTE_POS, module.UNIT_POS = unit, unit % CUBE_DIM
        try:
            module.kernel(Forgiving(inputs[0].tolist(), report), *inputs[1:], *outputs())
        except ZeroDivisionError as error:
            firsts[unit] = "division-by-zero", error.__traceback__.tb_next.tb_lineno
            cut_short = True
    with cb.use(cb.client("simulator")):
        findings = cb.cube(load(source).kernel)[CUBES, CUBE_DIM].trace(*inputs, *outputs()).findings
    found = {(fault.kind, fault.span.line) for fault in findings}
    assert found >= set(firsts.values())
    assert cut_short or found <= lines


class Synchroniser(Indexer):
    """Writes kernels in which most values are the same for the whole cube, with barriers here and there."""

    def weak(self, depth):
        return "UNIT_POS" if self.chance(0.12) else super().weak(depth).replace("UNIT_POS", "CUBE_DIM")

    def simple(self):
        updates = ["m = {weak} % 13 - 1", "m = {small}", "m += 1", "k -= 1", "k = {small}", "m, k = k, m"]
        return [self.expand(self.choose("sync_cube()", *updates), 1)]

    def module(self):
        self.risk = 0
        last = "    for _ in range((m + k) % 4):\n        sync_cube()\n" * self.chance(0.5)
        return super().module().replace("ABSOLUTE_POS", "CUBE_POS") + last


def check_barriers(random):
    """If the compiler accepts a kernel, all the units of a cube meet the same barriers in the same order."""
    source, inputs = Synchroniser(random).module(), arguments(random)
    note(source)
    try:
        cb.cube(load(source).kernel).compile(
            *inputs, *outputs(), cube_dim=CUBE_DIM, client=cb.client("simulator")
        )
    except cb.SourceError as error:
        assert "barrier" in error.reason
        return
    module, routes = load(source), set()
    for module.UNIT_POS in range(CUBE_DIM):
        route = []
        module.CUBE_POS, module.CUBE_DIM = 1, CUBE_DIM
        module.sync_cube = lambda route=route: route.append(sys._getframe(1).f_lineno)
        with np.errstate(all="ignore"):
            module.kernel(*inputs, *outputs())
        routes.add(tuple(route))
    assert len(routes) == 1


@settings(max_examples=150)
@given(st.randoms(use_true_random=True))
def test_no_bad_index_goes_unreported(random):
    check_indices(random)


@settings(max_examples=250)
@given(st.randoms(use_true_random=True))
def test_no_divergent_barrier_is_accepted(random):
    check_barriers(random)
