"""The functions of `math` and NumPy that are made of rows of the table."""

from __future__ import annotations

import cmath
import functools
import math
from functools import partial
from typing import Any

import numpy as np

from cubenb import vocabulary
from cubenb.compiler.frontend.arithmetic import apply, lanewise, select
from cubenb.compiler.frontend.calls import call, in_python
from cubenb.compiler.frontend.complexes import on_complex
from cubenb.compiler.frontend.context import FUNCTIONS, Context, implements
from cubenb.compiler.frontend.iteration import unrolled
from cubenb.compiler.frontend.maths import as_bool, as_float, holds_floats, is_python_value
from cubenb.compiler.frontend.numbers import cast, common_type, compute, lower, type_of, wrap
from cubenb.compiler.frontend.objects import as_numeric, operate
from cubenb.compiler.frontend.prelude import reals
from cubenb.compiler.frontend.values import is_complex
from cubenb.dtypes import I32


def _real(ctx: Context, value: Any) -> Any:
    """A number as a float, which it stays if it is one."""
    return lanewise(
        ctx, lambda lane: lane if type_of(ctx, lane).dtype.kind == "f" else as_float(ctx, lane), value
    )


@implements(math.pow, np.float_power)
def _real_power(ctx: Context, x: Any, y: Any, /) -> Any:
    return apply(ctx, "power", _real(ctx, x), y)


@implements(math.fmod)
def _real_fmod(ctx: Context, x: Any, y: Any, /) -> Any:
    return apply(ctx, "fmod", _real(ctx, x), y)


@implements(np.reciprocal)
def _reciprocal(ctx: Context, x: Any, /) -> Any:
    if is_complex(x):
        return on_complex(ctx, "reciprocal", x)
    if not holds_floats(ctx, x):
        raise ctx.error("NumPy's reciprocal() of an integer is cut to an integer", "Write 1 / x.")
    return apply(ctx, "reciprocal", x)


@implements(math.modf, np.modf)
def _modf(ctx: Context, x: Any, /) -> tuple[Any, Any]:
    x = _real(ctx, x)
    fraction = select(ctx, apply(ctx, "isinf", x), 0, apply(ctx, "fmod", x, 1))
    return apply(ctx, "copysign", fraction, x), apply(ctx, "trunc", x)


@implements(math.gcd)
def _gcd(ctx: Context, *integers: Any) -> Any:
    return functools.reduce(partial(apply, ctx, "gcd"), integers[1:] or [0], integers[0])


@implements(math.isqrt)
def _isqrt(ctx: Context, n: Any, /) -> Any:
    type_of(ctx, n)
    is_natural = apply(ctx, "greater_equal", n, 0)
    ctx.check(is_natural, "assertion", "isqrt() was given a negative number", "Test the number first.")
    return apply(ctx, "isqrt", n)


@implements(np.clip)
def _clip(ctx: Context, a: Any, a_min: Any = None, a_max: Any = None) -> Any:
    if a_min is not None and a_max is not None:
        return FUNCTIONS[vocabulary.clamp](ctx, a, a_min, a_max)
    a = a if a_min is None else apply(ctx, "maximum", a, a_min)
    return a if a_max is None else apply(ctx, "minimum", a, a_max)


@implements(math.log)
def _logarithm(ctx: Context, x: Any, base: Any = None, /) -> Any:
    natural = apply(ctx, "log", x)
    return natural if base is None else apply(ctx, "divide", natural, apply(ctx, "log", base))


@implements(math.hypot)
def _hypot(ctx: Context, first: Any, /, *rest: Any) -> Any:
    return functools.reduce(partial(apply, ctx, "hypot"), rest or [0], first)


@implements(np.square)
def _square(ctx: Context, x: Any, /) -> Any:
    return operate(ctx, "multiply", x, x) if is_complex(x) else apply(ctx, "multiply", x, x)


@implements(np.where)
def _where(ctx: Context, condition: Any, x: Any, y: Any, /) -> Any:
    return select(ctx, condition, x, y)


@implements(np.logical_not)
def _logical_not(ctx: Context, x: Any, /) -> Any:
    return apply(ctx, "invert", as_bool(ctx, x))


def _logical(name: str) -> None:
    @implements(getattr(np, f"logical_{name}"))
    def handler(ctx: Context, a: Any, b: Any, /) -> Any:
        return apply(ctx, f"bitwise_{name}", as_bool(ctx, a), as_bool(ctx, b))


for _name in ("and", "or", "xor"):
    _logical(_name)


def _written_out(ctx: Context, function: Any, *args: Any) -> Any:
    """A function of `prelude.reals`, on each lane."""
    return lanewise(ctx, lambda *lanes: call(ctx, function, list(lanes)), *(as_numeric(ctx, a) for a in args))


def _of_one_float_type(function: Any, ctx: Context, x: Any, y: Any, /) -> Any:
    def on_lane(*lanes: Any) -> Any:
        dtype, weak = common_type(ctx, [*lanes, 0.0])
        result = call(ctx, function, [cast(ctx, lane, dtype) for lane in lanes])
        return wrap(lower(ctx, result, dtype), weak)

    return lanewise(ctx, on_lane, as_numeric(ctx, x), as_numeric(ctx, y))


FUNCTIONS[math.nextafter] = FUNCTIONS[np.nextafter] = partial(_of_one_float_type, reals.next_after)
FUNCTIONS[math.remainder] = partial(_of_one_float_type, reals.nearest_remainder)
FUNCTIONS[np.logaddexp] = partial(_of_one_float_type, reals.log_of_sum)
FUNCTIONS[np.heaviside] = partial(_of_one_float_type, reals.step)


def _inexact(ctx: Context, value: Any) -> Any:
    return value if is_complex(value) else _real(ctx, as_numeric(ctx, value))


@implements(math.isclose, cmath.isclose)
def _close_in_math(ctx: Context, a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    return _written_out(ctx, reals.close_in_math, _inexact(ctx, a), _inexact(ctx, b), rel_tol, abs_tol)


@implements(np.isclose)
def _close_in_numpy(
    ctx: Context, a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False
) -> Any:
    return _written_out(ctx, reals.close_in_numpy, _inexact(ctx, a), _inexact(ctx, b), rtol, atol, equal_nan)


@implements(math.lcm, np.lcm)
def _lcm(ctx: Context, *integers: Any) -> Any:
    return functools.reduce(partial(_written_out, ctx, reals.least_multiple), integers, 1)


@implements(math.dist)
def _distance(ctx: Context, p: Any, q: Any, /) -> Any:
    p, q = unrolled(ctx, p), unrolled(ctx, q)
    if len(p) != len(q) or not p:
        raise ctx.error(f"these points have {len(p)} and {len(q)} coordinates", "Give both the same number.")
    return _hypot(ctx, *(apply(ctx, "subtract", _real(ctx, a), b) for a, b in zip(p, q, strict=True)))


@implements(math.ldexp, np.ldexp)
def _ldexp(ctx: Context, x: Any, n: Any, /) -> Any:
    def on_lane(x: Any, n: Any) -> Any:
        dtype, weak = type_of(ctx, x)
        if type_of(ctx, n).dtype.kind == "f":
            raise ctx.error("ldexp() takes an integer exponent", "Convert it with int(), or write x * 2**n.")
        n = np.int32(min(max(n, I32.low), I32.high)) if isinstance(n, int) else n
        return wrap(compute(ctx, "ldexp", dtype, lower(ctx, x, dtype), lower(ctx, n, dtype)), weak)

    return lanewise(ctx, on_lane, _real(ctx, x), n)


@implements(math.frexp, np.frexp)
def _frexp(ctx: Context, x: Any, /) -> tuple[Any, Any]:
    exponent = apply(ctx, "exponent", x := _real(ctx, x))
    return _ldexp(ctx, x, apply(ctx, "negative", exponent)), exponent


def _exact_on_constants(function: Any) -> None:
    """Leave a function to Python where it gets only Python's own values, which then stay weak and exact."""
    at_run_time = FUNCTIONS[function]

    @implements(function)
    @functools.wraps(at_run_time)
    def handler(ctx: Context, *args: Any) -> Any:
        if all(map(is_python_value, args)):
            return in_python(ctx, function, *args)
        return at_run_time(ctx, *args)


for _name in ("gcd", "lcm", "isqrt", "dist", "frexp", "ldexp", "nextafter", "remainder"):
    _exact_on_constants(getattr(math, _name))
