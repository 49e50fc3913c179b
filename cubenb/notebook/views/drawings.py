"""The cells, paths, pixels and marks with which the array view draws some values."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cubenb.notebook import pictures
from cubenb.notebook.views.survey import Survey, binned, digits

PLOT_BINS = 500
PIXELS = 600
FEW_MARKS = 40
MARK_BINS = {1: (60,), 2: (14, 20), 3: (14, 20, 1)}


class Cell(NamedTuple):
    position: int
    text: str
    exact: str
    shade: int
    """From 0 to 100, by its place in the range."""
    odd: bool
    """Whether it is NaN or infinite."""
    expected: str | None
    """Set where it differs."""


class Mark(NamedTuple):
    """A sign at percentages of the picture's width and height."""

    kind: str
    left: float
    top: float


@dataclass(frozen=True, eq=False)
class Drawing:
    values: np.ndarray
    ranges: list[range]
    """The indices along each axis, of which the values of a plot or an image may be a sample."""
    survey: Survey
    wrong: np.ndarray | None
    expected: np.ndarray | None

    ramp = ", ".join(pictures.RAMP)

    @property
    def limits(self) -> tuple[float, float]:
        return float(self.survey.low), float(self.survey.high)

    @property
    def limit_texts(self) -> tuple[str, str]:
        return digits(self.survey.low, 4), digits(self.survey.high, 4)

    def cells(self, row: int | None = None, part: slice = slice(None)) -> list[Cell]:
        """One row of a table, or some of the values along a single axis."""

        def pick(array: np.ndarray) -> np.ndarray:
            return np.atleast_1d(array if row is None else array[row])[part]

        values = pick(self.values)
        shades = np.nan_to_num(pictures.fractions(values, *self.limits)).clip(0, 1) * 100
        indices = (self.ranges[-1] if self.ranges else range(1))[part]
        cells = []
        for n, (index, value) in enumerate(zip(indices, values, strict=True)):
            text, expected = digits(value), None
            if self.wrong is not None and self.expected is not None and pick(self.wrong)[n]:
                wanted = pick(self.expected)[n]
                text, expected = (
                    (str(value), str(wanted)) if digits(wanted) == text else (text, digits(wanted))
                )
            cells.append(Cell(index, text, str(value), int(shades[n]), not np.isfinite(value), expected))
        return cells

    def ends(self) -> tuple[list[Cell], list[Cell]]:
        return self.cells(part=slice(5)), self.cells(part=slice(-3, None))

    def plot(self) -> tuple[str, str, tuple[str, str]]:
        """Paths in a 1000 by 1000 box for the values and for what was expected, and the range they span."""
        low, high = self.survey.low, self.survey.high
        compared = self.expected if self.wrong is not None and self.wrong.any() else None
        if compared is not None:
            other = Survey.of(compared)
            low, high = min(low, other.low), max(high, other.high)
        bounds = float(low), float(high)
        behind = "" if compared is None else _path(compared, *bounds)
        return _path(self.values, *bounds), behind, (digits(low, 4), digits(high, 4))

    def image(self) -> str:
        rows, columns = (-(-length // PIXELS) for length in self.values.shape[:2])
        draw = pictures.heat_map if self.values.ndim == 2 else pictures.colour_image
        return draw(self.values[::rows, ::columns], *self.limits)

    @property
    def aspect(self) -> float:
        """Width over height. A very long or tall array is stretched so that it can be seen."""
        rows, columns = (len(part) for part in self.ranges[:2])
        return round(max(0.4, min(columns / rows, 8)), 3)

    def marks(self) -> list[Mark]:
        """A sign on each NaN, infinity and difference, or if there are many, in each region that has one."""
        masks = {
            "wrong": self.wrong,
            "nan": np.isnan(self.values) if self.survey.nans else None,
            "inf": np.isinf(self.values) if self.survey.infinities else None,
        }
        marks = {}
        for kind, mask in masks.items():
            if mask is None or not (count := np.count_nonzero(mask)):
                continue
            grid = mask if count <= FEW_MARKS else binned(np.logical_or, mask, MARK_BINS[mask.ndim])
            places = np.transpose(np.unravel_index(np.flatnonzero(grid), grid.shape))
            for percents in ((places + 0.5) / grid.shape * 100).round(1).tolist():
                top, left = percents[:2] if mask.ndim > 1 else (0, percents[0])
                marks[left, top] = Mark(kind, left, top)
        return list(marks.values())


def _path(values: np.ndarray, low: float, high: float) -> str:
    """A line through each bin's least and greatest value, so that a lone spike shows. It breaks at NaNs."""
    ends = [binned(ufunc, values, (PLOT_BINS,)) for ufunc in (np.fmin, np.fmax)]
    heights = [(1000 - 1000 * pictures.fractions(end, low, high)).clip(0, 1000).tolist() for end in ends]
    parts, pen = [], "M"
    for n, (bottom, top) in enumerate(zip(*heights, strict=True)):
        if bottom != bottom:
            pen = "M"
            continue
        x = (n + 0.5) / len(heights[0]) * 1000
        if bottom - top > 12:
            parts.append(f"{pen}{x:.0f} {bottom:.0f}V{top:.0f}")
        else:
            parts.append(f"{pen}{x:.0f} {(bottom + top) / 2:.0f}" + ("h0" if pen == "M" else ""))
        pen = "L"
    return "".join(parts)
