"""A launch's grid, one of its cubes, and the positions of one unit."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from markupsafe import Markup

from cubenb.compiler.wgsl.shader import unflatten
from cubenb.errors import Triple
from cubenb.notebook.rendering import counted, extent, table
from cubenb.notebook.views.base import View, whole_number

MAX_UNITS = 2048
"""How many of a cube's units are drawn. It is twice what any known device allows."""


class Block(NamedTuple):
    """A square of the grid's picture: one cube, or a run of them along x and y."""

    x: range
    y: range
    surplus: str
    """Which of its units are beyond the problem: `all`, `some`, or nothing."""
    chosen: bool

    @property
    def title(self) -> str:
        return " and ".join(
            f"{axis} {run[0]:,}" + (f" to {run[-1]:,}" if len(run) > 1 else "")
            for axis, run in (("x", self.x), ("y", self.y))
        )


@dataclass(frozen=True, repr=False)
class GeometryView(View):
    cube_count: Triple
    cube_dim: Triple
    plane_dim: int
    problem: Triple | None = None
    """How many elements there are along x, y and z, if that is known."""
    array: str = "data"
    cube: Triple = (0, 0, 0)
    unit: int = 0
    zoom: int = 0
    """How many steps closer than the whole grid. The picture stays on the chosen cube."""

    template = "geometry.html"

    def on_unit(self, value: str) -> View:
        return self.but(unit=whole_number(value, 0, self.units_per_cube - 1))

    def on_cube(self, value: str) -> View:
        cube = unflatten(whole_number(value, 0, self.cubes - 1), self.cube_count)
        return self.but(cube=cube, zoom=len(self._levels) - 1)

    def on_block(self, value: str) -> View:
        x, y = map(int, value.split())
        return self.but(cube=(x, y, self.cube[2]), zoom=min(self.zoom + 1, len(self._levels) - 1))

    def on_layer(self, value: str) -> View:
        return self.but(cube=(*self.cube[:2], whole_number(value, 0, self.cube_count[2] - 1)))

    def on_out(self, _: str) -> View:
        return self.but(zoom=max(0, self.zoom - 1))

    @property
    def cubes(self) -> int:
        return math.prod(self.cube_count)

    @property
    def units_per_cube(self) -> int:
        return math.prod(self.cube_dim)

    @property
    def reach(self) -> Triple:
        """The grid's extent in units."""
        x, y, z = map(int.__mul__, self.cube_count, self.cube_dim)
        return x, y, z

    @property
    def rank(self) -> int:
        longest = list(map(max, self.reach, self.problem or self.reach))
        return 3 if longest[2] > 1 else 2 if longest[1] > 1 else 1

    @property
    def covered(self) -> int:
        """How many elements have a unit."""
        return math.prod(map(min, self.reach, self.problem or self.reach))

    @property
    def surplus(self) -> int:
        return math.prod(self.reach) - self.covered

    @property
    def missed(self) -> int:
        return math.prod(self.problem) - self.covered if self.problem else 0

    @property
    def _squares(self) -> tuple[int, int]:
        """The most squares in the picture along x and y. A line of cubes is wrapped into rows."""
        return (100, 1) if self.cube_count[1] == 1 else (16, 16)

    @cached_property
    def _levels(self) -> list[int]:
        """The cubes along the side of a square, at each zoom."""
        factor, side = 10 if self.cube_count[1] == 1 else 2, 1
        while any(side * most < count for most, count in zip(self._squares, self.cube_count, strict=False)):
            side *= factor
        levels = [side]
        while levels[-1] > 1:
            levels.append(max(1, levels[-1] // self._squares[0]))
        return levels

    @property
    def side(self) -> int:
        return self._levels[self.zoom]

    @cached_property
    def runs(self) -> list[list[range]]:
        """Along x and along y, the cubes that each square in sight stands for."""
        runs = []
        for at, most, count in zip(self.cube, self._squares, self.cube_count, strict=False):
            start = at - at % (most * self.side)
            starts = range(start, min(start + most * self.side, count), self.side)
            runs.append([range(first, min(first + self.side, count)) for first in starts])
        return runs

    @property
    def block_columns(self) -> int:
        return min(len(self.runs[0]), 10 if self.cube_count[1] == 1 else 16)

    def blocks(self) -> Iterator[Block]:
        z = self.cube[2]
        for y in self.runs[1]:
            for x in self.runs[0]:
                first_is_surplus = self._is_surplus((x[0], y[0], z), 0)
                last_is_surplus = self._is_surplus((x[-1], y[-1], z), self.units_per_cube - 1)
                surplus = "all" if first_is_surplus else "some" if last_is_surplus else ""
                yield Block(x, y, surplus, self.cube[0] in x and self.cube[1] in y)

    @property
    def unit_columns(self) -> int:
        x, y, z = self.cube_dim
        return min(x, 16 if x <= 128 else 32) if y == z == 1 or x > 64 else x

    def layers(self) -> list[range]:
        """The units that are drawn, for each z."""
        units, layer = range(min(self.units_per_cube, MAX_UNITS)), self.cube_dim[0] * self.cube_dim[1]
        return [units[start : start + layer] for start in units[::layer]]

    def unit_cells(self, units: range, numbered: bool) -> Markup:
        """A template is too slow for a thousand of them at each pointer move."""
        cells, size, plane = [], self.plane_dim, self.unit // self.plane_dim
        ragged = self._is_surplus(self.cube, self.units_per_cube - 1)
        for n in units:
            classes = f"p{n // size % 2}{' start' * (n % size == 0)}{' mate' * (n // size == plane)}"
            classes += " all" * (ragged and self._is_surplus(self.cube, n))
            current = ' aria-current="true"' * (n == self.unit)
            cells.append(f'<i data-value="{n}" class="{classes}"{current}>{n if numbered else ""}</i>')
        return Markup("".join(cells))

    def _absolute(self, cube: Triple, unit: int) -> Triple:
        (x, y, z), dim = unflatten(unit, self.cube_dim), self.cube_dim
        return cube[0] * dim[0] + x, cube[1] * dim[1] + y, cube[2] * dim[2] + z

    def _is_surplus(self, cube: Triple, unit: int) -> bool:
        return self.problem is not None and any(map(int.__ge__, self._absolute(cube, unit), self.problem))

    @property
    def cube_pos(self) -> int:
        return flatten(self.cube, self.cube_count)

    def positions(self) -> list[tuple[str, int, Triple]]:
        """Each position's name, its flat form, and its x, y and z, for the chosen unit."""
        absolute = self._absolute(self.cube, self.unit)
        return [
            ("UNIT_POS", self.unit, unflatten(self.unit, self.cube_dim)),
            ("CUBE_POS", self.cube_pos, self.cube),
            ("ABSOLUTE_POS", flatten(absolute, self.reach), absolute),
            ("CUBE_DIM", self.units_per_cube, self.cube_dim),
            ("CUBE_COUNT", self.cubes, self.cube_count),
        ]

    def plane_positions(self) -> list[tuple[str, int]]:
        plane, lane = divmod(self.unit, self.plane_dim)
        return [("PLANE_POS", plane), ("UNIT_POS_PLANE", lane), ("PLANE_DIM", self.plane_dim)]

    @property
    def element(self) -> str:
        """What the unit reaches if the kernel indexes by its absolute position. NumPy's axes run z, y, x."""
        index = self._absolute(self.cube, self.unit)[: self.rank][::-1]
        return f"{self.array}[{', '.join(map(str, index))}]"

    @property
    def unit_is_surplus(self) -> bool:
        return self._is_surplus(self.cube, self.unit)

    @property
    def cube_name(self) -> str:
        return str(self.cube[0] if self.rank == 1 else self.cube[: self.rank])

    @property
    def summary(self) -> str:
        cubes = f"{extent(self.cube_count)} cube{'s' * (self.cubes != 1)}"
        return f"{cubes} of {extent(self.cube_dim)} = {counted(math.prod(self.reach), 'unit')}"

    def text(self) -> str:
        lines = [self.summary]
        if self.problem:
            missed = f", {counted(self.missed, 'element')} with no unit" if self.missed else ""
            lines[0] += f" over {extent(self.problem)} elements: {self.surplus:,} surplus{missed}"
        if self.cubes:
            rows = [(name, flat, *axes) for name, flat, axes in self.positions()]
            lines.append(table([("", "flat", "_X", "_Y", "_Z"), *rows]))
        return "\n".join(lines)


def flatten(position: Triple, whole: Triple) -> int:
    return position[0] + whole[0] * (position[1] + whole[1] * position[2])
