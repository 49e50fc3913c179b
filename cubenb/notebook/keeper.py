"""How long live views and widgets last: until their cell is run again, or until too many newer ones exist."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

MAX_KEPT = 256
MAX_BYTES = 256 * 2**20


class _Kept(NamedTuple):
    cell: str | None
    release: Callable[[], object]
    nbytes: int


_kept: list[_Kept] = []
_cell: str | None = None
_lock = threading.RLock()
"""Front ends may deliver widget messages on a thread of their own."""


def keep(release: Callable[[], object], nbytes: int = 0) -> None:
    """Call `release` when the output that the running cell is making no longer needs to be live."""
    with _lock:
        _kept.append(_Kept(_cell, release, nbytes))
        _trim(lambda kept: 1, MAX_KEPT)
        _trim(lambda kept: kept.nbytes, MAX_BYTES)


def _trim(weight: Callable[[_Kept], int], most: int) -> None:
    """Take from the cell that has most, so that an animation's frames don't push out every other view."""
    while sum(map(weight, _kept)) > most and (older := [kept for kept in _kept[:-1] if weight(kept)]):
        by_cell: Counter[str | None] = Counter()
        for kept in older:
            by_cell[kept.cell] += weight(kept)
        oldest = next(kept for kept in older if kept.cell == by_cell.most_common(1)[0][0])
        _kept.remove(oldest)
        oldest.release()


def start_cell(cell: str | None) -> None:
    """Release what an earlier run of this cell made. Not every front end says which cell it runs."""
    global _cell
    _cell = cell
    if cell is not None:
        _release(lambda kept: kept.cell == cell)


def release_all() -> None:
    _release(lambda _: True)


def _release(chosen: Callable[[_Kept], bool]) -> None:
    with _lock:
        released = [kept for kept in _kept if chosen(kept)]
        _kept[:] = [kept for kept in _kept if not chosen(kept)]
    for kept in released:
        kept.release()
