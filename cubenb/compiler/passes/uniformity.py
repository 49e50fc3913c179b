"""Refusing barriers that only some units might reach. Drivers accept them, and then hang or give garbage."""

from __future__ import annotations

from collections.abc import Collection, Sized
from typing import NamedTuple

from cubenb.compiler import ir
from cubenb.errors import SourceError, Span

_SAME_POSITIONS = {"cube": ("CUBE_", "PLANE_DIM"), "plane": ("CUBE_", "PLANE_DIM", "PLANE_POS")}
_SAME_IN_PLANE = ("sum", "prod", "min", "max", "all", "any", "ballot")

_FIXES = {
    "if": "Move the barrier out of the `if`, and keep only the work inside it.",
    "jump": "Don't leave early. Put the work under an `if`, and let every unit reach the barrier.",
    "loop": "Make every unit loop the same number of times, and put the work under an `if` inside the loop.",
}


class Cause(NamedTuple):
    """Why a value may differ between units, with a fix if there is a better one than moving the barrier."""

    what: str
    fix: str = ""


class Split(NamedTuple):
    """Where units part ways, why, and by which of `_FIXES` they do."""

    span: Span
    cause: Cause
    how: str


Escapes = dict[tuple[ir.Block, bool], Split]
"""The jumps that only some units take, by their target and whether they start its next pass."""


class Uniformity:
    """What may differ between the units of a cube, or of a plane. Each sweep only adds to it."""

    def __init__(self, scope: str, written: Collection[int]) -> None:
        self._scope = scope
        self._written = written
        self._varying: dict[ir.Value | ir.Array, Cause] = {}
        self._left_early: dict[ir.Block, Split] = {}
        """The loops that only some units leave."""
        self._first_values: dict[ir.Value, ir.Value] = {}
        self._mixed: set[ir.Value] = set()
        """Variables that don't get the same value on every path."""
        self._assigned_apart: dict[ir.Value, Cause] = {}
        """Variables that are assigned where units have parted."""

    def check(self, body: ir.Body) -> None:
        findings: tuple[Sized, ...] = self._varying, self._left_early, self._mixed, self._assigned_apart
        known = -1
        while known != sum(map(len, findings)):
            known = sum(map(len, findings))
            self._visit(body, None)

    def _cause(self, values: list[ir.Value]) -> Cause | None:
        for value in values:
            if type(value) is ir.Position and not value.name.startswith(_SAME_POSITIONS[self._scope]):
                return Cause(value.name)
            if value in self._varying:
                return self._varying[value]
        return None

    def _visit(self, body: ir.Body, split: Split | None) -> Escapes:
        """Visit a body that units enter under `split`, and give the jumps out of it that part them."""
        escapes: Escapes = {}
        for statement in body:
            here = split or next(iter(escapes.values()), None)
            cause = self._cause(statement.operands())
            match statement:
                case ir.Compute():
                    pass
                case ir.Barrier() if statement.scope == self._scope and here:
                    raise self._error(statement, here)
                case ir.Assign():
                    self._assign(statement, here)
                case ir.If():
                    inner = here or (cause and Split(statement.span, cause, "if"))
                    for arm in statement.bodies():
                        escapes = self._visit(arm, inner) | escapes
                case ir.Block():
                    inner = here or (cause and Split(statement.span, cause, "loop"))
                    escapes = self._block(statement, inner) | escapes
                case ir.Jump(target=target) if here:
                    is_loop_test = isinstance(target, ir.Loop) and statement.span.line == target.span.line
                    how = "loop" if is_loop_test else "jump"
                    escapes.setdefault((target, statement.again), here._replace(how=how))
                case ir.Load():
                    cause = cause or self._load_cause(statement)
                case ir.Store(array=ir.Array(space="local")) if reason := cause or (here and here.cause):
                    self._varying.setdefault(statement.array, reason)
                case ir.Plane() if self._scope == "plane" and statement.action in _SAME_IN_PLANE:
                    cause = here.cause if here else None
                case ir.Atomic() | ir.Plane():
                    cause = Cause(f"the result of {type(statement).__name__.lower()}_{statement.action}()")
            if cause:
                for value in statement.defines():
                    self._varying.setdefault(value, cause)
        return escapes

    def _block(self, block: ir.Block, split: Split | None) -> Escapes:
        split = split or self._left_early.get(block)
        escapes = self._visit(block.body, split)
        escapes.pop((block, True), None)
        if isinstance(block, ir.Loop):
            if escapes:
                self._left_early.setdefault(block, next(iter(escapes.values())))
            if split:  # Units make different numbers of passes, so even one assignment tells them apart.
                for inner in ir.walk(block.body):
                    self._mixed.update(inner.targets if isinstance(inner, ir.Assign) else ())
        escapes.pop((block, False), None)
        return escapes

    def _assign(self, assign: ir.Assign, split: Split | None) -> None:
        for target, value in zip(assign.targets, assign.values, strict=True):
            if self._first_values.setdefault(target, value) is not value:
                self._mixed.add(target)
            if split:
                self._assigned_apart.setdefault(target, split.cause)
            cause = self._cause([value])
            if cause is None and target in self._mixed:
                cause = self._assigned_apart.get(target)
            if cause:
                self._varying.setdefault(target, cause)

    def _load_cause(self, load: ir.Load) -> Cause | None:
        array = load.array
        if array.space == "shared" and not load.uniform:
            return Cause(
                f"a read of the shared array {array.name}",
                f"Read it with uniform_load({array.name}, index), which gives every unit the same value.",
            )
        if array.space == "global" and array.buffer in self._written:
            return Cause(
                f"a read of {array.name}, whose memory this launch writes",
                "Let one unit copy the value to a shared_array, and read that with uniform_load().",
            )
        return self._varying.get(array)

    def _error(self, barrier: ir.Barrier, split: Split) -> SourceError:
        return SourceError(
            f"every unit of a {self._scope} must reach the barrier on line {barrier.span.line}, "
            f"but this can differ between units: it depends on {split.cause.what}",
            split.span,
            split.cause.fix or _FIXES[split.how],
            [("the barrier", barrier.span)],
        )


def check_barriers(body: ir.Body, written: Collection[int]) -> None:
    """Raise a SourceError for the first barrier that is not reached uniformly."""
    scopes = {statement.scope for statement in ir.walk(body) if isinstance(statement, ir.Barrier)}
    for scope in sorted(scopes):
        Uniformity(scope, written).check(body)
