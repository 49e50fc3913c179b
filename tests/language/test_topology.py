"""Positions, and what a kernel can ask about a tensor."""

import numpy as np
import pytest

import cubenb as cb
from cubenb.lang import *
from tests.language.support import launched


@pytest.mark.parametrize(
    ("count", "dim"), [((1, 1, 1), (1, 1, 1)), ((3, 1, 1), (5, 1, 1)), ((2, 3, 4), (4, 3, 2))]
)
def test_positions(client, count, dim):
    @cube
    def kernel(out):
        row = out[ABSOLUTE_POS_Z, ABSOLUTE_POS_Y, ABSOLUTE_POS_X]
        row[0] = UNIT_POS, UNIT_POS_X, UNIT_POS_Y, UNIT_POS_Z
        row[1] = CUBE_POS, CUBE_POS_X, CUBE_POS_Y, CUBE_POS_Z
        row[2] = CUBE_DIM, CUBE_DIM_X, CUBE_DIM_Y, comptime(CUBE_DIM_Z)
        row[3] = CUBE_COUNT, CUBE_COUNT_X, CUBE_COUNT_Y, CUBE_COUNT_Z
        row[4] = ABSOLUTE_POS, ABSOLUTE_POS_X, ABSOLUTE_POS_Y, ABSOLUTE_POS_Z

    def with_flat(place, extent):
        return [np.ravel_multi_index(place, extent, order="F"), *place]

    grid = np.multiply(count, dim)
    out = launched(kernel, size=(*grid[::-1], 5, 4), units=dim, cubes=count)
    for place in np.ndindex(*grid):
        cube_place, unit_place = np.divmod(place, dim)
        assert out[place[2]][place[1]][place[0]] == [
            with_flat(unit_place, dim),
            with_flat(cube_place, count),
            [np.prod(dim), *dim],
            [np.prod(count), *count],
            with_flat(place, grid),
        ]


def test_a_cube_count_from_a_tensor(client):
    @cube
    def kernel(out):
        out[CUBE_POS] = CUBE_COUNT_X * 10 + CUBE_COUNT_Y

    assert launched(kernel, size=7, cubes=cb.tensor([3, 2, 1], u32)) == [32] * 6 + [0]


VIEWS = [lambda t: t, lambda t: t.T, lambda t: t[1:, ::2, ::-1], lambda t: t[:, :0], lambda t: t[:, 1:2]]


@pytest.mark.parametrize("view", VIEWS)
def test_metadata(client, view):
    def facts(t):
        return len(t), t.size, t.ndim, *t.shape, t.shape[-1], t.stride(0), t.stride(-1), t.dtype == i16

    @cube
    def kernel(whole, part, out):
        out[0] = facts(part)
        out[1] = facts(view(whole))

    data = np.zeros((3, 4, 5), i16)
    part = view(data)
    wanted = [
        len(part),
        part.size,
        3,
        *part.shape,
        part.shape[-1],
        part.strides[0] // 2,
        part.strides[-1] // 2,
        1,
    ]
    out = launched(kernel, cb.tensor(data), view(cb.tensor(data)), size=(2, len(wanted)))
    assert out[1] == wanted
    assert out[0] == wanted if part.size else out[0][:7] == wanted[:7]


@pytest.mark.parametrize("shape", [(), (5,), (2, 3), (2, 1, 3, 2, 2)])
def test_a_bare_tensor_takes_any_rank(client, shape):
    @cube
    def kernel(x: Tensor, out: Tensor):
        out.flat[UNIT_POS] = x.T.flat[UNIT_POS] + x.ndim

    x = np.arange(np.prod(shape), dtype=i32).reshape(shape)
    assert launched(kernel, x, size=shape[::-1], units=x.size) == (x.T + x.ndim).tolist()


def test_arguments_that_overlap_share_memory(client):
    @cube
    def kernel(a, b, out):
        before = b[0]
        a[1] = 7
        out[0] = before * 10 + b[0]

    for data in (np.arange(4, dtype=i32), cb.tensor([0, 1, 2, 3])):
        assert launched(kernel, data, data[1:]) == [17]


@cube
def count_up(out):
    counts = shared_array(CUBE_DIM, i32)
    counts[UNIT_POS] = 0
    for turn in range(1, len(out) % 2 + 3):
        sync_cube()
        while counts[UNIT_POS] < 5 * turn:
            counts[UNIT_POS] += 1
    while out[ABSOLUTE_POS] != counts[UNIT_POS]:
        out[ABSOLUTE_POS] += 1


@pytest.mark.parametrize("cube_dim", [1, 10, (3, 3), (2, 2, 2)], ids=str)
def test_a_loop_that_a_store_ends_in_a_cube_of_any_width(client, cube_dim):
    out = np.zeros(2 * np.prod(cube_dim), "i4")
    count_up[2, cube_dim](out)
    assert (out == 10).all()
