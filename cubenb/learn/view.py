"""The card for a checked exercise: the verdict, the launch that failed, and hints to unfold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from cubenb.learn.cases import Output
from cubenb.learn.grading import Result
from cubenb.notebook.rendering import number, table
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
        return cls(result, differences, TraceView.of(traced) if traced else None)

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
                rows.append((name, "is", value))
                continue
            if value.start is not None:
                rows.append((name, "starts as", value.before()))
            if not self.differences:
                rows.append((name, "should become" + ", in any order," * value.any_order, value.expected))
        grids = [_cells(value) for _, _, value in rows]
        width = max(
            (len(cell) for grid in grids for row in grid for cell in row if "(" not in cell), default=0
        )
        described = []
        for (name, verb, value), grid in zip(rows, grids, strict=True):
            if grid:
                lines = ("  ".join(cell.rjust(width) for cell in row) for row in grid)
                described.append((name, verb, "\n".join(lines)))
            elif isinstance(value, np.ndarray):
                described.append((name, "has", f"{' × '.join(map(number, value.shape))} elements"))
            else:
                described.append((name, verb, digits(value)))
        return list(dict.fromkeys(described))

    def text(self) -> str:
        result = self.result
        if result.passed:
            return repr(result)
        more = f"For hints: learn.find({result.exercise.name!r})" * bool(result.exercise.hints)
        rows = [(f"{name} {verb}", value.replace("\n", " / ")) for name, verb, value in self.arguments]
        return "\n".join(filter(None, [repr(result), result.exercise.task, table(rows), more]))


def _cells(value: Any) -> list[list[str]]:
    """A small array as rows of text, with any third axis in brackets. Anything else has no rows."""
    if not isinstance(value, np.ndarray) or not 0 < value.size <= MOST_SPELLED:
        return []
    return [
        [f"({', '.join(map(digits, item.flat))})" if item.ndim else digits(item) for item in row]
        for row in np.atleast_2d(value)
    ]


view_of.register(Result, ResultView.of)
