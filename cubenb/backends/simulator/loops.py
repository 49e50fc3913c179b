"""The loop budget, and the ways to tell long before it is spent that a loop won't end.

A device runs out the budget in seconds. The simulator would take hours, so it also stops a loop whose
state repeats, and one that makes no headway for a while and can't be shown to end.
"""

from __future__ import annotations

import time
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cubenb.backends.simulator.loop_analysis import Forecast, deciding_state
from cubenb.backends.simulator.memory import Memory
from cubenb.backends.simulator.units import Active, Chunk, Data
from cubenb.compiler import ir
from cubenb.compiler.signature import DEFAULT_LOOP_LIMIT, FOR_PASSES_PER_WHILE_PASS

if TYPE_CHECKING:
    from cubenb.backends.simulator.launch import Launch

PATIENCE_SECONDS = 4.0
"""Of processor time, at the default loop limit. It grows with a higher limit."""
CHECK_EVERY = 16
"""Passes between two looks at a loop."""
HEADWAY = 1 / 16
"""The share of a loop's units whose leaving counts as headway."""
MAX_COMPARED_BYTES = 2**20
FORECAST_UNITS = 4

_FIX = "Check that every unit reaches the end of the loop."


class Meter:
    """Counts each unit's passes through one kind of loop, with no array work until the units change."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.total = 0
        """The passes that any unit made."""
        self._count: Any = np.int32 if limit < 2**30 else np.int64
        self._spent: Data = self._count(0)
        self._units: Active | None = None
        self._settled = 0
        self._safe_until = limit

    def charge(self, units: Active, passes: int) -> Active | None:
        """Count some passes, and give the units that they take past the limit."""
        if units is not self._units:
            self._settle()
            self._units = units
        self.total += passes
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
            self._spent = self._spent + self._units.flags * self._count(self.total - self._settled)
        self._settled = self.total


class LoopBudget:
    """What the loops of one chunk share."""

    def __init__(
        self,
        launch: Launch,
        chunk: Chunk,
        values: Mapping[ir.Value, Data],
        memories: Mapping[Hashable, Memory],
    ) -> None:
        self.launch = launch
        self.chunk = chunk
        self.values = values
        self.memories = memories
        self.limit = launch.plan.program.signature.loop_limit
        self.whiles = Meter(self.limit)
        self.fors = Meter(self.limit * FOR_PASSES_PER_WHILE_PASS)


class Watch:
    """One run of a loop. `trips` is the most passes that a unit will make, if it is a `for` loop."""

    def __init__(self, budget: LoopBudget, loop: ir.Loop, trips: int | None) -> None:
        self._budget = budget
        self._launch = budget.launch
        self._loop = loop
        self._shape = budget.launch.plan.loop_shapes[loop]
        self._trips = trips
        self._first_total = budget.fors.total
        self._snapshot: list[bytes] | None = None
        self._units = 0
        self._since = 0.0
        self._ends_by = 0

    def allows(self, passes: int, active: Active) -> bool:
        """Whether another pass may start. If not, all units leave at once, so barriers stay sound."""
        budget, launch = self._budget, self._launch
        if launch.findings.closed and passes:
            launch.spare_passes -= 1
            if launch.spare_passes < 0:
                return False
        is_while = self._trips is None
        over = budget.whiles.charge(active, 1) if is_while else None
        if for_passes := self._shape.weight - is_while:
            over = over or budget.fors.charge(active, for_passes)
        site = self._loop.site if over else None
        if not over and passes and passes % CHECK_EVERY == 0:
            launch.progress.advance()
            site = self._verdict(passes, active)
        if site:
            launch.findings.fault(site, budget.chunk, over or active, [])
            launch.findings.closed = True
        return site is None

    def _verdict(self, passes: int, active: Active) -> ir.Site | None:
        """What to report, if the loop is to be cut before it has used up the budget."""
        budget, site = self._budget, self._loop.site
        if self._trips is None and self._repeats(passes, active):
            return replace(
                site, detail="this loop never ends: it has come back to an earlier state", fix=_FIX
            )
        if not self._units or active.count <= self._units * (1 - HEADWAY):
            self._units, self._since = active.count, time.thread_time()
        patience = PATIENCE_SECONDS * max(1, budget.limit / DEFAULT_LOOP_LIMIT)
        if time.thread_time() - self._since < patience or passes <= self._ends_by:
            return None
        if self._will_end(passes, active):
            self._since = time.thread_time()
            return None
        higher = 8 * max(budget.limit, DEFAULT_LOOP_LIMIT)
        return replace(
            site,
            detail=f"this loop shows no sign of ending, so the simulator gave up after {passes:,} passes",
            fix=f"{_FIX} If it is just long, raise the limit, which also makes the simulator wait longer: "
            f"@cube(loop_limit={higher}) or %%cube --loop-limit {higher}.",
        )

    def _repeats(self, passes: int, active: Active) -> bool:
        """Brent's method: compare with the state at the last power of two."""
        variables, keys = deciding_state(self._loop)
        memories = [self._budget.memories[key].data for key in keys if key in self._budget.memories]
        if sum(memory.nbytes for memory in memories) > MAX_COMPARED_BYTES:
            return False
        values = map(self._budget.values.__getitem__, variables)
        held = (active.pick(data) if data.ndim and active.mask is not None else data for data in values)
        state = [data.tobytes() for data in (np.int64(active.count), *held, *memories)]
        if state == self._snapshot:
            return True
        if passes.bit_count() == 1:
            self._snapshot = state
        return False

    def _will_end(self, passes: int, active: Active) -> bool:
        """Whether the loop looks set to end within the budget."""
        budget = self._budget
        if self._trips is not None:
            each = (budget.fors.total - self._first_total) / passes
            return (self._trips - passes) * each <= budget.fors.left(active)
        forecast, left = Forecast(self._loop), budget.whiles.left(active)
        for number in {round(place) for place in np.linspace(0, active.count - 1, FORECAST_UNITS).tolist()}:
            more = forecast.passes_left(budget.values, active.unit(number), left)
            if more is None:
                return False
            self._ends_by = max(self._ends_by, passes + more)
        return True


def trip_counts(start: Data, stop: Data, step: Data) -> Data:
    """`len(range(start, stop, step))` for each unit, and 0 for a zero step."""
    return np.maximum(-((start.astype(np.int64) - stop) // step), 0)
