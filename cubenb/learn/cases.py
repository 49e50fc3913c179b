"""One trial of an exercise: a launch, its arguments, what it should produce and what it may spend."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cubenb.errors import Triple
from cubenb.geometry import brief
from cubenb.limits import Limits
from cubenb.runtime.clients import Client
from cubenb.runtime.launcher import checked_triple
from cubenb.runtime.tensor import Tensor, tensor
from cubenb.runtime.trace import Trace

POISON_BYTE = 0xA5
WELL_COALESCED = 0.5
"""Rows that don't start on a segment's edge cost up to twice the ideal, which is no fault of the kernel's."""


@dataclass(frozen=True, eq=False)
class Output:
    """A tensor that the kernel must leave equal to `expected`, whose dtype and shape it has."""

    expected: np.ndarray
    start: Any = None
    """What it holds before the launch. By default that is poison, so every element has to be written."""
    any_order: bool = False
    rtol: float | None = None
    atol: float | None = None

    def before(self) -> np.ndarray:
        """Poison is NaN or a pattern of bits, except where that is the very value expected."""
        expected = self.expected
        if self.start is not None:
            return np.full(expected.shape, self.start, expected.dtype)
        if expected.dtype.kind == "b":
            return ~expected
        if expected.dtype.kind == "f":
            return np.where(np.isnan(expected), 0, np.nan).astype(expected.dtype)
        poison = np.full(expected.itemsize, POISON_BYTE, np.uint8).view(expected.dtype)[0]
        return np.where(expected == poison, ~poison, poison)

    def is_poison(self, after: np.ndarray) -> np.ndarray:
        """Which elements still hold poison. Booleans have no value to spare, so none of them do."""
        if self.start is not None or after.dtype.kind == "b":
            return np.zeros(after.shape, bool)
        return np.isnan(after) if after.dtype.kind == "f" else after == self.before()


class Spending(NamedTuple):
    """How much of one allowance a launch used."""

    what: str
    used: int
    allowed: int
    complaint: str
    """What to say if it is too much."""


@dataclass(frozen=True)
class Budget:
    """The most that a launch may spend. What is left as None is free."""

    reads: int | None = None
    """Of global memory, by the busiest unit. A vector counts once."""
    writes: int | None = None
    shared_reads: int | None = None
    atomics_per_cube: int | None = None
    """On global memory, on average."""
    bank_conflict: int | None = None
    """The worst n-way conflict in shared memory: 1 allows none."""
    coalesced: bool = False
    """Whether every line must use at least half of the global memory that it fetches."""

    def spending(self, trace: Trace) -> Iterator[Spending]:
        main, shared = trace.global_counts, trace.shared_counts
        banked = [line for line in trace.lines if trace.arrays[line.array].space == "shared"]
        scattered = [line for line in trace.lines if line not in banked and line.efficiency < WELL_COALESCED]
        atomics = math.ceil(main.atomics / math.prod(trace.cube_count))
        for what, used, allowed, advice in (
            ("global reads", main.reads_per_unit, self.reads, "Fetch each value once, and reuse it"),
            (
                "global writes",
                main.writes_per_unit,
                self.writes,
                "Let each unit do only its own share, and write it once",
            ),
            ("shared reads", shared.reads_per_unit, self.shared_reads, "Spread that work over the units"),
        ):
            if allowed is not None:
                complaint = f"one unit makes {used} {what}, and the budget is {allowed}. {advice}"
                yield Spending(f"{what} by one unit", used, allowed, complaint)
        if (allowed := self.atomics_per_cube) is not None:
            complaint = f"a cube makes {atomics} atomics on global memory, and the budget is {allowed}"
            yield Spending("global atomics by one cube", atomics, allowed, complaint)
        if self.coalesced:
            places = " and ".join(f"`{line.array}` on line {line.span.line}" for line in scattered)
            complaint = f"neighbouring units reach far apart in {places}, which isn't coalesced"
            yield Spending("scattered accesses", len(scattered), 0, complaint)
        if (allowed := self.bank_conflict) is not None:
            ways, number = max(((line.worst, line.span.line) for line in banked), default=(0, 0))
            complaint = f"line {number} has a {ways}-way bank conflict, and the budget is {allowed}"
            yield Spending("units queueing at one bank", ways, allowed, complaint)


class Case:
    """A launch of at least `units` units in cubes of `cube_dim`, each an int or a tuple in x, y, z order.

    With `lanes`, arrays are passed as tensors of vectors. `limits` are those of the simulated device. The
    other keywords are the kernel's arguments, in order: an `Output`, an array that must not change, or any
    other value.
    """

    def __init__(
        self,
        units: int | tuple[int, ...],
        cube_dim: int | tuple[int, ...],
        /,
        *,
        budget: Budget | None = None,
        limits: Limits | None = None,
        lanes: int | None = None,
        **arguments: Any,
    ) -> None:
        self.cube_dim: Triple = checked_triple("cube_dim", cube_dim, 1)
        wanted = checked_triple("units", units, 1)
        x, y, z = (-(-length // side) for length, side in zip(wanted, self.cube_dim, strict=True))
        self.cube_count: Triple = x, y, z
        self.budget, self.limits, self.lanes = budget or Budget(), limits, lanes
        self.arguments = arguments
        self.outputs = {name: value for name, value in arguments.items() if isinstance(value, Output)}
        if not self.outputs:
            raise ValueError("a case needs an argument to check, such as out=learn.Output(expected)")
        for name, output in self.outputs.items():
            if not isinstance(output.expected, np.ndarray):
                raise TypeError(f"the expected value of {name} must be a NumPy array, which fixes its dtype")

    @property
    def geometry(self) -> str:
        """As in `[4, 256]`."""
        return f"[{brief(self.cube_count)}, {brief(self.cube_dim)}]"

    def before(self) -> dict[str, np.ndarray]:
        """What each tensor holds when the launch starts."""
        return {
            name: value.before() if isinstance(value, Output) else value
            for name, value in self.arguments.items()
            if isinstance(value, Output | np.ndarray)
        }

    def on(self, client: Client) -> dict[str, Any]:
        """The arguments, with fresh tensors on a client."""
        tensors: dict[str, Tensor] = {
            name: tensor(data, client=client) for name, data in self.before().items()
        }
        if self.lanes:
            tensors = {name: plain.vectorized(self.lanes) for name, plain in tensors.items()}
        return self.arguments | tensors
