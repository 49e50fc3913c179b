import itertools
from dataclasses import replace

import numpy as np
import pytest

import cubenb as cb
from cubenb.backends.simulator import memory
from cubenb.lang import *

CUBES, UNITS, PLANE, CELLS = 3, 8, 4, 3


@cube
def scripted(script: Comptime, in_shared: Comptime, places, cubes, tensor, sink):
    """Does what the script says, each unit at the place that a table gives it, if any."""
    cells = shared_array(CELLS, i32) if in_shared else tensor
    total = 0
    for step in unroll(range(len(script))):
        if script[step][0] == "sync_cube":
            sync_cube()
        elif script[step][0] == "sync_some":
            if cubes[step, CUBE_POS] == 1:
                sync_cube()
        elif script[step][0] == "sync_plane":
            sync_plane()
        else:
            place = places[step, 0 if script[step][1] else CUBE_POS, UNIT_POS]
            if place >= 0:
                if script[step][0] == "read":
                    total += cells[place]
                elif script[step][0] == "write":
                    cells[place] = 1 + ABSOLUTE_POS + 100 * step
                elif script[step][0] == "atomic":
                    atomic_add(cells, place, 10_000)
                else:
                    total += atomic_load(cells, place)
    sink[ABSOLUTE_POS] = total


def races_by_definition(script, in_shared, places, cubes):
    """Every ordered pair of units that race, with their element, from all pairs of accesses."""
    accesses = [
        (step, kind, cube, unit, places[step, 0 if alike else cube, unit])
        for step, (kind, alike) in enumerate(script)
        if not kind.startswith("sync")
        for cube, unit in itertools.product(range(CUBES), range(UNITS))
    ]
    found = set()
    for first, second in itertools.combinations([access for access in accesses if access[4] >= 0], 2):
        (start, kind, cube, unit, place), (end, other_kind, other_cube, other_unit, other_place) = (
            first,
            second,
        )
        if (
            place != other_place
            or (cube, unit) == (other_cube, other_unit)
            or (in_shared and cube != other_cube)
        ):
            continue
        if "write" not in (kind, other_kind) and {kind, other_kind} != {"read", "atomic"}:
            continue
        ordered = cube == other_cube and any(
            script[step][0] == "sync_cube"
            or (script[step][0] == "sync_some" and cubes[step, cube])
            or (script[step][0] == "sync_plane" and unit // PLANE == other_unit // PLANE)
            for step in range(start, end)
        )
        if not ordered:
            found.add((frozenset({(cube, unit), (other_cube, other_unit)}), place))
    return found


@pytest.mark.parametrize("in_shared", [False, True])
def test_random_accesses_race_just_when_the_definition_says(chunking, in_shared):
    limits = replace(cb.Limits.preset("nvidia"), plane_size_min=PLANE, plane_size_max=PLANE)
    kinds = [
        "read",
        "read",
        "read",
        "write",
        "write",
        "atomic",
        "load",
        "sync_cube",
        "sync_some",
        "sync_plane",
    ]
    rng, verdicts = np.random.default_rng(in_shared), []
    with cb.use(cb.client("simulator", limits=limits)):
        for _ in range(15):
            script = tuple((str(rng.choice(kinds)), in_shared and bool(rng.random() < 0.7)) for _ in range(8))
            for _ in range(20):
                places = rng.integers(0, rng.choice([1, CELLS]), (8, CUBES, UNITS), np.int32)
                places[rng.random(places.shape) > rng.choice([0.02, 0.05, 0.15, 0.3], (8, 1, 1))] = -1
                if rng.random() < 0.7:
                    places[:, np.arange(CUBES) != rng.integers(CUBES)] = -1
                cubes = rng.integers(0, 2, (8, CUBES), np.int32)
                args = places, cubes, np.zeros(CELLS, "i4"), np.zeros(CUBES * UNITS, "i4")
                trace = scripted[CUBES, UNITS].trace(script, in_shared, *args)
                reported = {
                    (
                        frozenset({(each.cube[0], each.unit[0]), (each.other_cube[0], each.other_unit[0])}),
                        *each.index,
                    )
                    for each in trace.findings
                    if each.kind == "race"
                }
                expected = races_by_definition(script, in_shared, places, cubes)
                assert reported <= expected
                assert bool(reported) == bool(expected)
                verdicts.append(bool(expected))
    assert 0.15 < np.mean(verdicts) < 0.85


@cube
def add_left_neighbour(out):
    slots = shared_array(8, i32)
    slots[UNIT_POS] = UNIT_POS
    sync_cube()
    if UNIT_POS > 0:
        slots[UNIT_POS] += slots[UNIT_POS - 1]
    out[ABSOLUTE_POS] = slots[UNIT_POS]


def test_a_race_that_usually_works_names_both_accesses(chunking):
    (race,) = add_left_neighbour[5, 8].trace(cb.zeros(40, "i4")).findings
    assert (race.kind, race.array, race.index, race.count) == ("race", "slots", (1,), 6 * 5)
    assert (race.unit, race.other_unit, race.cube, race.other_cube) == (
        (1, 0, 0),
        (2, 0, 0),
        *[(0, 0, 0)] * 2,
    )
    assert race.other_span.text[race.other_span.column : race.other_span.end_column] == "slots[UNIT_POS - 1]"
    assert race.span.line == race.other_span.line
    assert "read into a variable, call sync_cube()" in race.fix


def test_a_race_fails_the_read(simulator):
    out = cb.zeros(8, "i4")
    add_left_neighbour[1, 8](out)
    with pytest.raises(cb.UnwrittenError) as caught:
        out.read()
    assert caught.value.root.kind == "race"


@cube
def copy(x, out):
    out[ABSOLUTE_POS] = x[ABSOLUTE_POS]


def test_overlapping_arguments_race_but_identical_or_disjoint_ones_do_not(chunking):
    t = cb.tensor(np.arange(16, dtype="f4"))
    assert copy[2, 4].trace(t, t).findings == []
    assert copy[2, 4].trace(t[::2], t[1::2]).findings == []
    for whole in (t, t.read()):
        races = copy[2, 4].trace(whole[1:], whole[:-1]).findings
        assert [race.kind for race in races] == ["race"]
        assert "don't overlap" in races[0].fix


def test_rows_of_ones_own_are_safe_but_a_row_and_a_column_are_not(chunking):
    @cube
    def own_row(m):
        m[ABSOLUTE_POS, 0] += m[ABSOLUTE_POS, 1]

    @cube
    def crossed(m):
        m[ABSOLUTE_POS, 0] += m[1, ABSOLUTE_POS]

    @cube
    def by_x(m):
        m[ABSOLUTE_POS_X, 0] += 1

    m = cb.zeros((4, 4))
    launches = own_row[2, 2], crossed[2, 2], by_x[2, 2], by_x[(2, 2), 2]
    assert [len(launch.trace(m).errors) for launch in launches] == [0, 1, 0, 1]


def test_a_vector_view_races_with_a_scalar_view_lane_by_lane(simulator):
    @cube
    def mixed(vectors, scalars, place):
        if UNIT_POS == 0:
            vectors[1] = Vector[f32, 4](1.0)
        else:
            scalars[place] = 2.0

    t = cb.zeros(12)
    found = [[race.index for race in mixed[1, 2].trace(t.vectorized(4), t, k).findings] for k in (3, 4, 7, 8)]
    assert found == [[], [(4,)], [(7,)], []]


def test_a_barrier_does_not_order_cubes_however_far_apart(simulator):
    @cube
    def far(x):
        if ABSOLUTE_POS == 3:
            x[0] = 1
        sync_cube()
        if ABSOLUTE_POS == 200_000:
            x[1] = x[0]

    (race,) = far[1000, 256].trace(cb.zeros(2, "i4")).findings
    assert (race.cube, race.unit, race.other_cube, race.other_unit) == (
        (781, 0, 0),
        (64, 0, 0),
        (0, 0, 0),
        (3, 0, 0),
    )
    assert "two launches" in race.fix


def test_sync_plane_orders_a_plane_only(simulator):
    @cube
    def swap(out, mask):
        slots = shared_array(64, i32)
        slots[UNIT_POS] = UNIT_POS
        sync_plane()
        out[UNIT_POS] = slots[UNIT_POS ^ mask]

    assert swap[1, 64].trace(cb.zeros(64, "i4"), 16).findings == []
    assert [race.count for race in swap[1, 64].trace(cb.zeros(64, "i4"), 32).findings] == [64]


def test_uniform_load_is_a_barrier(simulator):
    @cube
    def broadcast(out):
        slot = shared_array(1, i32)
        for turn in range(3):
            if UNIT_POS == turn:
                slot[0] = turn + 1
            out[UNIT_POS] += uniform_load(slot, 0)

    out = np.zeros(8, "i4")
    broadcast[1, 8](out)
    assert out.tolist() == [6] * 8


@cube
def raise_flag(flag, values):
    flag[0] = values[ABSOLUTE_POS]


@pytest.mark.parametrize("value", [1.0, np.nan])
def test_writing_one_value_is_only_advice(chunking, value):
    flag, values = np.zeros(1, "f4"), np.full(12, value, "f4")
    assert [finding.kind for finding in raise_flag[3, 4].trace(flag, values).findings] == ["same-value-write"]
    raise_flag[3, 4](flag, values)
    np.testing.assert_equal(flag, [value])


@pytest.mark.parametrize("odd_one", range(12))
def test_any_unit_that_writes_another_value_races(chunking, odd_one):
    values = (np.arange(12) == odd_one).astype("f4")
    assert [finding.kind for finding in raise_flag[3, 4].trace(cb.zeros(1), values).findings] == ["race"]


def test_an_update_without_an_atomic_is_one_finding_that_asks_for_one(chunking):
    @cube
    def count(total):
        total[0] += 1

    (race,) = count[3, 4].trace(cb.zeros(1, "i4")).findings
    assert race.kind == "race"
    assert "atomic_add(total, index, value)" in race.fix


def test_a_helper_that_races_is_one_finding_however_often_it_is_called(simulator):
    @cube
    def mirrored(value):
        slots = shared_array(4, i32)
        slots[UNIT_POS] = value
        return slots[3 - UNIT_POS]

    @cube
    def twice(out):
        out[UNIT_POS] = mirrored(1) + mirrored(2)

    trace = twice[1, 4].trace(cb.zeros(4, "i4"))
    assert [(race.array, race.count) for race in trace.findings] == [("slots", 8)]
    assert set(trace.arrays) == {"out", "slots", "slots#2"}


def test_more_reads_than_are_deferred_still_race(simulator, monkeypatch):
    monkeypatch.setattr(memory, "MAX_DEFERRED_BYTES", 10_000)

    @cube
    def late(out):
        slots = shared_array(300, i32)
        for k in range(UNIT_POS, 300, 2):
            slots[k] = k
        sync_cube()
        if UNIT_POS == 0:
            for k in range(300):
                out[CUBE_POS] += slots[k]
        else:
            slots[0] = 5

    assert [(race.index, race.count) for race in late[3, 2].trace(cb.zeros(3, "i4")).findings] == [((0,), 3)]
