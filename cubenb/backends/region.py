"""Which part of a buffer a tensor covers."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

Shape = tuple[int, ...]


def c_strides(shape: Shape) -> Shape:
    """The strides of a C-contiguous array."""
    strides, step = [], 1
    for extent in reversed(shape):
        strides.append(step)
        step *= extent or 1
    return tuple(reversed(strides))


class Region:
    """A strided set of a buffer's scalars. Strides and offset count scalars, and lanes are a last axis."""

    __slots__ = ("contiguous", "dtype", "offset", "shape", "size", "strides")

    def __init__(self, dtype: np.dtype, shape: Shape, strides: Shape | None = None, offset: int = 0) -> None:
        self.dtype = dtype
        self.shape = shape
        self.size = math.prod(shape)
        self.offset = offset if self.size else 0
        self.strides = c_strides(shape)
        self.contiguous = True
        if strides is not None and strides != self.strides and self.size:
            if any(n > 1 and a != b for n, a, b in zip(shape, strides, self.strides, strict=True)):
                self.strides, self.contiguous = strides, False

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def bounds(self) -> tuple[int, int]:
        """The first scalar covered, and one past the last."""
        if self.contiguous:
            return self.offset, self.offset + self.size
        reach = [(extent - 1) * stride for extent, stride in zip(self.shape, self.strides, strict=True)]
        return self.offset + sum(r for r in reach if r < 0), self.offset + sum(r for r in reach if r > 0) + 1

    def view(self, scalars: np.ndarray, start: int = 0) -> np.ndarray:
        """This region of a flat array that has one entry, of any type, for each scalar from `start` on."""
        size = scalars.itemsize
        strides = [stride * size for stride in self.strides]
        return np.ndarray(self.shape, scalars.dtype, scalars, (self.offset - start) * size, strides)

    def runs(self) -> list[tuple[int, int]]:
        """The fewest (extent, stride) axes that visit the same scalars in the same order."""
        runs: list[tuple[int, int]] = []
        for extent, stride in zip(self.shape, self.strides, strict=True):
            if runs and runs[-1][1] == extent * stride:
                runs[-1] = runs[-1][0] * extent, stride
            elif extent > 1:
                runs.append((extent, stride))
        return runs

    def indexed(self, index: list[Any]) -> Region:
        """What NumPy's basic indexing gives, for integers, slices and None. Axes left over stay whole."""
        shape, strides, offset, axis = [], [], self.offset, 0
        for part in index:
            if part is None:
                shape.append(1)
                strides.append(0)
                continue
            extent, stride = self.shape[axis], self.strides[axis]
            if type(part) is slice:
                picked = range(extent)[part]
                shape.append(len(picked))
                strides.append(stride * picked.step if len(picked) > 1 else stride)
                offset += stride * picked.start
            elif -extent <= part < extent:
                offset += stride * (operator.index(part) % extent)
            else:
                raise IndexError(f"index {part} is out of bounds for axis {axis} with size {extent}")
            axis += 1
        return Region(self.dtype, (*shape, *self.shape[axis:]), (*strides, *self.strides[axis:]), offset)

    def transposed(self, axes: Shape) -> Region:
        shape, strides = (tuple(values[axis] for axis in axes) for values in (self.shape, self.strides))
        return Region(self.dtype, shape, strides, self.offset)

    def reshaped(self, shape: Shape) -> Region | None:
        """The same scalars in the same order under a shape of equal size, or None if no strides do that."""
        if self.contiguous:
            return Region(self.dtype, shape, None, self.offset)
        runs, strides, left, stride = self.runs(), [], 1, 0
        for extent in reversed(shape):
            if left == 1 and extent > 1:
                left, stride = runs.pop()
            if left % extent:
                return None
            strides.append(stride)
            left, stride = left // extent, stride * extent
        return Region(self.dtype, shape, tuple(reversed(strides)), self.offset)
