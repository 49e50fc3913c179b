"""What is in an array: its range, its NaNs and infinities, and where it differs from another."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

_RTOL = {2: 1e-2, 4: 1e-4}
"""By the bytes in a float. They leave room for a device to add in another order than NumPy does."""
_CHUNK = 2**16


@dataclass(frozen=True)
class Survey:
    low: Any
    """The least finite value, or 0 if there is none."""
    high: Any
    nans: int = 0
    infinities: int = 0

    @classmethod
    def of(cls, values: np.ndarray) -> Survey:
        if not values.size:
            return cls(0, 0)
        low, high = values.min(), values.max()
        if np.isfinite(low) and np.isfinite(high):
            return cls(low, high)
        nans, infinities = np.count_nonzero(np.isnan(values)), np.count_nonzero(np.isinf(values))
        if nans + infinities == values.size:
            low = high = 0
        else:
            finite = values[np.isfinite(values)] if infinities else values
            low, high = np.fmin.reduce(finite, axis=None), np.fmax.reduce(finite, axis=None)
        return cls(low, high, int(nans), int(infinities))


@dataclass(frozen=True, eq=False)
class Comparison:
    expected: np.ndarray
    wrong: np.ndarray
    """True where the arrays differ."""
    count: int
    first: tuple[int, ...]
    tolerance: str

    @classmethod
    def of(
        cls, values: np.ndarray, expected: np.ndarray, rtol: float | None, atol: float | None
    ) -> Comparison:
        if expected.ndim and expected.shape != values.shape:
            raise ValueError(f"expected has shape {expected.shape}, but the array has shape {values.shape}")
        floats = [array.itemsize for array in (values, expected) if array.dtype.kind == "f"]
        exact = values.dtype.kind != "f" and rtol is None and atol is None
        if rtol is None:
            rtol = _RTOL.get(min(floats), 1e-9) if floats else 0
        if atol is None and not exact:
            reach = Survey.of(expected)
            atol = rtol / 10 * min(1, max(abs(float(reach.low)), abs(float(reach.high))) or 1)
        expected = np.broadcast_to(expected, values.shape)
        wrong = np.asarray(values != expected, order="C")
        if not exact:
            flat, got, wanted = wrong.reshape(-1), values.reshape(-1), expected.reshape(-1)
            for part in (slice(start, start + _CHUNK) for start in range(0, flat.size, _CHUNK)):
                if flat[part].any():
                    with np.errstate(all="ignore"):
                        flat[part] = ~np.isclose(got[part], wanted[part], rtol, atol or 0, equal_nan=True)
        count = int(np.count_nonzero(wrong))
        first = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape))) if count else ()
        return cls(expected, wrong, count, first, "" if exact else f"rtol {rtol:.2g}, atol {atol:.2g}")


def binned(ufunc: np.ufunc, values: np.ndarray, bins: tuple[int, ...]) -> np.ndarray:
    """Reduce each of the first axes to at most so many bins, so that no element is passed over."""
    for axis, most in reversed(list(enumerate(bins))):
        length = values.shape[axis]
        if length > most:
            values = ufunc.reduceat(values, np.arange(most) * length // most, axis=axis)
    return values


def digits(value: Any, precision: int = 5) -> str:
    """A value as short text. Integers and small whole floats are exact."""
    if not isinstance(value, float | np.floating):
        return str(value)
    number = float(value)
    text = f"{number:.0f}" if abs(number) < 1e8 and number.is_integer() else f"{number:.{precision}g}"
    return text.replace("nan", "NaN").replace("inf", "∞")
