"""One ordered list of commands: batched while launches come fast, and never left waiting."""

from __future__ import annotations

import contextlib
import math
import sys
import threading
import time
from collections.abc import Iterator

from cubenb.backends.wgpu import native
from cubenb.errors import DeviceError

BATCH = 128
"""Commands in a submission, during a run of launches."""
PATIENCE = 0.00025
"""Seconds after a submission from which the next launch is submitted, so that the device stays fed."""
TICK = 0.002
"""Seconds between the pump's looks at the list. A batch fills in less, so the pump leaves a run alone."""
QUIET_TICKS = 25
"""The pump sleeps after this many looks that found nothing happening."""


class Queue:
    """Whoever appends to `pending` holds the lock, and calls `push` once it has `threshold` commands, or
    the `deadline` has passed.

    After a quiet spell the threshold is 1, so a lone launch starts at once. That also wakes a thread, the
    pump, which submits whatever a later run of launches leaves behind.
    """

    def __init__(self, device: native.Device, lock: threading.RLock, software: bool) -> None:
        self.device = device
        self.pending: list[native.Command] = []
        self.threshold = 1
        self.deadline = 0.0
        self.busy = False
        """Whether submitted work may still be running."""
        self.interrupted = False
        """Whether the user gave up waiting for that work."""
        self._lock = lock
        # A software driver blocks inside submit, deaf to Ctrl-C, while earlier work runs. It also needs
        # the processor that a spinning wait would use.
        self._one_at_a_time = software
        self._spin = 0.0002 if software else 0.005
        self._submissions = 0
        self._awake = threading.Event()
        threading.Thread(target=self._pump, name="cubenb queue", daemon=True).start()

    def add(self, *commands: native.Command) -> None:
        self.pending += commands
        if len(self.pending) >= self.threshold or time.perf_counter() > self.deadline:
            self.push()

    def push(self) -> None:
        """Submit what can be submitted without waiting, and leave the rest to the pump."""
        if self.pending and (not self._one_at_a_time or self.idle()):
            self._submit()
        self.threshold, self.deadline = len(self.pending) + BATCH, time.perf_counter() + PATIENCE
        if not self._awake.is_set():
            self._awake.set()

    @contextlib.contextmanager
    def held_back(self) -> Iterator[None]:
        """Gather commands for one submission, so that the device never waits for Python between them."""
        self.threshold, self.deadline = sys.maxsize, math.inf
        try:
            yield
        finally:
            self.push()

    def flush(self) -> None:
        """Submit everything."""
        while self.pending:
            if self._one_at_a_time and self.busy:
                self.wait()
            self._submit()

    def drain(self) -> None:
        """Wait until everything has run."""
        self.flush()
        if self.busy:
            self.wait()

    def idle(self) -> bool:
        if self.busy and self.device.is_done():
            self.busy = False
            self.interrupted &= bool(self.pending)
        return not self.busy

    def wait(self, answer: list[int] | None = None) -> None:
        """Poll until a request has its answer, or else until idle. wgpu's own wait would put off Ctrl-C."""
        poll, clock = self.idle if answer is None else self.device.poll, time.perf_counter
        start = clock()
        try:
            while not (poll() or answer):
                if (waited := clock() - start) > self._spin:
                    time.sleep(min(waited / 50, 0.005))
        except KeyboardInterrupt:
            self.interrupted = self.busy
            raise
        self.interrupted = False

    def _submit(self) -> None:
        self.busy = True
        self._submissions += 1
        self.device.submit(self.pending)
        if self.deadline < math.inf:
            self.deadline = time.perf_counter() + PATIENCE

    def _pump(self) -> None:
        with contextlib.suppress(DeviceError):  # The loss is latched, and the next call raises it.
            while self._awake.wait():
                quiet, seen = 0, self._submissions
                while self._awake.is_set():
                    time.sleep(TICK)
                    if seen != self._submissions:
                        quiet, seen = 0, self._submissions
                    elif self._lock.acquire(blocking=False):
                        try:
                            quiet = self._look(quiet)
                        finally:
                            self._lock.release()

    def _look(self, quiet: int) -> int:
        if self.pending:
            self.push()
            return 0
        if quiet >= QUIET_TICKS:
            self.idle()  # Polling is also what frees the finished work's memory.
            self.threshold = 1
            self._awake.clear()
        return quiet + 1
