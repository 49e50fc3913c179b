"""`comptime(expression)`: ordinary Python, run while the kernel is compiled."""

from __future__ import annotations

import ast
import copy
import warnings
from typing import Any

from cubenb.compiler.frontend.calls import as_python
from cubenb.compiler.frontend.context import Context, in_python
from cubenb.compiler.frontend.names import captured, look_up
from cubenb.compiler.frontend.values import Closure, is_comptime
from cubenb.compiler.source import SYNTAX_LOCK


def evaluate_in_python(ctx: Context, node: ast.expr) -> Any:
    parts = list(ast.walk(node))
    own = {part.arg for part in parts if isinstance(part, ast.arg)}
    own |= {part.id for part in parts if isinstance(part, ast.Name) and not isinstance(part.ctx, ast.Load)}
    attributes = frozenset(part.attr for part in parts if isinstance(part, ast.Attribute))
    scope: dict[str, Any] = {}

    class Resolver(ast.NodeTransformer):
        """Puts in the values of names, and what is comptime about run-time values, such as `t.ndim`."""

        def visit(self, part: ast.AST) -> Any:
            root = _root(part)
            if root is None or root.id in own:
                return self.generic_visit(part)
            assert isinstance(part, ast.expr)
            outer, ctx.node = ctx.node, part
            value = as_python(ctx, look_up(ctx, root.id))
            if part is not root and is_comptime(value):
                ctx.node = outer
                return self.generic_visit(part)
            value = value if part is root else as_python(ctx, ctx.evaluate(part))
            if not is_comptime(value):
                fix = "Make it a Comptime parameter, or compute this outside comptime(...)."
                fix = "Define it outside the kernel." if isinstance(value, Closure) else fix
                raise ctx.error(f"{ast.unparse(part)} is known only at run time", fix)
            ctx.node = outer
            ctx.captures.watch_reachable(value, attributes)
            scope[name := f"comptime value {len(scope)}"] = value
            return ast.copy_location(ast.Name(name, ast.Load()), part)

    tree = ast.Expression(Resolver().visit(copy.deepcopy(node)))
    with SYNTAX_LOCK, warnings.catch_warnings(action="ignore"):
        code = in_python(ctx, compile, tree, ctx.frame.function.file, "eval")
    return captured(ctx, in_python(ctx, eval, code, scope))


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
