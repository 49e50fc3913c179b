"""Teams: groups of neighbouring units that combine their values, in log2(size) exchanges."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np

from cubenb.lang import CUBE_DIM, UNIT_POS, comptime, cube, plane_shuffle_xor, shared_array, sync_cube, unroll
from cubenb.runtime.clients import Client


class Team(NamedTuple):
    size: int
    """A power of two that divides the cube."""
    items: int
    """How many elements each unit loads at a time. Memory is fast only with many loads in flight."""
    plane: int
    """How many neighbours can swap values without shared memory."""


@functools.lru_cache(maxsize=256)
def team_of(client: Client, size: int, items: int, dtype: Any) -> Team:
    """Planes help if their size is sure. Some devices that have them can't pass 64-bit values through."""
    limits = client.limits
    usable = "planes" in client.features and limits.plane_size_min == limits.plane_size_max
    return Team(size, items, limits.plane_size_min if usable and np.dtype(dtype).itemsize == 4 else 1)


@cube
def partner(value: Any, distance: Any, team: Any) -> Any:
    """The value of unit `UNIT_POS ^ distance`."""
    if distance < team.plane:
        return plane_shuffle_xor(value, distance)
    board = shared_array(CUBE_DIM, value.dtype)
    board[UNIT_POS] = value
    sync_cube()
    theirs = board[UNIT_POS ^ distance]
    sync_cube()
    return theirs


@cube
def team_fold(value: Any, combine: Any, team: Any) -> Any:
    """Everyone's values combined. Pairs agree on a result, then pairs of pairs, and so on."""
    for step in unroll(range(comptime(team.size.bit_length() - 1))):
        value = combine(value, partner(value, 2**step, team))
    return value


@cube
def team_scan(value: Any, team: Any) -> Any:
    """The sum over the units before this one, and over the whole team."""
    before = value.dtype(0)
    for step in unroll(range(comptime(team.size.bit_length() - 1))):
        theirs = partner(value, 2**step, team)
        if UNIT_POS & 2**step:
            before = before + theirs
        value = value + theirs
    return before, value


@cube
def unravel(flat: Any, shape: Any) -> Any:
    """The index of element number `flat`. Past the last element, it is the first axis that overruns."""
    index: Any = ()
    for extent in unroll(shape[:0:-1]):
        flat, place = divmod(flat, extent)
        index = (place, *index)
    return (flat, *index)
