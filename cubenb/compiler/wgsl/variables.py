"""One WGSL variable for the IR variables of one Python name, where their lives don't overlap."""

from __future__ import annotations

from cubenb.compiler import ir


def coalesce(body: ir.Body) -> dict[ir.Value, ir.Value]:
    """For each variable that can take over an earlier one's storage, that earlier one."""
    clock = 0
    reads: dict[ir.Value, list[int]] = {}
    incoming: dict[ir.Value, list[ir.Value]] = {}
    homes: dict[ir.Value, tuple[ir.Statement | None, ir.Statement]] = {}
    spans: dict[ir.Statement, tuple[int, int]] = {}
    firsts: dict[ir.Value, ir.Value | None] = {}

    def visit(body: ir.Body, loop: ir.Statement | None) -> None:
        nonlocal clock
        declared: list[ir.Var] = []
        for statement in body:
            start = clock = clock + 1
            for value in statement.operands():
                if type(value) is ir.Var:
                    reads.setdefault(value, []).append(clock)
            if isinstance(statement, ir.Declare):
                declared.append(statement.var)
                firsts[statement.var], incoming[statement.var] = statement.value, statement.operands()
                continue
            if isinstance(statement, ir.Assign):
                for target, value in zip(statement.targets, statement.values, strict=True):
                    incoming[target].append(value)
            for inner in statement.bodies():
                visit(inner, statement if isinstance(statement, ir.Loop) else loop)
            if statement.bodies():
                spans[statement] = start, clock
                homes.update(dict.fromkeys(declared, (loop, statement)))
            declared = []

    visit(body, None)
    found: dict[ir.Value, ir.Value] = {}
    taken: set[tuple[ir.Value, ir.Statement]] = set()
    for var in (var for var in firsts if var in homes):
        loop, statement = homes[var]
        for old in incoming[var]:
            if old is var or old not in homes or old.name != var.name or firsts[var] not in (None, old):
                continue
            old_loop, old_statement = homes[old]
            if (
                (old, statement) in taken
                or spans[old_statement][0] >= spans[statement][0]
                or loop not in (old_loop, old_statement)
            ):
                continue
            # Reads after the loop that carries the old one see what the end of a pass assigns.
            horizon = spans[old_statement][1] if old_statement is loop else clock
            free_from = spans[statement][0] - 1 if isinstance(statement, ir.Loop) else spans[statement][1]
            if not any(free_from < read <= horizon for read in reads[old]):
                found[var] = found.get(old, old)
                taken.add((old, statement))
                break
    return found
