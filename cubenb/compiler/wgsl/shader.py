"""A generated shader, with all that the host needs to launch it and to read what it reports."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from cubenb.compiler import ir, report
from cubenb.dtypes import DType
from cubenb.errors import KernelFault, Span, Triple


class Line(NamedTuple):
    text: str
    span: Span | None = None
    role: Literal["code", "check", "support"] = "code"
    """Whether it does the user's work, is an inserted check, or belongs to the surrounding scaffold."""


class Member(NamedTuple):
    """A member of the launch's input struct.

    Besides the roles of `ir.Input` there are `record` (see `report.record_start`), `cubes` (the true cube
    count of a folded grid) and `zero` (always 0, which the driver can't know).
    """

    role: str
    dtype: DType
    leaf: int = -1
    axis: int = 0


@dataclass(eq=False)
class Shader:
    """In group 0, buffer n has binding n and is writable if `program.io[n]` is "write" or "both". The report
    buffer comes next, then the uniform buffer if the inputs are not immediates."""

    program: ir.Program
    lines: list[Line]
    entry_point: str
    members: list[Member]
    layout: str
    """The `struct` format that packs one value for each member. Its size is a multiple of 8."""
    immediate: bool
    sites: list[ir.Site]
    prints: list[ir.Print]

    @property
    def text(self) -> str:
        return "".join(line.text + "\n" for line in self.lines)

    def fault(self, record: np.ndarray, cube_count: Triple) -> KernelFault:
        """The fault in a launch's record, whose `report.SITE` word is set."""
        unit = unflatten(int(record[report.UNIT]), self.program.signature.cube_dim)
        cube = unflatten(int(record[report.CUBE]), cube_count)
        details = record[report.DETAILS : report.DETAILS + 2].view(np.int32).tolist()
        return self.sites[record[report.SITE] - 1].fault(self.program.name, unit, cube, tuple(details))

    def printed(self, words: np.ndarray) -> list[str]:
        """The text of whole line records, ordered by cube and unit."""
        lines = []
        for row in sorted(words.reshape(-1, report.LINE_WORDS), key=lambda row: (row[2], row[1])):
            statement, place, values = self.prints[row[0]], report.LINE_HEADER_WORDS, []
            for value in statement.values:
                values.append(
                    row[place : place + 2].view(np.uint8)[: value.dtype.bits // 8].view(value.dtype.numpy)[0]
                )
                place += 2 if value.dtype.bits == 64 else 1
            lines.append(statement.render(values))
        return lines


def unflatten(position: int, extent: Triple) -> Triple:
    """The (x, y, z) form of a flat position."""
    return position % extent[0], position // extent[0] % extent[1], position // (extent[0] * extent[1])
