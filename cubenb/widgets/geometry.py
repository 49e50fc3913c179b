"""An explorer of grids, cubes, planes and units."""

from __future__ import annotations

import operator
from collections.abc import Sequence

import ipywidgets

from cubenb.notebook.views.geometry import GeometryView
from cubenb.widgets.amount import Amount, doublings, sizes
from cubenb.widgets.explorer import Explorer, panel

Extent = int | Sequence[int]
USUAL_SIZES = {1: (1000,), 2: (100, 60), 3: (30, 20, 10)}
USUAL_CUBES = {1: (64,), 2: (16, 8), 3: (8, 4, 2)}


class GeometryExplorer(Explorer):
    """How a launch covers a problem, and the positions that each unit sees.

    `size` is the problem's extent and `cube_dim` a cube's, each an int or a tuple in x, y, z order. Give
    `cube_count` in place of `size` to start from a grid. The controls are `dimensions`, `plane_dim`, and the
    lists `size` and `cube_dim`, which have a slider for each axis.
    """

    def __init__(
        self,
        size: Extent | None = None,
        cube_dim: Extent | None = None,
        *,
        cube_count: Extent | None = None,
        plane_dim: int = 32,
    ) -> None:
        if size is not None and cube_count is not None:
            raise TypeError("give size or cube_count, not both: each follows from the other")
        lengths, dims, counts = (
            _axes("size", size),
            _axes("cube_dim", cube_dim),
            _axes("cube_count", cube_count),
        )
        (plane_dim,) = _axes("plane_dim", operator.index(plane_dim))
        rank = max(len(lengths), len(dims), len(counts)) or 2
        dims = _padded(dims or USUAL_CUBES[rank], rank)
        if counts:
            lengths = tuple(map(operator.mul, _padded(counts, rank), dims))
        lengths = _padded(lengths or USUAL_SIZES[rank], rank) + USUAL_SIZES[3][rank:]
        dims += USUAL_CUBES[3][rank:]

        self.dimensions = ipywidgets.Dropdown(options=[1, 2, 3], value=rank, description="Dimensions")
        planes = sorted({4, 8, 16, 32, 64, plane_dim})
        self.plane_dim = ipywidgets.Dropdown(options=planes, value=plane_dim, description="Plane size")
        self.size = list(
            map(Amount, ("Size x", "Size y", "Size z"), lengths, map(sizes, (2**30, 2**16, 2**10)))
        )
        self.cube_dim = list(
            map(Amount, ("Cube x", "Cube y", "Cube z"), dims, map(doublings, (1024, 32, 16)))
        )
        panels = [
            panel(self.dimensions, self.plane_dim, *self.size, *self.cube_dim).add_class("cnb-explorer-axes")
        ]
        super().__init__(panels, [self.dimensions, self.plane_dim, *self.size, *self.cube_dim])

    def draw(self) -> GeometryView:
        rank = self.dimensions.value
        for axis, controls in enumerate(zip(self.size, self.cube_dim, strict=True)):
            for control in controls:
                control.disabled = axis >= rank
        x, y, z = _padded([control.value for control in self.size[:rank]], 3)
        dim_x, dim_y, dim_z = _padded([control.value for control in self.cube_dim[:rank]], 3)
        count = -(-x // dim_x), -(-y // dim_y), -(-z // dim_z)
        return GeometryView(count, (dim_x, dim_y, dim_z), self.plane_dim.value, (x, y, z))


def _axes(name: str, extent: Extent | None) -> tuple[int, ...]:
    if extent is None:
        return ()
    axes = tuple(map(operator.index, extent if isinstance(extent, Sequence) else [extent]))
    if not 1 <= len(axes) <= 3 or min(axes) < 1:
        raise ValueError(f"{name} must be a positive int, or up to three in x, y, z order, not {extent!r}")
    return axes


def _padded(axes: Sequence[int], length: int) -> tuple[int, ...]:
    return (*axes, 1, 1)[:length]
