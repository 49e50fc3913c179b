"""Operations across the active units of each plane."""

from __future__ import annotations

from typing import Any

import numpy as np

from cubenb.backends.simulator.units import Active, Data, Grid
from cubenb.compiler import ir

_UFUNCS: dict[str, np.ufunc] = {
    "sum": np.add,
    "prod": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "all": np.logical_and,
    "any": np.logical_or,
}
BALLOT_WORDS = 4


def _neutral(action: str, dtype: np.dtype[Any]) -> np.generic:
    """The value that leaves the result as it is, which stands in for inactive units."""
    if action not in ("min", "max"):
        return dtype.type(_UFUNCS[action].identity)
    if dtype.kind == "f":
        return dtype.type(np.inf if action == "min" else -np.inf)
    if dtype.kind == "b":
        return np.bool_(action == "min")
    return dtype.type(np.iinfo(dtype).max if action == "min" else np.iinfo(dtype).min)


def _lanes(grid: Grid, active: Active, data: Data, fill: np.generic) -> np.ndarray:
    return grid.by_plane(data if active.mask is None else np.where(active.mask, data, fill), fill)


def _by_unit(grid: Grid, lanes: np.ndarray) -> Data:
    """The reverse of `Grid.by_plane`. A last axis of one gives all of a plane the same value."""
    if lanes.shape[1:] == (1, 1):
        return lanes[:, 0]
    if lanes.shape[2] == 1:
        lanes = lanes.repeat(grid.plane_dim, axis=2)
    return lanes.reshape(len(lanes), -1)[:, : grid.units]


def combine(action: str, grid: Grid, active: Active, args: list[Data]) -> list[Data]:
    """The results of any plane operation but a shuffle."""
    if action == "elect":
        first = grid.by_plane(active.flags, False).argmax(axis=2)[:, :, None]
        return [_by_unit(grid, first == np.arange(grid.plane_dim))]
    if action == "ballot":
        octets = np.packbits(
            _lanes(grid, active, args[0], np.False_)[:, :, : 32 * BALLOT_WORDS], axis=2, bitorder="little"
        )
        words = np.zeros((*octets.shape[:2], BALLOT_WORDS), "<u4")
        words.view(np.uint8)[:, :, : octets.shape[2]] = octets
        return [_by_unit(grid, words[:, :, word, None]) for word in range(BALLOT_WORDS)]
    scan, _, action = action.rpartition("_")
    ufunc, neutral = _UFUNCS[action], _neutral(action, args[0].dtype)
    lanes = _lanes(grid, active, args[0], neutral)
    if not scan:
        return [_by_unit(grid, ufunc.reduce(lanes, axis=2, dtype=lanes.dtype, keepdims=True))]
    if scan == "exclusive":
        lanes = np.concatenate([np.full_like(lanes[:, :, :1], neutral), lanes[:, :, :-1]], axis=2)
    return [_by_unit(grid, ufunc.accumulate(lanes, axis=2, dtype=lanes.dtype))]


def shuffle(grid: Grid, active: Active, data: Data, lane: Data) -> Data:
    """Each unit's copy of the data of a lane of its plane, or zero if that lane is inactive."""
    lanes = _lanes(grid, active, data, data.dtype.type(0))
    rows = lanes.reshape(len(lanes), -1)
    first_lanes = np.arange(grid.units)[None, :] // grid.plane_dim * grid.plane_dim
    source = first_lanes + lane
    if len(source) == 1:
        return rows.take(source[0], axis=1, mode="clip")
    return rows.take(source + np.arange(len(rows))[:, None] * rows.shape[1], mode="clip")


def inactive_site(statement: ir.Plane) -> ir.Site:
    return ir.Site(
        "inactive-shuffle",
        statement.span,
        "this takes a value from lane {}, which is not running here, so a device may give anything",
        "Shuffle where every unit of the plane runs, and guard the use of the result instead.",
    )
