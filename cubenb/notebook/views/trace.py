"""A traced launch, one cube at a time: which unit touched which cell on each line, and what that cost."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from cubenb.backends.simulator.records import ADVISORY, LineStats
from cubenb.errors import KernelFault, Span
from cubenb.geometry import brief
from cubenb.notebook.rendering import counted, sentence
from cubenb.notebook.views.base import View, view_of, whole_number
from cubenb.notebook.views.diagram import Diagram
from cubenb.notebook.views.failure import FailureView
from cubenb.notebook.views.geometry import flatten
from cubenb.notebook.views.shader import Listing, Row
from cubenb.notebook.views.survey import digits
from cubenb.notebook.views.timeline import KINDS, Timeline
from cubenb.runtime.trace import Trace

MAX_FINDINGS = 3
HISTORY = 7
"""How many accesses are listed for the unit or cell that is followed."""
VERBS = ("reads", "writes", "atomically updates")


class Entry(NamedTuple):
    """One access in the list for what is followed."""

    moment: int
    line: int
    sentence: str
    current: bool


@dataclass(frozen=True, repr=False, eq=False)
class TraceView(View):
    trace: Trace
    timeline: Timeline
    moment: int = 0
    by: Literal["line", "barrier"] = "line"
    unit: int | None = None
    cell: tuple[str, int] | None = None
    race: KernelFault | None = None
    """The finding whose two accesses are drawn, in place of the moment's."""

    template = "trace.html"

    @classmethod
    def of(cls, trace: Trace) -> TraceView:
        view = cls(trace, Timeline(trace, trace.detailed_cubes[0] if trace.detailed_cubes else 0))
        return view.on_finding(str(trace.findings.index(trace.errors[0]))) if trace.errors else view

    def on_moment(self, value: str) -> View:
        return self.but(moment=whole_number(value, 0, len(self.timeline.moments) - 1), race=None)

    def on_step(self, direction: str) -> View:
        stops, (first, last) = self._stops, self.period
        beyond = stops[stops > last] if direction == "next" else stops[stops < first][::-1]
        return self.on_moment(str(beyond[0] if beyond.size else self.moment))

    def on_by(self, by: str) -> View:
        return self.but(by=by, race=None)

    def on_cube(self, value: str) -> View:
        cube = min(self.trace.detailed_cubes, key=lambda cube: abs(cube - int(float(value or 0))))
        return self.but(timeline=Timeline(self.trace, cube), cell=None).on_moment(str(self.moment))

    def on_follow(self, key: str) -> View:
        """Follow "unit 3" or "cell ARRAY ELEMENT". Anything else, or the same again, stops following."""
        kind, *numbers = key.split() if key not in self._followed_keys else ["nothing"]
        unit = int(numbers[0]) if kind == "unit" else None
        cell = (self.timeline.names[int(numbers[0])], int(numbers[1])) if kind == "cell" else None
        return self.but(unit=unit, cell=cell, race=None)

    def on_finding(self, number: str) -> TraceView:
        """Go to where a finding happened."""
        trace, fault = self.trace, self.trace.findings[int(number)]
        cube, unit = flatten(fault.cube, trace.cube_count), flatten(fault.unit, trace.cube_dim)
        if cube not in trace.detailed_cubes:
            return self
        timeline = self.timeline if cube == self.timeline.cube else Timeline(trace, cube)
        view = self.but(timeline=timeline, by="line", unit=unit, cell=None, race=None)
        if fault.other_span and fault.array in trace.arrays and fault.index is not None:
            element = int(np.ravel_multi_index(fault.index or (0,), trace.arrays[fault.array].shape or (1,)))
            view = view.but(unit=None, cell=(fault.array, element), race=fault)
            if view.rows.size:
                return view.but(moment=int(timeline.moment[view.rows[-1]]))
        on_line = (n for n, moment in enumerate(timeline.moments) if _same_line(moment.span, fault.span))
        return view.but(moment=next(on_line, 0))

    @property
    def held_bytes(self) -> int:
        return sum(array.result.nbytes for array in self.trace.arrays.values() if array.result is not None)

    @property
    def period(self) -> tuple[int, int]:
        """The first and last moments in the picture."""
        if self.by == "line":
            return self.moment, self.moment
        phases = self.timeline.phases
        first, stop = phases.searchsorted([phases[self.moment], phases[self.moment] + 1]).tolist()
        return first, stop - 1

    @cached_property
    def _followed_rows(self) -> np.ndarray | None:
        if self.cell is not None:
            return self.timeline.rows_at_cell(*self.cell)
        return None if self.unit is None else np.flatnonzero(self.timeline.unit == self.unit)

    @property
    def _followed_keys(self) -> set[str]:
        if self.cell is not None:
            return {f"cell {self.timeline.names.index(self.cell[0])} {self.cell[1]}"}
        return set() if self.unit is None else {f"unit {self.unit}"}

    @property
    def _stops(self) -> np.ndarray:
        """The moments that stepping visits: all, or those that involve what is followed."""
        rows = self._followed_rows
        return np.arange(len(self.timeline.moments)) if rows is None else self.timeline.moment[rows]

    @cached_property
    def rows(self) -> np.ndarray:
        """The accesses in the picture."""
        timeline, followed = self.timeline, self._followed_rows
        if self.race and followed is not None:
            return self._racing_rows(self.race, followed)
        rows = timeline.rows_between(*self.period)
        return rows if followed is None else np.intersect1d(rows, followed)

    def _racing_rows(self, race: KernelFault, at_cell: np.ndarray) -> np.ndarray:
        """The first access by each of the two units on its line, in the first phase that has both."""
        timeline, sides = self.timeline, [(race.unit, race.span)]
        if race.other_cube == race.cube and race.other_unit:
            sides.append((race.other_unit, race.other_span))
        found: dict[int, dict[int, int]] = {}
        for side, (unit, span) in enumerate(sides):
            for row in at_cell[timeline.unit[at_cell] == flatten(unit, self.trace.cube_dim)].tolist():
                moment = timeline.moments[timeline.moment[row]]
                if _same_line(moment.span, span):
                    earlier = found.setdefault(moment.phase, {}).setdefault(side, row)
                    if timeline.kind[earlier] == 0 and timeline.kind[row] != 0:
                        found[moment.phase][side] = row
        return np.array(sorted(max(found.values(), key=len, default={}).values()), int)

    @cached_property
    def diagram(self) -> Diagram:
        now = int(self.timeline.moment.searchsorted(self.period[1], "right")) - 1
        return Diagram(self.trace, self.timeline, self.rows, now, self._followed_keys, clash=bool(self.race))

    def listing(self) -> list[tuple[Row, bool]]:
        """The source, and for each line whether it is in the picture."""
        trace, (first, last) = self.trace, self.period
        listing = Listing(trace.source, trace.file, trace.first_line, trace.last_line)
        for stats in trace.lines:
            listing.keys(stats.span)
        moments = self.timeline.moments[first : last + 1]
        spans = {self.race.span, self.race.other_span} if self.race else {moment.span for moment in moments}
        current = {key for span in spans for key in listing.keys(span)}
        return [(row, bool(current.intersection(row.keys))) for row in listing.rows()]

    @property
    def caption(self) -> str:
        """What the picture shows, in words."""
        timeline, rows = self.timeline, self.rows
        if self.race:
            sides = [self._sentence(row) + f" on line {self._line(row)}" for row in rows.tolist()]
            if self.race.other_cube != self.race.cube and self.race.other_span and self.race.other_unit:
                unit = flatten(self.race.other_unit, self.trace.cube_dim)
                cube = flatten(self.race.other_cube or (0, 0, 0), self.trace.cube_count)
                other = f"unit {unit} of cube {cube} touches it on line {self.race.other_span.line}"
                return sentence(f"{', and '.join([*sides, other])}. Nothing orders two cubes.")
            return sentence(f"{', and '.join(sides)}, with no barrier between.")
        barrier = timeline.moments[self.moment].barrier
        if barrier and self.by == "line":
            return f"`{barrier}()`: each unit waits here for the rest of its {barrier.removeprefix('sync_')}."
        if 0 < rows.size <= 3:
            return sentence("; ".join(map(self._sentence, rows.tolist())) + ".")
        parts = []
        groups = timeline.array[rows] * len(KINDS) + timeline.kind[rows]
        for group in sorted(np.unique(groups).tolist(), key=lambda group: group % len(KINDS)):
            these, (array, kind) = rows[groups == group], divmod(group, len(KINDS))
            units, cells = (np.unique(column[these]).size for column in (timeline.unit, timeline.element))
            verb = VERBS[kind] if units == 1 else VERBS[kind].removesuffix("s")
            parts.append(
                f"{counted(units, 'unit')} {verb} {counted(cells, 'element')} of `{timeline.names[array]}`"
            )
        return "; ".join(parts) + "." if parts else f"No access here involves {self.followed or 'memory'}."

    @property
    def followed(self) -> str:
        if self.cell is not None:
            return self._element(*self.cell)
        return "" if self.unit is None else f"unit {self.unit}"

    def history(self) -> tuple[list[Entry], int]:
        """The followed accesses nearest to now, and how many there are in all."""
        rows, timeline = self._followed_rows, self.timeline
        if rows is None:
            return [], 0
        here = int(timeline.moment[rows].searchsorted(self.moment))
        start = max(0, min(here - 2, len(rows) - HISTORY))
        entries = [
            Entry(int(timeline.moment[row]), self._line(row), self._sentence(row), row in self.rows)
            for row in rows[start : start + HISTORY].tolist()
        ]
        return entries, len(rows)

    def _line(self, row: int) -> int:
        return self.timeline.moments[self.timeline.moment[row]].span.line

    def _sentence(self, row: int) -> str:
        timeline = self.timeline
        kind, value = timeline.kind[row], ", ".join(map(digits, np.atleast_1d(timeline.value(row))))
        element = self._element(timeline.names[timeline.array[row]], int(timeline.element[row]))
        action = (
            f"reads {value} from {element}",
            f"writes {value} to {element}",
            f"{VERBS[2]} {element} from {value}",
        )
        return f"unit {timeline.unit[row]} {action[kind]}"

    def _element(self, array: str, element: int) -> str:
        index = np.unravel_index(element, self.trace.arrays[array].shape or (1,))
        return f"`{array}[{', '.join(map(str, index))}]`"

    @property
    def label(self) -> str:
        return f"{self.trace.kernel}[{brief(self.trace.cube_count)}, {brief(self.trace.cube_dim)}]"

    def findings(self) -> list[tuple[int, FailureView, bool]]:
        """The findings with their numbers, errors first, and whether each is only advice."""
        found = [
            (n, FailureView(fault), fault.kind in ADVISORY) for n, fault in enumerate(self.trace.findings)
        ]
        return sorted(found, key=lambda finding: finding[2])[:MAX_FINDINGS]

    def pattern(self, stats: LineStats) -> str:
        """How well a line's accesses suit the memory that they touch."""
        if self.trace.arrays[stats.array].space == "shared":
            return "no bank conflict" if stats.efficiency >= 1 else f"{stats.worst}-way bank conflict"
        if stats.efficiency >= 0.995:
            return "coalesced"
        return f"{stats.efficiency:.0%} coalesced: {stats.transactions / stats.requests:.3g} segments a plane"

    def text(self) -> str:
        return str(self.trace)


def _same_line(span: Span, other: Span | None) -> bool:
    return other is not None and (span.file, span.line) == (other.file, other.line)


view_of.register(Trace, TraceView.of)
