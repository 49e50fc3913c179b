"""The targets of assignments, and the indices that they share with reads."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from cubenb.compiler.frontend import arrays
from cubenb.compiler.frontend.context import Context
from cubenb.compiler.frontend.iteration import of_length, unrolled
from cubenb.compiler.frontend.names import bind, look_up, mangled
from cubenb.compiler.frontend.objects import get_attribute, make_list, set_attribute
from cubenb.compiler.frontend.subscripts import assign_elements, get_item, set_item
from cubenb.compiler.frontend.values import FromEnd, View, is_vector


class Place(NamedTuple):
    """A target whose parts are evaluated already, so that `x[f()] += 1` calls `f` once."""

    get: Callable[[], Any]
    set: Callable[[Any], None]


def evaluate_index(ctx: Context, node: ast.expr) -> Any:
    match node:
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(distance))) if distance > 0:
            return FromEnd(distance)
        case ast.Tuple() if not any(isinstance(part, ast.Starred) for part in node.elts):
            return tuple(evaluate_index(ctx, part) for part in node.elts)
        case ast.Slice():
            start, stop = (part and evaluate_index(ctx, part) for part in (node.lower, node.upper))
            return slice(start, stop, node.step and ctx.evaluate(node.step))
    return ctx.evaluate(node)


def place_of(ctx: Context, node: ast.expr) -> Place:
    ctx.node = node
    match node:
        case ast.Name():
            return Place(partial(look_up, ctx, node.id), partial(bind, ctx, node.id))
        case ast.Attribute():
            owner, name = ctx.evaluate(node.value), mangled(ctx, node.attr)
            return Place(partial(get_attribute, ctx, owner, name), partial(set_attribute, ctx, owner, name))
    assert isinstance(node, ast.Subscript)
    element = _subscripted(ctx, node)
    if isinstance(element, View):
        return Place(partial(arrays.load, ctx, element), partial(assign_elements, ctx, element))
    return element


def _subscripted(ctx: Context, node: ast.Subscript) -> View | Place:
    """A part of an array, or the place of an item. Setting a lane of an array's vector stores the vector."""
    outer = _subscripted(ctx, node.value) if isinstance(node.value, ast.Subscript) else None
    if outer is None:
        owner = ctx.evaluate(node.value)
    else:
        owner = arrays.load(ctx, outer) if isinstance(outer, View) else ctx.required(outer.get())
    ctx.node = node
    index = evaluate_index(ctx, node.slice)
    if isinstance(owner, View):
        return arrays.narrow(ctx, owner, index)

    def set_and_store(value: Any) -> None:
        set_item(ctx, owner, index, value)
        if isinstance(outer, View) and is_vector(owner):
            arrays.store(ctx, outer, owner)

    return Place(partial(get_item, ctx, owner, index), set_and_store)


def assign(ctx: Context, target: ast.expr, value: Any) -> None:
    outer, ctx.node = ctx.node, target
    if isinstance(target, ast.Tuple | ast.List):
        stars = [place for place, part in enumerate(target.elts) if isinstance(part, ast.Starred)]
        value = ctx.required(value)
        items = unrolled(ctx, value if stars else of_length(ctx, value, len(target.elts)))
        shares = share_out(ctx, items, len(target.elts), stars[0] if stars else None)
        if shares is None:
            raise ctx.error(
                f"this unpacks into {len(target.elts)} names, but gets {len(items)}",
                "Give one name for each value.",
            )
        for part, item in zip(target.elts, shares, strict=True):
            assign(ctx, part.value if isinstance(part, ast.Starred) else part, item)
    else:
        place_of(ctx, target).set(value)
    ctx.node = outer


def share_out(ctx: Context, items: list[Any], count: int, star: int | None) -> list[Any] | None:
    """One value for each of `count` targets, the starred one getting a list; None if they don't fit."""
    if star is None or len(items) < count - 1:
        return items if len(items) == count else None
    end = star + len(items) - count + 1
    return [*items[:star], make_list(ctx, items[star:end]), *items[end:]]
