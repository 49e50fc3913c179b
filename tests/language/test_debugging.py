"""print and assert."""

import enum
import re
from typing import NamedTuple

import numpy as np
import pytest

from cubenb.lang import *
from tests.language.support import faulting, kernel_of, launched, needing


class Pair(NamedTuple):
    low: int
    high: float


class Side(enum.Enum):
    LEFT = 1
    RIGHT = 2


def test_print_gives_pythons_text(client, capsys):
    def say(n, x, big):
        print()
        print("plain", 1, 2.5, None, True, Side.LEFT)
        print(n, x, big, n > 0, sep=", ", end="!\n")
        print(f"{n:>5}|{n:+04d}|{x:.2f}|{x:{8}.{1}e}|{big:#x}|{big:,}|{{braces}} 100% größe {'a'!r}")
        print("n is " + str(n), format(x, ".1f"), f"{f'<{n}>'}")
        print("odd" if n % 2 else "even", f"{'big' if big > 9 else 'small'}!")
        print(n if n > 0 else None, f"{None if n > 0 else x}")
        print(Side.LEFT if n > 0 else Side.RIGHT, (Side.LEFT if n < 0 else Side.RIGHT).name)

    @cube
    def kernel(n, x, big, out):
        say(n[0], x[0], big[0])

    args = np.array([-7], i32), np.array([0.375], f32), np.array([4_000_000_000], u32)
    say(*(arg[0] for arg in args))
    wanted = capsys.readouterr().out
    launched(kernel, *args)
    assert capsys.readouterr().out == wanted


def test_print_shows_groups(client, capsys):
    @cube
    def kernel(out):
        i = UNIT_POS
        print(f"{i=}", (i, "a"), (i,), [i, 0.5], Pair(i, 1.5), Vector[f32, 2](i, 2), local_array((2, 1), i32))

    launched(kernel)
    assert (
        capsys.readouterr().out == "i=0 (0, 'a') (0,) [0, 0.5] Pair(low=0, high=1.5) [0.0, 2.0] [[0], [0]]\n"
    )


@pytest.mark.parametrize(
    ("dtype", "value"), [(i8, -128), (f16, 0.1), (f32, np.nan), (f64, 0.1), (i64, -(2**62)), (u64, 2**64 - 1)]
)
def test_print_of_each_type(client, capsys, dtype, value):
    with needing(client, dtype):
        launched(kernel_of("def kernel(x, out):\n print(x[0])"), np.array([value], dtype))
        assert capsys.readouterr().out == f"{dtype(value)!s}\n"


def test_lines_are_ordered_by_unit(client, capsys):
    @cube
    def kernel(out):
        for k in range(2):
            if ABSOLUTE_POS % 5:
                print(ABSOLUTE_POS, k)
            sync_cube()

    launched(kernel, units=20, cubes=3)
    assert capsys.readouterr().out == "".join(f"{i} {k}\n" for i in range(60) if i % 5 for k in range(2))


def test_the_cap_says_how_many_lines_were_dropped(client, capsys):
    launched(kernel_of("def kernel(out):\n print(ABSOLUTE_POS)"), units=100, cubes=100)
    *lines, notice = capsys.readouterr().out.splitlines()
    dropped = int(re.search(r"[\d,]+", notice)[0].replace(",", ""))
    assert len(set(lines)) + dropped == 10_000 and dropped > 0


@pytest.mark.parametrize(
    ("statement", "said"),
    [
        ("assert i != 5", "i != 5 is false"),
        ("assert i not in {5}", "i not in {5} is false"),
        ("assert i != 5, 'a {brace}'", "a {brace}"),
        ("assert i != 5, f'{i:03d} of {len(out)}'", "005 of 1"),
        ("assert i != 5, f'{i / 2:.2f} and {u32(i) - 6}'", "2.50 and 4294967295"),
        ("assert i != 5, (i, i > 2)", "(5, True)"),
        ("assert i != 5, f'{out[i - 5]}'", "0"),
    ],
)
def test_assert(client, statement, said):
    kernel = kernel_of(f"def kernel(out):\n i = ABSOLUTE_POS\n {statement}\n if i == 99: out[0] = 0")
    launched(kernel, units=4)
    with faulting("assertion") as caught:
        launched(kernel, units=4, cubes=2)
    fault = caught.value
    assert (fault.detail, fault.unit, fault.cube, fault.span.line) == (said, (1, 0, 0), (1, 0, 0), 3)
