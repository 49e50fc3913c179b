"""The panel for a failure: what happened, where, how it reached this tensor, and the fix."""

from __future__ import annotations

import re
from dataclasses import dataclass

from cubenb.errors import (
    CompilationError,
    CubeError,
    DeviceError,
    KernelFault,
    ResourceLimitError,
    SourceError,
    Span,
    Triple,
    UnwrittenError,
)
from cubenb.notebook.rendering import counted, sentence
from cubenb.notebook.views.base import View, view_of

FAULT_TITLES = {
    "out-of-bounds": "Index out of bounds",
    "division-by-zero": "Division by zero",
    "assertion": "Assertion failed",
    "unassigned": "Name used before it has a value",
    "loop-limit": "Loop did not end",
    "race": "Data race",
    "uninitialised": "Read of memory that nothing wrote",
    "overflow": "Integer overflow",
    "same-value-write": "Units write the same value",
    "inactive-shuffle": "Shuffle from an inactive unit",
}

RESOURCES = {
    "max_shared_bytes": ("Shared memory", "byte"),
    "max_cube_count": ("Cubes", "cube"),
    "max_units_per_cube": ("Units in a cube", "unit"),
    "max_cube_dim": ("Cube size", "unit"),
    "max_binding_bytes": ("Largest buffer", "byte"),
    "max_bindings": ("Buffers", "buffer"),
}
"""For each limit, what to call it and what it counts."""


def resource_title(resource: str, axis: str | None) -> str:
    return RESOURCES.get(resource, (resource,))[0] + (f" along {axis}" if axis else "")


@dataclass(frozen=True, repr=False)
class FailureView(View):
    error: CubeError
    unseen: bool = False
    """Whether it is shown because its cell ended with nothing having read the result."""

    template = "failure.html"

    @property
    def root(self) -> CubeError:
        return self.error.root if isinstance(self.error, UnwrittenError) else self.error

    @property
    def unwritten(self) -> UnwrittenError | None:
        return self.error if isinstance(self.error, UnwrittenError) else None

    @property
    def exceeded(self) -> ResourceLimitError | None:
        return self.root if isinstance(self.root, ResourceLimitError) else None

    @property
    def class_names(self) -> list[str]:
        return list(dict.fromkeys(type(error).__name__ for error in (self.error, self.root)))

    @property
    def title(self) -> str:
        match self.root:
            case SourceError():
                return "The kernel can't be compiled"
            case ResourceLimitError() | CompilationError():
                return "Refused by the device"
            case KernelFault(kind=kind):
                return FAULT_TITLES.get(kind, kind)
            case DeviceError():
                return "Device error"
        return "Failure"

    @property
    def message(self) -> str:
        match root := self.root:
            case ResourceLimitError():
                what = resource_title(root.resource, root.axis)
                return f"`{root.kernel}` goes past this device's limit on {what.lower()}."
            case KernelFault():
                times = f" It happened {counted(root.count, 'time')}." if root.count > 1 else ""
                return f"In `{root.kernel}`, {root.detail.removesuffix('.')}.{times}"
        # A reason that starts with a name from the source must keep that name's spelling.
        first = root.reason.partition(" ")[0]
        names = re.findall(r"\w+", f"{root.span.function} {root.span.text}") if root.span else [first]
        return root.reason if first in names else sentence(root.reason)

    @property
    def affected(self) -> str:
        root = self.root
        outputs = " and ".join(f"`{name}`" for name in root.affected)
        times = f" It failed like this {counted(root.repeats, 'time')}." if root.repeats > 1 else ""
        return f"Affected: {outputs}, which `{root.launch}` should have written.{times}" if outputs else times

    def amount(self, count: int) -> str:
        """A quantity of the resource that was exceeded."""
        resource = RESOURCES.get(self.exceeded.resource) if self.exceeded else None
        return counted(count, resource[1]) if resource else f"{count:,}"

    @property
    def places(self) -> list[tuple[str, Span, str]]:
        """Each excerpt, with its label and its tone."""
        root, places = self.root, []
        if root.span is not None:
            who = _who(root.unit, root.cube) if isinstance(root, KernelFault) else ""
            places.append((who, root.span, "bad"))
            while (caller := places[-1][1].caller) is not None and len(places) < 6:
                places.append(("called from", caller, "info"))
        if isinstance(root, KernelFault) and root.other_span and root.other_unit and root.other_cube:
            label = f"the other access, by {_who(root.other_unit, root.other_cube)}"
            return [*places, (label, root.other_span, "bad")]
        return places + [(label, span, "info") for label, span in root.notes]

    def text(self) -> str:
        launch = self.root.launch or "A launch"
        lead = f"{launch} failed, and nothing read its result.\n" if self.unseen else ""
        return f"{lead}{type(self.error).__name__}: {self.error}"


def _who(unit: Triple, cube: Triple) -> str:
    unit_text, cube_text = (
        str(at[0] if at[1:] == (0, 0) else at if at[2] else at[:2]) for at in (unit, cube)
    )
    return f"unit {unit_text} of cube {cube_text}"


view_of.register(CubeError, FailureView)
