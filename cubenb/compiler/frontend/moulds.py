"""What a name holds where paths meet.

A mould describes a value closely enough to hold any of several: it is the join of their types. Pouring it
makes the IR variables, and filling it gives what one path assigns to them.
"""

from __future__ import annotations

import dataclasses
import enum
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from cubenb.compiler import ir
from cubenb.compiler.frontend import numbers
from cubenb.compiler.frontend.arithmetic import about_member, as_numeric
from cubenb.compiler.frontend.context import Context, Environment
from cubenb.compiler.frontend.names import captured_attribute
from cubenb.compiler.frontend.numbers import Number
from cubenb.compiler.frontend.values import (
    Clash,
    Closure,
    Dynamic,
    Maybe,
    Member,
    Missing,
    OrNone,
    Record,
    Scalar,
    Variant,
    View,
    complex_of,
    describe,
    is_complex,
    is_number,
    is_vector,
    kind_of,
    rebuild_tuple,
)
from cubenb.compiler.function import field_names, is_struct, part_names
from cubenb.compiler.signature import comptime_key
from cubenb.dtypes import BOOL, I32
from cubenb.vocabulary.types import Vector


@dataclass(frozen=True, eq=False)
class Fixed:
    """The same value on every path, so it needs no variable."""

    value: Any
    loose: Number | Choice | Clash
    """The mould to use once some path brings another value."""

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Fixed):
            return False
        a, b = self.value, other.value
        return (
            a is b
            or (is_number(a) and not isinstance(a, Dynamic) and comptime_key(a) == comptime_key(b))
            or (type(a) is type(b) is str and a == b)
        )


@dataclass(frozen=True)
class Choice:
    """An enum, or some strings."""

    kind: Any
    options: tuple[Any, ...]


@dataclass(frozen=True)
class Group:
    kind: Any
    items: tuple[Mould, ...]
    origins: frozenset[int] = frozenset()
    identity: int | None = None
    """The `id` of `whole`, if every path brings that very object."""
    whole: Any = field(default=None, compare=False)


@dataclass(frozen=True)
class Either:
    """Dataclasses or named tuples of different classes."""

    options: tuple[Group, ...]


@dataclass(frozen=True)
class Optional:
    """Assigned on some paths only."""

    inner: Mould


@dataclass(frozen=True)
class Nullable:
    """None on some paths."""

    inner: Mould


Mould = Fixed | Number | Choice | Group | Either | Optional | Nullable | Clash | None
"""None is the mould of no value at all, which joins with any."""

_WEAK_INT = Number(I32, weak=True)


def mould_of(ctx: Context, value: Any, env: Environment, since: int) -> Mould:
    """The mould of a value on one path. What was made after `since` is out of scope where the paths meet."""
    ctx.spend(4)
    if isinstance(value, Missing | Maybe):
        return Optional(mould_of(ctx, value.value, env, since) if isinstance(value, Maybe) else None)
    if value is None or isinstance(value, OrNone):
        return Nullable(mould_of(ctx, value.value, env, since) if value else None)
    if isinstance(value, Clash):
        return value
    if isinstance(value, Variant):
        return functools.reduce(join, [mould_of(ctx, option, env, since) for option in value.options])
    inside = isinstance(value, Dynamic) and value.born > since and not isinstance(value, Closure)
    items = _items(ctx, value, env)
    if isinstance(items, Clash):
        return items
    if items is not None:
        moulds = tuple(mould_of(ctx, item, env, since) for item in items)
        if isinstance(value, tuple) or is_complex(value):
            return Group(type(value) if isinstance(value, tuple) else complex, moulds)
        kind = kind_of(value)
        origins = value.origins | {value.born} if isinstance(value, Record) else frozenset()
        return Group(kind, moulds, origins) if inside else Group(kind, moulds, origins, id(value), value)
    loose = _loose_mould(ctx, value)
    return loose if inside else Fixed(value, loose)


def _loose_mould(ctx: Context, value: Any) -> Number | Choice | Clash:
    """The mould of a value that has no parts, for when another path brings a different one."""
    if isinstance(value, Member):
        return Choice(value.kind, value.options)
    if isinstance(value, enum.Enum) and not isinstance(value, enum.Flag):
        return Choice(type(value), tuple(type(value)))
    if type(value) is str:
        return Choice(str, (value,))
    if is_number(value):
        return numbers.type_of(ctx, value)
    if isinstance(value, View):
        return Clash(
            "is bound to an array under a run-time condition or in a loop",
            "Use the array inside each branch, unroll() the loop, or keep both in one array and index it.",
        )
    return Clash(
        f"is {describe(value)} on one path and something else on another",
        "Use it inside each branch, or make the condition comptime.",
    )


def _items(ctx: Context, value: Any, env: Environment) -> tuple[Any, ...] | Clash | None:
    if isinstance(value, tuple):
        return value
    if is_complex(value):
        return value.real, value.imag
    if isinstance(value, Record):
        ctx.records[value.born] = value
        return env.get(value, value.first_items)
    if not is_struct(type(value)):
        return None
    return tuple(captured_attribute(ctx, value, name) for name in field_names(type(value)))


def join(a: Mould, b: Mould) -> Mould:
    if a is None or b is None or a == b:
        return b if a is None else a
    for wrapper in (Optional, Nullable):
        if isinstance(a, wrapper) or isinstance(b, wrapper):
            return wrapper(join(*(mould.inner if isinstance(mould, wrapper) else mould for mould in (a, b))))
    a, b = (mould.loose if isinstance(mould, Fixed) else mould for mould in (a, b))
    if isinstance(a, Clash) or isinstance(b, Clash) or a == b:
        return b if isinstance(b, Clash) and not isinstance(a, Clash) else a
    if isinstance(a, Choice) and isinstance(b, Choice) and a.kind is b.kind:
        return Choice(a.kind, tuple(dict.fromkeys(a.options + b.options)))
    a, b = (_WEAK_INT if isinstance(side, Choice) and issubclass(side.kind, int) else side for side in (a, b))
    if isinstance(a, Number) and isinstance(b, Number):
        return numbers.join(a, b) or Clash(
            f"is {a.dtype} on one path and {b.dtype} on another",
            f"Cast one of them, with {a.dtype}(...) or {b.dtype}(...).",
        )
    for group, other in ((a, b), (b, a)):
        if isinstance(group, Group) and group.kind in (Vector, complex) and isinstance(other, Number):
            return Group(group.kind, tuple(join(item, other) for item in group.items), group.origins)
    if isinstance(a, Group) and isinstance(b, Group) and a.kind is b.kind and len(a.items) == len(b.items):
        items = tuple(map(join, a.items, b.items))
        clash = next((item for item in items if isinstance(item, Clash)), None)
        if a.identity is not None and a.identity == b.identity:
            return Group(a.kind, items, a.origins, a.identity, a.whole)
        return clash or Group(a.kind, items, a.origins | b.origins)
    if _options(a) and _options(b):
        by_class: dict[Any, Any] = {}
        for option in _options(a) + _options(b):
            by_class[option.kind] = join(by_class.get(option.kind), option)
        clash = next((option for option in by_class.values() if isinstance(option, Clash)), None)
        return clash or Either(tuple(by_class.values()))
    return Clash(
        "has a different type or length on each path that leads here",
        "Give it the same kind of value on every path. A list can grow only in a loop over unroll(...).",
    )


def _options(mould: Mould) -> tuple[Group, ...]:
    if isinstance(mould, Either):
        return mould.options
    return (mould,) if isinstance(mould, Group) and is_struct(mould.kind) else ()


def transform(mould: Mould, change: Callable[[Mould], Mould]) -> Mould:
    """Rebuild a mould, from its leaves up."""
    if isinstance(mould, Group):
        mould = dataclasses.replace(mould, items=tuple(transform(item, change) for item in mould.items))
    elif isinstance(mould, Either):
        mould = functools.reduce(join, [transform(option, change) for option in mould.options])
    elif isinstance(mould, Optional | Nullable):
        mould = type(mould)(transform(mould.inner, change))
    return change(mould)


def groups(mould: Mould) -> Iterator[Group]:
    if isinstance(mould, Optional | Nullable):
        yield from groups(mould.inner)
    elif isinstance(mould, Either):
        for option in mould.options:
            yield from groups(option)
    elif isinstance(mould, Group):
        yield mould
        for item in mould.items:
            yield from groups(item)


def depth(mould: Mould) -> int:
    """How many objects are inside one another."""
    if isinstance(mould, Optional | Nullable):
        return depth(mould.inner)
    if isinstance(mould, Either):
        return max(map(depth, mould.options))
    return 1 + max(map(depth, mould.items), default=0) if isinstance(mould, Group) else 0


def pour(ctx: Context, mould: Mould, name: str, made: list[ir.Var]) -> Any:
    """The value that a mould stands for. Its new variables are added to `made`."""

    def variable(number: Number, name: str) -> Scalar:
        made.append(ir.Var(number.dtype, name=name))
        return Scalar(made[-1], number.weak)

    match mould:
        case Fixed():
            return mould.value
        case Number():
            return variable(mould, name)
        case Choice():
            return Member(mould.kind, mould.options, variable(_WEAK_INT, name))
        case Optional(inner=None):
            return Missing.PENDING
        case Nullable(inner=None):
            return None
        case Optional() | Nullable():
            value = pour(ctx, mould.inner, name, made)
            if isinstance(value, Clash):
                return value
            if isinstance(mould, Nullable):
                return OrNone(value, variable(Number(BOOL), f"has_{name}"))
            return Maybe(value, variable(Number(BOOL), f"{name}_assigned"))
        case Either():
            options = tuple(pour(ctx, option, name, made) for option in mould.options)
            clash = next((option for option in options if isinstance(option, Clash)), None)
            return clash or Variant(options, variable(_WEAK_INT, f"{name}_class"))
        case Group(identity=None):
            labels = part_names(mould.kind) or range(len(mould.items))
            items = [
                pour(ctx, item, f"{name}_{label}", made)
                for item, label in zip(mould.items, labels, strict=True)
            ]
            clash = next((item for item in items if isinstance(item, Clash)), None)
            if clash or issubclass(mould.kind, tuple):
                return clash or rebuild_tuple(mould.kind, items)
            if mould.kind is complex:
                return complex_of(*items)
            record = Record(mould.kind, tuple(items), mould.origins, is_chosen=True)
            for born in record.origins:
                ctx.merged_records.setdefault(born, []).append(record)
            return record
        case Group():
            return mould.whole
    return mould


def fill(ctx: Context, mould: Mould, value: Any, env: Environment) -> Iterator[ir.Value | None]:
    """What a path gives to each of a mould's variables; None where it has nothing for it."""
    absent = isinstance(value, Missing)
    match mould:
        case Number():
            yield None if absent else numbers.lower(ctx, as_numeric(ctx, value), mould.dtype)
        case Choice():
            yield None if absent else numbers.lower(ctx, about_member(ctx, value, mould.options.index), I32)
        case Optional(inner=inner) if inner is not None:
            yield from fill(ctx, inner, value.value if isinstance(value, Maybe) else value, env)
            if not has_clash(inner):
                yield value.assigned.value if isinstance(value, Maybe) else ir.constant(BOOL, not absent)
        case Nullable(inner=inner) if inner is not None:
            absent = absent or value is None
            held = Missing.UNBOUND if absent else value.value if isinstance(value, OrNone) else value
            yield from fill(ctx, inner, held, env)
            if not has_clash(inner):
                yield value.present.value if isinstance(value, OrNone) else ir.constant(BOOL, not absent)
        case Either():
            options = value.options if isinstance(value, Variant) else (value,)
            by_class = {kind_of(option): option for option in options}
            for option in mould.options:
                yield from fill(ctx, option, by_class.get(option.kind, Missing.UNBOUND), env)
            if not has_clash(mould):
                tag = value.tag if isinstance(value, Variant) else ctx.tag(kind_of(value))
                yield None if absent else numbers.lower(ctx, tag, I32)
        case Group(identity=None):
            if mould.kind is complex and not absent and not is_complex(value):
                value = complex_of(value, 0.0)
            repeated = absent or (mould.kind is Vector and not is_vector(value))
            items = (value,) * len(mould.items) if repeated else _items(ctx, value, env)
            assert isinstance(items, tuple)
            for item_mould, item in zip(mould.items, items, strict=True):
                yield from fill(ctx, item_mould, item, env)


def has_clash(mould: Mould) -> bool:
    if isinstance(mould, Nullable):
        return has_clash(mould.inner)
    if isinstance(mould, Either):
        return any(map(has_clash, mould.options))
    if isinstance(mould, Group) and mould.identity is None:
        return any(map(has_clash, mould.items))
    return isinstance(mould, Clash)
