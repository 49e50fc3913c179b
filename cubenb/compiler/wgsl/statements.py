"""Writing the body of a WGSL function."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

from cubenb.compiler import ir
from cubenb.compiler.signature import DEFAULT_LOOP_LIMIT
from cubenb.compiler.wgsl import accesses, budget, loops, reporting
from cubenb.compiler.wgsl.expressions import ValueWriter
from cubenb.compiler.wgsl.guards import Guard, Hidden
from cubenb.compiler.wgsl.induction import Starts
from cubenb.compiler.wgsl.jumps import lower_jumps, out_of_scope
from cubenb.compiler.wgsl.memory import Memory
from cubenb.compiler.wgsl.module import Module
from cubenb.compiler.wgsl.text import Code, fill, literal, zero
from cubenb.compiler.wgsl.variables import coalesce
from cubenb.dtypes import I32

_PLANE_FORMS = {
    "sum": "subgroupAdd({0})",
    "prod": "subgroupMul({0})",
    "min": "subgroupMin({0})",
    "max": "subgroupMax({0})",
    "all": "subgroupAll({0})",
    "any": "subgroupAny({0})",
    "inclusive_sum": "subgroupInclusiveAdd({0})",
    "exclusive_sum": "subgroupExclusiveAdd({0})",
    "inclusive_prod": "subgroupInclusiveMul({0})",
    "exclusive_prod": "subgroupExclusiveMul({0})",
    "ballot": "subgroupBallot({0})",
    "shuffle": "subgroupShuffle({0}, u32({1}))",
    "elect": "subgroupMin({0}) == {0}",
}


class FunctionWriter(ValueWriter):
    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self.shares: dict[ir.Value, ir.Value] = {}
        self.starts: Starts = {}
        self.counted_loops = 0
        self.wrote_global = False
        """Whether a barrier here has stores to tensors to order."""

    def write(self, block: ir.Block, guards: Sequence[Guard]) -> None:
        self.shares = coalesce(block.body)
        body = lower_jumps(block)
        self.survey(body)
        self.hidden = Hidden(body, guards)
        if self.module.program and self.module.program.signature.loop_limit >= DEFAULT_LOOP_LIMIT:
            # Under a lower limit, even a short `while` loop is counted, so that the limit is exact.
            self.starts = {s.var: s.value for s in ir.walk(body) if isinstance(s, ir.Declare)}
        for array in dict.fromkeys(s.array for s in ir.walk(body) if isinstance(s, ir.Access | ir.Allocate)):
            if array.space in ("local", "constant"):
                self.module.memories[array] = Memory(
                    self.module.namer.fresh(array.name), "local", array.dtype.loaded
                )
            if array.data is not None:
                items = ", ".join(literal(ir.constant(array.dtype, item)).text for item in array.data.flat)
                self.line(
                    f"var {self.module.memories[array].name} = {self._array_type(array)}({items});",
                    array.span,
                )
        for held in out_of_scope(body):
            held = self.shares.get(held, held) if isinstance(held, ir.Value) else held
            if held not in self.hoisted:
                self.hoisted.add(held)
                if isinstance(held, ir.Array):
                    self.line(f"var {self.module.memories[held].name}: {self._array_type(held)};", held.span)
                else:
                    self.line(f"var {self.declare_name(held)}: {held.dtype};", None)
        self.body(body)

    def _array_type(self, array: ir.Array) -> str:
        memory = self.module.memories[array]
        return f"array<{memory.cell}, {memory.cells(array)}>"

    def body(self, body: ir.Body) -> None:
        for statement in body:
            _WRITERS[type(statement)](self, statement)
        self.flush()

    def nested(self, body: ir.Body) -> None:
        self.depth += 1
        self.body(body)
        self.depth -= 1

    def _declare(self, statement: ir.Declare) -> None:
        var = statement.var
        if var in self.shares:
            self.names[var] = self.names[self.shares[var]]
        else:
            value, span = statement.value, self.span_of(statement.value, statement.span)
            self.bind(var, self.use(value) if value else zero(var.dtype), span, "var")

    def _assign(self, statement: ir.Assign) -> None:
        spans = [self.span_of(value, statement.span) for value in statement.values]
        values = [self.use(value) for value in statement.values]
        self.flush()
        targets = [self.names[target].text for target in statement.targets]
        changed: set[str] = set()
        for place, (target, value) in enumerate(zip(targets, values, strict=True)):
            if changed and not changed.isdisjoint(re.findall(r"\w+", value.text)):
                values[place] = Code(self.module.namer.fresh(f"next_{target}"))
                self.line(f"let {values[place]} = {value};", spans[place])
            changed.update([target] if target != value.text else [])
        for target, value, span in zip(targets, values, spans, strict=True):
            if target != value.text:
                self.line(f"{target} = {value};", span)

    def _allocate(self, statement: ir.Allocate) -> None:
        self.flush()
        array = statement.array
        start = ("" if array in self.hoisted else "var ") + self.module.memories[array].name
        self.line(f"{start} = {self._array_type(array)}();", statement.span)

    def _store(self, statement: ir.Store | ir.Atomic) -> None:
        self.wrote_global |= statement.array.space == "global"
        if isinstance(statement, ir.Store):
            accesses.store(self, statement)
        else:
            accesses.atomic(self, statement)

    def _check(self, statement: ir.Check) -> None:
        values = [self.use(value) for value in statement.operands()]
        if self.module.program:
            self.line(reporting.check(self.module, statement.site, *values), statement.span, "check")

    def _barrier(self, statement: ir.Barrier) -> None:
        self.flush()
        if statement.scope == "plane":
            self.line("subgroupBarrier();", statement.span)
        else:
            self.line("storageBarrier(); " * self.wrote_global + "workgroupBarrier();", statement.span)

    def _plane(self, statement: ir.Plane) -> None:
        args = [self.use(value) for value in statement.args] or [Code(self.module.position("UNIT_POS_PLANE"))]
        if statement.args and statement.args[0].dtype is I32 and type(statement.args[0]) is ir.Const:
            args[0] = fill("i32({0})", args[0])
        code = fill(_PLANE_FORMS[statement.action], *args)
        if statement.action != "ballot":
            self.bind(statement.results[0], code, statement.span)
            return
        whole = self.let("ballot", code, statement.span)
        for result, lane in zip(statement.results, "xyzw", strict=True):
            self.define(result, Code(f"{whole}.{lane}"), statement.span)

    def _print(self, statement: ir.Print) -> None:
        self.module.prints.append(statement)
        words = [
            word
            for value in statement.values
            for word in reporting.words_of(self.use(value, True), value.dtype)
        ]
        start = self.let("line", Code(reporting.start_line(self.module)), statement.span)
        for place, word in enumerate(words):
            self.line(
                f"if {start} != 0u {{ atomicStore(&cb_report[{start} + {place}u], {word}); }}", statement.span
            )

    def _if(self, statement: ir.If) -> None:
        condition = self.use(statement.condition)
        self.flush()
        arms = []
        outer = self.lines
        for body in statement.bodies():
            self.lines = []
            self.nested(body)
            arms.append(self.lines)
        self.lines = outer
        if not arms[0]:
            condition, arms = fill("!{0}", condition), [arms[1], []]
        self.line(f"if {condition} {{", statement.span)
        self.lines += arms[0]
        if arms[1]:
            self.line("} else {", statement.span)
            self.lines += arms[1]
        self.line("}", statement.span)

    def _jump(self, statement: ir.Jump) -> None:
        self.flush()
        self.line("continue;" if statement.again else "break;", statement.span)

    def _return(self, statement: ir.Return) -> None:
        self.line(f"return {self.use(statement.value)};", statement.span)

    def _loop(self, loop: ir.Loop) -> None:
        shape = budget.shape_of(loop, self.starts)
        if shape.has_barrier:
            writes = (inner for inner in ir.walk(loop.body) if isinstance(inner, ir.Store | ir.Atomic))
            self.wrote_global |= any(write.array.space == "global" for write in writes)
        is_counted = self.module.program is not None and shape.fixed_passes is None
        looper = loops.LoopWriter(self, self.body, loop, shape, is_counted, self.counted_loops > 0)
        self.counted_loops += is_counted
        looper.write()
        self.counted_loops -= is_counted


_WRITERS: dict[type, Callable[[FunctionWriter, Any], None]] = {
    ir.Compute: FunctionWriter.compute,
    ir.Declare: FunctionWriter._declare,
    ir.Assign: FunctionWriter._assign,
    ir.Allocate: FunctionWriter._allocate,
    ir.Load: accesses.load,
    ir.Store: FunctionWriter._store,
    ir.Atomic: FunctionWriter._store,
    ir.Check: FunctionWriter._check,
    ir.Barrier: FunctionWriter._barrier,
    ir.Plane: FunctionWriter._plane,
    ir.Print: FunctionWriter._print,
    ir.If: FunctionWriter._if,
    ir.Loop: FunctionWriter._loop,
    ir.For: FunctionWriter._loop,
    ir.Jump: FunctionWriter._jump,
    ir.Return: FunctionWriter._return,
}
