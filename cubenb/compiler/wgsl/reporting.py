"""The support functions through which a shader reports faults and printed lines."""

from __future__ import annotations

from cubenb.compiler import ir, report
from cubenb.compiler.wgsl.module import Module
from cubenb.compiler.wgsl.text import SUM, Code, fill
from cubenb.dtypes import BOOL, F16, DType

STOP_FLAG = f"&cb_report[launch.record + {report.STOP}u]"

_CHECK = f"""// A unit remembers its first fault, and reports it when it ends.
var<private> cb_site = 0u;
var<private> cb_details = vec2(0, 0);
fn cb_check(ok: bool, site: u32, first: i32, second: i32) {{
    if !ok & (cb_site == 0u) {{
        cb_site = site;
        cb_details = vec2(first, second);
    }}
}}

fn cb_report_fault(unit: i32, cube: i32) {{
    let at = launch.record;
    if atomicLoad(&cb_report[at + {report.CLAIMED}u]) != 0u {{ return; }}
    if atomicExchange(&cb_report[at + {report.CLAIMED}u], 1u) != 0u {{ return; }}
    atomicStore(&cb_report[at + {report.SITE}u], cb_site);
    atomicStore(&cb_report[at + {report.UNIT}u], u32(unit));
    atomicStore(&cb_report[at + {report.CUBE}u], u32(cube));
    atomicStore(&cb_report[at + {report.DETAILS}u], u32(cb_details.x));
    atomicStore(&cb_report[at + {report.DETAILS + 1}u], u32(cb_details.y));
    atomicStore(&cb_report[{report.ANY_FAULT}], 1u);
}}"""

_START_LINE = f"""// Where the values of a printed line go, or 0 if there is no room left.
fn cb_start_line(statement: u32, unit: i32, cube: i32) -> u32 {{
    let line = atomicAdd(&cb_report[{report.LINES_WANTED}], 1u);
    if line >= {report.MAX_LINES}u {{ return 0u; }}
    let at = {report.LINES_START}u + line * {report.LINE_WORDS}u;
    atomicStore(&cb_report[at], statement);
    atomicStore(&cb_report[at + 1u], u32(unit));
    atomicStore(&cb_report[at + 2u], u32(cube));
    return at + {report.LINE_HEADER_WORDS}u;
}}"""

CUT_DETECTOR = """// This driver ends loops silently after 65,535 passes, and then runs each later loop once.
fn cb_loops_were_cut() -> bool {
    var passes = 0u;
    while passes < launch.zero + 3u { passes++; }
    return passes != 3u;
}"""


def check_function(module: Module) -> str:
    return module.define("cb_check", _CHECK)


def check(module: Module, site: ir.Site, condition: Code, *details: Code) -> str:
    first, second = (*details, Code("0"), Code("0"))[:2]
    return f"{check_function(module)}({condition.within(SUM)}, {module.site(site)}, {first}, {second});"


def start_line(module: Module) -> str:
    """The call that starts a line for the newest print statement."""
    where = f"{module.position('UNIT_POS')}, {module.position('CUBE_POS')}"
    return f"{module.define('cb_start_line', _START_LINE)}({len(module.prints) - 1}u, {where})"


def words_of(value: Code, dtype: DType) -> list[Code]:
    """A value's bits as u32 words, low first."""
    if dtype.bits == 64:
        return [fill("u32(bitcast<u64>({0}))", value), fill("u32(bitcast<u64>({0}) >> 32u)", value)]
    return [
        fill(
            "u32({0})"
            if dtype is BOOL
            else "pack2x16float(vec2(f32({0}), 0f))"
            if dtype is F16
            else "bitcast<u32>({0})",
            value,
        )
    ]
