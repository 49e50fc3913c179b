"""`for` and `while`. A loop's body is compiled again until the types of what it carries stop widening."""

from __future__ import annotations

import ast
import dataclasses
from collections import Counter
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from cubenb.compiler import ir
from cubenb.compiler.frontend import moulds
from cubenb.compiler.frontend.assignment import assign
from cubenb.compiler.frontend.context import Context, syntax
from cubenb.compiler.frontend.expressions import condition
from cubenb.compiler.frontend.flow import RESULT, Edge, Label, block, branch, name_of, nothing
from cubenb.compiler.frontend.iteration import counted, unrolled, wants_loop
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
    def one_pass(loop: ir.Loop, finished: Label) -> None:
        branch(ctx, condition(ctx, node.test), nothing, partial(finished.jump, ctx))

    _with_else(ctx, node, partial(_repeat, ctx, node, lambda: ir.Loop(ctx.span, [], _site(ctx)), one_pass))


@syntax(ast.For)
def _for(ctx: Context, node: ast.For) -> None:
    source = ctx.evaluate(node.iter)
    if not wants_loop(source):
        items = unrolled(ctx, source)
        block(ctx, lambda leave: (_unroll(ctx, node, items, leave), ctx.execute(node.orelse))[1])
        return
    bounds, item = counted(ctx, source)
    start, stop, step = (lower(ctx, bound, I32) for bound in bounds)

    def make() -> ir.For:
        return ir.For(ctx.span, [], _site(ctx), ir.Temp(I32), start, stop, step)

    def one_pass(loop: ir.For, finished: Label) -> None:
        ctx.node = node.iter
        assign(ctx, node.target, item(Scalar(loop.counter, weak=True)))

    _with_else(ctx, node, partial(_repeat, ctx, node, make, one_pass))


@syntax(ast.Break, ast.Continue)
def _jump(ctx: Context, node: ast.Break | ast.Continue) -> None:
    assert ctx.frame.loops
    ctx.frame.loops[isinstance(node, ast.Continue)].jump(ctx)


def _site(ctx: Context) -> ir.Site:
    return ir.Site(
        "loop-limit", ctx.span, "this loop was still running when the loop budget ran out", _LIMIT_FIX
    )


def _with_else(ctx: Context, node: ast.For | ast.While, repeat: Callable[[Label | None], None]) -> None:
    if node.orelse:
        block(ctx, lambda leave: (repeat(leave), ctx.execute(node.orelse))[1])
    else:
        repeat(None)


def _unroll(ctx: Context, node: ast.For, items: list[Any], leave: Label) -> None:
    def one_pass(place: int, done: Label) -> None:
        ctx.frame.loops, ctx.unrolled = (leave, done), (*ctx.unrolled, place)
        assign(ctx, node.target, items[place])
        ctx.execute(node.body)

    for place in range(len(items)):
        if ctx.reachable:
            block(ctx, partial(one_pass, place))


def _repeat(
    ctx: Context,
    node: ast.For | ast.While,
    make: Callable[[], ir.Loop],
    begin_pass: Callable[[Any, Label], None],
    leave: Label | None,
) -> None:
    """Compile a run-time loop. `break` goes to `leave`, if the loop has an `else` to skip."""
    frame, since, dead_read, operations = ctx.frame, tick(), ctx.dead_read, ctx.operations
    assigned, live = frame.scope.assigned(node), frame.scope.live(node)
    dead = {(frame, name) for name in assigned - live}
    entry = Edge({key: value for key, value in ctx.env.items() if key not in dead}, ctx.body)
    memory_key = node, frame.path, ctx.unrolled
    remembered = ctx.loop_moulds.get(memory_key, {})
    carried: Carried = {}
    for name in sorted(assigned & live & frame.scope.locals):
        first = moulds.mould_of(ctx, entry.held((frame, name)), entry.env, since)
        carried[frame, name] = moulds.join(moulds.transform(first, _loosen), remembered.get(name))
    outer_labels = [label for label in (leave, frame.exit) if label]
    outer_edges = [len(label.edges) for label in outer_labels]

    while True:
        variables: list[ir.Var] = []
        poured = {key: moulds.pour(ctx, mould, name_of(key), variables) for key, mould in carried.items()}
        head = entry.env | poured
        loop = make()
        finished, again = Label(loop), Label(loop, again=True)

        def one_pass(loop: ir.Loop = loop, finished: Label = finished, again: Label = again) -> None:
            frame.loops = leave or finished, again
            begin_pass(loop, finished)
            ctx.execute(node.body)
            again.jump(ctx)

        ctx.env, ctx.reachable = dict(head), True
        ctx.inside(loop.body, one_pass)
        edges = again.edges + finished.edges
        needed = dict(carried)
        for edge in edges:
            for key in edge.changed(head):
                outlives = key.born < since if isinstance(key, Record) else key in head
                if outlives and key not in needed and key != RESULT:
                    needed[key] = moulds.mould_of(ctx, entry.held(key), entry.env, since)
            _widen(ctx, needed, edge, since)
        if needed == carried:
            break
        carried, ctx.dead_read, ctx.operations = needed, dead_read, operations
        for label, count in zip(outer_labels, outer_edges, strict=True):
            del label.edges[count:]

    ctx.loop_moulds[memory_key] = {
        key[1]: moulds.transform(mould, _forget)
        for key, mould in carried.items()
        if isinstance(key, tuple) and key[0] is frame
    }
    for edge in edges:
        edge.assign(
            ctx, variables, [value for key, mould in carried.items() for value in edge.fill(ctx, key, mould)]
        )
    firsts = [value for key, mould in carried.items() for value in entry.fill(ctx, key, mould)]
    for var, value in zip(variables, firsts, strict=True):
        ctx.emit(ir.Declare(ctx.span, var, value or ir.constant(var.dtype, 0)))
    ctx.emit(loop)
    leaves_otherwise = [len(label.edges) for label in outer_labels] != outer_edges
    ctx.env, ctx.reachable = head, isinstance(loop, ir.For) or bool(finished.edges) or not leaves_otherwise
    ctx.may_fall_through |= not ctx.reachable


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
