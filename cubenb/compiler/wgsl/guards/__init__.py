"""Drivers rewrite some groups of operations wrongly. A value hidden from them breaks the group up."""

from __future__ import annotations

from cubenb.compiler.wgsl.guards import comparisons, floats, indices, integers
from cubenb.compiler.wgsl.guards.places import RESULT, Guard, Hidden

__all__ = ["FOR_INTEGERS", "FOR_KERNELS", "RESULT", "Guard", "Hidden"]

FOR_INTEGERS: tuple[Guard, ...] = (integers.wide, integers.negations, comparisons.merged)
FOR_KERNELS: tuple[Guard, ...] = (
    *FOR_INTEGERS,
    integers.flips,
    integers.shifted_steps,
    floats.folded,
    floats.narrowed,
    indices.chosen,
)
