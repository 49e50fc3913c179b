"""The register of programs, and the classes and constants that they share."""

import enum
from dataclasses import InitVar, dataclass, field
from typing import NamedTuple

import numpy as np

from cubenb.lang import *

PROGRAMS = []


def program(function):
    PROGRAMS.append(function)
    return function


class Pair(NamedTuple):
    low: int
    high: int = 9

    def span(self):
        return self.high - self.low

    @property
    def middle(self):
        return (self.low + self.high) / 2


@dataclass
class Point:
    x: float
    y: float = 0.5
    ORIGIN_X = 3

    def shift(self, by):
        self.x += by

    def __add__(self, other):
        return Point(self.x + other.x, self.y + other.y)

    def __rmul__(self, scale):
        return Point(scale * self.x, scale * self.y)

    def __neg__(self):
        return Point(-self.x, -self.y)

    def __matmul__(self, other):
        return self.x * other.x + self.y * other.y

    def __abs__(self):
        return abs(self.x) + abs(self.y)

    def __bool__(self):
        return bool(self.x > 0)

    def __iter__(self):
        return (value for value in (self.x, self.y))

    @property
    def total(self):
        return self.x + self.y

    @total.setter
    def total(self, value):
        self.y = value - self.x

    @classmethod
    def diagonal(cls, value):
        return cls(value, value)

    @staticmethod
    def twice(value):
        return 2 * value


@dataclass
class Segment:
    start: Point
    end: Point
    scale: InitVar[int] = 2
    marks: list = field(default_factory=list)
    width: float = field(init=False)

    def __post_init__(self, scale):
        self.width = (self.end.x - self.start.x) * scale


@dataclass
class Heavy(Point):
    mass: float = 2.0

    def shift(self, by):
        super().shift(by * self.mass)


@dataclass(order=True, frozen=True)
class Rank:
    score: int
    place: int


@dataclass(eq=False)
class Tally:
    count: int = 0

    def __call__(self, amount):
        self.count += amount
        return self.count

    def __iadd__(self, amount):
        self.count += 10 * amount
        return self


@dataclass
class Stack:
    items: object
    size: int = 0

    def push(self, item):
        self.items[self.size] = item
        self.size += 1

    def pop(self):
        self.size -= 1
        return self.items[self.size]

    def __len__(self):
        return self.size

    def __getitem__(self, place):
        return self.items[place]


class Op(enum.Enum):
    ADD = 3
    MULTIPLY = 10
    NEGATE = -1

    def on(self, a, b):
        match self:
            case Op.ADD:
                return a + b
            case Op.MULTIPLY:
                return a * b
            case Op.NEGATE:
                return -a


class Level(enum.IntEnum):
    LOW = 0
    MIDDLE = 1
    HIGH = 2


class Mode(enum.IntFlag):
    READ = 1
    WRITE = 2


class Scaler:
    def __init__(self, factor):
        self.factor = factor

    def __call__(self, value):
        return self.apply(value) + 1

    def apply(self, value):
        return self.factor * value


SCALER = Scaler(3)
WEIGHTS = [0.25, 0.5, 1.0, 2.0, 4.0]
GRID = np.arange(10, dtype="i4").reshape(5, 2)
TAPS = ((0, 0.5), (3, 0.25), (7, 2.0), (1, 1.0), (2, 8.0))
PAIRS = (Pair(1, 2), Pair(3, 7), Pair(0), Pair(-2, 2), Pair(5, 5))
SETTINGS = {"gain": 2, "offset": 7}
START = Point(1.0, 2.0)


def power(base, n):
    return 1 if n == 0 else base * power(base, n - 1)
