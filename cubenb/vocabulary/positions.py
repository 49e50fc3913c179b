"""Where a unit is. Flat forms run x fastest."""

from __future__ import annotations

from typing import Any


class Position:
    """A name that has a value only inside a running kernel."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> str:
        return self.name


def _family(name: str) -> list[Any]:
    return [Position(name + axis) for axis in ("", "_X", "_Y", "_Z")]


UNIT_POS, UNIT_POS_X, UNIT_POS_Y, UNIT_POS_Z = _family("UNIT_POS")
CUBE_POS, CUBE_POS_X, CUBE_POS_Y, CUBE_POS_Z = _family("CUBE_POS")
CUBE_DIM, CUBE_DIM_X, CUBE_DIM_Y, CUBE_DIM_Z = _family("CUBE_DIM")
CUBE_COUNT, CUBE_COUNT_X, CUBE_COUNT_Y, CUBE_COUNT_Z = _family("CUBE_COUNT")
ABSOLUTE_POS, ABSOLUTE_POS_X, ABSOLUTE_POS_Y, ABSOLUTE_POS_Z = _family("ABSOLUTE_POS")
PLANE_DIM: Any = Position("PLANE_DIM")
PLANE_DIM_MIN: Any = Position("PLANE_DIM_MIN")
PLANE_POS: Any = Position("PLANE_POS")
UNIT_POS_PLANE: Any = Position("UNIT_POS_PLANE")
