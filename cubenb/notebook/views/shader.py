"""A kernel's Python beside its shader, linked line by line."""

from __future__ import annotations

import ast
import itertools
import reprlib
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from markupsafe import Markup

from cubenb.compiler import ir
from cubenb.compiler.function import part_names
from cubenb.compiler.signature import ComptimeSpec, GroupSpec, ScalarSpec, Spec, TensorSpec
from cubenb.compiler.wgsl.shader import Line
from cubenb.errors import Span
from cubenb.notebook import highlight, rendering
from cubenb.notebook.views.base import View, view_of, whole_number
from cubenb.runtime.compiled import CompiledKernel
from cubenb.runtime.kernel import Kernel
from cubenb.runtime.source import Source

MAX_LINES = 400
"""How much of a shader is drawn until the reader asks for all of it."""

ACCESS = {"read": "read", "write": "write", "both": "read + write", "unused": "unused"}


class Row(NamedTuple):
    """A line in either pane. Rows with a key in common light up together; the first key picks the colour."""

    gutter: int | str
    html: Markup
    keys: tuple[int, ...] = ()
    role: str = "code"


class Listing:
    """A kernel's lines, then the lines of its helpers that some span is on. Each has a key."""

    def __init__(self, text: str, file: str, first: int, last: int) -> None:
        shown = textwrap.dedent("\n".join(text.split("\n")[first - 1 : last]))
        self._own = dict(enumerate(highlight.lines(shown), first))
        self._file = file
        self._keys: dict[tuple[str, int], int] = {}
        self._helpers: dict[tuple[str, int], Span] = {}

    def keys(self, span: Span | None) -> tuple[int, ...]:
        """The keys of a span's line and of the calls that led there."""
        keys = []
        while span is not None:
            place = span.file, span.line
            if span.file != self._file or span.line not in self._own:
                self._helpers[place] = span
            keys.append(self._keys.setdefault(place, len(self._keys)))
            span = span.caller
        return tuple(keys)

    def mention(self, span: Span) -> None:
        """Show a helper's line that has no key of its own, with the key of the line that called it."""
        place = span.file, span.line
        if span.caller is not None and place not in self._keys:
            self.mention(span.caller)
            self._helpers[place] = span
            self._keys[place] = self.keys(span.caller)[0]

    def rows(self) -> list[Row]:
        """Ask for these after all the keys."""
        rows = []
        for number, html in self._own.items():
            key = self._keys.get((self._file, number))
            rows.append(Row(number, html, () if key is None else (key,)))
        function = None
        for place, span in sorted(self._helpers.items()):
            if function != (function := span.function):
                rows.append(Row("", Markup.escape(f"in {function}"), role="heading"))
            rows.append(Row(span.line, highlight.line(span.text), (self._keys[place],)))
        return rows


@dataclass(frozen=True, repr=False)
class ShaderView(View):
    kernel: Kernel | Source
    variants: tuple[CompiledKernel, ...]
    chosen: int
    brief: bool = False
    """Whether it stands under the cell that defines the kernel, where the source is already in sight."""
    whole: bool = False

    template = "shader.html"

    @classmethod
    def of(cls, kernel: Kernel | Source, brief: bool = False) -> ShaderView:
        variants = tuple(kernel.variants) if isinstance(kernel, Kernel) else ()
        return cls(kernel, variants, len(variants) - 1, brief)

    @classmethod
    def of_compiled(cls, compiled: CompiledKernel) -> ShaderView:
        return cls(compiled.kernel, (compiled,) if compiled.shader else (), 0)

    def on_variant(self, value: str) -> View:
        return self.but(chosen=whole_number(value, 0, len(self.variants) - 1))

    def on_whole(self, _: str) -> View:
        return self.but(whole=True)

    @property
    def compiled(self) -> CompiledKernel | None:
        return self.variants[self.chosen] if self.variants else None

    @property
    def lang(self) -> str:
        return self.kernel.lang if isinstance(self.kernel, Source) else "wgsl"

    @property
    def is_source(self) -> bool:
        return isinstance(self.kernel, Source)

    @cached_property
    def lines(self) -> list[Line]:
        if isinstance(self.kernel, Source):
            return [Line(text) for text in self.kernel.text.removesuffix("\n").split("\n")]
        return self.compiled.shader.lines if self.compiled and self.compiled.shader else []

    @cached_property
    def signature(self) -> str:
        """The parameters as they were typed, which evaluated annotations no longer tell."""
        kernel = self.kernel
        if isinstance(kernel, Source):
            return kernel.name
        return f"{kernel.name}({ast.unparse(kernel.definition.args)})"

    @cached_property
    def panes(self) -> tuple[list[Row], list[Row]]:
        """The Python and the shader. A generated line's gutter holds the number of its Python line."""
        kernel, lines = self.kernel, self.lines if self.whole else self.lines[:MAX_LINES]
        if isinstance(kernel, Source):
            htmls = highlight.lines("\n".join(line.text for line in lines), self.lang)
            return [], [Row(number, html) for number, html in enumerate(htmls, kernel.first_line)]
        listing = Listing(kernel.text, kernel.file, kernel.first_line, kernel.last_line)
        shader = [
            Row(span.line if span else "", highlight.line(text, "wgsl"), listing.keys(span), role)
            for text, span, role in lines
        ]
        if self.compiled and self.compiled.ir:  # A short helper may end up inside its caller's line.
            for statement in itertools.islice(ir.walk(self.compiled.ir.main.body), 10 * len(lines)):
                listing.mention(statement.span)
        return listing.rows(), shader

    def count(self, role: str) -> int:
        return sum(line.role == role for line in self.lines)

    @property
    def bindings(self) -> list[tuple[str, str]]:
        """The names of the tensors in each buffer, and what the kernel does to it."""
        if not (self.compiled and (program := self.compiled.ir)):
            return []
        names: dict[int, list[str]] = {}
        for name, spec in self._arguments(self.compiled):
            if isinstance(spec, TensorSpec):
                names.setdefault(spec.buffer, []).append(name)
        return [(", ".join(names[buffer]), ACCESS[io]) for buffer, io in enumerate(program.io)]

    @property
    def captured(self) -> list[str]:
        """The values from outside that are baked into this variant."""
        if not (self.compiled and self.compiled.ir):
            return []
        return [f"{name} = {reprlib.repr(value)}" for name, value in self.compiled.ir.captures.values.items()]

    def describe(self, variant: CompiledKernel) -> str:
        arguments = ", ".join(f"{name}: {_spec_text(spec)}" for name, spec in self._arguments(variant))
        return f"cube {rendering.extent(variant.cube_dim)} · {arguments}"

    def _arguments(self, variant: CompiledKernel) -> Iterator[tuple[str, Spec]]:
        assert isinstance(self.kernel, Kernel) and variant.signature
        for parameter, spec in zip(self.kernel.parameters, variant.signature.arguments, strict=True):
            yield from _leaves(parameter.name, spec)

    def text(self) -> str:
        lines = [f"{self.lang} kernel {self.signature}" if self.is_source else f"cube {self.signature}"]
        lines += [f"  binding {n}: {names} ({access})" for n, (names, access) in enumerate(self.bindings)]
        if self.compiled and self.compiled.shared_bytes:
            lines.append(f"  shared memory: {rendering.size(self.compiled.shared_bytes)}")
        lines += [f"  captured: {value}" for value in self.captured]
        if self.lines and not (self.brief and self.is_source):
            lines += ["", *(line.text for line in self.lines[:MAX_LINES])]
        if len(self.lines) > MAX_LINES:
            lines.append(f"... {len(self.lines):,} lines in all")
        return "\n".join(lines)


def _leaves(name: str, spec: Spec) -> Iterator[tuple[str, Spec]]:
    if not isinstance(spec, GroupSpec):
        yield name, spec
        return
    fields = part_names(spec.kind)
    for place, item in enumerate(spec.items):
        yield from _leaves(f"{name}.{fields[place]}" if fields else f"{name}[{place}]", item)


def _spec_text(spec: Spec) -> str:
    match spec:
        case TensorSpec():
            element = f"{spec.dtype}x{spec.width}" if spec.width else str(spec.dtype)
            return f"{element}[{', '.join(':' * spec.ndim)}]" + ("" if spec.dense else " strided")
        case ScalarSpec():
            return str(spec.dtype)
        case ComptimeSpec():
            return getattr(spec.value, "__name__", None) or reprlib.repr(spec.value)
    return ""


view_of.register(Kernel, ShaderView.of)
view_of.register(Source, ShaderView.of)
view_of.register(CompiledKernel, ShaderView.of_compiled)
