"""Data for exercises."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from cubenb.learn.cases import Budget
from cubenb.limits import Limits

Rng = np.random.Generator
ONE_WRITE = Budget(writes=1)
"""Without it, a unit could run the whole of an ordinary loop by itself."""


def numbers(
    rng: Rng, shape: int | tuple[int, ...], low: int = -9, high: int = 9, dtype: str = "f4"
) -> np.ndarray:
    """Whole numbers from `low` to `high`: easy to follow by eye, and their sums are exact in any order."""
    return rng.integers(low, high, shape, endpoint=True).astype(dtype)


def blocks(x: np.ndarray, length: int) -> list[np.ndarray]:
    """Consecutive pieces, of which the last may be short."""
    return np.split(x, range(length, len(x), length))


def with_planes_of(width: int) -> Limits:
    return replace(Limits.preset("nvidia"), plane_size_min=width, plane_size_max=width)
