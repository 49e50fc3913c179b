"""Expressions and assignments."""

from cubenb.lang import *
from tests.language.programs.common import *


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
