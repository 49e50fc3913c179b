"""The scalar types that tensors hold and kernels compute with."""

from __future__ import annotations

from typing import Any

import numpy as np


class DType:
    """A scalar type. There is one object for each, so `is` compares them."""

    __slots__ = ("bits", "high", "kind", "low", "name", "numpy")

    def __init__(self, name: str, numpy: type) -> None:
        self.name = name
        self.numpy: np.dtype[Any] = np.dtype(numpy)
        self.kind: str = self.numpy.kind
        """NumPy's letter: b, i, u or f."""
        self.bits = self.numpy.itemsize * 8
        self.low: int = np.iinfo(self.numpy.name).min if self.is_integer else 0
        self.high: int = np.iinfo(self.numpy.name).max if self.is_integer else 1

    @property
    def is_integer(self) -> bool:
        return self.kind in "iu"

    @property
    def loaded(self) -> DType:
        """The type of an element once read: 8- and 16-bit integers load as i32."""
        return I32 if self.bits < 32 and self.is_integer else self

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> str:
        return self.name.upper()


BOOL = DType("bool", np.bool_)
I8 = DType("i8", np.int8)
U8 = DType("u8", np.uint8)
I16 = DType("i16", np.int16)
U16 = DType("u16", np.uint16)
I32 = DType("i32", np.int32)
U32 = DType("u32", np.uint32)
I64 = DType("i64", np.int64)
U64 = DType("u64", np.uint64)
F16 = DType("f16", np.float16)
F32 = DType("f32", np.float32)
F64 = DType("f64", np.float64)

ALL = (BOOL, I8, U8, I16, U16, I32, U32, I64, U64, F16, F32, F64)
BY_NUMPY: dict[np.dtype[Any], DType] = {dtype.numpy: dtype for dtype in ALL}
