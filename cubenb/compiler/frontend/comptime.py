"""`comptime(expression)`: ordinary Python, run while the kernel is compiled."""

from __future__ import annotations

import ast
import copy
from typing import Any

import numpy as np

from cubenb.compiler.frontend.calls import in_python
from cubenb.compiler.frontend.context import Context
from cubenb.compiler.frontend.names import captured, look_up
from cubenb.compiler.frontend.values import Closure, Record, is_comptime, rebuild_tuple
from cubenb.compiler.function import field_names
from cubenb.vocabulary.types import Vector


def evaluate_in_python(ctx: Context, node: ast.expr) -> Any:
    parts = list(ast.walk(node))
    own = {part.arg for part in parts if isinstance(part, ast.arg)}
    own |= {part.id for part in parts if isinstance(part, ast.Name) and not isinstance(part.ctx, ast.Load)}
    attributes = frozenset(part.attr for part in parts if isinstance(part, ast.Attribute))
    scope: dict[str, Any] = {}

    class Resolver(ast.NodeTransformer):
        """Puts in the values of names, and of what is comptime about run-time values, such as `len(order)`."""

        def visit(self, part: ast.AST) -> Any:
            root = _root(part)
            if root is None or root.id in own:
                return self.generic_visit(part)
            assert isinstance(part, ast.expr)
            outer, ctx.node = ctx.node, part
            value = _materialise(ctx, look_up(ctx, root.id))
            if part is not root and is_comptime(value):
                ctx.node = outer
                return self.generic_visit(part)
            value = value if part is root else _materialise(ctx, ctx.evaluate(part))
            if not is_comptime(value):
                fix = "Make it a Comptime parameter, or compute this outside comptime(...)."
                fix = "Define it outside the kernel." if isinstance(value, Closure) else fix
                raise ctx.error(f"{ast.unparse(part)} is known only at run time", fix)
            ctx.node = outer
            ctx.captures.watch_reachable(value, attributes)
            scope[name := f"comptime value {len(scope)}"] = value
            return ast.copy_location(ast.Name(name, ast.Load()), part)

    tree = ast.Expression(Resolver().visit(copy.deepcopy(node)))
    return captured(ctx, in_python(ctx, lambda: eval(compile(tree, ctx.frame.function.file, "eval"), scope)))


def _root(node: ast.AST) -> ast.Name | None:
    """The name at the start of a chain of attributes, subscripts, `len` and `type`."""
    match node:
        case ast.Name():
            return node
        case ast.Attribute() | ast.Subscript():
            return _root(node.value)
        case ast.Call(func=ast.Name(id="len" | "type" | "isinstance"), args=[first, *_]):
            return _root(first)
    return None


def _materialise(ctx: Context, value: Any) -> Any:
    """A record of comptime values as the Python object that it stands for."""
    if not isinstance(value, Record | tuple):
        return value
    items = [_materialise(ctx, item) for item in (ctx.items(value) if isinstance(value, Record) else value)]
    if isinstance(value, tuple):
        return rebuild_tuple(type(value), items)
    if not is_comptime(tuple(items)):
        return value
    if value.kind in (list, Vector):
        return items if value.kind is list else np.array(items)
    made = object.__new__(value.kind)
    for name, item in zip(field_names(value.kind), items, strict=True):
        object.__setattr__(made, name, item)
    return made
