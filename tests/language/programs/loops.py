"""Loops and `match`."""

# ruff: noqa: B007, B905
import itertools

from cubenb.lang import *
from tests.language.programs.common import *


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
