"""Every solution passes, on the simulator and on a device, and every listed mistake is explained."""

import inspect
import runpy

import pytest

import cubenb as cb
from cubenb import learn
from cubenb.learn.grading import try_case
from tests.course.mistakes import MISTAKES

NAMES = learn.names()


def edited(name, old, new, folder):
    solution = learn.solution(name)
    text = solution.text if isinstance(solution, cb.Source) else inspect.getsource(solution.function)
    assert old in text
    if isinstance(solution, cb.Source):
        return cb.Source(text.replace(old, new), name=name)
    # Without its decorator the kernel is compiled by the check, as it is in a lesson's cell.
    path = folder / "answer.py"
    path.write_text(
        "import numpy as np\nfrom cubenb.lang import *\n" + text.replace(old, new).removeprefix("@cube\n")
    )
    return cb.Kernel(runpy.run_path(str(path))[name])


@pytest.fixture
def exercise(name, request):
    found = learn.find(name)
    if found.lang == "wgsl":
        request.getfixturevalue("device")
    return found


def test_the_course_is_complete():
    assert len(NAMES) >= 24
    for name in NAMES:
        assert learn.find(name).task and len(learn.find(name).hints) >= 2 and len(MISTAKES[name]) >= 2


def test_no_exercise_lets_one_unit_do_all_the_work():
    for exercise in map(learn.find, NAMES):
        budgeted = all(case.budget.reads or case.budget.writes for case in exercise.cases())
        assert budgeted or exercise.lang == "wgsl", exercise.name


@pytest.mark.parametrize("name", NAMES)
def test_the_solution_passes_with_any_data(name, exercise):
    for seed in range(3):
        result = learn.check(learn.solution(name), seed=seed)
        assert result.passed and result.cases_passed == len(exercise.sizes), result


@pytest.mark.parametrize("name", NAMES)
def test_the_solution_is_right_on_a_device(name, exercise, device):
    cases = [
        case
        for case in exercise.cases()
        if case.cube_dim[0] >= device.limits.plane_size_max or not case.limits
    ]
    result = try_case(learn.Result(exercise, cases[-1]), learn.solution(name), device)
    assert result.passed, result


@pytest.mark.parametrize(
    ("name", "mistake"),
    [
        pytest.param(name, one, id=f"{name}-{n}")
        for name, all_ in MISTAKES.items()
        for n, one in enumerate(all_)
    ],
)
def test_a_mistake_is_explained(name, exercise, mistake, tmp_path):
    old, new, kind, words = mistake
    result = learn.check(edited(name, old, new, tmp_path))
    assert (result.kind, words in str(result)) == (kind, True), result
    html = result._repr_mimebundle_()["text/html"]
    assert "Hint 1 of" in html
    assert ("cnb-card cnb-array" in html) == (kind in ("wrong", "unwritten", "changed-input"))
    assert ("cnb-card cnb-trace" in html) == (exercise.lang == "python" and kind != "source")
