"""The 17 plane operations, in cubes of any shape, with all units active and with some."""

import numpy as np
import pytest

from cubenb.lang import *
from tests.language.support import launched, needing

SHAPES = [(64, 1, 1), (5, 1, 1), (37, 1, 1), (6, 7, 1), (3, 4, 6), (1, 1, 9)]


def exclusive(scan, identity):
    return lambda values: np.append(identity, scan(values)[:-1])


COLLECTIVES = {
    plane_sum: np.sum,
    plane_prod: np.prod,
    plane_min: np.min,
    plane_max: np.max,
    plane_inclusive_sum: np.cumsum,
    plane_exclusive_sum: exclusive(np.cumsum, 0),
    plane_inclusive_prod: np.cumprod,
    plane_exclusive_prod: exclusive(np.cumprod, 1),
}


@cube
def collect(x, active, layout, out):
    i = CUBE_POS * CUBE_DIM + UNIT_POS
    layout[i] = PLANE_DIM, PLANE_POS, UNIT_POS_PLANE, PLANE_DIM_MIN
    if active[i]:
        for k, collective in enumerate(COLLECTIVES):
            out[k, i] = collective(x[i])


def small_values(count, dtype):
    """Values whose sums and products are exact in every type."""
    values = np.ones(count)
    values[::11], values[3::5] = 2, 1 if np.dtype(dtype).kind == "u" else -1
    return values.astype(dtype)


def planes(layout, units):
    """The units of each plane, once the layout is seen to be the documented one."""
    size = layout[0, 0]
    place = np.arange(len(layout)) % units
    np.testing.assert_array_equal(layout[:, :3].T, [np.full(len(layout), size), place // size, place % size])
    assert layout[0, 3] <= size
    return np.split(np.arange(len(layout)), np.flatnonzero(place % size == 0)[1:])


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [(shape, f32) for shape in SHAPES]
    + [((37, 1, 1), dtype) for dtype in (i8, i32, u32, i64, u64, f16, f64)],
)
def test_collectives(client, shape, dtype):
    units = np.prod(shape)
    x = small_values(2 * units, dtype)
    for active in (np.ones(len(x), bool), np.arange(len(x)) % 3 > 0):
        layout, out = np.zeros((len(x), 4), i32), np.zeros((len(COLLECTIVES), len(x)), f32)
        with needing(client, dtype, "planes"):
            collect[2, shape](x, active, layout, out)
            wanted = np.zeros_like(out)
            for members in filter(len, (plane[active[plane]] for plane in planes(layout, units))):
                for k, reference in enumerate(COLLECTIVES.values()):
                    wanted[k, members] = reference(x[members].astype(float))
            np.testing.assert_array_equal(out, wanted)


@pytest.mark.parametrize("shape", SHAPES)
def test_votes(client, shape):
    @cube
    def kernel(x, active, layout, out):
        i = UNIT_POS
        layout[i] = PLANE_DIM, PLANE_POS, UNIT_POS_PLANE, PLANE_DIM_MIN
        if active[i]:
            out[i] = plane_all(x[i]), plane_any(x[i]), plane_elect(), plane_sum(x[i]), *plane_ballot(x[i])

    units = np.prod(shape)
    place = np.arange(units)
    for x, active in ((place < 9, place >= 0), (place % 4 != 1, place % 4 > 1), (place % 5 == 0, place > 2)):
        layout = np.zeros((units, 4), i32)
        with needing(client, "planes"):
            out = launched(kernel, x, active, layout, size=(units, 8), units=shape, dtype="u4")
            for plane in planes(layout, units):
                members = plane[active[plane]]
                bits = sum(1 << int(unit - plane[0]) for unit in members[x[members]])
                votes, words = x[members], [bits >> 32 * k & 0xFFFFFFFF for k in range(4)]
                for unit in members:
                    assert out[unit] == [votes.all(), votes.any(), unit == members[0], votes.sum(), *words]


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [(shape, i32) for shape in SHAPES] + [((37, 1, 1), dtype) for dtype in (bool, u32, u64, f16, f32, f64)],
)
def test_shuffles(client, shape, dtype):
    """A lane that doesn't exist gives the unit's own value."""

    @cube
    def kernel(x, n, layout, out):
        i, value = UNIT_POS, x[UNIT_POS]
        layout[i] = PLANE_DIM, PLANE_POS, UNIT_POS_PLANE, PLANE_DIM_MIN
        out[i, :2] = plane_broadcast(value, 2), plane_shuffle(value, UNIT_POS_PLANE * n - 4)
        out[i, 2:] = plane_shuffle_xor(value, n), plane_shuffle_up(value, n), plane_shuffle_down(value, n)

    units = np.prod(shape)
    x = np.arange(units) % 3 == 0 if dtype is bool else np.arange(units).astype(dtype) + dtype(10)
    layout = np.zeros((units, 4), i32)
    with needing(client, dtype, "planes"):
        out = launched(kernel, x, 3, layout, size=(units, 5), units=shape, dtype=dtype)
        for plane in planes(layout, units):
            for lane, unit in enumerate(plane):
                sources = 2, lane * 3 - 4, lane ^ 3, lane - 3, lane + 3
                assert out[unit] == [x[plane[k] if 0 <= k < len(plane) else unit] for k in sources]


def test_vectors_and_constants(client):
    @cube
    def kernel(out):
        v = Vector[i32, 3](1, UNIT_POS, -UNIT_POS)
        out[UNIT_POS] = *plane_sum(v), *plane_shuffle_xor(v, 1), plane_sum(1), int(plane_max(0.5) * 2)

    with needing(client, "planes"):
        assert launched(kernel, size=(4, 8), units=4) == [
            [4, 6, -6, 1, k ^ 1, -(k ^ 1), 4, 1] for k in range(4)
        ]


def test_units_that_left_a_loop_or_returned_are_inactive(client):
    @cube
    def kernel(out):
        if UNIT_POS == 3:
            return
        for _ in range(UNIT_POS + 1):
            out[UNIT_POS] += plane_sum(1)

    with needing(client, "planes"):
        assert launched(kernel, size=4, units=4) == [3, 5, 6, 0]


def test_sync_plane(client):
    @cube
    def kernel(out):
        tile = shared_array(CUBE_DIM, i32)
        if PLANE_POS == 0:
            tile[UNIT_POS] = UNIT_POS * 10
            sync_plane()
            if UNIT_POS < 4:
                out[UNIT_POS] = tile[UNIT_POS ^ 1]

    with needing(client, "planes", "plane-barrier"):
        assert launched(kernel, size=4, units=64) == [10, 0, 30, 20]
