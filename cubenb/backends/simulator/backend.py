"""The simulator as a device."""

from __future__ import annotations

import numpy as np

from cubenb.backends.base import Backend, DeviceInfo, Job, Outcome
from cubenb.backends.budget import Budget, host_budget
from cubenb.backends.region import Region
from cubenb.backends.simulator.findings import errors_among
from cubenb.backends.simulator.launch import Launch, grid_of
from cubenb.backends.simulator.plan import Plan
from cubenb.backends.simulator.storage import Storage
from cubenb.compiler import ir
from cubenb.compiler.signature import FEATURES, Target
from cubenb.errors import DeviceError
from cubenb.limits import Limits


class SimulatorBackend(Backend):
    """Runs each launch at once, on NumPy, with every check on."""

    def __init__(self, limits: Limits | None = None) -> None:
        super().__init__()
        self.info = DeviceInfo("simulator", "simulator", "NumPy")
        self.limits = limits or Limits.preset("nvidia")
        self.target = Target(FEATURES, self.limits.plane_size_min, self.limits.plane_size_max)
        self.budget = Budget(host_budget())
        self._outcomes: dict[int, Outcome] = {}

    def allocate(self, nbytes: int, zeroed: bool) -> Storage:
        self.budget.claim(nbytes)
        try:
            return Storage(np.zeros(nbytes, np.uint8), blank=not zeroed)
        except MemoryError:
            self.budget.release(nbytes)
            raise DeviceError(f"out of memory: this computer has no room for {nbytes:,} more bytes") from None

    def free(self, buffer: Storage) -> None:
        self.budget.release(buffer.nbytes)

    def write(self, buffer: Storage, region: Region, data: np.ndarray) -> None:
        region.view(buffer.scalars(region.dtype))[...] = data
        buffer.mark_written(region)

    def read(self, buffer: Storage, region: Region) -> np.ndarray:
        return region.view(buffer.scalars(region.dtype)).copy()

    def load(self, program: ir.Program, folded: bool) -> Plan:
        return Plan(program)

    def launch(self, job: Job, record: int) -> None:
        launch = Launch(job.loaded, grid_of(job.program, job.cube_count), job.buffers, job.inputs)
        launch.run()
        outcome = Outcome(errors_among(launch.findings.all()), launch.printer.lines(), launch.printer.dropped)
        if outcome.faults or outcome.lines:
            self._outcomes[record] = outcome

    def collect(self) -> dict[int, Outcome]:
        outcomes, self._outcomes = self._outcomes, {}
        return outcomes
