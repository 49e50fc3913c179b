"""What WGSL lacks or gets wrong, written in the kernel language. `operations` names these as `@name`.

A polyfill is compiled once for each operand type, which `type(x)` gives it. One that takes a parameter
more than its operation is given the result's type there. Polyfills report no faults. Those for f32 use no
64-bit type, and those for floats have no loop, since one driver counts every pass against the kernel.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

from cubenb.compiler.operations import HALF_PREFIX, OPERATIONS
from cubenb.compiler.polyfills.halves import through_f32

_MODULES = ("integers", "floats", "exponentials", "angles", "gammas")


def find(name: str) -> Callable[..., Any]:
    """The polyfill of some name. Modules are loaded only as far as the one that has it."""
    if name.startswith(HALF_PREFIX):
        return through_f32(OPERATIONS[name.removeprefix(HALF_PREFIX)])
    modules = (importlib.import_module(f"{__name__}.{module}") for module in _MODULES)
    return next(vars(module)[name] for module in modules if name in vars(module))
