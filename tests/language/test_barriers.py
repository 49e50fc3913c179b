"""Barriers: ordinary algorithms compile and are right; one that only some units might reach is refused."""

import textwrap

import numpy as np
import pytest

import cubenb as cb
from cubenb.lang import *
from tests.language.support import kernel_of, launched

DATA = np.random.default_rng(0).integers(-50, 50, 192).astype(i32)


@cube
def cube_reduce(value, combine):
    tile = shared_array(CUBE_DIM, i32)
    tile[UNIT_POS] = value
    stride = CUBE_DIM // 2
    while stride > 0:
        sync_cube()
        if UNIT_POS < stride:
            tile[UNIT_POS] = combine(tile[UNIT_POS], tile[UNIT_POS + stride])
        stride //= 2
    return uniform_load(tile, 0)


def test_reductions(client):
    @cube
    def kernel(x, out):
        if CUBE_POS * CUBE_DIM >= len(x):
            return
        value = x[ABSOLUTE_POS] if ABSOLUTE_POS < len(x) else 0
        total, largest = cube_reduce(value, lambda a, b: a + b), cube_reduce(value, max)
        if UNIT_POS > 0:
            return
        out[CUBE_POS] = total, largest

    wanted = [[part.sum(), part.max()] for part in DATA.reshape(3, 64)]
    assert launched(kernel, DATA, size=(4, 2), units=64, cubes=4) == [*wanted, [0, 0]]


def test_a_scan_over_tiles(client):
    @cube
    def kernel(x, out):
        tiles, carry = shared_array((2, CUBE_DIM), i32), 0
        for start in range(0, len(x), CUBE_DIM):
            i, side, gap = UNIT_POS, 0, 1
            tiles[0, i] = x[start + i] if start + i < len(x) else 0
            sync_cube()
            while gap < CUBE_DIM:
                tiles[1 - side, i] = tiles[side, i] + (tiles[side, i - gap] if i >= gap else 0)
                side, gap = 1 - side, gap * 2
                sync_cube()
            if start + i < len(x):
                out[start + i] = carry + tiles[side, i]
            carry += tiles[side, -1]
            sync_cube()

    assert launched(kernel, DATA, size=len(DATA), units=50) == DATA.cumsum().tolist()


def test_bitonic_sort(client):
    @cube
    def kernel(x):
        i, size = UNIT_POS, 2
        while size <= len(x):
            gap = size // 2
            while gap:
                other = i ^ gap
                if other > i and (x[i] > x[other]) == (i & size == 0):
                    x[i], x[other] = x[other], x[i]
                sync_cube()
                gap >>= 1
            size <<= 1

    x = DATA[:64].copy()
    kernel[1, 64](x)
    assert x.tolist() == sorted(DATA[:64])


def test_sorting_until_nothing_moves(client):
    @cube
    def kernel(x):
        moved = shared_array(1, u32)
        while True:
            if UNIT_POS == 0:
                moved[0] = 0
            for phase in range(2):
                sync_cube()
                i = 2 * UNIT_POS + phase
                if i + 1 >= len(x):
                    continue
                if x[i] > x[i + 1]:
                    x[i], x[i + 1] = x[i + 1], x[i]
                    atomic_or(moved, 0, 1)
            if not uniform_load(moved, 0):
                break

    x = DATA[:31].copy()
    kernel[1, 16](x)
    assert x.tolist() == sorted(DATA[:31])


def test_each_call_site_has_its_own_shared_array(client):
    @cube
    def tile():
        return shared_array(4, i32)

    @cube
    def kernel(out):
        a, b = tile(), tile()
        c, d = (shared_array(4, i32) for _ in range(2))
        more = []
        for _ in unroll(range(2)):
            more.append(shared_array(4, i32))
        for k, array in enumerate((a, b, c, d, more[0])):
            array[0] = k
        out[0] = a[0] + 10 * b[0] + 100 * c[0] + 1000 * d[0] + 10000 * more[1][0]

    assert launched(kernel) == [43210]


def test_unwritten_shared_memory_is_zero_on_a_device(device):
    @cube
    def kernel(fill, out):
        tile = shared_array(1000, i32)
        if fill:
            tile[UNIT_POS::CUBE_DIM] = 7
        sync_cube()
        out[0] = tile.sum() if UNIT_POS == 0 else out[0]

    assert launched(kernel, 1) == [7000]
    assert launched(kernel, 0) == [0]


def compile_body(body):
    source = f"""
def wait():
    sync_cube()
def leave_or(value):
    if UNIT_POS > 2:
        return 0
    return value
def kernel(x, n, out):
    tile = shared_array(8, i32)
    out[0] = 1
{textwrap.indent(body, "    ")}
"""
    with cb.use(cb.client("simulator")):
        kernel_of(source).compile(DATA, 3, np.zeros(8, i32), cube_dim=8)


@pytest.mark.parametrize(
    "body",
    [
        "if n > 2: wait()",
        "if CUBE_POS_X < len(x) // CUBE_COUNT: wait()",
        "if x[CUBE_POS] > 0: return\nwait()",
        "for k in range(x[n], x[x[0]]): wait()",
        "if uniform_load(tile, n): wait()",
        "if UNIT_POS < 2: out[1] = 1\nwait()",
        "for k in range(UNIT_POS): out[1] = 1\nwait()",
        "for k in range(n):\n if UNIT_POS == k: break\nwait()",
        "for k in range(n):\n wait()\n if UNIT_POS == k: continue\n out[1] = 1",
        "out[1] = leave_or(n)\nwait()",
        "k = UNIT_POS\nk = n\nif k: wait()",
        "k, j = n, 0\nif UNIT_POS: j = 1\nif k: wait()",
        "for k in range(n):\n for j in range(UNIT_POS): out[1] = j\n wait()",
        "for k in range(n):\n if UNIT_POS == k: continue\n out[1] = k\nif k: wait()",
        "pair = (n, UNIT_POS)\nif pair[0]: wait()",
        "v = Vector[i32, 2](n, UNIT_POS)\nif v[0]: wait()",
        "stack = local_array(4, i32)\nstack[n] = x[n]\nwhile stack[3] > 0:\n stack[3] -= 1\n wait()",
        "if (1, 0, 2, 5)[n]: wait()",
        "match n:\n case 1: wait()\n case 2: return\nwait()",
        "if max(x[:n]) > 0: wait()",
        "wait()\nif UNIT_POS: return",
        "if PLANE_DIM > 4: wait()",
        "if plane_any(UNIT_POS > 3): sync_plane()",
    ],
)
def test_uniform(body):
    compile_body(body)


@pytest.mark.parametrize(
    ("body", "blamed", "cause"),
    [
        ("if UNIT_POS < 2: sync_cube()", "UNIT_POS < 2", "UNIT_POS"),
        ("if ABSOLUTE_POS >= n: return\nsync_cube()", "ABSOLUTE_POS >= n", "ABSOLUTE_POS"),
        ("i = UNIT_POS_X + 1\nif n: pass\nelif i > 2: wait()", "i > 2", "UNIT_POS_X"),
        ("if UNIT_POS: wait()\nelse: wait()", "UNIT_POS", "UNIT_POS"),
        ("for k in range(UNIT_POS, n, 8): wait()", "for k in", "UNIT_POS"),
        ("k = UNIT_POS\nwhile k < n:\n wait()\n k += 8", "k < n", "UNIT_POS"),
        ("for k in range(n):\n wait()\n if k == UNIT_POS: break", "k == UNIT_POS", "UNIT_POS"),
        ("for k in range(n):\n if k == UNIT_POS: continue\n wait()", "k == UNIT_POS", "UNIT_POS"),
        ("for k in range(n):\n if k == UNIT_POS: return\nwait()", "k == UNIT_POS", "UNIT_POS"),
        ("for k in unroll(range(2)):\n wait()\n if UNIT_POS: break", "UNIT_POS", "UNIT_POS"),
        ("for k in range(n):\n if UNIT_POS: break\nelse: wait()", "UNIT_POS", "UNIT_POS"),
        ("for k in range(n):\n if UNIT_POS == k: break\nif k: wait()", "k", "UNIT_POS"),
        ("k = 0\nfor j in range(UNIT_POS): k = 1\nif k: wait()", "k", "UNIT_POS"),
        ("k = 0\nif UNIT_POS: k = 1\nif k: wait()", "k", "UNIT_POS"),
        ("j = k = 0\nfor _ in range(n):\n if j: wait()\n j, k = k, UNIT_POS", "j", "UNIT_POS"),
        ("if leave_or(n): wait()", "leave_or(n)", "UNIT_POS"),
        ("UNIT_POS > 0 and wait()", "UNIT_POS > 0 and", "UNIT_POS"),
        ("k = uniform_load(tile, 0) if UNIT_POS else 0", "uniform_load", "UNIT_POS"),
        ("match UNIT_POS:\n case 1: wait()", "1", "UNIT_POS"),
        ("if x[UNIT_POS]: wait()", "x[UNIT_POS]", "UNIT_POS"),
        ("if uniform_load(tile, UNIT_POS): wait()", "uniform_load", "UNIT_POS"),
        ("if out[0]: wait()", "out[0]", "a read of out"),
        ("if tile[0]: wait()", "tile[0]", "the shared array tile"),
        ("own = local_array(2, i32)\nif UNIT_POS: own[0] = 1\nif own[0]: wait()", "own[0]", "UNIT_POS"),
        ("own = local_array(9, i32)\nown[UNIT_POS] = 1\nif own[0]: wait()", "own[0]", "UNIT_POS"),
        ("if atomic_add(out, 0, 1): wait()", "atomic_add", "atomic_add()"),
        ("if plane_sum(1) > 2: wait()", "plane_sum", "plane_sum()"),
        ("if PLANE_POS: wait()", "PLANE_POS", "PLANE_POS"),
        ("if UNIT_POS_PLANE: sync_plane()", "UNIT_POS_PLANE", "UNIT_POS_PLANE"),
    ],
)
def test_divergent(body, blamed, cause):
    with pytest.raises(cb.SourceError, match="must reach the barrier") as caught:
        compile_body(body)
    span = caught.value.span
    assert span.text[span.column : span.end_column].startswith(blamed)
    assert cause in caught.value.reason


def test_a_write_through_another_view_counts(client):
    @cube
    def kernel(flags, out):
        if flags[0]:
            sync_cube()
        out[UNIT_POS] = 1

    data = cb.zeros(8, i32)
    kernel[1, 4](cb.zeros(1, i32), data)
    with pytest.raises(cb.SourceError, match="a read of flags"):
        kernel[1, 4](data[:1], data[4:])
