"""The values that an integer operation can give, from those of its operands, before any wrapping."""

from __future__ import annotations

from collections.abc import Callable

Interval = tuple[int, int]


def _corners(function: Callable[[int, int], int], a: Interval, b: Interval) -> Interval:
    values = [function(x, y) for x in a for y in b]
    return min(values), max(values)


def _floor_divide(a: Interval, b: Interval) -> Interval | None:
    if b[0] > 0 or b[1] < 0:
        return _corners(int.__floordiv__, a, b)
    return (0, 0) if b == (0, 0) else (0, a[1]) if min(a[0], b[0]) >= 0 else None


def _remainder(a: Interval, b: Interval) -> Interval | None:
    highest = max(b[1] - 1, 0)
    return min(b[0] + 1, 0), min(highest, a[1]) if a[0] >= 0 else highest


def _and(a: Interval, b: Interval) -> Interval | None:
    if a[0] == b[0] == a[1] == b[1]:
        return a
    tops = [high for low, high in (a, b) if low >= 0]
    return (0, min(tops)) if tops else None


def _ones(a: Interval, b: Interval) -> int:
    return (1 << max(a[1], b[1]).bit_length()) - 1


def _shift(function: Callable[[int, int], int]) -> Callable[[Interval, Interval], Interval | None]:
    def rule(a: Interval, b: Interval) -> Interval | None:
        if b[0] >= 0 and b[1] < 64:
            return _corners(function, a, b)
        return (min(a[0], 0), max(a[1], 0)) if function is int.__rshift__ else None

    return rule


def _minimum(a: Interval, b: Interval) -> Interval:
    return min(a[0], b[0]), min(a[1], b[1])


def _maximum(a: Interval, b: Interval) -> Interval:
    return max(a[0], b[0]), max(a[1], b[1])


def union(a: Interval, b: Interval) -> Interval:
    return min(a[0], b[0]), max(a[1], b[1])


RULES: dict[str, Callable[..., Interval | None]] = {
    "cast": lambda a: a,
    "add": lambda a, b: (a[0] + b[0], a[1] + b[1]),
    "subtract": lambda a, b: (a[0] - b[1], a[1] - b[0]),
    "multiply": lambda a, b: _corners(int.__mul__, a, b),
    "negative": lambda a: (-a[1], -a[0]),
    "absolute": lambda a: (max(a[0], -a[1], 0), max(-a[0], a[1])),
    "floor_divide": _floor_divide,
    "remainder": _remainder,
    "bitwise_and": _and,
    "bitwise_or": lambda a, b: (max(a[0], b[0]), _ones(a, b)) if min(a[0], b[0]) >= 0 else None,
    "bitwise_xor": lambda a, b: (0, _ones(a, b)) if min(a[0], b[0]) >= 0 else None,
    "left_shift": _shift(int.__lshift__),
    "right_shift": _shift(int.__rshift__),
    "min": _minimum,
    "minimum": _minimum,
    "max": _maximum,
    "maximum": _maximum,
    "clamp": lambda x, low, high: _minimum(_maximum(x, low), high),
    "select": lambda condition, a, b: union(a, b),
    **dict.fromkeys(
        ("leading_zeros", "trailing_zeros", "bitwise_count", "find_first_set"), lambda a: (0, 64)
    ),
}
