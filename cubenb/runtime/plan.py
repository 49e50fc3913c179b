"""A launch worked out in full."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cubenb import geometry
from cubenb.backends.base import Buffer, CountInBuffer, Job
from cubenb.compiler import ir
from cubenb.compiler.wgsl.shader import Shader
from cubenb.errors import CubeError, ResourceLimitError, Triple
from cubenb.runtime.arguments import Arguments, fitted
from cubenb.runtime.compiled import CompiledKernel, refusal_from
from cubenb.runtime.hostarrays import HostArray
from cubenb.runtime.step import Step
from cubenb.runtime.tensor import Storage, Tensor

if TYPE_CHECKING:
    from cubenb.runtime.launcher import Geometry, Launcher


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
        self.count_tensor = launcher.cube_count if type(launcher.cube_count) is Tensor else None
        self._inputs: dict[ir.Input, Any] = (
            {given: self._input(given) for given in self.program.inputs} if self.program else {}
        )
        for array in self.copied_back():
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

    def copied_back(self) -> list[HostArray]:
        pairs = zip(self.compiled.uses, self.arguments.tensors.values(), strict=True)
        return [value for use, value in pairs if use.writes and type(value) is HostArray]

    @property
    def label(self) -> str:
        return self.launcher.label

    @property
    def shader(self) -> Shader | None:
        return self.compiled.shader

    @property
    def cube_count(self) -> Triple:
        """As the kernel sees it. Asking reads a count that is in a tensor."""
        if self.count_tensor is None:
            return self._shape.cube_count
        x, y, z = self.count_tensor.read(check=False).tolist()
        return x, y, z

    @property
    def grid(self) -> Triple:
        """The cubes as they are dispatched."""
        return self._shape.grid if self.folded else self.cube_count

    @property
    def leaf_io(self) -> dict[int, ir.IO]:
        return self.program.leaf_io if self.program else dict.fromkeys(self.arguments.tensors, "both")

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
            Tensor(memory, memory.whole(dtypes[memory])).read(check=False)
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
        return self.refusal_for(self.cube_count)

    def refusal_for(self, count: Triple) -> CubeError | None:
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

    def job(self, buffers: Sequence[Buffer], loaded: Any = None, count: Triple | None = None) -> Job:
        """The launch as a back end takes it, on buffers of that back end."""
        assert self.program is not None
        count = count or self.cube_count
        return Job(
            self.program, loaded, buffers, self._inputs, count, self._shape.grid if self.folded else count
        )

    def run(self) -> None:
        if self.count_tensor is not None or 0 not in self.cube_count:
            Step(self).run()

    def prepare(self, tensors: list[Tensor]) -> Any:
        """What `dispatch` needs. It raises what only the device can have against the launch."""
        return self.compiled.loaded(self.folded)

    def dispatch(
        self,
        prepared: Any,
        buffers: list[Buffer],
        count: Triple,
        count_from: CountInBuffer | None,
        record: int,
    ) -> None:
        job = self.job(buffers, prepared, count)
        self.client.backend.launch(job._replace(count_from=count_from) if count_from else job, record)
