"""CubeCL's positions, from WGSL's builtins."""

from __future__ import annotations

import math
import re

from cubenb.compiler import ir
from cubenb.compiler.wgsl.module import Module

_BUILTINS = {
    "cb_index": "@builtin(local_invocation_index) cb_index: u32",
    "cb_unit": "@builtin(local_invocation_id) cb_unit: vec3u",
    "cb_cube": "@builtin(workgroup_id) cb_cube: vec3u",
    "cb_count": "@builtin(num_workgroups) cb_count: vec3u",
    "cb_lane": "@builtin(subgroup_invocation_id) cb_lane: u32",
    "cb_lanes": "@builtin(subgroup_size) cb_lanes: u32",
}


def builtins_for(lines: list[str]) -> list[str]:
    """The entry point's parameters that some lines need."""
    used = set(re.findall(r"cb_\w+", " ".join(lines)))
    return [text for name, text in _BUILTINS.items() if name in used]


def cube_and_positions(
    module: Module, program: ir.Program, folded: bool, may_be_cut: bool
) -> tuple[tuple[int, ...], list[str]]:
    """The workgroup's size and the kernel's first lines. Cubes with planes are flat, as wgpu requires.

    The driver that cuts loops also runs them for the lanes past a row's end, where no store could end them.
    Those lanes leave at once, for which they need an index: in a cube of one unit, they all get 0.
    """
    dims = program.signature.cube_dim
    units = math.prod(dims)
    if may_be_cut and dims[0] % program.signature.target.plane_size_max:
        leave = f"if (cb_index | launch.zero) >= {units}u {{ return; }}"
        return (max(units, 2),), [leave, *_position_lines(module, program, folded, is_flat=True)]
    is_flat = "planes" in program.features
    size = (units,) if is_flat or dims[1:] == (1, 1) else dims
    return size, _position_lines(module, program, folded, is_flat)


def _position_lines(module: Module, program: ir.Program, folded: bool, is_flat: bool) -> list[str]:
    """The `let` for each position that the kernel uses."""
    dims = dict(zip("XYZ", program.signature.cube_dim, strict=True))
    forms = {"UNIT_POS": "i32(cb_index)"}
    below = 1
    for axis, dim in dims.items():
        flat = f"i32(cb_index / {below}u % {dim}u)"
        forms[f"UNIT_POS_{axis}"] = flat if is_flat else f"i32(cb_unit.{axis.lower()})"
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
