"""Watching what a kernel read from outside itself, so that no launch uses a stale value."""

from __future__ import annotations

import enum
import functools
import io
import pickle
from collections.abc import Callable, Collection, Iterator, Mapping
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from cubenb.compiler.function import CubeFunction
from cubenb.compiler.source import is_library, nested_code
from cubenb.vocabulary.positions import Position
from cubenb.vocabulary.types import Tensor, VectorType

MAX_CAPTURED_BYTES = 2**20
"""A captured container is compared on every launch, so it has to be small."""

_BY_IDENTITY = (FunctionType, CodeType, ModuleType, type, CubeFunction, Tensor, np.ufunc, Position)
_IMMUTABLE = (int, float, complex, str, bytes, range, slice, type(None), np.generic, np.dtype, VectorType)
_PLAIN = (*_IMMUTABLE, enum.Enum, BuiltinFunctionType)
_CONTAINERS = (tuple, list, dict, set, frozenset, np.ndarray)


class Unwatchable(Exception):
    """A value whose changes can't be noticed."""


class _Fingerprinter(pickle.Pickler):
    """Pickles a value's state. Functions, classes and the like stand as their ids, and go in `met`."""

    def __init__(self, value: Any) -> None:
        stream = io.BytesIO()
        super().__init__(stream)
        self.met: list[Any] = []
        self.dump(value)
        self.state = stream.getvalue()

    def persistent_id(self, value: Any) -> int | None:
        if not isinstance(value, _BY_IDENTITY):
            return None
        self.met.append(value)
        return id(value)


def _fingerprint(value: Any) -> bytes:
    return _Fingerprinter(value).state


class Captures:
    """The globals, closure variables, attributes and containers that one compilation depended on."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        """The data that was read by name, for display."""
        self._tests: dict[Any, str] = {}
        self._scope: dict[str, Any] = {"fingerprint": _fingerprint}
        self._code_inside: dict[int, list[Any]] = {}
        self._reached: dict[int, Any] = {}
        self._modules: list[ModuleType] = []
        self._named: set[str] = set()
        """Every name in the code that was reached. Of a module, only these can be read."""

    def watch_global(self, namespace: Mapping[str, Any], name: str) -> None:
        """Depend on a global, or on there being none to hide a builtin."""
        if (key := (id(namespace), name)) in self._tests:
            return
        if name in namespace:
            self._watch(key, f"{self._hold(namespace)}[{name!r}]", namespace[name], name)
        else:
            self._tests[key] = f"{name!r} not in {self._hold(namespace)}"

    def watch_cell(self, cell: CellType, name: str) -> None:
        self._watch((id(cell), name), f"{self._hold(cell)}.cell_contents", cell.cell_contents, name)

    def watch_attribute(self, owner: Any, name: str, value: Any) -> None:
        """Depend on an attribute. Those of containers are covered by `watch_contents`."""
        if not isinstance(owner, _PLAIN) and type(owner) not in _CONTAINERS and not _is_fixed(owner):
            self._watch((id(owner), name), f"getattr({self._hold(owner)}, {name!r})", value)

    def watch_contents(self, value: Any) -> None:
        """Depend on what a container holds. Other objects are watched an attribute at a time."""
        if isinstance(value, tuple | frozenset):
            for item in value:
                self.watch_contents(item)
        elif isinstance(value, functools.partial):
            self.watch_contents((*value.args, *value.keywords.values()))
        elif isinstance(value, BuiltinFunctionType):
            self.watch_contents(value.__self__)
        elif not isinstance(value, _PLAIN + _BY_IDENTITY) and isinstance(value, Collection):
            self._watch_state(value)

    def watch_behaviour(self, value: Any) -> None:
        """Depend on all that an object's own `__len__`, `__eq__` and so on could read."""
        if type(value) is tuple:
            for item in value:
                self.watch_behaviour(item)
        elif not isinstance(value, _PLAIN + _BY_IDENTITY) and type(value) not in _CONTAINERS:
            self.watch_reachable(value)

    def watch_reachable(self, value: Any, names: frozenset[str] = frozenset()) -> None:
        """Depend on all that plain Python could read from a value, given the attributes that it names."""
        self._named |= names
        pending = [value]
        while pending:
            value = pending.pop()
            if id(value) not in self._reached and not isinstance(value, _IMMUTABLE) and not is_library(value):
                self._reached[id(value)] = value
                pending += self._watch_parts(value)
            if not pending:
                pending += self._watch_modules()

    @functools.cached_property
    def unchanged(self) -> Callable[[], bool]:
        """Whether compiling again would read the same values. It is generated, since every launch asks."""
        test = " and ".join(self._tests.values()) or "True"
        exec(f"def unchanged():\n try: return {test}\n except Exception: return False", self._scope)
        return self._scope["unchanged"]

    def _watch_parts(self, value: Any) -> Iterator[Any]:
        """Watch what a value refers to directly, and give each such thing."""
        if isinstance(value, FunctionType):
            yield from self._watch_function(value)
        elif isinstance(value, ModuleType):
            self._modules.append(value)
        elif isinstance(value, type):
            yield from self._watch_class(value)
        elif isinstance(value, MethodType):
            yield from (value.__func__, value.__self__)
        elif isinstance(value, BuiltinFunctionType):
            yield value.__self__
        elif isinstance(value, tuple | enum.Enum):
            yield from (type(value), *(value if isinstance(value, tuple) else ()))
        elif isinstance(value, CubeFunction | functools._lru_cache_wrapper):
            yield vars(value)["__wrapped__"]
        elif not isinstance(value, _BY_IDENTITY):
            yield from self._watch_state(value)

    def _watch_modules(self) -> Iterator[Any]:
        for module in self._modules:
            for name in vars(module).keys() & self._named:
                if (key := (id(module), name, vars)) not in self._tests:
                    self._watch(key, f"{self._hold(vars(module))}[{name!r}]", vars(module)[name])
                    yield vars(module)[name]

    def _watch_function(self, function: Any) -> Iterator[Any]:
        names = {name for code in nested_code(function.__code__) for name in code.co_names}
        self._named |= names
        self.watch_attribute(function, "__code__", function.__code__)
        for name in (function.__globals__.keys() & names) | (function.__builtins__.keys() & names):
            self.watch_global(function.__globals__, name)
            yield function.__globals__.get(name)
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            if cell != CellType():
                self.watch_cell(cell, name)
                yield cell.cell_contents
        yield from (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())

    def _watch_class(self, kind: type) -> Iterator[Any]:
        """Methods call one another, so all of them count, whichever one is named."""
        yield from kind.__bases__
        for name, member in list(vars(kind).items()):
            inner = getattr(member, "fget", None) or getattr(member, "__func__", member)
            is_data = not name.startswith("_") and not hasattr(inner, "__get__")
            if is_data or isinstance(inner, FunctionType | CubeFunction):
                self._watch((id(kind), name, vars), f"{self._hold(kind)}.__dict__[{name!r}]", member)
                yield inner

    def _hold(self, value: Any) -> str:
        """A name by which the generated test can reach a value. Keeping the value keeps its id unique."""
        self._scope[name := f"held{id(value)}"] = value
        return name

    def _watch(self, key: Any, reader: str, value: Any, name: str = "") -> None:
        if key in self._tests:
            return
        test = f"{reader} is {self._hold(value)}"
        if isinstance(value, (*_PLAIN, *_CONTAINERS, MethodType)) and _is_small(value):
            try:
                test = f"({test} or fingerprint({reader}) == {self._hold(_fingerprint(value))})"
            except Exception:  # What doesn't pickle is known by its identity alone.
                pass
        self._tests[key] = test
        if name and not isinstance(value, ModuleType | Position) and not callable(value):
            self.values[name] = value
        self.watch_contents(value)

    def _watch_state(self, value: Any) -> list[Any]:
        """Depend on a value's pickled state, and give the functions and classes in it."""
        if id(value) in self._code_inside:
            return self._code_inside[id(value)]
        kind = type(value).__name__
        try:
            found = _Fingerprinter(value) if _is_small(value) else None
        except Exception as error:
            raise Unwatchable(f"cubenb can't tell when this {kind} changes ({error})") from None
        if found is None or len(found.state) > MAX_CAPTURED_BYTES:
            raise Unwatchable(
                f"this {kind} is too large to capture: the limit is {MAX_CAPTURED_BYTES:,} bytes"
            )
        read = _quickest_reader(value, found)
        self._tests[id(value)] = f"{self._hold(read)}({self._hold(value)}) == {self._hold(read(value))}"
        self._code_inside[id(value)] = found.met
        return found.met


def _array_state(array: np.ndarray) -> tuple[Any, ...]:
    return array.shape, array.dtype, array.tobytes()


def _quickest_reader(value: Any, found: _Fingerprinter) -> Callable[[Any], Any]:
    """A fingerprint calls back into Python for each item, which plain data can do without."""
    if type(value) is np.ndarray and not value.dtype.hasobject:
        return _array_state
    return _fingerprint if found.met else pickle.dumps


def _is_small(value: Any) -> bool:
    """False for what is too large without pickling it to find out."""
    size = value.nbytes if isinstance(value, np.ndarray) else len(value) if type(value) in _CONTAINERS else 0
    return size <= MAX_CAPTURED_BYTES


def _is_fixed(owner: Any) -> bool:
    """Whether nobody changes its attributes. Those of other packages' modules may be settings."""
    return is_library(owner) and (not isinstance(owner, ModuleType) or owner.__name__ in ("math", "numpy"))
