"""Watching what a kernel read from outside itself, so that no launch uses a stale value."""

from __future__ import annotations

import enum
import functools
import io
import pickle
from collections.abc import Callable, Collection, Mapping
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from cubenb.compiler.function import CubeFunction
from cubenb.compiler.source import nested_code
from cubenb.vocabulary.positions import Position
from cubenb.vocabulary.types import Tensor, VectorType

MAX_CAPTURED_BYTES = 2**20
"""A captured container is compared on every launch, so it has to be small."""

_BY_IDENTITY = (FunctionType, CodeType, ModuleType, type, CubeFunction, Tensor, np.ufunc, Position)
_PLAIN = (
    int,
    float,
    str,
    bytes,
    range,
    np.generic,
    np.dtype,
    enum.Enum,
    type(None),
    BuiltinFunctionType,
    VectorType,
)
_STABLE_MODULES = ("math", "numpy", "operator", "builtins")


class Unwatchable(Exception):
    """A value whose changes can't be noticed."""


class _Fingerprinter(pickle.Pickler):
    def persistent_id(self, value: Any) -> int | None:
        return id(value) if isinstance(value, _BY_IDENTITY) else None


def _fingerprint(value: Any) -> bytes:
    stream = io.BytesIO()
    _Fingerprinter(stream).dump(value)
    return stream.getvalue()


class Captures:
    """The globals, closure variables, attributes and containers that one compilation depended on."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        """The data that was read by name, for display."""
        self._tests: dict[Any, str] = {}
        self._scope: dict[str, Any] = {"fingerprint": _fingerprint}
        self._absent: dict[str, set[str]] = {}

    def watch_global(self, namespace: Mapping[str, Any], name: str) -> None:
        """Depend on a global, or on there being none to hide a builtin."""
        if name in namespace:
            self._watch(f"{self._hold(namespace)}[{name!r}]", namespace[name], name)
        else:
            self._absent.setdefault(self._hold(namespace), set()).add(name)

    def watch_cell(self, cell: CellType, name: str) -> None:
        self._watch(f"{self._hold(cell)}.cell_contents", cell.cell_contents, name)

    def watch_attribute(self, owner: Any, name: str, value: Any) -> None:
        if not isinstance(owner, _PLAIN) and not _is_stable(owner):
            self._watch(f"getattr({self._hold(owner)}, {name!r})", value)

    def watch_contents(self, value: Any) -> None:
        """Depend on what a container holds. Other objects are watched an attribute at a time."""
        if isinstance(value, tuple | frozenset):
            for item in value:
                self.watch_contents(item)
        elif isinstance(value, Collection) and not isinstance(value, _PLAIN + _BY_IDENTITY):
            self._watch_state(value)

    def watch_reachable(self, value: Any, names: Collection[str]) -> None:
        """Depend on all that plain Python could read from a value, given the names that its code uses."""
        if isinstance(value, _PLAIN) or ("reached", id(value), names) in self._tests or _is_stable(value):
            return
        self._tests["reached", id(value), names] = f"{self._hold(value)} is not None"
        found: list[Any] = []
        if isinstance(value, FunctionType):
            names = frozenset(name for code in nested_code(value.__code__) for name in code.co_names)
            for name in value.__globals__.keys() & names:
                self.watch_global(value.__globals__, name)
                found.append(value.__globals__[name])
            for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
                self.watch_cell(cell, name)
                found.append(cell.cell_contents)
        elif isinstance(value, ModuleType | type):
            for name in vars(value).keys() & names:
                found.append(getattr(value, name))
                self.watch_attribute(value, name, found[-1])
        elif isinstance(value, tuple):
            found += value
        elif not isinstance(value, _BY_IDENTITY):
            self._watch_state(value)
            found.append(type(value))
        for inner in found:
            self.watch_reachable(inner, names)

    @functools.cached_property
    def unchanged(self) -> Callable[[], bool]:
        """Whether compiling again would read the same values. It is generated, since every launch asks."""
        absent = [f"{name!r} not in {held}" for held, names in self._absent.items() for name in sorted(names)]
        test = " and ".join([*self._tests.values(), *absent]) or "True"
        exec(f"def unchanged():\n try: return {test}\n except Exception: return False", self._scope)
        return self._scope["unchanged"]

    def _hold(self, value: Any) -> str:
        self._scope[f"held{id(value)}"] = value
        return f"held{id(value)}"

    def _watch(self, reader: str, value: Any, name: str = "") -> None:
        if reader in self._tests:
            return
        test = f"{reader} is {self._hold(value)}"
        if isinstance(value, _PLAIN + (tuple,)) or type(value).__name__ == "method":
            try:
                test = f"({test} or fingerprint({reader}) == {self._hold(_fingerprint(value))})"
            except Exception:  # What doesn't pickle is known by its identity alone.
                pass
        self._tests[reader] = test
        if name and not isinstance(value, ModuleType | Position) and not callable(value):
            self.values[name] = value
        self.watch_contents(value)

    def _watch_state(self, value: Any) -> None:
        if id(value) in self._tests:
            return
        kind = type(value).__name__
        try:
            state = b"" if getattr(value, "nbytes", 0) > MAX_CAPTURED_BYTES else _fingerprint(value)
        except Exception as error:
            raise Unwatchable(f"cubenb can't tell when this {kind} changes ({error})") from None
        if not 0 < len(state) <= MAX_CAPTURED_BYTES:
            raise Unwatchable(f"this {kind} is too large to capture: the limit is {MAX_CAPTURED_BYTES} bytes")
        self._tests[id(value)] = f"fingerprint({self._hold(value)}) == {self._hold(state)}"


def _is_stable(value: Any) -> bool:
    module = value.__name__ if isinstance(value, ModuleType) else None
    if isinstance(value, type) or callable(value):
        module = getattr(value, "__module__", None)
    return isinstance(module, str) and module.partition(".")[0] in _STABLE_MODULES
