"""The card for a checked exercise: the verdict, the launch that failed, and hints to unfold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from cubenb.learn.cases import Output
from cubenb.learn.grading import Result
from cubenb.notebook.rendering import counted, table
from cubenb.notebook.views.array import ArrayView
from cubenb.notebook.views.base import View, view_of
from cubenb.notebook.views.failure import FailureView
from cubenb.notebook.views.survey import digits
from cubenb.notebook.views.trace import TraceView

MOST_SPELLED = 48
"""A larger argument is described by its shape."""
UNTRIED = {"not-started": "not started", "no-device": "can't be checked here"}


@dataclass(frozen=True, repr=False, eq=False)
class ResultView(View):
    result: Result
    differences: ArrayView | None
    trace: TraceView | None

    template = "exercise.html"

    @classmethod
    def of(cls, result: Result) -> ResultView:
        differences = None
        if result.difference:
            _, got, output = result.difference
            differences = ArrayView.of(got, output.expected, rtol=output.rtol, atol=output.atol)
        traced = result.trace if not result.passed and result.kind not in UNTRIED else None
        return cls(result, differences, traced and TraceView.of(traced))

    @property
    def untried(self) -> str:
        return UNTRIED.get(self.result.kind, "")

    @property
    def trace_explains(self) -> bool:
        """Whether the trace is the best account of what went wrong, and so starts open."""
        return self.trace is not None and self.result.kind in ("race", "budget")

    @property
    def failure(self) -> FailureView | None:
        return FailureView(self.result.error) if self.result.error and not self.trace_explains else None

    @property
    def arguments(self) -> list[tuple[str, str, str]]:
        """Rows of a name, a verb and a value. Where differences are shown, they give what is expected."""
        rows = []
        for name, value in self.result.case.arguments.items():
            if not isinstance(value, Output):
                rows.append((name, "is", _spelled(value)))
                continue
            if value.start is not None:
                rows.append((name, "starts as", _spelled(value.before())))
            if not self.differences:
                verb = "should hold, in any order," if value.any_order else "should become"
                rows.append((name, verb, _spelled(value.expected)))
        return rows

    def text(self) -> str:
        result = self.result
        if result.passed:
            return repr(result)
        more = f"For hints: learn.find({result.exercise.name!r})" * bool(result.exercise.hints)
        rows = [(f"{name} {verb}", value.replace("\n", " / ")) for name, verb, value in self.arguments]
        return "\n".join(filter(None, [repr(result), result.exercise.task, table(rows), more]))


def _spelled(value: Any) -> str:
    if not isinstance(value, np.ndarray):
        return digits(value)
    if not 0 < value.size <= MOST_SPELLED:
        shape = " × ".join(map(str, value.shape)) + " elements"
        return counted(value.size, "element") if value.ndim == 1 else shape
    rows = np.atleast_2d(value)
    cells = [[digits(x) if x.ndim == 0 else str(x.tolist()) for x in row] for row in rows]
    width = max(len(cell) for row in cells for cell in row)
    return "\n".join("  ".join(cell.rjust(width) for cell in row) for row in cells)


view_of.register(Result, ResultView.of)
