import numpy as np
import pytest

from cubenb.backends.simulator import atomics

TURNS = {
    "add": lambda old, new: old + new,
    "sub": lambda old, new: old - new,
    "min": lambda old, new: new if new < old else old,
    "max": lambda old, new: new if new > old else old,
    "and": lambda old, new: old & new,
    "or": lambda old, new: old | new,
    "xor": lambda old, new: old ^ new,
    "exchange": lambda old, new: new,
    "compare_exchange": lambda old, expected, new: new if old.tobytes() == expected.tobytes() else old,
}
CASES = [
    (action, dtype)
    for action in TURNS
    for dtype in ("i4", "u4", "i8", "f4")
    if dtype != "f4" or action not in ("and", "or", "xor")
]


@pytest.mark.parametrize(("action", "dtype"), CASES)
@pytest.mark.parametrize("wants_old", [True, False])
def test_many_units_act_as_if_one_by_one(action, dtype, wants_old):
    rng = np.random.default_rng(0)
    if dtype != "f4":
        pool = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1, 6], dtype)
    else:
        pool = np.float32([0.1, 1e8, -3] if action in ("add", "sub") else [np.nan, -0.0, 0.0, 2, -np.inf])
    places = rng.geometric(0.15, 600) % 40
    args = [rng.choice(pool, 600) for _ in range(2 if action == "compare_exchange" else 1)]
    memory = rng.choice(pool, 40)
    expected, met = memory.copy(), np.empty(600, dtype)
    with np.errstate(all="ignore"):
        for unit, place in enumerate(places):
            met[unit] = expected[place]
            expected[place] = TURNS[action](expected[place], *(arg[unit] for arg in args))
        old = atomics.update(action, memory, places, args, wants_old)
    assert memory.tobytes() == expected.tobytes()
    assert not wants_old or old.tobytes() == met.tobytes()


def test_a_million_units_can_each_succeed_on_one_element():
    turns = np.arange(10**6, dtype="i4")
    memory = np.zeros(1, "i4")
    old = atomics.update("compare_exchange", memory, np.zeros(10**6, np.intp), [turns, turns + 1], True)
    assert memory[0] == 10**6
    np.testing.assert_array_equal(old, turns)
