"""Timings as charts: one benchmark against the device's ceilings, and the candidates of a tuning."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

from cubenb.notebook.views.base import View, view_of
from cubenb.runtime.measurements import Benchmark, Candidate, Tuning, duration

MAX_DOTS = 200


def rate(per_second: float, unit: str) -> str:
    """As in `3.15 TB/s`."""
    per_second = float(f"{per_second:.3g}")
    power = min(5, max(0, math.floor(math.log10(per_second) / 3))) if per_second > 0 else 0
    return f"{per_second / 1000**power:.4g} {' kMGTP'[power].strip()}{unit}/s"


class Throughput(NamedTuple):
    title: str
    achieved: float
    ceiling: float | None
    unit: str


@dataclass(frozen=True, repr=False)
class BenchmarkView(View):
    result: Benchmark

    template = "benchmark.html"
    duration = staticmethod(duration)
    rate = staticmethod(rate)

    @property
    def axis_end(self) -> float:
        """The time axis starts at zero, so as not to magnify the spread. Outliers pile at its end."""
        end = min(max(self.result.samples) * 1.1, self.result.spread[1] * 2.5) or 1e-9
        step = 10 ** math.floor(math.log10(end))
        return next(n * step for n in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10) if n * step >= end * 0.999)

    def place(self, seconds: float) -> float:
        """A percentage along the time axis."""
        return round(min(100, 100 * seconds / self.axis_end), 2)

    def dots(self) -> list[tuple[float, float]]:
        """Each sample's place along the axis and, to keep them apart, down the plot in the order taken."""
        samples = list(self.result.samples)
        samples = samples[:: -(-len(samples) // MAX_DOTS)]
        return [(self.place(s), round(10 + 80 * (n + 0.5) / len(samples), 1)) for n, s in enumerate(samples)]

    def throughputs(self) -> list[Throughput]:
        result, ceilings = self.result, self.result.ceilings
        found = [
            Throughput("Memory", result.bandwidth or 0, ceilings.bandwidth if ceilings else None, "B"),
            Throughput("Arithmetic", result.flop_rate or 0, ceilings.flop_rate if ceilings else None, "FLOP"),
        ]
        return [each for each in found if 0 < each.achieved < math.inf]

    def text(self) -> str:
        return str(self.result)


@dataclass(frozen=True, repr=False)
class TuningView(View):
    result: Tuning

    template = "tuning.html"
    duration = staticmethod(duration)

    @property
    def skipped(self) -> list[Candidate]:
        return [each for each in self.result.candidates if each.seconds is None]

    def text(self) -> str:
        return str(self.result)


view_of.register(Benchmark, BenchmarkView)
view_of.register(Tuning, TuningView)
