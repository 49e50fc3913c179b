"""`for` and `while`. A loop's body is compiled again until the types of what it carries stop widening."""

from __future__ import annotations

import ast
import dataclasses
from collections import Counter
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from cubenb.compiler import ir
from cubenb.compiler.frontend import limits, moulds
from cubenb.compiler.frontend.assignment import assign
from cubenb.compiler.frontend.context import Context, syntax
from cubenb.compiler.frontend.expressions import arm_condition
from cubenb.compiler.frontend.flow import Edge, Fork, Label, block, branch, name_of, nothing
from cubenb.compiler.frontend.iteration import counted, fixed_stream, wants_loop
from cubenb.compiler.frontend.moulds import Fixed, Group, Mould
from cubenb.compiler.frontend.numbers import lower
from cubenb.compiler.frontend.values import Clash, Record, Scalar, tick
from cubenb.dtypes import I32

Carried = dict[Hashable, Mould]

_LIMIT_FIX = (
    "Check that the loop can end. If it is just long, raise the limit with @cube(loop_limit=N) or "
    "%%cube --loop-limit N, or spread the work over more units."
)


@syntax(ast.While)
def _while(ctx: Context, node: ast.While) -> None:
    def begin_pass(loop: ir.Loop, finished: Label) -> None:
        branch(ctx, arm_condition(ctx, node.test), nothing, partial(finished.jump, ctx))

    _with_else(ctx, node, partial(_repeat, ctx, node, lambda: ir.Loop(ctx.span, [], _site(ctx)), begin_pass))


@syntax(ast.For)
def _for(ctx: Context, node: ast.For) -> None:
    source = ctx.evaluate(node.iter)
    ctx.node = node.iter
    if not wants_loop(source):
        _with_else(ctx, node, partial(_unroll, ctx, node, source), always=True)
        return
    bounds, item = counted(ctx, source)
    start, stop, step = (lower(ctx, bound, I32) for bound in bounds)
    ctx.node = node

    def make() -> ir.For:
        return ir.For(ctx.span, [], _site(ctx), ir.Temp(I32), start, stop, step)

    def begin_pass(loop: ir.For, finished: Label) -> None:
        ctx.node = node.iter
        assign(ctx, node.target, item(Scalar(loop.counter, weak=True)))

    _with_else(ctx, node, partial(_repeat, ctx, node, make, begin_pass))


@syntax(ast.Break, ast.Continue)
def _jump(ctx: Context, node: ast.Break | ast.Continue) -> None:
    assert ctx.frame.loops
    ctx.frame.loops[isinstance(node, ast.Continue)].jump(ctx)


def _site(ctx: Context) -> ir.Site:
    return ir.Site(
        "loop-limit", ctx.span, "this loop was still running when the loop budget ran out", _LIMIT_FIX
    )


def _with_else(
    ctx: Context, node: ast.For | ast.While, repeat: Callable[[Any], None], always: bool = False
) -> None:
    """Compile a loop and its `else`. If there is one, or `always`, the loop gets a label past both."""

    def both(leave: Label) -> None:
        repeat(leave)
        ctx.execute(node.orelse)

    if node.orelse or always:
        block(ctx, both)
    else:
        repeat(None)


def _unroll(ctx: Context, node: ast.For, source: Any, leave: Label) -> None:
    """Each item is fetched when its pass starts, since an earlier pass may have changed it."""
    items = fixed_stream(ctx, source)

    def one_pass(place: int, done: Label) -> None:
        ctx.frame.loops, ctx.unrolled = (leave, done), (*ctx.unrolled, place)
        assign(ctx, node.target, items.item(place))
        ctx.execute(node.body)

    for place in range(items.length):
        if ctx.reachable:
            block(ctx, partial(one_pass, place))
        if ctx.reachable and isinstance(source, Record) and len(ctx.items(source)) != items.length:
            raise ctx.error("this list changes length while it is looped over", "Loop over a copy of it.")


def _repeat(
    ctx: Context,
    node: ast.For | ast.While,
    make: Callable[[], ir.Loop],
    begin_pass: Callable[[Any, Label], None],
    leave: Label | None,
) -> None:
    """Compile a run-time loop. `break` goes to `leave`, if the loop has an `else` to skip."""
    frame, since, dead_read, operations = ctx.frame, tick(), ctx.dead_read, ctx.operations
    for name in frame.scope.assigned(node) - frame.scope.live(node):
        ctx.env.pop((frame, name), None)
        ctx.written.append((frame, name))
    entry = Edge(ctx.env, ctx.body)
    carried = _first_guess(ctx, node, entry, since)
    outer_labels = [label for label in (leave, frame.exit) if label]
    outer_edges = [len(label.edges) for label in outer_labels]

    def one_pass(finished: Label, again: Label) -> None:
        frame.loops = leave or finished, again
        begin_pass(again.block, finished)
        ctx.execute(node.body)
        again.jump(ctx)

    while True:
        variables: list[ir.Var] = []
        ctx.env, ctx.reachable = dict(entry.env), True
        for key, mould in carried.items():
            ctx.hold(key, moulds.pour(ctx, mould, name_of(key), variables))
        head, loop = Fork.here(ctx), make()
        finished, again = Label(loop), Label(loop, again=True)
        outer_pass, ctx.pass_began = ctx.pass_began, head.time
        ctx.inside(loop.body, partial(one_pass, finished, again))
        ctx.pass_began = outer_pass
        edges = again.edges + finished.edges
        needed = dict(carried)
        for key in head.changed(ctx, edges):
            outlives = key.born < since if isinstance(key, Record) else key in head.env
            if outlives and key not in needed:
                needed[key] = moulds.mould_of(ctx, entry.held(key), entry.env, since)
        for edge in edges:
            _widen(ctx, needed, edge, since)
        if needed == carried:
            break
        _require_bounded(ctx, needed)
        carried, ctx.dead_read, ctx.operations = needed, dead_read, operations
        for label, count in zip(outer_labels, outer_edges, strict=True):
            del label.edges[count:]

    _remember(ctx, node, carried)
    for edge in edges:
        edge.assign(ctx, variables, _values(ctx, edge, carried))
    for var, value in zip(variables, _values(ctx, entry, carried), strict=True):
        ctx.emit(ir.Declare(ctx.span, var, value or ir.constant(var.dtype, 0)))
    ctx.emit(loop)
    leaves_otherwise = [len(label.edges) for label in outer_labels] != outer_edges
    ctx.env = head.env
    ctx.reachable = isinstance(loop, ir.For) or bool(finished.edges) or not leaves_otherwise
    ctx.may_fall_through |= not ctx.reachable


def _require_bounded(ctx: Context, carried: Carried) -> None:
    for key, mould in carried.items():
        if moulds.depth(mould) > limits.MAX_OBJECT_DEPTH:
            raise ctx.error(
                f"{name_of(key)} holds its own earlier value, so it would grow with every pass",
                "Keep the items of a linked list or a tree in an array, and link them by index.",
            )


def _values(ctx: Context, edge: Edge, carried: Carried) -> list[ir.Value | None]:
    return [value for key, mould in carried.items() for value in edge.fill(ctx, key, mould)]


def _first_guess(ctx: Context, node: ast.For | ast.While, entry: Edge, since: int) -> Carried:
    """The names that a loop assigns and that matter later, with the types that they are known to need."""
    frame, scope = ctx.frame, ctx.frame.scope
    remembered = ctx.loop_moulds.get((node, frame.path, ctx.unrolled), {})
    carried: Carried = {}
    for name in sorted(scope.assigned(node) & scope.live(node) & scope.locals):
        first = moulds.mould_of(ctx, entry.held((frame, name)), entry.env, since)
        carried[frame, name] = moulds.join(moulds.transform(first, _loosen), remembered.get(name))
    return carried


def _remember(ctx: Context, node: ast.For | ast.While, carried: Carried) -> None:
    """Keep the types for when an outer loop is compiled again, or a nest would take exponential time."""
    ctx.loop_moulds[node, ctx.frame.path, ctx.unrolled] = {
        key[1]: moulds.transform(mould, _forget)
        for key, mould in carried.items()
        if isinstance(key, tuple) and key[0] is ctx.frame
    }


def _widen(ctx: Context, carried: Carried, edge: Edge, since: int) -> None:
    """Join in what one path brings. Records made in the loop matter only if two names may share one."""
    arriving = {key: moulds.mould_of(ctx, edge.held(key), edge.env, since) for key in carried}
    holders = Counter(
        born for mould in arriving.values() for group in moulds.groups(mould) for born in group.origins
    )

    def settle(mould: Mould) -> Mould:
        if not isinstance(mould, Group) or not mould.origins:
            return mould
        kept = frozenset(min(born, since) for born in mould.origins if born <= since or holders[born] > 1)
        return dataclasses.replace(mould, origins=kept)

    for key, mould in arriving.items():
        carried[key] = moulds.join(carried[key], moulds.transform(mould, settle))


def _loosen(mould: Mould) -> Mould:
    """The first guess for a name that the loop assigns: it changes, and keeps its type."""
    if isinstance(mould, Fixed) and not isinstance(mould.loose, Clash):
        return mould.loose
    return Group(mould.kind, mould.items, mould.origins) if isinstance(mould, Group) else mould


def _forget(mould: Mould) -> Mould:
    """What still holds when an outer loop is compiled again: the types, but not the values."""
    if isinstance(mould, Group):
        return Group(mould.kind, mould.items) if all(mould.items) else None
    return None if isinstance(mould, Fixed) else mould
