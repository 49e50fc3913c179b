"""What WGSL lacks or gets wrong, written in the kernel language. `operations` names these as `@name`.

A polyfill is compiled once for each operand type, which `type(x)` gives it. One that takes a parameter
more than its operation is given the result's type there. Polyfills report no faults.
"""

from __future__ import annotations

from types import FunctionType


def find(name: str) -> FunctionType:
    from cubenb.compiler.polyfills import floats, integers

    return next(
        vars(module)[name]
        for module in (integers, floats)
        if isinstance(vars(module).get(name), FunctionType)
    )
