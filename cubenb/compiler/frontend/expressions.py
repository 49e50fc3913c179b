"""The syntax of expressions."""

from __future__ import annotations

import ast
import dataclasses
from collections.abc import Callable
from functools import partial
from operator import contains, pos
from typing import Any

from cubenb import vocabulary
from cubenb.compiler.frontend import arrays
from cubenb.compiler.frontend.arithmetic import apply, truth
from cubenb.compiler.frontend.assignment import assign, evaluate_index
from cubenb.compiler.frontend.calls import call, close_frame, handler_of
from cubenb.compiler.frontend.comptime import evaluate_in_python
from cubenb.compiler.frontend.context import Context, Frame, in_python, on_captured, syntax
from cubenb.compiler.frontend.flow import all_of, branch, first_of, given, value_of
from cubenb.compiler.frontend.generators import FOLDS, fold_function
from cubenb.compiler.frontend.intrinsics import TAKES_INDEX
from cubenb.compiler.frontend.iteration import as_stream, fixed_stream, unrolled, wants_loop
from cubenb.compiler.frontend.names import bind, look_up, mangled
from cubenb.compiler.frontend.objects import (
    bounded,
    compare_or_none,
    equals,
    get_attribute,
    make_list,
    operate,
    overload,
    own_method,
    same_object,
    truth_of,
)
from cubenb.compiler.frontend.prelude import folds
from cubenb.compiler.frontend.scopes import Scope, parameters_of
from cubenb.compiler.frontend.subscripts import get_item
from cubenb.compiler.frontend.values import (
    Bound,
    Closure,
    Keywords,
    Member,
    OrNone,
    Range,
    Record,
    Scalar,
    Stream,
    Variant,
    View,
    is_comptime,
    is_number,
)
from cubenb.compiler.frontend.variants import dispatch_all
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
        parts = [partial(condition, ctx, part) for part in node.values]
        result = all_of(ctx, parts, stop_at=isinstance(node.op, ast.Or))
    else:
        result = truth_of(ctx, ctx.evaluate(node, may_be_none=True))
    ctx.node = outer
    return result


def arm_condition(ctx: Context, test: ast.expr) -> Scalar | bool:
    """A condition, which stays the current place so that the branch is blamed on it."""
    ctx.node = test
    return condition(ctx, test)


def binary(ctx: Context, operator: ast.operator, left: Any, right: Any) -> Any:
    if isinstance(operator, ast.MatMult):
        bound = overload(ctx, "matmul", left, right)
        return bound() if bound else call(ctx, vocabulary.dot, [left, right])
    return operate(ctx, OPERATORS[type(operator)], left, right)


@syntax(ast.Constant)
def _constant(ctx: Context, node: ast.Constant) -> Any:
    return node.value


@syntax(ast.Name)
def _name(ctx: Context, node: ast.Name) -> Any:
    return look_up(ctx, node.id)


@syntax(ast.NamedExpr)
def _named(ctx: Context, node: ast.NamedExpr) -> Any:
    bind(ctx, node.target.id, value := ctx.evaluate(node.value, may_be_none=True))
    return value


@syntax(ast.Attribute)
def _attribute(ctx: Context, node: ast.Attribute) -> Any:
    return get_attribute(ctx, ctx.evaluate(node.value), mangled(ctx, node.attr))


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
    if isinstance(node.op, ast.UAdd):
        return call(ctx, pos, [value])
    return operate(ctx, OPERATORS[type(node.op)], value)


@syntax(ast.BoolOp)
def _boolean(ctx: Context, node: ast.BoolOp) -> Any:
    value = ctx.evaluate(node.values[0], may_be_none=True)
    for part in node.values[1:]:
        test = truth_of(ctx, value)
        if isinstance(value, OrNone) and isinstance(node.op, ast.Or):
            value = value.value
        go_on, stop = partial(ctx.evaluate, part, True), given(test if _is_bool(value) else value)
        then, otherwise = (go_on, stop) if isinstance(node.op, ast.And) else (stop, go_on)
        value = value_of(ctx, branch(ctx, test, then, otherwise, speculate=True))
    return value


def _is_bool(value: Any) -> bool:
    return isinstance(value, Scalar) and value.value.dtype.kind == "b"


@syntax(ast.IfExp)
def _conditional(ctx: Context, node: ast.IfExp) -> Any:
    arms: list[tuple[Callable[[], Any], Callable[[], Any]]] = []
    rest: ast.expr = node
    while isinstance(rest, ast.IfExp):
        arms.append((partial(condition, ctx, rest.test), partial(ctx.evaluate, rest.body, True)))
        rest = rest.orelse
    return value_of(ctx, first_of(ctx, arms, partial(ctx.evaluate, rest, True), speculate=True))


@syntax(ast.Compare)
def _comparison(ctx: Context, node: ast.Compare) -> Any:
    may_be_none = not any(isinstance(operator, ast.Lt | ast.LtE | ast.Gt | ast.GtE) for operator in node.ops)

    def from_link(place: int, left: Any) -> Any:
        right = ctx.evaluate(node.comparators[place], may_be_none)
        result = _compare(ctx, node.ops[place], left, right)
        if place + 1 == len(node.ops):
            return result
        rest = partial(from_link, place + 1, right)
        return value_of(ctx, branch(ctx, truth(ctx, result), rest, lambda: False, speculate=True))

    return from_link(0, ctx.evaluate(node.left, may_be_none))


def _compare(ctx: Context, operator: ast.cmpop, left: Any, right: Any) -> Any:
    if type(operator) in OPERATORS:
        return operate(ctx, OPERATORS[type(operator)], left, right)
    if isinstance(operator, ast.Is | ast.IsNot):
        result = _identical(ctx, left, right)
    else:
        result = _contains(ctx, ctx.required(right), left)
    return apply(ctx, "invert", result) if isinstance(operator, ast.IsNot | ast.NotIn) else result


def _identical(ctx: Context, left: Any, right: Any) -> Any:
    if isinstance(left, OrNone) or isinstance(right, OrNone):
        return compare_or_none(ctx, _identical, left, right)
    if isinstance(left, Member) or isinstance(right, Member):
        return equals(ctx, left, right)
    if Variant in (type(left), type(right)):
        return left is right or dispatch_all(ctx, partial(_identical, ctx), left, right)
    if all(isinstance(side, Record) or is_comptime(side) for side in (left, right)):
        return same_object(ctx, left, right)
    if any(is_comptime(side) and not is_number(side) for side in (left, right)):
        return False
    raise ctx.error("`is` can't compare run-time values", "Use ==.")


def _contains(ctx: Context, container: Any, item: Any) -> Any:
    if is_comptime((container, item)):
        if isinstance(container, range) and not isinstance(item, int):  # Python would try every number.
            return is_number(item) and item % 1 == 0 and int(item) in container
        return on_captured(ctx, contains, container, item)
    if method := own_method(ctx, container, "__contains__"):
        return truth(ctx, call(ctx, Bound(method, container), [item]))
    if isinstance(container, range | Range) and isinstance(container.step, int):
        do = partial(apply, ctx)
        from_start, to_stop = ("greater_equal", "less") if container.step > 0 else ("less_equal", "greater")
        inside = do("bitwise_and", do(from_start, item, container.start), do(to_stop, item, container.stop))
        places = [do("remainder", value, abs(container.step)) for value in (item, container.start)]
        return do("bitwise_and", inside, do("equal", *places))
    if wants_loop(container):
        items = arrays.flat(ctx, container) if isinstance(container, View) else container
        return call(ctx, Bound(folds.contains, items), [item])
    tests = [partial(equals, ctx, item, other) for other in unrolled(ctx, container)]
    return all_of(ctx, tests, stop_at=True)


def _spread(ctx: Context, nodes: list[ast.expr], may_be_none: bool = False) -> list[Any]:
    items: list[Any] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            items += unrolled(ctx, ctx.evaluate(node.value))
        else:
            items.append(ctx.evaluate(node, may_be_none))
    return bounded(ctx, items)


@syntax(ast.Tuple, ast.List)
def _display(ctx: Context, node: ast.Tuple | ast.List) -> Any:
    items = _spread(ctx, node.elts, may_be_none=True)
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


def _comprehension_frame(outer: Frame, node: ast.ListComp | ast.GeneratorExp) -> Frame:
    targets = (inner for part in node.generators for inner in ast.walk(part.target))
    scope = Scope(target.id for target in targets if isinstance(target, ast.Name))
    return dataclasses.replace(outer, scope=scope, parent=outer, has_closures=False)


@syntax(ast.GeneratorExp)
def _generator(ctx: Context, node: ast.GeneratorExp) -> Stream:
    """With one plain `for`, each item is computed when it is asked for. Otherwise all are, at once."""
    (part, *others), outer = node.generators, ctx.frame
    if others or part.ifs:
        return as_stream(ctx, _comprehension(ctx, node))
    source = as_stream(ctx, ctx.evaluate(part.iter))
    _keep_names(outer)

    def item(place: Any) -> Any:
        value, reader = source.item(place), ctx.frame
        frame = ctx.frame = _comprehension_frame(outer, node)
        frame.path = (*reader.path, (node, place if isinstance(place, int) else None))
        assign(ctx, part.target, value)
        value, ctx.frame = ctx.evaluate(node.elt), reader
        close_frame(ctx, frame)
        return value

    return Stream(source.length, item, source.unrolls)


@syntax(ast.ListComp)
def _comprehension(ctx: Context, node: ast.ListComp | ast.GeneratorExp) -> Any:
    outer, first = ctx.frame, ctx.evaluate(node.generators[0].iter)
    frame = ctx.frame = _comprehension_frame(outer, node)
    found: list[Any] = []

    def generate(level: int) -> None:
        if level == len(node.generators):
            frame.path = (*outer.path, (node, len(found)))
            found.append(ctx.evaluate(node.elt))
            bounded(ctx, range(len(found)))
            return
        part = node.generators[level]
        items = fixed_stream(ctx, ctx.evaluate(part.iter) if level else first)
        for place in range(items.length):
            assign(ctx, part.target, items.item(place))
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
    positional = [*declared.posonlyargs, *declared.args]
    defaulted = positional[len(positional) - len(declared.defaults) :] + declared.kwonlyargs
    pairs = zip(defaulted, [*declared.defaults, *declared.kw_defaults], strict=True)
    defaults = {arg.arg: ctx.evaluate(default) for arg, default in pairs if default}
    notes = {arg.arg: arg.annotation for arg in parameters_of(node)}
    notes["return"] = getattr(node, "returns", None)
    annotations = {name: resolve_annotation(ctx.evaluate(note)) for name, note in notes.items() if note}
    _keep_names(ctx.frame)
    return Closure(node, ctx.frame, defaults, annotations)


def _keep_names(frame: Frame | None) -> None:
    """Let a frame's names, and those that it can see, outlive it."""
    while frame:
        frame.has_closures, frame = True, frame.parent


def _fold(ctx: Context, callee: Any, generator: ast.GeneratorExp, starts: list[ast.expr]) -> Any:
    """`sum` or the like of a generator, as the loop that it stands for: lazy, and of any length."""
    function = fold_function(callee, generator)
    defaults = {arg.arg: int(callee is not sum) for arg in function.args.args[1:]}
    args = [ctx.evaluate(part) for part in (generator.generators[0].iter, *starts)]
    return call(ctx, Closure(function, ctx.frame, defaults, {}), args)


@syntax(ast.Call)
def _call(ctx: Context, node: ast.Call) -> Any:
    callee, given_args = ctx.evaluate(node.func), node.args
    if callee is vocabulary.comptime:
        if len(given_args) != 1 or node.keywords or isinstance(given_args[0], ast.Starred):
            raise ctx.error("comptime() takes one expression", "Write it as in comptime(2 * TILE).")
        return evaluate_in_python(ctx, given_args[0])
    is_builtin = handler_of(callee) is not None and not any(isinstance(a, ast.Starred) for a in given_args)
    if is_builtin and callee in FOLDS and given_args and isinstance(given_args[0], ast.GeneratorExp):
        if not node.keywords and len(given_args) <= (2 if callee in (sum, next) else 1):
            return _fold(ctx, callee, given_args[0], given_args[1:])
    if is_builtin and callee in TAKES_INDEX and len(given_args) > 1:
        args = [
            ctx.evaluate(given_args[0]),
            evaluate_index(ctx, given_args[1]),
            *_spread(ctx, given_args[2:]),
        ]
    else:
        args = _spread(ctx, given_args, may_be_none=callee is print or handler_of(callee) is None)
    return call(ctx, callee, args, _keywords(ctx, node.keywords))


def _keywords(ctx: Context, keywords: list[ast.keyword]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for keyword in keywords:
        value = ctx.evaluate(keyword.value)
        more = {keyword.arg: value} if keyword.arg else value.named if isinstance(value, Keywords) else value
        if not isinstance(more, dict) or not all(type(key) is str and key not in found for key in more):
            raise ctx.error("** takes a comptime dict of new names", "Name each argument.", keyword.value)
        found |= more
    return found
