"""Every atomic, on every type that it takes, in tensors and in shared memory."""

import numpy as np
import pytest

import cubenb as cb
from cubenb.lang import *
from tests.language.support import launched, needing

UNITS = 24
UPDATES = {
    atomic_add: np.add,
    atomic_sub: np.subtract,
    atomic_min: np.minimum,
    atomic_max: np.maximum,
    atomic_and: np.bitwise_and,
    atomic_or: np.bitwise_or,
    atomic_xor: np.bitwise_xor,
}
DTYPES = [bool, i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64]


@cube
def in_memory(work, is_shared: Comptime[bool], cells, x, old):
    """Do some work on the cells themselves, or on a copy in shared memory."""
    if not is_shared:
        work(cells, x, old)
        return
    tile = shared_array(16, cells.dtype)
    if UNIT_POS < len(cells):
        tile[UNIT_POS] = cells[UNIT_POS]
    sync_cube()
    work(tile, x, old)
    sync_cube()
    if UNIT_POS < len(cells):
        cells[UNIT_POS] = tile[UNIT_POS]


def needs(dtype):
    return (dtype, "atomic-i64") if np.dtype(dtype).itemsize == 8 else (dtype,)


@pytest.mark.parametrize("is_shared", [False, True], ids=["global", "shared"])
@pytest.mark.parametrize("dtype", DTYPES)
class TestAtomics:
    def test_updates(self, client, dtype, is_shared):
        """All units contend for neighbouring cells; then each has a cell to itself, to see the old value."""
        unfit = {"f": (atomic_and, atomic_or, atomic_xor), "b": (atomic_add, atomic_sub)}
        updates = tuple(update for update in UPDATES if update not in unfit.get(np.dtype(dtype).kind, ()))

        def work(cells, x, old):
            for k, update in enumerate(updates):
                update(cells, 2 * k, x[UNIT_POS])
                if UNIT_POS == k:
                    old[k] = update(cells, 2 * k + 1, x[k])

        random = np.random.default_rng(1)
        x = random.integers(*((0, 2) if dtype is bool else (-60, 60)), UNITS).astype(dtype)
        cells, old = np.full(2 * len(updates), 43).astype(dtype), np.zeros(len(updates), dtype)
        first, wanted = cells[0], cells.copy()
        with np.errstate(over="ignore"):
            for k, update in enumerate(updates):
                UPDATES[update].at(wanted, [2 * k] * UNITS + [2 * k + 1], np.append(x, x[k]))
        with needing(client, *needs(dtype)):
            in_memory[1, UNITS](work, is_shared, cells, x, old)
            np.testing.assert_array_equal(cells, wanted)
            np.testing.assert_array_equal(old, first)

    def test_exchanges(self, client, dtype, is_shared):
        def work(cells, x, old):
            mine = x[UNIT_POS]
            old[0, UNIT_POS] = atomic_exchange(cells, 0, mine)
            old[1, UNIT_POS] = atomic_compare_exchange(cells, 1, 0, mine)
            old[2, UNIT_POS] = atomic_store(cells, 2, mine)
            old[3, UNIT_POS] = atomic_load(cells, 3)

        x = np.arange(1, UNITS + 1).astype(dtype)
        cells, old = np.array([0, 0, 0, 5]).astype(dtype), np.zeros((4, UNITS), dtype)
        with needing(client, *needs(dtype)):
            in_memory[1, UNITS](work, is_shared, cells, x, old)
            for k in (0, 2):
                assert sorted([*old[k], cells[k]]) == [0, *x]
            (winner,) = np.flatnonzero(old[1] == 0)
            assert cells[1] == x[winner] and set(np.delete(old[1], winner)) == {x[winner]}
            assert set(old[3]) == {cells[3]} == {dtype(5)}


def test_tickets_across_cubes(client):
    @cube
    def kernel(counter, out):
        out[atomic_add(counter, 0, 1)] += 1

    assert launched(kernel, np.zeros(1, u32), size=2048, units=64, cubes=32) == [1] * 2048


def test_indices_of_views(client):
    @cube
    def kernel(out):
        atomic_add(out, (UNIT_POS % 2, -1), 1)
        atomic_max(out[1], 0, UNIT_POS)
        atomic_sub(out.T[1, ::-1], 1, 2)

    assert launched(kernel, size=(2, 3), units=8) == [[0, -16, 4], [7, 0, 4]]


def test_a_compare_exchange_loop(client):
    @cube
    def kernel(out):
        seen = atomic_load(out, 0)
        while (found := atomic_compare_exchange(out, 0, seen, seen * 2 + 1)) != seen:
            seen = found

    assert launched(kernel, units=20, dtype="f4") == [2**20 - 1]


def test_plain_and_atomic_access_to_one_tensor(client):
    @cube
    def kernel(out):
        if UNIT_POS == 0:
            out[0] = 100
        sync_cube()
        atomic_add(out, 0, 0.5)
        sync_cube()
        out[UNIT_POS + 1] = out[0]

    assert launched(kernel, size=5, units=4, dtype="f4") == [102] * 5


def test_a_scalar_argument_takes_the_cells_type(client):
    @cube
    def kernel(n, out):
        atomic_max(out, 0, n)

    out = cb.zeros(1, u32)
    kernel[1, 2](4_000_000_000, out)
    assert out.read().tolist() == [4_000_000_000]
