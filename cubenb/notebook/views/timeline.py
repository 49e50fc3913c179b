"""One cube's part of a trace, as moments to step through and as columns to search."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cubenb.backends.simulator.records import Recording, Step
from cubenb.errors import Span

KINDS = ("read", "write", "atomic")


class Moment(NamedTuple):
    """One visit to a line, or one barrier."""

    span: Span
    phase: int
    barrier: str
    """`sync_cube` or `sync_plane`, if it is a barrier."""


class Timeline:
    """Each column has a row for every access that the cube made, in order."""

    def __init__(self, recording: Recording, cube: int) -> None:
        self.cube = cube
        self.names = list(recording.arrays)
        self.moments: list[Moment] = []
        self._steps: list[Step] = []
        moment_of_step: list[int] = []
        done: set[tuple[Any, ...]] = set()
        for step in recording.steps:
            if step.cube != cube:
                continue
            moment = Moment(step.span, step.phase, "" if step.array else step.kind)
            access = step.span.column, step.span.end_column, step.kind, step.array
            if not self.moments or access in done or _visit(moment) != _visit(self.moments[-1]):
                self.moments.append(moment)
                done = set()
            done.add(access)
            if step.array:
                self._steps.append(step)
                moment_of_step.append(len(self.moments) - 1)

        counts = [len(step.units) for step in self._steps]
        self._starts = np.cumsum([0, *counts])

        def spread(values: Sequence[int]) -> np.ndarray:
            return np.repeat(np.array(values, np.int32), counts)

        self.moment = spread(moment_of_step)
        self.array = spread([self.names.index(step.array or "") for step in self._steps])
        self.kind = spread([KINDS.index(step.kind) for step in self._steps])
        self.unit = np.concatenate([np.zeros(0, int), *(step.units for step in self._steps)])
        self.element = np.concatenate([np.zeros(0, int), *(step.elements for step in self._steps)])
        self.phases = np.array([moment.phase for moment in self.moments], int)

    def value(self, row: int) -> Any:
        step = int(self._starts.searchsorted(row, "right")) - 1
        return self._steps[step].values[row - self._starts[step]]

    def rows_between(self, first: int, last: int) -> np.ndarray:
        """The accesses from one moment to another, both included."""
        return np.arange(*self.moment.searchsorted([first, last + 1]))

    def rows_at_cell(self, array: str, element: int) -> np.ndarray:
        return np.flatnonzero((self.element == element) & (self.array == self.names.index(array)))


def _visit(moment: Moment) -> tuple[Any, ...]:
    return moment.span.file, moment.span.line, moment.phase, moment.barrier
