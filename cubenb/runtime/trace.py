"""`kernel[c, d].trace(...)`: a launch run by the simulator on copies, with all that it did."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cubenb.backends.base import Job
from cubenb.backends.simulator.findings import errors_among
from cubenb.backends.simulator.recorder import flatten, record
from cubenb.backends.simulator.records import Counts, LineStats, Recording
from cubenb.backends.simulator.storage import Storage
from cubenb.errors import CompilationError, KernelFault, Triple
from cubenb.geometry import brief
from cubenb.runtime.bridge import Displayed

if TYPE_CHECKING:
    from cubenb.runtime.plan import Plan


@dataclass(frozen=True, eq=False, repr=False)
class Trace(Recording, Displayed):
    """A launch's findings, its counts for each array and line, and its accesses step by step."""

    source: str
    """The whole cell or file that holds the kernel."""
    file: str
    first_line: int
    last_line: int

    @property
    def errors(self) -> list[KernelFault]:
        """The findings that would fail a launch on the simulator, the root first."""
        return errors_among(self.findings)

    def __repr__(self) -> str:
        found = len(self.findings)
        parts = [
            f"Trace of {self.kernel}[{brief(self.cube_count)}, {brief(self.cube_dim)}]: "
            f"{found or 'no'} finding{'s' * (found != 1)}",
            *(f"\n{finding}\n" for finding in self.findings),
            *map(self._describe, self.lines),
            *(
                f"line {branch.span.line}: planes split {branch.divergent:,} times in {branch.decisions:,}"
                for branch in self.branches
                if branch.divergent
            ),
            self.abridged,
        ]
        return "\n".join(filter(None, parts))

    def _describe(self, line: LineStats) -> str:
        unit = "segments" if self.arrays[line.array].space == "global" else "bank passes"
        return (
            f"line {line.span.line}, {line.array}: {_describe_counts(line.counts)}; {unit} for each plane: "
            f"{line.transactions / line.requests:.3g}, at best {line.ideal / line.requests:.3g}"
        )


def _describe_counts(counts: Counts) -> str:
    return ", ".join(
        f"{kind} {total:,} (up to {getattr(counts, f'{kind}_per_unit'):,} a unit)"
        for kind in ("reads", "writes", "atomics")
        if (total := getattr(counts, kind))
    )


def trace_launch(plan: Plan, cubes: Iterable[int | Triple] | None = None) -> Trace:
    """Simulate a planned launch. `cubes` picks those whose steps are kept, by flat or (x, y, z) position."""
    if plan.program is None:
        raise CompilationError(
            f"{plan.kernel.name} is shader text, which the simulator can't run",
            fix="only kernels written in Python can be traced",
        )
    if plan.refusal is not None:
        raise plan.refusal

    def fresh_job() -> Job:
        return plan.job(
            [
                buffer.with_contents(data) if isinstance(buffer, Storage) else Storage(data)
                for buffer, data in zip(plan.buffers, plan.contents(), strict=True)
            ]
        )

    chosen = None if cubes is None else [_flat_position(cube, plan.cube_count) for cube in cubes]
    regions = {leaf: plan.leaves[leaf].value.region for leaf in plan.leaf_io}
    kernel: Any = plan.kernel
    return Trace(
        **vars(record(fresh_job, regions, chosen)),
        source=kernel.text,
        file=kernel.file,
        first_line=kernel.first_line,
        last_line=kernel.last_line,
    )


def _flat_position(cube: Any, count: Triple) -> int:
    if isinstance(cube, tuple):
        position: Any = (*map(operator.index, cube), 0, 0)[: max(3, len(cube))]
        if len(position) == 3 and all(
            0 <= part < extent for part, extent in zip(position, count, strict=True)
        ):
            return flatten(position, count)
    elif 0 <= operator.index(cube) < math.prod(count):
        return operator.index(cube)
    raise ValueError(f"there is no cube {cube} in a grid of {brief(count)}")
