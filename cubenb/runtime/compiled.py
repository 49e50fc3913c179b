"""One variant of a kernel, for one client."""

from __future__ import annotations

import copy
import functools
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from cubenb import geometry
from cubenb.compiler import require_features
from cubenb.compiler.ir import IO, Program
from cubenb.compiler.signature import Signature
from cubenb.compiler.wgsl import write_shader
from cubenb.compiler.wgsl.shader import Shader
from cubenb.errors import CubeError, ResourceLimitError, Triple
from cubenb.runtime.bridge import Displayed
from cubenb.runtime.clients import Client
from cubenb.runtime.failures import Use


def refusal_from(check: Callable[..., object], *arguments: Any) -> CubeError | None:
    """What a check raises, as a value that holds on to no frames."""
    try:
        check(*arguments)
    except CubeError as error:
        if not error.is_refusal:
            raise
        error.__context__ = None
        return error.with_traceback(None)
    return None


class CompiledKernel(Displayed):
    """A kernel's shader for one kind of arguments and one cube. `io` says what it does to each buffer.

    For hand-written text, `ir` and `io` are None.
    """

    lang = "wgsl"
    ir: Program | None = None
    io: tuple[IO, ...] | None = None
    signature: Signature | None = None
    shared_bytes = 0
    bindings = 0

    def __init__(self, kernel: Any, client: Client | None, cube_dim: Triple) -> None:
        self.kernel, self.client, self.cube_dim = kernel, client, cube_dim
        self.name: str = kernel.name
        self.uses: Sequence[Use] = ()
        """For each tensor argument in order."""
        self.seconds = 0.0
        """How long compiling has taken, the driver's part included."""
        self._loaded: dict[bool, Any] = {}

    @property
    def shader(self) -> Shader | None:
        return None

    @property
    def source(self) -> str:
        return self.kernel.text

    @property
    def entry_point(self) -> str:
        return self.kernel.entry_point

    def refusal(self) -> CubeError | None:
        """Why the client can't run this with any cube count, as far as the host can tell."""
        return self._refusal and copy.copy(self._refusal)

    @functools.cached_property
    def _refusal(self) -> CubeError | None:
        return refusal_from(self._check)

    def _check(self) -> None:
        assert self.client is not None
        limits = self.client.limits
        geometry.checked_cube_dim(self.name, *self.cube_dim, limits)
        geometry.fits_shared_memory(self.name, self.shared_bytes, limits)
        if self.bindings > limits.max_bindings:
            fix = "pass views of one tensor, which share a binding, or split the work over several launches"
            raise ResourceLimitError(self.name, "max_bindings", self.bindings, limits.max_bindings, fix=fix)

    def count_refusal(self, count: Triple) -> CubeError | None:
        """Why the client can't run that many of its cubes."""
        assert self.client is not None
        return refusal_from(
            geometry.checked_cube_count, self.name, *count, self.client.limits
        ) or refusal_from(geometry.fits_positions, self.name, math.prod(count), math.prod(self.cube_dim))

    def loaded(self, folded: bool) -> Any:
        """What the back end made of it. Raises what the device has against it, without asking twice."""
        if folded not in self._loaded:
            start = time.perf_counter()
            if refusal := refusal_from(lambda: self._loaded.setdefault(folded, self._load(folded))):
                self._loaded[folded] = refusal
            self.seconds += time.perf_counter() - start
        if isinstance(found := self._loaded[folded], CubeError):
            raise copy.copy(found)
        return found

    def is_loaded(self, folded: bool) -> bool:
        return folded in self._loaded and not isinstance(self._loaded[folded], CubeError)

    def _load(self, folded: bool) -> Any:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<compiled kernel {self.name}, for cubes of {geometry.brief(self.cube_dim)}>"


class CompiledProgram(CompiledKernel):
    """A variant of a kernel written in Python."""

    ir: Program

    def __init__(self, kernel: Any, client: Client | None, program: Program, seconds: float) -> None:
        super().__init__(kernel, client, program.signature.cube_dim)
        self.ir, self.io, self.signature = program, program.io, program.signature
        self.shared_bytes, self.bindings = program.shared_bytes, len(program.io)
        self.seconds, self.launches = seconds, 0
        self._shaders: dict[bool, Shader] = {}
        self.binders: dict[Any, Any] = {}

    def name_tensors(self, names: dict[int, str]) -> None:
        """Work out `uses`, given the tensors' names by leaf. Views of one buffer may be used differently."""
        found = ((name, self.ir.leaf_io[leaf]) for leaf, name in names.items())
        self.uses = tuple(Use(name, io in ("read", "both"), io in ("write", "both")) for name, io in found)

    def for_client(self, client: Client) -> CompiledProgram:
        """The same program and shaders, for a client that has the target they were made for."""
        other = CompiledProgram(self.kernel, client, self.ir, self.seconds)
        other._shaders = self._shaders
        return other

    @property
    def shader(self) -> Shader:
        return self._shader(folded=False)

    def _shader(self, folded: bool) -> Shader:
        if folded not in self._shaders:
            self._shaders[folded] = write_shader(self.ir, folded)
        return self._shaders[folded]

    @property
    def source(self) -> str:
        return self.shader.text

    @property
    def entry_point(self) -> str:
        return self.shader.entry_point

    def _check(self) -> None:
        require_features(self.ir)
        super()._check()

    def _load(self, folded: bool) -> Any:
        assert self.client is not None
        self.client.lock(self.name)
        if (backend := self.client.backend).runs_shaders:
            return backend.load_shader(self._shader(folded), folded)
        return backend.load(self.ir, folded)
