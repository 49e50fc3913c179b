"""Sizing launches. These are pure functions of `Limits`, so they work for a device that isn't there."""

from __future__ import annotations

import math
import operator

from cubenb.errors import ResourceLimitError, Triple
from cubenb.limits import Limits

MAX_UNITS = 2**31 - 1
"""The most units in a launch, since positions are i32."""


def _natural(name: str, value: int) -> int:
    if (value := operator.index(value)) < 0:
        raise ValueError(f"{name} must not be negative, but is {value}")
    return value


def grid_2d(total: int, limits: Limits) -> tuple[int, int]:
    """A cube count `(x, y)` with `x * y >= total`, filling x first. 0 counts as 1."""
    total = max(_natural("total", total), 1)
    most_x, most_y, _ = limits.max_cube_count
    if total > most_x * most_y:
        fix = "use larger cubes, or give each unit several elements"
        raise ResourceLimitError("grid_2d", "max_cube_count", total, most_x * most_y, fix=fix)
    x = min(total, most_x)
    return x, -(-total // x)


def checked_cube_count(kernel_name: str, x: int, y: int, z: int, limits: Limits) -> Triple:
    """`(x, y, z)`, if the device can launch that many cubes along each axis."""
    count = _natural("x", x), _natural("y", y), _natural("z", z)
    for axis, requested, limit in zip("xyz", count, limits.max_cube_count, strict=True):
        if requested > limit:
            fix = f"use larger cubes, or launch with {kernel_name}.over(n), which folds a long grid to fit"
            raise ResourceLimitError(kernel_name, "max_cube_count", requested, limit, axis, fix)
    return count


def checked_cube_dim(kernel_name: str, x: int, y: int, z: int, limits: Limits) -> Triple:
    """`(x, y, z)`, if the device can run a cube of that shape."""
    dim = _natural("x", x), _natural("y", y), _natural("z", z)
    asked = [("max_units_per_cube", math.prod(dim), limits.max_units_per_cube, "")]
    asked += zip(["max_cube_dim"] * 3, dim, limits.max_cube_dim, "xyz", strict=True)
    for resource, requested, limit, axis in asked:
        if requested > limit:
            fix = (
                f"use more cubes of fewer units, such as a cube_dim of {brief(fitting_cube_dim(dim, limits))}"
            )
            raise ResourceLimitError(kernel_name, resource, requested, limit, axis or None, fix)
    return dim


def fits_positions(kernel_name: str, cubes: int, units_per_cube: int) -> None:
    """Refuse a grid whose positions don't fit i32."""
    if cubes * units_per_cube > MAX_UNITS:
        fix = f"positions are i32, so a launch has at most {MAX_UNITS} units: give each several elements"
        raise ResourceLimitError(kernel_name, "max_cube_count", cubes, MAX_UNITS // units_per_cube, fix=fix)


def fitting_cube_dim(wanted: Triple, limits: Limits) -> Triple:
    """A legal cube close to `wanted`: each axis is capped, then the longest is halved until it fits."""
    dim = [min(size, limit) for size, limit in zip(wanted, limits.max_cube_dim, strict=True)]
    while math.prod(dim) > limits.max_units_per_cube:
        longest = max(reversed(range(3)), key=dim.__getitem__)
        dim[longest] = -(-dim[longest] // 2)
    return dim[0], dim[1], dim[2]


def brief(triple: Triple) -> str:
    """A count or a dimension as one would type it: `256` or `(16, 16)`."""
    return str(triple if triple[2] != 1 else triple[:2] if triple[1] != 1 else triple[0])


def resolve_workgroup_size(preferred: int, limits: Limits) -> int:
    """`preferred`, capped to the device and rounded down to whole planes if at least one fits. Never 0."""
    size = max(1, min(_natural("preferred", preferred), limits.max_units_per_cube, limits.max_cube_dim[0]))
    return size - size % limits.plane_size_max or size


def plane_uniform(size: int, limits: Limits) -> bool:
    """Whether a cube of `size` units is surely exactly one plane."""
    return plane_partitions(size, limits) == 1


def plane_partitions(size: int, limits: Limits) -> int | None:
    """The planes in a cube of `size` units, or None if the plane size is a range or doesn't divide it."""
    planes, rest = divmod(_natural("size", size), limits.plane_size_max)
    return planes if planes and not rest and limits.plane_size_min == limits.plane_size_max else None


def resident_workgroups(shared_bytes: int, limits: Limits) -> int | None:
    """How many cubes that each use `shared_bytes` fit the shared budget; None for no shared memory."""
    return limits.max_shared_bytes // shared_bytes if _natural("shared_bytes", shared_bytes) else None


def fits_binding(nbytes: int, limits: Limits) -> None:
    """Refuse a tensor that is too large for one binding."""
    if _natural("nbytes", nbytes) > limits.max_binding_bytes:
        fix = f"split the data into {-(-nbytes // limits.max_binding_bytes)} tensors, or use a narrower dtype"
        raise ResourceLimitError("a tensor", "max_binding_bytes", nbytes, limits.max_binding_bytes, fix=fix)


def fits_shared_memory(kernel_name: str, nbytes: int, limits: Limits) -> None:
    """Refuse a kernel whose shared arrays are too large together."""
    if _natural("nbytes", nbytes) > limits.max_shared_bytes:
        fix = f"make the shared arrays {nbytes - limits.max_shared_bytes} bytes smaller, with smaller tiles"
        raise ResourceLimitError(kernel_name, "max_shared_bytes", nbytes, limits.max_shared_bytes, fix=fix)
