"""The mistakes that a launch made: their wording, and the folding of repeats."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from cubenb.backends.simulator.plan import Plan, kind_of
from cubenb.backends.simulator.records import ADVISORY
from cubenb.backends.simulator.units import Active, Chunk, Data, at
from cubenb.compiler import ir
from cubenb.errors import FaultKind, KernelFault, Span, Triple

_VERBS = {
    "read": "reads",
    "write": "writes",
    "atomic": "atomically updates",
    "atomic_load": "atomically reads",
}


class Party(NamedTuple):
    """One side of a race."""

    access: ir.Access
    unit: Triple
    cube: Triple


@dataclass
class _Folded:
    make: Callable[..., KernelFault]
    count: int


def errors_among(findings: list[KernelFault]) -> list[KernelFault]:
    """Those that fail a launch: first what a device reports too, then races, which may explain the rest."""
    errors = (finding for finding in findings if finding.kind not in ADVISORY)
    return sorted(errors, key=lambda finding: {"race": 1, "uninitialised": 2}.get(finding.kind, 0))


def _key(kind: FaultKind, array: str | None, *spans: Span) -> tuple[Hashable, ...]:
    return kind, array, frozenset((span.file, span.line) for span in spans)


def _element(name: str, index: tuple[int, ...]) -> str:
    return f"{name}[{', '.join(map(str, index)) or '()'}]"


class Findings:
    """Keeps the first case of each mistake (a kind, an array and a line or two), and counts the rest."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._kernel = plan.program.name
        self._folded: dict[tuple[Hashable, ...], _Folded] = {}
        self.closed = False
        """Set once a loop is cut, since what follows may only be an effect of the cut."""

    def all(self) -> list[KernelFault]:
        """In order of first occurrence. A race on `x[0] += 1` is not also listed as a same-value write."""
        return [
            folded.make(count=folded.count)
            for (kind, *place), folded in self._folded.items()
            if kind != "same-value-write" or ("race", *place) not in self._folded
        ]

    def _is_new(self, key: tuple[Hashable, ...], count: int) -> bool:
        """Count a repeat, or say that this is the first case."""
        if key in self._folded and not self.closed:
            self._folded[key].count += count
        return key not in self._folded and not self.closed

    def fault(self, site: ir.Site, chunk: Chunk, units: Active, details: list[Data]) -> None:
        """Note that these units went wrong in the way that `site` describes."""
        key = _key(site.kind, site.array, site.span)
        if self._is_new(key, units.count):
            place = units.unit()
            numbers = tuple(at(detail, *place).item() for detail in details)
            make = partial(site.fault, self._kernel, *chunk.locate(*place), numbers)
            self._folded[key] = _Folded(make, units.count)

    def uninitialised(self, access: ir.Access, chunk: Chunk, units: Active, index: list[Data]) -> None:
        name = self._plan.names[access.array]
        key = _key("uninitialised", access.array.name, access.span)
        if not self._is_new(key, units.count):
            return
        place = units.unit()
        element = tuple(int(at(part, *place)) for part in index)
        if access.array.space == "shared":
            fix = (
                f"Write each element of {name} that is read (zero, where a unit has nothing to put there), "
                "and call sync_cube() before reading it."
            )
        else:
            fix = f"{name} came from cb.empty. Write it first, or make it with cb.zeros."
        make = partial(
            KernelFault,
            "uninitialised",
            f"{_element(name, element)} is read, but nothing has written it",
            access.span,
            *chunk.locate(*place),
            kernel=self._kernel,
            fix=fix,
            array=name,
            index=element,
        )
        self._folded[key] = _Folded(make, units.count)

    def clash(
        self, kind: FaultKind, later: Party, earlier: Party, index: tuple[int, ...], count: int
    ) -> None:
        """Note a race or a same-value write. `index` is the element as the later access names it."""
        names = self._plan.names
        name, other_name = names[later.access.array], names[earlier.access.array]
        key = _key(
            kind,
            min(later.access.array.name, earlier.access.array.name),
            later.access.span,
            earlier.access.span,
        )
        if not self._is_new(key, count):
            return
        same_cube = later.cube == earlier.cube
        other = "another unit" if same_cube else "a unit of another cube"
        verb, other_verb = _VERBS[kind_of(later.access)], _VERBS[kind_of(earlier.access)]
        alias = "" if name == other_name else f" through {other_name}, which shares its memory"
        if kind == "race":
            detail = (
                f"line {later.access.span.line} {verb} {_element(name, index)}, and {other} {other_verb} it "
                f"on line {earlier.access.span.line}{alias}"
                + (", with no barrier between" if same_cube else "")
            )
            fix = _race_fix(self._plan, later.access, earlier.access, same_cube)
            if alias:
                fix = f"Pass tensors that don't overlap as {other_name} and {name}."
        else:
            detail = f"this unit and {other} write the same value to {_element(name, index)}{alias}"
            fix = "This does no harm while the values agree. One unit's write would do."
        make = partial(
            KernelFault,
            kind,
            detail,
            later.access.span,
            later.unit,
            later.cube,
            kernel=self._kernel,
            fix=fix,
            array=name,
            index=index,
            other_span=earlier.access.span,
            other_unit=earlier.unit,
            other_cube=earlier.cube,
        )
        self._folded[key] = _Folded(make, count)


def _race_fix(plan: Plan, later: ir.Access, earlier: ir.Access, same_cube: bool) -> str:
    first, second = earlier.span.line, later.span.line
    kinds = {kind_of(later), kind_of(earlier)}
    same_index = later.array is earlier.array and plan.index_key(later) == plan.index_key(earlier)
    update = f"atomic_add({later.array.name}, index, value) or another atomic"
    if first == second and same_index and kinds == {"read", "write"}:
        return f"Several units update this element. Make line {second} one step, with {update}."
    if later is earlier:
        return (
            f"Give each unit an element of its own, or let only one unit run line {second}, "
            f"or combine the values with {update}."
        )
    if not same_cube:
        return (
            "No barrier orders different cubes. Write the results to another tensor, or split the work "
            "into two launches, or make both accesses atomic."
        )
    if first == second and kind_of(earlier) == "read":
        return f"Split line {second}: read into a variable, call sync_cube(), and then write."
    if first < second or earlier.span.function != later.span.function:
        return f"Call sync_cube() between line {first} and line {second}, where every unit reaches it."
    return (
        f"Call sync_cube() after line {first}, before line {second} runs again, where every unit reaches it."
    )
