"""The lines that a launch prints, capped and ordered as a device's are."""

from __future__ import annotations

from cubenb.backends.simulator.units import Active, Chunk, Data, at
from cubenb.compiler import ir, report


class Printer:
    def __init__(self) -> None:
        self._lines: list[tuple[int, int, str]] = []
        self.dropped = 0

    def add(self, statement: ir.Print, chunk: Chunk, active: Active, values: list[Data]) -> None:
        kept = min(active.count, report.MAX_LINES - len(self._lines))
        self.dropped += active.count - kept
        for row, column in map(active.unit, range(kept)):
            text = statement.render([at(value, row, column) for value in values])
            self._lines.append((chunk.first + row, column, text))

    def lines(self) -> list[str]:
        """By cube and unit, and for one unit in the order that it printed them."""
        return [text for _, _, text in sorted(self._lines, key=lambda line: line[:2])]
