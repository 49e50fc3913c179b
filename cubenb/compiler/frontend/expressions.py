"""The syntax of expressions."""

from __future__ import annotations

import ast
import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any

from cubenb import vocabulary
from cubenb.compiler.frontend.arithmetic import apply, truth
from cubenb.compiler.frontend.assignment import assign, evaluate_index
from cubenb.compiler.frontend.calls import call, close_frame, in_python
from cubenb.compiler.frontend.comptime import evaluate_in_python
from cubenb.compiler.frontend.context import Context, syntax
from cubenb.compiler.frontend.flow import all_of, branch, first_of, value_of
from cubenb.compiler.frontend.generators import FOLDS, fold_function
from cubenb.compiler.frontend.intrinsics import TAKES_INDEX
from cubenb.compiler.frontend.iteration import unrolled
from cubenb.compiler.frontend.names import bind, look_up
from cubenb.compiler.frontend.objects import (
    bounded,
    equals,
    get_attribute,
    get_item,
    make_list,
    operate,
    own_method,
)
from cubenb.compiler.frontend.scopes import Scope, parameters_of
from cubenb.compiler.frontend.values import Bound, Closure, Member, Range, Scalar, is_comptime, is_number
from cubenb.compiler.function import resolve_annotation

OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
    ast.Pow: "power",
    ast.BitAnd: "bitwise_and",
    ast.BitOr: "bitwise_or",
    ast.BitXor: "bitwise_xor",
    ast.LShift: "left_shift",
    ast.RShift: "right_shift",
    ast.USub: "negative",
    ast.Invert: "invert",
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
}


def condition(ctx: Context, node: ast.expr) -> Scalar | bool:
    """An expression of which only the truth matters."""
    outer, ctx.node = ctx.node, node
    if isinstance(node, ast.BoolOp):
        result = all_of(
            ctx, [partial(condition, ctx, part) for part in node.values], isinstance(node.op, ast.Or)
        )
    else:
        value = ctx.evaluate(node)
        method = own_method(ctx, value, "__bool__")
        result = truth(ctx, call(ctx, Bound(method, value), []) if method else value)
    ctx.node = outer
    return result


def binary(ctx: Context, operator: ast.operator, left: Any, right: Any) -> Any:
    if isinstance(operator, ast.MatMult):
        return call(ctx, vocabulary.dot, [left, right])
    return operate(ctx, OPERATORS[type(operator)], left, right)


@syntax(ast.Constant)
def _constant(ctx: Context, node: ast.Constant) -> Any:
    return node.value


@syntax(ast.Name)
def _name(ctx: Context, node: ast.Name) -> Any:
    return look_up(ctx, node.id)


@syntax(ast.NamedExpr)
def _named(ctx: Context, node: ast.NamedExpr) -> Any:
    bind(ctx, node.target.id, value := ctx.evaluate(node.value))
    return value


@syntax(ast.Attribute)
def _attribute(ctx: Context, node: ast.Attribute) -> Any:
    return get_attribute(ctx, ctx.evaluate(node.value), node.attr)


@syntax(ast.Subscript)
def _subscript(ctx: Context, node: ast.Subscript) -> Any:
    return get_item(ctx, ctx.evaluate(node.value), evaluate_index(ctx, node.slice))


@syntax(ast.BinOp)
def _binary(ctx: Context, node: ast.BinOp) -> Any:
    chain = [node]  # A long sum leans left, too far to recurse into.
    while isinstance(chain[-1].left, ast.BinOp):
        chain.append(chain[-1].left)
    value = ctx.evaluate(chain[-1].left)
    for ctx.node in reversed(chain):
        value = binary(ctx, ctx.node.op, value, ctx.evaluate(ctx.node.right))
    return value


@syntax(ast.UnaryOp)
def _unary(ctx: Context, node: ast.UnaryOp) -> Any:
    if isinstance(node.op, ast.Not):
        return apply(ctx, "invert", condition(ctx, node.operand))
    value = ctx.evaluate(node.operand)
    return (
        apply(ctx, "multiply", value, 1)
        if isinstance(node.op, ast.UAdd)
        else operate(ctx, OPERATORS[type(node.op)], value)
    )


@syntax(ast.BoolOp)
def _boolean(ctx: Context, node: ast.BoolOp) -> Any:
    value = ctx.evaluate(node.values[0])
    for part in node.values[1:]:
        test = truth(ctx, value)
        arms = (partial(ctx.evaluate, part), partial(lambda kept: kept, test if _is_bool(value) else value))
        value = value_of(
            ctx, branch(ctx, test, *(arms if isinstance(node.op, ast.And) else arms[::-1]), speculate=True)
        )
    return value


def _is_bool(value: Any) -> bool:
    return isinstance(value, Scalar) and value.value.dtype.kind == "b"


@syntax(ast.IfExp)
def _conditional(ctx: Context, node: ast.IfExp) -> Any:
    arms: list[tuple[Callable[[], Any], Callable[[], Any]]] = []
    rest: ast.expr = node
    while isinstance(rest, ast.IfExp):
        arms.append((partial(condition, ctx, rest.test), partial(ctx.evaluate, rest.body)))
        rest = rest.orelse
    return value_of(ctx, first_of(ctx, arms, partial(ctx.evaluate, rest), speculate=True))


@syntax(ast.Compare)
def _comparison(ctx: Context, node: ast.Compare) -> Any:
    def from_link(place: int, left: Any) -> Any:
        right = ctx.evaluate(node.comparators[place])
        result = _compare(ctx, node.ops[place], left, right)
        if place + 1 == len(node.ops):
            return result
        rest = partial(from_link, place + 1, right)
        return value_of(ctx, branch(ctx, truth(ctx, result), rest, lambda: False, speculate=True))

    return from_link(0, ctx.evaluate(node.left))


def _compare(ctx: Context, operator: ast.cmpop, left: Any, right: Any) -> Any:
    if type(operator) in OPERATORS:
        return operate(ctx, OPERATORS[type(operator)], left, right)
    result = (
        _identical(ctx, left, right)
        if isinstance(operator, ast.Is | ast.IsNot)
        else _contains(ctx, right, left)
    )
    return apply(ctx, "invert", result) if isinstance(operator, ast.IsNot | ast.NotIn) else result


def _identical(ctx: Context, left: Any, right: Any) -> Any:
    if isinstance(left, Member) or isinstance(right, Member):
        return equals(ctx, left, right)
    if is_comptime((left, right)) or any(is_comptime(side) and not is_number(side) for side in (left, right)):
        return left is right
    raise ctx.error("`is` can't compare run-time values", "Use ==.")


def _contains(ctx: Context, container: Any, item: Any) -> Any:
    if is_comptime((container, item)):
        return in_python(ctx, lambda: item in container)
    if isinstance(container, range | Range) and isinstance(container.step, int):
        do = partial(apply, ctx)
        from_start, to_stop = ("greater_equal", "less") if container.step > 0 else ("less_equal", "greater")
        inside = do("bitwise_and", do(from_start, item, container.start), do(to_stop, item, container.stop))
        on_step = do(
            "equal",
            do("remainder", item, abs(container.step)),
            do("remainder", container.start, abs(container.step)),
        )
        return do("bitwise_and", inside, on_step)
    return all_of(
        ctx, [partial(equals, ctx, item, other) for other in unrolled(ctx, container)], stop_at=True
    )


def _spread(ctx: Context, nodes: list[ast.expr]) -> list[Any]:
    items: list[Any] = []
    for node in nodes:
        items += (
            unrolled(ctx, ctx.evaluate(node.value)) if isinstance(node, ast.Starred) else [ctx.evaluate(node)]
        )
    return bounded(ctx, items)


@syntax(ast.Tuple, ast.List)
def _display(ctx: Context, node: ast.Tuple | ast.List) -> Any:
    items = _spread(ctx, node.elts)
    return tuple(items) if isinstance(node, ast.Tuple) else make_list(ctx, items)


@syntax(ast.Set, ast.Dict)
def _mapping(ctx: Context, node: ast.Set | ast.Dict) -> Any:
    if isinstance(node, ast.Set):
        items = tuple(_spread(ctx, node.elts))
        if is_comptime(items):
            return in_python(ctx, frozenset, items)
    elif None not in node.keys:
        pairs = tuple(
            (ctx.evaluate(key), ctx.evaluate(value))
            for key, value in zip(node.keys, node.values, strict=True)
            if key
        )
        if pairs and is_comptime(pairs):
            return in_python(ctx, dict, pairs)
    raise ctx.error(
        "a kernel has no dicts or sets at run time",
        "Use a tuple, a dataclass, or an array indexed by the key.",
    )


@syntax(ast.ListComp, ast.GeneratorExp)
def _comprehension(ctx: Context, node: ast.ListComp | ast.GeneratorExp) -> Any:
    outer, first = ctx.frame, unrolled(ctx, ctx.evaluate(node.generators[0].iter))
    names = [
        inner.id for part in node.generators for inner in ast.walk(part.target) if isinstance(inner, ast.Name)
    ]
    frame = ctx.frame = dataclasses.replace(outer, scope=Scope(names), parent=outer, has_closures=False)
    found: list[Any] = []

    def generate(level: int) -> None:
        if level == len(node.generators):
            frame.path = (*outer.path, (node, len(found)))
            bounded(ctx, found).append(ctx.evaluate(node.elt))
            return
        part = node.generators[level]
        for item in unrolled(ctx, ctx.evaluate(part.iter)) if level else first:
            assign(ctx, part.target, item)
            keep = all_of(ctx, [partial(condition, ctx, test) for test in part.ifs])
            if isinstance(keep, Scalar):
                raise ctx.error(
                    "a comprehension's `if` must be comptime",
                    "Write a `for` loop, or `x if c else 0`.",
                    part.ifs[0],
                )
            if keep:
                generate(level + 1)

    generate(0)
    ctx.frame = outer
    close_frame(ctx, frame)
    return make_list(ctx, found)


@syntax(ast.Lambda)
def closure(ctx: Context, node: ast.Lambda | ast.FunctionDef) -> Closure:
    declared = node.args
    defaulted = [*declared.posonlyargs, *declared.args][::-1][: len(declared.defaults)][
        ::-1
    ] + declared.kwonlyargs
    given = zip(defaulted, [*declared.defaults, *declared.kw_defaults], strict=True)
    defaults = {arg.arg: ctx.evaluate(default) for arg, default in given if default}
    notes = {arg.arg: arg.annotation for arg in parameters_of(node)} | {
        "return": getattr(node, "returns", None)
    }
    annotations = {name: resolve_annotation(ctx.evaluate(note)) for name, note in notes.items() if note}
    frame = ctx.frame
    while frame.parent and not frame.has_closures:
        frame.has_closures, frame = True, frame.parent
    frame.has_closures = True
    return Closure(node, ctx.frame, defaults, annotations)


def _fold(ctx: Context, callee: Any, node: ast.Call) -> Any:
    """`sum`, `any` or `all` of a generator, as the loop that it stands for: lazy, and of any length."""
    generator = node.args[0]
    if node.keywords or len(node.args) > (2 if callee is sum else 1):
        return None
    start = ctx.evaluate(node.args[1]) if len(node.args) > 1 else 0
    return call(ctx, Closure(fold_function(callee, generator), ctx.frame, {}, {}), [start])


@syntax(ast.Call)
def _call(ctx: Context, node: ast.Call) -> Any:
    callee = ctx.evaluate(node.func)
    if callee is vocabulary.comptime and len(node.args) == 1:
        return evaluate_in_python(ctx, node.args[0])
    if (
        any(callee is function for function in FOLDS)
        and node.args
        and isinstance(node.args[0], ast.GeneratorExp)
    ):
        if (folded := _fold(ctx, callee, node)) is not None:
            return folded
    takes_index = any(callee is function for function in TAKES_INDEX)
    if takes_index and len(node.args) > 1 and not any(isinstance(arg, ast.Starred) for arg in node.args):
        args = [ctx.evaluate(node.args[0]), evaluate_index(ctx, node.args[1]), *_spread(ctx, node.args[2:])]
    else:
        args = _spread(ctx, node.args)
    if any(keyword.arg is None for keyword in node.keywords):
        raise ctx.error("a kernel can't pass ** arguments", "Name each keyword argument.")
    return call(
        ctx, callee, args, {keyword.arg or "": ctx.evaluate(keyword.value) for keyword in node.keywords}
    )
