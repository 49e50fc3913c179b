"""Moving arrays to and from the device, in pieces, through a few staging buffers that are kept."""

from __future__ import annotations

import functools
import os
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from wgpu import BufferUsage

from cubenb.backends.budget import Budget
from cubenb.backends.region import Region
from cubenb.backends.wgpu import helpers, native
from cubenb.backends.wgpu.memory import USAGE, Memory
from cubenb.backends.wgpu.pipelines import Compiled, Pipelines
from cubenb.backends.wgpu.queue import Queue

MAX_PIECE = 2**25
"""Two staging buffers each way and one to gather in make 160 MiB at most."""
MIN_PIECE = 2**16
"""Buffers of this size are made at the start, so that a full budget never stops a transfer."""
SPLIT_FROM = 2**24
"""Larger transfers go in several pieces, so that the device and the host copy at the same time."""
MAX_DIRECT_WRITE = 2**16
"""Up to this size, wgpu's own staging is quicker than waiting for ours."""
BYTES_PER_THREAD = 2**20
THREADS = min(8, os.cpu_count() or 1)
RIDER_BYTES = 16

_STAGING_USAGE = {
    native.MAP_READ: BufferUsage.MAP_READ | BufferUsage.COPY_DST,
    native.MAP_WRITE: BufferUsage.MAP_WRITE | BufferUsage.COPY_SRC,
}


def _whole_words(nbytes: int) -> int:
    return nbytes + -nbytes % 4


class Transfers:
    def __init__(self, queue: Queue, memory: Memory, pipelines: Pipelines, budget: Budget) -> None:
        self._queue, self._memory, self._pipelines, self._budget = queue, memory, pipelines, budget
        self._staging = {
            mode: deque(self._stage(mode, MIN_PIECE) for _ in range(2)) for mode in _STAGING_USAGE
        }
        self._scratch = memory.create(MIN_PIECE, USAGE)
        self._threads = ThreadPoolExecutor(THREADS, "cubenb copy")
        self._unsubmitted = 0

    def write(self, buffer: native.Buffer, region: Region, data: np.ndarray) -> None:
        source = np.ascontiguousarray(data).reshape(-1).view("u1")
        start, nbytes, queue = region.offset * region.dtype.itemsize, len(source), self._queue
        direct = region.contiguous and not start % 4 and (not nbytes % 4 or start + nbytes == buffer.nbytes)
        if direct and nbytes <= MAX_DIRECT_WRITE:
            self._write_small(buffer, start, source.tobytes() + bytes(-nbytes % 4) if nbytes % 4 else source)
            return
        piece = self._piece(native.MAP_WRITE, nbytes, not direct)
        for at in range(0, nbytes, piece):
            part = source[at : at + piece]
            padded = _whole_words(len(part))
            mapping = self._staging[native.MAP_WRITE].popleft()
            try:
                queue.flush()
                mapping.request(padded)
                queue.wait(mapping.status)
                self._copy(mapping.memory(padded)[: len(part)], part, mapping)
                mapping.unmap()
            except BaseException:
                self._abandon(mapping)
                raise
            self._staging[native.MAP_WRITE].append(mapping)
            if direct:
                queue.add(native.copy(mapping.buffer, 0, buffer, start + at, padded))
            else:
                scatter = self._move(self._scatter, buffer, region, at, len(part))
                queue.add(native.copy(mapping.buffer, 0, self._scratch, 0, padded), scatter)
        queue.push()

    def _write_small(self, buffer: native.Buffer, start: int, data: np.ndarray | bytes) -> None:
        """wgpu puts such a write ahead of the next submission, so what is held back has to go first."""
        queue = self._queue
        queue.flush()
        queue.device.write_buffer(buffer, start, data)
        self._unsubmitted += 1
        if self._unsubmitted >= 256:  # wgpu keeps its staging for each write until it has been submitted.
            self._unsubmitted = 0
            queue.pending.append(native.clear(self._scratch, 0, 4))
            queue.drain()

    def read(
        self, buffer: native.Buffer, region: Region, rider: native.Buffer | None = None
    ) -> tuple[np.ndarray, bool]:
        """The region's contents, and whether the first word of `rider`, fetched on the same trip, is 0."""
        itemsize = region.dtype.itemsize
        low, high = region.bounds()
        if (high - low) * itemsize > 2 * region.nbytes + 4096:
            data, clean = self._fetch(buffer, region, 0, region.nbytes, rider)
            return data.view(region.dtype).reshape(region.shape), clean
        start = low * itemsize & ~3
        data, clean = self._fetch(buffer, None, start, high * itemsize - start, rider)
        if region.contiguous and start == low * itemsize:
            return np.ndarray(region.shape, region.dtype, data), clean
        return region.view(data.view(region.dtype), start // itemsize).copy(), clean

    def _fetch(
        self,
        buffer: native.Buffer,
        gather: Region | None,
        start: int,
        nbytes: int,
        rider: native.Buffer | None,
    ) -> tuple[np.ndarray, bool]:
        """Bytes of a buffer, or of a region's dense form. One piece travels while the last is copied out."""
        queue, kept = self._queue, self._staging[native.MAP_READ]
        piece = self._piece(native.MAP_READ, nbytes, gather is not None)
        result, clean = np.empty(nbytes, "u1"), False
        travelling: deque[tuple[native.Mapping, np.ndarray, int]] = deque()
        at = 0
        try:
            while at < nbytes or travelling:
                while at < nbytes and kept:
                    part, mapping = result[at : at + piece], kept[0]
                    padded = _whole_words(len(part))
                    if gather is None:
                        queue.pending.append(native.copy(buffer, start + at, mapping.buffer, 0, padded))
                    else:
                        queue.pending.append(self._move(self._gather, buffer, gather, at, len(part)))
                        queue.pending.append(native.copy(self._scratch, 0, mapping.buffer, 0, padded))
                    if rider is not None and not at:
                        queue.pending.append(native.copy(rider, 0, mapping.buffer, padded, 4))
                        padded += 4
                    queue.flush()
                    travelling.append((kept.popleft(), part, padded))
                    mapping.request(padded)
                    at += piece
                mapping, part, padded = travelling[0]
                queue.wait(mapping.status)
                memory = mapping.memory(padded)
                self._copy(part, memory[: len(part)], mapping)
                if padded - len(part) >= 4:
                    clean = memory[-4:].tobytes() == b"\0\0\0\0"
                mapping.unmap()
                kept.append(travelling.popleft()[0])
        except BaseException:
            for mapping, _, _ in travelling:
                self._abandon(mapping)
            raise
        return result, clean

    def _copy(self, target: np.ndarray, source: np.ndarray, mapping: native.Mapping) -> None:
        threads = min(THREADS, len(source) // BYTES_PER_THREAD)
        if threads < 2:
            target[:] = source
            return
        step = -(-len(source) // threads)

        def copy_share(at: int, _keeps_memory_alive: native.Mapping = mapping) -> None:
            target[at : at + step] = source[at : at + step]

        shares = [self._threads.submit(copy_share, at) for at in range(step, len(source), step)]
        copy_share(0)
        for share in shares:
            share.result()

    def _piece(self, mode: int, nbytes: int, through_scratch: bool) -> int:
        """The size of a transfer's pieces, after growing the buffers as far as the budget allows."""
        kept = self._staging[mode]
        while len(kept) < 2:
            kept.append(self._stage(mode, MIN_PIECE))
        if nbytes <= MIN_PIECE:
            return MIN_PIECE
        wanted = min(MAX_PIECE, 1 << (min(nbytes, max(SPLIT_FROM, nbytes // 4)) - 1).bit_length())
        for place, old in enumerate(list(kept)):
            if old.buffer.size < wanted and self._budget.allows(4 * wanted):
                kept[place] = self._stage(mode, wanted)
                self._memory.discard({old.buffer})
        if through_scratch and self._scratch.size < wanted and self._budget.allows(4 * wanted):
            old_scratch, self._scratch = self._scratch, self._memory.create(wanted, USAGE)
            self._memory.discard({old_scratch})
        sizes = [mapping.buffer.size - RIDER_BYTES for mapping in kept]
        return min(wanted, *sizes, self._scratch.size if through_scratch else wanted)

    def _stage(self, mode: int, size: int) -> native.Mapping:
        return native.Mapping(self._memory.create(size + RIDER_BYTES, _STAGING_USAGE[mode]), mode)

    def _abandon(self, mapping: native.Mapping) -> None:
        """Let go of a buffer that may be mapped, as submitting it would abort. `_piece` makes another."""
        self._budget.release(mapping.buffer.size)

    def _move(
        self, shader: Compiled, buffer: native.Buffer, region: Region, at: int, nbytes: int
    ) -> native.Command:
        cubes = -(-nbytes // (4 * helpers.COPY_UNITS))
        group = shader.layout.group((buffer, self._scratch))
        return shader.pipeline, group, helpers.copy_inputs(region, at, nbytes), (cubes, 1, 1)

    def _compile(self, text: str) -> Compiled:
        slots = [(0, "read_write"), (1, "read_write")]
        return self._pipelines.compile(
            text, "main", slots, family="copy", input_bytes=helpers.COPY_INPUT_BYTES
        )

    @functools.cached_property
    def _gather(self) -> Compiled:
        return self._compile(helpers.GATHER)

    @functools.cached_property
    def _scatter(self) -> Compiled:
        return self._compile(helpers.SCATTER)
