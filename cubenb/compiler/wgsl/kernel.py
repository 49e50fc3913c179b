"""A whole shader: the launch's inputs, the bindings, and the entry point around the kernel's body."""

from __future__ import annotations

import math
import re
import struct

from cubenb.compiler import ir
from cubenb.compiler.wgsl import memory, reporting
from cubenb.compiler.wgsl.module import Module
from cubenb.compiler.wgsl.names import Namer
from cubenb.compiler.wgsl.shader import Line, Member, Shader
from cubenb.compiler.wgsl.statements import FunctionWriter
from cubenb.dtypes import BOOL, F16, I32, U32

_PACKING = {"bool": "I", "i32": "i", "u32": "I", "i64": "q", "u64": "Q", "f16": "e2x", "f32": "f", "f64": "d"}
_BUILTINS = {
    "cb_index": "@builtin(local_invocation_index) cb_index: u32",
    "cb_unit": "@builtin(local_invocation_id) cb_unit: vec3u",
    "cb_cube": "@builtin(workgroup_id) cb_cube: vec3u",
    "cb_count": "@builtin(num_workgroups) cb_count: vec3u",
    "cb_lane": "@builtin(subgroup_invocation_id) cb_lane: u32",
    "cb_lanes": "@builtin(subgroup_size) cb_lanes: u32",
}
_CUT_FIX = (
    "Install a newer driver (conda-forge's mesa-lavapipe has no such cap; `cubenb doctor` says how), use a GPU or "
    'cb.client("simulator"), or spread the work over more units.'
)
MAX_UNROLLED_CLEARS = 8


def write_kernel(program: ir.Program, folded: bool) -> Shader:
    module, target = Module(program), program.signature.target
    entry_point = module.namer.fresh(program.name)
    members, fields = _inputs(module, program, folded)
    layout = "<" + "".join(_PACKING[member.dtype.name] for member in members)
    layout += "x" * (-struct.calcsize(layout) % 8)
    immediate = struct.calcsize(layout) <= target.immediate_bytes
    declarations = _memories(module, program)

    writer = FunctionWriter(module)
    _clear_shared(writer)
    writer.write(program.main)
    _finish(writer, program)
    positions = _positions(module, program, folded)

    count, support = len(program.io), "\n\n".join(module.support.values())
    if "cb_report" in support:
        declarations.append(
            Line(
                f"@group(0) @binding({count}) var<storage, read_write> cb_report: array<atomic<u32>>;",
                None,
                "check",
            )
        )
    space = "var<immediate>" if immediate else f"@group(0) @binding({count + 1}) var<uniform>"
    head = ["enable f16;", ""] * ("f16" in program.features) + [
        "struct Launch {",
        *fields,
        "}",
        f"{space} launch: Launch;",
    ]
    builtins = [
        text for name, text in _BUILTINS.items() if any(re.search(rf"\b{name}\b", line) for line in positions)
    ]
    cube_dim = program.signature.cube_dim
    size = [math.prod(cube_dim)] if "planes" in program.features or cube_dim[1:] == (1, 1) else cube_dim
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
        *(Line(text, program.main.span) for text in opening),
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
            lines.append(
                Line(
                    f"@group(0) @binding({array.buffer}) var<storage, {mode}> {held.name}: array<{held.cell}>;",
                    array.span,
                )
            )
    return lines


def _clear_shared(writer: FunctionWriter) -> None:
    """Drivers leave an earlier kernel's data in shared memory."""
    module = writer.module
    assert module.program
    units = math.prod(module.program.signature.cube_dim)
    shared = [(array, held) for array, held in module.memories.items() if array.space == "shared"]
    for array, held in shared:
        cells, unit = held.cells(array), module.position("UNIT_POS")
        nothing = f"{held.carrier if held.atomic else held.cell}()"
        if cells > MAX_UNROLLED_CLEARS * units:
            loop = f"for (var cb_at = {unit}; cb_at < {cells}; cb_at += {units}) {{ {held.write('cb_at', nothing)} }}"
            writer.line(loop, array.span, "check")
            continue
        for start in range(0, cells, units):
            clear = held.write(f"{unit} + {start}" if start else unit, nothing)
            writer.line(
                clear if start + units <= cells else f"if {unit} < {cells - start} {{ {clear} }}",
                array.span,
                "check",
            )
    if shared:
        writer.line("workgroupBarrier();", shared[0][0].span, "check")


def _finish(writer: FunctionWriter, program: ir.Program) -> None:
    module = writer.module
    texts = [line.text for line in writer.lines] + list(module.support.values())
    if program.signature.target.cuts_loops and any("for (" in text or "loop {" in text for text in texts):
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
        writer.line(
            f"if {module.define('cb_loops_were_cut', reporting.CUT_DETECTOR)}() {{ cb_site = {module.site(site)}; }}",
            None,
            "check",
        )
    if "cb_check" in module.support:
        writer.line(
            f"if cb_site != 0u {{ cb_report_fault({module.position('UNIT_POS')}, {module.position('CUBE_POS')}); }}",
            None,
            "check",
        )


def _positions(module: Module, program: ir.Program, folded: bool) -> list[str]:
    """The `let` for each position that the kernel uses. Cubes with planes are flat, as wgpu requires."""
    dims = dict(zip("XYZ", program.signature.cube_dim, strict=True))
    forms = {"UNIT_POS": "i32(cb_index)"}
    below = 1
    for axis, dim in dims.items():
        flat = f"i32(cb_index / {below}u % {dim}u)"
        forms[f"UNIT_POS_{axis}"] = flat if "planes" in program.features else f"i32(cb_unit.{axis.lower()})"
        forms[f"CUBE_POS_{axis}"] = "0" if folded else f"i32(cb_cube.{axis.lower()})"
        forms[f"CUBE_COUNT_{axis}"] = "1" if folded else f"i32(cb_count.{axis.lower()})"
        forms[f"ABSOLUTE_POS_{axis}"] = f"CUBE_POS_{axis}" + f" * {dim} + UNIT_POS_{axis}" * (dim > 1)
        below *= dim
    width, height = (f"CUBE_COUNT_{axis}" + f" * {dims[axis]}" * (dims[axis] > 1) for axis in "XY")
    forms |= {
        "CUBE_POS": "CUBE_POS_X + CUBE_COUNT_X * (CUBE_POS_Y + CUBE_COUNT_Y * CUBE_POS_Z)",
        "CUBE_COUNT": "CUBE_COUNT_X * CUBE_COUNT_Y * CUBE_COUNT_Z",
        "ABSOLUTE_POS": f"ABSOLUTE_POS_X + {width} * (ABSOLUTE_POS_Y + {height} * ABSOLUTE_POS_Z)",
        "PLANE_DIM": "i32(cb_lanes)",
        "UNIT_POS_PLANE": "i32(cb_lane)",
        "PLANE_POS": "i32(cb_index / cb_lanes)",
    }
    if folded:
        forms |= {"CUBE_POS_X": "i32(cb_cube.x + cb_cube.y * cb_count.x)", "CUBE_COUNT_X": "launch.cubes"}
    needed = module.positions | ({"CUBE_POS_X"} if folded else set())
    for name in reversed(forms):
        needed |= set(re.findall(r"[A-Z_]{4,}", forms[name])) if name in needed else set()
    lines = [f"let {name} = {form};" for name, form in forms.items() if name in needed]
    lines += ["if u32(CUBE_POS_X) >= u32(launch.cubes) { return; }"] * folded
    return lines + ["cb_leads = UNIT_POS == 0;"] * ("cb_cube_stopped" in module.support)
