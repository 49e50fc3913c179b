"""The arrays of a running kernel, and the checks on those that several units can reach."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from cubenb.backends.simulator import atomics
from cubenb.backends.simulator.findings import Findings, Party
from cubenb.backends.simulator.plan import Kind, Plan, kind_of
from cubenb.backends.simulator.races import Clash, Clock, Shadow, Touch
from cubenb.backends.simulator.units import Active, Chunk, Data, alike_in_cubes, at
from cubenb.compiler import ir
from cubenb.errors import FaultKind

MAX_DEFERRED_BYTES = 2**24
"""For the reads of one shared array that wait for their stamps."""


class Visit(NamedTuple):
    """An access by the units whose guard holds. For the other units, index and address may be anything."""

    access: ir.Access
    units: Active
    indices: list[Data]
    address: Data
    """Counts elements, which may be vectors, from the start of the memory."""


def _lane_addresses(visit: Visit, parts: int) -> list[Data]:
    return [visit.address] if parts == 1 else [visit.address * parts + part for part in range(parts)]


class ConstantMemory:
    def __init__(self, array: ir.Array) -> None:
        self.data = np.ascontiguousarray(array.data, array.dtype.numpy).reshape(-1)

    def load(self, visit: Visit) -> list[Data]:
        return [
            self.data.take(place, mode="clip") for place in _lane_addresses(visit, visit.access.array.lanes)
        ]


class LocalMemory:
    """Each unit's own array, with axes (scalar, cube, unit)."""

    def __init__(self, array: ir.Array, chunk: Chunk) -> None:
        self._everyone = chunk.everyone
        self._lanes = array.lanes
        self.data = np.zeros(
            (math.prod(array.extents) * array.lanes, *chunk.everyone.shape), array.dtype.numpy
        )

    def _flat(self, place: Data) -> Data:
        return place * self._everyone.count + self._everyone.places.reshape(self._everyone.shape)

    def load(self, visit: Visit) -> list[Data]:
        return [
            self.data.take(self._flat(place), mode="clip") if place.ndim else self.data[place].copy()
            for place in _lane_addresses(visit, self._lanes)
        ]

    def store(self, visit: Visit, values: list[Data]) -> None:
        units = visit.units
        for place, value in zip(_lane_addresses(visit, self._lanes), values, strict=True):
            if place.ndim:
                self.data.reshape(-1)[units.pick(self._flat(place))] = units.pick(value)
            elif units.mask is None:
                self.data[place] = value
            else:
                np.copyto(self.data[place], value, where=units.mask)


class GlobalMemory:
    """One buffer. Races are tracked by *cells*: runs of scalars that every access touches whole."""

    def __init__(
        self,
        plan: Plan,
        findings: Findings,
        data: np.ndarray,
        written: np.ndarray | None,
        cell: int,
        kinds: set[Kind],
    ) -> None:
        self._plan = plan
        self._findings = findings
        self._cell = cell
        self._cells = data.shape[1] // cell
        self.data = data[:, : self._cells * cell]
        """One row, which all cubes use. Shared memory has a row for each cube."""
        self._written = written if written is None else written[:, : self._cells * cell]
        self._shadow = Shadow(self._cells, kinds)

    def begin(self, chunk: Chunk, clock: Clock) -> None:
        self._chunk = chunk
        self._clock = clock

    def load(self, visit: Visit) -> list[Data]:
        self._check_written(visit)
        if "read" in self._shadow.kinds:
            self._watch_read(visit)
        return [self._gather(self.data, place) for place in _lane_addresses(visit, visit.access.array.lanes)]

    def store(self, visit: Visit, values: list[Data]) -> None:
        for part, touch in enumerate(self._touches(visit)):
            lanes = [self._arrange(value, touch) for value in values[part * self._cell :][: self._cell]]
            cells = self._by_cell(self.data, touch)
            if "write" in self._shadow.kinds:
                self._watch(visit, "write", touch, lanes)
            for lane, value in enumerate(lanes):
                if len(cells) == 1:
                    cells[0, :, lane][touch.key] = value[0]
                else:
                    cells[:, touch.key, lane] = value
            self._mark_written(touch)

    def atomic(self, visit: Visit, args: list[Data], used: bool, wants_old: bool) -> Data | None:
        """Give the old values if they are wanted, as they are by a trace even if the kernel ignores them."""
        assert isinstance(visit.access, ir.Atomic)
        action, kind, units = visit.access.action, kind_of(visit.access), visit.units
        if used or action not in ("store", "exchange"):
            self._check_written(visit)
        if kind in self._shadow.kinds or self._written is not None:
            (touch,) = self._touches(visit)
            if kind in self._shadow.kinds:
                self._watch(visit, kind, touch)
            if kind == "atomic":
                self._mark_written(touch)
        places = units.pick(self._across_rows(visit.address, self.data.shape[1]))
        old = atomics.update(action, self.data.reshape(-1), places, list(map(units.pick, args)), wants_old)
        return None if old is None else units.spread(old)

    def _across_rows(self, place: Data, width: int) -> Data:
        return place if len(self.data) == 1 else place + self._chunk.rows * width

    def _gather(self, table: np.ndarray, place: Data) -> Data:
        if len(table) == 1:
            return table[0].take(place, mode="clip") if place.ndim else table[0, place]
        if alike_in_cubes(place):
            return table.take(place.reshape(-1), axis=1, mode="clip")
        return table.take(self._across_rows(place, table.shape[1]), mode="clip")

    def _touches(self, visit: Visit) -> list[Touch]:
        units = visit.units
        return [
            Touch(visit.access, units, units.pick(self._across_rows(cell, self._cells)), self._clock)
            for cell in _lane_addresses(visit, visit.access.array.lanes // self._cell)
        ]

    def _stands_for(self, touch: Touch) -> int:
        """How many cubes made the touch, if it is one cube's that stands for all."""
        return self._chunk.cubes // touch.units.shape[0]

    def _by_cell(self, table: np.ndarray, touch: Touch) -> np.ndarray:
        """A view with axes (cube that the touch stands for, cell, lane)."""
        return table.reshape(len(table) if self._stands_for(touch) > 1 else 1, -1, self._cell)

    def _arrange(self, value: Data, touch: Touch) -> np.ndarray:
        """The value as it broadcasts to (cube that the touch stands for, unit of the touch)."""
        if self._stands_for(touch) == 1 or alike_in_cubes(value):
            return touch.units.pick(value)[None]
        return value if touch.units.mask is None or value.shape[1] == 1 else value[:, touch.units.places]

    def _mark_written(self, touch: Touch) -> None:
        if self._written is not None:
            self._by_cell(self._written, touch)[:, touch.key] = True

    def _check_written(self, visit: Visit) -> None:
        if self._written is None:
            return
        for place in _lane_addresses(visit, visit.access.array.lanes):
            if units := visit.units.where(~self._gather(self._written, place)):
                self._findings.uninitialised(visit.access, self._chunk, units, visit.indices)
                return

    def _watch_read(self, visit: Visit) -> None:
        for touch in self._touches(visit):
            self._watch(visit, "read", touch)

    def _watch(self, visit: Visit, kind: Kind, touch: Touch, lanes: list[np.ndarray] | None = None) -> None:
        """Report the touch's conflicts and remember it. A write gives the values that it will store."""
        for clash in self._shadow.clashes(kind, touch):
            self._report(visit, touch, clash, lanes)
        if own := self._shadow.record(kind, touch):
            self._report(visit, touch, own, lanes)

    def _report(self, visit: Visit, touch: Touch, clash: Clash, lanes: list[np.ndarray] | None) -> None:
        statements = self._clock.statement_numbers(clash.earlier)
        shape = self._stands_for(touch), len(statements)
        for number in np.flatnonzero(np.bincount(statements)).tolist():
            earlier = self._plan.accesses[number]
            racing = np.broadcast_to(statements == number, shape)
            if lanes is not None and kind_of(earlier) == "write":
                harmless = racing & self._same_value(touch, clash, lanes)
                self._note("same-value-write", visit, touch, clash, earlier, harmless)
                racing = racing & ~harmless
            self._note("race", visit, touch, clash, earlier, racing)

    def _same_value(self, touch: Touch, clash: Clash, lanes: list[np.ndarray]) -> np.ndarray:
        """Whether each write of a clash has the bits of the write that it meets."""
        bits = f"u{self.data.itemsize}"
        same: Data = np.True_
        for lane, value in enumerate(lanes):
            value = np.broadcast_to(value, (len(value), len(touch.cells)))
            if clash.simultaneous:
                met = value[:, np.searchsorted(touch.stamps, clash.earlier)]
            else:
                met = self._by_cell(self.data, touch)[:, touch.cells[clash.numbers], lane]
            same = same & (value[:, clash.numbers].view(bits) == met.view(bits))
        return same

    def _note(
        self, kind: FaultKind, visit: Visit, touch: Touch, clash: Clash, earlier: ir.Access, cases: np.ndarray
    ) -> None:
        if count := int(np.count_nonzero(cases)):
            shift, case = divmod(int(cases.argmax()), cases.shape[1])
            row, column = touch.units.unit(clash.numbers[case])
            cube, unit = self._clock.cube_and_unit(clash.earlier[case])
            self._findings.clash(
                kind,
                Party(visit.access, *self._chunk.locate(row + shift, column)),
                Party(earlier, *self._chunk.grid.locate(cube + shift, unit)),
                tuple(int(at(part, row + shift, column)) for part in visit.indices),
                count,
            )


class SharedMemory(GlobalMemory):
    """A shared array of each cube of one chunk.

    Two things make its checks cheap. While all cubes use the same indices, one cube is checked for all.
    And reads leave their stamps only if a write comes before the next barrier.
    """

    def __init__(
        self, plan: Plan, findings: Findings, array: ir.Array, kinds: set[Kind], chunk: Chunk, clock: Clock
    ) -> None:
        scalars = math.prod(array.extents) * array.lanes
        data = np.zeros((chunk.cubes, scalars), array.dtype.numpy)
        super().__init__(plan, findings, data, np.zeros((1, scalars), bool), array.lanes, kinds)
        self.begin(chunk, clock)
        self._alike = True
        self._deferred: list[Visit] = []
        self._deferred_bytes = 0

    def before_barrier(self, orders_everything: bool) -> None:
        if orders_everything:
            self._deferred.clear()
            self._shadow.forget()
        self._stamp_deferred()
        if self._written is not None and self._written.all():
            self._written = None

    def store(self, visit: Visit, values: list[Data]) -> None:
        self._stamp_deferred()
        super().store(visit, values)

    def atomic(self, visit: Visit, args: list[Data], used: bool, wants_old: bool) -> Data | None:
        self._stamp_deferred()
        return super().atomic(visit, args, used, wants_old)

    def _watch_read(self, visit: Visit) -> None:
        if self._shadow.may_clash("read"):
            super()._watch_read(visit)
            return
        self._deferred.append(visit._replace(indices=[]))
        self._deferred_bytes += visit.address.nbytes + visit.units.flags.nbytes * 32 + 512
        if self._deferred_bytes > MAX_DEFERRED_BYTES:
            self._stamp_deferred()

    def _stamp_deferred(self) -> None:
        for visit in self._deferred:
            self._shadow.record("read", *self._touches(visit))
        self._deferred.clear()
        self._deferred_bytes = 0

    def _touches(self, visit: Visit) -> list[Touch]:
        if self._alike:
            if self._clock.alike and alike_in_cubes(visit.address) and alike_in_cubes(visit.units.mask):
                units = visit.units.first_cube
                return [Touch(visit.access, units, units.pick(visit.address), self._clock)]
            self._alike = False
            self._shadow.repeat(self._chunk.cubes, self._clock.cube_step)
            if self._written is not None:
                self._written = self._written.repeat(self._chunk.cubes, axis=0)
        return super()._touches(visit)


Memory = ConstantMemory | LocalMemory | GlobalMemory
