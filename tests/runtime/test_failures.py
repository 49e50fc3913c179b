import pickle

import numpy as np
import pytest

import cubenb as cb
from cubenb.lang import *
from cubenb.runtime.failures import take_unseen

TOO_LARGE = (64, 32)


@cube
def shifted(source, target, shift):
    target[UNIT_POS] = source[UNIT_POS + shift]


@cube
def bump(values, shift):
    values[UNIT_POS + shift] += 1


def test_a_refusal_names_a_launch_that_fits_and_the_next_launch_works(client):
    source, target = cb.tensor([1, 2]), cb.zeros(2, i32)
    shifted[1, TOO_LARGE](source, target, 0)
    client.sync()
    with pytest.raises(cb.UnwrittenError) as caught:
        np.asarray(target)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.root.requested, error.root.limit) == (2048, client.limits.max_units_per_cube)
    assert (error.root.affected, error.chain) == (("target",), ("shifted[1, (64, 32)]",))
    assert eval(error.root.fitting_launch).plan(source, target, 0).refusal is None
    shifted[1, 2](source, target, 0)
    assert target.read().tolist() == source.read().tolist() == [1, 2]


def test_a_fault_names_its_line_unit_and_cube(client):
    target = cb.zeros(4, i32)
    shifted[1, 4](cb.tensor([1, 2, 3, 4]), target, 1)
    fault = target.failure().root
    assert (fault.kind, fault.unit, fault.cube) == ("out-of-bounds", (3, 0, 0), (0, 0, 0))
    assert "source[UNIT_POS + shift]" in fault.span.text and not fault.is_refusal
    target.clear_failure()
    assert target.read().tolist() == [2, 3, 4, 0]


def test_a_long_chain_is_abridged_and_its_repeats_are_one_report(client):
    values = cb.zeros(2)
    for _ in range(50):
        bump[1, 2](values, 1)
    chain = values.failure().chain
    assert len(chain) == 9 and chain[4] == "(42 more)"
    (report,) = take_unseen()
    assert report.repeats == 50 and take_unseen() == []


def test_a_failure_that_was_raised_is_not_reported_again(client):
    rows = cb.zeros((300, 2))
    for row in rows:
        bump[1, 2](row, 1)
    with pytest.raises(cb.UnwrittenError):
        rows.read()
    assert take_unseen() == []
    rows[:299].write(0)
    assert rows[:299].failure() is None and rows[299].failure() is not None


def test_a_failure_outlives_its_tensor_and_a_write_over_it(client):
    bump[1, 2](cb.zeros(2), 1)
    overwritten = cb.zeros(2)
    bump[1, TOO_LARGE](overwritten, 0)
    overwritten.write(0)
    assert [type(error) for error in take_unseen()] == [cb.KernelFault, cb.ResourceLimitError]


def test_a_launch_blocked_by_an_old_refusal_says_so(client):
    values = cb.zeros(2)
    bump[1, TOO_LARGE](values, 0)
    take_unseen()
    bump[1, 2](values, 0)
    (report,) = take_unseen()
    assert "clear_failure()" in str(report)


@pytest.mark.parametrize(("cube_dim", "kind"), [(2, cb.KernelFault), (TOO_LARGE, cb.ResourceLimitError)])
def test_a_numpy_launch_raises_its_root_and_leaves_the_array_alone(client, cube_dim, kind):
    values = np.zeros(2, "f4")
    with pytest.raises(kind):
        bump[1, cube_dim](values, 1)
    assert not values.any() and take_unseen() == []


def test_a_numpy_launch_raises_only_what_reaches_it(client):
    spoilt, values = cb.zeros(2), np.zeros(2, "f4")
    bump[1, 2](spoilt, 1)
    bump[1, 2](values, 0)
    assert values.tolist() == [1, 1]
    later = cb.zeros(2)
    bump[1, 2](later, 1)
    for source in (later, spoilt):
        with pytest.raises(cb.KernelFault):
            shifted[1, 2](source, values, 0)


def test_a_failed_cube_count_fails_the_launch(client):
    count, values = cb.tensor([0, 0, 0], u32), cb.zeros(2)
    bump[1, TOO_LARGE](count, 0)
    bump[count, 2](values, 0)
    assert values.failure().chain == ("bump[1, (64, 32)]", "bump[<tensor>, 2]")
