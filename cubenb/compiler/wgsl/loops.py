"""Writing the heads of loops, and charging their passes to the loop budget."""

from __future__ import annotations

from cubenb.compiler import ir
from cubenb.compiler.wgsl import budget, reporting
from cubenb.compiler.wgsl.expressions import ValueWriter
from cubenb.compiler.wgsl.text import Code, fill
from cubenb.dtypes import I32


def open_loop(writer: ValueWriter, loop: ir.Loop, counted: budget.Shape | None, is_nested: bool) -> None:
    """Write up to where a loop's body starts. `counted` is its shape, if its passes are charged.

    A range that will surely run to its end is charged beforehand, which costs nothing in its passes.
    """
    is_for = isinstance(loop, ir.For)
    pays_first = counted is not None and is_for and not (counted.leaves_early or counted.has_counted_loop)
    if isinstance(loop, ir.For):
        _open_range(writer, loop, counted if pays_first else None, is_nested)
    else:
        writer.flush()
        writer.line("loop {", loop.span)
        writer.depth += 1
    if counted is None or pays_first:
        return
    for of_for, cost in [(True, counted.weight)] if is_for else [(False, 1), (True, counted.weight - 1)]:
        if cost and (spend := budget.spender(writer.module, of_for, counted.has_barrier)):
            site = writer.module.site(loop.site)
            writer.line(f"if !{spend}({cost}u, {site}) {{ break; }}", loop.span, "check")


def _open_range(writer: ValueWriter, loop: ir.For, pay_for: budget.Shape | None, is_nested: bool) -> None:
    """Unless adding the step is known not to wrap, the loop counts its passes instead."""
    start, stop, step = (writer.use(value, repeatedly=True) for value in loop.operands())
    writer.flush()
    counter, span = writer.declare_name(loop.counter), loop.span
    passes = _passes(writer, loop, start, stop, step) if pay_for or not loop.direction else stop
    if pay_for and (allowed := _pay(writer, loop, pay_for, passes, is_nested)):
        if loop.direction:
            stop = writer.let(
                f"{counter}_stop", fill("select({0}, {1}, {2})", start, stop, allowed), span, "check"
            )
        passes = fill("select(0u, {0}, {1})", passes, allowed)
    if loop.direction:
        test = f"{counter} {'<' if loop.direction > 0 else '>'} {stop}"
        advance = {"1": "++", "-1": "--"}.get(step.text, f" += {step}")
        writer.line(f"for (var {counter} = {start}; {test}; {counter}{advance}) {{", span)
        writer.depth += 1
        return
    total, done = writer.let(f"{counter}_passes", passes, span), writer.module.namer.fresh(f"{counter}_pass")
    writer.line(f"for (var {done} = 0u; {done} < {total}; {done}++) {{", span)
    writer.depth += 1
    writer.line(f"let {counter} = {fill('{0} + i32({1}) * {2}', start, done, step)};", span)


def _passes(writer: ValueWriter, loop: ir.For, start: Code, stop: Code, step: Code) -> Code:
    if loop.direction > 0 and start.text == "0":
        total = fill("u32(max({0}, 0))", stop)
        return total if step.text == "1" else fill("({0} + u32({1}) - 1u) / u32({1})", total, step)
    length = writer.module.polyfill("range_length", (I32,) * 3, I32)
    return fill(f"u32({length}({{0}}, {{1}}, {{2}}))", start, stop, step)


def _pay(
    writer: ValueWriter, loop: ir.For, shape: budget.Shape, passes: Code, is_nested: bool
) -> Code | None:
    """Whether a whole loop fits the budget. One that no other repeats needs no running count."""
    module, name = writer.module, f"{writer.names[loop.counter]}_allowed"
    allowance = budget.allowance(module, True, shape.has_barrier)
    if allowance is None:
        return None
    most = allowance // shape.weight
    if is_nested:
        cost = f"min({passes}, {most + 2 * budget.POLL_PASSES}u) * {shape.weight}u"
        spend = budget.spender(module, True, shape.has_barrier)
        return writer.let(name, Code(f"{spend}({cost}, {module.site(loop.site)})"), loop.span, "check")
    allowed = writer.let(name, Code(f"{passes} <= {most}u"), loop.span, "check")
    writer.line(reporting.check(module, loop.site, allowed), loop.span, "check")
    return allowed
