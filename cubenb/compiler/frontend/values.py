"""What a Python expression evaluates to while a kernel is compiled.

A comptime value is the Python object itself. Tuples are Python tuples, whatever they hold. All else that
depends on the launch is one of the classes here.
"""

from __future__ import annotations

import ast
import enum
import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from cubenb.compiler import ir
from cubenb.dtypes import DType
from cubenb.vocabulary.types import Vector

if TYPE_CHECKING:
    from cubenb.compiler.frontend.context import Frame

tick = itertools.count().__next__
"""A clock, by which a merge tells what was made inside the code that it closes."""


@dataclass(eq=False, slots=True)
class Dynamic:
    born: int = field(default_factory=tick, kw_only=True)


@dataclass(eq=False, slots=True)
class Scalar(Dynamic):
    """A run-time number. A weak one takes the type of what it meets."""

    value: ir.Value
    weak: bool = False


@dataclass(eq=False, slots=True)
class Argument(Dynamic):
    """A Python int or float argument. The host converts it to each type that it meets, so nothing is lost."""

    name: str
    leaf: int
    is_float: bool


@dataclass(eq=False, slots=True)
class Complex(Dynamic):
    """A run-time complex number. Its parts are floats."""

    real: Any
    imag: Any


@dataclass(eq=False, slots=True)
class Member(Dynamic):
    """A member of an enum, or one of some strings, chosen at run time. `place` counts through `options`."""

    kind: Any
    options: tuple[Any, ...]
    place: Scalar


@dataclass(eq=False, slots=True)
class Record(Dynamic):
    """A list, a dataclass or a vector. It can change, so read its items through `Context.items`."""

    kind: Any
    first_items: tuple[Any, ...]
    origins: frozenset[int] = frozenset()
    """If paths met to make it, the `born` of each record that it may really be."""
    name: str = "item"
    is_chosen: bool = False
    """Whether paths met to make it."""


@dataclass(eq=False, slots=True)
class Variant(Dynamic):
    """One of some objects of different classes, chosen at run time. `tag` is its class's `Context.tag`."""

    options: tuple[Any, ...]
    tag: Scalar


@dataclass(frozen=True, slots=True)
class Axis:
    """An axis of a view: its element k is at `start + k * step` along axis `root` of the array."""

    root: int
    length: Any
    start: Any = 0
    step: Any = 1


@dataclass(eq=False, slots=True)
class View(Dynamic):
    """An array or a part of one. `fixed` holds the index of each axis that was indexed away."""

    array: ir.Array
    axes: tuple[Axis, ...]
    fixed: tuple[tuple[int, Any], ...] = ()
    guard: Any = True
    weak: bool = False
    flattened: View | None = None
    """For `t.flat`, the view of `t`. The one axis then counts through that view's elements."""


@dataclass(eq=False, slots=True)
class Range(Dynamic):
    start: Any
    stop: Any
    step: Any


@dataclass(eq=False, slots=True)
class Stream(Dynamic):
    """Something to loop over by position, such as a `zip` of tensors."""

    length: Any
    item: Callable[[Any], Any]
    unrolls: bool = False
    """Whether `for` takes it an item at a time at compile time."""
    is_iterator: bool = True
    """Whether going through it would use it up in Python."""
    readers: dict[Any, Any] = field(default_factory=dict)
    """Where each name that holds it was read."""


@dataclass(eq=False, slots=True)
class Text(Dynamic):
    """A string with run-time numbers in it, each with its format spec."""

    parts: tuple[str | tuple[ir.Value | Member, str], ...]


@dataclass(eq=False, slots=True)
class Closure(Dynamic):
    """A `def` or `lambda` inside a kernel."""

    definition: ast.FunctionDef | ast.Lambda
    parent: Frame
    defaults: dict[str, Any]
    annotations: dict[str, Any]


@dataclass(eq=False, slots=True)
class Bound(Dynamic):
    """A method with its receiver."""

    function: Any
    receiver: Any


@dataclass(eq=False, slots=True)
class Partial(Dynamic):
    """What `functools.partial` gives inside a kernel."""

    func: Any
    args: tuple[Any, ...]
    keywords: dict[str, Any]


@dataclass(eq=False, slots=True)
class Keywords(Dynamic):
    """What a `**` parameter holds."""

    named: dict[str, Any]


@dataclass(eq=False, slots=True)
class Super(Dynamic):
    """What `super()` gives: a receiver whose attributes come from the classes after `kind`."""

    kind: type
    receiver: Any


@dataclass(eq=False, slots=True)
class Maybe(Dynamic):
    """What a name holds if only some paths assigned it."""

    value: Any
    assigned: Scalar


@dataclass(eq=False, slots=True)
class OrNone(Dynamic):
    """A value that is None on some paths. `Context.evaluate` checks and unwraps it, unless told not to."""

    value: Any
    present: Scalar


@dataclass(frozen=True, slots=True)
class Clash:
    """What a name holds if paths gave it values that no one type covers. Only reading it is an error."""

    reason: str
    fix: str


@dataclass(frozen=True, slots=True)
class FromEnd:
    """An index written as a negative literal."""

    distance: int


class Missing(enum.Enum):
    UNBOUND = "a name that no path has assigned"
    PENDING = "a name that only an earlier pass of the loop can have assigned, with a type not yet known"


NUMBERS = (Scalar, Argument, int, float, np.integer, np.floating, np.bool_)


def is_number(value: Any) -> bool:
    return isinstance(value, NUMBERS)


def is_complex(value: Any) -> bool:
    return isinstance(value, (Complex, complex, np.complexfloating))


def complex_of(real: Any, imag: Any) -> Any:
    """The number with these parts, which is comptime if they are."""
    if isinstance(real, Dynamic) or isinstance(imag, Dynamic):
        return Complex(real, imag)
    typed = [part for part in (real, imag) if isinstance(part, np.generic)]
    return np.result_type(*typed, 1j).type(complex(real, imag)) if typed else complex(real, imag)


def is_vector(value: Any) -> bool:
    return type(value) is Record and value.kind is Vector


def is_comptime(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(is_comptime, value))
    if type(value) is slice:
        return is_comptime((value.start, value.stop, value.step))
    return not isinstance(value, Dynamic)


def kind_of(value: Any) -> Any:
    """The class that a value would have in plain Python."""
    if isinstance(value, Record | Member):
        return value.kind
    return complex if type(value) is Complex else type(value)


def rebuild_tuple(kind: type, items: list[Any] | tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple.__new__(kind, items)


_NOUNS = {Range: "a range", Stream: "an iterator", Text: "a string", Keywords: "a dict", Super: "super()"}


def describe(value: Any) -> str:
    """What a value is, in a user's words."""
    match value:
        case Scalar(value=ir.Value(dtype=DType() as dtype), weak=weak):
            return _with_article(("float" if dtype.kind == "f" else "int") if weak else dtype.name)
        case Argument():
            return "a float" if value.is_float else "an int"
        case Complex() | complex() | np.complexfloating():
            return "a complex number"
        case Member() if value.kind is str:
            return "a string"
        case Record() | Member():
            return _with_article(value.kind.__name__)
        case Variant():
            return " or ".join(map(describe, value.options))
        case View():
            return "an array"
        case OrNone():
            return f"{describe(value.value)} or None"
        case Dynamic():
            return _NOUNS.get(type(value), "a function")
        case None:
            return "None"
        case np.number():
            return _with_article(f"{value.dtype.kind}{value.itemsize * 8}")
        case np.ndarray():
            return "an array"
        case str():
            return "a string"
        case type():
            return f"the type {value.__name__}"
    return "a function" if callable(value) else _with_article(type(value).__name__)


def _with_article(noun: str) -> str:
    return f"{'an' if noun[0].lower() in 'aeio' or noun[:2] in ('f1', 'f3', 'f6') else 'a'} {noun}"
