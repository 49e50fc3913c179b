"""Objects whose class is chosen at run time."""

import copy
import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

from cubenb.lang import *
from tests.language.programs.common import *


@dataclass
class Miss:
    def __bool__(self):
        return False


class Shape:
    def describe(self, scale=1):
        return scale * self.area + self.CORNERS


@dataclass
class Circle(Shape):
    size: float
    CORNERS = 0

    @property
    def area(self):
        return 3 * self.size**2

    def grow(self, by):
        self.size += by

    def __call__(self, value):
        return value * self.size

    def __iadd__(self, by):
        self.size += 2 * by
        return self


@dataclass
class Box(Shape):
    size: float
    corner: Pair
    CORNERS = 4

    @property
    def area(self):
        return self.size * self.corner.span()

    def grow(self, by):
        self.size *= by

    def __call__(self, value):
        return value - self.size

    def __add__(self, by):
        return Circle(self.size + by)


class Ray(NamedTuple):
    start: int
    step: int
    length: float


MISS = Miss()
SCENE = (Circle(2.0), Box(0.5, Pair(1, 4)), Circle(0.25), Miss(), Box(3.0, Pair(0)))


def shape_for(a, b, x):
    if a < -2:
        return Miss()
    return Circle(x[b]) if a % 2 else Box(x[b], Pair(a, b))


@program
def matching_variants(a, b, x):
    match shape_for(a, b, x):
        case Circle(size) if size > 2:
            first = size
        case Box(corner=Pair(0, high)):
            first = high
        case Circle(size) | Box(size):
            first = -size
        case Miss():
            first = 100
    match shape_for(a + 1, b, x):
        case Shape() as shape:
            second = shape.area
        case _:
            second = 7
    match Ray(a, b, x[b]) if a > 3 else Circle(1.0) if a else None:
        case (start, _, length):
            third = start + length
        case None:
            third = -1
        case other:
            third = other.size
    return first, second, third


@program
def testing_variants(a, b, x):
    shape = shape_for(a, b, x)
    return (
        isinstance(shape, Shape),
        isinstance(shape, (Miss, Box)),
        hasattr(shape, "corner"),
        shape.corner.low if isinstance(shape, Box) else 9,
        shape.describe(scale=b) if shape else -1,
        shape == Circle(3.0),
        shape != shape_for(a + 2, b, x),
        shape == MISS,
        shape in (MISS, Circle(0.5)),
        shape is None,
    )


@program
def changing_variants(a, b, x):
    circle, box = Circle(x[0]), Box(x[b], Pair(a))
    shape = circle if a > b else box
    kept = copy.copy(shape)
    shape.grow(b)
    shape.size -= 1
    larger = dataclasses.replace(shape, size=8.0)
    result = shape(2), shape is circle
    shape += 1
    return *result, circle.size, box.size, kept.size, larger.area, shape.area


@program
def variants_in_loops(a, b, x):
    nearest, total = MISS, 0
    for k in range(b):
        item = SCENE[k]
        if item and item.area > a:
            nearest = item
        while isinstance(nearest, Circle) and nearest.size > 1:
            nearest = Box(nearest.size, Pair(k)) if a == 2 else Circle(nearest.size / 2)
            total += 1
    shapes = [shape_for(a + k, b, x) for k in range(3)]
    shapes.append(nearest)
    return total, nearest.area if nearest else 0, sum(shape.size for shape in shapes if shape)


@program
def subclasses_chosen_at_run_time(a, b, x):
    point = Heavy(x[b], 1.0, 4.0) if a % 3 else Point(x[0])
    point.shift(a)
    point.total = 10
    return point.x, point.y, abs(point), (-point).x, (point + point).y
