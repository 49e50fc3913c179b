"""What every operation does with its arguments before it launches anything."""

from __future__ import annotations

from typing import Any

import numpy as np

from cubenb.dtypes import BY_NUMPY
from cubenb.errors import CompilationError
from cubenb.runtime.clients import Client
from cubenb.runtime.hostdata import checked_dtype
from cubenb.runtime.tensor import Tensor, tensor

LANES = 4
"""Sixteen bytes of 32-bit numbers are the widest load that GPUs have."""
BUSY_UNITS = 2**18
"""About as many units as the largest cards run at once."""


def as_tensor(data: Any, client: Client | None = None) -> Tensor:
    if not isinstance(data, Tensor):
        return tensor(data, client=client)
    if data.width:
        raise TypeError(f"cubenb.ops takes tensors of numbers, not {data!r}: leave out .vectorized()")
    return data


def in_vectors(*tensors: Tensor) -> list[Tensor]:
    """Views whose elements are vectors of `LANES`, or of one lane unless every layout allows that."""
    if not any(one.shape[-1] % LANES for one in tensors):
        try:
            return [one.vectorized(LANES) for one in tensors]
        except ValueError:
            pass
    return [one.vectorized(1) for one in tensors]


def working_type(dtype: np.dtype) -> Any:
    """What arithmetic on a dtype is done in: itself, or its 32-bit kin if it is narrower."""
    return dtype.type if dtype.itemsize >= 4 else np.float32 if dtype.kind == "f" else np.int32


def ends_of(dtype: Any) -> tuple[Any, Any]:
    """The least and the greatest value."""
    return (-np.inf, np.inf) if np.dtype(dtype).kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def total_type(x: Tensor, dtype: Any) -> np.dtype:
    """The dtype of a sum. As in NumPy, integers are summed in 64 bits unless `dtype` says otherwise."""
    if dtype is not None:
        if (asked := checked_dtype(dtype, "a sum")).kind == "b":
            raise TypeError("a sum can't have dtype bool: to see if any element is true, use ops.max")
        return asked
    if x.dtype.kind == "f":
        return x.dtype
    if "i64" not in x.client.features:
        raise CompilationError(
            f"a sum of {BY_NUMPY[x.dtype]} has 64 bits, as in NumPy, and this device has no such integers",
            fix='Pass dtype="i4" or dtype="u4" if the total fits, or dtype="f4".',
        )
    return np.dtype("u8" if x.dtype.kind == "u" else "i8")


def cube_size(client: Client, wanted: int = 256) -> int:
    """The largest power of two, up to `wanted`, that a cube can be."""
    return 1 << min(wanted, client.limits.max_units_per_cube, client.limits.max_cube_dim[0]).bit_length() - 1


def power_of_two(least: int) -> int:
    return 1 << max(least - 1, 0).bit_length()


def divide_up(count: int, size: int) -> int:
    return -(-count // size)
