"""Picking the fastest of several ways to launch."""

from __future__ import annotations

import dataclasses
import enum
import functools
import inspect
import itertools
import math
import statistics
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

import numpy as np

from cubenb.compiler.function import CubeFunction
from cubenb.errors import CubeError
from cubenb.runtime import bridge, tuning_cache
from cubenb.runtime.clients import Client, default_client
from cubenb.runtime.measurements import Candidate, Tuning
from cubenb.runtime.recording import Trial
from cubenb.runtime.source import Source
from cubenb.runtime.tensor import Tensor
from cubenb.runtime.timing import sample

MAX_CANDIDATES = 1024
SECONDS_EACH = 0.05
HOPELESS = 4
"""A slow candidate that takes this many times the best so far is timed only once."""


def autotune(**choices: Iterable[Any]) -> Callable[[Callable[..., Any]], Tuned]:
    """Tune a Python function that launches kernels. Each keyword lists the values of one of its parameters.

    The first call for each class of shapes times every combination, and from then on the fastest is used.
    The function skips a combination by returning `NotImplemented`.
    """
    if not choices:
        raise TypeError("say what to choose among, as in @cb.autotune(cube_dim=[64, 256])")
    for name, values in choices.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise TypeError(f"{name} takes a list of values to choose among, not {values!r}")
    listed = {name: list(itertools.islice(values, MAX_CANDIDATES + 1)) for name, values in choices.items()}
    if not 0 < math.prod(map(len, listed.values())) <= MAX_CANDIDATES:
        raise ValueError(f"autotune takes from 1 to {MAX_CANDIDATES} combinations of values")
    return lambda function: Tuned(function, listed)


class Tuned:
    """A function under `autotune`. Call it without the tuned parameters."""

    def __init__(self, function: Callable[..., Any], choices: dict[str, list[Any]]) -> None:
        if isinstance(function, CubeFunction):
            raise TypeError(
                f"autotune goes on a plain function that launches {function.name}, not on the kernel"
            )
        try:
            inspect.signature(function).bind_partial(**choices)
        except TypeError as error:
            raise TypeError(
                f"{function.__name__} must have a parameter for each choice, but {error}"
            ) from None
        functools.update_wrapper(self, function)
        self.function, self.name, self.choices = function, function.__name__, choices
        self._settings = [
            dict(zip(choices, row, strict=True)) for row in itertools.product(*choices.values())
        ]
        self._sources: tuning_cache.Sources | None = None
        self._tunings: dict[Any, tuple[Tuning, dict[str, Any]]] = {}

    @property
    def tunings(self) -> list[Tuning]:
        """One for each client and class of shapes so far."""
        return [tuning for tuning, _ in self._tunings.values()]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        for again in (False, True):
            _, settings = self._choose(args, kwargs, again, announce=True)
            if (result := self.function(*args, **kwargs, **settings)) is not NotImplemented:
                return result
        raise ValueError(f"{self.name} skipped the settings that it had just taken: {_label(settings)}")

    def tune(self, /, *args: Any, **kwargs: Any) -> Tuning:
        """How each candidate does on such arguments, which keep their values."""
        return self._choose(args, kwargs, again=False, announce=False)[0]

    def _choose(self, args: Any, kwargs: Any, again: bool, announce: bool) -> tuple[Tuning, dict[str, Any]]:
        if self._sources is None or not self._sources.unchanged():
            self._sources = tuning_cache.Sources(
                [self.function, *self.choices, *sum(self.choices.values(), [])]
            )
            self._tunings.clear()
        leaves = [
            *_leaves(args),
            *itertools.chain(*((name, *_leaves(kwargs[name])) for name in sorted(kwargs))),
        ]
        client = next((leaf.client for leaf in leaves if type(leaf) is Tensor), None) or default_client()
        key = client, tuple(map(_shape_class, leaves))
        if not again and (known := self._tunings.get(key)):
            return known
        if given := kwargs.keys() & self.choices:
            raise TypeError(f"{given.pop()} is chosen by autotune: to set it, call {self.name}.function(...)")
        address = client.info, client.limits, self._sources.digest, key[1]
        stored = None if again else tuning_cache.load(address, len(self._settings))
        results = stored or self._race(client, args, kwargs)
        candidates = (
            Candidate(_label(s), s, *result) for s, result in zip(self._settings, results, strict=True)
        )
        shapes = ", ".join(str(leaf.shape) for leaf in leaves if isinstance(leaf, Tensor | np.ndarray))
        tuning = Tuning(self.name, client.info, shapes or "no tensors", tuple(candidates), stored is not None)
        self._tunings[key] = tuning, tuning.best.settings
        if stored is None:
            tuning_cache.store(address, results)
            if announce and "IPython" in sys.modules:
                bridge.display().announce(tuning)
        return self._tunings[key]

    def _race(self, client: Client, args: Any, kwargs: Any) -> tuning_cache.Results:
        from tqdm.auto import tqdm

        results: tuning_cache.Results = []
        refusals, best = [], math.inf
        with tqdm(
            self._settings, f"Tuning {self.name}", leave=False, delay=0.5, unit=" candidates"
        ) as progress:
            for settings in progress:
                try:
                    with Trial(client) as trial:
                        if self.function(*args, **kwargs, **settings) is NotImplemented:
                            results.append((None, "it returned NotImplemented"))
                            continue
                        seconds = statistics.median(sample(trial, SECONDS_EACH, HOPELESS * best))
                except Exception as error:
                    if not (isinstance(error, CubeError) and error.is_refusal):
                        error.add_note(f"while autotune tried {self.name} with {_label(settings)}")
                        raise
                    refusals.append(error.with_traceback(None))
                    results.append((None, getattr(error, "root", error).reason))
                else:
                    results.append((seconds, ""))
                    best = min(best, seconds)
        if best == math.inf:
            raise (
                refusals[0]
                if refusals
                else ValueError(f"{self.name} skipped every candidate for these arguments")
            )
        return results

    def __repr__(self) -> str:
        return f"<{self.name}, tuned over {len(self._settings)} combinations of {', '.join(self.choices)}>"

    def __reduce__(self) -> Any:
        return Tuned, (self.function, self.choices)


def _label(settings: dict[str, Any]) -> str:
    def short(value: Any) -> str:
        return (
            value.name
            if isinstance(value, CubeFunction | Source)
            else getattr(value, "__name__", repr(value))
        )

    return ", ".join(f"{name}={short(value)}" for name, value in settings.items())


def _leaves(value: Any) -> Iterator[Any]:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    if not isinstance(value, list | tuple):
        yield value
        return
    for item in value:
        yield from _leaves(item)


def _size_class(size: int) -> tuple[int, bool]:
    return (size - 1).bit_length(), size % 16 == 0


def _shape_class(value: Any) -> Hashable:
    """Sizes are alike if they round up to the same power of two, and both or neither divide by 16."""
    if type(value) is Tensor:
        return value.dtype, value.width, value.region.contiguous, *map(_size_class, value.shape)
    if isinstance(value, np.ndarray):
        return value.dtype, None, True, *map(_size_class, value.shape)
    if value is None or isinstance(value, bool | str | enum.Enum | type | np.dtype):
        return value
    if isinstance(value, int | np.integer):
        return _size_class(int(value))
    return getattr(value, "__qualname__", type(value).__name__)
