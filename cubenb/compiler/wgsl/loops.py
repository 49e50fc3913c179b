"""Writing loops, and charging their passes to the loop budget at as little cost as each kind allows.

A range that will surely run to its end is charged beforehand. Any other innermost loop runs in stints, and
is charged after each. Only loops around those pay in every pass.
"""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Iterator

from cubenb.compiler import ir
from cubenb.compiler.wgsl import budget, reporting, unrolling
from cubenb.compiler.wgsl.expressions import Role, ValueWriter
from cubenb.compiler.wgsl.induction import Counter, Induction
from cubenb.compiler.wgsl.prechecks import Walk, precheck
from cubenb.compiler.wgsl.text import Code, fill
from cubenb.dtypes import I32

STINT = budget.POLL_PASSES


class LoopWriter:
    def __init__(
        self,
        writer: ValueWriter,
        write_body: Callable[[ir.Body], None],
        loop: ir.Loop,
        shape: budget.Shape,
        is_counted: bool,
        is_nested: bool,
    ) -> None:
        """`is_counted` says that its passes are charged, and `is_nested` that an outer loop's are."""
        counted = shape if is_counted else None
        self.copies = unrolling.copies(loop, shape)
        self.writer, self.write_body, self.loop = writer, write_body, loop
        self.shape, self.is_nested = counted, is_nested
        self.in_stints = False
        self.spenders: list[tuple[str, int]] = []
        """The functions that are charged as the loop goes, each with the cost of a pass."""
        if counted is None:
            return
        is_for = isinstance(loop, ir.For)
        if not is_for or counted.leaves_early or counted.has_counted_loop:
            for of_for, cost in (
                [(True, counted.weight)] if is_for else [(False, 1), (True, counted.weight - 1)]
            ):
                if cost and (spend := budget.spender(writer.module, of_for, counted.has_barrier)):
                    self.spenders.append((spend, cost))
            self.in_stints = bool(self.spenders) and not counted.has_counted_loop and counted.weight < 2**20

    def write(self) -> None:
        walk = self._measure(self.loop) if isinstance(self.loop, ir.For) else None
        writer, shape = self.writer, self.shape
        writer.flush()
        # Units that took different copies of a loop could not meet at its barriers or plane operations.
        may_split = shape and not (shape.has_counted_loop or shape.has_barrier or shape.has_plane_work)
        if not may_split or not (found := precheck(writer, self.loop.body, walk)):
            self._version(self.loop.body, may_batch=bool(may_split))
            return
        self._check(f"if {found[0]} {{")
        writer.depth += 1
        self._version(found[1], may_batch=True)
        writer.depth -= 1
        with self._folded("check"), self._block("} else {"):
            self._version(self.loop.body, may_batch=False)

    @contextlib.contextmanager
    def _folded(self, role: Role) -> Iterator[None]:
        """Lines that repeat others, which a reader of the shader can do without."""
        lines, start = self.writer.lines, len(self.writer.lines)
        yield
        lines[start:] = [line._replace(role=role) for line in lines[start:]]

    @contextlib.contextmanager
    def _block(self, head: str, role: Role = "code") -> Iterator[None]:
        self.writer.line(head, self.loop.span, role)
        self.writer.depth += 1
        yield
        self.writer.depth -= 1
        self.writer.line("}", self.loop.span, role)

    def _check(self, text: str) -> None:
        self.writer.line(text, self.loop.span, "check")

    def _let(self, name: str, code: Code | str) -> Code:
        return self.writer.let(name, Code(code) if isinstance(code, str) else code, self.loop.span, "check")

    def _snapshot(self, variable: Code | str) -> str:
        self._check(f"let {(name := self.writer.module.namer.fresh('stint_start'))} = {variable};")
        return name

    def _measure(self, loop: ir.For) -> Walk | None:
        """Work out a range's bounds and passes, and pay for it if that is done beforehand."""
        writer, name = self.writer, loop.counter.name or "t"
        self.start, self.stop, self.step = (writer.use(value, repeatedly=True) for value in loop.operands())
        writer.flush()
        if self.shape is None and loop.direction:
            return None
        self.passes = self._let(f"{name}_passes", self._passes(loop))
        if self.shape and not (self.shape.leaves_early or self.shape.has_counted_loop):
            self._pay(loop, self.shape)
        last = fill("{0} + (i32({1}) - 1) * {2}", self.start, self.passes, self.step)
        if loop.direction > 0 and self.step.text == "1":
            last = fill("{0} - 1", self.stop)
        walk = Walk(loop.counter, self.start, last, None if loop.direction else self.step)
        return walk if loop.direction >= 0 else Walk(loop.counter, last, self.start, None)

    def _passes(self, loop: ir.For) -> Code:
        if loop.direction > 0 and self.start.text == "0":
            total = fill("u32(max({0}, 0))", self.stop)
            return (
                total if self.step.text == "1" else fill("({0} + u32({1}) - 1u) / u32({1})", total, self.step)
            )
        length = self.writer.module.polyfill("range_length", (I32,) * 3, I32)
        return fill(f"u32({length}({{0}}, {{1}}, {{2}}))", self.start, self.stop, self.step)

    def _pay(self, loop: ir.For, shape: budget.Shape) -> None:
        """A range beyond the budget makes no pass. One that nothing repeats needs no running count."""
        module, name = self.writer.module, loop.counter.name or "t"
        if (allowance := budget.allowance(module, True, shape.has_barrier)) is None:
            return
        most = allowance // shape.weight
        if self.is_nested:
            cost = f"min({self.passes}, {most + 2 * budget.POLL_PASSES}u) * {shape.weight}u"
            spend = budget.spender(module, True, shape.has_barrier)
            allowed = self._let(f"{name}_allowed", f"{spend}({cost}, {module.site(loop.site)})")
        else:
            allowed = self._let(f"{name}_allowed", f"{self.passes} <= {most}u")
            self._check(reporting.check(module, loop.site, allowed))
        if loop.direction:
            self.stop = self._let(
                f"{name}_stop", fill("select({0}, {1}, {2})", self.start, self.stop, allowed)
            )
        self.passes = self._let(f"{name}_passes", fill("select(0u, {0}, {1})", self.passes, allowed))

    def _version(self, body: ir.Body, may_batch: bool) -> None:
        loop, program = self.loop, self.writer.module.program
        if isinstance(loop, ir.For):
            if self.in_stints:
                self._range_in_stints(loop, body)
            elif (
                may_batch and program and (parts := unrolling.early_loads(program, body, self.writer.hoisted))
            ):
                self._range_in_batches(loop, body, *parts)
            else:
                self._range(loop, body)
        elif not self.in_stints:
            with self._block("loop {"):
                self._pass(body)
                if self.copies > 1:
                    self._later_passes(body)
        elif (
            self.shape
            and not self.shape.has_plane_work
            and (counter := Induction(dataclasses.replace(loop, body=body)).counter())
        ):
            self._counter_in_stints(counter, body)
        else:
            self._while_in_stints(body)

    def _later_passes(self, body: ir.Body) -> None:
        with self._folded("support"):
            self._check("// The loop is short, so its other passes are written out.")
            for _ in range(self.copies - 1):
                self.write_body(body)
            self._check("break;")

    def _pass(self, body: ir.Body) -> None:
        if not self.in_stints:
            self._spend("1u")
        self.write_body(body)

    def _spend(self, passes: str) -> None:
        for spend, cost in self.spenders:
            amount = passes if cost == 1 else f"({passes}) * {cost}u"
            self._check(f"if !{spend}({amount}, {self.writer.module.site(self.loop.site)}) {{ break; }}")

    def _range(self, loop: ir.For, body: ir.Body) -> None:
        """Unless adding the step is known not to wrap, the loop counts its passes instead."""
        if not loop.direction:
            done = self.writer.module.namer.fresh(f"{loop.counter.name or 't'}_pass")
            self._by_passes(loop, f"var {done} = 0u", done, self.passes, body)
            return
        counter = self.writer.declare_name(loop.counter)
        test = f"{counter} {'<' if loop.direction > 0 else '>'} {self.stop}"
        advance = {"1": "++", "-1": "--"}.get(self.step.text, f" += {self.step}")
        with self._block(f"for (var {counter} = {self.start}; {test}; {counter}{advance}) {{"):
            self._pass(body)

    def _by_passes(self, loop: ir.For, first: str, done: str, end: Code, body: ir.Body) -> None:
        with self._block(f"for ({first}; {done} < {end}; {done}++) {{"):
            self._counter_at(loop, done)
            self._pass(body)

    def _counter_at(self, loop: ir.For, done: str) -> None:
        plain = (self.start.text, self.step.text) == ("0", "1")
        value = fill("i32({1})" if plain else "{0} + i32({1}) * {2}", self.start, done, self.step)
        self.writer.line(f"let {self.writer.declare_name(loop.counter)} = {value};", loop.span)

    def _range_in_batches(self, loop: ir.For, body: ir.Body, loads: ir.Body, rest: ir.Body) -> None:
        writer, size = self.writer, unrolling.BATCH
        done = writer.module.namer.fresh(f"{loop.counter.name or 't'}_pass")
        writer.line(f"var {done} = 0u;", loop.span)
        made = [loop.counter, *(value for statement in loads for value in statement.defines())]
        with (
            self._folded("support"),
            self._block(f"for (; {self.passes} - {done} >= {size}u; {done} += {size}u) {{"),
        ):
            self._check(f"// {size} passes at a time, with their loads first.")
            passes: list[dict[ir.Value | ir.Array, Code]] = []
            for ahead in range(size):
                self._counter_at(loop, f"{done} + {ahead}u")
                self.write_body(loads)
                passes.append({value: writer.names[value] for value in made if value in writer.names})
            for names in passes:
                writer.names.update(names)
                self.write_body(rest)
        self._by_passes(loop, "", done, self.passes, body)

    def _range_in_stints(self, loop: ir.For, body: ir.Body) -> None:
        done = self.writer.module.namer.fresh(f"{loop.counter.name or 't'}_pass")
        self._check(f"var {done} = 0u;")
        with self._block("loop {", "check"):
            before = self._snapshot(done)
            end = self._let("stint_end", f"{done} + min({self.passes} - {done}, {STINT}u)")
            self._by_passes(loop, "", done, end, body)
            self._spend(f"{done} - {before} + u32({done} < {end})")
            self._check(f"if ({done} < {end}) | ({done} == {self.passes}) {{ break; }}")

    def _while_in_stints(self, body: ir.Body) -> None:
        done = self.writer.module.namer.fresh("stint")
        with self._block("loop {", "check"):
            self._check(f"var {done} = 0u;")
            with self._block(f"for (; {done} < {STINT}u; {done}++) {{"):
                self._pass(body)
            self._spend(f"min({done} + 1u, {STINT}u)")
            self._check(f"if {done} < {STINT}u {{ break; }}")

    def _counter_in_stints(self, counter: Counter, body: ir.Body) -> None:
        """A nearer bound ends each stint. Running the test once more at the next one has no effect."""
        writer = self.writer
        var, bound = writer.use(counter.var), writer.use(counter.bound)
        with self._block("loop {", "check"):
            before = self._snapshot(var)
            form = "min({1}, min({0}, {2}) + {3})" if counter.step > 0 else "max({1}, max({0}, {2}) - {3})"
            furthest = I32.high - STINT if counter.step > 0 else I32.low + STINT
            end = ir.Temp(I32)
            writer.names[end] = self._let("stint_end", form.format(var, bound, furthest, STINT))
            args = tuple(end if arg is counter.bound else arg for arg in counter.test.args)
            nearer = dataclasses.replace(counter.test, args=args)
            with self._block("loop {"):
                self._pass([nearer if statement is counter.test else statement for statement in body])
            goes_on = self._let("goes_on", f"({var} == {writer.names[end]}) & ({var} != {bound})")
            self._spend(f"u32(abs({var} - {before})) + u32(!{goes_on})")
            self._check(f"if !{goes_on} {{ break; }}")
