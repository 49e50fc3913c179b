"""A planned launch with all its tensors on the device: the general way to start one."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from cubenb import geometry
from cubenb.backends.base import CountInBuffer
from cubenb.runtime import failures
from cubenb.runtime.compiled import refusal_from
from cubenb.runtime.marks import Taint
from cubenb.runtime.tensor import Storage, Tensor

if TYPE_CHECKING:
    from cubenb.runtime.plan import Plan


class Step:
    """Making one uploads the plan's NumPy arguments. It can be started any number of times."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.storages = {
            m: m if isinstance(m, Storage) else m.upload(plan.client) for m in plan.arguments.memories
        }
        self.tensors = [
            value if type(value) is Tensor else Tensor(self.storages[value.memory], value.region, value.width)
            for value in plan.arguments.tensors.values()
        ]
        counts = [] if plan.count_tensor is None else [plan.count_tensor]
        self.entry: failures.Entry = plan.compiled, plan.launcher, *(t._place for t in self.tensors + counts)
        self._buffers = [storage.buffer for storage in self.storages.values()]
        self._prints = plan.program is not None and plan.program.prints

    def outputs(self) -> list[Tensor]:
        return [
            tensor for use, tensor in zip(self.plan.compiled.uses, self.tensors, strict=True) if use.writes
        ]

    def inputs(self) -> list[Tensor]:
        return [
            tensor for use, tensor in zip(self.plan.compiled.uses, self.tensors, strict=True) if use.reads
        ]

    def touches_failure(self) -> bool:
        return any(place.marks.failed for place in self.entry[2:])

    def run(self) -> None:
        """Launch. With a NumPy argument this waits, copies results back, and raises the root failure."""
        plan, client, ledger = self.plan, self.plan.client, self.plan.client.ledger
        if plan.compiled.refusal() is None:
            refusal_from(plan.compiled.loaded, plan.folded)  # Slow, so other threads mustn't wait for it.
        with client.lock(plan.kernel.name):
            waits = ledger.recording is not None and ledger.recording.waits
            root = self.start()
            if not plan.arguments.host_arrays and not waits:
                return
            logged = bool(ledger.log) and ledger.log[-1] is self.entry
            # Reading first lets the fault flag ride along.
            results = [
                (array, client.backend.read(self.storages[array.memory].buffer, array.region))
                for array in (plan.copied_back() if root is None else ())
                if array.size
            ]
            found = ledger.settle()
            if taint := root or (found if logged else None):
                raise failures.raised(taint)
        for array, result in results:
            array.array[...] = result

    def start(self) -> Taint | None:
        """Start the launch or put its failure on its outputs. Gives the root failure, if known by now.

        The caller holds the lock.
        """
        plan, ledger = self.plan, self.plan.client.ledger
        if ledger.recording is not None:
            ledger.recording.add_launch(self)
        if self._prints:
            ledger.settle()  # An interrupted launch may have left lines of its own.
        ledger.next_record()  # A full log settles here, which may fail some of these tensors.
        count_from = self._count_on_device()
        count = (1, 1, 1) if count_from else plan.cube_count
        prepared: list[Any] = []
        refusal = None
        if 0 not in count:
            refusal = plan.refusal_for(count) or refusal_from(
                lambda: prepared.append(plan.prepare(self.tensors))
            )
        elif plan.count_tensor is None or plan.count_tensor.failure() is None:
            return None
        root = None
        if refusal is not None or self.touches_failure():
            ledger.settle()
            root = ledger.apply(self.entry, [refusal] if refusal else [])
            if not prepared or root is not None and root.failure.error.is_refusal:
                return root
        record = ledger.next_record()
        ledger.log.append(self.entry)
        try:
            plan.dispatch(prepared[0], self._buffers, count, count_from, record)
        except BaseException as error:
            ledger.abandon(record, error)
            raise
        found = ledger.settle() if self._prints else None
        return root or found

    def _count_on_device(self) -> CountInBuffer | None:
        """The cube count, if it is in a tensor and the host has no need to know it."""
        plan, tensor = self.plan, self.plan.count_tensor
        if tensor is None or plan.program is None or not plan.client.backend.reads_counts:
            return None
        if plan.compiled.refusal() is not None or self.touches_failure():
            return None
        most_in_all = geometry.MAX_UNITS // math.prod(plan.cube_dim)
        return CountInBuffer(tensor._buffer, tensor.region, plan.client.limits.max_cube_count, most_in_all)

    def repeater(self) -> Callable[[int], None] | None:
        """A quick way to start it again under a record, if it needs no care while its tensors are sound."""
        plan = self.plan
        if plan.program is None or self._prints or plan.count_tensor is not None:
            return None
        if plan.refusal is not None or not plan.compiled.is_loaded(plan.folded):
            return None
        return plan.client.backend.repeater(plan.job(self._buffers, plan.compiled.loaded(plan.folded)))
