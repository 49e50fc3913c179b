"""The syntax of statements, apart from loops and `match`."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

from cubenb.compiler.frontend import arrays
from cubenb.compiler.frontend.annotations import conform
from cubenb.compiler.frontend.assignment import assign, place_of
from cubenb.compiler.frontend.calls import call
from cubenb.compiler.frontend.comptime import evaluate_in_python
from cubenb.compiler.frontend.context import Context, literal_text, syntax
from cubenb.compiler.frontend.expressions import OPERATORS, arm_condition, binary, closure, condition
from cubenb.compiler.frontend.flow import branch, first_of, nothing
from cubenb.compiler.frontend.iteration import unrolled
from cubenb.compiler.frontend.names import bind
from cubenb.compiler.frontend.objects import DUNDERS, make_list, own_method
from cubenb.compiler.frontend.text import fail_assertion
from cubenb.compiler.frontend.values import Bound, Record, kind_of
from cubenb.compiler.frontend.variants import dispatch
from cubenb.compiler.function import resolve_annotation

_UNSUPPORTED: dict[tuple[type, ...], tuple[str, str]] = {
    (ast.Try, ast.TryStar): ("a kernel can't catch exceptions", "Test for the case first, with `if`."),
    (ast.With, ast.AsyncWith): ("a kernel can't use `with`", "Use it around the launch instead."),
    (ast.Import, ast.ImportFrom): ("a kernel can't import", "Move the import above the kernel."),
    (ast.ClassDef,): ("a kernel can't define a class", "Move the class above the kernel."),
    (ast.Delete,): ("a kernel can't use `del`", "Leave it out: nothing needs freeing."),
    (ast.Yield, ast.YieldFrom): ("a kernel can't yield", "Return a tuple, or write the values to an array."),
    (ast.DictComp, ast.SetComp): (
        "a kernel has no dicts or sets at run time",
        "Use a list, or wrap it in comptime(...).",
    ),
}


class ReturnsValue(Exception):
    """Marks, as its cause, a SourceError for launching a function that is really a helper."""


@syntax(ast.AST)
def _unsupported(ctx: Context, node: ast.AST) -> None:
    known = (message for kinds, message in _UNSUPPORTED.items() if isinstance(node, kinds))
    raise ctx.error(
        *next(known, ("a kernel can't use this syntax", "Write it with assignments, `if` and loops."))
    )


@syntax(ast.Pass, ast.Nonlocal)
def _nothing(ctx: Context, node: ast.stmt) -> None:
    return None


@syntax(ast.Global)
def _global(ctx: Context, node: ast.Global) -> None:
    for name in node.names:
        if name in ctx.frame.scope.locals:
            raise ctx.error(f"a kernel can't assign to the global {name}", "Write results to a tensor.")


@syntax(ast.Expr)
def _expression(ctx: Context, node: ast.Expr) -> None:
    if isinstance(node.value, ast.BoolOp):
        condition(ctx, node.value)
        return
    value = ctx.evaluate(node.value, may_be_none=True)
    if isinstance(node.value, ast.Name) and callable(value):
        raise ctx.error(f"this names {node.value.id} without calling it", f"Write {node.value.id}().")


@syntax(ast.Assign)
def _assign(ctx: Context, node: ast.Assign) -> None:
    only_names = not any(isinstance(target, ast.Subscript) for target in node.targets)
    value = ctx.evaluate(node.value, may_be_none=only_names)
    for target in node.targets:
        assign(ctx, target, value)


@syntax(ast.AnnAssign)
def _annotated(ctx: Context, node: ast.AnnAssign) -> None:
    if node.value:
        value, annotation = ctx.evaluate(node.value), resolve_annotation(ctx.evaluate(node.annotation))
        assign(ctx, node.target, conform(ctx, value, annotation, ast.unparse(node.target)))


@syntax(ast.AugAssign)
def _augmented(ctx: Context, node: ast.AugAssign) -> None:
    place = place_of(ctx, node.target)
    old, value = ctx.required(place.get()), ctx.evaluate(node.value)
    ctx.node = node
    if kind_of(old) is list and isinstance(node.op, ast.Add | ast.Mult):
        if not isinstance(old, Record):
            raise arrays.read_only(ctx)
        more = make_list(ctx, unrolled(ctx, value)) if isinstance(node.op, ast.Add) else value
        ctx.change(old, ctx.items(binary(ctx, node.op, old, more)))
        return
    in_place = f"__i{DUNDERS[OPERATORS[type(node.op)]] if type(node.op) in OPERATORS else 'matmul'}__"

    def updated(old: Any) -> Any:
        method = own_method(ctx, old, in_place)
        return call(ctx, Bound(method, old), [value]) if method else binary(ctx, node.op, old, value)

    new = dispatch(ctx, old, updated)
    ctx.node = node.target
    place.set(new)


@syntax(ast.If)
def _if(ctx: Context, node: ast.If) -> None:
    arms: list[tuple[Callable[[], Any], Callable[[], Any]]] = []
    rest: list[ast.stmt] = [node]
    while len(rest) == 1 and isinstance(arm := rest[0], ast.If):
        arms.append((partial(arm_condition, ctx, arm.test), partial(ctx.execute, arm.body)))
        rest = arm.orelse
    first_of(ctx, arms, partial(ctx.execute, rest))


@syntax(ast.Return)
def _return(ctx: Context, node: ast.Return) -> None:
    frame, value = ctx.frame, node.value and ctx.evaluate(node.value, may_be_none=True)
    if value is not None and not frame.path and not ctx.is_routine:
        raise ctx.error(
            f"{frame.name} is launched, so it can't return a value", "Write the result to a tensor argument."
        ) from ReturnsValue()
    assert frame.exit
    result = value if value is None else conform(ctx, value, frame.result_type, "the result")
    frame.exit.jump(ctx, result)


@syntax(ast.FunctionDef)
def _function(ctx: Context, node: ast.FunctionDef) -> None:
    decorators = [ctx.evaluate(decorator) for decorator in node.decorator_list]
    function = closure(ctx, node)
    for decorator in reversed(decorators):
        if getattr(decorator, "__name__", "") != "cube":
            function = call(ctx, decorator, [function])
    bind(ctx, node.name, function)


@syntax(ast.Assert)
def _assert(ctx: Context, node: ast.Assert) -> None:
    if isinstance(node.test, ast.Tuple) and node.test.elts:
        raise ctx.error("a tuple is always true, so this can't fail", "Remove the parentheses.", node.test)
    holds = condition(ctx, node.test)
    fix = "Correct the inputs or the assertion."
    if node.msg is None:
        ctx.check(holds, "assertion", literal_text(f"{ast.unparse(node.test)} is false"), fix)
    elif isinstance(node.msg, ast.Constant):
        ctx.check(holds, "assertion", literal_text(str(node.msg.value)), fix)
    else:
        message = node.msg
        branch(ctx, holds, nothing, lambda: fail_assertion(ctx, ctx.evaluate(message), fix))


@syntax(ast.Raise)
def _raise(ctx: Context, node: ast.Raise) -> None:
    if ctx.nesting or node.exc is None or (ctx.frame.exit and ctx.frame.exit.edges):
        raise ctx.error("a kernel can't raise at run time", 'Write `assert condition, "message"`.')
    error = evaluate_in_python(ctx, node.exc)
    reason = error.__name__ if isinstance(error, type) else f"{type(error).__name__}: {error}"
    raise ctx.error(reason, "Change the arguments that lead to this `raise`.")
