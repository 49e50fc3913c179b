"""Rewriting the IR with what range analysis found, and dropping what nothing needs."""

from __future__ import annotations

from cubenb.compiler import ir
from cubenb.compiler.operations import PLAIN
from cubenb.compiler.passes.ranges import Ranges, analyse
from cubenb.compiler.signature import Signature


def simplify(block: ir.Block, signature: Signature) -> None:
    """Rewrite a block in place."""
    block.body = _rewrite(block.body, analyse(block.body, signature), set(), block)
    _drop_dead(block.body, _needed(block.body))


def _rewrite(
    body: ir.Body, ranges: Ranges, targets: set[ir.Block], closes: ir.Block | None = None
) -> ir.Body:
    """The new body. A last jump that only falls off the end of the block that it `closes` goes."""
    done: ir.Body = []
    replacements = ranges.replacements
    for statement in body:
        if done and type(done[-1]) is ir.Jump:
            break
        outcome = ranges.outcomes.get(statement)
        if statement in ranges.needless or (
            type(statement) is ir.Compute and statement.result in replacements
        ):
            continue
        for name in statement.reads:
            held = getattr(statement, name)
            setattr(
                statement,
                name,
                tuple(replacements.get(v, v) for v in held)
                if type(held) is tuple
                else replacements.get(held, held),
            )
        match statement:
            case ir.Compute() if statement in ranges.plain:
                statement.operation = PLAIN[statement.operation.name]
            case ir.Access() if outcome is not None:
                if not outcome:
                    continue
                statement.guard = None
            case ir.If() if outcome is not None:
                done += _rewrite(statement.then if outcome else statement.otherwise, ranges, targets)
                continue
            case ir.If():
                statement.then, statement.otherwise = (
                    _rewrite(arm, ranges, targets) for arm in statement.bodies()
                )
                if all(arm and type(arm[-1]) is ir.Jump for arm in statement.bodies()):
                    return [*done, statement]
            case ir.Block():
                statement.body = _rewrite(statement.body, ranges, targets, statement)
                if isinstance(statement, ir.For):
                    statement.direction = ranges.directions.get(statement, 0)
                if type(statement) is ir.Block and statement not in targets:
                    done += statement.body
                    continue
            case ir.Jump():
                if statement.target is closes and statement.again == isinstance(closes, ir.Loop):
                    break
                targets.add(statement.target)
        done.append(statement)
    return done


def _needed(body: ir.Body) -> set[ir.Value]:
    """The values that some effect depends on."""
    sources: dict[ir.Value, list[ir.Value]] = {}
    pending: list[ir.Value] = []
    for statement in ir.walk(body):
        match statement:
            case ir.Compute():
                sources[statement.result] = list(statement.args)
            case ir.Declare():
                sources[statement.var] = statement.operands()
            case ir.Assign():
                for target, value in zip(statement.targets, statement.values, strict=True):
                    sources[target].append(value)
            case _:
                pending += statement.operands()
    needed: set[ir.Value] = set()
    while pending:
        value = pending.pop()
        if value not in needed:
            needed.add(value)
            pending += sources.get(value, ())
    return needed


def _drop_dead(body: ir.Body, needed: set[ir.Value]) -> None:
    kept = []
    for statement in body:
        for inner in statement.bodies():
            _drop_dead(inner, needed)
        match statement:
            case ir.Compute(result=value) | ir.Declare(var=value) if value not in needed:
                continue
            case ir.If(then=[], otherwise=[]):
                continue
            case ir.Assign():
                pairs = [
                    pair
                    for pair in zip(statement.targets, statement.values, strict=True)
                    if pair[0] in needed
                ]
                if not pairs:
                    continue
                statement.targets, statement.values = zip(*pairs, strict=True)
        kept.append(statement)
    body[:] = kept
