"""Random sessions against a model that holds each element's value and failure.

CUBENB_SESSIONS sets how many are run, of up to 50 steps each.
"""

import dataclasses
import gc
import itertools
import os

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import cubenb as cb
from cubenb.lang import *
from cubenb.runtime.failures import take_unseen

LENGTH = 6
STEP = 1
NEVER = 10**9


@cube
def assign(source, target, faulty):
    assert not faulty
    for i in range(len(target)):
        target[i] = source[i % len(source)] + STEP


@cube
def accumulate(source, target, faulty):
    assert not faulty
    for i in range(len(target)):
        target[i] += source[i % len(source)] + STEP


@dataclasses.dataclass
class Failure:
    mistake: object
    refusal: bool
    seen: bool = False


@dataclasses.dataclass
class View:
    tensor: cb.Tensor
    values: np.ndarray
    failures: np.ndarray
    """For each element, the number of its failure, or NEVER."""


slices = st.builds(
    lambda start, length, step: slice(start, start + length, step) if step > 0 else slice(start, None, -1),
    st.integers(0, LENGTH - 1),
    st.integers(1, LENGTH),
    st.sampled_from([1, 1, 2, -1]),
)
picks = st.integers(0, 7)


class Session(RuleBasedStateMachine):
    steps = 0

    def __init__(self):
        super().__init__()
        self.views, self.failures, self.sizes = [], [], itertools.count(1)

    def pick(self, number):
        return self.views[number % len(self.views)]

    @invariant()
    def count(self):
        Session.steps += 1

    @initialize()
    def start(self):
        self.allocate(True)
        self.allocate(False)

    @rule(zeroed=st.booleans())
    def allocate(self, zeroed):
        values = np.arange(LENGTH, dtype="i4") * (not zeroed)
        tensor = cb.zeros(LENGTH, i32) if zeroed else cb.tensor(values)
        self.views.append(View(tensor, values, np.full(LENGTH, NEVER)))

    @rule(which=picks, part=slices)
    def view(self, which, part):
        whole = self.pick(which)
        if whole.values[part].size:
            self.views.append(View(whole.tensor[part], whole.values[part], whole.failures[part]))

    @precondition(lambda self: len(self.views) > 2)
    @rule(which=picks)
    def drop(self, which):
        del self.views[which % len(self.views)]

    @rule(step=st.integers(1, 2), rarely=st.integers(0, 15))
    def redefine(self, step, rarely):
        if rarely == 15:
            globals()["STEP"] = step

    @rule(
        launches=st.lists(
            st.tuples(st.sampled_from([assign, accumulate]), picks, picks, st.sampled_from("wwwwfr")),
            min_size=1,
            max_size=3,
        )
    )
    def launch(self, launches):
        """Each goes well, faults or is refused."""
        for kernel, first, second, how in launches:
            source, target = self.pick(first), self.pick(second)
            cubes = cb.client().limits.max_cube_count[0] + next(self.sizes) if how == "r" else 1
            kernel[cubes, 1](source.tensor, target.tensor, how == "f")

            passed_on = min(source.failures.min(), target.failures.min() if kernel is accumulate else NEVER)
            if kernel is assign:
                target.failures[np.isin(target.failures, self.seen())] = NEVER
            own = NEVER
            if how != "w":
                own = len(self.failures)
                self.failures.append(Failure(cubes if how == "r" else kernel, how == "r"))
            np.minimum(target.failures, min(passed_on, own), out=target.failures)
            if how != "r" and not (passed_on != NEVER and self.failures[passed_on].refusal):
                for i in range(len(target.values)):
                    before = target.values[i : i + 1] * (kernel is accumulate)
                    target.values[i : i + 1] = before + source.values[i % len(source.values)] + STEP

    def seen(self):
        return [number for number, failure in enumerate(self.failures) if failure.seen]

    def see(self, view):
        """Showing the earliest failure also shows the repeats of that mistake in the same view."""
        found = [self.failures[number] for number in sorted(set(view.failures) - {NEVER})]
        for failure in found:
            failure.seen |= failure.mistake == found[0].mistake
        return found[0] if found else None

    @rule(which=picks)
    def launch_wrongly(self, which):
        with pytest.raises(TypeError):
            assign[1, 1](self.pick(which).tensor)

    @rule(which=picks, value=st.integers(-9, 9))
    def write(self, which, value):
        view = self.pick(which)
        view.tensor.write(value)
        view.values[:], view.failures[:] = value, NEVER

    @rule(which=picks)
    def read(self, which):
        view = self.pick(which)
        if (root := self.see(view)) is None:
            assert view.tensor.read().tolist() == view.values.tolist()
            return
        with pytest.raises(cb.UnwrittenError) as caught:
            view.tensor.read()
        assert caught.value.is_refusal == root.refusal
        if root.refusal:
            assert caught.value.root.requested == root.mistake
        else:
            assert caught.value.root.kernel == root.mistake.name

    @rule(which=picks)
    def accept(self, which):
        view = self.pick(which)
        view.tensor.clear_failure()
        self.see(view)
        view.failures[:] = NEVER

    @rule(wait=st.booleans())
    def flush(self, wait):
        cb.client().sync() if wait else cb.client().flush()

    @rule()
    def end_cell(self):
        reported = {error.requested for error in take_unseen() if isinstance(error, cb.ResourceLimitError)}
        assert reported == {
            failure.mistake for failure in self.failures if failure.refusal and not failure.seen
        }
        for failure in self.failures:
            failure.seen = True

    def teardown(self):
        for which in range(len(self.views)):
            self.read(which)
            view = self.views[which]
            assert view.tensor.read(check=False).tolist() == view.values.tolist()
        self.end_cell()
        self.views.clear()


def test_a_read_succeeds_exactly_when_the_model_says(client):
    gc.collect()
    Session.steps = 0
    before = client.memory_used
    sessions = int(os.environ.get("CUBENB_SESSIONS", 60))
    run_state_machine_as_test(Session, settings=settings(max_examples=sessions, stateful_step_count=50))
    gc.collect()
    assert client.memory_used <= before
    print(f"{Session.steps} steps")
