"""One row for each operation: its names, its type rule, its WGSL form and its NumPy form."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cubenb.dtypes import BOOL, F16, F32, F64, I32, DType
from cubenb.vocabulary import maths

Form = str | Mapping[str, str] | Callable[[DType, DType], str]
HALF_PREFIX = "half_"
_EXACT_WHEN_WHOLE = frozenset({"cbrt", "exp2", "log2", "log10", "power"})
"""On some processors NumPy's f32 forms miss whole results, such as `cbrt(27)`. Its f64 forms don't."""


@dataclass(frozen=True, eq=False, repr=False)
class Operation:
    """A function of scalars that has no effect and can't fail."""

    name: str
    numpy: Callable[..., Any]
    wgsl: Form
    """A template over the operands, `{T}` (their type) and `{U}` (its unsigned twin), or `@name` for a
    function of `polyfills`. A mapping picks by type name, then by kind, then takes its "" entry."""
    arity: int = 1
    kinds: str = "f"
    """The kinds of type that it takes. Bools that it doesn't take become ints, and ints floats."""
    result: DType | None = None
    """The result's type, if it is not that of the operands."""
    spellings: tuple[Callable[..., Any], ...] = ()
    """Other functions that mean the same in a kernel."""
    plain: Form | None = None
    """A cheaper template, for when range analysis rules out the cases that `wgsl` takes care of."""
    converts: bool = False
    """Whether the result's type is chosen freely, and given to `numpy` as a last argument."""
    ulps: tuple[int, int] = (0, 0)
    """How far an f32 and an f64 result may be from the true one, in units of the last place."""

    def __repr__(self) -> str:
        return self.name

    def evaluate(self, args: Sequence[Any], result: DType) -> Any:
        """The NumPy form, on arrays or NumPy scalars."""
        if result is F32 and self.name in _EXACT_WHEN_WHOLE:
            return self.numpy(*(arg.astype(np.float64) for arg in args)).astype(np.float32)
        return self.numpy(*args, result.numpy) if self.converts else self.numpy(*args)

    def tolerance(self, dtype: DType) -> int:
        """In units of the last place. Zero means NumPy's very result."""
        return {"f16": min(self.ulps[0], 1), "f32": self.ulps[0], "f64": self.ulps[1]}.get(dtype.name, 0)

    def form(self, operand: DType, result: DType) -> str:
        form = self._own_form(operand, result)
        in_f32 = operand is F16 and not self.converts and (form.startswith("@") or any(self.ulps))
        return f"@{HALF_PREFIX}{self.name}" if in_f32 else form

    def _own_form(self, operand: DType, result: DType) -> str:
        if isinstance(self.wgsl, str):
            return self.wgsl
        if callable(self.wgsl):
            return self.wgsl(operand, result)
        return self.wgsl.get(operand.name) or self.wgsl.get(operand.kind) or self.wgsl[""]


def _cast(x: Any, dtype: np.dtype[Any]) -> Any:
    """As `astype`, but a float that an integer type can't hold gives the nearest end, and NaN gives 0."""
    if x.dtype.kind != "f" or dtype.kind == "f":
        return x.astype(dtype)
    ends, wide = np.iinfo(dtype), x.astype(np.float64)
    below, above = wide <= ends.min, wide >= ends.max
    inside = np.where(below | above | np.isnan(wide), 0, wide).astype(dtype)
    return np.where(below, dtype.type(ends.min), np.where(above, dtype.type(ends.max), inside))[()]


def _cast_form(source: DType, result: DType) -> str:
    if source.kind == "f" and result.is_integer:
        return "@to_integer"
    if source is F64 and result is F16:
        return "@to_half"
    if source.is_integer and result.is_integer and source.kind != result.kind and source.bits != result.bits:
        return f"{result}({source.kind}{result.bits}({{0}}))"
    return f"{result}({{0}})"


def _bitcast_form(source: DType, result: DType) -> str:
    if source.name == "f16":
        return "i32(pack2x16float(vec2(f32({0}), 0f)))"
    if result.name == "f16":
        return "f16(unpack2x16float(u32({0})).x)"
    return f"bitcast<{result}>({{0}})"


def _bitcast(x: Any, dtype: np.dtype[Any]) -> Any:
    """An f16's bits travel in the low half of an i32."""
    if x.dtype == np.float16:
        return x.view(np.uint16).astype(dtype)
    return (x.astype(np.uint16) if dtype == np.float16 else x).view(dtype)


def _power(base: Any, exponent: Any) -> Any:
    return np.power(base, np.maximum(exponent, 0) if exponent.dtype.kind == "i" else exponent)


def _ldexp(x: Any, n: Any) -> Any:
    """The exponent travels as a float, which holds all those that matter."""
    return np.ldexp(x, _cast(n, np.dtype(np.int32)))


def _exponent(x: Any) -> Any:
    return np.frexp(x)[1]


def _range_length(*bounds: Any) -> Any:
    start, stop, step = (bound.astype(np.int64) for bound in bounds)
    return np.maximum(-((start - stop) // step), 0).astype(np.int32)


def _select(condition: Any, a: Any, b: Any) -> Any:
    return np.where(condition, a, b)[()]


def _smaller(a: Any, b: Any) -> Any:
    return _select(b < a, b, a)


def _larger(a: Any, b: Any) -> Any:
    return _select(b > a, b, a)


def _compare(name: str, wgsl: Form) -> Operation:
    return Operation(name, getattr(np, name), wgsl, 2, "iuf", BOOL)


def _math(name: str, ulps: tuple[int, int], wgsl: Form = "", arity: int = 1) -> Operation:
    """A float function that NumPy has, and perhaps `math` too. By default it is the polyfill of its name."""
    twin = getattr(math, name.replace("arc", "a"), None)
    spellings = (twin,) if twin else ()
    return Operation(name, getattr(np, name), wgsl or f"@{name}", arity, spellings=spellings, ulps=ulps)


def _bit_count(function: Callable[..., Any], wgsl: str) -> Operation:
    wide = f"@wide_{function.__name__}"
    return Operation(function.__name__, function, {"i64": wide, "u64": wide, "": wgsl}, 1, "iu", I32)


def bitwise_count(x: Any) -> Any:
    return np.bitwise_count(x).astype(np.int32)


_ROWS = (
    Operation("copy", lambda x: x, "{0}", 1, "biuf"),
    Operation("cast", _cast, _cast_form, 1, "biuf", converts=True),
    Operation("bitcast", _bitcast, _bitcast_form, 1, "iuf", converts=True),
    Operation("select", _select, "select({2}, {1}, {0})", 3, "biuf"),
    Operation("in_range", lambda i, n: (i >= 0) & (i < n), "u32({0}) < u32({1})", 2, "i", BOOL),
    Operation("range_length", _range_length, "@range_length", 3, "i"),
    # Operators.
    Operation("add", np.add, "{0} + {1}", 2, "iuf", spellings=(operator.add,)),
    Operation("subtract", np.subtract, "{0} - {1}", 2, "iuf", spellings=(operator.sub,)),
    Operation("multiply", np.multiply, "{0} * {1}", 2, "iuf", spellings=(operator.mul,)),
    Operation("divide", np.divide, "@divide", 2, spellings=(operator.truediv,), ulps=(2, 0)),
    Operation(
        "floor_divide", np.floor_divide, {"f": "@float_floor_divide", "": "@floor_divide"}, 2, "iuf",
        spellings=(operator.floordiv,), plain={"u": "{0} / {1}", "i": "{T}({U}({0}) / {U}({1}))"},
    ),
    Operation(
        "remainder", np.remainder, {"f": "@float_remainder", "": "@remainder"}, 2, "iuf",
        spellings=(operator.mod,), plain={"u": "{0} % {1}", "i": "{T}({U}({0}) % {U}({1}))"},
    ),
    Operation(
        "power", _power, {"f": "@float_power", "": "@power"}, 2, "iuf",
        spellings=(np.power, operator.pow), ulps=(16, 64),
    ),
    Operation(
        "negative", np.negative, {"f": "-{0}", "": "{T}(0) - {0}"}, 1, "iuf",
        spellings=(operator.neg,), plain="-{0}",
    ),
    Operation(
        "absolute", np.absolute, {"u": "{0}", "": "abs({0})"}, 1, "iuf",
        spellings=(abs, operator.abs), plain="abs({0})",
    ),
    Operation("bitwise_and", np.bitwise_and, "{0} & {1}", 2, "biu", spellings=(operator.and_,)),
    Operation("bitwise_or", np.bitwise_or, "{0} | {1}", 2, "biu", spellings=(operator.or_,)),
    Operation(
        "bitwise_xor", np.bitwise_xor, {"b": "{0} != {1}", "": "{0} ^ {1}"}, 2, "biu",
        spellings=(operator.xor,),
    ),
    Operation(
        "invert", np.invert, {"b": "!{0}", "": "~{0}"}, 1, "biu", spellings=(operator.inv, operator.invert)
    ),
    Operation("left_shift", np.left_shift, "@left_shift", 2, "iu", plain="{0} << u32({1})"),
    Operation("right_shift", np.right_shift, "@right_shift", 2, "iu", plain="{0} >> u32({1})"),
    _compare("equal", "{0} == {1}"),
    _compare("not_equal", {"f": "!({0} == {1})", "": "{0} != {1}"}),
    _compare("less", "{0} < {1}"),
    _compare("less_equal", "{0} <= {1}"),
    _compare("greater", "{0} > {1}"),
    _compare("greater_equal", "{0} >= {1}"),
    # Python's min and max keep the first operand unless the second is beyond it. NumPy's pass NaN on.
    Operation("min", _smaller, {"f": "@smaller", "": "min({0}, {1})"}, 2, "iuf"),
    Operation("max", _larger, {"f": "@larger", "": "max({0}, {1})"}, 2, "iuf"),
    Operation("minimum", np.minimum, {"f": "@minimum", "": "min({0}, {1})"}, 2, "iuf"),
    Operation("maximum", np.maximum, {"f": "@maximum", "": "max({0}, {1})"}, 2, "iuf"),
    Operation("fmin", np.fmin, {"f": "@fmin", "": "min({0}, {1})"}, 2, "iuf"),
    Operation("fmax", np.fmax, {"f": "@fmax", "": "max({0}, {1})"}, 2, "iuf"),
    Operation("fmod", np.fmod, {"f": "@fmod", "": "@truncated_remainder"}, 2, "iuf"),
    Operation("clamp", maths.clamp, "@clamp", 3, "iuf"),
    Operation("sign", np.sign, {"f": "@float_sign", "": "@sign"}, 1, "iuf"),
    Operation("fma", maths.fma, {"f": "fma({0}, {1}, {2})", "": "@multiply_add"}, 3, "iuf"),
    # Floats.
    Operation("floor", np.floor, {"f": "floor({0})", "": "{0}"}, 1, "iuf"),
    Operation("ceil", np.ceil, {"f": "ceil({0})", "": "{0}"}, 1, "iuf"),
    Operation("trunc", np.trunc, {"f64": "@trunc", "f": "trunc({0})", "": "{0}"}, 1, "iuf"),
    Operation("rint", np.rint, {"f64": "@rint", "": "round({0})"}),
    Operation("isnan", np.isnan, "@isnan", result=BOOL, spellings=(math.isnan,)),
    Operation("isinf", np.isinf, "@isinf", result=BOOL, spellings=(math.isinf,)),
    Operation("isfinite", np.isfinite, "@isfinite", result=BOOL, spellings=(math.isfinite,)),
    Operation("signbit", np.signbit, "@signbit", result=BOOL),
    Operation("rsqrt", maths.rsqrt, {"f64": "@inverse_root", "": "inverseSqrt({0})"}, ulps=(2, 2)),
    Operation("erf", maths.erf, "@erf", spellings=(math.erf,), ulps=(4, 8)),
    Operation("erfc", maths.erfc, "@erfc", spellings=(math.erfc,), ulps=(8, 16)),
    Operation("gamma", maths.gamma, "@gamma", spellings=(math.gamma,), ulps=(32, 96)),
    Operation("lgamma", maths.lgamma, "@lgamma", spellings=(math.lgamma,), ulps=(64, 96)),
    Operation("ldexp", _ldexp, "@ldexp", 2),
    Operation("exponent", _exponent, "@exponent", result=I32),
    _math("fabs", (0, 0), "abs({0})"),
    _math("reciprocal", (2, 0)),
    _math("copysign", (0, 0), arity=2),
    _math("sqrt", (2, 0), "sqrt({0})"),
    _math("cbrt", (4, 6)),
    _math("hypot", (4, 4), arity=2),
    _math("exp", (128, 4)),
    _math("exp2", (4, 4)),
    *(_math(name, (4, 4)) for name in ("expm1", "log", "log2", "log10", "log1p", "sin", "cos")),
    *(_math(name, (6, 6)) for name in ("tan", "arcsin", "arccos", "arctan")),
    _math("arctan2", (6, 6), arity=2),
    *(_math(name, (6, 6)) for name in ("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh")),
    _math("degrees", (2, 2), "{0} * {T}(57.29577951308232)"),
    _math("radians", (2, 2), "{0} * {T}(0.017453292519943295)"),
    # Integers.
    Operation("gcd", np.gcd, "@gcd", 2, "iu"),
    Operation("isqrt", maths.isqrt, "@isqrt", 1, "iu"),
    _bit_count(maths.leading_zeros, "i32(countLeadingZeros({0}))"),
    _bit_count(maths.trailing_zeros, "i32(countTrailingZeros({0}))"),
    Operation(
        "bitwise_count", bitwise_count, "@bitwise_count", 1, "iu", I32, (np.bitwise_count, int.bit_count)
    ),
    Operation("find_first_set", maths.find_first_set, "@find_first_set", 1, "iu", I32),
    Operation("reverse_bits", maths.reverse_bits, "@reverse_bits", 1, "iu"),
    Operation("mul_hi", maths.mul_hi, "@mul_hi", 2, "iu"),
    Operation("saturating_add", maths.saturating_add, "@saturating_add", 2, "iu"),
    Operation("saturating_sub", maths.saturating_sub, "@saturating_sub", 2, "iu"),
)  # fmt: skip

OPERATIONS = {row.name: row for row in _ROWS}
PLAIN = {row.name: replace(row, wgsl=row.plain) for row in _ROWS if row.plain}
BY_FUNCTION = {function: row for row in _ROWS for function in (row.numpy, *row.spellings)}


def native(template: str, *args: Any, result: Any = None) -> Any:
    """For polyfills: a WGSL expression over `args`. It has the first one's type unless `result` is given."""
    raise TypeError("native() works only inside a polyfill")
