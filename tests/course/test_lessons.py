"""Run All gets through every lesson, and each cell shows what its text leads the student to expect."""

import re

import nbformat
import pytest

from cubenb import learn
from cubenb.cli.lab import FIRST_LESSON, lessons

LESSONS = [path for path in lessons() if path.name >= FIRST_LESSON]
COURSE = learn.names()
FAILURE = 'class="cnb-card cnb-failure'


def cells_of(lesson, kind="code"):
    return [cell for cell in nbformat.read(lesson, 4).cells if cell.cell_type == kind]


def exercises_of(lesson):
    cells = (cell for cell in cells_of(lesson) if "exercise" in cell.metadata.get("tags", ()))
    return [re.search(r"learn\.check\((\w+)\)$", cell.source)[1] for cell in cells]


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_run_all(lesson, client, notebook, monkeypatch, tmp_path):
    """Tags say which cells go wrong on purpose: `raises-exception`, `shows-failure` and `may-fail`."""
    monkeypatch.setenv("CUBENB_CACHE_DIR", str(tmp_path))
    for cell in cells_of(lesson):
        tags = set(cell.metadata.get("tags", ()))
        ran = notebook.run(cell.source, cell.id, fails="raises-exception" in tags)
        assert "Traceback" not in ran.stream and "Warning" not in ran.stream, ran.stream
        if "exercise" in tags:
            assert isinstance(ran.value, learn.Result) and not ran.value.passed, cell.source
            assert ran.value.kind not in ("source", "signature", "language", "refused"), ran.value
            assert "cnb-exercise" in ran.html
        elif "may-fail" not in tags:
            meant_to_fail = bool(tags & {"raises-exception", "shows-failure"})
            assert (FAILURE in ran.html) == meant_to_fail, f"{cell.source}\n{ran.text}"
            assert ("matches expected" in ran.html) == ("expected=" in cell.source), ran.text

    notebook.names.update({name: learn.solution(name) for name in exercises_of(lesson)})
    for cell in cells_of(lesson):
        if "is waiting for" in cell.source:  # It shows off a solved exercise.
            ran = notebook.run(cell.source.replace("count=100", "count=2"))
            assert "cnb-card cnb-array" in ran.html and FAILURE not in ran.html, ran.text


def test_each_exercise_is_set_once():
    assert sorted(name for lesson in LESSONS for name in exercises_of(lesson)) == sorted(COURSE)


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_is_stored_clean_and_leads_to_the_next(lesson):
    nbformat.validate(nbformat.read(lesson, 4))
    assert not any(cell.outputs or cell.execution_count for cell in cells_of(lesson))
    text = "\n".join(cell.source for cell in cells_of(lesson, "markdown"))
    assert "**Goal:**" in text and "**Try it.**" in text
    following = LESSONS[LESSONS.index(lesson) + 1 :][:1]
    assert re.findall(r"\]\((.*?\.ipynb)\)", text) == [path.name for path in following]
