"""What a plane's access would cost a GPU: segments of global memory, and passes through the shared banks."""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np

from cubenb.backends.simulator.memory import Visit
from cubenb.backends.simulator.records import BANK_BYTES, BANKS, SEGMENT_BYTES
from cubenb.backends.simulator.units import Active, Chunk, Data
from cubenb.compiler import ir

_NONE = np.intp(-1)


class Cost(NamedTuple):
    """The last four fields of `LineStats`."""

    requests: int = 0
    transactions: int = 0
    ideal: int = 0
    worst: int = 0

    def times(self, count: int) -> Cost:
        return Cost(self.requests * count, self.transactions * count, self.ideal * count, self.worst)

    def plus(self, other: Cost) -> Cost:
        return Cost(
            self.requests + other.requests,
            self.transactions + other.transactions,
            self.ideal + other.ideal,
            max(self.worst, other.worst),
        )


def _firsts(rows: np.ndarray) -> np.ndarray:
    """In sorted rows, the first of each run of equal places. Inactive lanes, which are negative, are none."""
    firsts = np.empty(rows.shape, bool)
    flat = rows.reshape(-1)
    np.not_equal(flat[1:], flat[:-1], out=firsts.reshape(-1)[1:])
    firsts[:, 0] = True
    return firsts & (rows >= 0)


def _blocks(elements: np.ndarray, size: int, block: int) -> np.ndarray:
    """For sorted rows of elements of `size` bytes, sorted rows of the aligned blocks that they overlap."""
    if block % size == 0:
        return elements // (block // size)
    offsets = np.array([*range(0, size, block), size - 1])
    blocks = ((elements[:, :, None] * size + offsets) // block).reshape(len(elements), -1)
    return np.sort(blocks, axis=1)


def cost_of(visit: Visit, chunk: Chunk) -> Cost:
    """The cost over a whole chunk. Where cubes or planes use the same addresses, one stands for all."""
    array, units = visit.access.array, visit.units
    if visit.address.ndim:
        address = visit.address if units.mask is None else units.blend(visit.address, _NONE)
        planes = chunk.grid.by_plane(address, _NONE)
        cost = _cost(np.sort(planes.reshape(-1, planes.shape[2]), axis=1), array)
        return cost.times(chunk.cubes // len(planes))
    return _cost_of_one(int(visit.address) % BANKS, array).times(count_planes(units, chunk))


@functools.lru_cache(maxsize=256)
def _cost_of_one(address: int, array: ir.Array) -> Cost:
    return _cost(np.array([[address]]), array)


def _cost(elements: np.ndarray, array: ir.Array) -> Cost:
    """For a sorted row of addresses from each plane."""
    size = array.lanes * array.dtype.numpy.itemsize
    distinct_bytes = np.count_nonzero(_firsts(elements), axis=1) * size
    if array.space == "global":
        transactions = np.count_nonzero(_firsts(_blocks(elements, size, SEGMENT_BYTES)), axis=1)
        ideal = -(-distinct_bytes // SEGMENT_BYTES)
    else:
        words = _blocks(elements, size, BANK_BYTES)
        banks = words % BANKS + np.arange(len(words))[:, None] * BANKS
        queues = np.bincount(banks[_firsts(words)], minlength=len(words) * BANKS)
        transactions = queues.reshape(-1, BANKS).max(axis=1)
        ideal = -(-distinct_bytes // (BANKS * BANK_BYTES))
    totals = np.count_nonzero(transactions), transactions.sum(), ideal.sum(), transactions.max()
    return Cost(*map(int, totals))


@functools.lru_cache(maxsize=4)
def count_planes(units: Active, chunk: Chunk) -> int:
    return int(np.count_nonzero(planes_with(units, chunk)))


def planes_with(units: Active | None, chunk: Chunk) -> Data:
    """Whether each plane of each cube has any of the units."""
    flags = np.False_ if units is None else units.flags
    found = chunk.grid.by_plane(flags, False).any(axis=2) if flags.ndim else flags
    return np.broadcast_to(found, (chunk.cubes, chunk.grid.planes))
