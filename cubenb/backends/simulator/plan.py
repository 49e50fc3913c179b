"""What the simulator works out about a program once, before any launch."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable
from typing import Literal

from cubenb.compiler import ir
from cubenb.compiler.wgsl.budget import shape_of

Kind = Literal["read", "write", "atomic", "atomic_load"]

CHUNK_UNITS = 2**15
"""Wide enough to hide Python's cost for each statement, and narrow enough for the processor's cache."""
CHUNK_BYTES = 2**27
SHADOW_BYTES = 8 * 2 * 3
"""At most, for a shared element: two stamps for each kind of access."""


def kind_of(access: ir.Access) -> Kind:
    if isinstance(access, ir.Atomic):
        return "atomic_load" if access.action == "load" else "atomic"
    return "read" if isinstance(access, ir.Load) else "write"


def memory_of(array: ir.Array) -> Hashable:
    """Equal for arrays that may overlap."""
    return array.buffer if array.space == "global" else array


def results_of(statement: ir.Statement) -> tuple[ir.Value, ...]:
    """The values that a statement sets."""
    return statement.targets if isinstance(statement, ir.Assign) else statement.defines()


class Plan:
    def __init__(self, program: ir.Program) -> None:
        self.program = program
        statements = list(ir.walk([program.main]))
        self.accesses = [statement for statement in statements if isinstance(statement, ir.Access)]
        self.numbers = {access: number for number, access in enumerate(self.accesses)}
        self.accesses_to: dict[Hashable, list[ir.Access]] = defaultdict(list)
        for access in self.accesses:
            self.accesses_to[memory_of(access.array)].append(access)
        self.arrays = list(dict.fromkeys([*program.arrays, *(access.array for access in self.accesses)]))
        self.names = _unique_names(self.arrays)
        self.used = {value for statement in statements for value in statement.operands()}
        self.syncs_planes = any(isinstance(each, ir.Barrier) and each.scope == "plane" for each in statements)
        self.has_barrier = any(
            isinstance(each, ir.Barrier) or (isinstance(each, ir.Load) and each.uniform)
            for each in statements
        )
        self._originals: dict[ir.Value, ir.Value] = {}
        for each in statements:
            if isinstance(each, ir.Compute) and each.operation.name == "copy":
                self._originals[each.result] = self._originals.get(each.args[0], each.args[0])
        self.loop_shapes = {loop: shape_of(loop) for loop in statements if isinstance(loop, ir.Loop)}
        self.dead: dict[ir.Statement, list[ir.Value]] = {}
        """The values that nothing needs once a statement has run."""
        _, live_values = self._find_dead([program.main])
        waits = any(self._may_wait(statement) for statement in statements if type(statement) is ir.Loop)
        self.chunk_cubes = 1 if waits else self._cubes_that_fit(live_values)

    def index_key(self, access: ir.Access) -> tuple[Hashable, ...]:
        """Equal for two accesses whose indices are written alike. Positions stand as their names."""
        return tuple(
            part.value if isinstance(part, ir.Const) else part.name if isinstance(part, ir.Position) else part
            for part in (self._originals.get(part, part) for part in access.index)
        )

    def _find_dead(self, body: ir.Body) -> tuple[set[ir.Value], int]:
        """Fill in `dead`. Give the values that the body takes from outside, and the most it holds at once."""
        own = {
            value
            for statement in body
            if not isinstance(statement, ir.Assign)
            for value in results_of(statement)
        }
        needed: set[ir.Value] = set()
        live = peak = 0
        for statement in reversed(body):
            results = results_of(statement)
            touched, inside = {*statement.operands(), *results}, 0
            for inner in statement.bodies():
                outer, held = self._find_dead(inner)
                touched |= outer
                inside = max(inside, held)
            self.dead[statement] = [value for value in touched - needed if value in own]
            needed |= touched
            live += len(self.dead[statement])
            peak = max(peak, live + inside)
            live -= 0 if isinstance(statement, ir.Assign) else len(results)
        return needed - own, peak

    def _may_wait(self, loop: ir.Loop) -> bool:
        """Whether the loop may wait for another cube, which in the same chunk would be waiting in turn."""
        return any(
            isinstance(statement, ir.Atomic)
            and statement.array.space == "global"
            and statement.result in self.used
            for statement in ir.walk(loop.body)
        )

    def _cubes_that_fit(self, live_values: int) -> int:
        units = math.prod(self.program.signature.cube_dim)
        cube_bytes = 8 * units * (live_values + 1)
        for array in self.arrays:
            if array.space == "local":
                cube_bytes += units * array.nbytes
            elif array.space == "shared":
                cube_bytes += array.nbytes + SHADOW_BYTES * math.prod(array.extents)
        return max(1, min(CHUNK_UNITS // units, CHUNK_BYTES // cube_bytes))


def _unique_names(arrays: list[ir.Array]) -> dict[ir.Array, str]:
    seen: dict[str, int] = defaultdict(int)
    names = {}
    for array in arrays:
        seen[array.name] += 1
        names[array] = array.name if seen[array.name] == 1 else f"{array.name}#{seen[array.name]}"
    return names
