"""What the functions of one shader share: names, memory, support functions and fault sites."""

from __future__ import annotations

import functools

from cubenb.compiler import ir, polyfills
from cubenb.compiler.wgsl.guards import FOR_INTEGERS
from cubenb.compiler.wgsl.memory import Memory
from cubenb.compiler.wgsl.names import Namer
from cubenb.dtypes import DType


class Module:
    def __init__(self, program: ir.Program | None) -> None:
        self.program = program
        """None while a polyfill is written: it has no faults and no loop budget."""
        self.namer = Namer()
        self.memories: dict[ir.Array, Memory] = {}
        self.inputs: dict[ir.Value, str] = {}
        self.positions: set[str] = set()
        self.support: dict[str, str] = {}
        self.sites: dict[ir.Site, int] = {}
        self.prints: list[ir.Print] = []

    def define(self, name: str, text: str) -> str:
        self.support.setdefault(name, text)
        return name

    def site(self, site: ir.Site) -> str:
        """A site's number as the shader reports it."""
        return f"{self.sites.setdefault(site, len(self.sites) + 1)}u"

    def position(self, name: str) -> str:
        self.positions.add(name)
        return name

    def polyfill(self, name: str, operands: tuple[DType, ...], result: DType) -> str:
        """The WGSL name of a polyfill, which is added with all that it calls."""
        functions = _polyfill(name, operands, result)
        self.support |= functions
        return next(reversed(functions))


@functools.cache
def _polyfill(name: str, operands: tuple[DType, ...], result: DType) -> dict[str, str]:
    from cubenb.compiler.frontend import translate_routine
    from cubenb.compiler.function import CubeFunction
    from cubenb.compiler.passes.simplify import simplify
    from cubenb.compiler.signature import Signature
    from cubenb.compiler.wgsl.statements import FunctionWriter

    parameters = [ir.Temp(dtype) for dtype in operands]
    block = translate_routine(CubeFunction(polyfills.find(name)), parameters, result)
    simplify(block, Signature((), (1, 1, 1)))
    module = Module(None)
    writer = FunctionWriter(module)
    declared = ", ".join(f"{writer.declare_name(value)}: {value.dtype}" for value in parameters)
    # Those for floats choose for themselves what the driver may see, and it should see a loop's step.
    writer.write(block, FOR_INTEGERS if operands[0].is_integer and name != "range_length" else ())
    types = dict.fromkeys([*operands, result] if name == "to_integer" else operands)
    title = f"cb_{name}_" + "_".join(map(str, types))
    body = "".join(line.text + "\n" for line in writer.lines)
    return module.support | {title: f"fn {title}({declared}) -> {result} {{\n{body}}}"}
