"""Helpers, closures and classes."""

# ruff: noqa: B023, E731
import copy
import dataclasses
import functools

from cubenb.lang import *
from tests.language.programs.common import *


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


def first_above(x, floor):
    for place, value in enumerate(x):
        if value > floor:
            return place, value


def or_default(value, default):
    return default if value is None else value


@program
def none_as_a_sentinel(a, b, x):
    best = point = None
    for k in range(a):
        for value in x[k : k + b]:
            if best is None or value > best:
                best, point = value, Point(k, value)
    if point is not None:
        point.shift(1)
        best += point.x
    same = best
    return or_default(best, -9), best or 7, same == best, best != 3, (best, 1) == (None, 1), not point


@program
def none_as_a_result(a, b, x):
    place = value = -1
    if (found := first_above(x, a + b)) is not None:
        place, value = found
    match first_above(x[:b], a):
        case None:
            other = 100
        case 0, _:
            other = 200
        case later:
            other = later[0]
    chosen = None if a % 2 else a
    return place, value, other, chosen in (None, 2), 1 if chosen else 0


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
