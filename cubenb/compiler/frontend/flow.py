"""Run-time branches and blocks, and the merging of the paths through them."""

from __future__ import annotations

import enum
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any

from cubenb.compiler import ir
from cubenb.compiler.frontend import moulds, numbers
from cubenb.compiler.frontend.arithmetic import apply, select
from cubenb.compiler.frontend.context import Context, DeadPath, Environment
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

    def changed(self, base: Environment) -> Iterator[Hashable]:
        yield from (key for key, value in self.env.items() if base.get(key, Missing.UNBOUND) is not value)
        yield from base.keys() - self.env.keys()

    def fill(self, ctx: Context, key: Hashable, mould: moulds.Mould) -> list[ir.Value | None]:
        outer, ctx.body = ctx.body, self.body
        try:
            return list(moulds.fill(ctx, mould, self.held(key), self.env))
        finally:
            ctx.body = outer

    def assign(self, ctx: Context, targets: list[ir.Var], values: list[ir.Value | None]) -> None:
        pairs = [(target, value) for target, value in zip(targets, values, strict=True) if value is not None]
        if pairs:
            span = self.body[-1].span if self.body else ctx.span
            self.body.append(
                ir.Assign(span, tuple(pair[0] for pair in pairs), tuple(pair[1] for pair in pairs))
            )


@dataclass
class Label:
    """A place that paths jump to."""

    block: ir.Block
    again: bool = False
    edges: list[Edge] = field(default_factory=list)

    def jump(self, ctx: Context, result: Any = None) -> None:
        """End the current path here. An empty block keeps room for its assignments."""
        if ctx.reachable:
            self.edges.append(Edge(ctx.env | {RESULT: result}, []))
            ctx.body += ir.Block(ctx.span, self.edges[-1].body), ir.Jump(ctx.span, self.block, self.again)
            ctx.reachable = False


def name_of(key: Hashable) -> str:
    return key[1] if isinstance(key, tuple) else key.name if isinstance(key, Record) else RESULT


def merge(ctx: Context, edges: list[Edge], base: Environment, since: int) -> Any:
    """Go on from where paths meet, and give their result. The caller then emits the statement they are in."""
    env = dict(base)
    targets: list[ir.Var] = []
    values: list[list[ir.Value | None]] = [[] for _ in edges]
    for key in dict.fromkeys(key for edge in edges for key in edge.changed(base)):
        if isinstance(key, Record) and key.born > since:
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
        raise ctx.error(f"the result {result.reason}", result.fix)
    return result


def branch(
    ctx: Context, condition: Scalar | bool, then: Thunk, otherwise: Thunk, speculate: bool = False
) -> Any:
    """Compile one of two arms for a comptime condition, or both for a run-time one, and give the result."""
    if not isinstance(condition, Scalar):
        return then() if condition else otherwise()
    base, since = ctx.env, tick()
    statement = ir.If(ctx.span, condition.value, [], [])
    edges = []
    for body, arm in zip(statement.bodies(), (then, otherwise), strict=True):
        ctx.env, ctx.reachable = dict(base), True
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
    if speculate and all(_is_pure(edge, base) for edge in edges):
        ctx.body += statement.then + statement.otherwise
        ctx.env = base
        return _select(ctx, condition, edges[0].env[RESULT], edges[1].env[RESULT])
    result = merge(ctx, edges, base, since)
    ctx.emit(statement)
    return result


def _is_pure(edge: Edge, base: Environment) -> bool:
    return (
        is_number(edge.env[RESULT])
        and not isinstance(edge.env[RESULT], enum.Enum)
        and len(edge.body) <= MAX_SPECULATED
        and all(type(statement) is ir.Compute for statement in edge.body)
        and list(edge.changed(base)) == [RESULT]
    )


def _select(ctx: Context, condition: Scalar, if_true: Any, if_false: Any) -> Any:
    """As `select`, but `and` and `or` stay recognisable to range analysis."""
    if numbers.type_of(ctx, if_true).dtype is numbers.type_of(ctx, if_false).dtype is BOOL:
        if if_false is condition or if_false is False:
            return apply(ctx, "bitwise_and", condition, if_true)
        if if_true is condition or if_true is True:
            return apply(ctx, "bitwise_or", condition, if_false)
    return select(ctx, condition, if_true, if_false)


def block(ctx: Context, compile_body: Callable[[Label], Any]) -> Any:
    """Compile code that may jump to its own end, and give its result."""
    base, since = dict(ctx.env), tick()
    label = Label(ir.Block(ctx.span, []))
    body = label.block.body
    result = ctx.inside(body, partial(compile_body, label), nested=False)
    if not label.edges:
        ctx.body += body
        return result
    ctx.inside(body, partial(label.jump, ctx, result), nested=False)
    if (
        len(label.edges) == 1
        and len(body) > 1
        and type(body[-2]) is ir.Block
        and body[-2].body is label.edges[0].body
    ):
        ctx.body += body[:-2]
        ctx.env, ctx.reachable = label.edges[0].env, True
        return ctx.env.pop(RESULT)
    result = merge(ctx, label.edges, base, since)
    ctx.emit(label.block)
    return result


def first_of(
    ctx: Context, arms: Sequence[tuple[Thunk, Thunk]], otherwise: Thunk, speculate: bool = False
) -> Any:
    """Run the first arm whose condition holds. Long chains become siblings, as drivers miscompile deep ones."""
    if len(arms) <= MAX_NESTED_ARMS:
        if not arms:
            return otherwise()
        rest = partial(first_of, ctx, arms[1:], otherwise, speculate)
        return branch(ctx, arms[0][0](), arms[0][1], rest, speculate)

    def chain(done: Label) -> Any:
        for condition, arm in arms:
            if ctx.reachable:
                branch(ctx, condition(), partial(lambda arm: done.jump(ctx, arm()), arm), nothing)
        return otherwise() if ctx.reachable else None

    return block(ctx, chain)


def all_of(ctx: Context, conditions: Iterable[Thunk], stop_at: bool = False) -> Scalar | bool:
    """`and` over some conditions, each compiled only where it is needed; `or`, if it stops at True."""
    result: Any = not stop_at
    for condition in conditions:
        arms = (lambda: stop_at, condition)
        result = value_of(ctx, branch(ctx, result, *(arms if stop_at else arms[::-1]), speculate=True))
        if result is stop_at:
            break
    return result


def value_of(ctx: Context, result: Any) -> Any:
    """The result of some flow inside an expression, which can't go on if no path got through."""
    if not ctx.reachable:
        raise DeadPath
    return result


def nothing() -> None:
    return None
