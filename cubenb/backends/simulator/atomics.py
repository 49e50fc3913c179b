"""Atomic updates by many units at once. Units that share an element take their turns in order of position."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

_UFUNCS: dict[str, np.ufunc] = {
    "add": np.add,
    "sub": np.subtract,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


class _Rule(NamedTuple):
    step: Callable[..., Any]
    """The new values of distinct elements, from their old values and one unit's arguments each."""
    run: Callable[..., Any]
    """Every value of one element, from the first (an array of one) and the arguments of each unit in turn."""


def _one_by_one(step: Callable[..., Any], turn: Callable[..., object]) -> _Rule:
    """A rule whose turns NumPy can't accumulate."""

    def run(start: np.ndarray, *args: np.ndarray) -> np.ndarray:
        turns = zip(*(arg.tolist() for arg in args), strict=True)
        return np.array(list(itertools.accumulate(turns, turn, initial=start.item())), start.dtype)

    return _Rule(step, run)


_EXCHANGE = _Rule(lambda old, new: new, lambda start, new: np.concatenate([start, new]))
_OTHERS = {
    "exchange": _EXCHANGE,
    "store": _EXCHANGE,
    "compare_exchange": _one_by_one(
        lambda old, expected, new: np.where(old == expected, new, old),
        lambda old, args: args[1] if old == args[0] else old,
    ),
    "min": _one_by_one(lambda old, new: np.where(new < old, new, old), lambda old, args: min(old, args[0])),
    "max": _one_by_one(lambda old, new: np.where(new > old, new, old), lambda old, args: max(old, args[0])),
}


def _accumulating(ufunc: np.ufunc) -> _Rule:
    return _Rule(ufunc, lambda start, new: ufunc.accumulate(np.concatenate([start, new]), dtype=start.dtype))


def update(
    action: str, memory: np.ndarray, places: np.ndarray, args: list[np.ndarray], wants_old: bool
) -> np.ndarray | None:
    """Apply each unit's update to `memory[places]`. Give the values that they met, if wanted."""
    dtype = memory.dtype
    args = [arg.astype(dtype, copy=False) for arg in args]
    if action == "load":
        return memory[places]
    if action == "compare_exchange":
        bits = f"u{dtype.itemsize}"
        memory, args = memory.view(bits), [arg.view(bits) for arg in args]
    if action not in _UFUNCS or (action in _OTHERS and dtype.kind == "f"):
        return _take_turns(_OTHERS[action], memory, places, args).view(dtype)
    if wants_old:
        return _take_turns(_accumulating(_UFUNCS[action]), memory, places, args)
    _UFUNCS[action].at(memory, places, args[0])
    return None


def _take_turns(rule: _Rule, memory: np.ndarray, places: np.ndarray, args: list[np.ndarray]) -> np.ndarray:
    """Long queues run one at a time and short ones side by side, so there are few NumPy calls either way."""
    low = places.min()
    order = np.argsort((places - low).astype(np.min_scalar_type(places.max() - low)), kind="stable")
    places, args = places[order], [arg[order] for arg in args]
    starts = np.flatnonzero(np.concatenate([[True], places[1:] != places[:-1]]))
    ends = np.append(starts[1:], len(places))
    old = np.empty(len(places), memory.dtype)
    long = ends - starts > math.isqrt(len(places)) // 2 + 1
    for start, end in zip(starts[long].tolist(), ends[long].tolist(), strict=True):
        element = memory[places[start] : places[start] + 1]
        history = rule.run(element, *(arg[start:end] for arg in args))
        old[start:end], element[0] = history[:-1], history[-1]
    turn, ends = starts[~long], ends[~long]
    while len(turn):
        old[turn] = met = memory[places[turn]]
        memory[places[turn]] = rule.step(met, *(arg[turn] for arg in args))
        waiting = turn + 1 < ends
        turn, ends = turn[waiting] + 1, ends[waiting]
    in_order = np.empty_like(old)
    in_order[order] = old
    return in_order
