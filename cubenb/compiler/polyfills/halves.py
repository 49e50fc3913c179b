"""f16 operations are computed in f32 and rounded once, as in NumPy."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from cubenb.compiler.operations import Operation
from cubenb.vocabulary import f32


def through_f32(row: Operation) -> Callable[..., Any]:
    """The f16 polyfill for a row."""
    function = row.numpy

    def unary(x: Any) -> Any:
        return function(f32(x))

    def binary(a: Any, b: Any) -> Any:
        return function(f32(a), f32(b))

    def ternary(a: Any, b: Any, c: Any) -> Any:
        return function(f32(a), f32(b), f32(c))

    polyfills: tuple[Callable[..., Any], ...] = unary, binary, ternary
    return polyfills[row.arity - 1]
