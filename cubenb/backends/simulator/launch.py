"""One launch: its cubes run in chunks, over memory and findings that last from chunk to chunk."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from cubenb.backends.simulator.engine import Engine
from cubenb.backends.simulator.findings import Findings
from cubenb.backends.simulator.memory import ConstantMemory, GlobalMemory, Memory
from cubenb.backends.simulator.plan import Plan
from cubenb.backends.simulator.printing import Printer
from cubenb.backends.simulator.progress import Progress
from cubenb.backends.simulator.races import kinds_that_may_race
from cubenb.backends.simulator.storage import Storage
from cubenb.backends.simulator.units import Chunk, Grid
from cubenb.compiler import ir
from cubenb.errors import Triple

if TYPE_CHECKING:
    from cubenb.backends.simulator.tracer import Tracer

USUAL_PLANE_DIM = 32
PASSES_AFTER_A_CUT = 1024
"""Once a loop is cut, the launch's other loops share this many passes, and after that make one each."""


def grid_of(program: ir.Program, cube_count: Triple) -> Grid:
    """Where the limits leave a plane's width open, it is the nearest to the usual one."""
    target = program.signature.target
    plane_dim = min(max(USUAL_PLANE_DIM, target.plane_size_min), target.plane_size_max)
    return Grid(cube_count, program.signature.cube_dim, plane_dim)


class Launch:
    def __init__(
        self,
        plan: Plan,
        grid: Grid,
        buffers: Sequence[Storage],
        inputs: Mapping[ir.Input, Any],
        tracer: Tracer | None = None,
    ) -> None:
        self.plan = plan
        self.grid = grid
        self.inputs = inputs
        self.tracer = tracer
        self.findings = Findings(plan)
        self.printer = Printer()
        self.progress = Progress(plan.program.name, grid.cubes * grid.units)
        self.spare_passes = PASSES_AFTER_A_CUT
        self.watched = {
            key: kinds_that_may_race(plan, accesses, grid) for key, accesses in plan.accesses_to.items()
        }
        self.memories: dict[Hashable, Memory] = {}
        for key, accesses in plan.accesses_to.items():
            array = accesses[0].array
            if array.space == "constant":
                self.memories[key] = ConstantMemory(array)
            elif array.space == "global":
                storage, dtype = buffers[array.buffer], array.dtype.numpy
                written = storage.written(dtype)
                self.memories[key] = GlobalMemory(
                    plan,
                    self.findings,
                    storage.scalars(dtype)[None],
                    None if written is None else written[None],
                    math.gcd(*(access.array.lanes for access in accesses)),
                    self.watched[key],
                )

    def run(self, until_cube: int | None = None) -> None:
        """Run every chunk, or only as far as the one that holds `until_cube`."""
        grid, step = self.grid, self.plan.chunk_cubes
        try:
            with np.errstate(all="ignore"):
                for first in range(0, grid.cubes if until_cube is None else until_cube + 1, step):
                    chunk = Chunk(grid, first, min(step, grid.cubes - first))
                    Engine(self, chunk).run()
                    self.progress.advance(chunk.everyone.count)
        finally:
            self.progress.close()
