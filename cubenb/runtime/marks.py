"""Which elements of a buffer hold a failure instead of a result."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from cubenb.backends.region import Region
from cubenb.errors import CubeError, KernelFault

CHAIN_ENDS = 4
"""How many launches a long chain keeps at each end."""

_order = itertools.count()


class Failure:
    """A launch's own error. Those with one `key` are the same mistake."""

    __slots__ = ("error", "key", "order", "seen")

    def __init__(self, error: CubeError) -> None:
        self.error = error
        self.key: Hashable = (error.kind, error.span) if isinstance(error, KernelFault) else error.reason
        self.order = next(_order)
        self.seen = False


class Taint(NamedTuple):
    """A failure and the launches that it has passed through."""

    failure: Failure
    launches: tuple[str, ...]
    left_out: int = 0
    stale: bool = False
    """Whether some launch took it in after it had been seen."""

    def through(self, launch: str) -> Taint:
        launches, left_out = (*self.launches, launch), self.left_out
        if len(launches) > 2 * CHAIN_ENDS:
            launches, left_out = launches[:CHAIN_ENDS] + launches[-CHAIN_ENDS:], left_out + 1
        return Taint(self.failure, launches, left_out, self.failure.seen)

    @property
    def chain(self) -> tuple[str, ...]:
        gap = (f"({self.left_out} more)",) if self.left_out else ()
        return self.launches[:CHAIN_ENDS] + gap + self.launches[CHAIN_ENDS:]


def earliest(taints: list[Taint]) -> Taint | None:
    return min(taints, key=lambda taint: taint.failure.order, default=None)


class Marks:
    """At most one taint for each scalar of a buffer. It takes memory only when a part has failed."""

    __slots__ = ("_owners", "_size", "_taints", "failed")

    def __init__(self, size: int) -> None:
        self.failed = False
        self._size = size
        self._taints: dict[int, Taint] = {}
        self._owners: np.ndarray | None = None
        """For each scalar, its key in `_taints`, or 0. If None, all have the key 1."""

    def __copy__(self) -> Marks:
        other = Marks(self._size)
        other.take_over(self)
        return other

    def take_over(self, other: Marks) -> None:
        """Become a copy of another's marks."""
        self.failed, self._taints = other.failed, dict(other._taints)
        self._owners = None if other._owners is None else other._owners.copy()

    def find(self, region: Region) -> list[Taint]:
        return [self._taints[key] for key in self._keys(region) if key]

    def add(self, region: Region, taint: Taint) -> None:
        """Taint a region, apart from where an earlier failure is."""
        order = taint.failure.order
        self._replace(region, lambda old: old is None or old.failure.order >= order, taint)

    def clear(self, region: Region, only_seen: bool = False) -> None:
        self._replace(region, lambda old: old is not None and (old.failure.seen or not only_seen), None)

    def _keys(self, region: Region) -> list[int]:
        if not region.size and self._size:
            return []
        if self._owners is None:
            return [int(self.failed)]
        owners = region.view(self._owners)
        low, high = int(owners.min()), int(owners.max())
        return sorted({low, high}) if high - low < 2 else np.unique(owners).tolist()

    def _replace(self, region: Region, goes: Callable[[Taint | None], bool], taint: Taint | None) -> None:
        keys = self._keys(region)
        going = [key for key in keys if goes(self._taints.get(key))]
        if not going:
            return
        if region.size == self._size and going == keys:
            self._owners, self._taints = None, {1: taint} if taint else {}
        else:
            if self._owners is None:
                self._owners = np.full(self._size, self.failed, np.uint8)
            new = self._new_key(self._owners, taint) if taint else 0
            owners = region.view(self._owners)
            owners[... if going == keys else np.isin(owners, going)] = new
            if not new and not self._owners.any():
                self._owners, self._taints = None, {}
        self.failed = bool(self._taints)

    def _new_key(self, owners: np.ndarray, taint: Taint) -> int:
        """A free key. When they run out, forget the unused ones, and widen them if that frees too few."""
        most = np.iinfo(owners.dtype).max
        if len(self._taints) >= min(most, 255 + 2 * self._size):
            self._taints = {key: self._taints[key] for key in np.unique(owners).tolist() if key}
            if len(self._taints) > most // 2:
                self._owners = owners.astype(f"u{2 * owners.itemsize}")
        key = len(self._taints) + 1
        while key in self._taints:
            key -= 1
        self._taints[key] = taint
        return key


class Place(NamedTuple):
    """A tensor as failure tracking knows it. This doesn't keep its memory alive."""

    marks: Marks
    region: Region
