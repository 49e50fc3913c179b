"""Hand-written shader text, launched like any kernel."""

from __future__ import annotations

import dataclasses
import functools
import re
from typing import Any

from cubenb import geometry
from cubenb.backends.base import Binding, Range
from cubenb.dtypes import BY_NUMPY
from cubenb.errors import CompilationError, Span, Triple
from cubenb.runtime.arguments import Arguments
from cubenb.runtime.clients import Client, checked_client
from cubenb.runtime.compiled import CompiledKernel
from cubenb.runtime.declarations import Declarations, Resource, Unreadable, read_declarations
from cubenb.runtime.failures import Use
from cubenb.runtime.hostarrays import HostArray
from cubenb.runtime.launcher import Launchable, Launcher, checked_triple
from cubenb.runtime.plan import Plan
from cubenb.runtime.tensor import Tensor

_REJECTED_FIX = (
    "correct the WGSL. Every tensor of the launch holds this failure, its inputs too: make them again, or "
    "call `clear_failure()` on each"
)


class Source(Launchable):
    """Shader text that passes through untouched. Tensors bind to group 0, in order.

    `file` and `first_line` say where the text stands, so that messages can count lines from there.
    """

    def __init__(
        self,
        text: str,
        lang: str = "wgsl",
        entry_point: str = "main",
        *,
        name: str | None = None,
        file: str = "<wgsl>",
        first_line: int = 1,
    ) -> None:
        for label, value in (("text", text), ("lang", lang), ("entry_point", entry_point)):
            if not isinstance(value, str):
                raise TypeError(f"a Source's {label} is a string, not a {type(value).__name__}")
        self.text, self.lang, self.entry_point = text, lang, entry_point
        self.name, self.file, self.first_line = name or entry_point, file, first_line
        self._variants: dict[Any, CompiledText] = {}
        self._forget_launches()

    @property
    def variants(self) -> list[CompiledKernel]:
        return list(self._variants.values())

    def compile(self, *args: Any, cube_dim: Any = None, client: Client | None = None) -> CompiledKernel:
        """No compiler runs: this only compares the text's language with the client's, which is WGSL."""
        self._check_language()
        self._check_cube(None if cube_dim is None else checked_triple("cube_dim", cube_dim, 1))
        return CompiledText(self, client and checked_client(client))

    def _check_language(self) -> None:
        if self.lang.lower() != "wgsl":
            fix = "write the kernel in WGSL, or in Python"
            raise CompilationError(
                f"{self.name} is written in {self.lang}, but clients take only wgsl", fix=fix
            )

    def _check_cube(self, cube_dim: Any) -> None:
        if isinstance(found := self._declarations, Declarations) and cube_dim not in (
            None,
            found.workgroup_size,
        ):
            raise ValueError(
                f"cube_dim is {geometry.brief(cube_dim)}, but {self.name} has a workgroup size of "
                f"{geometry.brief(found.workgroup_size)}: make them the same"
            )

    @functools.cached_property
    def _declarations(self) -> Declarations | Unreadable:
        if self.lang.lower() != "wgsl":
            return Unreadable("it is in another language")
        try:
            return read_declarations(self.text, self.entry_point)
        except Unreadable as trouble:
            return trouble.with_traceback(None)

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        if not isinstance(self._declarations, Declarations):
            return *args, *kwargs.values()
        names = [resource.name for resource in self._declarations.resources]
        if len(args) > len(names) or set(kwargs) != set(names[len(args) :]):
            raise TypeError(
                f"{self.name} takes {len(names)} tensors, one for each binding ({', '.join(names)}), but was "
                f"given {len(args)}{''.join(f' and {name}' for name in kwargs)}"
            )
        return *args, *(kwargs[name] for name in names[len(args) :])

    def _plan(self, launcher: Launcher, args: tuple[Any, ...]) -> Plan:
        self._check_cube(launcher.cube_dim)
        found, count = self._declarations, launcher.cube_count
        resources = found.resources if isinstance(found, Declarations) else []
        names = [resource.name for resource in resources] or [f"binding {n}" for n in range(len(args))]
        named = [(name, Tensor, value) for name, value in zip(names, args, strict=True)]
        arguments = Arguments(named, count=count if isinstance(count, Tensor) else None)
        if (compiled := self._variants.get((arguments.client, len(args)))) is None:
            compiled = self._variants[arguments.client, len(args)] = CompiledText(self, arguments.client)
            compiled.uses = tuple(Use(name, True, True) for name in names)
        shape = launcher.geometry(arguments.client.limits, compiled.cube_dim)
        # Text reads the true workgroup ids, so a fold could not be hidden from it.
        return TextPlan(launcher, arguments, shape._replace(grid=shape.cube_count), compiled)

    def __repr__(self) -> str:
        return f"<{self.lang} source {self.name}, {len(self.text.splitlines())} lines>"

    def __reduce__(self) -> Any:
        make = functools.partial(Source, name=self.name, file=self.file, first_line=self.first_line)
        return make, (self.text, self.lang, self.entry_point)


class CompiledText(CompiledKernel):
    kernel: Source

    def __init__(self, source: Source, client: Client | None) -> None:
        found = source._declarations
        self.resources, cube_dim, self.shared_bytes = (
            found if isinstance(found, Declarations) else ([], (1, 1, 1), 0)
        )
        super().__init__(source, client, cube_dim)
        self.bindings = len(self.resources)

    def _check(self) -> None:
        self.kernel._check_language()
        super()._check()

    def _load(self, folded: bool) -> Any:
        assert self.client is not None
        source, found = self.kernel, self.kernel._declarations
        bindings = [Binding(resource.number, resource.access) for resource in self.resources]
        self.client.lock(self.name)
        try:
            if not (isinstance(found, Unreadable) and found.unsafe):
                loaded = self.client.backend.load_text(source.text, source.entry_point, bindings)
        except CompilationError as error:
            if error.fix:
                raise
            # If the text itself is wrong, the device's words are better than ours.
            if isinstance(found, Declarations) or "wgpuDeviceCreateShaderModule" in error.reason:
                raise self.rejection(error) from None
        if isinstance(found, Unreadable):
            raise CompilationError(f"{self.name} can't be launched: {found}")
        return loaded

    def rejection(self, error: CompilationError) -> CompilationError:
        """The device's message, with its excerpt turned into a span that counts lines as the user does."""
        source, span, said = self.kernel, None, []
        lines = source.text.split("\n")
        for line in map(str.strip, error.reason.splitlines()):
            if place := re.search(r"^┌─ .*:(\d+):(\d+)$", line):
                row, column = int(place[1]) - 1, int(place[2]) - 1
                text = "".join(lines[row : row + 1]).rstrip("\r")
                span = span or Span(
                    source.file, row + source.first_line, column, column + 1, text, source.name
                )
            elif marked := re.fullmatch(r"│[ │╭╰─]*(\^+)(.*)", line):
                if span is not None and span.end_column == span.column + 1:
                    span = dataclasses.replace(span, end_column=span.column + len(marked[1]))
                said.append(marked[2].strip(" ^"))
            elif label := re.fullmatch(r"│[ │]*(\w.*)", line):
                said.append(label[1])
            elif not re.match(r"(\d+ *)?[│·]|Validation Error|Caused by|In wgpu", line):
                said.append(line.removeprefix("= ").removeprefix("Shader '' "))
        reason = "\n".join(dict.fromkeys(line for line in said if line and not line.startswith("naga::")))
        return CompilationError(f"the device rejected {self.name}: {reason}", span, _REJECTED_FIX)


class TextPlan(Plan):
    compiled: CompiledText

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        seen: dict[Any, Resource] = {}
        for resource, value in self._bound():
            _check_binding(resource, value, self.client.backend.offset_alignment)
            other = seen.setdefault(value._storage if type(value) is Tensor else value.memory, resource)
            if (other.access == "read_write") != (resource.access == "read_write"):
                raise ValueError(
                    f"{other.name} and {resource.name} are in the same memory, which can't be bound both "
                    "read-only and writable: declare both as read_write, or pass a copy"
                )

    def _bound(self) -> list[tuple[Resource, Any]]:
        return list(zip(self.compiled.resources, self.arguments.tensors.values(), strict=False))

    def copied_back(self) -> list[HostArray]:
        return [
            v for resource, v in self._bound() if resource.access == "read_write" and type(v) is HostArray
        ]

    def prepare(self, tensors: list[Tensor]) -> Any:
        ranges = [
            Range(
                tensor._buffer,
                tensor.region.offset * tensor.dtype.itemsize,
                tensor.nbytes + -tensor.nbytes % 4,
            )
            for tensor in tensors
        ]
        loaded = self.compiled.loaded(False)
        try:
            return self.client.backend.bind_text(loaded, ranges)
        except CompilationError as error:
            raise self.compiled.rejection(error) from None

    def dispatch(self, prepared: Any, buffers: Any, count: Triple, count_from: Any, record: int) -> None:
        self.client.backend.launch_text(prepared, count)


def _check_binding(resource: Resource, value: Tensor | HostArray, alignment: int) -> None:
    name, dtype, region = resource.name, BY_NUMPY[value.dtype], value.region
    packed = dtype.bits < 32 and resource.scalars <= {"u32", "i32"}
    if len(resource.scalars) == 1 and dtype.name not in resource.scalars and not packed:
        (declared,) = resource.scalars
        raise TypeError(
            f"the text declares {name} with {declared}, but its tensor holds {dtype.name}: convert it"
        )
    if not region.size:
        raise ValueError(f"{name} is empty, and WGSL can't bind an empty buffer: pass at least one element")
    whole = (value._storage if isinstance(value, Tensor) else value.memory).size
    ragged_end = region.nbytes % 4 and region.offset + region.size != whole
    if not region.contiguous or region.offset * value.dtype.itemsize % alignment or ragged_end:
        raise ValueError(
            f"shader text knows no strides, so {name} must be whole words in a row that start at a "
            f"multiple of {alignment} bytes: copy this view with cb.tensor(view)"
        )
