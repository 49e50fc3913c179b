"""Race detection: two accesses to one element that no barrier orders, of kinds that conflict.

Each access leaves a *stamp* (when, which statement, which unit) in a shadow of the memory. Units nest in
planes and planes in cubes, so two stamps for each kind of access are enough to miss no racing element: the
latest, and the farthest from it of those that nothing orders before it.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cubenb.backends.simulator.plan import Kind, Plan, kind_of
from cubenb.backends.simulator.units import Active, Chunk, Data, Grid, alike_in_cubes
from cubenb.compiler import ir

CONFLICTS: dict[Kind, tuple[Kind, ...]] = {
    "read": ("write", "atomic"),
    "write": ("read", "atomic", "atomic_load", "write"),
    "atomic": ("write", "read"),
    "atomic_load": ("write",),
}


def kinds_that_may_race(plan: Plan, accesses: list[ir.Access], grid: Grid) -> set[Kind]:
    """The kinds, among all the accesses to one memory, that have to be watched."""
    if grid.cubes * grid.units == 1 or _each_keeps_to_its_own(plan, accesses, grid):
        return set()
    kinds = set(map(kind_of, accesses))
    return {kind for kind in kinds if kinds.intersection(CONFLICTS[kind])}


def _each_keeps_to_its_own(plan: Plan, accesses: list[ir.Access], grid: Grid) -> bool:
    """Whether every access is to the element, or within the row, that the unit's own position names."""
    array = accesses[0].array
    if not array.dense or any(access.array is not array for access in accesses):
        return False
    axes = zip(*map(plan.index_key, accesses), strict=True)
    agreed = {parts[0] for parts in axes if len(set(parts)) == 1}
    extents = zip("XYZ", grid.cube_count, grid.cube_dim, strict=True)
    by_axis = {f"ABSOLUTE_POS_{letter}" for letter, count, dim in extents if count * dim > 1}
    return any(own <= agreed for own in ({"ABSOLUTE_POS"}, {"CUBE_POS", "UNIT_POS"}, by_axis))


class Clock:
    """The barriers that a chunk has passed, and the stamps of its accesses. Zero is no stamp."""

    def __init__(self, plan: Plan, chunk: Chunk) -> None:
        self._plan = plan
        self._chunk = chunk
        self._unit_bits = (chunk.grid.units - 1).bit_length()
        self.cube_step = 1 << self._unit_bits
        self._who_bits = self._unit_bits + (chunk.grid.cubes - 1).bit_length()
        self._who_mask = (1 << self._who_bits) - 1
        self._tick = 1 << (self._who_bits + len(plan.accesses).bit_length())
        self.now = self._tick
        self._dtype = np.int64 if plan.has_barrier or self._tick >= 2**31 else np.int32
        self._cube_barrier: Data = np.int64(0)
        """For each cube, the time of its last barrier. Stamps from before it are smaller."""
        self._plane_barrier = np.zeros((chunk.cubes, chunk.grid.planes), np.int64)
        self.alike = True
        """Whether all the cubes have passed the same barriers."""

    @cached_property
    def who(self) -> Data:
        cubes: Data = (self._chunk.first + self._chunk.rows).astype(self._dtype)
        return (cubes << self._unit_bits) + np.arange(self._chunk.grid.units, dtype=self._dtype)

    def stamps(self, access: ir.Access, units: Active) -> np.ndarray:
        who = units.pick(self.who[: units.shape[0]])
        return who + (self.now + (self._plan.numbers[access] << self._who_bits))

    def statement_numbers(self, stamps: np.ndarray) -> np.ndarray:
        return (stamps & (self._tick - 1)) >> self._who_bits

    def cube_and_unit(self, stamps: Data) -> tuple[Data, Data]:
        return (stamps & self._who_mask) >> self._unit_bits, stamps & (self.cube_step - 1)

    def barrier(self, scope: str, active: Active) -> None:
        self.now += self._tick
        self.alike = self.alike and alike_in_cubes(active.mask)
        chunk = self._chunk
        if scope == "plane":
            np.copyto(
                self._plane_barrier, self.now, where=chunk.grid.by_plane(active.flags, False).any(axis=2)
            )
        elif active.mask is None:
            self._cube_barrier = np.int64(self.now)
        else:
            reached = np.broadcast_to(active.mask.any(axis=1), chunk.cubes)
            self._cube_barrier = np.where(reached, self.now, self._cube_barrier)

    def distance(self, earlier: np.ndarray, stamps: np.ndarray) -> np.ndarray | None:
        """How far off each earlier access is, or None if all are ordered before the new ones.

        It is 0 for one that is ordered, else 1 in the same plane, 2 in the same cube and 3 in another.
        """
        if len(earlier) == 1 and not (earlier.item() ^ stamps.item()) & self._who_mask:
            return None
        if not np.count_nonzero(earlier):
            return None
        difference = (earlier ^ stamps) & self._who_mask
        unordered = (difference != 0) & (earlier != 0)
        if not np.count_nonzero(unordered):
            return None
        other_cube = difference >= self.cube_step
        other_plane: Data = np.True_
        barrier = self._cube_barrier
        if barrier.ndim:
            barrier = barrier[self.cube_and_unit(stamps)[0] - self._chunk.first]
        if self._plan.syncs_planes:
            cube, unit = self.cube_and_unit(stamps)
            width = self._chunk.grid.plane_dim
            other_plane = other_cube | (self.cube_and_unit(earlier)[1] // width != unit // width)
            in_plane = np.maximum(barrier, self._plane_barrier[cube - self._chunk.first, unit // width])
            barrier = np.where(other_plane, barrier, in_plane)
        unordered &= other_cube | (earlier >= barrier)
        return unordered * (np.uint8(1) + other_plane + other_cube) if np.count_nonzero(unordered) else None


class Touch:
    """One access by several units: the cell of each, and the stamp that each leaves."""

    def __init__(self, access: ir.Access, units: Active, cells: np.ndarray, clock: Clock) -> None:
        self.access = access
        self.units = units
        self.cells = cells
        self.clock = clock
        self.rising = len(cells) == 1 or bool((cells[1:] > cells[:-1]).all())
        in_a_row = self.rising and cells[-1] - cells[0] == len(cells) - 1
        self.key = slice(cells[0], cells[-1] + 1) if in_a_row else cells

    @cached_property
    def stamps(self) -> np.ndarray:
        return self.clock.stamps(self.access, self.units)


class Clash(NamedTuple):
    """The units of a touch, by their numbers in it, that conflict with the accesses that left `earlier`."""

    numbers: np.ndarray
    earlier: np.ndarray
    simultaneous: bool = False
    """Whether those accesses are part of the same touch."""


class _Witnesses:
    """The two stamps of each cell, for one kind of access. Pages that nothing touches take no memory."""

    def __init__(self, cells: int, dtype: np.dtype) -> None:
        self.latest = np.zeros(cells, dtype)
        self.farthest: np.ndarray | None = None

    def unordered(self, touch: Touch) -> Clash | None:
        """The units for which a witness is not ordered before them."""
        found = None
        for held in (self.farthest, self.latest):
            if held is not None:
                earlier = held[touch.key]
                distance = touch.clock.distance(earlier, touch.stamps)
                if distance is not None:
                    found = np.where(distance, earlier, 0 if found is None else found)
        if found is None:
            return None
        numbers = np.flatnonzero(found)
        return Clash(numbers, found[numbers])

    def record(self, touch: Touch) -> np.ndarray | None:
        """Leave the stamps. If units share cells, give each unit the stamp of the last one on its cell."""
        key, stamps, last = touch.key, touch.stamps, None
        candidates = [held[key] for held in (self.latest, self.farthest) if held is not None]
        if not touch.rising:
            self.latest[key] = stamps
            last = self.latest[key]
            is_last = last == stamps
            if is_last.all():
                last = None
            else:
                np.minimum.at(self.latest, touch.cells, stamps)
                kept = np.flatnonzero(is_last)
                key, stamps = touch.cells[kept], stamps[kept]
                candidates = [self.latest[key], *(candidate[kept] for candidate in candidates)]
        farthest, reach = None, np.uint8(0)
        for candidate in candidates:
            distance = touch.clock.distance(candidate, stamps)
            if distance is not None:
                farthest = np.where(distance > reach, candidate, 0 if farthest is None else farthest)
                reach = np.maximum(reach, distance)
        if farthest is not None:
            if self.farthest is None:
                self.farthest = np.zeros(len(self.latest), self.latest.dtype)
            self.farthest[key] = farthest
        self.latest[key] = stamps
        return last


class Shadow:
    """Who last touched each cell of one memory."""

    def __init__(self, cells: int, kinds: set[Kind]) -> None:
        self._cells = cells
        self.kinds = kinds
        self._witnesses: dict[Kind, _Witnesses] = {}
        self._recent: set[Kind] = set()
        """The kinds that have left a stamp since `forget`."""

    def may_clash(self, kind: Kind) -> bool:
        return not self._recent.isdisjoint(CONFLICTS[kind])

    def clashes(self, kind: Kind, touch: Touch) -> Iterator[Clash]:
        """The conflicts with earlier touches."""
        for other in CONFLICTS[kind]:
            if other in self._recent and (found := self._witnesses[other].unordered(touch)):
                yield found

    def record(self, kind: Kind, touch: Touch) -> Clash | None:
        """Remember a touch, and give its conflict with itself."""
        if kind not in self._witnesses:
            self._witnesses[kind] = _Witnesses(self._cells, touch.stamps.dtype)
        self._recent.add(kind)
        last = self._witnesses[kind].record(touch)
        if last is None or kind != "write":
            return None
        numbers = np.flatnonzero(last != touch.stamps)
        return Clash(numbers, last[numbers], simultaneous=True)

    def forget(self) -> None:
        """Note that a barrier has ordered every access so far before all that follow."""
        self._recent.clear()

    def repeat(self, cubes: int, cube_step: int) -> None:
        """Turn the shadow of one cube into that of several which did the same."""
        steps = np.arange(cubes)[:, None] * cube_step
        self._cells *= cubes
        for witnesses in self._witnesses.values():
            witnesses.latest = _repeated(witnesses.latest, steps)
            if witnesses.farthest is not None:
                witnesses.farthest = _repeated(witnesses.farthest, steps)


def _repeated(stamps: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return np.where(stamps, stamps + steps.astype(stamps.dtype), 0).reshape(-1)
