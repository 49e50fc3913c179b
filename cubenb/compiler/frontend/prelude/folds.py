"""The builtins that loop."""

from __future__ import annotations

from typing import Any


def fold(combine: Any, items: Any, total: Any) -> Any:
    for item in items:
        total = combine(total, item)
    return total


def find(items: Any, wanted: Any) -> Any:
    for item in items:
        if bool(item) == wanted:
            return wanted
    return not wanted


def contains(items: Any, wanted: Any) -> Any:
    for item in items:
        if item == wanted:
            return True
    return False


def best(beats: Any, key: Any, rest: Any, chosen: Any) -> Any:
    score = key(chosen)
    for item in rest:
        rival = key(item)
        if beats(rival, score):
            chosen, score = item, rival
    return chosen


def best_place(beats: Any, items: Any) -> Any:
    """As NumPy's argmin and argmax, for which the first NaN wins."""
    assert len(items) > 0, "there are no items to choose from"
    chosen, score = 0, items[0]
    for place, item in enumerate(items):
        if score == score and (item != item or beats(item, score)):
            chosen, score = place, item
    return chosen


def fill(target: Any, value: Any) -> None:
    for place in range(len(target)):
        target[place] = value


def copy(target: Any, source: Any) -> None:
    assert len(source) == len(target), f"{len(source)} values can't be assigned to {len(target)} elements"
    for place, item in enumerate(source):
        target[place] = item
