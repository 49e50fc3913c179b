"""Remembering which launches an operation makes, since working them out takes longer than making them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

from cubenb.runtime.launcher import Launcher
from cubenb.runtime.tensor import Storage, Tensor

MAX_RECIPES = 256
"""For each operation."""

Launch = tuple[Launcher, tuple[Any, ...]]
_launches: ContextVar[list[Launch]] = ContextVar("launches")


def launch(launcher: Launcher, *args: Any) -> None:
    """`launcher(*args)`, as a step of the recipe that is being written."""
    launcher(*args)
    _launches.get().append((launcher, args))


class View(NamedTuple):
    """A tensor, with a number standing for its memory: the inputs' come first."""

    memory: int
    layout: tuple[Any, ...]


class Recipe:
    def __init__(self, inputs: list[Tensor], launches: list[Launch], result: Tensor) -> None:
        memories = [one._storage for one in inputs]
        self.fresh: list[tuple[int, Any]] = []
        """The size and dtype of each further memory."""

        def abstract(value: Any) -> Any:
            if type(value) is not Tensor:
                return value
            if value._storage not in memories:
                memories.append(value._storage)
                self.fresh.append((value._storage.size, value.dtype))
            return View(memories.index(value._storage), value._layout())

        self.launches = [(launcher, tuple(map(abstract, args))) for launcher, args in launches]
        self.result: View = abstract(result)

    def follow(self, inputs: list[Tensor]) -> Tensor:
        memories, tensor = [one._storage for one in inputs], Tensor._laid_out
        for size, dtype in self.fresh:
            memories.append(Storage(inputs[0].client, size, dtype, zeroed=False))
            memories[-1].blank = True
        for launcher, args in self.launches:
            launcher(
                *[tensor(memories[arg.memory], arg.layout) if type(arg) is View else arg for arg in args]
            )
        return tensor(memories[self.result.memory], self.result.layout)


def remembered(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """For a function that only calls `empty` and `launch`, in ways that its tensors' layouts decide."""
    recipes: dict[Any, Recipe] = {}

    @functools.wraps(function)
    def run(*args: Any) -> Tensor:
        if _launches.get(None) is not None:
            return function(*args)
        inputs = [one for one in args if type(one) is Tensor]
        shared = [one._storage for one in inputs].index
        key = tuple(
            [
                (one.client, one._kind, one.shape, one.strides, one.offset, shared(one._storage))
                if type(one) is Tensor
                else one
                for one in args
            ]
        )
        if recipe := recipes.get(key):
            return recipe.follow(inputs)
        launches: list[Launch] = []
        token = _launches.set(launches)
        try:
            result = function(*args)
        finally:
            _launches.reset(token)
        if len(recipes) >= MAX_RECIPES:
            recipes.clear()
        recipes[key] = Recipe(inputs, launches, result)
        return result

    return run
