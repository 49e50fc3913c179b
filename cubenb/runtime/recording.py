"""Recording the launches and writes on a client, to replay them or to take them back."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from cubenb.backends.region import Region
from cubenb.compiler import report
from cubenb.runtime.clients import Client
from cubenb.runtime.failures import Entry
from cubenb.runtime.marks import Marks, Place
from cubenb.runtime.step import Step
from cubenb.runtime.tensor import Storage, Tensor, births


class Write(NamedTuple):
    tensor: Tensor
    data: np.ndarray

    def start(self) -> None:
        self.tensor.write(self.data)


class Saved(NamedTuple):
    """What a buffer held before the recording first changed it."""

    storage: Storage
    whole: Region
    marks: Marks


class Recording:
    """As a context manager, it records. The work runs as usual, and other threads wait for its end."""

    waits = False
    """Whether each launch waits and raises its root failure."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.steps: list[Step | Write] = []
        self._saved: dict[Storage, Saved] = {}
        self._ready: list[tuple[Callable[[int], None] | None, Entry, Step | Write]] = []
        self._marks: set[Marks] = set()
        self._outer: Recording | None = None

    def __enter__(self) -> Self:
        self.client.lock().acquire()
        self._outer, self.client.ledger.recording = self.client.ledger.recording, self
        self._first_birth = next(births)
        return self

    def __exit__(self, *_: object) -> None:
        self.client.ledger.recording, self._outer = self._outer, None
        self.client.backend.lock.release()

    def __len__(self) -> int:
        """The number of launches."""
        return sum(isinstance(step, Step) for step in self.steps)

    def add_launch(self, step: Step) -> None:
        for tensor in step.outputs():
            self._save(tensor)
        self.steps.append(step)

    def add_write(self, tensor: Tensor, data: np.ndarray) -> None:
        self._save(tensor)
        self.steps.append(Write(tensor, data.copy()))

    def _saves(self, storage: Storage) -> bool:
        return True

    def _save(self, tensor: Tensor) -> None:
        storage = tensor._storage
        if storage not in self._saved and storage.size and self._saves(storage):
            spare, whole = (
                Storage(storage.client, storage.size, tensor.dtype, False),
                storage.whole(tensor.dtype),
            )
            self.client.backend.copy(storage.buffer, spare.buffer, whole)
            self._saved[storage] = Saved(spare, whole, copy.copy(storage.marks))

    def restore(self) -> None:
        """Put back the contents that were saved, clear of any failure."""
        ledger = self.client.ledger
        for storage, saved in self._saved.items():
            if ledger.recording is not None:
                ledger.recording.add_write(Tensor(storage, saved.whole), Tensor(*saved[:2]).read())
            ledger.note_write(Place(storage.marks, saved.whole))
            self.client.backend.copy(saved.storage.buffer, storage.buffer, saved.whole)

    def run(self) -> None:
        """Start every step again. The caller holds the lock."""
        for step in self.steps[len(self._ready) :]:
            if isinstance(step, Step):
                self._ready.append((step.repeater(), step.entry, step))
                self._marks.update(place.marks for place in step.entry[2:])
            else:
                self._ready.append((None, (), step))
        ledger, log, records = self.client.ledger, self.client.ledger.log, report.RECORDS
        quick = self._needs_no_care()
        for repeat, entry, step in self._ready:
            if not 0 < (record := len(log)) < records:
                record, quick = ledger.next_record(), self._needs_no_care()
            if quick and repeat is not None:
                log.append(entry)
                repeat(record)
            else:
                step.start()
                quick = self._needs_no_care()

    def _needs_no_care(self) -> bool:
        return self.client.ledger.recording is None and not any(map(_failed, self._marks))


_failed = operator.attrgetter("failed")


class Capture(Recording):
    """A run of launches and writes that can be replayed on the same tensors, with the same numbers.

    The work inside the `with` block runs once as usual. Tensors that are made there get their first
    contents back at each replay.
    """

    _tests: list[tuple[Callable[[], bool], str]] | None = None

    def __enter__(self) -> Self:
        with self.client.lock():
            if self.client.ledger.recording is not None or self._tests is not None:
                raise RuntimeError("a capture records once, and not inside another one or a timed function")
            return super().__enter__()

    def __exit__(self, *details: object) -> None:
        super().__exit__(*details)
        programs = {step.plan.program for step in self.steps if isinstance(step, Step)}
        self._tests = [(program.captures.unchanged, program.name) for program in programs if program]

    def add_launch(self, step: Step) -> None:
        for array in step.plan.arguments.host_arrays:
            raise TypeError(f"{array.name} is on the host, where a replay can't reach it: pass a cb.tensor")
        super().add_launch(step)

    def _saves(self, storage: Storage) -> bool:
        return storage.birth > self._first_birth and not storage.blank

    def replay(self, times: int = 1) -> None:
        """Do it all again, without waiting. Failures travel as they do for any launch."""
        if self._tests is None:
            raise RuntimeError("replay() comes after the end of the `with client.capture()` block")
        for unchanged, name in self._tests:
            if not unchanged():
                raise RuntimeError(f"a global or helper that {name} uses has changed: capture it again")
        for _ in range(times):
            with self.client.lock("the capture"):
                if self._saved:
                    self.restore()
                self.run()

    def __repr__(self) -> str:
        return f"<capture of {len(self)} launches on {self.client.info.name}>"


class Trial(Recording):
    """Work whose failures raise at once, and which leaves no trace on tensors or NumPy arguments."""

    waits = True

    def __enter__(self) -> Self:
        self._arrays: list[tuple[np.ndarray, np.ndarray]] = []
        with self.client.lock():
            self.client.ledger.settle()
            return super().__enter__()

    def add_launch(self, step: Step) -> None:
        self._arrays += [(host.array, host.array.copy()) for host in step.plan.copied_back()]
        super().add_launch(step)

    def stop(self) -> None:
        """End the recording but not the trial, so that replays can be timed."""
        self.client.ledger.recording = None

    def feeds_back(self) -> bool:
        """Whether a second run would start from other data than the first."""
        launches = [step for step in self.steps if isinstance(step, Step)]
        return any(tensor._storage in self._saved for step in launches for tensor in step.inputs())

    def __exit__(self, kind: Any = None, *_: object) -> None:
        try:
            self.stop()
            for array, before in reversed(self._arrays):
                array[...] = before
            if self.client.lost is None:
                self.restore()
                for storage, saved in self._saved.items():
                    storage.marks.take_over(saved.marks)
        finally:
            super().__exit__()
