"""The loops that are worth writing out several times, since drivers leave them rolled."""

from __future__ import annotations

from collections import Counter

from cubenb.compiler import ir
from cubenb.compiler.wgsl.budget import Shape
from cubenb.compiler.wgsl.induction import made_in

BATCH = 4
"""Passes whose loads are made together."""
MAX_COPIES = 11
MAX_STATEMENTS = 20


def copies(loop: ir.Loop, shape: Shape) -> int:
    """How often to write the body of a `while` loop. A tree of barriers is faster with constant strides."""
    passes = shape.fixed_passes
    if passes is None or passes > MAX_COPIES or not shape.has_barrier or not _is_simple(loop.body, jumps=1):
        return 1
    return passes


def _is_simple(body: ir.Body, jumps: int) -> bool:
    """Whether copies of a body can follow one another. Drivers nest what follows each jump."""
    kinds = Counter(type(statement) for statement in ir.walk(body))
    scopes = kinds[ir.Loop] + kinds[ir.For] + kinds[ir.Allocate]
    return kinds.total() <= MAX_STATEMENTS and kinds[ir.Jump] <= jumps and not scopes


def early_loads(
    program: ir.Program, body: ir.Body, hoisted: set[ir.Value | ir.Array]
) -> tuple[ir.Body, ir.Body] | None:
    """A range's body as the loads that no earlier pass can affect, with their indices, and the rest.

    A driver won't move a load ahead of an atomic, so each pass would wait for memory in turn.
    """
    if not _is_simple(body, jumps=0) or not any(isinstance(inner, ir.Atomic) for inner in ir.walk(body)):
        return None
    late = made_in(body)
    early: ir.Body = []
    for statement in body:
        if isinstance(statement, ir.Load):
            movable = statement.array.space == "global" and program.io[statement.array.buffer] == "read"
        else:
            movable = isinstance(statement, ir.Compute)
        if movable and late.isdisjoint(statement.operands()) and hoisted.isdisjoint(statement.defines()):
            early.append(statement)
            late.difference_update(statement.defines())
    while early and not isinstance(early[-1], ir.Load):
        early.pop()
    return (early, [statement for statement in body if statement not in early]) if early else None
