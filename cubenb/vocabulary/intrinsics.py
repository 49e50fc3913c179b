"""Functions that the compiler implements: memory, barriers, atomics and planes."""

# mypy: disable-error-code="empty-body"
from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

import numpy as np

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


def kernel_only(declaration: F) -> F:
    """Keep a function's signature and help, and refuse calls from ordinary Python."""

    @functools.wraps(declaration)
    def refuse(*args: Any, **kwargs: Any) -> Any:
        raise TypeError(
            f"{declaration.__name__}() works only inside a kernel; launch one with kernel[1, 1](...)"
        )

    return cast(F, refuse)


def comptime(value: T) -> T:
    """Run the expression as ordinary Python when the kernel is compiled."""
    return value


def unroll(values: Iterable[T]) -> Iterable[T]:
    """Repeat the loop's body for each value at compile time, so that the loop variable is comptime."""
    return values


def bitcast(x: Any, dtype: Any) -> Any:
    """The bits of `x`, read as another type of the same width."""
    return np.asarray(x).view(dtype)[()]


def local_array(shape: Any, dtype: Any) -> Any:
    """A fresh array of zeros, private to this unit. The shape is comptime."""
    return np.zeros(shape, dtype)


@kernel_only
def shared_array(shape: Any, dtype: Any) -> Any:
    """An array that the units of a cube share. The shape is comptime."""


@kernel_only
def sync_cube() -> None:
    """Wait for every unit of the cube, and see what they wrote to shared and global memory."""


@kernel_only
def sync_plane() -> None:
    """Wait for every unit of the plane, and see what they wrote."""


@kernel_only
def uniform_load(shared: Any, index: Any) -> Any:
    """Synchronise the cube and read one shared element, whose value may then guard a barrier."""


@kernel_only
def atomic_add(t: Any, index: Any, value: Any) -> Any:
    """Add `value` to `t[index]` in one step, and give the old value."""


@kernel_only
def atomic_sub(t: Any, index: Any, value: Any) -> Any:
    """Subtract `value` from `t[index]` in one step, and give the old value."""


@kernel_only
def atomic_min(t: Any, index: Any, value: Any) -> Any:
    """Lower `t[index]` to `value` in one step, and give the old value."""


@kernel_only
def atomic_max(t: Any, index: Any, value: Any) -> Any:
    """Raise `t[index]` to `value` in one step, and give the old value."""


@kernel_only
def atomic_exchange(t: Any, index: Any, value: Any) -> Any:
    """Replace `t[index]` with `value` in one step, and give the old value."""


@kernel_only
def atomic_store(t: Any, index: Any, value: Any) -> Any:
    """Write `value` to `t[index]` in one step, and give the old value."""


@kernel_only
def atomic_and(t: Any, index: Any, value: Any) -> Any:
    """`t[index] &= value` in one step, and give the old value."""


@kernel_only
def atomic_or(t: Any, index: Any, value: Any) -> Any:
    """`t[index] |= value` in one step, and give the old value."""


@kernel_only
def atomic_xor(t: Any, index: Any, value: Any) -> Any:
    """`t[index] ^= value` in one step, and give the old value."""


@kernel_only
def atomic_load(t: Any, index: Any) -> Any:
    """Read `t[index]` while other units may be changing it atomically."""


@kernel_only
def atomic_compare_exchange(t: Any, index: Any, expected: Any, value: Any) -> Any:
    """Write `value` to `t[index]` if it holds the bits of `expected`, and give the old value."""


@kernel_only
def plane_sum(value: Any) -> Any:
    """The sum of `value` over the plane's active units."""


@kernel_only
def plane_prod(value: Any) -> Any:
    """The product of `value` over the plane's active units."""


@kernel_only
def plane_min(value: Any) -> Any:
    """The least `value` over the plane's active units."""


@kernel_only
def plane_max(value: Any) -> Any:
    """The greatest `value` over the plane's active units."""


@kernel_only
def plane_all(condition: Any) -> Any:
    """Whether `condition` holds for every active unit of the plane."""


@kernel_only
def plane_any(condition: Any) -> Any:
    """Whether `condition` holds for some active unit of the plane."""


@kernel_only
def plane_elect() -> Any:
    """True for the plane's first active unit only."""


@kernel_only
def plane_ballot(condition: Any) -> Any:
    """A `Vector[u32, 4]` with a bit set for each active lane where `condition` holds."""


@kernel_only
def plane_broadcast(value: Any, lane: int) -> Any:
    """The `value` of the unit in a comptime `lane`."""


@kernel_only
def plane_shuffle(value: Any, lane: Any) -> Any:
    """The `value` of the unit in `lane`; the unit's own if the plane has no such lane."""


@kernel_only
def plane_shuffle_xor(value: Any, mask: Any) -> Any:
    """The `value` of lane `UNIT_POS_PLANE ^ mask`; the unit's own if the plane has no such lane."""


@kernel_only
def plane_shuffle_up(value: Any, delta: Any) -> Any:
    """The `value` of lane `UNIT_POS_PLANE - delta`; the unit's own if the plane has no such lane."""


@kernel_only
def plane_shuffle_down(value: Any, delta: Any) -> Any:
    """The `value` of lane `UNIT_POS_PLANE + delta`; the unit's own if the plane has no such lane."""


@kernel_only
def plane_inclusive_sum(value: Any) -> Any:
    """The sum of `value` over the active lanes up to and including this one."""


@kernel_only
def plane_exclusive_sum(value: Any) -> Any:
    """The sum of `value` over the active lanes before this one."""


@kernel_only
def plane_inclusive_prod(value: Any) -> Any:
    """The product of `value` over the active lanes up to and including this one."""


@kernel_only
def plane_exclusive_prod(value: Any) -> Any:
    """The product of `value` over the active lanes before this one."""
