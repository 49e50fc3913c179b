"""Any array as a table, a plot, a heat map or an image, reading from the device only what it needs."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from cubenb.dtypes import BY_NUMPY
from cubenb.notebook.rendering import counted
from cubenb.notebook.views import drawings, selection
from cubenb.notebook.views.base import View, view_of, whole_number
from cubenb.notebook.views.selection import Selection
from cubenb.notebook.views.survey import Comparison, Survey, digits
from cubenb.runtime.hostdata import from_array_like
from cubenb.runtime.tensor import Tensor

MAX_READ = 2**21
"""A tensor with more elements is sampled, until the reader zooms in or asks for all of it."""
SAMPLE = {0: (), 1: (2**16,), 2: (512, 512), 3: (256, 256)}
"""How many elements a sample has along each axis, by the number of axes shown."""
TABLE = {0: (), 1: (64,), 2: (20, 16), 3: ()}
"""The largest selection that is shown as numbers."""
ZOOM = {1: 16, 2: 4, 3: 4}


@dataclass(frozen=True, repr=False, eq=False)
class ArrayView(View):
    source: np.ndarray | Tensor
    """A tensor only while it is too large to have been read whole."""
    shape: tuple[int, ...]
    place: str
    """The device that holds it, or "" for an array in host memory."""
    selection: Selection
    comparison: Comparison | None = None
    complaint: str = ""

    template = "array.html"

    @classmethod
    def of(
        cls, array: Any, expected: Any = None, *, rtol: float | None = None, atol: float | None = None
    ) -> ArrayView:
        place, comparison = "", None
        if isinstance(array, Tensor):
            place, shape = array.client.info.name, array.shape + ((array.width,) if array.width else ())
            if expected is not None or math.prod(shape) <= MAX_READ:
                array = array.read()
            elif (failure := array.failure(seen=True)) is not None:
                raise failure
        else:
            array = _numbers(array, "array")
            shape = array.shape
        if expected is not None:
            comparison = Comparison.of(array, _numbers(expected, "expected"), rtol, atol)
        return cls(array, shape, place, _opening(shape, comparison), comparison)

    def on_index(self, text: str) -> View:
        try:
            chosen = selection.parse(text, self.shape)
        except ValueError as error:
            return self.but(complaint=str(error))
        return self._showing(_drawable(chosen))

    def on_zoom(self, where: str) -> View:
        """Move in on the point at two fractions of the picture's width and height."""
        across, down = map(float, where.split())
        ranges = selection.ranges(self.selection)
        points, least = ([across], TABLE[1]) if len(ranges) == 1 else ([down, across], (12, 10))
        closer = [
            selection.around(part, int(point * len(part)), max(len(part) // ZOOM[len(ranges)], length))
            for part, point, length in zip(ranges, points, least, strict=False)
        ]
        return self._showing(selection.with_ranges(self.selection, closer))

    def on_whole(self, _: str) -> View:
        return self._showing(self.whole)

    def on_difference(self, _: str) -> View:
        """Show the numbers around the first difference."""
        assert self.comparison
        first, shown = self.comparison.first, min(2, len(self.shape))
        lengths = (32,) if shown == 1 else (8, 8)
        near = map(selection.around, map(range, self.shape[-shown:]), first[-shown:], lengths)
        return self._showing((*first[:-shown], *near))

    def on_read(self, _: str) -> View:
        return self.but(source=np.asarray(self.source))

    def act(self, name: str, value: str) -> View:
        if not name.isdecimal():
            return super().act(name, value)
        chosen = list(self.selection)
        chosen[int(name)] = whole_number(value, 0, self.shape[int(name)] - 1)
        return self._showing(tuple(chosen))

    def _showing(self, chosen: Selection) -> ArrayView:
        view = self.but(selection=chosen, complaint="")
        if isinstance(self.source, np.ndarray):
            view.__dict__["totals"] = self.totals
        return view

    @property
    def held_bytes(self) -> int:
        return self.source.nbytes * (2 if self.comparison else 1)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> str:
        return str(BY_NUMPY.get(self.source.dtype, self.source.dtype))

    @property
    def whole(self) -> Selection:
        """The selection, zoomed all the way out."""
        pairs = zip(self.selection, self.shape, strict=True)
        return tuple(range(length) if isinstance(part, range) else part for part, length in pairs)

    @property
    def index_text(self) -> str:
        return selection.spell(self.selection, self.shape)

    @property
    def sliders(self) -> list[tuple[int, int]]:
        """Each axis that is held at one index, and that index."""
        return [(n, at) for n, at in enumerate(self.selection) if isinstance(at, int) and self.shape[n] > 1]

    @cached_property
    def read(self) -> Selection:
        """The part of the selection that is fetched."""
        if isinstance(self.source, np.ndarray):
            return self.selection
        return selection.thinned(self.selection, SAMPLE[len(selection.ranges(self.selection))])

    @cached_property
    def values(self) -> np.ndarray:
        index = selection.index(self.read)
        if isinstance(self.source, np.ndarray):
            return np.asarray(self.source[index])
        ndim = self.source.ndim
        return np.asarray(self.source[(*index[:ndim], ...)].read()[(..., *index[ndim:])])

    @cached_property
    def totals(self) -> Survey:
        """Of the whole array if it is in host memory, and otherwise of what was fetched."""
        return Survey.of(self.source if isinstance(self.source, np.ndarray) else self.values)

    @property
    def scope(self) -> str:
        """What `totals` covers, if that isn't everything."""
        if isinstance(self.source, np.ndarray):
            return ""
        part = "this part" if self.read == self.selection else f"a sample of {self.values.size:,}"
        return f"in {part} of {counted(self.size, 'element')}"

    @cached_property
    def kind(self) -> Literal["empty", "table", "plot", "image"]:
        lengths = list(map(len, selection.ranges(self.selection)))
        if 0 in self.shape:
            return "empty"
        if len(lengths) < 3 and all(map(int.__le__, lengths, TABLE[len(lengths)])):
            return "table"
        return "plot" if len(lengths) == 1 else "image"

    @cached_property
    def drawing(self) -> drawings.Drawing:
        everything = self.values.size == self.size or bool(self.scope)
        survey = self.totals if everything else Survey.of(self.values)
        index, compared = selection.index(self.read), self.comparison
        wrong, expected = (compared.wrong[index], compared.expected[index]) if compared else (None, None)
        return drawings.Drawing(self.values, selection.ranges(self.selection), survey, wrong, expected)

    @property
    def range_text(self) -> str:
        return f"min {digits(self.totals.low)}, max {digits(self.totals.high)}"

    @property
    def has_range(self) -> bool:
        surveyed = self.values.size if self.scope else self.size
        return surveyed > max(1, self.totals.nans + self.totals.infinities)

    @property
    def first_difference(self) -> str:
        assert self.comparison and isinstance(self.source, np.ndarray)
        first = self.comparison.first
        got, wanted = self.source[first], self.comparison.expected[first]
        return f"`[{', '.join(map(str, first))}]` is `{got!s}` where `{wanted!s}` was expected"

    def text(self) -> str:
        lines = [f"{self.dtype} {'tensor' if self.place else 'array'} of shape {self.shape}"]
        lines[0] += f" on {self.place}" if self.place else ""
        if self.values.size != self.size:
            lines.append(f"[{selection.spell(self.read, self.shape)}] is")
        lines.append(np.array2string(self.values, threshold=400, edgeitems=3, max_line_width=100))
        facts = [self.range_text] if self.has_range else []
        facts += [
            f"{n:,} {what}" for n, what in [(self.totals.nans, "NaN"), (self.totals.infinities, "inf")] if n
        ]
        if facts and self.values.size > 400 or self.scope:
            lines.append(f"{', '.join(facts)} {self.scope}".rstrip())
        if (compared := self.comparison) and compared.count:
            first = self.first_difference.replace("`", "")
            lines.append(f"{compared.count:,} of {compared.wrong.size:,} differ from expected: {first}")
        elif compared:
            lines.append("matches expected")
        return "\n".join(lines)


def _numbers(array: Any, name: str) -> np.ndarray:
    """A small array is copied, so that its view doesn't change with it."""
    values = np.asarray(array if np.ma.isMaskedArray(array) else from_array_like(array, name))
    if values.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers or bools, but its dtype is {values.dtype}")
    if np.ma.is_masked(array):
        return np.ma.filled(array.astype(np.float64), np.nan)
    return values.copy() if values.size <= MAX_READ else values


def _is_colour(lengths: list[int]) -> bool:
    return len(lengths) >= 3 and lengths[-1] in (3, 4) and min(lengths[-3:-1]) >= 8


def _drawable(chosen: Selection, at: tuple[int, ...] = ()) -> Selection:
    """Hold leading axes at one index each, until what is left can be drawn."""
    lengths = list(map(len, selection.ranges(chosen)))
    surplus = len(lengths) - (3 if _is_colour(lengths) else 2)
    held = list(chosen)
    for axis, part in enumerate(chosen):
        if surplus > 0 and isinstance(part, range) and part:
            held[axis], surplus = at[axis] if at else part[0], surplus - 1
    return tuple(held)


def _opening(shape: tuple[int, ...], comparison: Comparison | None) -> Selection:
    """The slice to show first, which is one with a difference if there is any."""
    return _drawable(tuple(map(range, shape)), comparison.first if comparison else ())


view_of.register(Tensor, ArrayView.of)
view_of.register(np.ndarray, ArrayView.of)
