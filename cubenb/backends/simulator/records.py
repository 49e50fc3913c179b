"""What a traced launch leaves behind, as plain data. Units and cubes are flat positions, x fastest."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from cubenb.dtypes import DType
from cubenb.errors import FaultKind, KernelFault, Span, Triple

SEGMENT_BYTES = 32
"""Global memory is fetched in aligned segments of this size."""
BANKS = 32
BANK_BYTES = 4
"""Shared memory has `BANKS` banks, which take turns at holding words of this size."""

ADVISORY: frozenset[FaultKind] = frozenset({"overflow", "same-value-write", "inactive-shuffle"})
"""Findings that only a trace shows: they don't fail a launch."""

AccessKind = Literal["read", "write", "atomic"]


@dataclass(frozen=True)
class Counts:
    """Accesses over the whole launch, and the most that any one unit made. A vector element counts once."""

    reads: int = 0
    writes: int = 0
    atomics: int = 0
    reads_per_unit: int = 0
    writes_per_unit: int = 0
    atomics_per_unit: int = 0


@dataclass(frozen=True, eq=False)
class TracedArray:
    """A tensor argument or a shared array. Local and constant arrays are private, so they aren't traced."""

    name: str
    """Unique within the trace."""
    space: Literal["global", "shared"]
    dtype: DType
    shape: tuple[int, ...]
    width: int | None
    """The lanes of an element, if it is a vector."""
    span: Span
    counts: Counts
    result: np.ndarray | None
    """What a tensor's copy holds after the launch, with a last axis for lanes. None for a shared array."""


@dataclass(frozen=True)
class LineStats:
    """What one line did to one array. A *request* is one access by all the active units of a plane."""

    span: Span
    array: str
    counts: Counts
    requests: int
    transactions: int
    """Segments fetched (global), or passes through the banks (shared), over all requests."""
    ideal: int
    """The fewest transactions that could move the same number of distinct bytes."""
    worst: int
    """The most transactions that one request needed. For shared scalars, an n-way bank conflict."""

    @property
    def efficiency(self) -> float:
        """1 when perfectly coalesced or free of bank conflicts, and nearer 0 the worse it is."""
        return self.ideal / self.transactions if self.transactions else 1.0


@dataclass(frozen=True)
class BranchStats:
    """How often a plane decided a branch or a loop's next pass on this line, and how often it split."""

    span: Span
    decisions: int
    divergent: int


@dataclass(frozen=True, eq=False)
class Step:
    """One access, or one barrier, made by the units of one cube together. Its arrays have a row per unit."""

    cube: int
    phase: int
    """How many cube barriers this cube had passed."""
    span: Span
    kind: AccessKind | Literal["sync_cube", "sync_plane"]
    array: str | None
    units: np.ndarray
    elements: np.ndarray
    """Flat C-order places in the array's shape. Empty for a barrier, like `values`."""
    values: np.ndarray
    """What was read or written (an atomic's old value), with a second axis if elements are vectors."""


class Access(NamedTuple):
    """One unit's touch of one element."""

    cube: int
    unit: int
    phase: int
    line: int
    kind: str
    array: str
    element: tuple[int, ...]
    value: Any


@dataclass(frozen=True, eq=False)
class Recording:
    """A whole traced launch. Findings and counts always cover all of it; `steps` may not."""

    kernel: str
    cube_count: Triple
    cube_dim: Triple
    plane_dim: int
    findings: list[KernelFault]
    arrays: dict[str, TracedArray]
    global_counts: Counts
    shared_counts: Counts
    lines: list[LineStats]
    branches: list[BranchStats]
    steps: list[Step]
    """Ordered by cube, then by time."""
    detailed_cubes: tuple[int, ...]
    abridged: str
    """A sentence that says what `steps` leaves out, or "" if it holds every access."""
    printed: str

    def accesses(self) -> Iterator[Access]:
        """Every access in `steps`, one by one."""
        for step in self.steps:
            if step.array is None:
                continue
            axes = np.unravel_index(step.elements, self.arrays[step.array].shape or (1,))
            elements = zip(*(axis.tolist() for axis in axes), strict=True)
            for unit, element, value in zip(step.units.tolist(), elements, step.values.tolist(), strict=True):
                yield Access(
                    step.cube, unit, step.phase, step.span.line, step.kind, step.array, element, value
                )
