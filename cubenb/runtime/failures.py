"""Carrying failures from the launches that cause them to the reads that raise them.

Launches on sound tensors are only logged. The log is walked if the device reports a fault, and otherwise
dropped. Anything that touches a failed tensor first settles the log, and then takes effect at once.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import sys
import threading
import warnings
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from cubenb.backends.base import Backend, Outcome
from cubenb.compiler import report
from cubenb.errors import CubeError, DeviceError, UnwrittenError
from cubenb.runtime.marks import Failure, Place, Taint, earliest

MAX_UNSEEN_ALIKE = 1024
"""Past this many unseen failures from one mistake, further ones count as repeats of the last."""


class Use(NamedTuple):
    """What a kernel does to one tensor argument."""

    name: str
    reads: bool
    writes: bool


COUNT_USE = Use("cube_count", True, False)

Entry = tuple[Any, ...]
"""A launch: its `CompiledKernel`, its `Launcher`, then a `Place` for each use, and for a count tensor.
Or a host write: None, then its `Place`."""

_lock = threading.RLock()
_unseen: dict[Hashable, dict[Failure, Taint | None]] = {}
"""By mistake. A taint is there if the failure was seen before, but has since kept a launch from running."""
_unsettled: set[Ledger] = set()


def _uses(entry: Entry) -> list[tuple[Use, Place]]:
    return list(zip((*entry[0].uses, COUNT_USE), entry[2:], strict=False))


def _see(failure: Failure) -> None:
    with _lock:
        failure.seen = True
        if (alike := _unseen.get(failure.key)) is not None:
            alike.pop(failure, None)
            if not alike:
                del _unseen[failure.key]


def _unwritten(taint: Taint, tensor: str) -> UnwrittenError:
    error = UnwrittenError(taint.failure.error, taint.chain, tensor)
    if taint.stale:
        error.fix = (
            "a launch read a tensor that still held this earlier failure: make that tensor again, "
            "`write` it, or accept its contents with `clear_failure()`"
        )
    return error


class Ledger:
    """The launches on one device whose faults are not yet known. Callers hold the back end's lock."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.log: list[Entry] = []
        self.recording: Any = None
        """The `Recording` that is told of each launch and write, if there is one."""
        self._outcomes: dict[int, Outcome] = {}
        self._walked = -1
        """How far an interrupted walk got."""

    def next_record(self) -> int:
        """The number for the entry that is about to be appended."""
        if len(self.log) >= report.RECORDS:
            self.settle()
        if not self.log:
            _unsettled.add(self)
        return len(self.log)

    def note_write(self, place: Place) -> None:
        """A host write clears what has failed there, and what the logged launches turn out to fail."""
        if place.marks.failed:
            self.settle()
            place.marks.clear(place.region)
        elif self.log and self.next_record():
            self.log.append((None, place))
        else:
            place.marks.clear(place.region)

    def abandon(self, record: int, cause: BaseException) -> None:
        """Fail the outputs of a launch that was cut short. The user has seen why."""
        error = DeviceError(f"the launch was cut short by {type(cause).__name__}", "run it again")
        self._outcomes[record] = Outcome([error])
        if self.backend.info.kind == "simulator" and (taint := self.settle()):
            raised(taint)

    def settle(self) -> Taint | None:
        """Wait for the logged launches, and put their faults on the tensors.

        Gives the failure that this found for the last launch, its own or one passed on to it.
        """
        if not self.log:
            return None
        outcomes, last = self._outcomes, None
        outcomes |= self.backend.collect() | outcomes
        if outcomes or self._walked >= 0:
            # What the first launch inherits is on its outputs already.
            first = min(outcomes) if self._walked < 0 else -1
            for record in range(max(first, self._walked + 1), len(self.log)):
                entry = self.log[record]
                if entry[0] is None:
                    entry[1].marks.clear(entry[1].region)
                    last = None
                else:
                    errors = self._errors(entry, outcomes.pop(record)) if record in outcomes else []
                    last = self.apply(entry, errors, inherit=record != first)
                self._walked = record
        self._walked = -1
        self.log.clear()
        _unsettled.discard(self)
        return last

    def _errors(self, entry: Entry, outcome: Outcome) -> Sequence[CubeError]:
        if outcome.lines:
            sys.stdout.write("".join(outcome.lines))
        if outcome.dropped:
            print(f"... and {outcome.dropped:,} more lines: a launch prints at most {report.MAX_LINES:,}")
        if outcome.refused_count is not None:
            return [entry[0].count_refusal(outcome.refused_count)]
        return outcome.faults

    def apply(self, entry: Entry, errors: Sequence[CubeError] = (), inherit: bool = True) -> Taint | None:
        """Do to a launch's outputs what its inputs and its own errors call for. Gives its root failure."""
        uses, label = _uses(entry), entry[1].label
        outputs = [(use, place) for use, place in uses if use.writes]
        root = None
        if inherit:
            root = self.inherited(entry)
            for use, (marks, region) in outputs:
                if marks.failed and not use.reads:
                    marks.clear(region, only_seen=True)
        taints = [root.through(label)] if root else []
        if root and root.failure.seen and root.failure.error.is_refusal:
            with _lock:
                _unseen.setdefault(root.failure.key, {})[root.failure] = taints[0]
        for error in errors[:1]:
            error.launch, error.affected = label, tuple(use.name for use, _ in outputs)
            held = [[taint.failure for taint in marks.find(region)] for _, (marks, region) in outputs]
            hiding = (
                [root.failure] if root else [f for f in held[0] if all(f in h for h in held)] if held else []
            )
            taints.append(Taint(_note(error, hiding), (label,)))
        for taint in reversed(taints):
            for _, (marks, region) in outputs:
                marks.add(region, taint)
        return earliest(taints)

    def inherited(self, entry: Entry) -> Taint | None:
        """The earliest failure among a launch's inputs."""
        inputs = [place for use, place in _uses(entry) if use.reads and place.marks.failed]
        return earliest([taint for marks, region in inputs for taint in marks.find(region)])

    def failure(self, place: Place, tensor: object, seen: bool) -> UnwrittenError | None:
        """What a read of that place has to raise."""
        self.settle()
        if not place.marks.failed or (root := earliest(taints := place.marks.find(place.region))) is None:
            return None
        for taint in taints if seen else ():
            if taint.failure.key == root.failure.key:
                _see(taint.failure)
        return _unwritten(root, str(tensor))


def _note(error: CubeError, hiding: list[Failure]) -> Failure:
    """List an error as unseen. If the same mistake would hide it from every read, it is a repeat of that."""
    failure = Failure(error.with_traceback(None))
    with _lock:
        alike = _unseen.setdefault(failure.key, {})
        same = [old for old in hiding if old.key == failure.key]
        if same or len(alike) >= MAX_UNSEEN_ALIKE:
            failure = same[0] if same else next(reversed(alike))
            failure.error.repeats += 1
        alike[failure] = None
    return failure


def raised(taint: Taint) -> CubeError:
    """A taint's root error, for a caller that is about to raise it."""
    _see(taint.failure)
    return taint.failure.error.with_traceback(None)


def take_unseen() -> list[CubeError]:
    """Wait for launches in flight, and give the failures that nothing has raised or shown, once each.

    It doesn't wait again for work that the user has interrupted a wait for.
    """
    errors: list[CubeError] = []
    for ledger in list(_unsettled):
        try:
            with ledger.backend.lock:
                if not ledger.backend.stalled():
                    ledger.settle()
                    ledger.backend.drain()
        except DeviceError as error:
            _unsettled.discard(ledger)
            errors.append(error)
    with _lock:
        for alike in list(_unseen.values()):
            (first, blocked), *others = alike.items()
            first.error.repeats += sum(other.error.repeats for other, _ in others)
            errors.append(first.error if blocked is None else _unwritten(blocked, "a launch's output"))
            for failure in list(alike):
                _see(failure)
    return errors


@atexit.register
def _warn_of_unseen() -> None:
    with contextlib.suppress(KeyboardInterrupt):
        for error in take_unseen():
            message = f"{error.launch or 'a launch'} failed, and nothing read its result\n{error}"
            warnings.warn_explicit(message, RuntimeWarning, "cubenb", 0)


def _leave_to_parent() -> None:
    global _lock
    _lock = threading.RLock()
    _unseen.clear()
    _unsettled.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_to_parent)
