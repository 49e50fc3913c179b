"""Clients: choosing a device, and holding it to limits."""

from __future__ import annotations

import operator
import os
import sys
import threading
from typing import TYPE_CHECKING, Any

from cubenb import backends
from cubenb.backends.base import Backend, DeviceInfo
from cubenb.compiler.signature import Target
from cubenb.errors import DeviceError
from cubenb.limits import Limits
from cubenb.runtime.bridge import Displayed
from cubenb.runtime.failures import Ledger

if TYPE_CHECKING:
    from cubenb.runtime.recording import Capture


class Client(Displayed):
    """A device and the limits that launches on it are held to. `cb.client()` makes one."""

    def __init__(self, ledger: Ledger, limits: Limits | None = None) -> None:
        self.ledger = ledger
        self.backend: Backend = ledger.backend
        self.info: DeviceInfo = self.backend.info
        self.target: Target = self.backend.target
        self.device_limits: Limits = self.backend.limits
        self.limits = self.device_limits.held_to(limits) if limits else self.device_limits
        self.kinds: dict[Any, Any] = {}
        """One object for each kind of tensor, so that a launch can compare them by identity."""

    @property
    def features(self) -> frozenset[str]:
        return self.target.features

    @property
    def lost(self) -> DeviceError | None:
        """Why the device can no longer be used, if so."""
        return self.backend.lost

    @property
    def memory_used(self) -> int:
        """The bytes held on the device for tensors and staging, by all of its clients."""
        with self.lock():
            self.backend.reclaim()
            return self.backend.budget.used

    @property
    def memory_budget(self) -> int | None:
        """The most bytes to hold on the device. With None, only the driver says when memory runs out."""
        return self.backend.budget.limit

    @memory_budget.setter
    def memory_budget(self, nbytes: int | None) -> None:
        if nbytes is not None and operator.index(nbytes) < 0:
            raise ValueError(f"a memory budget is a number of bytes or None, not {nbytes}")
        self.backend.budget.limit = nbytes

    def lock(self, what: object = "this client") -> threading.RLock:
        """The lock to hold around any use of the back end. `what` is named if the device is lost."""
        if (lost := self.backend.lost) is not None:
            raise DeviceError(f"{what} on {self.info.name} can't be used: {lost.reason}", lost.fix)
        return self.backend.lock

    def flush(self) -> None:
        """Start any launches that are being held back to fill a batch."""
        with self.lock():
            self.backend.flush()

    def sync(self) -> None:
        """Wait for all work. A launch's failure is not raised here, but by a read of its outputs."""
        with self.lock():
            self.ledger.settle()
            self.backend.drain()

    def capture(self) -> Capture:
        """`with client.capture() as recorded:` records launches and writes, for `recorded.replay()`."""
        from cubenb.runtime.recording import Capture

        return Capture(self)

    def __repr__(self) -> str:
        info = self.info
        what = "" if info.kind == "simulator" else f", {info.kind} {info.api} device"
        held = ", held to smaller limits" if self.limits != self.device_limits else ""
        return f"<cubenb client: {info.name}{what}{held}{', lost' if self.lost else ''}>"

    def __reduce__(self) -> Any:
        raise TypeError("a client belongs to one process and can't be pickled: call cb.client() in the other")

    def __deepcopy__(self, _: Any) -> Client:
        return self


_opening = threading.RLock()
_plain: dict[int | None, Client] = {}
"""Each open device's own client, by its place among the adapters. The simulator's is None."""
_default: Client | None = None


def client(name: str | None = None, *, limits: Limits | None = None) -> Client:
    """The default client, or the one that `name` picks: "simulator", "wgpu" or a part of an adapter's name.

    With `limits`, it is a separate client on that device, held to those as well as to the device's own.
    """
    if not isinstance(name, str | None):
        raise TypeError(f"a device's name is a string, not {name!r}; limits are given as limits=...")
    if not isinstance(limits, Limits | None):
        raise TypeError(f'limits must be a Limits, such as cb.Limits.preset("webgpu"), not {limits!r}')
    found = default_client() if name is None else _named(name)
    if limits is None:
        return found
    if found.info.kind == "simulator":
        return Client(Ledger(backends.open_simulator(limits)))
    return Client(found.ledger, limits)


def default_client() -> Client:
    global _default
    if _default is None or _default.backend.lost is not None:
        with _opening:
            if _default is None or _default.backend.lost is not None:
                _default = _best()
    return _default


def default_if_open() -> Client | None:
    return _default if _default is not None and _default.lost is None else None


def _best() -> Client:
    if name := os.environ.get("CUBENB_DEVICE"):
        return _named(name)
    trouble = "no GPU driver was found"
    for place in range(len(backends.adapters())):
        try:
            return _opened(place)
        except DeviceError as error:
            trouble = error.reason
    if None not in _plain:
        print(
            f"cubenb: {trouble}, so kernels run on the simulator. For speed, {backends.DRIVER_ADVICE}.",
            file=sys.stderr,
        )
    return _opened(None)


def _named(name: str) -> Client:
    wanted = name.strip().lower()
    if wanted == "simulator":
        return _opened(None)
    found = backends.adapters()
    for place, info in enumerate(found):
        if wanted == "wgpu" or wanted.replace("lavapipe", "llvmpipe") in info.name.lower():
            return _opened(place)
    if not found:
        raise DeviceError(
            f"there is no device called {name!r}: no GPU driver was found", backends.DRIVER_ADVICE
        )
    choices = ", ".join(repr(choice) for choice in ("simulator", "wgpu", *(info.name for info in found)))
    raise DeviceError(f"there is no device called {name!r}", f"use one of {choices}, or a part of a name")


def _opened(place: int | None) -> Client:
    with _opening:
        if place not in _plain or _plain[place].lost is not None:
            backend = backends.open_simulator(None) if place is None else backends.open_adapter(place)
            _plain[place] = Client(Ledger(backend))
        return _plain[place]


class use:
    """Make a client the default. As a context manager, it puts the earlier one back at the end."""

    def __init__(self, client: Client) -> None:
        global _default
        self.client = checked_client(client)
        self._earlier, _default = _default, client

    def __enter__(self) -> Client:
        return self.client

    def __exit__(self, *_: object) -> None:
        global _default
        _default = self._earlier

    def __repr__(self) -> str:
        return f"using {self.client!r}"


def checked_client(given: object) -> Client:
    if not isinstance(given, Client):
        raise TypeError(f'a client, such as cb.client("simulator"), is needed here, not {given!r}')
    return given
