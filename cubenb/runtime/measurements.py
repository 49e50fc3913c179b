"""What timing and tuning find, as plain data."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cubenb.backends.base import DeviceInfo
from cubenb.runtime.bridge import Displayed


def duration(seconds: float) -> str:
    """A time to three figures, in the unit that suits it."""
    scale, unit = (1, "s") if seconds >= 0.9995 else (1e3, "ms") if seconds >= 0.9995e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


class Ceilings(NamedTuple):
    """The best that cubenb has measured on a device."""

    bandwidth: float
    """Bytes a second, read and written, in a large copy."""
    flop_rate: float
    """f32 operations a second, where a fused multiply-add is two."""


@dataclass(frozen=True, repr=False)
class Benchmark(Displayed):
    """The device's time for a launch. Times are in seconds."""

    label: str
    device: DeviceInfo
    samples: tuple[float, ...]
    compile_seconds: float
    transfer_seconds: float
    """Moving NumPy arguments to the device and back."""
    nbytes: int
    """Unless given, the size of each tensor that is read, plus that of each that is written."""
    flops: float | None = None
    ceilings: Ceilings | None = None

    @property
    def median(self) -> float:
        return float(np.median(self.samples))

    @property
    def spread(self) -> tuple[float, float]:
        """The lower and the upper quartile."""
        low, high = np.percentile(self.samples, [25, 75]).tolist()
        return low, high

    @property
    def bandwidth(self) -> float:
        return self.nbytes / self.median

    @property
    def flop_rate(self) -> float | None:
        return None if self.flops is None else self.flops / self.median

    def with_work(self, *, flops: float | None = None, nbytes: int | None = None) -> Benchmark:
        """The same times, set against your own count of the launch's operations or bytes."""
        given: dict[str, Any] = {"flops": flops, "nbytes": nbytes}
        return dataclasses.replace(
            self, **{name: value for name, value in given.items() if value is not None}
        )

    def __repr__(self) -> str:
        low, high = map(duration, self.spread)
        lines = [
            f"{self.label}: {duration(self.median)} (half of {len(self.samples)} runs in {low} to {high})"
        ]
        rates = (self.bandwidth, "GB/s"), (self.flop_rate, "GFLOP/s")
        for (rate, unit), ceiling in zip(rates, self.ceilings or (None, None), strict=True):
            if rate:
                share = f", {rate / ceiling:.0%} of the measured {ceiling / 1e9:,.1f}" if ceiling else ""
                lines.append(f"{rate / 1e9:,.{2 if rate >= 1e8 else 4}f} {unit}{share}")
        transfers = f", transfers {duration(self.transfer_seconds)}" if self.transfer_seconds else ""
        lines.append(
            f"on {self.device.name}; not counted: compiling {duration(self.compile_seconds)}{transfers}"
        )
        return "\n".join(lines)


class Candidate(NamedTuple):
    """One combination of settings, with its median time, or with why it was skipped."""

    label: str
    settings: dict[str, Any]
    seconds: float | None
    skipped: str = ""


@dataclass(frozen=True, repr=False)
class Tuning(Displayed):
    """How a tuned function's candidates did on one class of shapes."""

    name: str
    device: DeviceInfo
    shapes: str
    candidates: tuple[Candidate, ...]
    cached: bool = False
    """Whether it came from the disk."""

    @property
    def ranking(self) -> list[Candidate]:
        """Those that ran, fastest first."""
        return sorted(
            (one for one in self.candidates if one.seconds is not None), key=lambda one: one.seconds or 0
        )

    @property
    def best(self) -> Candidate:
        return self.ranking[0]

    def __repr__(self) -> str:
        lines = [
            f"{self.name} for {self.shapes} on {self.device.name}{', from the cache' if self.cached else ''}"
        ]
        lines += [f"  {duration(one.seconds or 0):>9}  {one.label}" for one in self.ranking]
        lines += [
            f"    skipped  {one.label}: {one.skipped}" for one in self.candidates if one.seconds is None
        ]
        return "\n".join(lines)
