"""The state of one compilation: where it is in the source, what each name holds, and the IR so far."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from cubenb.compiler import ir
from cubenb.compiler.captures import Captures
from cubenb.compiler.frontend import limits
from cubenb.compiler.frontend.scopes import Scope
from cubenb.compiler.frontend.values import Clash, OrNone, Record, Scalar
from cubenb.compiler.function import CubeFunction
from cubenb.compiler.signature import Signature
from cubenb.dtypes import BOOL, DType
from cubenb.errors import FaultKind, SourceError, Span

if TYPE_CHECKING:
    from cubenb.compiler.frontend.flow import Label

Environment = dict[Hashable, Any]
"""What each `(frame, name)` holds, and the items of each record that has changed."""
Handler = TypeVar("Handler", bound=Callable[..., Any])

SYNTAX: dict[type, Callable[[Context, Any], Any]] = {}
FUNCTIONS: dict[Any, Callable[..., Any]] = {}


def syntax(*kinds: type) -> Callable[[Handler], Handler]:
    """Register how to compile some kinds of syntax."""
    return lambda handler: SYNTAX.update(dict.fromkeys(kinds, handler)) or handler


def implements(*functions: Any) -> Callable[[Handler], Handler]:
    """Register how to compile calls of some functions. The handler takes the context, then the arguments."""
    return lambda handler: FUNCTIONS.update(dict.fromkeys(functions, handler)) or handler


class DeadPath(Exception):
    """The path being compiled can't go on, in a pass over a loop that will be made again."""


class NeedsF64(Exception):
    """An f64 annotation turned up, so the kernel is compiled again with f64 for its weak floats."""


@dataclass(eq=False)
class Frame:
    """One inlined call, or a comprehension."""

    function: CubeFunction
    """Where the source and the globals come from."""
    name: str
    scope: Scope
    parent: Frame | None = None
    """The frame that a nested function can see."""
    call: Span | None = None
    path: tuple[Hashable, ...] = ()
    """The call sites that led here."""
    exit: Label | None = None
    result_type: Any = None
    loops: tuple[Label, Label] | None = None
    """Where `break` and `continue` go."""
    has_closures: bool = False
    receiver: Any = None
    """The first argument, for `super()`."""
    hidden: bool = False
    """Whether it is cubenb's own code, whose operations are blamed on the call."""


class Context:
    def __init__(self, frame: Frame, signature: Signature, default_float: DType) -> None:
        self.signature = signature
        self.default_float = default_float
        self.frame = frame
        self.node: Any = frame.function.definition
        self.env: Environment = {}
        self.written: list[Hashable] = []
        """Each key of `env` that was set or dropped, in order, so that a merge needn't compare them all."""
        self.body: ir.Body = []
        self.reachable = True
        self.is_routine = False
        self.nesting = 0
        self.captures = Captures()
        self.helpers: dict[Any, CubeFunction] = {}
        self.inputs: dict[Hashable, ir.Input] = {}
        self.positions: dict[str, ir.Position] = {}
        self.arrays: dict[Hashable, ir.Array] = {}
        self.local_scalars: dict[Hashable, int] = {}
        self.unrolled: tuple[int, ...] = ()
        """Which pass of each enclosing unrolled loop this is."""
        self.pass_began = -1
        """When the pass of the innermost run-time loop began, by `tick`."""
        self.loop_moulds: dict[Hashable, Any] = {}
        self.merged_records: dict[int, list[Record]] = {}
        """The records that merges made, under each of their origins."""
        self.records: dict[int, Record] = {}
        """Every record that has gone into a merge, by `born`."""
        self._tags: dict[type, int] = {}
        self.dead_read: SourceError | None = None
        self.may_fall_through = False
        """Whether a loop that only `return` leaves has been seen. Cut short, it skips the assignments."""
        self.operations = 0
        self._steps = 0
        self._span: tuple[Any, Frame | None, Span | None] = (None, None, None)

    def evaluate(self, node: ast.expr | ast.stmt, may_be_none: bool = False) -> Any:
        """Compile an expression and give its value, or compile a statement."""
        outer, self.node = self.node, node
        self.spend(1)
        value = (SYNTAX.get(type(node)) or SYNTAX[ast.AST])(self, node)
        if type(value) is OrNone and not may_be_none:
            self.node = node
            value = self.required(value)
        self.node = outer
        return value

    def required(self, value: Any) -> Any:
        """A value where None won't do."""
        if type(value) is not OrNone:
            return value
        fix = "Test it with `is None` first. A helper gives None if it ends without a `return`."
        self.check(value.present, "unassigned", "this is None, where a value is needed", fix)
        return value.value

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > limits.MAX_STEPS:
            raise self.too_large(f"{limits.MAX_STEPS:,} steps to compile")

    def hold(self, key: Hashable, value: Any) -> None:
        self.env[key] = value
        self.written.append(key)

    def inside(self, body: ir.Body, compile_body: Callable[[], Any], nested: bool = True) -> Any:
        """Compile into another body, which is `nested` if it runs only under some run-time condition."""
        saved = self.body, self.frame, self.node, self.nesting, self.unrolled, self.frame.loops
        self.body, self.nesting = body, self.nesting + nested
        if self.nesting > limits.MAX_NESTING:
            raise self.error(
                f"conditions and loops are nested more than {limits.MAX_NESTING} deep here",
                "Flatten them with `and`, `continue` or an early `return`.",
            )
        try:
            result = compile_body()
        except DeadPath:
            result, self.reachable = None, False
        self.body, self.frame, self.node, self.nesting, self.unrolled, self.frame.loops = saved
        return result

    def execute(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            if self.reachable:
                self.evaluate(statement)

    @property
    def span(self) -> Span:
        node, frame, span = self._span
        if span is None or node is not self.node or frame is not self.frame:
            frame = self.frame
            span = frame.call if frame.hidden else None
            span = span or frame.function.source_file.span(self.node, frame.name, frame.call)
            self._span = self.node, frame, span
        return span

    def error(self, reason: str, fix: str, node: Any = None) -> SourceError:
        self.node = node or self.node
        return SourceError(reason, self.span, fix)

    def too_large(self, what: str) -> SourceError:
        return self.error(
            f"after unrolling and inlining, the kernel takes more than {what}",
            "Turn an unroll() into a plain loop, call the helper from a loop, or split the kernel.",
        )

    def emit(self, statement: ir.Statement) -> None:
        self.operations += 1
        if self.operations > limits.MAX_OPERATIONS:
            raise self.too_large(f"{limits.MAX_OPERATIONS:,} operations")
        self.body.append(statement)

    def check(
        self,
        condition: Any,
        kind: FaultKind,
        detail: str,
        fix: str,
        *details: ir.Value,
    ) -> None:
        """Report a fault in the units where a bool is false."""
        if isinstance(condition, Scalar) or not condition:
            self.check_at(ir.Site(kind, self.span, detail, fix), condition, details)

    def check_at(self, site: ir.Site, condition: Scalar | bool, details: tuple[ir.Value, ...]) -> None:
        value = condition.value if isinstance(condition, Scalar) else ir.constant(BOOL, False)
        self.emit(ir.Check(site.span, site, value, details))

    def input(self, name: str, dtype: DType, role: Any, leaf: int, axis: int = 0) -> ir.Input:
        key = dtype, role, leaf, axis
        if key not in self.inputs:
            self.inputs[key] = ir.Input(dtype, role, leaf, axis, name=name)
        return self.inputs[key]

    def tag(self, kind: type) -> int:
        """The number that stands for a class at run time."""
        return self._tags.setdefault(kind, len(self._tags))

    def items(self, record: Record) -> tuple[Any, ...]:
        items = self.env.get(record, record.first_items)
        if isinstance(items, Clash):
            raise self.error(f"this {record.kind.__name__} {items.reason}", items.fix)
        return items

    def change(self, record: Record, items: tuple[Any, ...]) -> None:
        """Give a record new items. Any record that may be the same object can no longer be read."""
        self.hold(record, items)
        twins = [self.records[born] for born in record.origins if born in self.records]
        for born in (record.born, *record.origins):
            twins += self.merged_records.get(born, ())
        self.spend(len(twins))
        for other in twins:
            if other is not record:
                reason = f"may be the same object as the one changed on line {self.span.line}"
                fix = (
                    "Change a copy there, made with copy.copy(), instead of one that was chosen at run time."
                )
                self.hold(other, Clash(reason, fix))


def in_python(ctx: Context, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Run ordinary Python at compile time. What it raises is the kernel's mistake."""
    try:
        with np.errstate(all="ignore"):
            return function(*args, **kwargs)
    except Exception as error:
        fix = "Python works this out when the kernel is compiled, so fix it as you would in plain Python."
        raise ctx.error(f"{type(error).__name__}: {error}", fix) from None


def on_captured(ctx: Context, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """As `in_python`, for comptime values that may be users' objects, with methods and state of their own."""
    ctx.captures.watch_behaviour((*args, *kwargs.values()))
    return in_python(ctx, function, *args, **kwargs)


def literal_text(text: str) -> str:
    """Text that stands for itself in a site's format string."""
    return text.replace("{", "{{").replace("}", "}}")
