"""Writing values. One that is used once joins the expression that uses it, unless an effect comes first."""

from __future__ import annotations

import functools
import re
from collections import Counter
from typing import Literal

from cubenb.compiler import ir
from cubenb.compiler.operations import Operation
from cubenb.compiler.wgsl import text
from cubenb.compiler.wgsl.guards import RESULT, Hidden, integers
from cubenb.compiler.wgsl.guards.floats import has_exact_inverse
from cubenb.compiler.wgsl.module import Module
from cubenb.compiler.wgsl.shader import Line
from cubenb.compiler.wgsl.text import Code
from cubenb.dtypes import I32, DType
from cubenb.errors import Span

MAX_INLINE_CHARACTERS = 90
"""Longer expressions get a `let`: they are hard to read, and very long ones crash the WGSL parser."""

_CAST_LITERAL = re.compile(r"\bu32\((\d+)(?:u|li|lu)?\)")
"""Such as a shift's count. naga can't cast a 64-bit literal."""

Role = Literal["code", "check", "support"]


@functools.cache
def _template(operation: Operation, operand: DType, result: DType) -> text.Template:
    form = operation.form(operand, result)
    return text.template(form.replace("{T}", operand.name).replace("{U}", f"u{operand.bits}"))


class ValueWriter:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.lines: list[Line] = []
        self.depth = 1
        self.names: dict[ir.Value | ir.Array, Code] = {}
        self.hoisted: set[ir.Value | ir.Array] = set()
        self.uses: Counter[ir.Value] = Counter()
        self.assigned: set[ir.Value] = set()
        """Values that a variable takes, which then need no name of their own."""
        self.real: set[ir.Value] = set()
        """Values that more than checks depend on."""
        self.hidden = Hidden([], ())
        self.waiting: dict[ir.Value, tuple[Code, Span]] = {}

    def survey(self, body: ir.Body) -> None:
        for statement in reversed(list(ir.walk(body))):
            operands = statement.operands()
            self.uses.update(operands)
            if isinstance(statement, ir.Assign | ir.Declare):
                self.assigned.update(operands)
            if isinstance(statement, ir.Access):
                self.real.update(value for value in operands if value is not statement.guard)
            elif (
                statement.result in self.real
                if isinstance(statement, ir.Compute)
                else not isinstance(statement, ir.Check)
            ):
                self.real.update(operands)

    def line(self, code: str, span: Span | None, role: Role = "code") -> None:
        self.lines.append(Line("    " * self.depth + code, span, role))

    def role_of(self, value: ir.Value) -> Role:
        return "code" if value in self.real else "check"

    def declare_name(self, value: ir.Value) -> str:
        self.names[value] = Code(self.module.namer.fresh(value.name or ("t" if value in self.real else "ok")))
        return self.names[value].text

    def bind(self, value: ir.Value, code: Code | str, span: Span, keyword: str = "let") -> None:
        start = self.names[value].text if value in self.hoisted else f"{keyword} {self.declare_name(value)}"
        self.line(f"{start} = {code};", span, self.role_of(value))

    def let(self, name: str, code: Code, span: Span, role: Role = "code") -> Code:
        """Some code as a name, so that it can be used more than once."""
        if code.text.replace(".", "_").isidentifier() or code.text.isdigit():
            return code
        self.line(f"let {(name := self.module.namer.fresh(name))} = {code};", span, role)
        return Code(name)

    def define(self, value: ir.Value, code: Code, span: Span) -> None:
        """Take the code for a value that has no effect."""
        may_wait = (not value.name or value in self.assigned) and value not in self.hoisted
        if self.uses[value] == 1 and may_wait and len(code.text) <= MAX_INLINE_CHARACTERS:
            self.waiting[value] = code, span
        elif self.uses[value]:
            self.bind(value, code, span)

    def span_of(self, value: ir.Value | None, otherwise: Span) -> Span:
        """Where the code that `use` would give was written, if it has no line of its own."""
        return self.waiting[value][1] if value and value in self.waiting else otherwise

    def flush(self) -> None:
        """Name what is still waiting, before an effect could change it or a new scope hide it."""
        for value, (code, span) in self.waiting.items():
            self.bind(value, code, span)
        self.waiting.clear()

    def use(self, value: ir.Value, repeatedly: bool = False) -> Code:
        if type(value) is ir.Const:
            return text.literal(value)
        if value in self.waiting:
            code, span = self.waiting.pop(value)
            if not repeatedly:
                return code
            self.bind(value, code, span)
        if type(value) is ir.Position:
            return Code(self.module.position(value.name))
        return Code(self.module.inputs[value]) if type(value) is ir.Input else self.names[value]

    def compute(self, statement: ir.Compute) -> None:
        operation, args, result = statement.operation, statement.args, statement.result
        operand = args[-1].dtype if operation.name == "select" else args[0].dtype
        form = operation.form(operand, result.dtype)
        if operation.name == "divide" and has_exact_inverse(args[1]):
            shape = text.template("{0} / {1}")
        elif form.startswith("@"):
            name = self.module.polyfill(form[1:], tuple(arg.dtype for arg in args), result.dtype)
            shape = text.template(f"{name}({', '.join(f'{{{k}}}' for k in range(len(args)))})")
        else:
            shape = _template(operation, operand, result.dtype)
        codes = [self.use(arg, place in shape.repeated) for place, arg in enumerate(args)]
        if hidden := self.hidden.of(statement):
            codes = [self.hide(code, args[k].dtype, hidden.count(k)) for k, code in enumerate(codes)]
        code = self.hide(text.render(shape, codes), result.dtype, int(RESULT in hidden))
        self.define(result, Code(_CAST_LITERAL.sub(r"\1u", code.text), code.level), statement.span)

    def hide(self, code: Code, dtype: DType, times: int) -> Code:
        """The same value, of which the driver knows nothing."""
        if dtype.kind != "f":
            for _ in range(times):
                code = text.fill(self.module.define(*integers.opaque(dtype)) + "({0})", code)
        elif times == 1:
            code = text.fill(self.module.polyfill("opaque", (dtype,), dtype) + "({0})", code)
        elif times:
            name = self.module.polyfill("distinct", (dtype, I32), dtype)
            code = text.fill(name + "({0}, {1})", code, str(times))
        return code
