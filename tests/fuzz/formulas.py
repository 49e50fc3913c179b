"""Random formulas, many to a kernel and each on hundreds of inputs: the device against the simulator.

Drivers go wrong where they merge a few operations, and often only for a constant, an extreme value or an
operand that all units share. Formulas meet far more such cases in a second than whole programs do.
"""

import math
import re
from typing import NamedTuple

import numpy as np

import cubenb as cb
from cubenb import lang
from tests.fuzz.compare import load

UNITS, LAUNCHES, FORMULAS = 128, 4, 24
INTEGERS = ("i32", "u32", "i64", "u64")
FLOATS = ("f16", "f32", "f64")
NUMBERS = (*INTEGERS, *FLOATS)
PRELUDE = """\
from math import inf, nan
from cubenb.lang import *

TABLE = (3, -1, 4, 1, -5)

def mark(place, value):
    cells = local_array(5, i32)
    cells[ABSOLUTE_POS % 5] = 9
    for j in range(ABSOLUTE_POS % 3):
        cells[place] += value + j
    return cells[0] + cells[1] * 3 + cells[2] * 5 + cells[3] * 7 + cells[4] * 11

def branch(condition, a, b):
    if condition:
        for j in range(ABSOLUTE_POS % 2):
            a ^= b
        return a
    return b

def count(total, step, passes):
    for j in range(passes):
        total += step
    return total

def order(a, b, below, at, above):
    if a < b:
        return below
    return at if a == b else above

def tally(total, a, b):
    if a > b:
        total += 1
    elif a < b:
        total -= 1
    return total

def size(a):
    if a < 0:
        a = 0 - a
    return a

def gap(a, b):
    return a - b if a > b else b - a

def lesser(a, b):
    return a if a < b else b

def not_lesser(a, b):
    if a <= b:
        return b
    return a

def held(x, low, high):
    if x < low:
        x = low
    elif not x <= high:
        x = high
    return x

def best(first, a, b):
    for j in range(ABSOLUTE_POS % 3):
        if (x := a if j else b) > first:
            first = x
    return first

def passes(first, last):
    made = i32(0)
    while first < last and made < 5:
        first, made = first + 1, made + 1
    return made
"""
ANY_NUMBER = [
    *["(<T> if <bool> else <T>)", "(<T!> if <bool> else <T!>)", "min(<T>, <T>)", "max(<T>, <T>)"] * 2,
    *["(-<T>)", "abs(<T>)", "sign(<T>)", "clamp(<T>, <T>, <T>)", "T(<bool>)"],
    *["size(<T>)", "lesser(<T>, <T>)", "not_lesser(<T>, <T>)"],
    *(f"T(<{kind}>)" for kind in NUMBERS),
]
ANY_INTEGER = [
    *(
        f"(<T> {symbol} <T>)"
        for symbol in ("+", "+", "+", "-", "-", "-", "*", "*", "&", "|", "^", "<<", ">>")
    ),
    *(f"(<T> {symbol} <T!>)" for symbol in "+-*&|^"),
    *(f"(<T> {symbol} <T/>)" for symbol in ("//", "%") * 2),
    *(f"(<T> {symbol} (<T> | 1))" for symbol in ("//", "%")),
    *(f"(<T> {symbol} <T#>)" for symbol in ("<<", ">>", ">>")),
    *(f"(<T> {symbol} (<T> & 31))" for symbol in ("<<", ">>")),
    *(f"{name}(<T>, <T>)" for name in ("mul_hi", "saturating_add", "saturating_sub")),
    *(f"T({name}(<T>))" for name in ("leading_zeros", "trailing_zeros", "bitwise_count", "reverse_bits")),
    *(f"T({narrow}(<T>))" for narrow in ("i8", "u8", "i16", "u16")),
    *["(~<T>)", "(~<T>)", "fmod(<T>, <T/>)", "branch(<bool>, <T>, <T>)", "count(<T>, <T>, <five>)"],
    "gap(<T>, <T>)",
]
ANY_FLOAT = ["held(<T>, <T>, <T>)", "best(<T>, <T>, <T>)", "(0 - <T>)"]
ANY_FLOAT += ["floor(<T>)", "ceil(<T>)", "trunc(<T>)", "rint(<T>)", "(<T> * 2)", "maximum(<T>, <T>)"]
FORMS = {kind: [form.replace("T", kind) for form in ANY_NUMBER + ANY_INTEGER] for kind in INTEGERS}
FORMS["i32"] += ["mark(<five>, <i32>)", "i32(TABLE[<five>])", *(f"passes(<{k}>, <{k}>)" for k in INTEGERS)]
FORMS["i32"] += [f"i32(order(<{k}>, <{k}>, -1, 0, 1))" for k in INTEGERS]
FORMS["i32"] += [f"tally(<i32>, <{k}>, <{k}>)" for k in INTEGERS]
FORMS |= {kind: [form.replace("T", kind) for form in ANY_NUMBER + ANY_FLOAT] for kind in FLOATS}
FORMS["five"] = [
    form.replace("T", kind)
    for kind in INTEGERS
    for form in ("i32(<T> % 5)", "i32(<T> & 3)", "i32(min(max(<T>, 0), 4))")
]
FORMS["bool"] = [
    *(f"(<{kind}> {symbol} <{kind}>)" for kind in NUMBERS for symbol in ("<", "<=", ">", ">=", "==", "!=")),
    *(f"(<{kind}> {symbol} <{kind}!>)" for kind in NUMBERS for symbol in ("<", ">", "==")),
    *(f"{name}(<{kind}>)" for kind in FLOATS for name in ("isnan", "isinf", "isfinite")),
    *["(<i32> < <u32>)", "(<i64> >= <u64>)"],
    *["(<bool> and <bool>)", "(<bool> or <bool>)", "(not <bool>)", "(<bool> ^ <bool>)"] * 3,
]
NARROW_FORMS = {kind: [form for form in forms if "64" not in form] for kind, forms in FORMS.items()}
"""NVIDIA has two compilers, and takes the second for a shader that divides or converts in 64 bits."""
HOLE = re.compile(r"<(\w+)([!/#]?)>")
"""An operand of some kind. A mark asks for a constant: ! for any, / for a divisor, # for a shift's count."""


def edges(kind):
    if kind in FLOATS:
        sizes = [0.5, 1.0, 2.5, 255.0, 2049.0, 2.0**24, 2.0**31, 2.0**32, 2.0**63, 1e30]
        most = float(np.finfo(getattr(lang, kind)).max)
        sizes = [size for size in (*sizes, most) if size <= most]
        return [0.0, math.nan, math.inf, -math.inf, *sizes, *(-size for size in sizes)]
    ends = np.iinfo(getattr(lang, kind))
    sizes = [0, 1, 2, 3, 5, 7, 8, 10, 31, 32, 127, 255, 256, 65535, 65536, 2**31 - 1, 2**31, 2**32 - 1, 2**32]
    near = [ends.min, ends.min + 1, ends.max // 2 + 1, ends.max - 2, ends.max - 1, ends.max, ends.max]
    return [value for value in (*sizes, *(-size for size in sizes), *near) if ends.min <= value <= ends.max]


EDGES = {kind: edges(kind) for kind in NUMBERS}


class Formula(NamedTuple):
    kind: str
    form: str
    operands: tuple = ()

    def __str__(self):
        operands = iter(self.operands)
        return HOLE.sub(lambda _: str(next(operands)), self.form)

    def simpler(self):
        """Every formula that is this one with a part cut short."""
        if self.operands:
            yield from (part for part in self.parts() if part.kind == self.kind and part is not self)
            yield from (Formula(self.kind, name) for name in names(self.kind))
        for place, operand in enumerate(self.operands):
            for other in operand.simpler():
                yield self._replace(operands=(*self.operands[:place], other, *self.operands[place + 1 :]))

    def parts(self):
        yield self
        for operand in self.operands:
            yield from operand.parts()


def names(kind):
    """Two values that differ from unit to unit, then two that all units share."""
    if kind in NUMBERS:
        return [f"{stem}_{kind}" for stem in "abst"]
    return {"bool": ["(a_i32 > 2)", "(b_u32 < 9)", "(s_i32 > 2)", "(t_u32 < 9)"], "five": ["1"] * 4}[kind]


def constant(random, kind, mark):
    choices = EDGES[kind]
    if mark == "#":
        choices = [1, 2, 5, 8, 16, 24, 30, 31, *[32, 33, 63] * kind.endswith("64")]
    return Formula(kind, f"{kind}({random.choice([c for c in choices if c or mark != '/'])})")


def invent(random, forms, kind, depth, shared, earlier):
    """A formula. `shared` is the chance that a name is one of those that all units share."""
    if kind in NUMBERS and (depth <= 0 or random.random() < 0.1):
        if random.random() < 0.15:
            return constant(random, kind, "!")
        return Formula(kind, names(kind)[2 * (random.random() < shared) + random.randrange(2)])
    if random.random() < 0.15 and (alike := [formula for formula in earlier if formula.kind == kind]):
        return random.choice(alike)
    form = random.choice(forms[kind])
    operands = tuple(
        constant(random, inner, mark) if mark else invent(random, forms, inner, depth - 1, shared, earlier)
        for inner, mark in HOLE.findall(form)
    )
    earlier.append(Formula(kind, form, operands))
    return earlier[-1]


def values(random, kind, count):
    def one():
        if random.random() < 0.5:
            return random.choice(EDGES[kind])
        low = -12 * (kind[0] != "u")
        if kind in FLOATS or random.random() < 0.5:
            return random.randint(low, 12)
        return random.getrandbits(int(kind[1:]) - (low < 0)) * random.choice([1, -1 if low else 1])

    return np.array([one() for _ in range(count)], getattr(lang, kind))


def source(formulas):
    parameters = [f"{stem}_{kind}" for stem in "xst" for kind in NUMBERS]
    lines = ["i = ABSOLUTE_POS", *(f"a_{k}, b_{k} = x_{k}[i], x_{k}[i + {UNITS}]" for k in NUMBERS)]
    for row, formula in enumerate(formulas):
        out, cast = ("wide", "i64") if formula.kind.endswith("64") else ("out", "i32")
        lines.append(f"{out}[{row * UNITS} + i] = {cast}({formula})")
    return f"{PRELUDE}\ndef kernel({', '.join(parameters)}, out, wide):\n" + "".join(
        f"    {line}\n" for line in lines
    )


def difference(formulas, tensors, scalars):
    """In words, a case in which the device and the simulator differ, if there is one."""
    kernel, results = cb.cube(load(source(formulas)).kernel), []
    for client in cb.client("simulator"), cb.client("wgpu"):
        given = [cb.tensor(array, client=client) for array in tensors]
        outs = [[cb.zeros(len(formulas) * UNITS, dtype, client) for dtype in ("i4", "i8")] for _ in scalars]
        for shared, pair in zip(scalars, outs, strict=True):
            kernel[2, UNITS // 2](*given, *shared, *pair)
        results.append(np.array([(out.read() + wide.read()).reshape(-1, UNITS) for out, wide in outs]))
    if not len(places := np.argwhere(results[0] != results[1])):
        return None
    launch, row, unit = places[0]
    inputs = [*(x[unit] for x in tensors), *(x[unit + UNITS] for x in tensors), *scalars[launch]]
    named = zip((f"{stem}_{kind}" for stem in "abst" for kind in NUMBERS), inputs, strict=True)
    shown = ", ".join(f"{name} = {value}" for name, value in named if name in str(formulas[row]))
    wanted, got = (result[launch, row, unit] for result in results)
    return f"formula {row} gives {got}, not {wanted}, for {shown}"


def compare(random):
    """Assert that the device and the simulator agree on new formulas, or show the least that differs."""
    forms, kinds = random.choice([(NARROW_FORMS, INTEGERS[:2]), *[(FORMS, (*INTEGERS[:2], *INTEGERS))] * 2])
    formulas = [
        invent(random, forms, random.choice(kinds), depth, random.choice([0, 0.5, 1]), [])
        for depth in random.choices([2, 3, 3, 4], k=FORMULAS)
    ]
    tensors = [values(random, kind, 2 * UNITS) for kind in NUMBERS]
    scalars = [[values(random, kind, 1)[0] for kind in NUMBERS * 2] for _ in range(LAUNCHES)]

    def wrong(chosen):
        try:
            return difference(chosen, tensors, scalars)
        except cb.DeviceError as error:
            return error.reason

    if not wrong(formulas):
        return "ran"
    while less := next(filter(wrong, _smaller(formulas)), None):
        formulas = less
    raise AssertionError(f"{'; '.join(map(str, formulas))}: {wrong(formulas)}")


def _smaller(formulas):
    for size in dict.fromkeys(max(len(formulas) // share, 1) for share in (2, 4, 8, FORMULAS)):
        starts = range(0, len(formulas), size) if size < len(formulas) else ()
        yield from (formulas[:start] + formulas[start + size :] for start in starts)
    for place, formula in enumerate(formulas):
        inner = (part for part in formula.parts() if part.kind in INTEGERS and part is not formula)
        for other in sorted({*formula.simpler(), *inner}, key=lambda one: (len(str(one)), str(one))):
            yield [*formulas[:place], other, *formulas[place + 1 :]]
