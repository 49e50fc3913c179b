"""Run-time branches and blocks, and the merging of the paths through them."""

from __future__ import annotations

import enum
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any, NamedTuple

from cubenb.compiler import ir
from cubenb.compiler.frontend import limits, moulds, numbers
from cubenb.compiler.frontend.arithmetic import apply, select
from cubenb.compiler.frontend.context import Context, DeadPath, Environment, Frame
from cubenb.compiler.frontend.values import Clash, Missing, Record, Scalar, is_number, tick
from cubenb.dtypes import BOOL
from cubenb.errors import SourceError

RESULT = "result"
"""The key under which a path carries the value of the expression or call that it ends."""
MAX_SPECULATED = 12
"""Arms with no effects and at most this many operations are both computed, which saves a branch."""
MAX_NESTED_ARMS = 3

Thunk = Callable[[], Any]


@dataclass
class Edge:
    """The end of one path: what its names hold, and where its assignments go."""

    env: Environment
    body: ir.Body

    def held(self, key: Hashable) -> Any:
        return self.env.get(key, key.first_items if isinstance(key, Record) else Missing.UNBOUND)

    def fill(self, ctx: Context, key: Hashable, mould: moulds.Mould) -> list[ir.Value | None]:
        outer, ctx.body = ctx.body, self.body
        try:
            return list(moulds.fill(ctx, mould, self.held(key), self.env))
        finally:
            ctx.body = outer

    def assign(self, ctx: Context, targets: list[ir.Var], values: list[ir.Value | None]) -> None:
        """Give each variable this path's value. Where it has none, zero tells the passes what a read gets."""
        if targets:
            filled = (value or ir.constant(var.dtype, 0) for var, value in zip(targets, values, strict=True))
            span = self.body[-1].span if self.body else ctx.span
            self.body.append(ir.Assign(span, tuple(targets), tuple(filled)))


class Fork(NamedTuple):
    """The state where paths parted."""

    env: Environment
    time: int
    writes: int

    @classmethod
    def here(cls, ctx: Context) -> Fork:
        ctx.spend(8 + len(ctx.env) // 64)
        return cls(dict(ctx.env), tick(), len(ctx.written))

    def changed(self, ctx: Context, edges: list[Edge]) -> list[Hashable]:
        """The keys that hold something else at the end of some path."""
        unbound = Missing.UNBOUND
        return [
            key
            for key in dict.fromkeys(ctx.written[self.writes :])
            if any(edge.env.get(key, unbound) is not self.env.get(key, unbound) for edge in edges)
        ]


@dataclass
class Label:
    """A place that paths jump to."""

    block: ir.Block
    again: bool = False
    edges: list[Edge] = field(default_factory=list)

    def jump(self, ctx: Context, result: Any = None) -> None:
        """End the current path here. An empty block keeps room for its assignments."""
        if ctx.reachable:
            ctx.spend(len(ctx.env) // 16)
            self.edges.append(Edge(ctx.env | {RESULT: result}, []))
            ctx.body += ir.Block(ctx.span, self.edges[-1].body), ir.Jump(ctx.span, self.block, self.again)
            ctx.reachable = False


def name_of(key: Hashable) -> str:
    return key[1] if isinstance(key, tuple) else key.name if isinstance(key, Record) else RESULT


def merge(ctx: Context, edges: list[Edge], fork: Fork, ends: Frame | None = None) -> Any:
    """Go on from where paths meet, and give their result. The caller then emits the statement they are in.

    The names of the frame that `ends` here are not merged.
    """
    env, since = fork.env, fork.time
    targets: list[ir.Var] = []
    values: list[list[ir.Value | None]] = [[] for _ in edges]
    for key in [*fork.changed(ctx, edges), RESULT]:
        if key.born > since if isinstance(key, Record) else isinstance(key, tuple) and key[0] is ends:
            continue
        mould = reduce(moulds.join, [moulds.mould_of(ctx, edge.held(key), edge.env, since) for edge in edges])
        try:
            filled = [edge.fill(ctx, key, mould) for edge in edges]
        except SourceError as error:
            env[key] = Clash(f"can't have one type on all paths: {error.reason}", error.fix)
            continue
        env[key] = moulds.pour(ctx, mould, name_of(key), targets)
        for held, more in zip(values, filled, strict=True):
            held += more
    for edge, held in zip(edges, values, strict=True):
        edge.assign(ctx, targets, held)
    for var in targets:
        ctx.emit(ir.Declare(ctx.span, var, ir.constant(var.dtype, 0) if ctx.may_fall_through else None))
    ctx.env, ctx.reachable = env, True
    result = env.pop(RESULT, None)
    if isinstance(result, Clash):
        raise ctx.error(f"the result of this {result.reason}", result.fix)
    return result


def branch(
    ctx: Context, condition: Scalar | bool, then: Thunk, otherwise: Thunk, speculate: bool = False
) -> Any:
    """Compile one of two arms for a comptime condition, or both for a run-time one, and give the result."""
    if not isinstance(condition, Scalar):
        return then() if condition else otherwise()
    fork = Fork.here(ctx)
    statement = ir.If(ctx.span, condition.value, [], [])
    edges = []
    for body, arm in zip(statement.bodies(), (then, otherwise), strict=True):
        ctx.env, ctx.reachable = dict(fork.env), True
        result = ctx.inside(body, arm)
        if ctx.reachable:
            edges.append(Edge(ctx.env | {RESULT: result}, body))
    ctx.reachable = bool(edges)
    if len(edges) < 2:
        ctx.emit(statement)
        if not edges:
            return None
        ctx.body += edges[0].body  # The other arm has left, so this one simply goes on.
        edges[0].body.clear()
        ctx.env = edges[0].env
        return ctx.env.pop(RESULT)
    if speculate and all(map(_is_pure, edges)) and not fork.changed(ctx, edges):
        ctx.body += statement.then + statement.otherwise
        ctx.env = fork.env
        return _select(ctx, condition, edges[0].env[RESULT], edges[1].env[RESULT])
    result = merge(ctx, edges, fork)
    ctx.emit(statement)
    return result


def _is_pure(edge: Edge) -> bool:
    return (
        is_number(edge.env[RESULT])
        and not isinstance(edge.env[RESULT], enum.Enum)
        and len(edge.body) <= MAX_SPECULATED
        and all(type(statement) is ir.Compute for statement in edge.body)
    )


def _select(ctx: Context, condition: Scalar, if_true: Any, if_false: Any) -> Any:
    """As `select`, but `and` and `or` stay recognisable to range analysis."""
    if numbers.type_of(ctx, if_true).dtype is numbers.type_of(ctx, if_false).dtype is BOOL:
        if if_false is condition or if_false is False:
            return apply(ctx, "bitwise_and", condition, if_true)
        if if_true is condition or if_true is True:
            return apply(ctx, "bitwise_or", condition, if_false)
    return select(ctx, condition, if_true, if_false)


def choose(ctx: Context, condition: Scalar | bool, if_true: Any, if_false: Any) -> Any:
    """One of two values of any kind, both of which are already computed."""
    return branch(ctx, condition, given(if_true), given(if_false), speculate=True)


def block(ctx: Context, compile_body: Callable[[Label], Any], frame: Frame | None = None) -> Any:
    """Compile code that may jump to its own end, and give its result. It may be the whole of a `frame`."""
    fork = Fork.here(ctx)
    label = Label(ir.Block(ctx.span, []))
    body = label.block.body
    result = ctx.inside(body, partial(compile_body, label), nested=False)
    if not label.edges:
        ctx.body += body
        return result
    ctx.inside(body, partial(label.jump, ctx, result), nested=False)
    room = body[-2] if len(body) > 1 else None
    if len(label.edges) == 1 and type(room) is ir.Block and room.body is label.edges[0].body:
        ctx.body += body[:-2]
        ctx.env, ctx.reachable = label.edges[0].env, True
        return ctx.env.pop(RESULT)
    result = merge(ctx, label.edges, fork, None if frame is None or frame.has_closures else frame)
    ctx.emit(label.block)
    return result


def first_of(
    ctx: Context, arms: Sequence[tuple[Thunk, Thunk]], otherwise: Thunk, speculate: bool = False
) -> Any:
    """Run the first arm whose condition holds. Long chains become siblings: drivers miscompile deep ones."""
    if len(arms) <= MAX_NESTED_ARMS:
        if not arms:
            return otherwise()
        rest = partial(first_of, ctx, arms[1:], otherwise, speculate)
        return branch(ctx, arms[0][0](), arms[0][1], rest, speculate)

    def leave_by(done: Label, arm: Thunk) -> None:
        done.jump(ctx, arm())

    def chain(done: Label) -> Any:
        for condition, arm in arms:
            if ctx.reachable:
                branch(ctx, condition(), partial(leave_by, done, arm), nothing)
        return otherwise() if ctx.reachable else None

    return block(ctx, chain)


def all_of(ctx: Context, conditions: Iterable[Thunk], stop_at: bool = False) -> Scalar | bool:
    """`and` over some conditions, each compiled only where it is needed; `or`, if it stops at True."""
    result: Any = not stop_at
    for condition in conditions:
        then, otherwise = (given(stop_at), condition) if stop_at else (condition, given(stop_at))
        result = value_of(ctx, branch(ctx, result, then, otherwise, speculate=True))
        if result is stop_at:
            break
    return result


def value_of(ctx: Context, result: Any) -> Any:
    """The result of some flow inside an expression, which can't go on if no path got through."""
    if not ctx.reachable:
        raise DeadPath
    return result


def require_shallow(body: ir.Body, depth: int = 0) -> set[ir.Block]:
    """Refuse a body that a shader would nest too deeply, and give the blocks that it jumps out to."""
    left: set[ir.Block] = set()
    for statement in body:
        here = depth + bool(left)
        if isinstance(statement, ir.Jump):
            left.add(statement.target)
        elif isinstance(statement, (ir.If, ir.Block)):
            if here > limits.MAX_SHADER_DEPTH:
                reason = f"with its early exits, this is nested more than {limits.MAX_SHADER_DEPTH} deep"
                raise SourceError(reason, statement.span, "Replace inlined or unrolled levels with a loop.")
            levels = 2 if isinstance(statement, ir.Loop) else isinstance(statement, ir.If)
            for inner in statement.bodies():
                left |= {block for block in require_shallow(inner, here + levels) if block is not statement}
    return left


def given(value: Any) -> Thunk:
    return lambda: value


def nothing() -> None:
    return None
