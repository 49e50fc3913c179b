"""Refusing barriers that only some units might reach. Drivers accept them, and then hang or give garbage."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from cubenb.compiler import ir
from cubenb.errors import SourceError, Span

_SAME_IN_CUBE = ("CUBE_", "PLANE_DIM")
_SAME_IN_PLANE = ("sum", "prod", "min", "max", "all", "any", "ballot")

_FIXES = {
    "if": "Move the barrier out of the `if`, and keep only the work inside it.",
    "jump": "Don't leave early. Put the work under an `if`, and let every unit reach the barrier.",
    "loop": "Make every unit loop the same number of times, and put the work under an `if` inside the loop.",
}


class Split(NamedTuple):
    """Where units part ways, and the value that makes them."""

    span: Span
    cause: str
    how: str


class Uniformity:
    def __init__(self, scope: str, written: Collection[int]) -> None:
        self.scope = scope
        self.written = written
        self.varying: dict[ir.Value, str] = {}
        """Each value that may differ between units, and why."""
        self.left: dict[tuple[ir.Block, bool], Split] = {}
        """The jumps that only some units take."""
        self.first_values: dict[ir.Value, ir.Value] = {}
        self.under: dict[ir.Value, str] = {}
        """Variables that are assigned where units have parted, and why they have."""
        self.mixed: set[ir.Value] = set()
        """Variables that don't get the same value on every path."""

    def check(self, body: ir.Body) -> None:
        size = -1
        while size != (size := len(self.varying) + len(self.left) + len(self.mixed) + len(self.under)):
            self.visit(body, None)

    def cause(self, values: list[ir.Value]) -> str | None:
        same = _SAME_IN_CUBE + (("PLANE_POS",) if self.scope == "plane" else ())
        for value in values:
            if type(value) is ir.Position and not value.name.startswith(same):
                return value.name
            if value in self.varying:
                return self.varying[value]
        return None

    def visit(self, body: ir.Body, split: Split | None) -> dict[tuple[ir.Block, bool], Split]:
        """Visit a body that units enter under `split`. Give the jumps out of it that part them."""
        escapes: dict[tuple[ir.Block, bool], Split] = {}
        for statement in body:
            here = split or next(iter(escapes.values()), None)
            cause = self.cause(statement.operands())
            match statement:
                case ir.Barrier() if statement.scope == self.scope and here:
                    raise self._error(statement, here)
                case ir.Assign():
                    self._assign(statement, here)
                case ir.If():
                    inner = here or (Split(statement.span, cause, "if") if cause else None)
                    for arm in statement.bodies():
                        escapes |= self.visit(arm, inner)
                case ir.Block():
                    inner = here or (Split(statement.span, cause, "loop") if cause else None)
                    escapes |= self._block(statement, inner)
                case ir.Jump() if here:
                    is_loop_test = (
                        isinstance(statement.target, ir.Loop)
                        and statement.span.line == statement.target.span.line
                    )
                    escapes.setdefault(
                        (statement.target, statement.again),
                        here._replace(how="loop" if is_loop_test else "jump"),
                    )
                case ir.Load():
                    cause = cause or self._load_cause(statement)
                case ir.Plane() if self.scope == "plane" and statement.action in _SAME_IN_PLANE:
                    cause = here and here.cause
                case ir.Atomic() | ir.Plane():
                    cause = f"the result of {type(statement).__name__.lower()}_{statement.action}()"
            if cause:
                self.varying.update(
                    (value, cause) for value in statement.defines() if value not in self.varying
                )
        return escapes

    def _block(self, block: ir.Block, split: Split | None) -> dict[tuple[ir.Block, bool], Split]:
        if isinstance(block, ir.Loop):
            split = split or self.left.get((block, False))
        escapes = self.visit(block.body, split)
        escapes.pop((block, True), None)
        if escapes and isinstance(block, ir.Loop):
            self.left.setdefault((block, False), next(iter(escapes.values())))
        escapes.pop((block, False), None)
        if split and isinstance(block, ir.Loop):
            for inner in ir.walk(block.body):
                self.mixed.update(getattr(inner, "targets", ()))
        return escapes

    def _assign(self, assign: ir.Assign, split: Split | None) -> None:
        for target, value in zip(assign.targets, assign.values, strict=True):
            if self.first_values.setdefault(target, value) is not value:
                self.mixed.add(target)
            if split:
                self.under.setdefault(target, split.cause)
            if cause := self.cause([value]) or (target in self.mixed and self.under.get(target)):
                self.varying.setdefault(target, cause)

    def _load_cause(self, load: ir.Load) -> str | None:
        array = load.array
        if (
            load.uniform
            or array.space == "constant"
            or (array.space == "global" and array.buffer not in self.written)
        ):
            return None
        if array.space == "shared":
            return f"a read of the shared array {array.name} (uniform_load({array.name}, index) is the same for all)"
        return f"a read of {array.name}, which this launch writes"

    def _error(self, barrier: ir.Barrier, split: Split) -> SourceError:
        return SourceError(
            f"every unit of a {self.scope} must reach the barrier on line {barrier.span.line}, but this depends on "
            f"{split.cause}, which can differ between units",
            split.span,
            _FIXES[split.how],
            [("the barrier", barrier.span)],
        )


def check_barriers(body: ir.Body, written: Collection[int]) -> None:
    """Raise a SourceError for the first barrier that is not reached uniformly."""
    for scope in sorted(
        {statement.scope for statement in ir.walk(body) if isinstance(statement, ir.Barrier)}
    ):
        Uniformity(scope, written).check(body)
