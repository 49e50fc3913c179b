"""Operators and math functions, with Python's meaning, on numbers and on vectors."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from cubenb.compiler import ir
from cubenb.compiler.frontend import limits
from cubenb.compiler.frontend.context import Context, in_python, on_captured
from cubenb.compiler.frontend.numbers import Number, common_type, compute, join, lower, type_of, wrap
from cubenb.compiler.frontend.values import (
    Argument,
    Dynamic,
    Member,
    Record,
    Scalar,
    View,
    describe,
    is_comptime,
    is_number,
    is_vector,
)
from cubenb.compiler.operations import OPERATIONS, Operation
from cubenb.dtypes import BOOL, I32, DType
from cubenb.vocabulary.types import MAX_VECTOR_WIDTH, Vector

COMPARISONS: dict[str, Callable[..., Any]] = {
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}
IN_PYTHON: dict[str, Callable[..., Any]] = COMPARISONS | {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "power": operator.pow,
    "negative": operator.neg,
    "absolute": abs,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "invert": lambda x: not x if isinstance(x, bool) else ~x,
    "left_shift": operator.lshift,
    "right_shift": operator.rshift,
    "min": min,
    "max": max,
}
"""Weak constants are combined exactly, and take a type only when they meet one."""

MULTIPLIED_POWERS = range(1, 17)
_SYMBOLS = {"bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^", "invert": "~"}
_SYMBOLS |= {"left_shift": "<<", "right_shift": ">>"}
_MEANT = {
    "bitwise_and": "Join conditions with `and`. To reach a float's bits, use bitcast(x, u32).",
    "bitwise_or": "Join conditions with `or`. To reach a float's bits, use bitcast(x, u32).",
    "bitwise_xor": "Powers are written x ** 2. To reach a float's bits, use bitcast(x, u32).",
}


def is_weak_constant(value: Any) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, np.generic)


def make_vector(ctx: Context, lanes: list[Any]) -> Record:
    """A vector of numbers, converted to the type that they share."""
    dtype = common_type(ctx, lanes).dtype
    return Record(Vector, tuple(wrap(lower(ctx, lane, dtype)) for lane in lanes))


def lanewise(ctx: Context, function: Callable[..., Any], *args: Any) -> Any:
    """Apply a function of numbers to each lane. Numbers and vectors of one lane are repeated."""
    if not any(map(is_vector, args)):
        return function(*args)
    lanes = [ctx.items(arg) if is_vector(arg) else (arg,) for arg in args]
    widths = sorted({len(items) for items in lanes} - {1}) or [1]
    if len(widths) > 1:
        raise ctx.error(
            f"vectors of {widths[0]} and {widths[1]} lanes can't be combined",
            "Give them the same width, for example with the same t.vectorized(n).",
        )
    return make_vector(ctx, [function(*(items[k % len(items)] for items in lanes)) for k in range(widths[0])])


def apply(ctx: Context, name: str, *args: Any) -> Any:
    """An operation of the table, by name."""
    if Record not in map(type, args):
        return _apply(ctx, OPERATIONS[name], *args)
    return lanewise(ctx, functools.partial(_apply, ctx, OPERATIONS[name]), *args)


def _apply(ctx: Context, row: Operation, *args: Any) -> Any:
    if Member in map(type, args):
        args = tuple(as_numeric(ctx, arg) for arg in args)
    if Scalar not in map(type, args) and all(map(is_weak_constant, args)):
        exact = _in_python(ctx, row, args)
        if exact is not None:
            return exact
    if row.name in COMPARISONS:
        return _compare(ctx, row, *args)
    dtype, weak = _operand_type(ctx, row, args)
    if row.name in ("min", "max") and dtype.kind == "u" and any(getattr(arg, "weak", False) for arg in args):
        beyond = apply(ctx, "less" if row.name == "min" else "greater", args[1], args[0])
        return select(ctx, beyond, args[1], args[0])  # The weak one may be negative.
    if row.name == "power" and isinstance(args[1], int | float) and args[1] in MULTIPLIED_POWERS:
        return wrap(_multiplied(ctx, lower(ctx, args[0], dtype), int(args[1])), weak)
    operands = [lower(ctx, arg, dtype) for arg in args]
    if dtype.kind != "f":
        if (unchanged := _identity(row, operands)) is not None:
            return wrap(unchanged, weak)
        _check_operands(ctx, row, operands)
    return wrap(compute(ctx, row, row.result or dtype, *operands), weak or row.result is I32)


def _in_python(ctx: Context, row: Operation, args: tuple[Any, ...]) -> Any:
    """The exact result for weak constants, or None where Python raises and NumPy's rules apply."""
    if all(isinstance(arg, int) for arg in args):
        growth = {"power": lambda a, b: (a.bit_length() - 1) * b, "left_shift": lambda a, b: b if a else 0}
        size = growth[row.name](*args) if row.name in growth else max(arg.bit_length() for arg in args)
        if size > limits.MAX_INTEGER_BITS:
            raise ctx.error(
                f"this constant has more than {limits.MAX_INTEGER_BITS} bits", "Use a smaller number."
            )
    try:
        if row.name in IN_PYTHON:
            result = IN_PYTHON[row.name](*args)
            return None if isinstance(result, complex) else result
        if row.kinds == "f" or ("f" in row.kinds and any(isinstance(arg, float) for arg in args)):
            with np.errstate(all="ignore"):
                return row.numpy(*map(np.float64, args)).item()
    except (ArithmeticError, ValueError, TypeError):
        pass
    return None


def _operand_type(ctx: Context, row: Operation, args: tuple[Any, ...]) -> Number:
    types = [type_of(ctx, arg) for arg in args]
    if row.kinds == "f" and not any(found.dtype.kind == "f" for found in types):
        return Number(ctx.default_float, all(found.weak or found.dtype is BOOL for found in types))
    if row.name.endswith("_shift") and join(*types) is None:
        return types[0]
    if row.name == "power" and isinstance(args[1], int) and args[1] < 0 and types[0].dtype.kind != "f":
        return Number(ctx.default_float, types[0].weak)
    shared = common_type(ctx, args)
    if shared.dtype.kind in row.kinds:
        return shared
    if shared.dtype is BOOL:
        return Number(I32, weak=True)
    raise ctx.error(
        f"{_SYMBOLS.get(row.name, row.name + '()')} takes integers, not floats",
        _MEANT.get(row.name, "Convert with i32(x), or reach a float's bits with bitcast(x, u32)."),
    )


def _identity(row: Operation, operands: list[ir.Value]) -> ir.Value | None:
    """The other operand, if one is the integer or bool that changes nothing."""
    is_bool = operands[0].dtype is BOOL
    neutral = {"add": 0, "subtract": 0, "multiply": 1, "floor_divide": 1, "bitwise_or": 0}.get(row.name)
    neutral = 1 if is_bool and row.name == "bitwise_and" else neutral
    if neutral is None:
        return None
    left, right = operands
    if isinstance(right, ir.Const) and right.value == neutral:
        return left
    commutes = row.name not in ("subtract", "floor_divide")
    return right if commutes and isinstance(left, ir.Const) and left.value == neutral else None


def _check_operands(ctx: Context, row: Operation, operands: list[ir.Value]) -> None:
    if row.name in ("floor_divide", "remainder"):
        nonzero = apply(ctx, "not_equal", wrap(operands[1]), 0)
        ctx.check(nonzero, "division-by-zero", "integer division by zero", "Test the divisor first.")
    elif row.name == "power" and operands[1].dtype.kind == "i":
        ctx.check(
            apply(ctx, "greater_equal", wrap(operands[1]), 0),
            "assertion",
            "an integer can't be raised to a negative power",
            "Make the base a float, as in 2.0 ** n.",
        )


def _multiplied(ctx: Context, base: ir.Value, exponent: int) -> ir.Value:
    if exponent == 1:
        return base
    half = _multiplied(ctx, base, exponent // 2)
    square = compute(ctx, "multiply", base.dtype, half, half)
    return compute(ctx, "multiply", base.dtype, square, base) if exponent % 2 else square


def _compare(ctx: Context, row: Operation, left: Any, right: Any) -> Any:
    """Integers compare exactly, whatever their types."""
    types = type_of(ctx, left), type_of(ctx, right)
    compare = COMPARISONS[row.name]
    if all(found.dtype.kind != "f" for found in types):
        if (settled := _settled_by_type(compare, left, right, types)) is not None:
            return settled
        kinds = [found.dtype.kind for found in types]
        signed = (left, right)[kinds[1] == "i"]
        if sorted(kinds) == ["i", "u"] and not isinstance(signed, int | Argument):
            return _compare_mixed(ctx, row, left, right, signed_first=kinds[0] == "i")
    dtype = _operand_type(ctx, row, (left, right)).dtype
    operands = lower(ctx, left, dtype), lower(ctx, right, dtype)
    if operands[0] is operands[1] and dtype.kind == "f" and compare(0, 0) != compare(np.nan, np.nan):
        is_nan = apply(ctx, "isnan", wrap(operands[0]))  # Drivers take x == x to be true.
        return apply(ctx, "invert", is_nan) if compare(0, 0) else is_nan
    return wrap(compute(ctx, row, BOOL, *operands))


def _settled_by_type(
    compare: Callable[..., bool], left: Any, right: Any, types: tuple[Number, Number]
) -> bool | None:
    """The outcome, if one side is a constant that every value of the other's type compares with alike."""
    if isinstance(left, Argument) or isinstance(right, Argument):
        return None
    outcomes = set()
    first, second = types[0].dtype, types[1].dtype
    if isinstance(right, int) and not first.low < right < first.high:
        outcomes = {compare(first.low, right), compare(first.high, right)}
    elif isinstance(left, int) and not second.low < left < second.high:
        outcomes = {compare(left, second.low), compare(left, second.high)}
    return outcomes.pop() if len(outcomes) == 1 else None


def _compare_mixed(ctx: Context, row: Operation, left: Any, right: Any, signed_first: bool) -> Any:
    signed, unsigned = (left, right) if signed_first else (right, left)
    types = type_of(ctx, signed).dtype, type_of(ctx, unsigned).dtype
    dtype = max(types[::-1], key=lambda found: found.bits)
    inside = wrap(compute(ctx, row, BOOL, lower(ctx, left, dtype), lower(ctx, right, dtype)))
    if dtype.kind == "i":
        return inside
    if COMPARISONS[row.name](*((-1, 0) if signed_first else (0, -1))):
        return apply(ctx, "bitwise_or", apply(ctx, "less", signed, 0), inside)
    return apply(ctx, "bitwise_and", apply(ctx, "greater_equal", signed, 0), inside)


def select(ctx: Context, condition: Any, if_true: Any, if_false: Any) -> Any:
    """One of two numbers or vectors, both of which are already computed."""

    def choose(condition: Any, *options: Any) -> Any:
        test = truth(ctx, condition)
        if not isinstance(test, Scalar) and all(map(is_weak_constant, options)):
            return options[not test]
        dtype, weak = common_type(ctx, options)
        if not isinstance(test, Scalar):
            return wrap(lower(ctx, options[not test], dtype), weak)
        return wrap(
            compute(ctx, "select", dtype, test.value, *(lower(ctx, option, dtype) for option in options)),
            weak,
        )

    return lanewise(ctx, choose, condition, if_true, if_false)


def truth(ctx: Context, value: Any) -> Scalar | bool:
    """What `bool(value)` gives."""
    if isinstance(value, (Scalar, Argument)):
        return wrap(lower(ctx, value, BOOL))
    if isinstance(value, Member):
        return truth(ctx, about_member(ctx, value, bool))
    if isinstance(value, Record) and value.kind is list:
        return bool(ctx.items(value))
    if isinstance(value, tuple):
        return bool(value)
    if is_comptime(value) and not isinstance(value, np.ndarray):
        return value if type(value) is bool else on_captured(ctx, bool, value)
    if is_vector(value) or isinstance(value, View | np.ndarray):
        raise ctx.error(f"{describe(value)} is neither true nor false", "Use any(...), all(...) or len(...).")
    raise ctx.error(
        f"{describe(value)} is neither true nor false", "Compare it, or one of its fields, with something."
    )


def about_member(ctx: Context, member: Any, read: Callable[[Any], Any]) -> Any:
    """A number or a string that Python can tell from an enum's member or a string, once that is chosen."""
    if not isinstance(member, Member):
        return read(member)
    found = [in_python(ctx, read, option) for option in member.options]
    if all(type(fact) is int and fact - k == found[0] for k, fact in enumerate(found)):
        return apply(ctx, "add", member.place, found[0])
    if all(type(fact) is str for fact in found):
        return Member(str, tuple(found), member.place)
    if not all(map(is_number, found)):
        raise ctx.error(
            f"this is {describe(member)} that is chosen at run time, so only numbers can be read from it",
            "Use `match`, with a case for each member.",
        )
    return pick(ctx, member.place, found)


def as_numeric(ctx: Context, value: Any) -> Any:
    """An integer enum as its value, and a short captured array as a vector."""
    if isinstance(value, Member) and issubclass(value.kind, int):
        return about_member(ctx, value, lambda member: member.value)
    if isinstance(value, np.ndarray) and value.ndim == 1 and 0 < len(value) <= MAX_VECTOR_WIDTH:
        return make_vector(ctx, list(value))
    return value


def pick(ctx: Context, place: Any, options: list[Any]) -> Any:
    """The number at a run-time place in a short list, or zero if there is no such place."""
    result: Any = False
    for k, option in enumerate(options):
        result = select(ctx, apply(ctx, "equal", place, k), option, result)
    return result


def as_index(ctx: Context, value: Any, what: str = "an index") -> Any:
    """An integer as a weak one. Values that i32 can't hold stay outside every array."""
    if type(value) is Scalar and value.weak and value.value.dtype is I32:
        return value
    value = as_numeric(ctx, value)
    if not is_number(value) or type_of(ctx, value).dtype.kind == "f":
        fix = "Divide with //, or convert with int(...)." if is_number(value) else "Use an integer."
        raise ctx.error(f"{what} must be an integer, not {describe(value)}", fix)
    if not isinstance(value, Dynamic):
        return int(value)
    dtype: DType = type_of(ctx, value).dtype
    if dtype.bits == 64:
        value = apply(ctx, "min", apply(ctx, "max", value, max(dtype.low, I32.low)), I32.high)
    return wrap(lower(ctx, value, I32), weak=True)
