"""Random kernels that mean the same as plain Python on NumPy scalars.

Each variable keeps one type. Weak integers stay small and floats stay exact, since the two are where a kernel
differs from Python on purpose. Indices and divisors are usually safe, and now and then off by one.
"""

PRELUDE = """\
from dataclasses import dataclass
from cubenb.lang import *

TABLE = (3, -1, 4, 1, -5)

@dataclass
class Pair:
    first: i32
    second: i32

    def bump(self, by):
        self.first, self.second = self.second + by, self.first
        return self.first

@dataclass(frozen=True)
class Blank:
    def weigh(self, by):
        return by

@dataclass(frozen=True)
class Dot:
    at: i32

    def weigh(self, by):
        return self.at * by

@dataclass(frozen=True)
class Span:
    at: i32
    to: u32

    def weigh(self, by):
        return self.at + i32(self.to) - by
"""
NAMES = {
    "i32": ["a", "b", "c"],
    "u32": ["u", "v"],
    "u64": ["w"],
    "i64": ["z"],
    "f32": ["f", "g"],
    "bool": ["p", "q"],
    "weak": ["m", "k"],
}
EDGES = {
    "i32": [0, 1, -1, 2, 3, 7, -8, 31, 32, 33, 255, 65536, 2**31 - 1, 2**31 - 3, -(2**31), -(2**31) + 2],
    "u32": [0, 1, 2, 5, 31, 32, 255, 2**31, 2**32 - 1, 2654435761],
}
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]
START = """\
a, b, c = ints[i], ints[i + 1], {i32}
u, v = words[i], {u32}
w, z = u64(u) * 0x9E3779B97F4A7C15, i64(a) * i64(b)
f, g = reals[i], f32(0.5)
p, q = a < b, i % 3 == 0
m, k = i, n - 1
cells = local_array(5, i32)
items = [a, b, i32(3)]
lanes = Vector[i32, 4](a, b, 1, 2)
pair = Pair(a, b)
shape = Blank()
other = {other}"""
RESULTS = [
    *"a, b, c, u, v, f * 4, g * 4, p, q, m, k, pair.first, other.second".split(", "),
    "cells[0] + cells[1] * 3 + cells[2] * 5 + cells[3] * 7 + cells[4]",
    "shape.weigh(i32(3))",
    "w ^ (w >> 32)",
    "z ^ (z >> 32)",
    "items[0] - items[1] * 3 + items[2]",
    "lanes[0] - lanes[1] * 3 + lanes[2] * 5 + lanes[3]",
]
COLUMNS = len(RESULTS) + 4


class Author:
    SHAPES = 0.3
    """How often a `match` is on the object whose class varies."""

    def __init__(self, random):
        self.random = random
        self.helpers = []
        self.in_kernel = False
        self.counters = []
        self.serial = 0
        self.rebinds = random.random() < 0.3
        self.risk = random.choice([0, 0, 0.02, 0.1])

    def choose(self, *options):
        """One option. A function among them is called, so only the chosen one is generated."""
        option = self.random.choice(options)
        return option() if callable(option) else option

    def chance(self, probability):
        return self.random.random() < probability

    def fresh(self, stem):
        self.serial += 1
        return f"{stem}{self.serial}"

    def expand(self, form, depth):
        """Fill each {kind} of a form with a new expression."""
        first, *rest = form.split("{")
        filled = (part.partition("}") for part in rest)
        return first + "".join(getattr(self, kind)(depth) + after for kind, _, after in filled)

    def expression(self, depth, leaves, forms, kernel_forms=()):
        if depth <= 0 or self.chance(0.25):
            return str(self.choose(*leaves))
        return self.expand(self.choose(*forms, *(kernel_forms if self.in_kernel else ())), depth - 1)

    def small(self, depth=0):
        return f"({self.random.randint(-3, 9)})"

    def relation(self, depth=0):
        return self.choose(*COMPARISONS)

    def weak(self, depth):
        leaves = [*NAMES["weak"], *self.counters * 2, self.small, "len(ints)", "i"]
        forms = ["({weak} + {weak})", "({weak} - {weak})", "({weak} * {small})", "({weak} // {divisor})"]
        forms += ["({weak} % {divisor})", "min({weak}, {weak})", "max({weak}, {weak})", "abs({weak})"]
        forms += ["({weak} if {bool} else {weak})", "({weak} >> 1)", "({weak} & 7)", "({weak} ^ {weak})"]
        forms += ["int({i32} % 11)", "({weak} + 1)", "({weak} - 1)", "({weak} or {weak})", "(-{weak})"]
        forms += ["TABLE[{five}]", "len(range({weak}, {weak}, {step}))", "len(ints[{bound}:{bound}])"]
        return self.expression(min(depth, 2), leaves, forms)

    def divisor(self, depth):
        return (
            self.weak(depth)
            if self.chance(self.risk)
            else self.choose("2", "3", "(-4)", "(n | 1)", "(i + 1)")
        )

    def step(self, depth):
        return self.choose("1", "2", "3", "-1", "-2", "(n | 1)", "(i + 1)", "(-1 - i)")

    def place(self, depth, length):
        slip = self.chance(self.risk)
        forms = ["{weak} % LENGTH", "{i32} % LENGTH", "{u32} % u32(LENGTH)", "min(max({i32}, 0), LENGTH - 1)"]
        form = self.choose(*forms, "min(abs({weak}), LENGTH - 1)", "{i32} & 3", "{u32} >> 30")
        return self.expand(form.replace("LENGTH", f"({length} + 1)" if slip else length), depth)

    def five(self, depth):
        return self.expand(self.choose("{weak} % 5", "{i32} % 5", "{u32} >> 30"), depth)

    def index(self, depth):
        return "-1" if self.chance(0.05) else self.place(depth, "len(ints)")

    def cell(self, depth):
        return self.place(depth, "5")

    def lane(self, depth):
        return self.choose("0", "1", "2", lambda: self.expand("{i32} % 3", depth))

    def bound(self, depth):
        return self.choose("", "2", "-2", "-20", "30", lambda: self.expand("abs({weak})", depth))

    def guarded(self, depth):
        """A read under a guard, which range analysis must not trust further than it goes."""
        name = self.choose(*NAMES["weak"], *NAMES["i32"], *self.counters)
        offset = self.random.randint(-2, 2)
        low, high = (self.chance(self.risk * 2) for _ in "lh")
        lower, upper = -offset - low, f"len(ints) - ({offset - high})"
        guard = self.choose(
            f"{lower} <= {name} < {upper}",
            f"{name} > {lower - 1} and not {name} >= {upper}",
            f"not ({name} < {lower} or {upper} <= {name})",
            f"{name} + ({offset + low}) >= 0 and {name} + ({offset - high}) < len(ints)",
        )
        return f"(ints[{name} + ({offset})] if {guard} else i32(-7))"

    def i32(self, depth):
        leaves = [
            *NAMES["i32"] * 2,
            lambda: f"i32({self.choose(*EDGES['i32'])})",
            lambda: f"i32({self.weak(0)})",
        ]
        forms = [f"({{i32}} {symbol} {{{kind}}})" for symbol in "+-*&|^" for kind in ("i32", "weak")]
        forms += [
            "({i32} // {divisor})",
            "({i32} % {divisor})",
            "({i32} // ({i32} | 1))",
            "({i32} % ({i32} | 1))",
        ]
        forms += [
            "({i32} << {weak})",
            "({i32} >> {weak})",
            "({i32} >> {i32})",
            "(-{i32})",
            "(~{i32})",
            "abs({i32})",
        ]
        forms += [
            "min({i32}, {i32})",
            "max({i32}, {i32})",
            "({i32} if {bool} else {i32})",
            "({i32} and {i32})",
        ]
        forms += [
            "i32({u32})",
            "i32({i64})",
            "i32({bool})",
            "i32({f32})",
            "ints[{index}]",
            "{guarded}",
            "{guarded}",
            "{call}",
        ]
        forms += [
            "({i32} ** 3)",
            "i32(u8({i32}))",
            "i32(i16({i32}))",
            "clamp({i32}, -5, 100)",
            "i32(leading_zeros({i32}))",
        ]
        forms += [
            "i32(sum(e * {weak} for e in ints[{bound}:{bound}]))",
            "i32((i64({i32}) * i64({i32})) >> 20)",
        ]
        kernel = [
            "cells[{cell}]",
            "items[{lane}]",
            "lanes[{lane}]",
            "pair.first",
            "other.second",
            "shape.weigh({i32})",
            "i32(shape == Dot({i32}))",
            "pair.bump({i32})",
        ]
        return self.expression(
            depth, leaves, forms, [*kernel, "grid[i % 3, {five}]", "i32(narrow[i, {lane}])"]
        )

    def u32(self, depth):
        leaves = [*NAMES["u32"] * 2, lambda: f"u32({self.choose(*EDGES['u32'])})"]
        forms = [f"({{u32}} {symbol} {{u32}})" for symbol in ("+", "-", "*", "&", "|", "^", "<<", ">>")]
        forms += ["({u32} // ({u32} | 1))", "({u32} % ({u32} | 1))", "({u32} >> 5)", "({u32} * 2654435761)"]
        forms += [
            "u32({i32})",
            "u32({u64})",
            "(~{u32})",
            "min({u32}, {u32})",
            "({u32} if {bool} else {u32})",
            "({u32} % 10)",
        ]
        return self.expression(depth, leaves, forms)

    def wide(self, kind, depth, edges, *own):
        leaves = [*NAMES[kind] * 3, lambda: f"{kind}({self.choose(*edges)})"]
        forms = [f"({{T}} {symbol} {{T}})" for symbol in "++--*&|^"]
        forms += ["({T} // ({T} | 1))", "({T} % ({T} | 1))", "({T} << ({T} & 127))", "({T} >> ({T} & 127))"]
        forms += ["({T} >> 32)", "({T} // 10)", "min({T}, {T})", "max({T}, {T})", "({T} if {bool} else {T})"]
        forms += ["T({i32})", "T({u32})", "(~{T})", *own]
        return self.expression(depth, leaves, [form.replace("T", kind) for form in forms])

    def u64(self, depth):
        edges = [0, 1, 2**32 - 1, 2**32, 2**63, 2**64 - 1]
        saturated = ["(~T(0) if w + T(v) < w else w + T(v))", "(T(0) if w < T(z) else w - T(z))"]
        return self.wide("u64", depth, edges, "T({i64})", "(min(w, ~T(z)) + T(z))", *saturated)

    def i64(self, depth):
        edges = [0, -1, 7, 2**31, -(2**32), 2**63 - 1, -(2**63)]
        return self.wide("i64", depth, edges, "T({u64})", "(-{T})", "abs({T})", "({T} + {i32})", "({T} % -7)")

    def f32(self, depth):
        leaves = [*NAMES["f32"], "f32(0.25)", "f32(-3)"]
        forms = [
            "({f32} + {f32})",
            "({f32} - 1.5)",
            "({f32} * 2)",
            "f32({i32} % 64)",
            "(-{f32})",
            "abs({f32})",
        ]
        forms += [
            "min({f32}, {f32})",
            "({f32} if {bool} else {f32})",
            "floor({f32})",
            "({f32} % 3)",
            "({f32} // 2)",
        ]
        return self.expression(depth, leaves, forms)

    def bool(self, depth):
        forms = [
            f"({{{a}}} {{relation}} {{{b}}})" for a in ("i32", "u32", "weak") for b in ("i32", "u32", "weak")
        ]
        forms += [
            "({weak} {relation} {weak} {relation} {i32})",
            "({f32} {relation} {f32})",
            "({u64} {relation} {u64})",
            "({i64} {relation} {i64})",
            "({i64} {relation} {u64})",
            "(not {i32})",
        ]
        forms += [
            "({bool} and {bool})",
            "({bool} or {bool})",
            "(not {bool})",
            "({bool} ^ {bool})",
            "({i32} & 1 == 0)",
        ]
        forms += [
            "({weak} in (1, 3, k))",
            "any(e > {i32} for e in ints[{bound}:])",
            "(({weak}, a) < ({weak}, b))",
        ]
        return self.expression(depth, [*NAMES["bool"], "(i & 1 == 1)", "(a < m)", "(k > 2)"], forms)

    def call(self, depth):
        if not self.helpers:
            return "a"
        return self.expand(self.choose(*self.helpers) + "(ints, i, n, {i32}, {u32}, {weak} % 7)", depth)

    def simple(self):
        forms = [
            f"{name} = {{{kind}}}" for kind in ("i32", "u32", "u64", "i64", "bool") for name in NAMES[kind]
        ]
        forms += [f"{name} = {{weak}} % 23 - 5" for name in NAMES["weak"]]
        forms += [f"{name} = clamp({{f32}}, -99, 99)" for name in NAMES["f32"]]
        forms += [
            "a += {i32}",
            "b ^= {weak}",
            "u *= {u32}",
            "m += 1",
            "k -= 1",
            "a, b = b, a + b",
            "a, b, c = c, a, b",
        ]
        forms += ["m, k = k, m", "c = (b := {i32}) - b // 2", "m = {small}", "a = i32({small})"]
        if self.chance(self.risk):
            forms = ["assert {bool} or {bool}", "late = {i32}", "a += late"]
        elif self.in_kernel and self.chance(0.4):
            forms = [
                "cells[{cell}] = {i32}",
                "cells[{cell}] += {weak}",
                "items[{lane}] = {i32}",
                "lanes[{lane}] += {i32}",
            ]
            forms += [
                "lanes = lanes * {i32} + lanes[1]",
                "pair.first = {i32}",
                "other.second -= {i32}",
                "pair.bump({i32})",
            ]
            forms += ["out[i, ({five}) % 4] += {i32}", "narrow[i, {lane}] = u8({i32})"]
            forms += ["items = [e + {weak} for e in items]", "nudge({i32})"]
            forms += ["shape = Dot({i32})", "shape = Span({i32}, {u32}) if {bool} else Blank()"]
            forms += ["pair = Pair({i32}, {i32})", "other = pair", "pair, other = other, pair"] * self.rebinds
        return [self.expand(self.choose(*forms), self.random.randint(1, 3))]

    def jump(self, in_loop):
        leave = "return" if self.in_kernel else self.expand("return {i32}", 1)
        return self.choose("break", "continue", "break", "continue", leave) if in_loop else leave

    def block(self, depth, in_loop=False, length=None):
        lines = []
        for _ in range(length or self.random.randint(1, 3)):
            compound = depth > 0 and self.chance(0.55)
            lines += (
                self.random.choice([self.branch, self.loop, self.loop, self.exits, self.cases])(
                    depth - 1, in_loop
                )
                if compound
                else self.simple()
            )
        return lines

    def suite(self, header, depth, in_loop):
        lines = self.block(depth, in_loop) + ([self.jump(in_loop)] if self.chance(0.12) else [])
        return [header, *indented(lines)]

    def branch(self, depth, in_loop):
        lines = self.suite(self.expand("if {bool}:", 2), depth, in_loop)
        for _ in range(self.choose(0, 0, 0, 1, 4)):
            lines += self.suite(self.expand("elif {bool}:", 1), 0, in_loop)
        return lines + (self.suite("else:", depth, in_loop) if self.chance(0.5) else [])

    def exits(self, depth, in_loop):
        lines = []
        for _ in range(self.choose(1, 1, 1, 1, 2, 10)):
            lines += [self.expand("if {i32} % 7 == 3:", 1), "    " + self.jump(in_loop), *self.simple()]
        return lines

    def cases(self, depth, in_loop):
        patterns = ["0", "1 | 2", "-1", "3 if {bool}", "5", "7"]
        subject = "{weak}"
        if self.chance(0.3):
            subject, patterns = "{weak} % 3, bool({bool})", ["0, _", "1, True", "_, False", "2, q"]
        elif self.in_kernel and self.chance(self.SHAPES):
            subject, patterns = "shape", ["Blank()", "Dot(b)", "Span(0, v)", "Span(at=c) if {bool}"]
        arms = self.random.sample(patterns, self.random.randint(1, len(patterns))) + ["_"] * self.chance(0.5)
        lines = [line for arm in arms for line in self.suite(self.expand(f"case {arm}:", 1), 0, in_loop)]
        return [self.expand(f"match {subject}:", 1), *indented(lines)]

    def loop(self, depth, in_loop):
        name, before = self.choose("m", "k", lambda: self.fresh("j"), lambda: self.fresh("j")), []
        header = self.choose(
            "for NAME in range({weak} % 5):",
            "for NAME in range(3):",
            "for NAME in range({weak} % 7, {weak} % 6, {step}):",
            "for NAME in reversed(range({weak} % 4)):",
            "for NAME in unroll(range(2)):",
            "for NAME, c in enumerate(ints[{bound}:{bound}:3]):",
            "for NAME, b in zip(range(4), ints[::-2]):",
            "for NAME, a in zip(range(3), reversed(ints[{bound}:])):",
            "while NAME < 4 and {bool}:",
            "while True:",
        )
        first = []
        if header.startswith("while"):
            name = self.fresh("j")
            before, first = [f"{name} = {self.random.randint(-1, 1)}"], [f"{name} += 1"]
            first += [f"if {name} > 3:", "    break"] * (header == "while True:")
        header = self.expand(header.replace("NAME", name), 1)
        self.counters.append(name)
        header, *body = self.suite(header, depth, True)
        self.counters.pop()
        otherwise = self.suite("else:", 0, in_loop) if self.chance(0.2) else []
        return [*before, header, *indented(first), *body, *otherwise]

    def helper(self):
        name = self.fresh("helper")
        start = [
            "b, c, v, f, g, p, q, k = a + 1, i32(2), u, f32(1), f32(2), a > 0, u > 9, n + 1",
            "w, z = u64(u) << 20, i64(a)",
            "if p: late = a",
        ]
        lines = [*start, *self.block(2), self.expand("return {i32}", 1)]
        self.helpers.append(name)
        return [f"def {name}(ints, i, n, a, u, m):", *indented(lines), ""]

    def module(self):
        lines = [line for _ in range(self.choose(0, 0, 1, 1, 2)) for line in self.helper()]
        start = START.format(
            i32=f"i32({self.choose(*EDGES['i32'])})",
            u32=f"u32({self.choose(*EDGES['u32'])})",
            other=self.choose("pair", "Pair(b, a)"),
        )
        self.in_kernel = True
        body = ["i = ABSOLUTE_POS", *start.split("\n"), "if p: late = a"]
        body += ["def nudge(by):", "    nonlocal c", "    if by > c:", "        return", "    c -= by"]
        body += self.block(self.choose(1, 2, 2, 3), length=self.random.randint(2, 5))
        body += [f"out[i, {4 + k}] = i32({result})" for k, result in enumerate(RESULTS)]
        lines += ["def kernel(ints, words, reals, grid, n, narrow, out):", *indented(body)]
        return PRELUDE + "\n" + "\n".join(lines) + "\n"


def indented(lines):
    return ["    " + line for line in lines]
