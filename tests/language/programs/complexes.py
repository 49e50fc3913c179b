"""Complex numbers."""

import cmath

import numpy as np

from cubenb.lang import *
from tests.language.programs.common import *

ROOTS = tuple(cmath.exp(-2j * cmath.pi * k / 5) for k in range(5))
PHASES = np.array([[1, 1j], [-1, -1j], [0.5, 2 + 1j]], "c8")


@program
def escape_time(a, b, x):
    c, z = complex(a / 4, b / 8), 0
    for count in range(12):
        z = z * z + c
        if z.real**2 + z.imag**2 > 4:
            return count, abs(z)
    return -1, abs(z)


@program
def complex_operators(a, b, x):
    z, w = x[b] + 1j * a, complex(b, x[0])
    z -= 0.5
    results = z / w, 2 / w, +z / 4, 3 - z, -z * b, z**3, w**-2, w**a, z.conjugate(), np.square(z)
    return *(part for z in results for part in (z.real, z.imag)), z == w, z != z, bool(z - z), w == w + 0


@program
def complex_values(a, b, x):
    spectrum = sum(x[k] * ROOTS[k * b % 5] for k in range(5))
    point = Point(PHASES[b % 3, a % 2], 1j if a > 0 else b)
    found = None if a == 2 else np.complex64(point.total)
    size, angle = cmath.polar(cmath.rect(b, a / 4))
    kinds = isinstance(spectrum * 1j, complex | np.complexfloating), isinstance(a, complex)
    return abs(spectrum), found.imag if found else 9, size, angle, np.angle(point.y, deg=True), *kinds
