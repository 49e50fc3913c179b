"""What the syntax alone says of a function's names: which are local, and which each loop carries."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterable

Names = frozenset[str]


class Scope:
    def __init__(self, names: Iterable[str], body: list[ast.stmt] | None = None) -> None:
        self._body = body or []
        self._seen: dict[ast.AST, tuple[Names, Names]] = {}
        self._enclosed: set[str] = set()
        self._outer: set[str] = set()
        self._live: dict[ast.stmt, Names] = {}
        self._exposed: dict[ast.stmt, Names] = {}
        assigned = [name for statement in self._body for name in self._names(statement)[1]]
        self.locals = frozenset([*names, *assigned]) - self._outer

    def assigned(self, loop: ast.For | ast.While) -> Names:
        return self._names(loop)[1]

    def live(self, loop: ast.For | ast.While) -> Names:
        """The names whose values, at the top of a loop or on leaving it, may still be read."""
        if not self._live:
            self._live_before(self._body, frozenset(), frozenset(), record=True)
        return self._live[loop] | self._enclosed | self._outer

    def _names(self, root: ast.AST) -> tuple[Names, Names]:
        """The names that a piece of syntax reads, and those that it assigns."""
        if root in self._seen:
            return self._seen[root]
        read: set[str] = set()
        assigned: set[str] = set()
        pending = [root]
        while pending:
            node = pending.pop()
            if isinstance(node, ast.Name):
                (read if isinstance(node.ctx, ast.Load) else assigned).add(node.id)
                continue
            match node:
                case ast.FunctionDef() | ast.Lambda():
                    self._enclosed.update(inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name))
                    assigned.update([node.name] if isinstance(node, ast.FunctionDef) else [])
                    continue
                case ast.comprehension():
                    pending += [node.iter, *node.ifs]
                    continue
                case ast.AugAssign(target=ast.Name(id=name)):
                    read.add(name)
                case ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)):
                    assigned.add(name)
                case ast.Nonlocal():
                    self._outer.update(node.names)
            pending += ast.iter_child_nodes(node)
        self._seen[root] = frozenset(read), frozenset(assigned)
        return self._seen[root]

    def _live_before(self, body: list[ast.stmt], live: Names, in_loop: Names, record: bool) -> Names:
        for statement in reversed(body):
            match statement:
                case ast.If():
                    after, live, rest = live, frozenset(), [statement]
                    while len(rest) == 1 and isinstance(arm := rest[0], ast.If):
                        live |= self._names(arm.test)[0] | self._live_before(arm.body, after, in_loop, record)
                        rest = arm.orelse  # type: ignore[assignment]
                    live |= self._live_before(list(rest), after, in_loop, record)
                case ast.Match():
                    for case in statement.cases:
                        live |= self._live_before(case.body, live, in_loop, record)
                    live |= self._names(statement)[0]
                case ast.For() | ast.While():
                    live |= self._exposed_by(statement) | self._live_before(
                        statement.orelse, live, in_loop, record
                    )
                    if record:
                        self._live[statement] = live
                        self._live_before(statement.body, live, live, record)
                    live |= self._names(statement.iter)[0] if isinstance(statement, ast.For) else frozenset()
                case ast.Break() | ast.Continue():
                    live = in_loop
                case ast.Assign():
                    surely = {target.id for target in statement.targets if isinstance(target, ast.Name)}
                    live = (live - surely) | self._names(statement)[0]
                case _:
                    live |= self._names(statement)[0]
        return live

    def _exposed_by(self, loop: ast.For | ast.While) -> Names:
        """The names that one pass may read before it assigns them."""
        if loop not in self._exposed:
            exposed = self._live_before(loop.body, frozenset(), frozenset(), record=False)
            read, assigned = self._names(loop.target if isinstance(loop, ast.For) else loop.test)
            self._exposed[loop] = (exposed - assigned if isinstance(loop, ast.For) else exposed) | read
        return self._exposed[loop]


def parameters_of(definition: ast.FunctionDef | ast.Lambda) -> list[ast.arg]:
    found = definition.args
    return [
        arg for arg in (*found.posonlyargs, *found.args, found.vararg, *found.kwonlyargs, found.kwarg) if arg
    ]


@functools.lru_cache(maxsize=256)
def scope_of(definition: ast.FunctionDef | ast.Lambda) -> Scope:
    body = definition.body if isinstance(definition, ast.FunctionDef) else [ast.Expr(definition.body)]
    return Scope((arg.arg for arg in parameters_of(definition)), list(body))
