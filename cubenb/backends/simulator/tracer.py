"""Listens to a launch: counts every access and branch, and keeps the steps of chosen cubes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from cubenb.backends.simulator.memory import Visit
from cubenb.backends.simulator.plan import Plan, kind_of
from cubenb.backends.simulator.records import AccessKind, BranchStats, Counts, LineStats, Step
from cubenb.backends.simulator.statistics import Cost, cost_of, count_planes, planes_with
from cubenb.backends.simulator.units import Active, Chunk, Data, alike_in_cubes
from cubenb.compiler import ir
from cubenb.errors import Span

MAX_ACCESSES = 1_000_000
MAX_STEPS = 50_000

_KINDS: tuple[AccessKind, ...] = ("read", "write", "atomic")
_NOTHING = np.empty(0, np.intp)


def _kind(access: ir.Access) -> AccessKind:
    kind = kind_of(access)
    return "atomic" if kind == "atomic_load" else kind


def _line(span: Span) -> tuple[str, int]:
    return span.file, span.line


def _table(data: Data, rows: list[int], columns: np.ndarray) -> np.ndarray:
    """Some units' values. Clipping takes care of any axis along which the data is held only once."""
    return np.atleast_2d(data).take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")


class StepLog:
    """The steps of some cubes. When full it gives up cubes, and in the end the last one's later steps."""

    def __init__(self, cubes: list[int]) -> None:
        self.steps: dict[int, list[Step]] = {cube: [] for cube in cubes}
        """The cubes that matter most come first."""
        self.cut_short = False
        self._phases: dict[int, int] = defaultdict(int)
        self._accesses = self._count = 0

    def groups(self, chunk: Chunk, units: Active) -> list[tuple[list[int], np.ndarray]]:
        """The chunk's logged rows that have some of the units, in groups that have the same columns."""
        if self.cut_short:
            return []
        rows = [cube - chunk.first for cube in self.steps if 0 <= cube - chunk.first < chunk.cubes]
        if alike_in_cubes(units.mask):
            return [(rows, units.first_cube.places)] if rows else []
        flags = np.broadcast_to(units.flags, units.shape)
        return [([row], columns) for row in rows if len(columns := flags[row].nonzero()[0])]

    def add(self, cube: int, span: Span, kind: Any, array: str | None, *columns: np.ndarray) -> None:
        if cube not in self.steps or self.cut_short:
            return
        step = Step(cube, self._phases[cube], span, kind, array, *columns)
        self._phases[cube] += kind == "sync_cube"
        self.steps[cube].append(step)
        self._count += 1
        self._accesses += len(step.elements)
        while (self._count > MAX_STEPS or self._accesses > MAX_ACCESSES) and not self.cut_short:
            self.cut_short = len(self.steps) == 1
            dropped = [self.steps[cube].pop()] if self.cut_short else self.steps.popitem()[1]
            self._count -= len(dropped)
            self._accesses -= sum(len(step.elements) for step in dropped)


class Tracer:
    def __init__(
        self, plan: Plan, shapes: Mapping[ir.Array, tuple[int, ...]], log: StepLog, counting: bool
    ) -> None:
        self._plan = plan
        self._shapes = shapes
        self._log = log
        self._counting = counting
        self._spans: dict[Hashable, Span] = {}
        self._costs: dict[tuple[tuple[str, int], ir.Array], Cost] = defaultdict(Cost)
        self._branches: dict[tuple[str, int], list[int]] = defaultdict(lambda: [0, 0])
        self._totals: dict[tuple[Hashable, AccessKind], int] = defaultdict(int)
        """By a space, an array, or a line with an array."""
        self._most: dict[tuple[Hashable, AccessKind], int] = defaultdict(int)
        self._by_unit: dict[tuple[tuple[str, int], ir.Array, AccessKind], Data] = {}

    def begin(self, chunk: Chunk) -> None:
        self._chunk = chunk

    def end(self) -> None:
        """Fold the chunk's counts for each unit into totals and maxima."""
        sums: dict[tuple[Hashable, AccessKind], Data] = defaultdict(int)
        for (line, array, kind), counts in self._by_unit.items():
            for group in (line, array), array, array.space:
                sums[group, kind] = sums[group, kind] + counts
        for key, counts in sums.items():
            self._totals[key] += int(counts.sum()) * (self._chunk.everyone.count // counts.size)
            self._most[key] = max(self._most[key], int(counts.max()))
        self._by_unit.clear()

    def access(self, visit: Visit, lanes: list[Data]) -> None:
        access, chunk = visit.access, self._chunk
        array, kind, line = access.array, _kind(access), _line(access.span)
        if array not in self._shapes:
            return
        if self._counting:
            self._spans.setdefault((line, array), access.span)
            self._by_unit[line, array, kind] = (
                self._by_unit.get((line, array, kind), np.int64(0)) + visit.units.flags
            )
            self._costs[line, array] = self._costs[line, array].plus(cost_of(visit, chunk))
        if groups := self._log.groups(chunk, visit.units):
            element: Data = np.intp(0)
            for extent, part in zip(self._shapes[array], visit.indices, strict=True):
                element = element * extent + part
            for rows, units in groups:
                elements, *values = (_table(data, rows, units) for data in (element, *lanes))
                held = np.stack(values, axis=2) if array.width else values[0]
                for row, *columns in zip(rows, elements, held, strict=True):
                    self._log.add(
                        chunk.first + row, access.span, kind, self._plan.names[array], units, *columns
                    )

    def barrier(self, span: Span, scope: str, active: Active) -> None:
        for rows, units in self._log.groups(self._chunk, active):
            for row in rows:
                self._log.add(self._chunk.first + row, span, f"sync_{scope}", None, units, _NOTHING, _NOTHING)

    def branch(self, span: Span, active: Active, taken: Active | None) -> None:
        if not self._counting:
            return
        self._spans.setdefault(_line(span), span)
        counts = self._branches[_line(span)]
        counts[0] += count_planes(active, self._chunk)
        if taken is not None and taken is not active:
            both = planes_with(taken, self._chunk) & planes_with(active.without(taken), self._chunk)
            counts[1] += int(np.count_nonzero(both))

    def counts(self, group: Hashable) -> Counts:
        return Counts(*(table[group, kind] for table in (self._totals, self._most) for kind in _KINDS))

    def lines(self) -> list[LineStats]:
        return [
            LineStats(self._spans[key], self._plan.names[key[1]], self.counts(key), *self._costs[key])
            for key in sorted(self._costs, key=lambda key: key[0])
        ]

    def branches(self) -> list[BranchStats]:
        return [BranchStats(self._spans[line], *self._branches[line]) for line in sorted(self._branches)]
