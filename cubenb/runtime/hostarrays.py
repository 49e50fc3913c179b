"""NumPy arrays as launch arguments: copied to the device, and back if the kernel writes them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from cubenb.backends.region import Region
from cubenb.runtime import hostdata
from cubenb.runtime.clients import Client
from cubenb.runtime.tensor import Elements, Storage, in_lanes

MAX_OVERLAP_WORK = 10_000
"""Past this much search, two arrays are taken to overlap, which is always safe."""


class HostArray(Elements):
    """An array argument, laid out as it will be on the device."""

    __slots__ = ("array", "clash", "foreign", "memory", "name")

    def __init__(self, name: str, given: Any) -> None:
        self.name = name
        self.array = hostdata.from_array_like(given, name)
        library = type(given).__module__.partition(".")[0]
        self.foreign = None if isinstance(given, np.ndarray) else f"{library}.{type(given).__name__}"
        """The type of an argument that only gave an array, which may be a copy."""
        self.clash: str | None = None
        """An argument that overlaps it, but can't share a buffer with it."""
        super().__init__(Region(hostdata.checked_dtype(self.array.dtype, name), self.array.shape), None)
        self.memory = HostMemory(self.dtype, self.region.size, [(self.array, self.region)])

    def vectorize(self, width: int, ndim: int) -> None:
        """Take the last axis for lanes if it is one more than `ndim`, or else split it."""
        region = self.region
        lanes = in_lanes(region, width)
        if len(region.shape) == ndim + 1 and region.shape[-1] == width:
            lanes = lanes.indexed([slice(None)] * ndim + [0])
        self.array = self.array.reshape(lanes.shape, copy=False)
        super().__init__(lanes, width)

    def check_writable(self) -> None:
        """Raise unless results can be copied back into it."""
        start = f"the kernel writes {self.name}, but"
        if self.foreign:
            raise TypeError(
                f"{start} its type, {self.foreign}, can't take results in place: "
                "give it a NumPy array or a cb.tensor, and convert the result afterwards"
            )
        if not self.array.flags.writeable:
            raise ValueError(f"{start} the array is read-only: make a copy with np.array(), and pass that")
        if self.clash:
            raise ValueError(
                f"{start} it overlaps {self.clash}, which has another dtype or alignment: pass a copy of one"
            )


class HostMemory:
    """The buffer behind an array, or behind several that overlap."""

    def __init__(self, dtype: np.dtype, size: int, parts: list[tuple[np.ndarray, Region]]) -> None:
        self.dtype, self.size, self.parts = dtype, size, parts

    def contents(self) -> np.ndarray:
        """Its scalars in a row. This may be a view of the argument."""
        array, region = self.parts[0]
        if region.contiguous and region.size == self.size:
            return np.ascontiguousarray(array, self.dtype).reshape(-1)
        scalars = np.zeros(self.size, self.dtype)
        for array, region in self.parts:
            region.view(scalars)[...] = array
        return scalars

    def upload(self, client: Client) -> Storage:
        storage = Storage(client, self.size, self.dtype, zeroed=False)
        if self.size:
            with client.lock():
                client.backend.write(storage.buffer, storage.whole(self.dtype), self.contents())
        return storage


def _overlap(one: np.ndarray, other: np.ndarray) -> bool:
    try:
        return np.shares_memory(one, other, max_work=MAX_OVERLAP_WORK)  # type: ignore[arg-type, unused-ignore]
    except np.exceptions.TooHardError:
        return True


def _address(array: np.ndarray) -> int:
    return int(array.__array_interface__["data"][0])


def _can_share(one: np.ndarray, other: np.ndarray) -> bool:
    steps = _address(one) - _address(other), *one.strides, *other.strides
    return one.dtype == other.dtype and not any(step % one.itemsize for step in steps)


def share_overlaps(arrays: list[HostArray]) -> None:
    """Give arrays that overlap one memory, in which they lie as they do on the host."""
    groups: list[list[HostArray]] = []
    for new in arrays:
        group = [new]
        for old in [old for old in groups if any(_joins(new, member) for member in old)]:
            groups.remove(old)
            group = old + group
        groups.append(group)
    for group in groups:
        first = group[0].array
        repeats = any(
            extent > 1 and not stride for extent, stride in zip(first.shape, first.strides, strict=True)
        )
        if len(group) > 1 or repeats and first.size and first.flags.writeable and _can_share(first, first):
            lows, highs = zip(*(byte_bounds(member.array) for member in group), strict=True)
            start, itemsize = min(lows), first.itemsize
            memory = HostMemory(group[0].dtype, (max(highs) - start) // itemsize, [])
            for member in group:
                strides = tuple(stride // itemsize for stride in member.array.strides)
                offset = (_address(member.array) - start) // itemsize
                Elements.__init__(member, Region(member.dtype, member.array.shape, strides, offset), None)
                member.memory = memory
                memory.parts.append((member.array, member.region))


def _joins(new: HostArray, old: HostArray) -> bool:
    if not _overlap(new.array, old.array):
        return False
    if _can_share(new.array, old.array):
        return True
    new.clash, old.clash = old.name, new.name
    return False
