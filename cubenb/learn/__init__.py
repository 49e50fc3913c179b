"""Graded exercises: those of the course in `cubenb lab`, and the means to write your own."""

from __future__ import annotations

import importlib

from cubenb.learn import view  # noqa: F401  It registers the view of a result.
from cubenb.learn.cases import Budget, Case, Output
from cubenb.learn.catalogue import Exercise, exercise, find, names
from cubenb.learn.grading import Result, grade
from cubenb.runtime.kernel import Kernel
from cubenb.runtime.source import Source

__all__ = ["Budget", "Case", "Exercise", "Output", "Result", "check", "exercise", "find", "names", "solution"]


def check(kernel: Kernel | Source, exercise: Exercise | str | None = None, *, seed: int = 0) -> Result:
    """Grade a kernel, by default against the exercise that has its name. `seed` chooses the data."""
    if not isinstance(kernel, Kernel | Source):
        raise TypeError(
            f"check takes a kernel, as in learn.check(squares), and {kernel!r} is not one. "
            "Is `%%cube` the first line of the cell that defines it?"
        )
    return grade(find(kernel.name if exercise is None else exercise), kernel, seed)


def solution(name: str | Kernel | Source) -> Kernel | Source:
    """A model answer to one of the course's exercises. Show it to read it."""
    wanted = find(name if isinstance(name, str) else name.name)
    package, _, topic = wanted.make.__module__.rpartition(".")
    if package != f"{__name__}.exercises":
        raise ValueError(f"{wanted.name} isn't part of cubenb's course, so cubenb has no solution to it")
    return getattr(importlib.import_module(f"{__name__}.solutions.{topic}"), wanted.name)
