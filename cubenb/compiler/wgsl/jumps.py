"""Turning jumps into what WGSL has: `break` and `continue` of the innermost loop, `else`, and flags.

Drivers nest whatever follows a conditional jump, and miscompile deep nests. So only the first few jumps keep
their natural form; the rest set a flag, which sibling `if`s test.
"""

from __future__ import annotations

import dataclasses
from collections import Counter

from cubenb.compiler import ir
from cubenb.compiler.operations import OPERATIONS
from cubenb.dtypes import BOOL
from cubenb.errors import Span

MAX_NATURAL_JUMPS = 8

Exit = tuple[ir.Block, bool]
"""A jump's target, and whether it starts the next pass."""


class Lowering:
    def __init__(self, body: ir.Body) -> None:
        self.jumps = Counter(
            statement.target for statement in ir.walk(body) if isinstance(statement, ir.Jump)
        )
        self.flags: dict[Exit, ir.Var] = {}

    def lower(
        self, body: ir.Body, tail: frozenset[Exit], loop: ir.Loop | None, depth: int
    ) -> tuple[ir.Body, list[Exit]]:
        """A copy of a body, and the flags that it may set. Falling off its end takes each exit in `tail`."""
        done: ir.Body = []
        escapes: list[Exit] = []
        into = done
        for place, statement in enumerate(body):
            is_last = place == len(body) - 1
            if not is_last and isinstance(statement, ir.If) and depth < MAX_NATURAL_JUMPS:
                leaves = [bool(arm) and self._falls_off(arm[-1], tail, loop) for arm in statement.bodies()]
                if any(leaves):
                    arms = [
                        arm if left else arm + body[place + 1 :]
                        for arm, left in zip(statement.bodies(), leaves, strict=True)
                    ]
                    statement, is_last, depth = (
                        ir.If(statement.span, statement.condition, *arms),
                        True,
                        depth + 1,
                    )
            lowered, raised = self._statement(statement, tail if is_last else frozenset(), loop, depth)
            into += lowered
            escapes += [escape for escape in raised if escape not in escapes]
            if is_last:
                break
            if raised:
                into = []
                done += self._when(escapes, body[place + 1].span, [], into)
        return done, escapes

    def _is_natural(self, jump: ir.Jump, loop: ir.Loop | None) -> bool:
        return jump.target is loop and self.jumps[jump.target] <= MAX_NATURAL_JUMPS

    def _falls_off(self, statement: ir.Statement, tail: frozenset[Exit], loop: ir.Loop | None) -> bool:
        return (
            isinstance(statement, ir.Jump)
            and (statement.target, statement.again) in tail
            and not self._is_natural(statement, loop)
        )

    def _statement(
        self, statement: ir.Statement, tail: frozenset[Exit], loop: ir.Loop | None, depth: int
    ) -> tuple[ir.Body, list[Exit]]:
        match statement:
            case ir.Jump(target=target, again=again):
                if (target, again) in tail:
                    return [], []
                if self._is_natural(statement, loop):
                    return [statement], []
                name = "skipped" if again else "stopped" if isinstance(target, ir.Loop) else "done"
                flag = self.flags.setdefault((target, again), ir.Var(BOOL, name=name))
                return [ir.Assign(statement.span, (flag,), (ir.constant(BOOL, True),))], [(target, again)]
            case ir.If():
                (then, first), (otherwise, second) = (
                    self.lower(arm, tail, loop, depth) for arm in statement.bodies()
                )
                return [ir.If(statement.span, statement.condition, then, otherwise)], first + second
            case ir.Loop():
                body, escapes = self.lower(statement.body, frozenset({(statement, True)}), statement, depth)
                escapes = [escape for escape in escapes if escape != (statement, True)]
                if escapes:
                    body += self._when(escapes, statement.span, [ir.Jump(statement.span, statement)], [])
                body = [dataclasses.replace(statement, body=self._declare((statement, True)) + body)]
            case ir.Block():
                body, escapes = self.lower(statement.body, tail | {(statement, False)}, loop, depth)
            case _:
                return [statement], []
        return self._declare((statement, False)) + body, [
            escape for escape in escapes if escape[0] is not statement
        ]

    def _declare(self, escape: Exit) -> ir.Body:
        return (
            [ir.Declare(escape[0].span, self.flags[escape], ir.constant(BOOL, False))]
            if escape in self.flags
            else []
        )

    def _when(self, escapes: list[Exit], span: Span, then: ir.Body, otherwise: ir.Body) -> ir.Body:
        """Branch on whether any of some flags is set."""
        body: ir.Body = []
        condition: ir.Value = self.flags[escapes[0]]
        for escape in escapes[1:]:
            body.append(
                ir.Compute(
                    span, either := ir.Temp(BOOL), OPERATIONS["bitwise_or"], (condition, self.flags[escape])
                )
            )
            condition = either
        return [*body, ir.If(span, condition, then, otherwise)]


def lower_jumps(block: ir.Block) -> ir.Body:
    """A copy of a block's body with no `Block` in it, and no jump but to the innermost loop."""
    return Lowering(block.body).lower([block], frozenset(), None, 0)[0]


def out_of_scope(body: ir.Body) -> list[ir.Value | ir.Array]:
    """What is made in one of the sibling `if`s and used in a later one, and so must be declared above."""
    closed: set[ir.Value | ir.Array] = set()
    found: dict[ir.Value | ir.Array, None] = {}

    def visit(body: ir.Body) -> None:
        made: list[ir.Value | ir.Array] = []
        for statement in body:
            used = [
                *statement.operands(),
                *getattr(statement, "targets", ()),
                getattr(statement, "array", None),
            ]
            found.update((value, None) for value in used if value in closed)
            made += [statement.array] if isinstance(statement, ir.Allocate) else statement.defines()
            for inner in statement.bodies():
                visit(inner)
        closed.update(made)

    visit(body)
    return list(found)
