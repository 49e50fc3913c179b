"""Builtins that loop, written in the kernel language. Their operations are blamed on the caller's line."""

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
