"""Every failure that cubenb reports, as plain data that pickles and prints."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

FaultKind = Literal[
    "out-of-bounds",
    "division-by-zero",
    "assertion",
    "unassigned",
    "loop-limit",
    "race",
    "uninitialised",
    "overflow",
    "same-value-write",
    "inactive-shuffle",
]
Triple = tuple[int, int, int]


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of one line of source. Lines count from 1, columns from 0, in characters."""

    file: str
    line: int
    column: int
    end_column: int
    text: str
    """The whole line."""
    function: str = ""
    caller: Span | None = field(default=None, compare=False)
    """The call that led here, when this is in a helper."""

    def excerpt(self) -> str:
        """The line with its number, and carets under the span."""
        start, end = (len(self.text[:column].expandtabs(4)) for column in (self.column, self.end_column))
        gutter = " " * len(str(self.line))
        return f"{self.line} | {self.text.expandtabs(4)}\n{gutter} | {' ' * start}{'^' * max(1, end - start)}"

    def describe(self) -> str:
        """Where this is, the excerpt, and the calls that led here."""
        parts = [f"line {self.line}" + (f", in {self.function}" if self.function else ""), self.excerpt()]
        caller = self.caller
        while caller is not None:
            parts.append(f"called from line {caller.line}, in {caller.function}: {caller.text.strip()}")
            caller = caller.caller
        return "\n".join(parts)


class CubeError(Exception):
    """The base of cubenb's failures. `reason` says what happened, and `fix` what to do about it."""

    span: Span | None = None
    notes: Sequence[tuple[str, Span]] = ()
    """Other places in the source that play a part, each with a label."""
    launch = ""
    """The launch that failed, as in `axpy[4, 256]`."""
    affected: Sequence[str] = ()
    """The parameters that the launch should have written."""
    repeats = 1
    """How many launches failed in this way before anything showed it."""

    def __init__(self, reason: str, fix: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.fix = fix

    @property
    def is_refusal(self) -> bool:
        """Whether the device turned the launch down, so that it might run on another."""
        return False

    def __str__(self) -> str:
        parts = [self.reason]
        if self.span is not None:
            parts.append(self.span.describe())
        parts += [f"{label}: {span.describe()}" for label, span in self.notes]
        if self.fix:
            parts.append(f"Fix: {self.fix}")
        return "\n".join(parts)

    def __reduce__(self) -> tuple[Any, ...]:
        return Exception.__new__, (type(self), self.reason), self.__dict__


class CompilationError(CubeError):
    """The device lacks a feature or rejects the shader, or the shader is in another language."""

    def __init__(
        self, reason: str, span: Span | None = None, fix: str = "", notes: Sequence[tuple[str, Span]] = ()
    ) -> None:
        super().__init__(reason, fix)
        self.span = span
        self.notes = tuple(notes)

    @property
    def is_refusal(self) -> bool:
        return True


class SourceError(CompilationError):
    """The kernel's Python is wrong."""

    @property
    def is_refusal(self) -> bool:
        return False


class ResourceLimitError(CubeError):
    """A launch or a tensor asks for more than `Limits.<resource>` allows."""

    fitting_launch = ""
    """A launch of as many units that the device would take, if the geometry alone is at fault."""

    def __init__(
        self, kernel: str, resource: str, requested: int, limit: int, axis: str | None = None, fix: str = ""
    ) -> None:
        where = f" along {axis}" if axis else ""
        super().__init__(f"{kernel} asks for {requested}{where}, but {resource} allows {limit}", fix)
        self.kernel = kernel
        self.resource = resource
        self.axis = axis
        self.requested = requested
        self.limit = limit

    @property
    def is_refusal(self) -> bool:
        return True


class KernelFault(CubeError):
    """The kernel ran and went wrong. `unit` and `cube` are (x, y, z) positions."""

    def __init__(
        self,
        kind: FaultKind,
        detail: str,
        span: Span | None,
        unit: Triple,
        cube: Triple,
        *,
        kernel: str = "",
        fix: str = "",
        array: str | None = None,
        index: tuple[int, ...] | None = None,
        count: int = 1,
        other_span: Span | None = None,
        other_unit: Triple | None = None,
        other_cube: Triple | None = None,
    ) -> None:
        times = f", {count} times in all" if count > 1 else ""
        super().__init__(f"{kind} in {kernel}: {detail} (unit {unit} of cube {cube}{times})", fix)
        self.kind = kind
        self.detail = detail
        self.span = span
        self.unit = unit
        self.cube = cube
        self.kernel = kernel
        self.array = array
        self.index = index
        self.count = count
        self.other_span = other_span
        self.other_unit = other_unit
        self.other_cube = other_cube
        if other_span is not None:
            self.notes = ((f"the other access, by unit {other_unit} of cube {other_cube}", other_span),)


class DeviceError(CubeError):
    """The device has no memory left, was lost, or doesn't exist."""


class UnwrittenError(CubeError):
    """A tensor was read that a failed launch should have written."""

    def __init__(self, root: CubeError, chain: Sequence[str], tensor: str = "this tensor") -> None:
        super().__init__(f"{tensor} holds no result, because a launch failed", root.fix)
        self.root = root
        self.chain = tuple(chain)
        self.tensor = tensor

    @property
    def is_refusal(self) -> bool:
        return self.root.is_refusal

    def __str__(self) -> str:
        own_fix = f"\nNote: {self.fix}" if self.fix != self.root.fix else ""
        return f"{self.reason}: {' -> '.join(self.chain)}\n{type(self.root).__name__}: {self.root}{own_fix}"
