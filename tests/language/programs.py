"""Ordinary Python, which has to give the same answer in a kernel.

Each program takes two i32, `a` from -4 to 7 and `b` from 1 to 5, and an f32 array `x` of 8 elements. It
returns a number or a tuple of them.
"""

# ruff: noqa: B007, B023, B905, E731
import copy
import dataclasses
import enum
import functools
import itertools
import math
import operator
from dataclasses import InitVar, dataclass, field
from typing import NamedTuple

import numpy as np

from cubenb.lang import *

PROGRAMS = []


def program(function):
    PROGRAMS.append(function)
    return function


class Pair(NamedTuple):
    low: int
    high: int = 9

    def span(self):
        return self.high - self.low

    @property
    def middle(self):
        return (self.low + self.high) / 2


@dataclass
class Point:
    x: float
    y: float = 0.5
    ORIGIN_X = 3

    def shift(self, by):
        self.x += by

    def __add__(self, other):
        return Point(self.x + other.x, self.y + other.y)

    def __rmul__(self, scale):
        return Point(scale * self.x, scale * self.y)

    def __neg__(self):
        return Point(-self.x, -self.y)

    def __matmul__(self, other):
        return self.x * other.x + self.y * other.y

    def __abs__(self):
        return abs(self.x) + abs(self.y)

    def __bool__(self):
        return bool(self.x > 0)

    def __iter__(self):
        return (value for value in (self.x, self.y))

    @property
    def total(self):
        return self.x + self.y

    @total.setter
    def total(self, value):
        self.y = value - self.x

    @classmethod
    def diagonal(cls, value):
        return cls(value, value)

    @staticmethod
    def twice(value):
        return 2 * value


@dataclass
class Segment:
    start: Point
    end: Point
    scale: InitVar[int] = 2
    marks: list = field(default_factory=list)
    width: float = field(init=False)

    def __post_init__(self, scale):
        self.width = (self.end.x - self.start.x) * scale


@dataclass
class Heavy(Point):
    mass: float = 2.0

    def shift(self, by):
        super().shift(by * self.mass)


@dataclass(order=True, frozen=True)
class Rank:
    score: int
    place: int


@dataclass(eq=False)
class Tally:
    count: int = 0

    def __call__(self, amount):
        self.count += amount
        return self.count

    def __iadd__(self, amount):
        self.count += 10 * amount
        return self


@dataclass
class Stack:
    items: object
    size: int = 0

    def push(self, item):
        self.items[self.size] = item
        self.size += 1

    def pop(self):
        self.size -= 1
        return self.items[self.size]

    def __len__(self):
        return self.size

    def __getitem__(self, place):
        return self.items[place]


class Op(enum.Enum):
    ADD = 3
    MULTIPLY = 10
    NEGATE = -1

    def on(self, a, b):
        match self:
            case Op.ADD:
                return a + b
            case Op.MULTIPLY:
                return a * b
            case Op.NEGATE:
                return -a


class Level(enum.IntEnum):
    LOW = 0
    MIDDLE = 1
    HIGH = 2


class Mode(enum.IntFlag):
    READ = 1
    WRITE = 2


class Scaler:
    def __init__(self, factor):
        self.factor = factor

    def __call__(self, value):
        return self.apply(value) + 1

    def apply(self, value):
        return self.factor * value


SCALER = Scaler(3)
WEIGHTS = [0.25, 0.5, 1.0, 2.0, 4.0]
GRID = np.arange(10, dtype="i4").reshape(5, 2)
TAPS = ((0, 0.5), (3, 0.25), (7, 2.0), (1, 1.0), (2, 8.0))
PAIRS = (Pair(1, 2), Pair(3, 7), Pair(0), Pair(-2, 2), Pair(5, 5))
SETTINGS = {"gain": 2, "offset": 7}
START = Point(1.0, 2.0)

# Expressions


@program
def arithmetic(a, b, x):
    return (
        a + b,
        a - b,
        a * b,
        a / b,
        a // b,
        a % b,
        a // -b,
        a % -b,
        a**2,
        b**b,
        -a,
        +a,
        abs(a),
        *divmod(a, b),
    )


@program
def float_arithmetic(a, b, x):
    return x[b] // 0.75, x[b] % -0.75, x[b] ** 3, 2.0**a, a * 0.5, x[1] / b, round(x[b]), int(x[b]), float(a)


@program
def bits(a, b, x):
    return (
        a & b,
        a | b,
        a ^ b,
        ~a,
        a << b,
        a >> b,
        1 << b,
        a << 33,
        a >> 40,
        (a > 0) & (b > 2),
        (a > 0) ^ True,
    )


@program
def chained_comparisons(a, b, x):
    return 0 <= a < b, a < b <= 3 != a, a == b == 2, -2 < a < 5 > b, a < 2.5, x[b] >= a


@program
def and_or_give_an_operand(a, b, x):
    return a and b, a or b, (a > 0 and x[b]) or 0.5, not a, a > 0 and b > 2 or a == -1, 0 or a, 3 and a


@program
def short_circuits_guard(a, b, x):
    return a != 0 and 12 // a > 2, a < 0 or x[a] > 1, x[a] if a >= 0 else -1.0, 0 <= a < 8 and x[a] > 0


@program
def short_circuits_skip_effects(a, b, x):
    tally = Tally()
    first = a > 0 and tally(1) > 0
    second = a > 2 or tally(10) > 5
    third = tally(100) if b == 2 else 0
    return first, second, third, a < b < tally(1000), tally.count


@program
def nested_conditionals(a, b, x):
    return 1 if a < -2 else 2.5 if a < 0 else b if a < 2 else x[a] if a < 5 else 7 if a == 5 else a * a


@program
def membership(a, b, x):
    return a in (1, 3, b), a not in [0, 2], a in range(1, 7, 2), a in range(b, -3, -2), a in {2, 5}, a in x


@program
def walrus(a, b, x):
    total = 0
    while (left := b - total) > 0:
        total += 2
    return left, total, (twice := a * 2) + twice


@program
def evaluation_order(a, b, x):
    tally, cells = Tally(), local_array(8, i32)
    cells[tally(1)] = tally(2)
    cells[tally(1)] += tally(1)
    return tally(a) - tally(b), cells[3], cells[4], cells[1]


@program
def tuples(a, b, x):
    t = (a, b) + (x[0],) * 2
    return len(t), t[-1], t[1:3][0], t[b % 2], (a, b) < (2, 3), (a, b) == (b, a), (a, b) >= (a,), t != t[::-1]


# Assignments


@program
def unpacking(a, b, x):
    a, b = b, a
    first, (second, third), *rest, last = a, (b, x[1]), 4, 5, a + b
    [p, q] = r, s = a - 1, b + 1
    return first, second, third, len(rest), rest[1], last, p, q, r, s


@program
def simultaneous_in_a_loop(a, b, x):
    p, q, r = a, b, 1
    for _ in range(b + 1):
        p, q, r = q, r, p + q
    return p, q, r


@program
def augmented(a, b, x):
    n = a
    n += b
    n *= 3
    n -= 1
    n //= 2
    n %= 17
    n **= 2
    n <<= 2
    n >>= 1
    n |= 9
    n &= 123
    n ^= b
    n /= 4
    return n


@program
def a_name_changes_type(a, b, x):
    value = a
    half = value // 2
    value = x[half + 2]
    value = value, half
    return value


@program
def types_join(a, b, x):
    total, flag = 0, False
    for k in range(b):
        total += x[k]
        flag = flag + int(a > k)
    chosen = 1
    if a > 0:
        chosen = 0.25
    return total, flag, chosen


@program
def annotated_locals(a, b, x):
    total: f32 = 0
    count: int
    count = b
    total += x[count]
    return total


@program
def assigned_on_every_path_that_reads(a, b, x):
    if a > 0:
        late = a * 2
    result = 0
    if a > 1:
        result = late
    for k in range(b):
        if k > 0:
            result += previous
        previous = x[k]  # noqa: F841
    return result


# Loops


@program
def ranges(a, b, x):
    up = down = stepped = empty = either = 0
    for k in range(a, 5):
        up = up * 2 + k
    for k in range(a, -3, -2):
        down = down * 3 + k
    for k in range(-3, a, b):
        stepped = stepped * 2 + k
    for k in range(b, b):
        empty += 1
    for k in range(1, a, b if a > 0 else -b):
        either += k
    return up, down, stepped, empty, either, len(range(a, 6, b)), len(range(a))


@program
def ranges_at_the_ends_of_i32(a, b, x):
    count = 0
    for k in range(2**31 - 8, 2**31 - 1, b):
        count += 1
    for k in range(-(2**31) + 7, -(2**31), -b):
        count += 10
    return count


@program
def changing_the_counter_or_bound(a, b, x):
    passes, n = 0, b
    for k in range(n):
        k += 10
        n -= 1
        passes += 1
    return passes, k, n


@program
def loop_variable_after_no_pass(a, b, x):
    k = -7
    for k in range(a):
        pass
    return k


@program
def iterators(a, b, x):
    total = 0.0
    for k, value in enumerate(x[b:], start=a):
        total += k * value
    for left, right, weight in zip(x, reversed(x[:b]), WEIGHTS):
        total += (left - right) * weight
    for k in reversed(range(a, 6, b)):
        total = total / 2 + k
    for k, (p, q) in enumerate(zip(range(b), x[::2])):
        total += k * p * q
    for value in map(lambda p, q: p * q, x[:b], x[1:]):
        total -= value
    return total


@program
def slices(a, b, x):
    views = x[b:], x[:b], x[1:-1:2], x[::-1], x[b::-2], x[-3:], x[b:100], x[5:b], x[1:][1:][::b], x[:-100]
    return tuple(len(view) * 100 + sum(view) for view in views) + (x[::-1][b], x[2:][-1])


@program
def loop_else(a, b, x):
    for found in range(b):
        if found == a:
            break
    else:
        found = -1
    n = a
    while n > 0:
        n -= 2
        if n == 3:
            break
    else:
        n = 100
    for item in (1, 2, 3):
        if item == a:
            break
    else:
        item = 50
    return found, n, item


@program
def break_and_continue(a, b, x):
    total = 0
    for i in range(6):
        if i == a:
            continue
        for j in range(6):
            if j == b:
                break
            if (i + j) % 2:
                continue
            total += i * j
        else:
            break
        if total > 20:
            break
    return total, i, j


@program
def continue_an_outer_loop_from_else(a, b, x):
    primes = 0
    for n in range(2, 12 + a):
        for d in range(2, n):
            if n % d == 0:
                break
        else:
            primes += 1
            continue
        primes += 100
    return primes


@program
def unrolled_with_jumps(a, b, x):
    total = 0
    for k in unroll(range(6)):
        if k == a:
            continue
        if k == b + 1:
            break
        if k % 2:
            total += (10, 20, 30)[k // 2]
        total += k
    return total, k


@program
def while_true(a, b, x):
    n, steps = a + 5, 0
    while True:
        if n == 1:
            return steps
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1


@program
def return_from_nested_loops(a, b, x):
    for i in range(4):
        j = 0
        while j < 4:
            if i * j == a + b:
                return i, j
            j += 1
    return -1, 0.5


@program
def a_pass_sees_what_the_last_one_stored(a, b, x):
    items, cells = [a, b, 1, 2], local_array(4, i32)
    for k, item in enumerate(items):
        if k < 3:
            items[k + 1] += item
    cells[0] = a
    for k, cell in unroll(enumerate(cells)):
        if k < 3:
            cells[k + 1] = cell + b
    return *items, *cells


@program
def combinatorics(a, b, x):
    total = 0
    for dy, dx in itertools.product((-1, 0, a), repeat=2):
        total = total * 2 + dy * dx
    for p, q in itertools.combinations((a, b, 3), 2):
        total += p * q
    for p, q in itertools.pairwise(itertools.chain((a,), [b, 9])):
        total += p - 2 * q
    return total


# Builtins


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


# Local arrays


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


# Functions


def scaled(value, factor=2, /, offset=0, *, negate=False):
    result = value * factor + offset
    return -result if negate else result


def classify(n):
    if n < 0:
        return -1
    elif n >= 0:
        return n / 2


def count_of(first, *rest):
    return first + len(rest) + sum(rest)


def power(base, n):
    return 1 if n == 0 else base * power(base, n - 1)


def adder(amount):
    return lambda value: value + amount


def bump(tally, when):
    if when:
        return tally(1)


def forwarding(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs) + 1

    return wrapper


@program
def arguments(a, b, x):
    options = {"offset": 4, "negate": True}
    return (
        scaled(a),
        scaled(a, b),
        scaled(x[b], offset=a),
        scaled(*(a, b), negate=a > b),
        scaled(a, **options),
    )


@program
def helpers(a, b, x):
    tally = Tally()
    bump(tally, a > 0)
    return classify(a), count_of(a), count_of(a, b, x[0]), power(a, 3), adder(a)(b), tally.count


@program
def decorated_helpers(a, b, x):
    @forwarding
    def inner(value, by=1):
        return value * by

    return DECORATED(a, offset=b), inner(a, by=b)


DECORATED = forwarding(scaled)


@program
def closures_bind_late(a, b, x):
    n = a
    late = lambda: n
    early = lambda n=n: n
    n = b
    makers = [lambda value: value + k for k in range(3)]
    return late(), early(), makers[0](a)


@program
def nonlocal_in_a_loop(a, b, x):
    total = calls = 0

    def add(amount):
        nonlocal total, calls
        calls += 1
        if amount < 0:
            return
        total += amount

    for value in x[:b]:
        add(value - a)
    return total, calls


@program
def a_helpers_names_are_its_own(a, b, x):
    def change(a, x):
        a += 1
        for b in range(3):
            x = x + b
        return a + x

    return change(a, b), a, b, x[0]


# Classes


@program
def named_tuples(a, b, x):
    pair = Pair(a, high=b)
    low, high = pair if a > 0 else Pair(b)
    moved = pair._replace(low=x[0])
    return (
        pair.span(),
        pair.middle,
        pair[1],
        low,
        high,
        moved.low,
        PAIRS[0]._replace(high=a).high,
        pair == (1, 2),
    )


@program
def dataclass_methods(a, b, x):
    p = Point(a) + 2 * -Point.diagonal(x[b])
    p.shift(Point.twice(b))
    p.total = 4
    u, v = p
    return u, v, p.total, p @ START, abs(p), 1 if p else 0, p.ORIGIN_X, p == Point(u, v), p != START


@program
def dataclasses_alias(a, b, x):
    p = Point(a)
    same, twin = p, copy.copy(p)
    segment = Segment(p, Point(b))
    if a > 0:
        same.x = 10
    for _ in range(b):
        segment.start.shift(1)
    changed = dataclasses.replace(p, y=b)
    changed.x += 100
    segment.marks.append(a)
    return p.x, twin.x, segment.width, changed.x, changed.y, same is p, twin is p, segment.marks[0]


@program
def dataclasses_chosen_at_run_time(a, b, x):
    best = Point(-100.0)
    for k in range(b):
        candidate = Point(x[k] * a, k)
        candidate.shift(1)
        if candidate.x > best.x:
            best = candidate
    best.shift(0.5)
    return best.x, best.y, (START if a > 0 else Point(b, b)).y


@program
def dataclass_options(a, b, x):
    tally, alias = Tally(a), Tally(a)
    same = tally == alias
    alias = tally
    alias += b
    return same, tally == alias, tally.count, Rank(a, 1) < Rank(b, 0), max(Rank(a, 1), Rank(b, 2)).place


@program
def inheritance(a, b, x):
    heavy = Heavy(a, mass=b)
    heavy.shift(2)
    return heavy.x, heavy.total, isinstance(heavy, Point)


@program
def lists_of_dataclasses(a, b, x):
    points = [Point(k + a) for k in range(3)]
    for point in points:
        if point.x > b:
            point.shift(-b)
    chosen = points[b % 3].x
    points[b % 2] = Point(50)
    return chosen, *(point.x for point in points)


@program
def enums(a, b, x):
    op = Op.ADD if a < 0 else Op.MULTIPLY if a < 4 else Op.NEGATE
    again = Op(op.value)
    return (
        op.on(a, b),
        op.value,
        op is Op.ADD,
        op != Op.NEGATE,
        again == op,
        op in (Op.ADD, Op.NEGATE),
        op == 3,
    )


@program
def a_state_machine(a, b, x):
    level, total = Level.LOW, 0
    for value in x[:b]:
        if value > a and level < Level.HIGH:
            level = Level(level + 1)
        total += level * 10 + x[level]
    other = level if a > 0 else 7
    return level, total, other, sum(op.on(a, b) for op in Op), bool(b & Mode.WRITE), Mode.READ | Mode.WRITE


@program
def strings_as_states(a, b, x):
    state, total = "start", 0
    for value in x[:b]:
        match state:
            case "start":
                state = "up" if value > a else "down"
            case "up":
                total += value
            case _:
                state = "up" if value > 0 else state
    other = "up" if a > 2 else ""
    return total, state == "down", state != other, state in ("up", "start"), 1 if other else 0


# Match


@program
def match_numbers(a, b, x):
    match a:
        case 0:
            result = 100
        case 1 | 2 | -3:
            result = x[b]
        case n if n > b:
            result = n * 2
        case (3 | 4) as n:
            return -n
        case _:
            result = -1
    return result


@program
def match_structures(a, b, x):
    match a, Pair(b, a), Point(a, b):
        case 0, _, _:
            return 0
        case _, Pair(1, high), _:
            return high
        case [_, Pair(low=2), Point(x=px)] if px > 2:
            return px * 10
        case (n, (3, _), _) | (-1, (n, _), _):
            return n + 100
        case first, *others:
            return first + len(others)


@program
def match_in_a_loop(a, b, x):
    total = 0
    for k in range(8):
        match k % 4, k > a:
            case 0, _:
                continue
            case 3, _ if k > b + 2:
                break
            case 1, _:
                total += 100
        total += k
    return total


# Captured values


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
