"""Complex numbers: `complex`, `cmath`, and the operations of the table that take them."""

from __future__ import annotations

import cmath
from functools import partial
from typing import Any

import numpy as np

from cubenb.compiler.frontend.arithmetic import apply, as_numeric, is_weak_constant
from cubenb.compiler.frontend.calls import call
from cubenb.compiler.frontend.context import FUNCTIONS, Context, implements, in_python
from cubenb.compiler.frontend.numbers import Number, cast, common_type, lower, type_of, wrap
from cubenb.compiler.frontend.prelude import complexes
from cubenb.compiler.frontend.values import Bound, complex_of, is_complex, is_number
from cubenb.dtypes import F16, F32, F64, DType

MAX_KNOWN_POWER = 100
"""Up to this, a constant exponent is multiplied out."""
_OF_CMATH = "sqrt exp log10 sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh isnan isinf isfinite"


def on_complex(ctx: Context, name: str, *args: Any) -> Any:
    """An operation by the name of its row, where some operand is complex."""
    if name not in vars(complexes):
        raise ctx.error("this operation takes no complex number", "Use .real, .imag or abs().")
    first, *rest = (arg if is_complex(arg) else _real(ctx, arg) for arg in args)
    if name == "power" and is_complex(first) and is_number(rest[0]):
        if is_weak_constant(rest[0]) and abs(rest[0]) <= MAX_KNOWN_POWER and rest[0] % 1 == 0:
            name, rest = "known_power", [int(rest[0])]
        elif type_of(ctx, rest[0]).dtype.is_integer:
            name = "whole_power"
    return call(ctx, Bound(getattr(complexes, name), first), rest)


def _real(ctx: Context, value: Any) -> Any:
    type_of(ctx, value := as_numeric(ctx, value))
    return value


def part(ctx: Context, z: Any, name: str) -> Any:
    """The `real` or `imag` of a number of any kind."""
    if is_complex(z):
        return getattr(z, name)
    return z if name == "real" else 0.0 if type_of(ctx, z).dtype.kind == "f" else 0


@implements(complex)
def _complex(ctx: Context, real: Any = 0.0, imag: Any = None) -> Any:
    if isinstance(real, str) and imag is None:
        return in_python(ctx, complex, real)
    if is_complex(real) and imag is None:
        return real
    parts = _real(ctx, real), 0 if imag is None else _real(ctx, imag)
    if all(map(is_weak_constant, parts)):
        return in_python(ctx, complex, *parts)
    floats = [value for value in parts if type_of(ctx, value).dtype.kind == "f"]
    dtype, weak = common_type(ctx, floats) if floats else Number(ctx.default_float, weak=True)
    return complex_of(*(wrap(lower(ctx, value, F32 if dtype is F16 else dtype), weak) for value in parts))


def _cast(dtype: DType, ctx: Context, value: Any = 0, /) -> Any:
    z = _complex(ctx, value)
    return complex_of(cast(ctx, z.real, dtype), cast(ctx, z.imag, dtype))


def _of_cmath(name: str, ctx: Context, z: Any, /) -> Any:
    return on_complex(ctx, name, _complex(ctx, z))


@implements(cmath.log)
def _logarithm(ctx: Context, z: Any, base: Any = None, /) -> Any:
    natural = _of_cmath("log", ctx, z)
    return natural if base is None else on_complex(ctx, "divide", natural, _of_cmath("log", ctx, base))


@implements(cmath.rect)
def _rect(ctx: Context, r: Any, phi: Any, /) -> Any:
    return on_complex(ctx, "rect", r, phi)


@implements(np.angle)
def _angle(ctx: Context, z: Any, deg: Any = False) -> Any:
    angle = _of_cmath("phase", ctx, z)
    return apply(ctx, "degrees", angle) if in_python(ctx, int, deg) else angle


FUNCTIONS[np.real] = lambda ctx, z, /: part(ctx, z if is_complex(z) else _real(ctx, z), "real")
FUNCTIONS[np.imag] = lambda ctx, z, /: part(ctx, z, "imag")
FUNCTIONS[np.conjugate] = lambda ctx, z, /: on_complex(ctx, "conjugate", z)
FUNCTIONS[np.complex64], FUNCTIONS[np.complex128] = partial(_cast, F32), partial(_cast, F64)
for _name in (*_OF_CMATH.split(), "phase", "polar"):
    FUNCTIONS[getattr(cmath, _name)] = partial(_of_cmath, "arc" + _name[1:] if _name[0] == "a" else _name)
