"""What a teacher relies on."""

import numpy as np
import pytest

import cubenb as cb
from cubenb import learn
from cubenb.lang import *
from cubenb.learn import catalogue
from cubenb.notebook.views.base import view_of


@pytest.fixture(autouse=True)
def _own_catalogue(monkeypatch):
    learn.names()
    monkeypatch.setattr(catalogue, "_defined", dict(catalogue._defined))


@pytest.fixture
def tripling():
    @learn.exercise([5, 100], name="triple", hints="Use <b>`*`</b>.")
    def make(rng, n):
        """Triple <i>x</i>."""
        x = rng.integers(1, 99, n, dtype="i4")
        return learn.Case(n, 32, x=x, out=learn.Output(3 * x), budget=learn.Budget(reads=1))

    return make


@cube
def triple(numbers, answers):
    if ABSOLUTE_POS < len(numbers):
        answers[ABSOLUTE_POS] = 3 * numbers[ABSOLUTE_POS]


@cube
def idle(x, out): ...


def test_a_teachers_exercise_is_found_by_the_kernels_name(tripling):
    result = learn.check(triple)
    assert result and (result.kind, result.cases_passed, result.exercise) == ("passed", 2, tripling)
    assert learn.names()[-1] == "triple"
    with pytest.raises(ValueError, match="no solution"):
        learn.solution("triple")


def test_the_seed_chooses_the_data(tripling):
    first, again, other = (learn.check(triple, seed=seed).case.arguments["x"] for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).any()


def test_an_empty_kernel_gets_the_task_and_an_example_as_text(tripling):
    result = learn.check(idle, tripling)
    assert not result and result.kind == "not-started"
    shown = result._repr_mimebundle_()
    assert "should become" in shown["text/plain"] and "Triple &lt;i&gt;x" in shown["text/html"]
    assert "<i>x" not in shown["text/html"] and "Use <b>" not in shown["text/html"]


def test_wrong_parameters_are_told_the_call(tripling):
    @cube
    def short(x): ...

    result = learn.check(short, "triple")
    assert result.kind == "signature" and "short[1, 32](x, out)" in result.message


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "u1", "i4", "u8", "?"])
def test_an_output_left_alone_never_passes_for_zeros(dtype):
    @learn.exercise([4])
    def clear(rng, n):
        return learn.Case(n, n, out=learn.Output(np.zeros(n, dtype)))

    @cube
    def some(out):
        if UNIT_POS > 0:
            out[UNIT_POS] = False

    result = learn.check(some, clear)
    assert not result and "`out[0]`" in result.message


def test_an_expected_value_that_looks_like_poison_must_still_be_written():
    @learn.exercise([1])
    def nans(rng, n):
        return learn.Case(n, n, x=np.ones(1), out=learn.Output(np.array([np.nan], "f4")))

    @learn.exercise([1])
    def pixels(rng, n):
        return learn.Case(n, n, x=np.ones(1), out=learn.Output(np.array([0xA5], "u1")))

    assert not learn.check(idle, nans) and not learn.check(idle, pixels)


def test_any_order():
    @learn.exercise([40])
    def evens(rng, n):
        x = rng.permutation(n).astype("i4")
        kept = learn.Output(np.arange(0, n, 2, dtype="i4"), any_order=True)
        return learn.Case(n, 8, x=x, count=learn.Output(np.int32([n // 2]), start=0), out=kept)

    @cube
    def append(x, count, out):
        if x[ABSOLUTE_POS] % 2 == 0:
            out[atomic_add(count, 0, 1)] = x[ABSOLUTE_POS]

    assert learn.check(append, evens)


def test_limits_refuse():
    @learn.exercise([512])
    def wide(rng, n):
        x = np.zeros(n, "i4")
        return learn.Case(n, n, x=x, out=learn.Output(x), limits=cb.Limits.preset("webgpu"))

    result = learn.check(triple, wide)
    assert (result.kind, result.error.resource) == ("refused", "max_units_per_cube")


def test_languages_are_not_mixed():
    assert learn.check(learn.solution("lengths"), "relu").kind == "language"
    assert learn.check(triple, "lengths").kind == "language"
    with cb.use(cb.client("simulator")):
        assert learn.check(learn.solution("lengths")).kind == "no-device"


def test_the_views_controls_reach_its_parts():
    @cube
    def squares(out):
        out[UNIT_POS] = UNIT_POS

    view = view_of(learn.check(squares))
    assert view.act("trace.follow", "unit 2").trace.unit == 2


def test_misuse_is_explained():
    with pytest.raises(LookupError, match="did you mean 'squares'"):
        learn.check(triple, "sqaures")
    with pytest.raises(TypeError, match="%%cube"):
        learn.check(lambda out: None)
    with pytest.raises(TypeError, match="sizes"):
        learn.exercise(lambda rng, n: None)
    with pytest.raises(ValueError, match="Output"):
        learn.Case(4, 4, x=np.zeros(4))
    with pytest.raises(TypeError, match="NumPy array"):
        learn.Case(4, 4, out=learn.Output([1, 2]))
