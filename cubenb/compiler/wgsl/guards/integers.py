"""The integer operations that drivers merge wrongly with their neighbours."""

from __future__ import annotations

from collections.abc import Sequence

from cubenb.compiler import ir
from cubenb.compiler.operations import OPERATIONS
from cubenb.compiler.wgsl.guards.places import EXTREMES, RESULT, Places
from cubenb.dtypes import DType

_MAY_WRAP = (OPERATIONS["negative"], OPERATIONS["absolute"])
"""Range analysis gives them another form where they can't."""
_HIDING = {
    32: """
    let zero = {T}(launch.zero);
    return (x ^ zero) | (zero + zero);
""",
    64: """
    let zero = u64(launch.zero) * 0x100000001lu;
    let whole = (u64(x) ^ zero) | (zero + zero);
    let halves = vec2(u32(whole), u32(whole >> 32u)) ^ vec2(launch.zero);
    return {T}((u64(halves.y) << 32u) | u64(halves.x));
""",
}


def opaque(dtype: DType) -> tuple[str, str]:
    """The name and text of a function that hides an integer. With `^` alone, two calls would cancel.

    A wide one is hidden whole, for what made it, and then in halves, for what takes its lowest bit.
    """
    name = f"cb_opaque_{dtype}"
    return name, f"fn {name}(x: {dtype}) -> {dtype} {{{_HIDING[dtype.bits].format(T=dtype)}}}"


def _is_wide(value: ir.Value) -> bool:
    return value.dtype.is_integer and value.dtype.bits == 64


def wide(statements: Sequence[ir.Statement]) -> Places:
    """Drivers do 64-bit arithmetic in 32 bits where they think that it fits, and get it wrong in many ways:
    `i64(n) << 31` changes sign, and `u32(u64(x))` saturates. So they see where no such operand came from.

    The steps of a hash are spared: sums, products and `^` of hidden values say nothing of their size.
    """
    mixed: set[ir.Value] = set()
    shifted: set[ir.Value] = set()
    for statement in statements:
        if not isinstance(statement, ir.Compute) or not any(map(_is_wide, statement.args)):
            continue
        name, args, result = statement.operation.name, statement.args, statement.result
        varying = [arg for arg in args if type(arg) is not ir.Const and _is_wide(arg)]
        if name == "copy":
            for kind in (mixed, shifted):
                kind.update([result] * (args[0] in kind))
            continue
        spared: tuple[set[ir.Value], ...] = (mixed,)
        if name in ("add", "subtract", "bitwise_xor") and not shifted.issuperset(varying):
            spared = mixed, shifted
            mixed.add(result)
        elif name == "multiply" and all(arg.value % 2 for arg in args if type(arg) is ir.Const):
            mixed.add(result)
        elif name.endswith("_shift") and type(args[1]) is ir.Const:
            shifted.add(result)
        else:
            spared = (mixed, shifted) if name == "bitwise_or" else ()
        for place, arg in enumerate(args):
            if arg in varying and not any(arg in kind for kind in spared):
                yield statement, place


def flips(statements: Sequence[ir.Statement]) -> Places:
    """NVIDIA takes a variable that starts as the greatest i32 to stay so, in a loop that flips its bits."""
    for statement in statements:
        if isinstance(statement, ir.Compute) and statement.operation.name in ("invert", "bitwise_xor"):
            for place, arg in enumerate(statement.args):
                if type(arg) is ir.Var and arg.dtype.is_integer and not _is_wide(arg):
                    yield statement, place


def shifted_steps(statements: Sequence[ir.Statement]) -> Places:
    """NVIDIA can lose one of the sums in an unrolled `total += x >> 24`."""
    shifts: dict[ir.Value, ir.Compute] = {}
    for statement in statements:
        if not isinstance(statement, ir.Compute) or _is_wide(statement.result):
            continue
        if statement.operation.name == "right_shift":
            shifts[statement.result] = statement
        elif statement.operation.name in ("add", "subtract") and ir.Var in map(type, statement.args):
            yield from ((shifts[arg], RESULT) for arg in statement.args if arg in shifts)


def negations(statements: Sequence[ir.Statement]) -> Places:
    """NVIDIA forgets that the least integer is its own negative, however `abs` is spelled. It drops the minus
    in `min(min(a, -b), c)`, and gets `abs` of a choice between -1, 0 and 1 wrong.
    """
    negated: set[ir.Value] = set()
    inverted: set[ir.Value] = set()
    for statement in statements:
        if not isinstance(statement, ir.Compute) or not statement.result.dtype.is_integer:
            continue
        name, args = statement.operation.name, statement.args
        if name == "absolute":
            yield statement, 0
        if statement.operation in _MAY_WRAP or _is_part_of_abs(name, args, inverted):
            yield statement, RESULT
        elif name in EXTREMES or name == "select":
            yield from ((statement, place) for place, arg in enumerate(args) if arg in negated)
        elif not _is_wide(statement.result) and _may_negate(name, args, negated):
            negated.add(statement.result)
            if name == "invert":
                inverted.add(statement.result)


def _is_part_of_abs(name: str, args: Sequence[ir.Value], inverted: set[ir.Value]) -> bool:
    """Whether it is `0 - a`, `a * -1`, `~a + 1` or the `a >> 31` that spreads a sign."""
    constants = [arg.value if type(arg) is ir.Const else None for arg in args]
    return (
        (name == "subtract" and constants[0] == 0)
        or (name == "multiply" and -1 in constants)
        or (name == "add" and 1 in constants and not inverted.isdisjoint(args))
        or (name == "right_shift" and constants[1] == 31 and args[0].dtype.kind == "i")
    )


def _may_negate(name: str, args: Sequence[ir.Value], negated: set[ir.Value]) -> bool:
    """Whether a result might simplify to minus some other value."""
    return (
        name in ("negative", "invert")
        or (name == "subtract" and type(args[1]) is not ir.Const)
        or (name == "bitwise_xor" and any(type(a) is ir.Const and a.value == -1 for a in args))
        or (name in ("add", "subtract", "copy", "cast") and not negated.isdisjoint(args))
    )
