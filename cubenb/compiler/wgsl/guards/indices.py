"""Indices into a unit's own arrays, which drivers try to keep in registers."""

from __future__ import annotations

from collections.abc import Sequence

from cubenb.compiler import ir
from cubenb.compiler.wgsl.guards.places import Places

_ARITHMETIC = frozenset(
    "copy add subtract multiply floor_divide remainder left_shift right_shift "
    "bitwise_and bitwise_or bitwise_xor negative".split()
)


def chosen(statements: Sequence[ir.Statement]) -> Places:
    """NVIDIA stores to the wrong one of two cells in `cells[0 if c else 2] = x`, and finds such a choice in
    other code too. It sees only indices that are counted, since those become constants in an unrolled loop.
    """
    counted: set[ir.Value] = set()
    sources: dict[ir.Value, ir.Compute] = {s.result: s for s in statements if isinstance(s, ir.Compute)}
    starts = {s.var: s.value for s in statements if isinstance(s, ir.Declare)}

    def is_counted(value: ir.Value | None) -> bool:
        return type(value) is ir.Const or value in counted

    def only_steps(var: ir.Value, update: ir.Value) -> bool:
        while (source := sources.get(update)) and source.operation.name == "copy":
            update = source.args[0]
        if source is None or source.operation.name not in _ARITHMETIC:
            return False
        return all(arg is var or is_counted(arg) for arg in source.args)

    for statement in statements:
        if isinstance(statement, ir.Compute):
            if statement.operation.name in _ARITHMETIC and all(map(is_counted, statement.args)):
                counted.add(statement.result)
        elif isinstance(statement, ir.Access):
            if statement.array.space in ("local", "constant"):
                yield from ((statement, k) for k, at in enumerate(statement.index) if not is_counted(at))
        elif isinstance(statement, ir.Loop):
            if isinstance(statement, ir.For) and is_counted(statement.start) and is_counted(statement.step):
                counted.add(statement.counter)
            if statement.body and isinstance(last := statement.body[-1], ir.Assign):
                for var, update in zip(last.targets, last.values, strict=True):
                    if is_counted(starts.get(var)) and only_steps(var, update):
                        counted.add(var)
