"""Turning what users have into NumPy arrays of the types that tensors hold."""

from __future__ import annotations

import operator
import sys
from typing import Any

import numpy as np

from cubenb.dtypes import BY_NUMPY, DType

_PYTHON_DATA = (list, tuple, range, bool, int, float)
_WEAK_DEFAULTS = {"b": np.dtype("?"), "i": np.dtype("i4"), "u": np.dtype("i4"), "f": np.dtype("f4")}


def checked_dtype(dtype: Any, what: str = "a tensor") -> np.dtype:
    """A supported dtype in the machine's byte order."""
    try:
        found = dtype.numpy if isinstance(dtype, DType) else np.dtype(dtype)
    except TypeError:
        raise TypeError(f'{dtype!r} is no dtype: use NumPy\'s names, such as "f4" or np.float32') from None
    if found in BY_NUMPY:
        return found
    if found.kind in "iuf" and (swapped := found.newbyteorder("=")) in BY_NUMPY:
        return swapped
    fix = (
        f"pass z[..., None].view(np.float{found.itemsize * 4}), and read complex(z[i, 0], z[i, 1])"
        if found.kind == "c"
        else "convert it, as with .astype(np.float32)"
    )
    raise TypeError(f"{what} can't have dtype {found}: tensors hold bools, integers and floats, so {fix}")


def checked_shape(shape: Any) -> tuple[int, ...]:
    try:
        extents = tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
    except TypeError:
        raise TypeError(f"a shape is an integer or a tuple of integers, not {shape!r}") from None
    return extents


def is_array_like(value: Any) -> bool:
    return not isinstance(value, type) and (hasattr(value, "__array__") or hasattr(value, "__dlpack__"))


def from_array_like(value: Any, what: str) -> np.ndarray:
    """A plain array, without a copy where there can be none."""
    if type(value) is np.ndarray:
        return value
    if "numpy.ma" in sys.modules and isinstance(value, np.ma.MaskedArray):
        raise TypeError(f"{what} is a masked array, and a kernel would ignore its mask: pass .filled(value)")
    if hasattr(value, "__array__") or not hasattr(value, "__dlpack__"):
        return np.asarray(value)
    if value.__dlpack_device__()[0] != 1:
        raise TypeError(f"{what} is in another library's device memory: copy it to the CPU first")
    return np.from_dlpack(value)


def _is_python_data(data: Any) -> bool:
    """Whether it is numbers with no dtype of their own, as opposed to arrays or a list of them."""
    while isinstance(data, list | tuple) and data:
        data = data[0]
    return isinstance(data, _PYTHON_DATA) and not isinstance(data, np.generic)


def _from_python(data: Any, dtype: np.dtype | None) -> np.ndarray:
    wide = np.asarray(data)
    if wide.dtype.kind == "O" and all(isinstance(item, int) for item in wide.flat):
        raise OverflowError("an integer in the data doesn't fit 64 bits")
    checked_dtype(wide.dtype, "the data")
    dtype = _WEAK_DEFAULTS[wide.dtype.kind] if dtype is None else dtype
    try:
        with np.errstate(over="raise"):
            return np.array(data, dtype)
    except (OverflowError, FloatingPointError):
        raise OverflowError(f"a value in the data doesn't fit {dtype}: give a wider dtype") from None


def as_new_contents(data: Any, dtype: Any) -> np.ndarray:
    """What `cb.tensor` uploads. Arrays keep their type unless one is given."""
    wanted = None if dtype is None else checked_dtype(dtype)
    if _is_python_data(data):
        return _from_python(data, wanted)
    array = from_array_like(data, "the data")
    if array.dtype.kind == "c":
        checked_dtype(array.dtype)
    return array.astype(checked_dtype(array.dtype) if wanted is None else wanted, copy=False)


def as_replacement(data: Any, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    """What `Tensor.write` uploads: broadcast, and converted only if that changes no value."""
    if type(data) is np.ndarray and data.dtype == dtype and data.shape == shape:
        return data
    if _is_python_data(data) and (dtype.kind == "f" or np.asarray(data).dtype.kind != "f"):
        converted = _from_python(data, dtype)
    else:
        array = from_array_like(data, "the data")
        checked_dtype(array.dtype, "the data")
        with np.errstate(all="ignore"):
            converted = array.astype(dtype, copy=False)
        if not np.can_cast(array.dtype, dtype, "equiv") and not np.array_equal(
            array, converted, equal_nan=True
        ):
            raise TypeError(
                f"writing this {array.dtype} data to a {dtype} tensor would change its values: "
                f"if that is intended, convert it first with .astype(np.{dtype})"
            )
    try:
        return np.broadcast_to(converted, shape)
    except ValueError:
        raise ValueError(f"data of shape {converted.shape} doesn't fit a tensor of shape {shape}") from None
