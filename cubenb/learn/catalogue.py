"""Exercises, and finding one by its name."""

from __future__ import annotations

import difflib
import importlib
import inspect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from cubenb.learn.cases import Case

Maker = Callable[[np.random.Generator, Any], Case]


@dataclass(frozen=True, repr=False)
class Exercise:
    """A task for a kernel, and the cases that it is tried on. `@learn.exercise` makes one."""

    name: str
    task: str
    make: Maker
    sizes: tuple[Any, ...]
    hints: tuple[str, ...]
    lang: Literal["python", "wgsl"]

    def cases(self, seed: int = 0) -> Iterator[Case]:
        rng = np.random.default_rng(seed)
        return (self.make(rng, size) for size in self.sizes)

    def __repr__(self) -> str:
        hints = (f"Hint {number}: {hint}" for number, hint in enumerate(self.hints, 1))
        return "\n".join([f"Exercise {self.name}: {self.task}", *hints])


_defined: dict[str, Exercise] = {}


def exercise(
    sizes: Iterable[Any],
    *,
    hints: Iterable[str] = (),
    name: str | None = None,
    lang: Literal["python", "wgsl"] = "python",
) -> Callable[[Maker], Exercise]:
    """Define an exercise from a function `(rng, size) -> Case`, whose docstring states the task.

    It is called for each of `sizes`, and the first case is shown as the example, so make that one small.
    The exercise replaces any earlier one of the same name.
    """
    if callable(sizes) or not (chosen := tuple(sizes)):
        raise TypeError("give the sizes to try, as in @learn.exercise([5, 64, 1000])")
    advice = (hints,) if isinstance(hints, str) else tuple(hints)

    def define(make: Maker) -> Exercise:
        task = " ".join((inspect.getdoc(make) or "").split())
        made = Exercise(name or make.__name__, task, make, chosen, advice, lang)
        _catalogue()[made.name] = made
        return made

    return define


def _catalogue() -> dict[str, Exercise]:
    """The course's exercises come first, so that they never replace a teacher's."""
    importlib.import_module("cubenb.learn.exercises")
    return _defined


def names() -> list[str]:
    """The name of every exercise: the course's in order, then any others."""
    return list(_catalogue())


def find(name: Exercise | str) -> Exercise:
    """The exercise with this name."""
    if isinstance(name, Exercise):
        return name
    if name not in _catalogue():
        near = difflib.get_close_matches(str(name), names(), 1)
        raise LookupError(
            f"there is no exercise called {name!r}{f' (did you mean {near[0]!r}?)' if near else ''}. "
            'Keep the name that the lesson gave the kernel, or name the exercise: learn.check(kernel, "name")'
        )
    return _defined[name]
