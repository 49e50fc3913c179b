"""The grid, a chunk of its cubes, and the units of a chunk that are running.

A kernel's value is held for a whole chunk, as NumPy data that broadcasts to (cubes, units). One that all
units share is a scalar, one that a cube shares is a column, and one that is alike in every cube is a row.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cubenb.compiler.wgsl.shader import unflatten
from cubenb.errors import Triple

Data = Any
"""A NumPy scalar, or an array with two axes that broadcasts to (cubes, units). It never changes in place."""

MIN_BITWISE_BLEND = 2048
"""From this many units on, masking bits is several times faster than `np.where`."""


def alike_in_cubes(data: Data) -> bool:
    return data is None or data.ndim == 0 or len(data) == 1


def at(data: Data, row: int, column: int) -> Any:
    """One unit's value."""
    return data[row % data.shape[0], column % data.shape[1]] if data.ndim else data[()]


@dataclass(frozen=True)
class Grid:
    cube_count: Triple
    cube_dim: Triple
    plane_dim: int

    @cached_property
    def cubes(self) -> int:
        return math.prod(self.cube_count)

    @cached_property
    def units(self) -> int:
        """In one cube."""
        return math.prod(self.cube_dim)

    @cached_property
    def planes(self) -> int:
        """In one cube."""
        return -(-self.units // self.plane_dim)

    def locate(self, cube: int, unit: int) -> tuple[Triple, Triple]:
        """The (x, y, z) positions of a unit and its cube, in the order that a `KernelFault` takes them."""
        return unflatten(int(unit), self.cube_dim), unflatten(int(cube), self.cube_count)

    def by_plane(self, data: Data, fill: Any) -> np.ndarray:
        """The data with axes (cube, plane, lane), and `fill` in the lanes that a partial plane lacks."""
        rows = len(data) if data.ndim else 1
        width = self.planes * self.plane_dim
        if data.shape != (rows, width):
            padded = np.empty((rows, width), data.dtype)
            padded[:, : self.units] = data
            padded[:, self.units :] = fill
            data = padded
        return data.reshape(rows, self.planes, self.plane_dim)


class Chunk:
    """Consecutive cubes that run together."""

    def __init__(self, grid: Grid, first: int, cubes: int) -> None:
        self.grid = grid
        self.first = first
        self.cubes = cubes
        self.everyone = Active((cubes, grid.units), None, cubes * grid.units)
        self.rows = np.arange(cubes)[:, None]

    def locate(self, row: int, column: int) -> tuple[Triple, Triple]:
        return self.grid.locate(self.first + row, column)

    def position(self, name: str) -> Data:
        """The value of one of `vocabulary.positions`, held as narrowly as it can be."""
        family, axis = (name[:-2], "XYZ".index(name[-1])) if name[-2] == "_" else (name, None)
        grid = self.grid
        match family:
            case "UNIT_POS":
                return _coordinate(np.arange(grid.units)[None, :], grid.cube_dim, axis)
            case "CUBE_POS":
                return _coordinate(self.first + self.rows, grid.cube_count, axis)
            case "CUBE_COUNT":
                return np.int32(grid.cubes if axis is None else grid.cube_count[axis])
            case "PLANE_DIM":
                return np.int32(grid.plane_dim)
            case "PLANE_POS":
                return self.position("UNIT_POS") // grid.plane_dim
            case "UNIT_POS_PLANE":
                return self.position("UNIT_POS") % grid.plane_dim
        if grid.cubes * grid.units == grid.cube_count[0] * grid.cube_dim[0] and not axis:
            start = self.first * grid.units
            flat = np.arange(start, start + self.everyone.count, dtype=np.int32)
            return flat.reshape(self.everyone.shape) if len(flat) > 1 else flat[0]
        of_cube = of_unit = np.int32(0)
        pitch = 1
        for along in range(3) if axis is None else [axis]:
            letter = "XYZ"[along]
            of_cube = of_cube + self.position(f"CUBE_POS_{letter}") * (grid.cube_dim[along] * pitch)
            of_unit = of_unit + self.position(f"UNIT_POS_{letter}") * pitch
            pitch *= grid.cube_dim[along] * grid.cube_count[along]
        return of_cube + of_unit


def _coordinate(flat: np.ndarray, extent: Triple, axis: int | None) -> Data:
    if axis is not None:
        if extent[axis] == 1:
            return np.int32(0)
        flat = flat // math.prod(extent[:axis]) % extent[axis]
    return flat.astype(np.int32) if flat.size > 1 else np.int32(flat.item())


class Active:
    """Some units of a chunk, at least one. None stands for no units."""

    def __init__(self, shape: tuple[int, int], mask: Data | None, count: int) -> None:
        self.shape = shape
        self.mask = mask
        """None if this is the whole chunk."""
        self.count = count

    def where(self, condition: Data) -> Active | None:
        """Those for which the condition holds: this very object if that is all of them."""
        if not condition.ndim:
            return self if condition else None
        mask = condition if self.mask is None else self.mask & condition
        count = int(np.count_nonzero(mask)) * (self.shape[0] * self.shape[1] // mask.size)
        if count == self.count:
            return self
        return Active(self.shape, mask, count) if count else None

    def without(self, others: Active | None) -> Active | None:
        """The rest, once some of these units are taken away."""
        if others is None:
            return self
        if others.count == self.count:
            return None
        mask = ~others.mask if self.mask is None else self.mask > others.mask  # type: ignore[operator]
        return Active(self.shape, mask, self.count - others.count)

    def plus(self, others: Active | None) -> Active:
        """These and some other units."""
        if others is None:
            return self
        count = self.count + others.count
        whole = count == self.shape[0] * self.shape[1]
        return Active(self.shape, None if whole else self.mask | others.mask, count)  # type: ignore[operator]

    @property
    def flags(self) -> Data:
        """Whether each unit is active."""
        return np.True_ if self.mask is None else self.mask

    def blend(self, ours: Data, theirs: Data) -> Data:
        """One value for these units, and another for the rest."""
        if ours.itemsize != 4 or self.flags.size < MIN_BITWISE_BLEND:
            return np.where(self.flags, ours, theirs)
        rest = theirs.view(np.int32)
        return ((ours.view(np.int32) ^ rest) & self._bits ^ rest).view(ours.dtype)

    @cached_property
    def _bits(self) -> Data:
        return -self.flags.astype(np.int32)

    @cached_property
    def first_cube(self) -> Active:
        """The units of one cube, to stand for all when the mask is alike in every cube."""
        return Active((1, self.shape[1]), self.mask, self.count // self.shape[0])

    @cached_property
    def places(self) -> np.ndarray:
        """Each unit's flat place in the chunk, in rising order."""
        if self.mask is None:
            return np.arange(self.count)
        return np.flatnonzero(np.broadcast_to(self.mask, self.shape))

    @cached_property
    def _rows(self) -> np.ndarray:
        return self.places // self.shape[1]

    @cached_property
    def _columns(self) -> np.ndarray:
        return self.places - self._rows * self.shape[1]

    def unit(self, number: int = 0) -> tuple[int, int]:
        """The row and column of one of the units, counted in the order of `places`."""
        return divmod(int(self.places[number]), self.shape[1])

    def pick(self, data: Data) -> np.ndarray:
        """The value of each unit, in the order of `places`."""
        if data.shape == self.shape:
            return data.reshape(-1) if self.mask is None else data.take(self.places)
        if data.size == 1:
            return np.full(self.count, data.reshape(()))
        if self.mask is None:
            return data.repeat(self.count // data.size, axis=0 if len(data) == 1 else 1).reshape(-1)
        return data.take(self._columns if len(data) == 1 else self._rows)

    def spread(self, picked: np.ndarray) -> Data:
        """The reverse of `pick`, with zero for the other units."""
        if self.mask is None:
            return picked.reshape(self.shape)
        data = np.zeros(self.shape, picked.dtype)
        data.reshape(-1)[self.places] = picked
        return data
