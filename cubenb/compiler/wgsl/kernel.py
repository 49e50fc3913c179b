"""A whole shader: the launch's inputs, the bindings, and the entry point around the kernel's body."""

from __future__ import annotations

import struct

from cubenb.compiler import ir
from cubenb.compiler.wgsl import memory, reporting
from cubenb.compiler.wgsl.clearing import clear_shared
from cubenb.compiler.wgsl.guards import FOR_KERNELS
from cubenb.compiler.wgsl.module import Module
from cubenb.compiler.wgsl.names import Namer
from cubenb.compiler.wgsl.positions import builtins_for, cube_and_positions
from cubenb.compiler.wgsl.shader import Line, Member, Shader
from cubenb.compiler.wgsl.statements import FunctionWriter
from cubenb.dtypes import BOOL, F16, I32, U32

_PACKING = {"bool": "I", "i32": "i", "u32": "I", "i64": "q", "u64": "Q", "f16": "e2x", "f32": "f", "f64": "d"}
_CUT_FIX = (
    "Install a newer driver (conda-forge's mesa-lavapipe has no such cap; `cubenb doctor` says how), use a "
    'GPU or cb.client("simulator"), or spread the work over more units.'
)


def write_kernel(program: ir.Program, folded: bool) -> Shader:
    module, target = Module(program), program.signature.target
    entry_point = module.namer.fresh(program.name)
    members, fields = _inputs(module, program, folded)
    layout = "<" + "".join(_PACKING[member.dtype.name] for member in members)
    layout += "x" * (-struct.calcsize(layout) % 8)
    immediate = struct.calcsize(layout) <= target.immediate_bytes
    declarations = _memories(module, program)

    writer = FunctionWriter(module)
    clear_shared(writer, program)
    writer.write(program.main, FOR_KERNELS)
    texts = [line.text for line in writer.lines] + list(module.support.values())
    may_be_cut = target.cuts_loops and any("for (" in text or "loop {" in text for text in texts)
    _finish(writer, program, may_be_cut)
    size, positions = cube_and_positions(module, program, folded, may_be_cut)

    count, support = len(program.io), "\n\n".join(module.support.values())
    if "cb_report" in support:
        declarations.append(
            Line(
                f"@group(0) @binding({count}) var<storage, read_write> cb_report: array<atomic<u32>>;",
                None,
                "support",
            )
        )
    space = "var<immediate>" if immediate else f"@group(0) @binding({count + 1}) var<uniform>"
    head = ["enable f16;", ""] * ("f16" in program.features) + [
        "struct Launch {",
        *fields,
        "}",
        f"{space} launch: Launch;",
    ]
    builtins = builtins_for(positions)
    opening = [
        f"@compute @workgroup_size({', '.join(map(str, size))})",
        f"fn {entry_point}(",
        *(f"    {text}," for text in builtins),
        ") {",
    ]
    lines = [
        *(Line(text, None, "support") for text in head),
        *declarations,
        Line("", None, "support"),
        *(Line(text, program.main.span, "support" if "@builtin" in text else "code") for text in opening),
        *(Line("    " + text, None, "support") for text in positions),
        *writer.lines,
        Line("}", program.main.span),
        *(Line(text, None, "support") for text in ("\n" + support).split("\n") if support),
    ]
    return Shader(program, lines, entry_point, members, layout, immediate, list(module.sites), module.prints)


def _inputs(module: Module, program: ir.Program, folded: bool) -> tuple[list[Member], list[str]]:
    """The members of the launch's struct, wide ones first so that none needs padding, and their text."""
    namer = Namer()
    members = [Member("record", U32), Member("zero", U32)]
    fields = [f"    {namer.fresh(member.role)}: u32," for member in members]
    cubes = namer.fresh("cubes")
    for value in sorted(
        program.inputs, key=lambda value: (value.dtype.bits != 64, value.leaf, value.role, value.axis)
    ):
        name = namer.fresh(value.name)
        members.append(Member(value.role, value.dtype, value.leaf, value.axis))
        fields.append(f"    {name}: {U32 if value.dtype in (BOOL, F16) else value.dtype},")
        form = {BOOL: "bool({0})", F16: "f16(unpack2x16float({0}).x)"}.get(value.dtype, "{0}")
        module.inputs[value] = form.format(f"launch.{name}")
    if folded:
        members.append(Member("cubes", I32))
        fields.append(f"    {cubes}: i32,")
    return members, fields


def _memories(module: Module, program: ir.Program) -> list[Line]:
    touches: dict[int | ir.Array, list[ir.Access]] = {}
    for access in ir.walk(program.main.body):
        if isinstance(access, ir.Access) and access.array.space in ("global", "shared"):
            touches.setdefault(
                access.array.buffer if access.array.space == "global" else access.array, []
            ).append(access)
    lines = []
    for accesses in sorted(
        touches.values(), key=lambda accesses: (accesses[0].array.space, accesses[0].array.buffer)
    ):
        array = accesses[0].array
        held = memory.plan(module.namer.fresh(array.name), accesses, program.signature.target)
        module.memories.update((access.array, held) for access in accesses)
        if array.space == "shared":
            lines.append(
                Line(f"var<workgroup> {held.name}: array<{held.cell}, {held.cells(array)}>;", array.span)
            )
        else:
            mode = "read" if program.io[array.buffer] == "read" else "read_write"
            binding = f"@group(0) @binding({array.buffer}) var<storage, {mode}>"
            lines.append(Line(f"{binding} {held.name}: array<{held.cell}>;", array.span))
    return lines


def _finish(writer: FunctionWriter, program: ir.Program, may_be_cut: bool) -> None:
    module = writer.module
    if may_be_cut:
        loop = next(
            (statement for statement in ir.walk(program.main.body) if isinstance(statement, ir.Loop)),
            program.main,
        )
        site = ir.Site(
            "loop-limit",
            loop.span,
            "this driver cut the kernel's loops short, after 65,535 passes in all",
            _CUT_FIX,
        )
        reporting.check_function(module)
        were_cut = module.define("cb_loops_were_cut", reporting.CUT_DETECTOR)
        stop = f"atomicStore({reporting.STOP_FLAG}, 1u);"
        writer.line(f"if {were_cut}() {{ cb_site = {module.site(site)}; {stop} }}", None, "check")
    if "cb_check" in module.support:
        where = f"{module.position('UNIT_POS')}, {module.position('CUBE_POS')}"
        writer.line(f"if cb_site != 0u {{ cb_report_fault({where}); }}", None, "check")
