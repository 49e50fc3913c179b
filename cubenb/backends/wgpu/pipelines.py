"""Compiled shaders, and the bind groups that launches of them share."""

from __future__ import annotations

import contextlib
import functools
import threading
import weakref
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, NamedTuple

from cubenb.backends.wgpu import native

MAX_GROUPS = 4096
"""Bind groups kept for one layout."""
COMPILER_STACK_BYTES = 2**27
"""wgpu's compiler recurses over expressions, and overflows an ordinary stack on a long one."""

_stack_size_lock = threading.Lock()
_idle_compilers: list[SimpleQueue[Any]] = []


class Layout:
    """Bindings in a row from 0, then a window of `input_bytes` on the input ring if that is not 0."""

    def __init__(self, device: native.Device, slots: Sequence[tuple[int, str]], input_bytes: int) -> None:
        self.device = device
        self.numbers = [number for number, _ in slots]
        self.input_bytes = input_bytes
        self.handle = device.create_layout([*slots, (len(slots), "inputs")] if input_bytes else slots)
        self.groups: dict[tuple[Any, ...], native.Group] = {}
        """By a key that has the buffers among its items."""

    def group(self, buffers: tuple[native.Buffer, ...], *always: native.Buffer) -> native.Group:
        """The group that binds whole buffers. `always` come last, and are the same at every call."""
        if (group := self.groups.get(buffers)) is None:
            group = self.create([(buffer, 0, buffer.size) for buffer in (*buffers, *always)])
            self.keep(buffers, group)
        return group

    def create(self, ranges: Sequence[tuple[native.Buffer, int, int]]) -> native.Group:
        entries = [(number, *part) for number, part in zip(self.numbers, ranges, strict=True)]
        if self.input_bytes:
            entries.append((len(entries), self.device.input_ring, 0, self.input_bytes))
        return self.device.create_group(self.handle, entries)

    def keep(self, key: tuple[Any, ...], group: native.Group) -> None:
        if len(self.groups) >= MAX_GROUPS:
            self.groups.clear()
        self.groups[key] = group


class Compiled(NamedTuple):
    pipeline: native.Pipeline
    layout: Layout


class Pipelines:
    def __init__(self, device: native.Device) -> None:
        self._device = device
        self._layouts: weakref.WeakValueDictionary[tuple[Any, ...], Layout] = weakref.WeakValueDictionary()

    def compile(
        self,
        text: str,
        entry_point: str,
        slots: Sequence[tuple[int, str]],
        *,
        family: Hashable,
        input_bytes: int = 0,
        immediate: bool = False,
        trusted: bool = True,
    ) -> Compiled:
        """Compile a shader. Those of one `family` and the same slots share their bind groups."""
        window = 0 if immediate else input_bytes + -input_bytes % 16
        key = family, window, *slots
        if (layout := self._layouts.get(key)) is None:
            layout = self._layouts.setdefault(key, Layout(self._device, slots, window))
        arguments = text, entry_point, layout.handle, input_bytes if immediate else 0, trusted
        return Compiled(_on_own_thread(lambda: self._device.create_pipeline(*arguments)), layout)

    def forget(self, buffers: set[native.Buffer]) -> None:
        """Drop the groups that would keep these buffers alive."""
        for layout in filter(None, (reference() for reference in self._layouts.valuerefs())):
            for key in [key for key in layout.groups if not buffers.isdisjoint(key)]:
                del layout.groups[key]


def _on_own_thread(work: Callable[[], native.Pipeline]) -> native.Pipeline:
    """Run the driver's compiler on a deep stack, while the caller stays open to Ctrl-C."""
    try:
        inbox = _idle_compilers.pop()
    except IndexError:
        inbox = SimpleQueue()
        with _stack_size_lock:
            usual = threading.stack_size(COMPILER_STACK_BYTES)
            try:
                threading.Thread(target=_serve, args=(inbox,), name="cubenb compiler", daemon=True).start()
            finally:
                threading.stack_size(usual)
    future: Future[native.Pipeline] = Future()
    inbox.put((work, future))
    while True:
        # On Windows, only a wait that times out notices a signal.
        with contextlib.suppress(TimeoutError):
            return future.result(timeout=0.1)


def _serve(inbox: SimpleQueue[Any]) -> None:
    while True:
        work, future = inbox.get()
        try:
            answer = functools.partial(future.set_result, work())
        except Exception as error:
            answer = functools.partial(future.set_exception, error)
        _idle_compilers.append(inbox)
        answer()
        del work, future, answer
