"""A wgpu device as a back end."""

from __future__ import annotations

import functools
import struct
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from wgpu import BufferUsage

from cubenb.backends.base import Backend, Binding, CountInBuffer, Job, Outcome, Range, Shortcut
from cubenb.backends.budget import Budget, host_budget
from cubenb.backends.region import Region
from cubenb.backends.wgpu import helpers, native
from cubenb.backends.wgpu.adapters import Adapter
from cubenb.backends.wgpu.memory import GRAIN, USAGE, Memory
from cubenb.backends.wgpu.pipelines import Compiled, Pipelines
from cubenb.backends.wgpu.queue import Queue
from cubenb.backends.wgpu.transfers import Transfers
from cubenb.compiler import report
from cubenb.compiler.signature import Target
from cubenb.compiler.wgsl.shader import Shader
from cubenb.errors import CompilationError, DeviceError, Triple
from cubenb.geometry import MAX_UNITS
from cubenb.limits import Limits

_FEATURES = {
    "f16": "shader-f16",
    "f64": "shader-f64",
    "i64": "shader-int64",
    "planes": "subgroup",
    "plane-barrier": "subgroup-barrier",
    "atomic-f32": "shader-float32-atomic",
    "atomic-i64": "shader-int64-atomic-all-ops",
}
_NVIDIA, _APPLE, _AMD, _INTEL = 0x10DE, 0x106B, 0x1002, 0x8086
_PLANE_RANGES = {_AMD: (32, 64), _INTEL: (8, 32)}
"""These makers' drivers pick a plane size for each shader, so one sample doesn't settle it."""
MAX_BINDINGS = 1024
"""Some drivers offer half a million, far more than a launch takes as arguments."""
_RECORD_STARTS = range(report.record_start(0), report.LINES_START, report.RECORD_WORDS)
_U32 = np.dtype("u4")


class WgpuBackend(Backend):
    reads_counts = runs_shaders = True

    def __init__(self, adapter: Adapter) -> None:
        super().__init__()
        self.info = adapter.info
        self.budget = Budget(None if self.info.kind == "discrete" else host_budget())
        self.device = native.Device(adapter.wgpu, self._on_loss)
        self.queue = Queue(self.device, self.lock, software=self.info.kind == "software")
        self._pipelines = Pipelines(self.device)
        self._memory = Memory(self.queue, self._pipelines, self.budget)
        self._transfers = Transfers(self.queue, self._memory, self._pipelines, self.budget)
        self._report = self._memory.create(report.WORDS * 4, USAGE)
        self._unchecked: dict[int, tuple[Shader, Any]] = {}
        """By record, the launches that may have reported something, with their grids unless folded."""
        self._printer: tuple[int, Shader] | None = None
        with self.lock:
            self._describe(adapter.wgpu)

    def _on_loss(self, error: DeviceError) -> None:
        self.lost = error

    def _describe(self, adapter: Any) -> None:
        told, has = adapter.limits, self.device.features
        passes, plane = self._probe("subgroup" in has)
        vendor = adapter.info["vendor_id"]
        fixed = vendor in (_NVIDIA, _APPLE) or "Apple" in self.info.name or self.info.kind == "software"
        low, high = (plane, plane) if fixed or "subgroup" not in has else _PLANE_RANGES.get(vendor, (4, 128))
        # One buffer carries the reports. Metal counts the inputs and a table of sizes among its buffers too.
        buffers = told["max-storage-buffers-per-shader-stage"] - (3 if self.info.api == "Metal" else 1)
        dim_x, dim_y, dim_z = (told[f"max-compute-workgroup-size-{axis}"] for axis in "xyz")
        count = told["max-compute-workgroups-per-dimension"]
        self.limits = Limits(
            max_shared_bytes=told["max-compute-workgroup-storage-size"],
            max_cube_count=(count, count, count),
            # Generated shaders lay every cube out along x.
            max_units_per_cube=min(told["max-compute-invocations-per-workgroup"], dim_x),
            max_cube_dim=(dim_x, dim_y, dim_z),
            max_binding_bytes=min(told["max-storage-buffer-binding-size"], told["max-buffer-size"])
            // GRAIN
            * GRAIN,
            max_bindings=min(buffers, told["max-bindings-per-bind-group"] - 2, MAX_BINDINGS),
            plane_size_min=min(low, plane),
            plane_size_max=max(high, plane),
        )
        self.target = Target(
            features=frozenset(ours for ours, theirs in _FEATURES.items() if theirs in has),
            plane_size_min=self.limits.plane_size_min,
            plane_size_max=self.limits.plane_size_max,
            immediate_bytes=told["max-immediate-size"] if "immediates" in has else 0,
            cuts_loops=passes != helpers.PROBE_PASSES,
        )
        self.offset_alignment = max(
            told[f"min-{use}-buffer-offset-alignment"] for use in ("storage", "uniform")
        )

    def _probe(self, planes: bool) -> tuple[int, int]:
        """How many passes a long loop really makes, and the size of a plane. Drivers tell neither."""
        text = helpers.PROBE.replace(
            "PLANE_PARAMETER", "@builtin(subgroup_size) plane: u32" if planes else ""
        )
        text = text.replace("PLANE_SIZE", "plane" if planes else "1u")
        pipeline, layout = self._pipelines.compile(text, "main", [(0, "read_write")], family="probe")
        answers, region = self.allocate(12, False), Region(_U32, (3,))
        self.write(answers, region, np.array([helpers.PROBE_PASSES, 0, 0], _U32))
        self.queue.pending.append((pipeline, layout.group((answers,)), b"", (1, 1, 1)))
        passes, plane, _ = self.read(answers, region).tolist()
        self.free(answers)
        return passes, plane

    def allocate(self, nbytes: int, zeroed: bool) -> native.Buffer:
        return self._memory.allocate(nbytes, zeroed)

    def free(self, buffer: native.Buffer) -> None:
        self._memory.free(buffer)

    def reclaim(self) -> None:
        self._memory.reclaim()

    def write(self, buffer: native.Buffer, region: Region, data: np.ndarray) -> None:
        self._transfers.write(buffer, region, data)

    def read(self, buffer: native.Buffer, region: Region) -> np.ndarray:
        data, clean = self._transfers.read(buffer, region, self._report if self._unchecked else None)
        if clean:
            self._unchecked.clear()
        return data

    def copy(self, source: native.Buffer, target: native.Buffer, whole: Region) -> None:
        self.queue.add(native.copy(source, 0, target, 0, source.size))

    def flush(self) -> None:
        self.queue.flush()

    def drain(self) -> None:
        self.queue.drain()

    @functools.cached_property
    def _stopwatch(self) -> native.Stopwatch:
        return native.Stopwatch(self.device, self._memory.create(16, USAGE | BufferUsage.QUERY_RESOLVE))

    def timed(self, work: Callable[[], object]) -> float:
        if "timestamp-query" not in self.device.features:
            return super().timed(work)
        queue, stopwatch = self.queue, self._stopwatch
        queue.drain()
        with queue.held_back():
            queue.pending.append(stopwatch.start)
            work()
            queue.pending += stopwatch.stop
        start, stop = self._words(stopwatch.buffer, 0, 4).view("u8").tolist()
        return (stop - start) * stopwatch.seconds_per_tick

    def stalled(self) -> bool:
        self.queue.idle()
        return self.queue.interrupted

    def load_shader(self, shader: Shader, folded: bool) -> Shortcut:
        program = shader.program
        accesses = ["read_write" if use in ("write", "both") else "read" for use in program.io]
        try:
            compiled = self._pipelines.compile(
                shader.text,
                shader.entry_point,
                list(enumerate([*accesses, "read_write"])),
                family="kernel",
                input_bytes=struct.calcsize(shader.layout),
                immediate=shader.immediate,
            )
        except CompilationError as error:
            reason = f"the device rejected the shader for {program.name}:\n{error.reason}"
            raise CompilationError(reason, fix='cb.client("simulator") runs any valid kernel') from None
        return Shortcut(shader, self._dispatcher(shader, compiled, folded))

    def _dispatcher(self, shader: Shader, compiled: Compiled, folded: bool) -> Any:
        """The function behind every launch of one shader, with all that it needs at hand."""
        pipeline, layout = compiled
        groups, reports, unchecked = layout.groups, self._report, self._unchecked
        queue, pending, clock = self.queue, self.queue.pending, time.perf_counter

        def dispatch(buffers: tuple[native.Buffer, ...], inputs: bytes, grid: Any, record: int) -> None:
            try:
                group = groups[buffers]
            except KeyError:
                group = layout.group(buffers, reports)
            unchecked[record] = shader, None if folded else grid
            pending.append((pipeline, group, inputs, grid))
            if len(pending) >= queue.threshold or clock() > queue.deadline:
                queue.push()

        return dispatch

    def shortcut(self, loaded: Shortcut) -> Shortcut:
        return loaded

    def launch(self, job: Job, record: int) -> None:
        if job.count_from is not None:
            job = job._replace(grid=self._check_count(job.count_from, record))  # type: ignore[arg-type]
        if job.program.prints:
            self._printer = record, job.loaded.shader
        self.repeater(job)(record)

    def repeater(self, job: Job) -> Callable[[int], None]:
        shader, dispatch, buffers, grid = job.loaded.shader, job.loaded.dispatch, tuple(job.buffers), job.grid
        known = {(one.role, one.dtype, one.leaf, one.axis): value for one, value in job.inputs.items()}
        own = {"record": 0, "cubes": job.cube_count[0], "zero": 0}
        values = [own[member.role] if member.role in own else known[member] for member in shader.members]
        slot = next(place for place, member in enumerate(shader.members) if member.role == "record")
        pack = struct.Struct(shader.layout).pack

        def repeat(record: int) -> None:
            values[slot] = _RECORD_STARTS[record]
            dispatch(buffers, pack(*values), grid, record)

        return repeat

    @functools.cached_property
    def _count_checker(self) -> tuple[Compiled, native.Buffer]:
        slots = [(0, "read"), (1, "read_write"), (2, "read_write")]
        compiled = self._pipelines.compile(
            helpers.CHECK_COUNT, "main", slots, family="count", input_bytes=helpers.COUNT_INPUT_BYTES
        )
        return compiled, self._memory.create(
            report.RECORDS * helpers.COUNT_WORDS * 4, USAGE | BufferUsage.INDIRECT
        )

    def _check_count(self, count: CountInBuffer, record: int) -> native.Indirect:
        """Have the device copy the count if it is legal. wgpu would skip an illegal one without a word."""
        (pipeline, layout), counts = self._count_checker
        group = layout.group((count.buffer,), counts, self._report)
        self.queue.pending.append((pipeline, group, helpers.count_inputs(count, record), (1, 1, 1)))
        return native.Indirect(counts, record * helpers.COUNT_WORDS * 4)

    def collect(self) -> dict[int, Outcome]:
        if not self._unchecked and self._printer is None:
            return {}
        header = self._words(self._report, 0, report.HEADER_WORDS)
        outcomes = self._faults() if header[report.ANY_FAULT] else {}
        if self._printer is not None:
            record, shader = self._printer
            wanted = int(header[report.LINES_WANTED])
            if kept := min(wanted, report.MAX_LINES):
                lines = shader.printed(
                    self._words(self._report, report.LINES_START, kept * report.LINE_WORDS)
                )
                outcomes[record] = outcomes.get(record, Outcome())._replace(
                    lines=lines, dropped=wanted - kept
                )
        if header.any():
            self.queue.pending.append(native.clear(self._report, 0, report.LINES_START * 4))
        self._unchecked.clear()
        self._printer = None
        return outcomes

    def _faults(self) -> dict[int, Outcome]:
        count = max(self._unchecked) + 1
        records = self._words(self._report, report.HEADER_WORDS, count * report.RECORD_WORDS).reshape(
            count, -1
        )
        outcomes = {}
        for record in np.flatnonzero(records[:, report.SITE]).tolist():
            shader, grid = self._unchecked[record]
            if isinstance(grid, native.Indirect):
                grid = tuple(self._words(grid.buffer, grid.offset // 4 + 4, 3).tolist())
            if records[record, report.SITE] == helpers.REFUSED_SITE:
                outcomes[record] = Outcome(refused_count=grid)
            else:
                outcomes[record] = Outcome([shader.fault(records[record], grid or (MAX_UNITS, 1, 1))])
        return outcomes

    def _words(self, buffer: native.Buffer, start: int, count: int) -> np.ndarray:
        return self._transfers.read(buffer, Region(_U32, (count,), None, start))[0]

    def load_text(self, text: str, entry_point: str, bindings: Sequence[Binding]) -> Compiled:
        return self._pipelines.compile(text, entry_point, bindings, family=object(), trusted=False)

    def bind_text(self, loaded: Compiled, ranges: Sequence[Range]) -> tuple[native.Pipeline, native.Group]:
        pipeline, layout = loaded
        key = tuple(item for part in ranges for item in part)
        if (group := layout.groups.get(key)) is None:
            group = layout.create(ranges)
            # Some mistakes, such as a buffer smaller than its struct, show only once a dispatch is encoded.
            self.device.validate((pipeline, group, b"", (1, 1, 1)))
            layout.keep(key, group)
        return pipeline, group

    def launch_text(self, bound: tuple[native.Pipeline, native.Group], cube_count: Triple) -> None:
        self.queue.add((*bound, b"", cube_count))
