"""What a kernel is specialised on: its arguments' kinds, the cube, and the device's abilities.

A launch's arguments are flattened, depth first, into *leaves*: the tensors and run-time scalars. Comptime
values are no leaves. The IR names a leaf by its place in that order.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cubenb.dtypes import DType
from cubenb.errors import Triple

MAX_EXTENT = 2**31 - 2**24
"""The most elements in a tensor. The margin lets the compiler prove that `len(t) + 255` doesn't wrap."""

DEFAULT_LOOP_LIMIT = 2**25
"""How many passes of `while` loops a unit may make."""

FOR_PASSES_PER_WHILE_PASS = 16
"""`for` loops, which always end, get this many times the loop limit."""

FEATURES = frozenset({"f16", "f64", "i64", "planes", "plane-barrier", "atomic-f32", "atomic-i64"})
"""All that a device may lack. `i64` covers u64; `atomic-f32` only makes `atomic_add` faster."""


class TensorSpec(NamedTuple):
    """A tensor argument. Its layout counts elements, which are vectors if `width` is set."""

    dtype: DType
    ndim: int
    buffer: int
    """Which of the launch's distinct buffers holds it, numbered by first appearance."""
    dense: bool = True
    """Whether it is C-contiguous from the start of its buffer."""
    width: int | None = None


class ScalarSpec(NamedTuple):
    """A run-time number. A weak one is a Python int (I32) or float (F32) with no annotation."""

    dtype: DType
    weak: bool = False


class GroupSpec(NamedTuple):
    """A `list`, `tuple`, named tuple or dataclass (`kind` is the class), or a vector (its `VectorType`)."""

    kind: Any
    items: tuple[Spec, ...]


@dataclass(frozen=True)
class ComptimeSpec:
    """A value baked into the shader. Equal values that compile differently, like 1 and 1.0, stay apart."""

    value: Any = field(compare=False)
    key: Hashable = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "key", comptime_key(self.value))


def comptime_key(value: Any) -> Any:
    """Equal for two values only if a kernel can't tell them apart."""
    if isinstance(value, tuple):
        return type(value), *map(comptime_key, value)
    if type(value) is int:
        return value
    return type(value), value, repr(value)


Spec = TensorSpec | ScalarSpec | GroupSpec | ComptimeSpec


@dataclass(frozen=True)
class Target:
    """What the compiler needs to know of a device."""

    features: frozenset[str] = FEATURES
    plane_size_min: int = 32
    plane_size_max: int = 32
    immediate_bytes: int = 0
    """Launch inputs up to this size travel as immediates, larger ones in a uniform buffer."""
    cuts_loops: bool = False
    """Whether the driver silently ends long loops, which the shader must then detect."""


@dataclass(frozen=True)
class Signature:
    """One variant of a kernel: a spec for each parameter in order, and how it is launched."""

    arguments: tuple[Spec, ...]
    cube_dim: Triple
    target: Target = Target()
    loop_limit: int = DEFAULT_LOOP_LIMIT
