"""Buffers for tensors. Freed ones are kept for reuse, together with their bind groups."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

from wgpu import BufferUsage

from cubenb.backends.budget import Budget
from cubenb.backends.wgpu import native
from cubenb.backends.wgpu.pipelines import Pipelines
from cubenb.backends.wgpu.queue import Queue
from cubenb.errors import DeviceError

GRAIN = 256
"""Buffer sizes are multiples of this."""
MAX_KEPT_BUFFERS = 1024
USAGE = BufferUsage.STORAGE | BufferUsage.UNIFORM | BufferUsage.COPY_SRC | BufferUsage.COPY_DST


class Memory:
    """A freed buffer can be reused at once, even with work on it in flight, as all work is in one order."""

    def __init__(self, queue: Queue, pipelines: Pipelines, budget: Budget) -> None:
        self._queue, self._pipelines, self._budget = queue, pipelines, budget
        self._most_kept = 2**31 if budget.limit is None else min(2**28, budget.limit // 8)
        self._all: set[native.Buffer] = set()
        """Without this, collecting a cycle with a tensor in it would release the buffer as it is freed."""
        self._freed: deque[native.Buffer] = deque()
        self.free: Callable[[native.Buffer], None] = self._freed.append
        self._by_size: dict[int, list[native.Buffer]] = {}
        self._by_age: dict[native.Buffer, None] = {}
        self._kept_bytes = 0
        self._released_bytes = 0
        """Given back to wgpu, which holds on to them until the work in flight is done."""

    def allocate(self, nbytes: int, zeroed: bool) -> native.Buffer:
        size = max(GRAIN, nbytes + -nbytes % GRAIN)
        self._take_in()
        if size in self._by_size:
            buffer = self._remove(self._by_size[size][-1])
            if zeroed:
                self._queue.add(native.clear(buffer, 0, size))
        else:
            if self._kept_bytes > self._most_kept or len(self._by_age) > MAX_KEPT_BUFFERS:
                self._release(self._most_kept // 2, MAX_KEPT_BUFFERS // 2)
            try:
                buffer = self.create(size, USAGE)
            except DeviceError:
                self.reclaim()
                buffer = self.create(size, USAGE)
        self._all.add(buffer)
        buffer.nbytes = nbytes
        return buffer

    def create(self, size: int, usage: int) -> native.Buffer:
        """A new buffer of zeros, counted against the budget."""
        self._budget.claim(size)
        try:
            return self._queue.device.create_buffer(size, usage)
        except BaseException:
            self._budget.release(size)
            raise

    def discard(self, buffers: set[native.Buffer]) -> None:
        """Give buffers back to the driver. They count against the budget until work on them is done."""
        self._pipelines.forget(buffers)
        self._all -= buffers
        self._released_bytes += sum(buffer.size for buffer in buffers)
        if self._released_bytes > self._most_kept or not self._queue.pending and self._queue.idle():
            self._settle()

    def reclaim(self) -> None:
        """Give back every buffer that no tensor uses."""
        self._take_in()
        self._release(0, 0)
        self._settle()

    def _settle(self) -> None:
        if self._released_bytes:
            self._queue.drain()
            self._budget.release(self._released_bytes)
            self._released_bytes = 0

    def _take_in(self) -> None:
        while self._freed:
            buffer = self._freed.popleft()
            self._by_size.setdefault(buffer.size, []).append(buffer)
            self._by_age[buffer] = None
            self._kept_bytes += buffer.size

    def _remove(self, buffer: native.Buffer) -> native.Buffer:
        del self._by_age[buffer]
        self._kept_bytes -= buffer.size
        alike = self._by_size[buffer.size]
        alike.pop(-1 if alike[-1] is buffer else 0)
        if not alike:
            del self._by_size[buffer.size]
        return buffer

    def _release(self, keep_bytes: int, keep_count: int) -> None:
        oldest = set()
        for buffer in list(self._by_age):
            if self._kept_bytes <= keep_bytes and len(self._by_age) <= keep_count:
                break
            oldest.add(self._remove(buffer))
        self.discard(oldest)
