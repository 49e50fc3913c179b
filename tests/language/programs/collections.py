"""Builtins, local arrays and captured values."""

# ruff: noqa: B905
import functools
import math
import operator

import numpy as np

from cubenb.lang import *
from tests.language.programs.common import *


@program
def generators(a, b, x):
    item = 3
    return (
        sum(x[k] for k in range(b) if k != a),
        sum((i * j for i in range(b) for j in range(i)), 100),
        sum(x * item for x in x),
        math.prod(k + 1 for k in range(b)),
        max(x[k] - a for k in range(b)),
        min((abs(k - a), k) for k in range(b))[1],
        any(x[k] < 0 for k in range(100)),
        all(k < a for k in range(b)),
    )


@program
def unpacking_a_row(a, b, x):
    first, second, third = x[b : b + 3]
    (j, low), (k, high) = enumerate(value + a for value in x[b:][:2])
    return first, second, third, j, low, k, high


@program
def first_items(a, b, x):
    return (
        next(k for k in range(100) if x[k] > b),
        next((value for value in x[:b] if value < a), -9),
        next((i * 10 + j for i in range(b) for j in range(i) if i + j == a), None) is None,
    )


@program
def generators_are_lazy(a, b, x):
    cells, total = local_array(8, i32), 0
    later = (cells[k] + b for k in range(2))
    cells[0] = a
    for k, value in enumerate(cells[j] * 2 for j in range(b)):
        cells[k + 1] = value + 1
    pairs = zip(x, range(b))
    for value, k in pairs:
        total += value * k
    return *later, cells[b], total, len("-".join(str(k) for k in range(3))), max(u32(b), len(x) - 20)


@program
def comprehensions(a, b, x):
    k = 50
    squares = [k * k + a for k in range(4)]
    rows = [[i * j + b for j in range(3)] for i in range(2)]
    odd = [value for k, value in enumerate(squares) if k % 2]
    return k, squares[3], squares[b - 1 if b < 5 else 0], rows[1][2], rows[b % 2][b % 3], *odd


@program
def extremes(a, b, x):
    return (
        min(a, b, 2),
        max(a, x[1]),
        max(x),
        min(x[b:]),
        max([a, b]),
        max(range(b), key=lambda k: x[k]),
        min(a, b, -3, key=abs),
        *max((a, 1), (b, 0)),
    )


@program
def numpy_reductions(a, b, x):
    part = x[: b + 1]
    return (
        part.sum(),
        np.prod(part),
        part.min(),
        np.max(part),
        part.mean(),
        part.argmax(),
        np.argmin(part),
        part.any(),
    )


@program
def sorting(a, b, x):
    items = [x[b], a, 2, b]
    items.sort(reverse=True)
    by_size = sorted([(a, 0), (b, 1), (-b, 2)], key=lambda pair: abs(pair[0]))
    return *sorted((a, b, 3, 0, a - b)), *items, *(pair[1] for pair in by_size), sorted([3, 1, 2])[0]


@program
def list_methods(a, b, x):
    items = [a]
    alias = items
    items.append(b)
    items += (3, 4)
    items.extend(x[k] for k in range(2))
    items.insert(0, items.pop())
    items.reverse()
    kept = items.copy()
    items *= 2
    items[b] = -1
    return len(alias), *alias, *kept


@program
def higher_order(a, b, x):
    add_b = functools.partial(operator.add, b)
    return functools.reduce(lambda p, q: p * 2 + q, x[:b]), add_b(a), *map(add_b, (1, a)), operator.lt(a, b)


@program
def inspection(a, b, x):
    pair = Pair(a, b)
    return (
        isinstance(a, i32),
        isinstance(pair, tuple),
        isinstance(x[0], np.floating),
        type(pair) is Pair,
        hasattr(pair, "low"),
        getattr(pair, "missing", 4),
        x.dtype == f32,
        x.dtype.itemsize,
        x.dtype.type(a),
        np.issubdtype(x.dtype, np.integer),
        np.finfo(x.dtype).eps > 0,
        x.ndim + x.size + x.shape[0],
        pair is None,
    )


@program
def insertion_sort(a, b, x):
    cells = local_array(8, f32)
    for k in range(8):
        j = k
        while j > 0 and cells[j - 1] > x[k] * a:
            cells[j] = cells[j - 1]
            j -= 1
        cells[j] = x[k] * a
    cells[0], cells[b] = cells[b], cells[0]
    return tuple(cells)


@program
def views_alias(a, b, x):
    grid = local_array((3, 4), i32)
    row, column, same = grid[b % 3], grid[:, 1], grid
    row[1] = a
    column[-1] += 7
    same.T[3, 0] = b
    for line in grid:
        line[0] = line[1] + line[-1]
    return *grid.flat, grid.sum(), grid[1:, ::2].flat[b % 4], grid.T.argmax()


@program
def assigning_rows_and_slices(a, b, x):
    grid, line = local_array((3, 4), f32), local_array(4, f32)
    grid[:] = a
    grid[0] = x[b - 1 : b + 3]
    grid[1, ::2] = b, 0.5
    line.fill(b)
    line[1:3] = x[:2]
    grid[2:] = line
    return tuple(grid.flat)


@program
def a_stack_in_a_dataclass(a, b, x):
    stack, total = Stack(local_array(16, i32)), 0
    stack.push(a + 4)
    while stack:
        n = stack.pop()
        total += n
        if n > b:
            stack.push(n // 2)
            stack.push(n // 3)
    return total, len(stack), stack[0]


@program
def captured_tables(a, b, x):
    place, weight = TAPS[b - 1]
    return WEIGHTS[b - 1], GRID[b - 1, a % 2], GRID[-1][0], x[place] * weight, PAIRS[b - 1].span(), GRID.sum()


@program
def captured_objects(a, b, x):
    total = 0
    for key, value in SETTINGS.items():
        if key.startswith("g"):
            total += value * a
    return (
        total,
        SETTINGS["offset"],
        SETTINGS.get("none", 5),
        SCALER(a),
        SCALER.apply(b),
        START.total,
        len(GRID),
    )


@program
def comptime_python(a, b, x):
    size = 3
    table = comptime([math.comb(size + 1, k) for k in range(5)])
    return (
        table[b - 1],
        comptime(sorted(SETTINGS)[0] == "gain"),
        comptime(x.ndim + size),
        comptime(power(2, 5)),
    )


@program
def exact_constants(a, b, x):
    return a + 2**100 // 2**98, (1 << 40) >> 38, x[b] * (10**20 / 10**19), a < 2**40, math.pi * a, 7 // -2
