"""What a launch asks for, against the limits of one device and beside those of others."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from cubenb import geometry
from cubenb.errors import Triple
from cubenb.limits import PRESET_SOURCES, PRESETS, Limits
from cubenb.notebook.rendering import counted, extent, number, size, table
from cubenb.notebook.views.base import View
from cubenb.notebook.views.failure import RESOURCES, resource_title

THIS_DEVICE = "This device"
POSITIONS = "positions"
"""Stands for the one limit that is cubenb's own: positions are i32."""
_TITLES = {"webgpu": "WebGPU minimum", "apple": "Apple Silicon", "nvidia": "NVIDIA"}
PRESET_TITLES = {name: _TITLES.get(name, name) for name in PRESETS}


def beside_presets(limits: Limits) -> dict[str, Limits]:
    return {THIS_DEVICE: limits} | {title: PRESETS[name] for name, title in PRESET_TITLES.items()}


def quantity(resource: str, value: int | Triple) -> str:
    """Bytes below a gibibyte are exact, since a limit is often passed by only a few."""
    if not isinstance(value, int):
        return " × ".join(map(number, value))
    if not resource.endswith("bytes"):
        return number(value)
    unit = 1024 ** max(0, (value.bit_length() - 1) // 10)
    return size(value) if value * 4 % unit == 0 else f"≈ {size(value)}" if unit >= 2**30 else f"{value:,} B"


class Need(NamedTuple):
    """How much of one limit a launch asks for."""

    resource: str
    axis: str | None
    requested: int

    @property
    def title(self) -> str:
        return "Units in all" if self.resource == POSITIONS else resource_title(self.resource, self.axis)

    def allowed(self, limits: Limits) -> int:
        if self.resource == POSITIONS:
            return geometry.MAX_UNITS
        limit = getattr(limits, self.resource)
        return limit["xyz".index(self.axis)] if self.axis else limit

    def fits(self, limits: Limits) -> bool:
        return self.requested <= self.allowed(limits)

    def spell(self, value: int) -> str:
        return quantity(self.resource, value)


@dataclass(frozen=True)
class Demand:
    """All that the limits bear on in a launch."""

    cubes: Triple
    cube_dim: Triple
    shared_bytes: int
    bindings: int
    buffer_bytes: int
    folds: bool = False
    """Whether a line of cubes that is too long is folded into two axes, as by `over`."""

    def grid(self, limits: Limits) -> Triple:
        most_x, most_y, _ = limits.max_cube_count
        if not self.folds or self.cubes[0] <= most_x:
            return self.cubes
        if self.cubes[0] > most_x * most_y:
            return most_x, -(-self.cubes[0] // most_x), 1
        return (*geometry.grid_2d(self.cubes[0], limits), 1)

    def needs(self, limits: Limits) -> list[Need]:
        units = math.prod(self.cubes + self.cube_dim)
        return [
            Need("max_units_per_cube", None, math.prod(self.cube_dim)),
            *map(Need, ["max_cube_dim"] * 3, "xyz", self.cube_dim),
            *map(Need, ["max_cube_count"] * 3, "xyz", self.grid(limits)),
            Need("max_shared_bytes", None, self.shared_bytes),
            Need("max_bindings", None, self.bindings),
            Need("max_binding_bytes", None, self.buffer_bytes),
            *([Need(POSITIONS, None, units)] if units > geometry.MAX_UNITS else []),
        ]

    def exceeded(self, limits: Limits) -> list[Need]:
        """No device refuses a launch of no cubes."""
        return [need for need in self.needs(limits) if not need.fits(limits) and 0 not in self.cubes]


@dataclass(frozen=True, repr=False)
class LimitsView(View):
    demand: Demand
    devices: Mapping[str, Limits]
    chosen: str = THIS_DEVICE

    template = "limits.html"
    sources = {PRESET_TITLES[name]: source for name, source in PRESET_SOURCES.items()}

    @property
    def limits(self) -> Limits:
        return self.devices[self.chosen]

    @property
    def others(self) -> dict[str, Limits]:
        return {title: limits for title, limits in self.devices.items() if title != self.chosen}

    def rows(self) -> list[tuple[Need, list[tuple[Need, Limits]]]]:
        """Each need on the chosen device and on the others. An axis that nothing uses is left out."""
        columns = [[(need, limits) for need in self.demand.needs(limits)] for limits in self.others.values()]
        return [
            (need, elsewhere)
            for need, *elsewhere in zip(self.demand.needs(self.limits), *columns, strict=True)
            if need.axis in (None, "x") or any(n.requested > 1 for n in (need, *dict(elsewhere)))
        ]

    def verdict(self, title: str) -> str:
        exceeded = self.demand.exceeded(self.devices[title])
        return f"refused: {', '.join(need.title.lower() for need in exceeded)}" if exceeded else "runs"

    def facts(self) -> list[tuple[str, str, str]]:
        """What follows from the limits: a label, a figure and a remark each."""
        demand, limits = self.demand, self.limits
        units, grid = math.prod(demand.cube_dim), demand.grid(limits)
        folded = f"cubes, folded from {demand.cubes[0]:,}" if grid != demand.cubes else ""
        planes = geometry.plane_partitions(units, limits)
        if limits.plane_size_min != limits.plane_size_max:
            few, many = (-(-units // plane) for plane in (limits.plane_size_max, limits.plane_size_min))
            partition = (
                f"{few} to {many}",
                f"a plane has {limits.plane_size_min} to {limits.plane_size_max} units",
            )
        elif planes is None:
            whole, rest = divmod(units, limits.plane_size_max)
            partition = str(whole + 1), f"the last has {rest} of its {limits.plane_size_max} units"
        else:
            partition = str(planes), f"of {limits.plane_size_max} units each"
        resident = geometry.resident_workgroups(demand.shared_bytes, limits)
        budget = f"fit in {size(limits.max_shared_bytes)} of shared memory"
        return [
            ("Grid", extent(grid), folded or f"cubes, with {counted(math.prod(grid) * units, 'unit')}"),
            ("Planes in a cube", *partition),
            (
                "Resident cubes",
                *(
                    ("any", "number, with no shared memory")
                    if resident is None
                    else (number(resident), budget)
                ),
            ),
        ]

    def text(self) -> str:
        rows = [("", "requested", self.chosen, *self.others)]
        for need, elsewhere in self.rows():
            cells = [
                each.spell(each.allowed(limits)) + ("" if each.fits(limits) else " (over)")
                for each, limits in [(need, self.limits), *elsewhere]
            ]
            rows.append((need.title, need.spell(need.requested), *cells))
        facts = [f"{label}: {figure} ({remark})" for label, figure, remark in self.facts()]
        return "\n".join(
            [table(rows), *facts, *(f"{title}: {self.verdict(title)}" for title in self.devices)]
        )


def limit_rows(limits: Limits) -> list[tuple[str, str, str]]:
    """Each limit's title, its field's name and its value."""
    rows = [(title, name, quantity(name, getattr(limits, name))) for name, (title, _) in RESOURCES.items()]
    plane = " to ".join(map(str, sorted({limits.plane_size_min, limits.plane_size_max})))
    return [*rows, ("Units in a plane", "plane_size_min, plane_size_max", plane)]
