"""Ordinary Python, which has to give the same answer in a kernel.

Each program takes two i32, `a` from -4 to 7 and `b` from 1 to 5, and an f32 array `x` of 8 elements. It
returns a number or a tuple of them.
"""

from tests.language.programs.collections import *
from tests.language.programs.complexes import *
from tests.language.programs.expressions import *
from tests.language.programs.functions import *
from tests.language.programs.loops import *
from tests.language.programs.variants import *
