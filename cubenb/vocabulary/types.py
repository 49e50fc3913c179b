"""The types that kernels name in annotations and casts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVarTuple

import numpy as np

f16 = np.float16
f32 = np.float32
f64 = np.float64
i8 = np.int8
i16 = np.int16
i32 = np.int32
i64 = np.int64
u8 = np.uint8
u16 = np.uint16
u32 = np.uint32
u64 = np.uint64

_Parts = TypeVarTuple("_Parts")

MAX_VECTOR_WIDTH = 16


@dataclass(frozen=True)
class VectorType:
    """What `Vector[f32, 4]` gives. Call it with one value for every lane, or one for all."""

    dtype: Any
    width: int

    def __post_init__(self) -> None:
        if not (isinstance(self.width, int | np.integer) and 1 <= self.width <= MAX_VECTOR_WIDTH):
            raise TypeError(f"a Vector has 1 to {MAX_VECTOR_WIDTH} lanes, not {self.width!r}")

    def __call__(self, *lanes: Any) -> np.ndarray:
        return np.full(self.width, np.squeeze(lanes or 0), self.dtype)


@dataclass(frozen=True)
class TensorType:
    """What `Tensor[f32, 2]` gives. `dtype` is a scalar type, a `VectorType` or bare `Vector`."""

    dtype: Any
    ndim: int = 1


@dataclass(frozen=True)
class SequenceType:
    """What `Sequence[Tensor[u32]]` gives."""

    item: Any


@dataclass(frozen=True)
class ComptimeType:
    """What `Comptime[int]` gives."""

    value: Any


class Vector:
    """`Vector[f32, 4]`: 1 to 16 lanes, on which operators and math act lane by lane."""

    def __class_getitem__(cls, parameters: tuple[Any, int]) -> VectorType:
        if not isinstance(parameters, tuple) or len(parameters) != 2:
            raise TypeError("a Vector takes a type and a width, as in Vector[f32, 4]")
        return VectorType(*parameters)


class Tensor(Generic[*_Parts]):
    """An array in device memory: `Tensor[f32]` has one axis, `Tensor[f32, 2]` two, `Tensor` any number."""

    __slots__ = ()

    def __class_getitem__(cls, parameters: Any) -> TensorType:
        return TensorType(*parameters) if isinstance(parameters, tuple) else TensorType(parameters)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...
        def __getitem__(self, index: Any) -> Any: ...
        def __setitem__(self, index: Any, value: Any) -> None: ...
        def __iter__(self) -> Iterator[Any]: ...
        def __len__(self) -> int: ...


class Sequence:
    """`Sequence[Tensor[u32]]`: a list argument, whose length is comptime."""

    def __class_getitem__(cls, item: Any) -> SequenceType:
        return SequenceType(item)


class Comptime:
    """`Comptime[int]`: an argument that is baked into the shader. Any hashable value will do."""

    def __class_getitem__(cls, value: Any) -> ComptimeType:
        return ComptimeType(value)
