"""The loop budget, which ends endless loops.

Each unit counts down. Now and then it also looks at a flag in the launch's fault record, so that once one
unit has run out, a million others don't each have to. Loops with barriers have counters of their own, which
are the same in the whole cube, and the cube looks at the flag together.
"""

from __future__ import annotations

from typing import NamedTuple

from cubenb.compiler import ir
from cubenb.compiler.signature import FOR_PASSES_PER_WHILE_PASS
from cubenb.compiler.wgsl.induction import Induction, Starts
from cubenb.compiler.wgsl.module import Module
from cubenb.compiler.wgsl.reporting import STOP_FLAG, check_function

FREE_PASSES = 4096
"""Loops with a constant number of passes up to this are not counted, so that drivers can unroll them."""
POLL_PASSES = 1024
BARRIER_PASSES = 2**21
"""A pass with a barrier is slow, so the budget of such loops grows 16 times more slowly past this."""


class Shape(NamedTuple):
    """What a loop holds."""

    fixed_passes: int | None
    """With those of the loops inside, if they are few enough to be free."""
    weight: int
    """One pass, with the free loops inside it."""
    has_counted_loop: bool
    has_barrier: bool
    leaves_early: bool
    has_plane_work: bool


def shape_of(loop: ir.Loop, starts: Starts | None = None) -> Shape:
    """With `starts`, a `while` loop can turn out to be short too."""
    weight, counted, barrier, leaves, planes = 1, False, False, False, False
    pending = list(loop.body)
    while pending:
        statement = pending.pop()
        if isinstance(statement, ir.Loop):
            inner = shape_of(statement, starts)
            weight += inner.fixed_passes or 0
            counted |= inner.fixed_passes is None
            barrier |= inner.has_barrier
            planes |= inner.has_plane_work
            continue
        barrier |= isinstance(statement, ir.Barrier) and statement.scope == "cube"
        planes |= isinstance(statement, ir.Plane | ir.Barrier) and getattr(statement, "scope", "") != "cube"
        leaves |= isinstance(statement, ir.Jump) and not statement.again
        pending += [inner for body in statement.bodies() for inner in body]
    passes = None if counted else _fixed_passes(loop, starts)
    free = passes * weight if passes is not None and passes * weight <= FREE_PASSES else None
    return Shape(free, weight, counted, barrier, leaves, planes)


def _fixed_passes(loop: ir.Loop, starts: Starts | None) -> int | None:
    if not isinstance(loop, ir.For):
        return Induction(loop).fixed_passes(starts) if starts else None
    bounds = [value.value for value in loop.operands() if isinstance(value, ir.Const)]
    return len(range(*bounds)) if len(bounds) == 3 and bounds[2] else None


def allowance(module: Module, is_for: bool, has_barrier: bool) -> int | None:
    """The passes that one counter starts with, or None if that is more than a shader counts."""
    assert module.program
    limit = module.program.signature.loop_limit
    passes = min(limit, max(limit // 16, BARRIER_PASSES)) if has_barrier else limit
    passes *= FOR_PASSES_PER_WHILE_PASS if is_for else 1
    return passes if passes < 2**31 else None


def spender(module: Module, is_for: bool, has_barrier: bool) -> str | None:
    """A function that takes a cost and a site, and says whether the loop may go on."""
    passes = allowance(module, is_for, has_barrier)
    if passes is None:
        return None
    name = "cb_" + ("for" if is_for else "while") + ("_together" if has_barrier else "")
    stopped = _agree(module) if has_barrier else f"atomicLoad({STOP_FLAG}) != 0u"
    start = passes | (POLL_PASSES - 1) if passes > 100 * POLL_PASSES else passes
    return module.define(
        f"{name}_spend",
        f"""var<private> {name}_left = {start}u;
fn {name}_spend(cost: u32, site: u32) -> bool {{
    let before = {name}_left;
    {name}_left -= cost;
    if (before ^ {name}_left) < {POLL_PASSES}u {{ return true; }}
    let stopped = {stopped};
    if cost <= before && !stopped {{ return true; }}
    {name}_left = 0u;
    atomicStore({STOP_FLAG}, 1u);
    {check_function(module)}(false, site, 0, 0);
    return false;
}}""",
    )


def _agree(module: Module) -> str:
    """The flag as one unit saw it. It borrows a shared cell, since a kernel may use all the memory."""
    shared = [memory for memory in module.memories.values() if memory.space == "shared"]
    if shared:
        memory = shared[0]
        scalar = f"{memory.carrier}(atomicLoad({STOP_FLAG}))"
        own, read = "", memory.read("0").text
        put, restore = (
            memory.write("0", f"{memory.cell}({scalar})" if memory.width > 1 else scalar),
            memory.write("0", "saved"),
        )
        test = f"{read}{'.x' if memory.width > 1 else ''} != {memory.carrier}(0)"
    else:
        own, read, test = "var<workgroup> cb_stop: u32;\n", "cb_stop", "cb_stop != 0u"
        put, restore = f"cb_stop = atomicLoad({STOP_FLAG});", "cb_stop = saved;"
    module.position("UNIT_POS")
    return (
        module.define(
            "cb_cube_stopped",
            f"""{own}var<private> cb_leads: bool;
fn cb_cube_stopped() -> bool {{
    workgroupBarrier();
    let saved = {read};
    workgroupBarrier();
    if cb_leads {{ {put} }}
    workgroupBarrier();
    let stopped = {test};
    workgroupBarrier();
    if cb_leads {{ {restore} }}
    workgroupBarrier();
    return stopped;
}}""",
        )
        + "()"
    )
