"""The loop budget, and the ways to tell long before it is spent that a loop won't end.

A device runs out the budget in seconds. The simulator would take hours, so it also stops a loop whose
state repeats, and one that makes no headway for a while and can't be shown to end.
"""

from __future__ import annotations

import time
from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np

from cubenb.backends.simulator.loop_analysis import Forecast, deciding_state
from cubenb.backends.simulator.memory import Memory
from cubenb.backends.simulator.units import Active, Data
from cubenb.compiler import ir
from cubenb.compiler.signature import DEFAULT_LOOP_LIMIT, FOR_PASSES_PER_WHILE_PASS

PATIENCE_SECONDS = 4.0
"""Of processor time, at the default loop limit. It grows with a higher limit."""
CHECK_EVERY = 16
"""Passes between two looks at a loop."""
HEADWAY = 1 / 16
"""The share of a loop's units whose leaving counts as headway."""
MAX_COMPARED_BYTES = 2**20
FORECAST_UNITS = 4


class Meter:
    """Counts each unit's passes through one kind of loop, with no array work until the units change."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.total = 0
        """The passes that any unit made."""
        self._spent: Data = np.int64(0)
        self._units: Active | None = None
        self._settled = 0
        self._safe_until = limit

    def charge(self, units: Active) -> Active | None:
        """Count a pass, and give the units that it takes past the limit."""
        if units is not self._units:
            self._settle()
            self._units = units
        self.total += 1
        if self.total <= self._safe_until:
            return None
        self._settle()
        self._safe_until = self.total + self.limit - int(self._spent.max())
        return units.where(self._spent > self.limit)

    def left(self, units: Active) -> int:
        """The most passes that any of these units may still make."""
        self._settle()
        return self.limit - int(units.pick(self._spent).min())

    def _settle(self) -> None:
        if self._units is not None:
            self._spent = self._spent + self._units.flags * np.int64(self.total - self._settled)
        self._settled = self.total


def meters(loop_limit: int) -> dict[type, Meter]:
    return {ir.Loop: Meter(loop_limit), ir.For: Meter(loop_limit * FOR_PASSES_PER_WHILE_PASS)}


class Watch:
    """Looks at one run of a loop every `CHECK_EVERY` passes."""

    def __init__(
        self,
        loop: ir.Loop,
        trips: int | None,
        meter: Meter,
        loop_limit: int,
        values: Mapping[ir.Value, Data],
        memories: Mapping[Hashable, Memory],
    ) -> None:
        self._loop = loop
        self._trips = trips
        """The most passes that a unit will make, for a `for` loop."""
        self._meter = meter
        self._loop_limit = loop_limit
        self._values = values
        self._memories = memories
        self._first_total = meter.total
        self._snapshot: list[bytes] | None = None
        self._units = 0
        self._since = 0.0
        self._ends_by = 0

    def verdict(self, passes: int, active: Active) -> ir.Site | None:
        """What to report, if the loop has to be cut."""
        if self._trips is None and self._repeats(passes, active):
            return replace(
                self._loop.site, detail="this loop never ends: it has come back to an earlier state"
            )
        if not self._units or active.count <= self._units * (1 - HEADWAY):
            self._units, self._since = active.count, time.thread_time()
        patience = PATIENCE_SECONDS * max(1, self._loop_limit / DEFAULT_LOOP_LIMIT)
        if time.thread_time() - self._since < patience or passes <= self._ends_by:
            return None
        if self._will_end(passes, active):
            self._since = time.thread_time()
            return None
        return replace(
            self._loop.site,
            detail=f"this loop shows no sign of ending, so the simulator gave up after {passes:,} passes",
            fix="Check that every unit reaches the loop's end. If it does, raise the limit, which also "
            f"makes the simulator wait longer: @cube(loop_limit={self._loop_limit * 8}) or "
            f"%%cube --loop-limit {self._loop_limit * 8}",
        )

    def _repeats(self, passes: int, active: Active) -> bool:
        """Brent's method: compare with the state at the last power of two."""
        variables, keys = deciding_state(self._loop)
        memories = [self._memories[key].data for key in keys if key in self._memories]
        if sum(memory.nbytes for memory in memories) > MAX_COMPARED_BYTES:
            return False
        held = [np.int64(active.count), *(self._of(active, var) for var in variables), *memories]
        state = [data.tobytes() for data in held]
        if state == self._snapshot:
            return True
        if passes.bit_count() == 1:
            self._snapshot = state
        return False

    def _of(self, active: Active, var: ir.Var) -> Data:
        data = self._values[var]
        return active.pick(data) if data.ndim and active.mask is not None else data

    def _will_end(self, passes: int, active: Active) -> bool:
        """Whether the loop looks set to end within the budget."""
        left = self._meter.left(active)
        if self._trips is not None:
            each = (self._meter.total - self._first_total) / (passes - CHECK_EVERY)
            return (self._trips - passes) * each <= left
        forecast = Forecast(self._loop)
        for number in {round(place) for place in np.linspace(0, active.count - 1, FORECAST_UNITS).tolist()}:
            more = forecast.passes_left(self._values, active.unit(number), left)
            if more is None:
                return False
            self._ends_by = max(self._ends_by, passes + more)
        return True


def trip_counts(start: Data, stop: Data, step: Data) -> Data:
    """`len(range(start, stop, step))` for each unit, without overflow, and 0 for a zero step."""
    unsigned = np.dtype(f"u{start.dtype.itemsize}")
    rising = step > 0
    reach = np.where(rising, stop - start, start - stop).astype(unsigned)
    stride = np.maximum(np.where(rising, step, -step).astype(unsigned), 1)
    return np.where(np.where(rising, start < stop, (step < 0) & (start > stop)), (reach - 1) // stride + 1, 0)
