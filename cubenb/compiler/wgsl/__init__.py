"""The IR as readable WGSL."""

from __future__ import annotations

from cubenb.compiler import ir
from cubenb.compiler.wgsl.shader import Shader


def write_shader(program: ir.Program, folded: bool = False) -> Shader:
    """The shader for a program. A `folded` one treats a 2D grid as one long row of cubes."""
    from cubenb.compiler.wgsl.kernel import write_kernel

    return write_kernel(program, folded)
