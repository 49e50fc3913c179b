"""Clearing shared memory, in which drivers leave an earlier kernel's data."""

from __future__ import annotations

import math

from cubenb.compiler import ir
from cubenb.compiler.wgsl.expressions import ValueWriter
from cubenb.errors import Triple

MAX_UNROLLED_CLEARS = 8


def clear_shared(writer: ValueWriter, program: ir.Program) -> None:
    module, cube_dim = writer.module, program.signature.cube_dim
    units = math.prod(cube_dim)
    shared = [
        (array, held)
        for array, held in module.memories.items()
        if array.space == "shared" and not _fills_first(program.main.body, array, cube_dim)
    ]
    for array, held in shared:
        cells, unit = held.cells(array), module.position("UNIT_POS")
        nothing = f"{held.carrier if held.atomic else held.cell}()"
        if cells > MAX_UNROLLED_CLEARS * units:
            head = f"for (var cb_at = {unit}; cb_at < {cells}; cb_at += {units})"
            writer.line(f"{head} {{ {held.write('cb_at', nothing)} }}", array.span, "check")
            continue
        for start in range(0, cells, units):
            clear = held.write(f"{unit} + {start}" if start else unit, nothing)
            writer.line(
                clear if start + units <= cells else f"if {unit} < {cells - start} {{ {clear} }}",
                array.span,
                "check",
            )
    if shared:
        writer.line("workgroupBarrier();", shared[0][0].span, "check")


def _fills_first(main: ir.Body, array: ir.Array, cube_dim: Triple) -> bool:
    """Whether each unit writes its own element of a cube-shaped array, and all wait, before any other use.

    A body with a barrier in it is run by the whole cube or by none of it.
    """

    def touches(statement: ir.Statement) -> bool:
        return any(isinstance(inner, ir.Access) and inner.array is array for inner in ir.walk([statement]))

    body, places = main, [place for place, statement in enumerate(main) if touches(statement)]
    while len(places) == 1 and isinstance(holder := body[places[0]], ir.Block | ir.If):
        arms = [arm for arm in holder.bodies() if any(map(touches, arm))]
        if len(arms) > 1:
            return False
        body, places = arms[0], [place for place, statement in enumerate(arms[0]) if touches(statement)]
    first, between = body[places[0]], body[places[0] : places[1] if places[1:] else None]
    if not isinstance(first, ir.Store) or first.guard:
        return False
    if not any(isinstance(statement, ir.Barrier) and statement.scope == "cube" for statement in between):
        return False
    copies: dict[ir.Value, ir.Value] = {
        statement.result: statement.args[0]
        for statement in ir.walk(main)
        if isinstance(statement, ir.Compute) and statement.operation.name == "copy"
    }
    reach = dict(zip(("UNIT_POS_X", "UNIT_POS_Y", "UNIT_POS_Z"), cube_dim, strict=True))
    positions = []
    for index in first.index:
        while index in copies:
            index = copies[index]
        positions.append(index.name if type(index) is ir.Position else "")
    if positions == ["UNIT_POS"]:
        return array.extents == (math.prod(cube_dim),)
    return len(set(positions)) == len(positions) and tuple(map(reach.get, positions)) == array.extents
