"""A control for a whole number that may be anywhere from 1 to billions."""

from __future__ import annotations

import bisect
from collections.abc import Iterable

import ipywidgets
import traitlets

LARGEST = 2**40


class Amount(ipywidgets.HBox):
    """A slider over round numbers, and a box for any number.

    ipywidgets' logarithmic slider won't do: once displayed, it moves its value to the nearest step.
    """

    value = traitlets.CInt()
    disabled = traitlets.Bool(False)

    def __init__(self, description: str, value: int, stops: Iterable[int]) -> None:
        self._stops = sorted({*stops, value})
        self._slider = ipywidgets.IntSlider(
            self._stops.index(value), 0, len(self._stops) - 1, description=description, readout=False
        )
        self._box = ipywidgets.BoundedIntText(
            value, min=self._stops[0], max=max(value, LARGEST), tooltip=description
        )
        super().__init__([self._slider, self._box], value=value, _dom_classes=["cnb-explorer-amount"])
        self._slider.observe(self._slid, "value")
        self._box.observe(lambda change: setattr(self, "value", change.new), "value")

    def _stop(self) -> int:
        """The last stop that isn't above the value."""
        return bisect.bisect_right(self._stops, self.value) - 1

    def _slid(self, change: traitlets.Bunch) -> None:
        if change.new != self._stop():
            self.value = self._stops[change.new]

    @traitlets.validate("value")
    def _within_bounds(self, proposal: traitlets.Bunch) -> int:
        return max(self._box.min, min(proposal.value, self._box.max))

    @traitlets.observe("value", "disabled")
    def _follow(self, _: traitlets.Bunch) -> None:
        self._slider.value, self._box.value = self._stop(), self.value
        self._slider.disabled = self._box.disabled = self.disabled


def doublings(high: int, low: int = 1) -> list[int]:
    """1, 2, 3, 4, 6, 8, 12, 16 and so on."""
    return [n for power in range(high.bit_length()) for n in (1 << power, 3 << power) if low <= n <= high]


def sizes(high: int) -> list[int]:
    """Round numbers of both kinds, so that some fill their last cube and some don't."""
    decimal = [digit * 10**power for power in range(10) for digit in (1, 2, 5)]
    return [n for n in (*decimal, *(1 << power for power in range(high.bit_length()))) if n <= high]
