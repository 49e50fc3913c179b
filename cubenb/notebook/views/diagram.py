"""The trace view's picture: inputs, the cube's units, shared arrays and outputs, joined by wires."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cubenb.backends.simulator.records import Recording, TracedArray
from cubenb.notebook.views.survey import digits
from cubenb.notebook.views.timeline import KINDS, Timeline

WIDTH = 580
MARGIN = 30
"""Room at a board's left for the numbers of its rows."""
CAPTION_MARGIN = 96
MAX_CELLS = 256
MAX_ARRAYS = 6
MAX_WIRES = 96
MAX_WIRES_OVER_GRIDS = 8


class Square(NamedTuple):
    x: int
    y: int
    key: str
    """What a click on it follows."""
    classes: str
    text: str


@dataclass(eq=False)
class Board:
    """The units or one array, as a grid of those cells that are in sight."""

    title: str
    remark: str
    items: np.ndarray
    """The flat position of each cell."""
    columns: int
    row_labels: list[int]
    x: int = 0
    y: int = 0
    squares: list[Square] = field(default_factory=list)
    ticks: list[tuple[int, int, int]] = field(default_factory=list)
    """Where to write which index."""
    gaps: list[tuple[int, int]] = field(default_factory=list)
    """Where neighbours in the picture aren't neighbours in memory."""

    def __post_init__(self) -> None:
        self.slots = {item: slot for slot, item in enumerate(self.items.tolist())}

    @property
    def rows(self) -> int:
        return -(-len(self.items) // self.columns)

    def corner(self, slot: int, side: int) -> tuple[int, int]:
        return self.x + slot % self.columns * side, self.y + slot // self.columns * side


class Diagram:
    """`rows` are the accesses to draw, and values are as they stand after row number `now`."""

    def __init__(
        self,
        recording: Recording,
        timeline: Timeline,
        rows: np.ndarray,
        now: int,
        followed: set[str],
        clash: bool = False,
    ) -> None:
        self._timeline, self._rows, self._followed = timeline, rows, followed
        self._clash = clash
        dim = recording.cube_dim
        shape = (dim[2] * dim[1], dim[0]) if dim[1] > 1 else (math.prod(dim),)
        self.units = _board("units", shape, timeline.unit[:0], timeline.unit[rows])
        self.units.remark = f"of cube {timeline.cube}" + self.units.remark
        self._arrays: dict[int, Board] = {}
        tiers: list[list[Board]] = [[], [self.units], [], []]
        arrays = list(recording.arrays.values())
        in_use = np.flatnonzero(np.bincount(timeline.array)).tolist()
        active = set(timeline.array[rows].tolist())
        self.hidden = max(0, len(in_use) - MAX_ARRAYS)
        for number in sorted(sorted(in_use, key=lambda number: number not in active)[:MAX_ARRAYS]):
            array, here = arrays[number], timeline.array == number
            board = _board(
                array.name, array.shape, timeline.element[here], timeline.element[rows[here[rows]]]
            )
            board.remark = _describe(array) + board.remark
            self._arrays[number] = board
            written = array.counts.writes or array.counts.atomics
            tiers[2 if array.space == "shared" else 3 if written else 0].append(board)
        self.boards = [board for tier in tiers for board in tier]
        self._lay_out(tiers)
        if (only := self.wired_unit) is not None:  # Outline the ends of its wires.
            own = rows[timeline.unit[rows] == only][:MAX_WIRES]
            cells = (f"cell {timeline.array[row]} {timeline.element[row]}" for row in own)
            self._followed = {*followed, f"unit {only}", *cells}
        self._fill_units()
        for number, board in self._arrays.items():
            self._fill_array(number, board, now)

    def _lay_out(self, tiers: list[list[Board]]) -> None:
        """Single rows are stacked, with captions at their left, clear of the wires. Grids share lines."""
        self.stacked = all(board.rows == 1 for board in self.boards)
        margin = CAPTION_MARGIN if self.stacked else MARGIN
        widest = max(board.columns for board in self.boards)
        tallest = max(board.rows for board in self.boards)
        squarish = widest <= 16 and self.units.rows > 1
        across = (WIDTH // 3 if squarish else WIDTH) - margin
        self.side = max(10, min(32, across // widest, 176 // tallest))
        if self.stacked:
            self._stack()
        else:
            self._flow([tiers[0] + tiers[3], tiers[2] + tiers[1]] if squarish else tiers)
        self.height = max(board.y + board.rows * self.side for board in self.boards) + 14
        self.width = max(WIDTH, *(board.x + board.columns * self.side for board in self.boards)) + 4

    def _stack(self) -> None:
        y, middle = 14, self.boards.index(self.units)
        for place, board in enumerate(self.boards):
            board.x, board.y = CAPTION_MARGIN, y
            y += self.side + (52 if place in (middle - 1, middle) else 28)
            if board is not self.units:
                tick_y = board.y + (-4 if place < middle else self.side + 8)
                every = -(-6 * len(str(board.items[-1])) // self.side)
                board.ticks = [
                    (board.corner(slot, self.side)[0] + self.side // 2 - 1, tick_y, item)
                    for item, slot in board.slots.items()
                    if slot % every == 0
                ]

    def _flow(self, tiers: list[list[Board]]) -> None:
        y = 0
        for tier in filter(None, tiers):
            x = height = 0
            for board in tier:
                caption = 7 * len(board.title) + 4.9 * len(board.remark)
                width = MARGIN + int(max(board.columns * self.side, caption))
                if x and x + width > WIDTH + MARGIN:
                    x, y, height = 0, y + height + 8, 0
                board.x, board.y = x + MARGIN, y + 18
                x, height = x + width, max(height, 18 + board.rows * self.side)
                every = 1 if self.side > 14 or board.rows < 4 else 4
                board.ticks = [
                    (board.x - 4, board.y + row * self.side + self.side // 2 + 2, label)
                    for row, label in list(enumerate(board.row_labels))[::every]
                ]
            y += height + 16

    def _fill_units(self) -> None:
        active = set(self._timeline.unit[self._rows].tolist())
        for unit, slot in self.units.slots.items():
            state = ("clash" if self._clash else "active") if unit in active else "idle"
            self._add(self.units, slot, f"unit {unit}", f"unit {state}", str(unit))

    def _fill_array(self, number: int, board: Board, now: int) -> None:
        timeline = self._timeline
        current = self._rows[timeline.array[self._rows] == number]
        states: dict[int, str] = {}
        for kind, name in enumerate(KINDS):
            elements = np.unique(timeline.element[current[timeline.kind[current] == kind]])
            states |= dict.fromkeys(elements.tolist(), "clash" if self._clash else name)
        past = np.flatnonzero(timeline.array[: now + 1] == number)
        past = past[np.isin(timeline.element[past], board.items)]
        latest = dict(zip(timeline.element[past].tolist(), past.tolist(), strict=True))
        for element, slot in board.slots.items():
            row, text = latest.get(element), ""
            if row is not None and self.side >= 16 and KINDS[timeline.kind[row]] != "atomic":
                text = digits(value, 3) if np.ndim(value := timeline.value(row)) == 0 else ""
            state = states.get(element, "idle" if row is None else "seen")
            self._add(board, slot, f"cell {number} {element}", state, text)
            if slot % board.columns and element - 1 not in board.slots:
                board.gaps.append(board.corner(slot, self.side))

    def _add(self, board: Board, slot: int, key: str, classes: str, text: str) -> None:
        fits = len(text) * 5.6 <= self.side - 2 and self.side >= 16
        classes += " followed" * (key in self._followed)
        board.squares.append(Square(*board.corner(slot, self.side), key, classes, text if fits else ""))

    @property
    def wired_unit(self) -> int | None:
        """The one unit whose wires are drawn, if those of all would be a tangle."""
        units = self._timeline.unit[self._rows]
        units = units[np.isin(units, self.units.items)]
        tangled = len(units) > (MAX_WIRES if self.stacked else MAX_WIRES_OVER_GRIDS)
        return int(units[-1]) if tangled and units.min() < units.max() else None

    def wires(self) -> Iterator[tuple[str, str]]:
        """The kind and the path of each access."""
        timeline, rows, half = self._timeline, self._rows, self.side // 2 - 1
        if (only := self.wired_unit) is not None:
            rows = rows[timeline.unit[rows] == only]
        for row in rows[:MAX_WIRES].tolist():
            board = self._arrays.get(timeline.array[row])
            unit, element = int(timeline.unit[row]), int(timeline.element[row])
            if board is None or unit not in self.units.slots or element not in board.slots:
                continue
            x, y = self.units.corner(self.units.slots[unit], self.side)
            to_x, to_y = board.corner(board.slots[element], self.side)
            kind = "clash" if self._clash else KINDS[timeline.kind[row]]
            shift = half + {"read": -2, "write": 2}.get(kind, 0) * (to_y >= y)
            x, to_x = x + shift, to_x + shift
            if board.y == self.units.y:  # Side by side: an arch from top to top.
                middle = min(y, to_y) - 40
            else:
                y, to_y = y + 2 * half * (to_y > y), to_y + 2 * half * (to_y < y)
                middle = (y + to_y) // 2
            yield kind, f"M{x} {y}C{x} {middle} {to_x} {middle} {to_x} {to_y}"


def _describe(array: TracedArray) -> str:
    return "shared " * (array.space == "shared") + f"{array.dtype}[{', '.join(map(str, array.shape))}]"


def _board(title: str, shape: tuple[int, ...], ever: np.ndarray, current: np.ndarray) -> Board:
    """Choose which cells to draw, from the flat positions that the cube ever touches and touches now."""
    if len(shape) <= 1:
        items = _in_sight(math.prod(shape), ever, current, MAX_CELLS)
        columns = min(len(items), 32)
        part = ", in part" * (columns < len(items) < math.prod(shape))
        return Board(title, part, items, columns, items[::columns].tolist())
    length, height = shape[-1], math.prod(shape[:-1])
    xs = _in_sight(length, ever % length, current % length, 32 if height <= 8 else 16)
    ys = _in_sight(height, ever // length, current // length, min(16, MAX_CELLS // len(xs)))
    part = f", cols {xs[0]}–{xs[-1]}" if len(xs) < length else ", in part" * (len(ys) < height)
    return Board(title, part, (ys[:, None] * length + xs).ravel(), len(xs), ys.tolist())


def _in_sight(length: int, ever: np.ndarray, current: np.ndarray, most: int) -> np.ndarray:
    """The whole axis if it is short. Else what the cube touches, or failing that what it touches now."""
    if length <= min(most, 20):
        return np.arange(length)
    touched = np.unique(ever) if ever.size else np.arange(length)
    if touched[-1] - touched[0] < min(most, 64):
        return np.arange(touched[0], touched[-1] + 1)
    if len(touched) <= most:
        return touched
    now = np.unique(current)
    start = int(touched.searchsorted(now[0])) // most * most if now.size else 0
    page = touched[start : start + most]
    return page if not now.size or now[-1] <= page[-1] else now[:most]
