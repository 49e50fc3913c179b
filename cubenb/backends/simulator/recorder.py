"""Runs a launch on copies, with a tracer listening, and gathers the `Recording`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from cubenb.backends.base import Job
from cubenb.backends.region import Region
from cubenb.backends.simulator.findings import errors_among
from cubenb.backends.simulator.launch import Launch, grid_of
from cubenb.backends.simulator.plan import Plan
from cubenb.backends.simulator.records import Recording, TracedArray
from cubenb.backends.simulator.storage import Storage
from cubenb.backends.simulator.tracer import MAX_ACCESSES, MAX_STEPS, StepLog, Tracer
from cubenb.backends.simulator.units import Grid
from cubenb.compiler import ir
from cubenb.errors import KernelFault, Triple

MAX_WHOLE_CUBES = 256
MAX_WHOLE_UNITS = 2**16
"""A launch within both of these keeps the steps of every cube, as long as they fit the log."""
MAX_NAMED_CUBES = 4
"""Of a larger launch, how many cubes are kept because findings name them."""


def record(
    fresh_job: Callable[[], Job], regions: Mapping[int, Region], cubes: Sequence[int] | None
) -> Recording:
    """Trace the job, which comes with new copies of its buffers each time that it is asked for.

    `regions` has each tensor's, by leaf. Findings may name cubes whose steps were not kept. Then the launch
    runs again, as far as those cubes.
    """
    job = fresh_job()
    plan, grid = Plan(job.program), grid_of(job.program, job.cube_count)
    shapes = {array: _shape(array, regions) for array in plan.arrays if array.space in ("global", "shared")}
    log = StepLog(_first_choice(grid) if cubes is None else list(cubes))
    tracer = Tracer(plan, shapes, log, counting=True)
    launch = Launch(plan, grid, job.buffers, job.inputs, tracer)
    launch.run()
    findings = launch.findings.all()
    named = _named_cubes(errors_among(findings) + findings, grid)
    if cubes is None and not log.steps.keys() >= set(named):
        log = StepLog([*named, 0, grid.cubes - 1])
        rerun = Launch(plan, grid, fresh_job().buffers, job.inputs, Tracer(plan, shapes, log, counting=False))
        rerun.run(until_cube=max(log.steps))
    arrays = [
        TracedArray(
            plan.names[array],
            "global" if array.space == "global" else "shared",
            array.dtype,
            shape,
            array.width,
            array.span,
            tracer.counts(array),
            _contents(job.buffers[array.buffer], regions[array.leaf]) if array.space == "global" else None,
        )
        for array, shape in shapes.items()
    ]
    dropped = launch.printer.dropped
    return Recording(
        kernel=job.program.name,
        cube_count=grid.cube_count,
        cube_dim=grid.cube_dim,
        plane_dim=grid.plane_dim,
        findings=findings,
        arrays={array.name: array for array in arrays},
        global_counts=tracer.counts("global"),
        shared_counts=tracer.counts("shared"),
        lines=tracer.lines(),
        branches=tracer.branches(),
        steps=[step for cube in sorted(log.steps) for step in log.steps[cube]],
        detailed_cubes=tuple(sorted(log.steps)),
        abridged=_abridged(log, grid),
        printed="".join(launch.printer.lines()) + (f"... and {dropped:,} more lines\n" if dropped else ""),
    )


def flatten(position: Triple, extent: Triple) -> int:
    return position[0] + extent[0] * (position[1] + extent[1] * position[2])


def _first_choice(grid: Grid) -> list[int]:
    whole = grid.cubes <= MAX_WHOLE_CUBES and grid.cubes * grid.units <= MAX_WHOLE_UNITS
    return [0, grid.cubes - 1, *(range(grid.cubes) if whole else ())] if grid.cubes else []


def _named_cubes(findings: Iterable[KernelFault], grid: Grid) -> list[int]:
    cubes = (cube for finding in findings for cube in (finding.cube, finding.other_cube) if cube is not None)
    return [flatten(cube, grid.cube_count) for cube in dict.fromkeys(cubes)][:MAX_NAMED_CUBES]


def _shape(array: ir.Array, regions: Mapping[int, Region]) -> tuple[int, ...]:
    return regions[array.leaf].shape[: len(array.shape)] if array.space == "global" else array.extents


def _contents(storage: Storage, region: Region) -> np.ndarray:
    return region.view(storage.scalars(region.dtype)) if region.size else np.empty(region.shape, region.dtype)


def _abridged(log: StepLog, grid: Grid) -> str:
    cubes = sorted(log.steps)
    if len(cubes) == grid.cubes and not log.cut_short:
        return ""
    if len(cubes) > 8:
        kept = f"{len(cubes):,} cubes"
    else:
        kept = f"cube{'s' * (len(cubes) > 1)} {', '.join(map(str, cubes))}" if cubes else "no cube"
    start = f", up to the limit of {MAX_ACCESSES:,} accesses or {MAX_STEPS:,} steps" if log.cut_short else ""
    advice = " Choose others with trace(..., detailed_cubes=[...])." if len(cubes) < grid.cubes else ""
    return (
        f"Counts and findings cover the whole launch. Single accesses are kept for {kept} of "
        f"{grid.cubes:,}{start}.{advice}"
    )
