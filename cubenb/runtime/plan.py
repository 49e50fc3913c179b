"""A launch worked out in full, and the general way to run one."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cubenb import geometry
from cubenb.backends.base import Buffer, CountInBuffer, Job
from cubenb.backends.region import Region
from cubenb.compiler import ir
from cubenb.compiler.wgsl.shader import Shader
from cubenb.errors import CubeError, ResourceLimitError, Triple
from cubenb.runtime import failures
from cubenb.runtime.arguments import Arguments, fitted
from cubenb.runtime.compiled import CompiledKernel, refusal_from
from cubenb.runtime.hostarrays import HostArray
from cubenb.runtime.marks import Taint
from cubenb.runtime.tensor import Storage, Tensor

if TYPE_CHECKING:
    from cubenb.runtime.launcher import Geometry, Launcher

_IO: dict[tuple[bool, bool], ir.IO] = {
    (False, False): "unused",
    (True, False): "read",
    (False, True): "write",
    (True, True): "both",
}


class Usage(NamedTuple):
    """How much of one of the `Limits` a launch asks for."""

    resource: str
    axis: str | None
    requested: int
    limit: int


class Plan:
    """A launch with its arguments, geometry and program resolved. Making one runs and uploads nothing."""

    def __init__(
        self, launcher: Launcher, arguments: Arguments, shape: Geometry, compiled: CompiledKernel
    ) -> None:
        self.launcher, self.arguments, self.compiled = launcher, arguments, compiled
        self.kernel, self.client, self.leaves = launcher.kernel, arguments.client, arguments.leaves
        self.cube_dim, self.units, self.folded = shape.cube_dim, launcher.units, shape.folded
        self.program = compiled.ir
        self._shape = shape
        self._count_tensor = launcher.cube_count if type(launcher.cube_count) is Tensor else None
        self._inputs: dict[ir.Input, Any] = (
            {given: self._input(given) for given in self.program.inputs} if self.program else {}
        )
        for array in self._copied_back():
            array.check_writable()

    def _input(self, given: ir.Input) -> Any:
        name, value = self.leaves[given.leaf]
        if given.role == "scalar":
            return fitted(name, value, given.dtype)
        if given.role == "offset":
            return value.offset
        return fitted(
            name, (value.shape if given.role == "shape" else value.strides)[given.axis], given.dtype
        )

    def _copied_back(self) -> list[HostArray]:
        pairs = zip(self.compiled.uses, self.arguments.tensors.values(), strict=True)
        return [value for use, value in pairs if use.writes and type(value) is HostArray]

    @property
    def label(self) -> str:
        return self.launcher.label

    @property
    def shader(self) -> Shader | None:
        return self.compiled.shader

    @functools.cached_property
    def cube_count(self) -> Triple:
        """As the kernel sees it. Asking reads a count that is in a tensor."""
        if self._count_tensor is None:
            return self._shape.cube_count
        x, y, z = self._count_tensor.read(check=False).tolist()
        return x, y, z

    @property
    def grid(self) -> Triple:
        """The cubes as they are dispatched."""
        return self._shape.grid if self.folded else self.cube_count

    @property
    def leaf_io(self) -> dict[int, ir.IO]:
        pairs = zip(self.arguments.tensors, self.compiled.uses, strict=True)
        return {leaf: _IO[use.reads, use.writes] for leaf, use in pairs}

    @property
    def buffers(self) -> list[Buffer | None]:
        """The client's buffer for each `TensorSpec.buffer`, or None where it is a NumPy argument's."""
        return [memory.buffer if type(memory) is Storage else None for memory in self.arguments.memories]

    def contents(self) -> list[np.ndarray]:
        """A flat copy of each whole buffer, whatever has failed there."""
        dtypes = {
            value._storage: value.dtype for value in self.arguments.tensors.values() if type(value) is Tensor
        }
        return [
            Tensor(memory, Region(dtypes[memory], (memory.size,))).read(check=False)
            if isinstance(memory, Storage)
            else memory.contents().copy()
            for memory in self.arguments.memories
        ]

    def usage(self) -> list[Usage]:
        """What the launch asks of each limit."""
        limits, compiled = self.client.limits, self.compiled
        sizes = [
            (value._storage if type(value) is Tensor else value.memory).size * value.dtype.itemsize
            for value in self.arguments.tensors.values()
        ]
        return [
            Usage("max_units_per_cube", None, math.prod(self.cube_dim), limits.max_units_per_cube),
            *map(Usage, ["max_cube_dim"] * 3, "xyz", self.cube_dim, limits.max_cube_dim),
            *map(Usage, ["max_cube_count"] * 3, "xyz", self.grid, limits.max_cube_count),
            Usage("max_shared_bytes", None, compiled.shared_bytes, limits.max_shared_bytes),
            Usage("max_bindings", None, compiled.bindings, limits.max_bindings),
            Usage("max_binding_bytes", None, max(sizes, default=0), limits.max_binding_bytes),
        ]

    @property
    def refusal(self) -> CubeError | None:
        """Why the client would not run it, as far as the host can tell."""
        return self._refusal(self.cube_count)

    def _refusal(self, count: Triple) -> CubeError | None:
        if 0 in count:
            return None
        if (error := self.compiled.refusal()) is None:
            if self.folded:
                return refusal_from(
                    geometry.fits_positions, self.kernel.name, count[0], math.prod(self.cube_dim)
                )
            error = self.compiled.count_refusal(count)
        if error is not None:
            error.launch = self.label
            error.affected = tuple(use.name for use in self.compiled.uses if use.writes)
        if isinstance(error, ResourceLimitError) and "cube" in error.resource:
            if fitting := self._fitting_launch(count):
                error.fitting_launch, error.fix = fitting, f"`{fitting}` launches as many units, and fits"
        return error

    def _fitting_launch(self, count: Triple) -> str:
        """A legal launch of at least as many units along each axis, if there is one."""
        limits, name = self.client.limits, self.kernel.name
        if self.program is None or math.prod(count) * math.prod(self.cube_dim) > geometry.MAX_UNITS:
            return ""
        dim = geometry.fitting_cube_dim(self.cube_dim, limits)
        units = self.units or [cubes * size for cubes, size in zip(count, self.cube_dim, strict=True)]
        x, y, z = (-(-total // size) for total, size in zip(units, dim, strict=True))
        if refusal_from(geometry.checked_cube_count, name, x, y, z, limits) is None:
            return f"{name}[{geometry.brief((x, y, z))}, {geometry.brief(dim)}]"
        return f"{name}.over({units[0]}, cube_dim={dim[0]})" if math.prod(units[1:]) == 1 else ""

    def job(self, buffers: Sequence[Buffer], loaded: Any = None) -> Job:
        """The launch as a back end takes it, on buffers of that back end."""
        assert self.program is not None
        return Job(self.program, loaded, buffers, self._inputs, self.cube_count, self.grid)

    def run(self) -> None:
        """Launch. With a NumPy argument this waits, copies results back, and raises the root failure."""
        client, ledger, arguments = self.client, self.client.ledger, self.arguments
        if self._count_tensor is None and 0 in self.cube_count:
            return
        storages = {m: m if isinstance(m, Storage) else m.upload(client) for m in arguments.memories}
        tensors = {
            leaf: Tensor(storages[value.memory], value.region, value.width)
            if type(value) is HostArray
            else value
            for leaf, value in arguments.tensors.items()
        }
        places = [tensor._place for tensor in tensors.values()]
        if self._count_tensor is not None:
            places.append(self._count_tensor._place)
        if self.compiled.refusal() is None:
            refusal_from(self.compiled.loaded, self.folded)  # Slow, so other threads mustn't wait for it.
        with client.lock(self.kernel.name):
            entry = self.compiled, self.launcher, *places
            root = self._launch(entry, list(storages.values()), tensors)
            if not arguments.host_arrays:
                return
            last = bool(ledger.log) and ledger.log[-1] is entry
            # Reading first lets the fault flag ride along.
            results = [
                (array, client.backend.read(storages[array.memory].buffer, array.region))
                for array in (self._copied_back() if root is None else ())
                if array.size
            ]
            found = ledger.settle()
            if taint := root or (found if last else None):
                raise failures.raised(taint)
        for array, result in results:
            array.array[...] = result

    def _launch(
        self, entry: failures.Entry, storages: list[Storage], tensors: dict[int, Tensor]
    ) -> Taint | None:
        """Start the launch or put its failure on its outputs. Gives the root failure, if known by now."""
        ledger, compiled, backend = self.client.ledger, self.compiled, self.client.backend
        prints = self.program is not None and self.program.prints
        if prints:
            ledger.settle()  # An interrupted launch may have left lines of its own.
        ledger.next_record()  # A full log settles here, which may fail some of these tensors.
        on_device = self._count_tensor is not None and backend.reads_counts and self.program is not None
        on_device = on_device and compiled.refusal() is None and not _any_failed(entry)
        count = (1, 1, 1) if on_device else self.cube_count  # Reading a count settles the log too.
        refusal = self._refusal(count) or refusal_from(self._prepare, tensors) if 0 not in count else None
        root = None
        if refusal is not None or _any_failed(entry):
            ledger.settle()
            if 0 in count and not (self._count_tensor is not None and self._count_tensor.failure()):
                return None
            root = ledger.apply(entry, [refusal] if refusal else [])
            if refusal is not None or root is not None and root.failure.error.is_refusal:
                return root
        if 0 in count:
            return root
        record = ledger.next_record()
        ledger.log.append(entry)
        try:
            self._start(record, storages, tensors, on_device)
        except BaseException as error:
            ledger.abandon(record, error)
            raise
        if prints:
            found = ledger.settle()
            return root or found
        return root

    def _prepare(self, tensors: dict[int, Tensor]) -> None:
        """Raise what only the device can have against the launch."""
        self.compiled.loaded(self.folded)

    def _start(
        self, record: int, storages: list[Storage], tensors: dict[int, Tensor], on_device: bool
    ) -> None:
        assert self.program is not None
        buffers, loaded = [storage.buffer for storage in storages], self.compiled.loaded(self.folded)
        if on_device and (tensor := self._count_tensor) is not None:
            most_in_all = geometry.MAX_UNITS // math.prod(self.cube_dim)
            source = CountInBuffer(
                tensor._buffer, tensor.region, self.client.limits.max_cube_count, most_in_all
            )
            job = Job(self.program, loaded, buffers, self._inputs, (1, 1, 1), count_from=source)
        else:
            job = self.job(buffers, loaded)
        self.client.backend.launch(job, record)


def _any_failed(entry: failures.Entry) -> bool:
    return any(place.marks.failed for place in entry[2:])
